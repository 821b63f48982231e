/**
 * One run on the real servers. It decides nothing: the model's record says what happens next, and each reply, message
 * and commit is held here until the record hands it to its process.
 */
import { present } from "../assert.ts";
import { Broker } from "../broker/broker.ts";
import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import { droppedBy, type StoreInput } from "../memo/store-graph.ts";
import type { Bytes, Incoming, Input, Output, Push, Reply, StoreName } from "../messages.ts";
import { startProcess } from "../process/live.ts";
import type { AppProcess } from "../process/types.ts";
import { isDataKey } from "../redis/data-keys.ts";
import { type Connection, type Port, processOf } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import { RealCache } from "./cache.ts";
import { comparableOutput, Difference, expectSame, expectSameItems, comparableReply } from "./difference.ts";
import { cannotReplay, type Holdings, type Instruction, type Turn } from "./instruction.ts";
import type { Recording } from "./recording.ts";
import type { Servers } from "./servers.ts";
import type { Outlet, RealDatabase, RealStore } from "./store.ts";

/** How a request ended, in a process that the real servers served. */
export type RealEnding = Extract<Output, { kind: "end" | "threw" }> & { process: string };

/** How a run ended, as read from the real servers and from the processes that they served. */
export interface Outcome extends Holdings {
  /** In order. */
  endings: RealEnding[];
  uncached?: RealEnding;
}

const serverName = (server: number): string => (server === 0 ? "the primary" : `replica ${server}`);

class RealRun {
  private readonly outlet: Outlet;
  private readonly database: RealDatabase;
  private cache: RealCache;
  private broker: Broker;
  /** The instruction under way, for a person. */
  private where = "the start";
  private readonly processes = new Map<string, AppProcess>();
  /** The op that each connection was given last. */
  private readonly ops = new Map<Connection, string>();
  private readonly heldReplies = new Map<string, Reply>();
  private readonly heldPushes = new Map<Connection, Push[]>();
  private readonly endings: RealEnding[] = [];
  /** What the stores have done during the current instruction. */
  private replies = new Map<Connection, Reply>();
  private pushes: { connection: Connection; push: Push }[] = [];
  private commits: { server: number; changes: RowChange[] }[] = [];

  constructor(
    private readonly servers: Servers,
    private readonly recording: Recording,
  ) {
    const { program, scenario } = recording;
    this.outlet = {
      reply: (connection, reply) => void this.replies.set(connection, reply),
      push: (connection, push) => void this.pushes.push({ connection, push }),
      commit: (server, changes) => void this.commits.push({ server, changes }),
      binlog: (server, changes) => this.broker.committed(server, changes),
      follow: () => this.database.follow(),
    };
    this.broker = this.newBroker();
    this.cache = new RealCache(servers.redis, this.outlet);
    const database = present(servers.databases[program.strategy.database ?? "mysql"], "a server for each database");
    this.database = database.open(program, scenario, this.outlet);
  }

  async perform(instructions: Instruction[], subject: string): Promise<Outcome> {
    const { setup, uncached } = this.recording;
    try {
      await this.cache.node.empty();
      await this.database.seed();
      for (const instruction of [...setup, ...instructions]) await this.follow(instruction);
      const rows = instructions.at(-1)?.holdings.rows.length ? await this.database.holdings() : [];
      const outcome = { cache: await this.cache.node.holdings(), rows, endings: this.endings.splice(0) };
      if (!uncached) return outcome;
      await this.forgetCache();
      for (const instruction of uncached) await this.follow(instruction);
      return { ...outcome, uncached: this.endings.at(-1) };
    } catch (error) {
      if (error instanceof LabError) throw error;
      const differs = error instanceof Difference;
      const { clockReader } = this.cache;
      if (differs && clockReader) cannotReplay(clockReader, "it needs Redis's time of day, which cannot be set");
      const what = differs ? "differ from the model" : "failed";
      throw new LabError(`In ${subject}, the real servers ${what} at ${this.where}.\n${(error as Error).message}`, {
        cause: error,
      });
    } finally {
      await this.endProcesses();
      await Promise.all([this.cache.close(), this.database.close()]);
    }
  }

  /** No server stands for the queue, so the lab's own broker carries the real messages and the real binlog's rows. */
  private newBroker(): Broker {
    const port = { ...this.outlet, schedule() {}, cancel() {} } as unknown as Port;
    return new Broker(port, this.recording.scenario.replicas);
  }

  private async endProcesses(): Promise<void> {
    for (const process of this.processes.values()) await process.dispose();
    this.processes.clear();
  }

