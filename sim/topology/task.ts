/** A topology names its tasks `kind|owner|detail`. Only the detail, which is often a key, may hold a bar itself. */
export function taskName(kind: string, owner: string | number = "", detail = ""): string {
  return `${kind}|${owner}|${detail}`;
}

export function parseTask(task: string): [kind: string, owner: string, detail: string] {
  const first = task.indexOf("|");
  const second = task.indexOf("|", first + 1);
  return [task.slice(0, first), task.slice(first + 1, second), task.slice(second + 1)];
}
