import { connect } from "node:net";
import Parser from "redis-parser";

function decode(reply) {
  if (reply instanceof Error) return { error: reply.message };
  if (Array.isArray(reply)) return reply.map(decode);
  if (Buffer.isBuffer(reply)) return reply.toString("latin1");
  if (reply === null) return null;
  return Number.isSafeInteger(Number(reply)) ? Number(reply) : { integer: reply };
}

/** A connection to the real server that gives replies and pushes in the model's form. */
export class Wire {
  pushes = [];
  #socket;
  #waiting = [];
  #held = { subscribe: new Set(), psubscribe: new Set() };

  static async open({ path, password }) {
    const wire = new Wire(path, password);
    await wire.reset();
    wire.id = await wire.send(["client", "id"]);
    return wire;
  }

  constructor(path, password) {
    this.password = password;
    const receive = (reply) => this.#receive(decode(reply));
    const parser = new Parser({ returnBuffers: true, stringNumbers: true, returnReply: receive, returnError: receive });
    this.#socket = connect(path).on("data", (data) => parser.execute(data));
  }

  #receive(reply) {
    const [kind, ...rest] = Array.isArray(reply) ? reply : [];
    if (kind !== "message" && kind !== "pmessage") return this.#waiting.shift()(reply);
    const [channel, message] = rest.slice(-2);
    this.pushes.push({ kind: "message", channel, message, ...(kind === "pmessage" && { pattern: rest[0] }) });
  }

  async send(call) {
    this.#socket.write(`*${call.length}\r\n${call.map((arg) => `$${arg.length}\r\n${arg}\r\n`).join("")}`, "latin1");
    const held = this.#held[call[0].replace("un", "")];
    const adds = !call[0].includes("un");
    const count = held ? call.length - 1 || (adds ? 1 : held.size) || 1 : 1;
    const replies = await Promise.all(Array.from({ length: count }, () => new Promise((to) => this.#waiting.push(to))));
    if (!held || replies[0].error) return replies[0];
    for (const [, name] of replies) held[adds ? "add" : "delete"](name);
    return replies.at(-1)[2];
  }

  /** Leaves the connection as a new one, once all that was pushed to it has arrived. */
  async reset() {
    await Promise.all([this.send(["reset"]), this.send(["auth", this.password])]);
    for (const held of Object.values(this.#held)) held.clear();
  }

  close() {
    this.#socket.destroy();
  }
}
