/** For ioredis and iovalkey. */
import type { Sandbox } from "../../process/sandbox.ts";
import { connectionOf } from "../connection.ts";
import { type Hook, ISSUER, type Issued } from "./hook.ts";

interface Command extends Issued {
  name: string;
  toWritable(socket: object): unknown;
}

interface Client {
  status: string;
  stream?: object;
  options: { maxRetriesPerRequest?: number | null };
  commandQueue: { length: number };
  retryAttempts: number;
  reconnectTimeout: NodeJS.Timeout | null;
  connect(): Promise<void>;
}

interface Outage {
  /** The attempts that have yet to fail. */
  refusals: number;
  /** The delays that the client has asked for since its first. */
  delayMs: number;
}

/** How many attempts fail for a client with no limit of its own. Its `retryStrategy` may still give up. */
const REFUSALS_WITHOUT_LIMIT = 30;
const MAX_REFUSALS = 1000;

const outages = new WeakMap<Client, Outage>();

/** The client gives up once `maxRetriesPerRequest` attempts have failed. */
function beginOutage(client: Client): void {
  const limit = client.options.maxRetriesPerRequest ?? -1;
  const refusals = limit < 0 ? REFUSALS_WITHOUT_LIMIT : Math.min(limit, MAX_REFUSALS);
  if (refusals > 0 && client.commandQueue.length > 0) outages.set(client, { refusals, delayMs: 0 });
}

/** The attempts between the first and the last are made at once, and the last waits for all their delays. */
function afterRefusal(sandbox: Sandbox, client: Client, outage: Outage): void {
  if (--outage.refusals === 0 || client.status !== "reconnecting") return void outages.delete(client);
  const attempt = (): void => {
    client.reconnectTimeout = null;
    client.connect().catch(() => {});
  };
  clearTimeout(client.reconnectTimeout ?? undefined);
  if (outage.refusals > 1) return attempt();
  client.reconnectTimeout = setTimeout(attempt, outage.delayMs);
  sandbox.markOutage();
}

function observeStatus(sandbox: Sandbox, client: Client, status: string, delayMs = 0): void {
  const outage = outages.get(client);
  if (status === "ready") {
    const connection = connectionOf(client.stream);
    if (connection) connection.onOutage = () => beginOutage(client);
  } else if (status === "end") outages.delete(client);
  else if (outage && status === "reconnecting" && client.retryAttempts > 1) outage.delayMs += delayMs;
  else if (outage && status === "connecting") {
    sandbox.defer(() => {
      connectionOf(client.stream)?.reject();
      sandbox.defer(() => afterRefusal(sandbox, client, outage));
    });
  }
}

export const ioredisHooks: Hook[] = [
  {
    file: /built\/cluster\/index\.js$/,
    method: "connect",
    around(sandbox) {
      return Promise.reject(
        sandbox.refuse("A Redis Cluster client is not modelled", 'use a plain one, at the host "cache".'),
      );
    },
  },
  {
    file: /built\/Command\.js$/,
    method: "initPromise",
    around(sandbox, command: Command, args: unknown[], real) {
      command[ISSUER] = sandbox.issuer();
      return real(...args);
    },
  },
  {
    file: /built\/Command\.js$/,
    method: "toWritable",
    around(sandbox, command: Command, [socket]: [object], real) {
      connectionOf(socket)?.issuers.push(command[ISSUER] ?? sandbox.issuer());
      // A command from `defineCommand` sends its script on a socket that it has not seen, and else only the digest.
      // The effect is the same, and with the script a trace can show what ran.
      const isDigest = command.name === "evalsha" && command.constructor.name === "CustomScriptCommand";
      return isDigest ? command.toWritable({}) : real(socket);
    },
  },
  {
    file: /built\/Redis\.js$/,
    method: "setStatus",
    around(sandbox, client: Client, args: [status: string, delayMs?: number], real) {
      sandbox.redisClients.add(client);
      observeStatus(sandbox, client, ...args);
      return real(...args);
    },
  },
];
