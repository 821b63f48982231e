import type { Issuer } from "../../process/sandbox.ts";
import { connectionOf } from "../connection.ts";
import { type Hook, ISSUER, type Issued } from "./hook.ts";

/** Who asked a pool for the client, and whether for one query or to hold it. */
const LOAN = Symbol("loan");

interface Client {
  connection: { stream: object };
  /** Older versions of pg call it `queryQueue`. */
  _queryQueue?: Issued[];
  queryQueue: Issued[];
  readyForQuery: boolean;
  [LOAN]?: { borrower: Issuer; single: boolean };
}

type Lend = (error: Error | undefined, client?: Client, release?: unknown) => unknown;

const POOL = /pg-pool\/index\.js$/;
const CLIENT = /pg\/lib\/client\.js$/;

/** Whether the code running now is a pool's own `query`. */
let inPoolQuery = false;
/** On whose behalf the client's `query` that is running now was called. */
let querying: Issuer | undefined;

export const pgHooks: Hook[] = [
  {
    file: POOL,
    method: "query",
    around(_sandbox, _pool, args: unknown[], real) {
      inPoolQuery = true;
      try {
        return real(...args);
      } finally {
        inPoolQuery = false;
      }
    },
  },
  {
    file: POOL,
    method: "connect",
    around(sandbox, _pool, [callback]: [Lend?], real) {
      const loan = { borrower: sandbox.issuer(), single: inPoolQuery };
      const lend = (client?: Client): Client | undefined => {
        const connection = connectionOf(client?.connection.stream);
        if (client && connection) {
          client[LOAN] = loan;
          // A pool stands for connections to every replica, so each loan may reach another.
          connection.held = loan.single ? undefined : "first";
        }
        return client;
      };
      if (!callback) return (real() as Promise<Client>).then(lend);
      return real(((error, client, release) => callback(error, lend(client), release)) satisfies Lend);
    },
  },
  {
    file: CLIENT,
    method: "query",
    around(sandbox, client: Client, args: unknown[], real) {
      const loan = client[LOAN];
      const issuer = loan?.single ? loan.borrower : sandbox.issuer();
      querying = loan ? { request: loan.borrower.request, site: issuer.site } : issuer;
      try {
        return real(...args);
      } finally {
        querying = undefined;
      }
    },
  },
  {
    file: CLIENT,
    method: "_pulseQueryQueue",
    around(_sandbox, client: Client, _args, real) {
      const queue = client._queryQueue ?? client.queryQueue;
      const [last, connection] = [queue.at(-1), connectionOf(client.connection.stream)];
      if (last) last[ISSUER] ??= querying;
      if (last && connection && client.readyForQuery) connection.issuer = queue[0][ISSUER];
      return real();
    },
  },
];
