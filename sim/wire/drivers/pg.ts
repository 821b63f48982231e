import type { Issuer } from "../../process/sandbox.ts";
import { connectionOf } from "../connection.ts";
import { type Hook, ISSUER, type Issued } from "./hook.ts";
import { issuerOn, type Lent, newLoan, poolQuery, recordLoan } from "./loan.ts";

interface Client extends Lent {
  connection: { stream: object };
  /** Older versions of pg call it `queryQueue`. */
  _queryQueue?: Issued[];
  queryQueue: Issued[];
  readyForQuery: boolean;
}

type Lend = (error: Error | undefined, client?: Client, release?: unknown) => unknown;

const POOL = /pg-pool\/index\.js$/;
const CLIENT = /pg\/lib\/client\.js$/;

/** On whose behalf the client's `query` that is running now was called. */
let querying: Issuer | undefined;

export const pgHooks: Hook[] = [
  poolQuery(POOL, "query"),
  {
    file: POOL,
    method: "connect",
    around(sandbox, _pool, [callback]: [Lend?], real) {
      const loan = newLoan(sandbox);
      const lend = (client?: Client): Client | undefined => {
        if (client) recordLoan(loan, client, client.connection.stream);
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
      querying = issuerOn(sandbox, client);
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
