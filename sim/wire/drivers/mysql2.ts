import type { EventEmitter } from "node:events";
import { calledFrom } from "../../process/caller.ts";
import { connectionOf } from "../connection.ts";
import { type Hook, ISSUER, type Issued } from "./hook.ts";
import { issuerOn, type Lent, LOAN, newLoan, poolQuery, recordLoan } from "./loan.ts";

interface Client extends Lent {
  stream: object;
  /** The command whose turn it is. */
  _command: Issued | null;
  _pool?: EventEmitter | null;
}

type Lend = ((error: Error | null, client?: Client) => unknown) & Lent;

const POOL = /lib\/(base\/)?pool\.js$/;
const POOLED = /lib\/(base\/)?pool_connection\.js$/;
const CLIENT = /lib\/(base\/)?connection\.js$/;

/** A pool reads the clock for each loan. With no listener, no code but its own runs, so no stack need be read. */
function inPool<T>(pool: EventEmitter | null | undefined, work: () => T): T {
  const isHeard = !pool || ["acquire", "enqueue", "release"].some((event) => pool.listenerCount(event) > 0);
  return isHeard ? work() : calledFrom("/node_modules/mysql2/lib/pool.js", work);
}

export const mysql2Hooks: Hook[] = [
  poolQuery(POOL, "query"),
  poolQuery(POOL, "execute"),
  {
    file: POOL,
    method: "getConnection",
    around(sandbox, pool: EventEmitter, [callback]: [Lend], real) {
      // A pool asks again for a waiting caller when a connection is lost, and the loan is still that caller's.
      if (callback[LOAN]) return real(callback);
      const loan = newLoan(sandbox);
      const lend: Lend = (error, client) => {
        if (client) recordLoan(loan, client, client.stream);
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
      command[ISSUER] = issuerOn(sandbox, client);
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
