/** The calls that concern only their own connection. No other process can observe them, so they are no events. */
import type { Bytes, RedisValue } from "../../messages.ts";
import { INFO } from "../../redis/commands/connection.ts";
import { DATABASES } from "../../redis/databases.ts";
import type { Version } from "./resp.ts";

const SERVER_INFO = Object.values(INFO).join("\r\n");
const SERVER_VERSION = /redis_version:(.*)/.exec(SERVER_INFO)?.[1] ?? "";
const BAD_NAME = { error: "ERR Client names cannot contain spaces, newlines or special characters." };

export class Handshake {
  version: Version = 2;
  db = 0;
  /** Once a connection has sent a command, a call that the stores model is theirs to answer. */
  over = false;
  readonly #id: number;
  #name: Bytes | null = null;

  constructor(id: number) {
    this.#id = id;
  }

  /** Undefined for a call that is not one of these. Any user and password will do. */
  answer(call: Bytes[]): RedisValue | undefined {
    switch (call[0]) {
      case "hello":
        return this.#hello(call);
      case "auth":
      case "quit":
        return "OK";
      case "client":
        return this.#client(call);
      case "select":
        return this.#select(call);
      case "info":
        return call.length === 1 && !this.over ? SERVER_INFO : undefined;
      default:
        return undefined;
    }
  }

  #hello([, asked = String(this.version), ...options]: Bytes[]): RedisValue {
    if (asked !== "2" && asked !== "3") return { error: "NOPROTO unsupported protocol version" };
    const at = options.findIndex((word) => word.toLowerCase() === "setname");
    if (at >= 0 && this.#setName(options[at + 1] ?? "") === BAD_NAME) return BAD_NAME;
    this.version = Number(asked) as Version;
    const server = { server: "redis", version: SERVER_VERSION, proto: this.version, id: this.#id };
    return Object.entries({ ...server, mode: "standalone", role: "master", modules: [] }).flat();
  }

  #client([, subcommand = "", name]: Bytes[]): RedisValue | undefined {
    switch (subcommand.toLowerCase()) {
      case "setname":
        return name === undefined ? undefined : this.#setName(name);
      case "getname":
        return this.#name;
      case "setinfo":
        return "OK";
      // Drivers offer this to every server, and only Redis's hosted ones take it.
      case "maint_notifications":
        return { error: `ERR unknown subcommand '${subcommand}'. Try CLIENT HELP.` };
      default:
        return undefined;
    }
  }

  #select([, index, surplus]: Bytes[]): RedisValue | undefined {
    if (surplus !== undefined || !/^(?:0|[1-9]\d*)$/.test(index) || Number(index) >= DATABASES) return undefined;
    this.db = Number(index);
    return "OK";
  }

  #setName(name: Bytes): RedisValue {
    if (!/^[!-~]*$/.test(name)) return BAD_NAME;
    this.#name = name || null;
    return "OK";
  }
}