  /** Leaves the committed rows, and Redis as `setup` left it but for its data keys. */
  private async forgetCache(): Promise<void> {
    const { program, setup } = this.recording;
    const dataKeys = async (): Promise<Bytes[]> => (await this.cache.node.names()).filter(isDataKey(program.strategy));
    const data = await Promise.all((await dataKeys()).map((name) => this.cache.node.dump(name)));
    await this.endProcesses();
    await Promise.all([this.cache.close(), this.database.catchUp()]);
    const { redis } = this.servers;
    await redis.empty();
    [this.cache, this.broker] = [new RealCache(redis, this.outlet), this.newBroker()];
    for (const instruction of setup) {
      for (const { store, input, effects } of instruction.inputs)
        if (store !== "database") await this.give(this.storeNamed(store), input, { ...instruction, effects });
    }
    for (const name of await dataKeys()) await redis.remove(name);
    for (const key of data) await redis.restore(key);
    this.heldPushes.clear();
  }

  private storeNamed(name: StoreName): RealStore<never> {
    return this[name];
  }

  private async follow(instruction: Instruction): Promise<void> {
    const { name, inputs, holdings, turns } = instruction;
    [this.where, this.replies, this.pushes, this.commits] = [name, new Map(), [], []];
    for (const { store, input, effects } of inputs)
      await this.give(this.storeNamed(store), input, { ...instruction, effects });
    this.compareEffects(instruction);
    for (const store of new Set(inputs.map((it) => it.store))) await this.compareHoldings(store, holdings);
    for (const [connection, reply] of this.replies)
      this.heldReplies.set(present(this.ops.get(connection), "an op behind each reply"), reply);
    for (const { connection, push } of this.pushes) cached(this.heldPushes, connection, () => []).push(push);
    for (const turn of turns) await this.take(turn);
  }

  private async give(store: RealStore<never>, input: StoreInput, instruction: Instruction): Promise<void> {
    if (input.kind === "execute") {
      this.ops.set(input.connection, present(instruction.op, "an op behind each command"));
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
      const comparable = (reply?: Reply): unknown => (reply ? comparableReply(reply) : "still waiting");
      expectSame(`The reply to ${processOf(connection)}`, comparable(model), comparable(real));
    }
    const pushes = effects.filter((effect) => effect.kind === "push");
    for (const connection of new Set([...pushes, ...this.pushes].map((it) => it.connection))) {
      const sent = (all: typeof this.pushes): Push[] =>
        all.flatMap((it) => (it.connection === connection ? it.push : []));
      expectSameItems(`A message to ${processOf(connection)}`, sent(pushes), sent(this.pushes));
    }
    const commits = effects.flatMap((it) => (it.kind === "commit" ? { server: it.server, changes: it.changes } : []));
    const [model, real] = [commits, this.commits].map((all) => all.filter(({ changes }) => changes.length > 0));
    expectSameItems("A commit in the binlog", model, real);
  }

  private async compareHoldings(store: StoreName, { cache, rows }: Holdings): Promise<void> {
    if (store === "cache") expectSameItems("An entry in Redis", cache, await this.cache.node.holdings());
    if (store !== "database" || rows.length === 0) return;
    for (const [server, values] of (await this.database.holdings()).entries()) {
      expectSame(`The rows on ${serverName(server)}`, rows[server], values);
    }
  }

  private async take(turn: Turn): Promise<void> {
    const { program, params } = this.recording;
    const { identity, nowMs } = turn;
    const { name } = identity;
    // An outside process may be started several times under one name.
    if (turn.input.kind === "boot") {
      await this.processes.get(name)?.dispose();
      this.processes.delete(name);
    }
    const process = cached(this.processes, name, () =>
      startProcess(program, { ...identity, params, watch: "guarded" }),
    );
    const { outputs } = await process.deliver(this.release(turn), nowMs);
    expectSameItems(`What ${name} does next`, turn.outputs.map(comparableOutput), outputs.map(comparableOutput));
    for (const output of outputs)
      if (output.kind === "end" || output.kind === "threw") this.endings.push({ process: name, ...output });
  }

  /** The input, with what the real server sent in place of what the model did. */
  private release({ input, sources }: Turn): Input {
    if (input.kind === "chunk") return { ...input, parts: input.parts.map((it, at) => this.realOf(it, sources[at])) };
    return input.kind === "reply" || input.kind === "push" ? this.realOf(input, sources[0]) : input;
  }

  /**
   * An injected fault comes from the schedule, so it has no real counterpart. A dropped connection loses its held
   * messages.
   */
  private realOf(part: Incoming, source: string): Incoming {
    if (part.kind === "reply") {
      return "failure" in part.reply ? part : { ...part, reply: present(this.heldReplies.get(source), "a real reply") };
    }
    if (part.push.kind !== "disconnected")
      return { ...part, push: present(this.heldPushes.get(source)?.shift(), "a real message") };
    this.heldPushes.delete(source);
    return part;
  }
}

/** For use inside `withRuntime`. Throws a LabError that names `subject` and the first step that differs, if one does. */
export async function runForReal(servers: Servers, recording: Recording, subject: string): Promise<Outcome> {
  const outcomes: Outcome[] = [];
  for (const instructions of recording.runs)
    outcomes.push(await new RealRun(servers, recording).perform(instructions, subject));
  return present(outcomes.at(-1), "a run in each recording");
}
