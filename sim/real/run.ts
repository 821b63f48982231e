/**
 * One run on the real servers. It decides nothing: the model's record says what happens next, and each reply, message
 * and commit is held here until the record hands it to its process.
 */
import { Broker } from "../broker/broker.ts";
import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import { droppedBy, type StoreInput } from "../memo/store-graph.ts";
import type { Input, Push, Reply, StoreName } from "../messages.ts";
import { startProcess } from "../process/live.ts";
import type { AppProcess } from "../process/types.ts";
import { type Connection, type Port, processOf } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import { RealCache } from "./cache.ts";
import { RealDatabase } from "./database.ts";
import { deedOf, Difference, expectSame, expectSameItems, gistOf } from "./difference.ts";
import { RealPostgresDatabase } from "./postgres-database.ts";
import type { Recording } from "./recording.ts";
import type { Instruction, Holdings, Turn } from "./instruction.ts";
import type { Servers } from "./servers.ts";
import type { Outlet, RealStore } from "./store.ts";

/** How a run ended, as read from the real servers and from the processes that they served. */
export interface Outcome extends Holdings {
  /** In order. */
  ends: { process: string; request: number; value: string | null }[];
}

const serverName = (server: number): string => (server === 0 ? "the primary" : `replica ${server}`);

class RealRun {
  private readonly cache: RealCache;
  private readonly database: RealDatabase | RealPostgresDatabase;
  private readonly stores: Record<StoreName, RealStore<never>>;
  private readonly processes = new Map<string, AppProcess>();
  /** The op that each connection was given last. */
  private readonly ops = new Map<Connection, string>();
  private readonly heldReplies = new Map<string, Reply>();
  private readonly heldPushes = new Map<Connection, Push[]>();
  private readonly ends: Outcome["ends"] = [];
  /** What the stores have done during the current instruction. */
  private replies = new Map<Connection, Reply>();
  private pushes: { connection: Connection; push: Push }[] = [];
  private commits: { server: number; changes: RowChange[] }[] = [];

  constructor(
    servers: Servers,
    private readonly recording: Recording,
  ) {
    const { program, scenario } = recording;
    const outlet: Outlet = {
      reply: (connection, reply) => void this.replies.set(connection, reply),
      push: (connection, push) => void this.pushes.push({ connection, push }),
      commit: (server, changes) => void this.commits.push({ server, changes }),
      binlog: (server, changes) => broker.committed(server, changes),
      follow: () => this.database.follow(),
    };
    // No server stands for the queue, so the lab's own broker carries the real messages and the real binlog's rows.
    const broker = new Broker({ ...outlet, schedule() {}, cancel() {} } as unknown as Port, scenario.replicas);
    this.cache = new RealCache(servers, outlet);
    this.database =
      servers.postgres && program.strategy.database === "postgres"
        ? new RealPostgresDatabase(servers.postgres, program, scenario, outlet)
        : new RealDatabase(servers.members, program, scenario, outlet);
    this.stores = { cache: this.cache, database: this.database, broker };
  }

  async perform(instructions: Instruction[], subject: string): Promise<Outcome> {
    let where = "the start";
    try {
      await this.cache.empty();
      await this.database.seed();
      for (const instruction of instructions) {
        where = instruction.name;
        await this.follow(instruction);
      }
      return { cache: await this.cache.holdings(), rows: await this.database.holdings(), ends: this.ends };
    } catch (error) {
      if (error instanceof LabError) throw error;
      const what = error instanceof Difference ? "differ from the model" : "failed";
      throw new LabError(`In ${subject}, the real servers ${what} at ${where}.\n${(error as Error).message}`, {
        cause: error,
      });
    } finally {
      for (const process of this.processes.values()) await process.dispose();
      await Promise.all([this.cache.close(), this.database.close()]);
    }
  }

