// Drives one simulated process by hand: the test plays the scheduler and the stores.
import { startProcess } from "#lab/sim/process/live";
import { programOf } from "#lab/sim/process/load";
import { withRuntime } from "#lab/sim/process/runtime";

export const OPTIONS = { name: "p", role: "app", params: {}, entropy: 0, watch: "guarded" };
export const READ = { kind: "request", request: 0, call: { op: "read", id: 1 } };

/** Boots a program and passes `script` a function that delivers an input, along with the boot's reaction. */
export function drive(program, script, options = {}) {
  return withRuntime(async () => {
    const process = startProcess(program, { ...OPTIONS, ...options });
    const deliver = (input, nowMs = 0) => process.deliver(input, nowMs);
    try {
      return await script(deliver, await deliver({ kind: "boot" }));
    } finally {
      await process.dispose();
    }
  });
}

/** A program whose read runs `body` on the context. */
export const reading = (body) =>
  programOf({ create: (context) => ({ read: () => body(context), write() {} }) }, "test");

/**
 * Runs one read to its end. Commands are answered in order by `answer`, and then timers fire by deadline.
 * Gives the read's value, parsed if it is JSON, with every output and reaction.
 */
export function runRead(body, answer, options) {
  const script = async (deliver) => {
    const run = { outputs: [], reactions: [], commands: [], nowMs: 0 };
    const sends = [];
    const timers = new Map();
    for (let input = READ; input;) {
      const reaction = await deliver(input, run.nowMs);
      run.reactions.push(reaction);
      for (const output of reaction.outputs) {
        run.outputs.push(output);
        if (output.kind === "send") sends.push(output);
        if (output.kind === "timer") timers.set(output.op, run.nowMs + output.delayMs);
        if (output.kind === "clear") timers.delete(output.op);
        if (output.kind === "threw") run.error = output.error;
        if (output.kind === "end") run.value = /^[[{]/.test(output.value) ? JSON.parse(output.value) : output.value;
      }
      const send = sends.shift();
      const [timer] = [...timers].sort((a, b) => a[1] - b[1]);
      input = undefined;
      if (send) {
        run.commands.push(send.command.calls ?? send.command.sql ?? send.command);
        input = { kind: "reply", op: send.op, reply: answer(send.command, send.connection) };
      } else if (timer && !("value" in run || "error" in run)) {
        timers.delete(timer[0]);
        run.nowMs = timer[1];
        input = { kind: "timer", op: timer[0] };
      }
    }
    return run;
  };
  return drive(typeof body === "function" ? reading(body) : body, script, options);
}

/** The error that a promise rejects with. */
export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error("It did not fail")),
    (error) => error,
  );
