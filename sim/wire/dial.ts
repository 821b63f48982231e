/** The functions through which a driver reaches the network. In a simulated process they lead to the modelled servers. */
import type { Socket, SocketConnectOpts, SocketConstructorOpts } from "node:net";
import { callerFile } from "../process/caller.ts";
import { envHint } from "../process/controls/env.ts";
import { type Callable, dispatch, intercept, type Patch, replace } from "../process/controls/patch.ts";
import { running, type Sandbox } from "../process/sandbox.ts";
import { Connection, connectionOf } from "./connection.ts";
import { driverHooks } from "./drivers/hooks.ts";
import type { Protocol, Server } from "./link.ts";
import { mysql } from "./mysql/session.ts";
import { postgres } from "./postgres/session.ts";
import { redis } from "./redis/session.ts";
import { attach } from "./socket.ts";

interface Address {
  host?: string;
  port?: number | string;
  path?: string | null;
}

const net = process.getBuiltinModule("node:net");
const SERVERS: string[] = ["cache", "primary", "replica"] satisfies Server[];
const PROTOCOLS: Record<string, Protocol | undefined> = { redis, mysql, postgres };
const USUAL_PORTS: Record<string, string | undefined> = { 6379: "redis", 3306: "mysql", 5432: "postgres" };
/** Reserved for documentation, so it is nobody's. */
const RESOLVED = { address: "192.0.2.1", family: 4 };

const textOf = ({ host, port, path }: Address): string => path || `${host || "localhost"}:${port}`;

function serverAt(hosts: Record<string, Server>, address: Address): Server | undefined {
  const host = address.path || address.host || "localhost";
  const listed = [textOf(address), host].find((name) => Object.hasOwn(hosts, name));
  return listed ? hosts[listed] : SERVERS.includes(host) ? (host as Server) : undefined;
}

/** The arguments of `connect`, in any of their forms. */
function parse(args: unknown[]): [options: Address, onConnect: Callable | null] {
  const { _normalizeArgs } = net as unknown as { _normalizeArgs: typeof parse };
  return Array.isArray(args[0]) ? (args[0] as never) : _normalizeArgs(args);
}

function refuseAddress(sandbox: Sandbox, address: Address): void {
  const text = textOf(address);
  const server = USUAL_PORTS[String(address.port)] === "redis" ? "cache" : "primary";
  sandbox.refuse(
    `The strategy connects to ${text}, which is not a modelled server`,
    `use the host "cache", "primary" or "replica", or give the strategy hosts: { ${JSON.stringify(text)}: "${server}" }. ` +
      `The lab never opens a real socket.${envHint(sandbox)}`,
  );
}

/** A MySQL driver says nothing until it is greeted, so no other protocol would notice that it is there. */
function waitsInVain(protocol: string, { port }: Address): boolean {
  if (protocol === "mysql" || USUAL_PORTS[String(port)] === protocol) return false;
  return /node_modules.(mysql2?|mariadb)[\\/]/.test(callerFile() ?? "");
}

/** A socket that is refused stays unconnected: there may be nothing to catch an error. */
function dial(sandbox: Sandbox, socket: Socket, address: Address): void {
  if (socket.destroyed) (socket as Socket & { _undestroy(): void })._undestroy();
  const { network } = sandbox;
  const known = serverAt(network?.hosts ?? {}, address);
  // While its file is loaded, a strategy's addresses are not known yet, and only handshakes are answered.
  const name = known === "cache" ? "redis" : network ? known && network.database : USUAL_PORTS[String(address.port)];
  const protocol = PROTOCOLS[name ?? ""];
  if (!running) {
    sandbox.refuse(
      `A package connects to ${textOf(address)} as it is imported`,
      "all processes would share that connection. Open it from your own files.",
    );
  } else if (network && name && waitsInVain(name, address)) {
    const hint = name === "redis" ? 'use "primary" or "replica".' : `the strategy has database: "${name}".`;
    sandbox.refuse(`A MySQL driver connects to ${textOf(address)}, which is not a MySQL server`, hint);
  } else if (protocol) {
    Object.assign(socket, {
      _host: address.host,
      _peername: { ...RESOLVED, family: "IPv4", port: Number(address.port) },
    });
    new Connection(sandbox, socket, known ?? (name === "redis" ? "cache" : "primary"), protocol);
    return;
  } else if (network) refuseAddress(sandbox, address);
  attach(socket, { receive() {}, closed() {} });
  Object.assign(socket, { connecting: true });
}

/** As Node's, but Node's socket takes 20 times as long to make when it has to add these to its options itself. */
function createConnection(args: unknown[]): Socket {
  const [options, onConnect] = parse(args);
  const { allowHalfOpen, signal } = options as SocketConstructorOpts;
  const settings = { allowHalfOpen, signal, emitClose: false, autoDestroy: true, decodeStrings: false };
  return new net.Socket(settings).connect(options as SocketConnectOpts, onConnect ?? undefined);
}

/** Encryption changes nothing that a strategy can observe, so a TLS socket is a plain one that reports success. */
function secure(sandbox: Sandbox, args: unknown[]): Socket {
  const [address, onSecure] = parse(args);
  const options = Object.assign({}, ...args.filter((arg) => typeof arg === "object"), address) as Address & {
    socket?: Socket;
    servername?: string;
  };
  const socket = new net.Socket();
  const name = options.servername ?? options.host ?? (options.socket as { _host?: string } | undefined)?._host;
  Object.assign(socket, {
    encrypted: true,
    authorized: true,
    getPeerCertificate: () => ({ subject: { CN: name }, subjectaltname: `DNS:${name}` }),
    getProtocol: () => "TLSv1.3",
    isSessionReused: () => false,
  });
  if (onSecure) socket.once("secureConnect", onSecure);
  const plain = options.socket ?? socket;
  if (plain === socket) dial(sandbox, socket, options);
  else connectionOf(plain)?.moveTo(socket);
  if (plain.connecting) plain.once("connect", () => socket.emit("secureConnect"));
  else sandbox.defer(() => socket.emit("secureConnect"));
  return socket;
}

/** node-redis asks for its server's address, to tell a private network from a public one. */
function isKnownHost({ network }: Sandbox, host: string): boolean {
  if (!network || SERVERS.includes(host)) return true;
  return Object.keys(network.hosts).some((name) => name === host || name.startsWith(`${host}:`));
}

export function wirePatches(): Patch[] {
  const { prototype } = net.Socket;
  return [
    intercept(prototype, "connect", (sandbox, args, self) => {
      const socket = self as Socket;
      const [address, onConnect] = parse(args);
      if (onConnect) socket.once("connect", onConnect);
      dial(sandbox, socket, address);
      return socket;
    }),
    ...["connect", "createConnection"].map((name) => dispatch(net, name, (_, args) => createConnection(args))),
    intercept(process.getBuiltinModule("node:tls"), "connect", secure),
    // A connection is never idle for long enough, nor slow enough to make.
    replace(
      prototype,
      "setTimeout",
      (real) =>
        function (...args) {
          return running ? this : real().apply(this, args);
        },
    ),
    dispatch(
      process.getBuiltinModule("node:dns").promises,
      "lookup",
      async (sandbox, args: [string, { all?: true }?]) => {
        const [host, options] = args;
        if (!isKnownHost(sandbox, host)) refuseAddress(sandbox, { path: host });
        return options?.all ? [{ ...RESOLVED }] : { ...RESOLVED };
      },
    ),
    driverHooks(),
  ];
}
