import type { EventEmitter } from "node:events";
import { calledFrom } from "../../process/caller.ts";
import type { Issuer } from "../../process/sandbox.ts";
import { connectionOf } from "../connection.ts";
import { type Hook, ISSUER, type Issued } from "./hook.ts";

/** Who asked a pool for the connection, and whether for one query or to hold it. */
const LOAN = Symbol("loan");

interface Loan {
  borrower: Issuer;
  single: boolean;
}

interface Client {
  stream: object;
  /** The command whose turn it is. */
  _command: Issued | null;
  _pool?: EventEmitter | null;
  [LOAN]?: Loan;
}

type Lend = ((error: Error | null, client?: Client) => unknown) & { [LOAN]?: Loan };

const POOL = /lib\/(base\/)?pool\.js$/;
const POOLED = /lib\/(base\/)?pool_connection\.js$/;
const CLIENT = /lib\/(base\/)?connection\.js$/;

/** Whether the code running now is a pool's own `query` or `execute`. */
let inPoolQuery = false;

const poolQuery = (method: string): Hook => ({
  file: POOL,
  method,
  around(_sandbox, _pool, args: unknown[], real) {
    inPoolQuery = true;
    try {
      return real(...args);
    } finally {
      inPoolQuery = false;
    }
  },
});

/** A pool reads the clock for each loan. With no listener, no code but its own runs, so no stack need be read. */
function inPool<T>(pool: EventEmitter | null | undefined, work: () => T): T {
  const isHeard = !pool || ["acquire", "enqueue", "release"].some((event) => pool.listenerCount(event) > 0);
  return isHeard ? work() : calledFrom("/node_modules/mysql2/lib/pool.js", work);
}

export const mysql2Hooks: Hook[] = [
  poolQuery("query"),
  poolQuery("execute"),
  {
    file: POOL,
    method: "getConnection",
    around(sandbox, pool: EventEmitter, [callback]: [Lend], real) {
      // A pool asks again for a waiting caller when a connection is lost, and the loan is still that caller's.
      if (callback[LOAN]) return real(callback);
      const loan = { borrower: sandbox.issuer(), single: inPoolQuery };
      const lend: Lend = (error, client) => {
        const connection = connectionOf(client?.stream);
        if (client && connection) {
          client[LOAN] = loan;
          // A pool stands for connections to every replica, so each loan may reach another.
          connection.held = loan.single ? undefined : "first";
        }
        return callback(error, client);
      };
      lend[LOAN] = loan;
      return inPool(pool, () => real(lend));
    },
  },
  {
    file: POOLED,
    method: "release",
    around: (_sandbox, client: Client, _args, real) => inPool(client._pool, real),
  },
  {
    file: CLIENT,
    method: "addCommand",
    around(sandbox, client: Client, [command]: [Issued], real) {
      const loan = client[LOAN];
      const issuer = loan?.single ? loan.borrower : sandbox.issuer();
      command[ISSUER] = loan ? { request: loan.borrower.request, site: issuer.site } : issuer;
      return real(command);
    },
  },
  {
    file: CLIENT,
    method: "writePacket",
    around(_sandbox, client: Client, args: unknown[], real) {
      const connection = connectionOf(client.stream);
      if (connection && client._command) connection.issuer = client._command[ISSUER];
      return real(...args);
    },
  },
];
