import type { Issuer } from "../../process/sandbox.ts";
import { connectionOf } from "../connection.ts";
import type { Hook } from "./hook.ts";

interface Client {
  stream: object;
  /** The command whose turn it is. */
  _command: object | null;
}

type Lend = (error: Error | null, client?: Client) => unknown;

const POOL = /lib\/(base\/)?pool\.js$/;
const CLIENT = /lib\/(base\/)?connection\.js$/;

const issuers = new WeakMap<object, Issuer>();
/** Who asked the pool for a connection, and whether for one query or to hold it. */
const loans = new WeakMap<Client, { borrower: Issuer; single: boolean }>();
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

/** A pool asks again for a waiting caller when a connection is lost, and the loan is still that caller's. */
const lenders = new WeakSet<Lend>();

export const mysql2Hooks: Hook[] = [
  poolQuery("query"),
  poolQuery("execute"),
  {
    file: POOL,
    method: "getConnection",
    around(sandbox, _pool, [callback]: [Lend], real) {
      if (lenders.has(callback)) return real(callback);
      const loan = { borrower: sandbox.issuer(), single: inPoolQuery };
      const lend: Lend = (error, client) => {
        const connection = connectionOf(client?.stream);
        if (client && connection) {
          loans.set(client, loan);
          // A pool stands for connections to every replica, so each loan may reach another.
          connection.held = loan.single ? undefined : "first";
        }
        return callback(error, client);
      };
      lenders.add(lend);
      return real(lend);
    },
  },
  {
    file: CLIENT,
    method: "addCommand",
    around(sandbox, client: Client, [command]: [object], real) {
      const loan = loans.get(client);
      const issuer = loan?.single ? loan.borrower : sandbox.issuer();
      issuers.set(command, loan ? { ...issuer, request: loan.borrower.request } : issuer);
      return real(command);
    },
  },
  {
    file: CLIENT,
    method: "writePacket",
    around(_sandbox, client: Client, args: unknown[], real) {
      const connection = connectionOf(client.stream);
      if (connection && client._command) connection.issuer = issuers.get(client._command);
      return real(...args);
    },
  },
];
