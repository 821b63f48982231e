import {
  type Bytes,
  type CacheCommand,
  isErrorReply,
  type Push,
  type RedisValue,
  type Reply,
  SUBSCRIPTION,
} from "../../messages.ts";
import { Answers } from "../answers.ts";
import type { Link, Protocol } from "../link.ts";
import { Handshake } from "./handshake.ts";
import { aggregate, callParser, encodePush, type Version } from "./resp.ts";
import { encodeReply, status } from "./shapes.ts";

const toBuffer = (bytes: Bytes): Buffer => Buffer.from(bytes, "latin1");
const endsTransaction = (name: Bytes): boolean => name === "exec" || name === "discard";

/** One connection to Redis: calls become commands, and replies become RESP. */
class Session {
  readonly #link: Link;
  readonly #answers: Answers;
  readonly #handshake: Handshake;
  /** A MULTI and the calls that have followed it in this tick. */
  #batch: Bytes[][] | undefined;
  /** Whether the calls sent so far have left a MULTI open. */
  #inMulti = false;
  /** The calls that the server has queued, whose replies EXEC gives. */
  #queued: Bytes[][] | undefined;
  /** The channels or patterns held, by the command that subscribes to them. Absent until there is such a command. */
  #subscriptions: Map<string, Set<Bytes>> | undefined;

  constructor(link: Link) {
    this.#link = link;
    this.#answers = new Answers(link);
    this.#handshake = new Handshake(link.id);
  }

  receive(call: Bytes[]): void {
    this.#link.decoded();
    const name = (call[0] = call[0].toLowerCase());
    const answer = this.#inMulti ? undefined : this.#handshake.answer(call);
    if (answer !== undefined) {
      return this.#answers.add(toBuffer(encodeReply(call, answer, this.#handshake.version)), name === "quit");
    }
    if (name === "multi" && !this.#inMulti) {
      this.#inMulti = true;
      this.#batch = [];
      this.#link.defer(() => this.#sendSingly());
    }
    if (endsTransaction(name)) this.#inMulti = false;
    if (!this.#batch) return this.#send([call]);
    this.#batch.push(call);
    if (this.#inMulti) return;
    this.#send(this.#batch);
    this.#batch = undefined;
  }

  /** For a MULTI whose EXEC did not follow in the same tick. */
  #sendSingly(): void {
    for (const call of this.#batch ?? []) this.#send([call]);
    this.#batch = undefined;
  }

  #send(calls: Bytes[][]): void {
    const { version, db } = this.#handshake;
    const command: CacheCommand = { store: "cache", calls };
    if (db > 0) command.db = db;
    this.#handshake.over = true;
    if (SUBSCRIPTION.test(calls[0][0])) {
      if (!this.#subscriptions) this.#link.listen((push) => this.#push(push));
      this.#subscriptions ??= new Map();
    } else if (version === 3 && this.#subscriptions) command.resp3 = true;
    const answer = this.#answers.reserve();
    this.#link.send(command, (reply) => answer(() => toBuffer(this.#encode(calls, reply, version))));
  }

  #encode(calls: Bytes[][], reply: Reply, version: Version): Bytes {
    let bytes = "";
    for (const [at, call] of calls.entries()) {
      const value = "values" in reply ? reply.values[at] : { error: "failure" in reply ? reply.failure : "ERR" };
      bytes += this.#encodeValue(call, value, version);
    }
    return bytes;
  }

  #encodeValue(call: Bytes[], value: RedisValue, version: Version): Bytes {
    const [name] = call;
    const queued = this.#queued;
    if (endsTransaction(name)) this.#queued = undefined;
    if (isErrorReply(value)) return encodeReply(call, value, version);
    if (name === "multi") this.#queued = [];
    else if (queued && name === "exec" && Array.isArray(value)) {
      return aggregate(
        "*",
        value.map((item, at) => encodeReply(queued[at], item, version)),
      );
    } else if (queued && value === "QUEUED") {
      queued.push(call);
      return status(value);
    } else if (this.#subscriptions && SUBSCRIPTION.test(name)) return confirmations(this.#subscriptions, call, version);
    return encodeReply(call, value, version);
  }

  #push(push: Push): void {
    if (push.kind !== "message") return;
    const head = push.pattern === undefined ? ["message"] : ["pmessage", push.pattern];
    this.#link.write(toBuffer(encodePush([...head, push.channel, push.message], this.#handshake.version)));
  }
}

/** Redis confirms each name in turn, with the number of subscriptions that the connection then has. */
function confirmations(subscriptions: Map<string, Set<Bytes>>, [name, ...given]: Bytes[], version: Version): Bytes {
  const kind = name.replace("un", "");
  const held = subscriptions.get(kind) ?? new Set();
  subscriptions.set(kind, held);
  const count = (): number => [...subscriptions.values()].reduce((sum, names) => sum + names.size, 0);
  const names = given.length > 0 ? given : [...held];
  if (names.length === 0) return encodePush([name, null, count()], version);
  return names
    .map((each) => {
      held[name === kind ? "add" : "delete"](each);
      return encodePush([name, each, count()], version);
    })
    .join("");
}

export const redis: Protocol = (link) => {
  const session = new Session(link);
  return callParser(
    (call) => session.receive(call),
    () => link.refuse('The host "cache" was sent something other than a Redis command', "is it the right host?"),
  );
};
