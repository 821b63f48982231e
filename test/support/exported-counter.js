export let counted = 0;

export function count() {
  counted++;
}
