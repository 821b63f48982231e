/** One PGlite as a synchronous evaluator, with the lab's clock and randomness in place of the machine's. */
import assert from "node:assert/strict";
import type { PGlite } from "@electric-sql/pglite";
import seedrandom from "seedrandom";
import type { PostgresRequest } from "../../messages.ts";
import { EPOCH_MS } from "../../store.ts";
import { type Answer, decodeAnswer, encodeRequest, literal, rowsOf } from "../exchange.ts";
import { HOOKED, hookCalls } from "./call-hooks.ts";
import { Native } from "./native.ts";
import type { Observer, Tid } from "./observer.ts";
import { hookRows } from "./row-hooks.ts";
import { type Exports, startPglite } from "./start.ts";

const [SETSEED, SETVAL] = [1599, 1765];
const UUID_SCRIPT = "/pglite/share/postgresql/extension/uuid-ossp--1.1.sql";

export class Backend {
  observer?: Observer;
  loaded?: Tid[];
  nowMs = EPOCH_MS;
  /** What has been drawn since `seed`: a number, or else only bytes for a token such as a UUID. */
  drew: "number" | "token" | undefined;
  readonly native: Native;
  private random = seedrandom.alea("");
  private seeded = false;
  private readonly setval: number;

  static async start(): Promise<Backend> {
    let backend: Backend | undefined;
    const { pglite, exports } = await startPglite((imports) => {
      // PostgreSQL's timers would keep Node running, and fire by the machine's clock.
      imports._setitimer_js = () => 0;
      imports.emscripten_date_now = () => backend?.nowMs ?? EPOCH_MS;
      const real = imports.clock_time_get as (clock: number, precision: bigint, result: number) => number;
      imports.clock_time_get = (clock: number, precision: bigint, result: number) => {
        if (clock !== 0 || !backend) return real(clock, precision, result);
        backend.native.memory.setBigInt64(result, BigInt(Math.floor(backend.nowMs)) * 1_000_000n, true);
        return 0;
      };
    });
    return (backend = new Backend(pglite, exports));
  }

  private constructor(
    private readonly pglite: PGlite,
    exports: Exports,
  ) {
    const native = (this.native = new Native(pglite, exports));
    const builtins = this.rows(
      `BEGIN; SELECT proname, oid FROM pg_proc WHERE prolang = 12 AND proname ~ ${literal(HOOKED)}`,
    );
    hookRows(native, this);
    hookCalls(
      native,
      this,
      builtins.map(([name, oid]) => [name, Number(oid)]),
    );
    this.setval = native.builtin(SETVAL);
    this.run("COMMIT");

    const { FS } = native.runtime;
    FS.registerDevice(FS.lookupPath("/dev/urandom").node.rdev, {
      read: (_: unknown, bytes: Int8Array, offset: number, length: number) => {
        this.drew ??= "token";
        for (let at = 0; at < length; at++) bytes[offset + at] = this.random.int32();
        return length;
      },
    });
    // This extension's generator has a state of its own, which cannot be seeded. The built-in one does the same job.
    const script = FS.readFile(UUID_SCRIPT, { encoding: "utf8" });
    FS.writeFile(
      UUID_SCRIPT,
      script.replace(/'MODULE_PATHNAME', 'uuid_generate_v4'([^;]*)LANGUAGE C/, "'gen_random_uuid'$1LANGUAGE internal"),
    );
  }

  seed(seed: string): void {
    [this.random, this.drew, this.seeded] = [seedrandom.alea(seed), undefined, false];
  }

  drawing(): void {
    this.drew = "number";
    if (this.seeded) return;
    this.seeded = true;
    const [bits] = new BigInt64Array(Float64Array.of(this.random.double()).buffer);
    const { observer } = this;
    this.observer = undefined;
    this.native.call("OidFunctionCall1Coll", SETSEED, 0, bits);
    this.observer = observer;
  }

  /** `setval`, from inside a statement. */
  setSequence(oid: number, value: bigint, called: boolean): void {
    this.native.call("DirectFunctionCall3Coll", this.setval, 0, BigInt(oid), value, BigInt(called));
  }

  /** Applications see the OIDs of tables and types, so those must not depend on what was created before. */
  setNextOid(oid: number): void {
    const { native } = this;
    const variables = native.word(native.global("TransamVariables"));
    native.setWord(variables, oid);
    native.setWord(variables + 4, 0);
  }

  send(sql: string, request?: PostgresRequest): Answer {
    const chunks: Buffer[] = [];
    const onRawData = (bytes: Uint8Array): void => void chunks.push(Buffer.from(bytes));
    // With `syncToFs` off, this has done all its work by the time it returns.
    void this.pglite.execProtocolRawStream(encodeRequest(sql, request), { syncToFs: false, onRawData });
    if (this.native.bug) throw this.native.bug;
    const answer = decodeAnswer(Buffer.concat(chunks));
    assert.ok(answer.error ?? answer.completed.length > 0, `PGlite gave no answer to: ${sql.slice(0, 500)}`);
    return answer;
  }

  /** For the lab's own statements, which must not fail. */
  run(sql: string): Answer {
    const answer = this.send(sql);
    if (answer.error) {
      this.send("ROLLBACK");
      assert.fail(`PGlite answered "${answer.error.M}" to: ${sql.slice(0, 500)}`);
    }
    return answer;
  }

  /** The rows of the last statement, which has no NULL in them. */
  rows(sql: string): string[][] {
    return this.run(sql).completed.slice(-1).flatMap(rowsOf) as string[][];
  }
}
