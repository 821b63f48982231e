/** `listen` opens no port. It only makes a server known to the `fetch` of its process. */
import type { Server } from "node:net";
import { cached } from "../../intern.ts";
import { callerFile } from "../caller.ts";
import { dispatch, replace, type Callable, type Patch } from "../controls/patch.ts";
import { packageOf } from "../packages.ts";
import { running, type Sandbox } from "../sandbox.ts";

export const LOOPBACK = { address: "127.0.0.1", family: "IPv4" };
/** Where the ports start that a server gets when it asks for any. */
const FIRST_FREE_PORT = 49152;

export interface Servers {
  byPort: Map<number, Server>;
  /** Requests that came before any server listened. An application's entry file rarely lets one await that. */
  waiting: (() => void)[];
}

const servers = new WeakMap<Sandbox, Servers>();

export const serversOf = (sandbox: Sandbox): Servers =>
  cached(servers, sandbox, () => ({ byPort: new Map(), waiting: [] }));

/** Whether a request waits for a server, and nothing is left that could start one. */
export function waitsInVain(sandbox: Sandbox): boolean {
  if (!servers.get(sandbox)?.waiting.length) return false;
  return sandbox.replies.size === 0 && [...sandbox.timers.values()].every((timer) => timer.repeats);
}

function listen(sandbox: Sandbox, server: Server, args: unknown[]): Server {
  if (!("requestTimeout" in server)) {
    throw sandbox.refuse("The strategy opened a real socket (listen)", "only an HTTP/1 server may listen.");
  }
  const { byPort, waiting } = serversOf(sandbox);
  const port = Number((args[0] as { port?: unknown } | undefined)?.port ?? args[0]) || FIRST_FREE_PORT + byPort.size;
  const setListening = (value: boolean) => Object.defineProperty(server, "listening", { value, configurable: true });
  byPort.set(port, setListening(true));
  server.address = () => ({ ...LOOPBACK, port });
  server.close = (done) => {
    byPort.delete(port);
    process.nextTick(() => (server.emit("close"), done?.()));
    return setListening(false);
  };
  // Node's own listener starts an interval that looks for slow clients.
  const tracking = server.listeners("listening").find(({ name }) => name === "setupConnectionsTracking");
  if (tracking) server.off("listening", tracking as Callable);
  // The header would hold the real time, which Node keeps fresh with a timer.
  server.prependListener("request", (_, response) => (response.sendDate = false));
  const done = args.at(-1);
  if (typeof done === "function") server.once("listening", done as Callable);
  process.nextTick(() => {
    server.emit("listening");
    for (const resume of waiting.splice(0)) resume();
  });
  return server;
}

export function listenPatches(): Patch[] {
  return [
    replace(
      process.getBuiltinModule("node:net").Server.prototype,
      "listen",
      (real) =>
        function (...args) {
          return running ? listen(running, this as Server, args) : real().apply(this, args);
        },
    ),
    // Fastify looks for more addresses of "localhost" to listen on.
    dispatch(process.getBuiltinModule("node:dns"), "lookup", (_, args, real) =>
      packageOf(callerFile() ?? "")?.endsWith("fastify")
        ? process.nextTick(args.at(-1) as Callable, null, [{ address: LOOPBACK.address, family: 4 }])
        : real(),
    ),
  ];
}
