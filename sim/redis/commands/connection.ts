import { refuse } from "../../errors.ts";
import type { Bytes } from "../../messages.ts";
import { type Answer, fail, OK, readable, syntaxError, wrongArity } from "../answer.ts";
import { integer, pairs } from "../arguments.ts";
import { type Commands, type Context, keyless, MANY } from "../command.ts";
import { DATABASES } from "../databases.ts";
import { refuseIfOption } from "../options.ts";

/** The fields that clients check as they connect. The rest of INFO is statistics, which would be state. */
export const INFO = {
  server: "# Server\r\nredis_version:7.0.15\r\nredis_mode:standalone\r\n",
  persistence: "# Persistence\r\nloading:0\r\n",
  replication: "# Replication\r\nrole:master\r\n",
  cluster: "# Cluster\r\ncluster_enabled:0\r\n",
};

function info(_: Context, sections: Bytes[]): Answer {
  const names = sections.length > 0 ? sections.map((name) => name.toLowerCase()) : Object.keys(INFO);
  return names
    .map((name) =>
      Object.hasOwn(INFO, name) ? INFO[name as keyof typeof INFO] : refuse(`The Redis command INFO ${name}`),
    )
    .join("\r\n");
}

function ping(context: Context, args: Bytes[]): Answer {
  if (args.length > 1) {
    refuseIfOption(args[1]);
    wrongArity("ping");
  }
  return context.subscriptions.has(context.connection) && !context.resp3
    ? ["pong", args[0] ?? ""]
    : (args[0] ?? { status: "PONG" });
}

/** `sim/wire` answers an ordinary SELECT. Only one that is out of range, or inside MULTI or a script, arrives here. */
function select({ keyspace }: Context, [text]: Bytes[]): Answer {
  const db = integer(text);
  if (db < 0 || db >= DATABASES) refuse(`The Redis command SELECT ${text}`, `use a database below ${DATABASES}.`);
  return db === keyspace.db ? OK : refuse(`The Redis command SELECT ${text} in a script or a transaction`);
}

function quit(context: Context): Answer {
  context.transactions.end(context.connection);
  context.subscriptions.end(context.connection);
  return OK;
}

/** The name is not kept, since no modelled command reads it. */
function setName(_: Context, [name]: Bytes[]): Answer {
  return /^[!-~]*$/.test(name) ? OK : fail("ERR Client names cannot contain spaces, newlines or special characters.");
}

const NOTIFY = "notify-keyspace-events";

function checkSetting(command: string, name: Bytes): void {
  if (name.toLowerCase() !== NOTIFY) refuse(`The Redis command ${command} ${readable(name)}`);
}

function getConfig({ notifications }: Context, names: Bytes[]): Answer {
  for (const name of names) checkSetting("CONFIG GET", name);
  return [names[0], notifications.flags];
}

function setConfig({ notifications }: Context, args: Bytes[]): Answer {
  if (args.length % 2 !== 0) syntaxError();
  for (const [name, flags] of pairs("config|set", args)) {
    checkSetting("CONFIG SET", name);
    notifications.configure(flags);
  }
  return OK;
}

export const connection: Commands = {
  ping: keyless([0, MANY], ping, { whileSubscribed: true }),
  echo: keyless(1, (_, [text]) => text),
  info: keyless([0, MANY], info),
  select: keyless(1, select),
  time: keyless(0, ({ port }) => {
    const nowMs = port.nowMs();
    return [String(Math.floor(nowMs / 1000)), String(Math.floor((nowMs % 1000) * 1000))];
  }),
  quit: keyless([0, MANY], quit, { clientOnly: true, inMulti: "runs", whileSubscribed: true }),
  "client|setname": keyless(1, setName, { clientOnly: true }),
  "config|get": keyless([1, MANY], getConfig, { clientOnly: true }),
  "config|set": keyless([2, MANY], setConfig, { clientOnly: true }),
};