  private async follow(instruction: Instruction): Promise<void> {
    [this.replies, this.pushes, this.commits] = [new Map(), [], []];
    for (const { store, input } of instruction.inputs) await this.give(this.stores[store], input, instruction);
    this.compareEffects(instruction);
    for (const { store } of instruction.inputs) await this.compareHoldings(store, instruction.holdings);
    for (const [connection, reply] of this.replies) this.heldReplies.set(this.ops.get(connection)!, reply);
    for (const { connection, push } of this.pushes) cached(this.heldPushes, connection, () => []).push(push);
    for (const turn of instruction.turns) await this.take(turn);
  }

  private async give(store: RealStore<never>, input: StoreInput, instruction: Instruction): Promise<void> {
    if (input.kind === "execute") {
      this.ops.set(input.connection, instruction.op!);
      await store.execute(input.connection, input.command as never, input.route, instruction);
    } else if (input.kind === "run") await store.run(input.task, instruction);
    else if (input.kind === "disconnect") await store.disconnect(input.connection, instruction);
    else if (input.kind === "drop") {
      for (const connection of droppedBy(input, this.ops.keys())) await store.disconnect(connection, instruction);
    }
    await store.settle?.(instruction);
  }

  private compareEffects({ effects }: Instruction): void {
    const expected = new Map(
      effects.flatMap((it) => (it.kind === "reply" ? [[it.connection, it.reply] as const] : [])),
    );
    for (const connection of new Set([...expected.keys(), ...this.replies.keys()])) {
      const [model, real] = [expected, this.replies].map((replies) => replies.get(connection));
      const gist = (reply?: Reply): unknown => (reply ? gistOf(reply) : "still waiting");
      expectSame(`The reply to ${processOf(connection)}`, gist(model), gist(real));
    }
    const pushes = effects.filter((effect) => effect.kind === "push");
    for (const connection of new Set([...pushes, ...this.pushes].map((it) => it.connection))) {
      const sent = (all: typeof this.pushes): Push[] =>
        all.flatMap((it) => (it.connection === connection ? it.push : []));
      expectSameItems(`A message to ${processOf(connection)}`, sent(pushes), sent(this.pushes));
    }
    const commits = effects.flatMap((it) => (it.kind === "commit" ? { server: it.server, changes: it.changes } : []));
    expectSameItems("A commit in the binlog", commits, this.commits);
  }

  private async compareHoldings(store: StoreName, { cache, rows }: Holdings): Promise<void> {
    if (store === "cache") expectSameItems("An entry in Redis", cache, await this.cache.holdings());
    if (store !== "database") return;
    for (const [server, values] of (await this.database.holdings()).entries()) {
      expectSame(`The rows on ${serverName(server)}`, rows[server], values);
    }
  }

  private async take(turn: Turn): Promise<void> {
    const { program, params } = this.recording;
    const { identity, nowMs } = turn;
    const { name } = identity;
    const process = cached(this.processes, name, () =>
      startProcess(program, { ...identity, params, watch: "guarded" }),
    );
    const { outputs } = await process.deliver(this.release(turn), nowMs);
    expectSameItems(`What ${name} does next`, turn.outputs.map(deedOf), outputs.map(deedOf));
    for (const output of outputs) if (output.kind === "end") this.ends.push({ process: name, ...output });
  }

  /** The input, with what the real server sent in place of what the model did. */
  private release({ input, source }: Turn): Input {
    if (source === undefined) return input;
    if (input.kind === "push") return { ...input, push: this.heldPushes.get(source)!.shift()! };
    return { ...input, reply: this.heldReplies.get(source)! } as Input;
  }
}

/** For use inside `withRuntime`. Throws a LabError that names `subject` and the first step that differs, if one does. */
export async function runForReal(servers: Servers, recording: Recording, subject: string): Promise<Outcome> {
  let outcome!: Outcome;
  for (const instructions of recording.runs)
    outcome = await new RealRun(servers, recording).perform(instructions, subject);
  return outcome;
}
