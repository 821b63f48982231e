/** A pool lends a connection to one caller at a time, so whatever is sent on it is that caller's. */
import type { Issuer, Sandbox } from "../../process/sandbox.ts";
import { connectionOf } from "../connection.ts";
import type { Hook } from "./hook.ts";

export const LOAN = Symbol("loan");

/** Who asked a pool for a connection, and whether for one query or to hold it. */
export interface Loan {
  borrower: Issuer;
  single: boolean;
}

export interface Lent {
  [LOAN]?: Loan;
}

/** Whether the code running now is a pool's method for a single query. */
let inPoolQuery = false;

export const poolQuery = (file: RegExp, method: string): Hook => ({
  file,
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

export const newLoan = (sandbox: Sandbox): Loan => ({ borrower: sandbox.issuer(), single: inPoolQuery });

export function recordLoan(loan: Loan, client: Lent, socket: object): void {
  client[LOAN] = loan;
  const connection = connectionOf(socket);
  // A pool stands for connections to every replica, so each loan may reach another.
  if (connection) connection.held = loan.single ? undefined : "first";
}

/** For a query that is being given to this client. */
export function issuerOn(sandbox: Sandbox, { [LOAN]: loan }: Lent): Issuer {
  if (!loan) return sandbox.issuer();
  return loan.single ? loan.borrower : { ...sandbox.issuer(), request: loan.borrower.request };
}
