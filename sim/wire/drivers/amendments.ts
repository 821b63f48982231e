/** Hooks that pass a Redis driver's clients and commands to the process's amendment. Without one they do nothing. */
import type { Bytes } from "../../messages.ts";
import type { Amendment, CacheClient } from "../../process/types.ts";
import type { Hook } from "./hook.ts";

type Word = string | Buffer;

const INTERCEPTOR = Symbol("interceptor");

interface IoredisCommand {
  name: string;
  args: Word[];
  bufferMode?: boolean;
  promise: Promise<unknown>;
  /** Until the driver first takes the command. It comes by again from the offline queue, and when it is resent. */
  [INTERCEPTOR]?: ReturnType<Amendment["intercept"]>;
}

interface Ioredis {
  status: string;
  options: { keyPrefix?: Word; db?: number };
  condition?: { select: number; subscriber: unknown } | null;
  del(keys: Word[]): Promise<unknown>;
  pexpire(key: Word, ms: number): Promise<unknown>;
}

interface NodeRedis {
  isOpen: boolean;
  isPubSubActive: boolean;
  options?: { database?: number };
  sendCommand(args: Word[]): Promise<unknown>;
}

const toBytes = (word: Word): Bytes => Buffer.from(word).toString("latin1");
const toBuffer = (bytes: Bytes): Buffer => Buffer.from(bytes, "latin1");
const callOf = (name: Word, args: Word[]): Bytes[] => [toBytes(name).toLowerCase(), ...args.map(toBytes)];

function ofIoredis(client: Ioredis): CacheClient {
  const prefix = toBytes(client.options.keyPrefix ?? "");
  const unprefixed = (key: Bytes): Buffer => toBuffer(key.slice(prefix.length));
  return {
    reaches: (key, db) =>
      client.status !== "end" &&
      !client.condition?.subscriber &&
      (client.condition?.select ?? client.options.db) === db &&
      key.startsWith(prefix),
    delete: (keys) => client.del(keys.map(unprefixed)),
    expire: (key, ms) => client.pexpire(unprefixed(key), ms),
  };
}

function ofNodeRedis(client: NodeRedis): CacheClient {
  return {
    reaches: (_key, db) => client.isOpen && !client.isPubSubActive && (client.options?.database ?? 0) === db,
    delete: (keys) => client.sendCommand(["DEL", ...keys.map(toBuffer)]),
    expire: (key, ms) => client.sendCommand(["PEXPIRE", toBuffer(key), String(ms)]),
  };
}

export const amendmentHooks: Hook[] = [
  {
    file: /built\/Redis\.js$/,
    method: "parseOptions",
    around({ amendment }, client: Ioredis, args: unknown[], real) {
      real(...args);
      amendment?.adopt(ofIoredis(client));
    },
  },
  {
    file: /built\/Command\.js$/,
    method: "initPromise",
    around({ amendment }, command: IoredisCommand, args: unknown[], real) {
      if (amendment) command[INTERCEPTOR] = amendment.intercept();
      return real(...args);
    },
  },
  {
    file: /built\/Redis\.js$/,
    method: "sendCommand",
    around(_sandbox, _client, [command, stream]: [IoredisCommand, unknown], real) {
      const intercept = command[INTERCEPTOR];
      if (!intercept) return real(command, stream);
      command[INTERCEPTOR] = undefined;
      const given = callOf(command.name, command.args);
      let result: unknown;
      intercept(given, (call) => {
        if (call !== given)
          Object.assign(command, { name: call[0], args: call.slice(1).map(toBuffer), bufferMode: true });
        result = real(command, stream);
        return command.promise;
      });
      return result;
    },
  },
  {
    file: /@redis\/client\/dist\/lib\/client\/index\.js$/,
    method: "connect",
    around({ amendment }, client: NodeRedis, args: unknown[], real) {
      amendment?.adopt(ofNodeRedis(client));
      return real(...args);
    },
  },
  {
    file: /@redis\/client\/dist\/lib\/client\/commands-queue\.js$/,
    method: "addCommand",
    around({ amendment }, _queue, [words, options]: [Word[], unknown], real) {
      if (!amendment) return real(words, options);
      const given = callOf(words[0], words.slice(1));
      let result: unknown;
      amendment.intercept()(given, (call) => {
        result = real(call === given ? words : [call[0], ...call.slice(1).map(toBuffer)], options);
        return result as Promise<unknown>;
      });
      return result;
    },
  },
];
