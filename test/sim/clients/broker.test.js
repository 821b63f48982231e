import { test } from "uvu";
import * as assert from "uvu/assert";
import { programOf } from "#lab/sim/process/load";
import { drive, runRead } from "../process/drive.js";

const asWorker = (worker, script) => drive(programOf({ create() {}, worker }, "test"), script, { role: "worker" });
const delivery = (connection, name, body) => ({
  kind: "push",
  connection,
  push: { kind: "delivery", delivery: name, body },
});
const sends = ({ outputs }) =>
  outputs.flatMap(({ connection, command }) => (command ? [`${connection} ${Object.values(command).join(" ")}`] : []));

test("a message is sent as JSON, and concurrent ones are unordered", async () => {
  const { outputs } = await runRead(
    ({ queue }) => Promise.all([queue.send({ at: new Date(0) }), queue.send()]),
    () => ({ accepted: true }),
  );
  assert.equal(
    outputs.slice(0, 2).map(({ connection, command }) => [connection, command.message]),
    [
      [0, { at: "1970-01-01T00:00:00.000Z" }],
      [1, null],
    ],
  );
});

test("each delivery is answered by its own handler, and answers do not wait for each other", async () => {
  const worker = ({ queue }) =>
    Promise.all([queue.consume((message) => message.ids.pop()), queue.consume(() => Promise.reject(new Error("no")))]);
  await asWorker(worker, async (deliver, boot) => {
    assert.equal([boot.outputs[0].kind, sends(boot)], ["listen", ["0 broker consume", "1 broker consume"]]);
    const body = { ids: [1] };
    assert.equal(sends(await deliver(delivery(0, "a", body))), ["2 broker ack a"]);
    assert.equal(sends(await deliver(delivery(1, "b", body))), ["3 broker retry b"]);
    assert.equal(body, { ids: [1] });
  });
});

test("binlog subscriptions are numbered, and answer on their own connection", async () => {
  const worker = ({ binlog }) => Promise.all([binlog.subscribe(String), binlog.subscribe(String, { from: "replica" })]);
  await asWorker(worker, async (deliver, boot) => {
    assert.equal(sends(boot), ["0 broker follow primary 0", "1 broker follow replica 1"]);
    assert.equal(sends(await deliver(delivery(1, "c", {}))), ["1 broker ack c"]);
  });
});

test.run();
