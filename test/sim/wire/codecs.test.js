// Values cross the wire unchanged, however the bytes are split.
import fc from "fast-check";
import { escape } from "sql-escaper";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { withRuntime } from "#lab/sim/process/runtime";
import { mysql } from "#lab/sim/wire/mysql/session";
import { redis } from "#lab/sim/wire/redis/session";
import { runRead } from "../process/drive.js";

const { Redis } = await withRuntime(() => import("ioredis6"));
const SETTINGS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) };

const bytes = fc.uint8Array({ maxLength: 300, size: "max" }).map((array) => Buffer.from(array));
const text = fc.string({
  unit: fc.oneof(fc.constantFrom(..."?'\"\\`\r\n\0".split("")), fc.string({ unit: "grapheme", maxLength: 1 })),
});

/** The commands that a protocol decodes from these bytes, given in pieces of these sizes. */
function decode(protocol, [login, stream], sizes) {
  const commands = [];
  const record = (command) => commands.push(command);
  const ignore = () => {};
  const receive = protocol({ id: 1, send: record, query: record, write: ignore, decoded: ignore, defer: ignore });
  if (login) receive(login);
  for (let at = 0, piece = 0; at < stream.length;) receive(stream.subarray(at, (at += sizes[piece++ % sizes.length])));
  return commands;
}

function packet(sequence, payload) {
  const header = Buffer.of(0, 0, 0, sequence);
  header.writeUIntLE(payload.length, 0, 3);
  return Buffer.concat([header, payload]);
}

test("a command does not depend on where its bytes were split", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const property = fc.property(fc.array(text, { minLength: 1 }), sizes, (words, pieces) => {
    const resp = words.map((word) => `*2\r\n$3\r\nGET\r\n$${Buffer.byteLength(word)}\r\n${word}\r\n`).join("");
    assert.equal(
      decode(redis, [undefined, Buffer.from(resp)], pieces).map(({ calls }) => calls),
      words.map((word) => [["get", Buffer.from(word).toString("latin1")]]),
    );
    const login = packet(1, Buffer.concat([Buffer.of(0, 2, 0, 0, 0, 0, 0, 0, 45), Buffer.alloc(25)]));
    const statements = words.map((word) => `SELECT ${escape(word)}`);
    const queries = Buffer.concat(statements.map((sql) => packet(0, Buffer.from(`\x03${sql}`))));
    assert.equal(
      decode(mysql, [login, queries], pieces).map(({ sql }) => sql),
      statements,
    );
  });
  fc.assert(property, SETTINGS);
});

test("a Redis value reaches the driver whole, in RESP2 and in RESP3", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constant(null),
      fc.maxSafeInteger().map((n) => n >> 1),
      bytes,
      fc.array(tie("value")),
    ),
  }));
  const stored = (it) => (Array.isArray(it) ? it.map(stored) : Buffer.isBuffer(it) ? it.toString("latin1") : it);
  const property = fc.asyncProperty(value, fc.constantFrom(2, 3), async (expected, protocol) => {
    let got;
    const body = async () => void (got = await new Redis({ host: "cache", protocol }).evalBuffer("", 0));
    await runRead(body, () => ({ values: [stored(expected)] }));
    assert.equal(got, expected);
  });
  await fc.assert(property, SETTINGS);
});

test("a prepared statement gives the same SQL and the same rows as a query", async () => {
  const date = fc.date({ min: new Date("1000-01-01"), max: new Date("9999-01-01"), noInvalidDate: true });
  const double = fc.double({ noNaN: true, noDefaultInfinity: true }).map((n) => n + 0);
  const parameter = fc.oneof(fc.constant(null), fc.integer(), double, text, bytes, date);
  const typed = (type, cell, binary) => fc.option(cell).map((it) => [{ name: type, table: "t", type, binary }, it]);
  const integer = (type, bits) =>
    typed(type, fc.bigInt({ min: -(2n ** BigInt(bits - 1)), max: 2n ** BigInt(bits) - 1n }).map(String));
  const cell = fc.oneof(
    ...Object.entries({ TINY: 8, SHORT: 16, INT24: 24, LONG: 32, LONGLONG: 64 }).map((it) => integer(...it)),
    typed("VAR_STRING", text),
    typed(
      "BLOB",
      bytes.map((it) => it.toString("latin1")),
      true,
    ),
    typed(
      "DATETIME",
      date.map((it) => it.toISOString().replace("T", " ").slice(0, -1)),
    ),
    typed(
      "DATE",
      date.map((it) => it.toISOString().slice(0, 10)),
    ),
    typed("JSON", fc.json({ maxDepth: 1 })),
    typed(
      "NEWDECIMAL",
      fc.integer().map((n) => `${n}.50`),
    ),
    typed("TIME", fc.constantFrom("00:00:00", "23:59:01", "-100:02:03")),
  );
  const property = fc.asyncProperty(
    fc.array(parameter),
    fc.array(cell, { minLength: 1, maxLength: 20 }),
    async (values, cells) => {
      const query = { sql: `SELECT ${values.map(() => "?").join()}`, rowsAsArray: true, supportBigNumbers: true };
      const result = { columns: cells.map(([column]) => column), rows: [cells.map(([, it]) => it)] };
      const rows = [];
      const body = async ({ primary }) => {
        for (const method of ["query", "execute"]) rows.push((await primary[method](query, values))[0]);
      };
      const { commands, error } = await runRead(body, () => ({ result }));
      assert.is(error, undefined);
      assert.is(commands[1], commands[0]);
      assert.equal(rows[1], rows[0]);
    },
  );
  await fc.assert(property, SETTINGS);
});

test.run();
