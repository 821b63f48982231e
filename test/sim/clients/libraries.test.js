import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadProgram } from "#lab/sim/process/load";
import { drive, READ, runRead } from "../process/drive.js";
import { servers } from "./servers.js";

const folder = join(import.meta.dirname, "libraries");

for (const file of readdirSync(folder)) {
  test(`${file} reads and writes through the clients, and does the same after an abandoned read`, async () => {
    const program = await loadProgram(join(folder, file));
    const first = await runRead(program, servers());
    assert.equal([first.error, first.value], [undefined, "v0"]);
    await drive(program, (deliver) => deliver(READ));
    const traced = await runRead(program, servers(), { watch: "traced" });
    assert.equal(traced.outputs, first.outputs);
    for (const { outputs, sites } of traced.reactions) {
      outputs.forEach(({ kind }, index) => kind === "send" && assert.ok(sites[index]?.file.endsWith(file)));
    }
    const answer = servers();
    const written = await drive(program, async (deliver, boot) => {
      const write = { kind: "request", request: 0, call: { op: "write", id: 1, value: "v1" } };
      const outputs = [...boot.outputs, ...(await deliver(write)).outputs];
      for (const { kind, op, command, connection } of outputs) {
        if (kind === "send")
          outputs.push(...(await deliver({ kind: "reply", op, reply: answer(command, connection) })).outputs);
      }
      return outputs;
    });
    assert.ok(written.some(({ kind }) => kind === "send") && written.some(({ kind }) => kind === "end"));
  });
}

test.run();
