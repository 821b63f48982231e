import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Daemon, findProgram } from "./daemon.ts";

export interface RealRedis {
  /** For `new Redis(options)`. */
  options: { path: string; password: string };
  /** Ends the server and removes its files. */
  stop(): Promise<void>;
}

/** Starts an empty redis-server that listens on a Unix socket alone and saves nothing. */
export async function startRedis(): Promise<RealRedis> {
  const program = findProgram("redis-server", "sudo apt-get install redis-server (or: brew install redis)");
  const daemon = new Daemon("redis");
  const options = { path: join(daemon.directory, "redis.sock"), password: randomBytes(16).toString("hex") };
  // In a file, because other users can read a command line.
  const settings = [
    "port 0",
    "unixsocket redis.sock",
    "unixsocketperm 700",
    'save ""',
    `requirepass ${options.password}`,
  ];
  const file = join(daemon.directory, "redis.conf");
  writeFileSync(file, settings.join("\n"));
  await daemon.start(program, [file], async () => {
    const socket = connect(options.path);
    await once(socket, "connect");
    socket.destroy();
  });
  return { options, stop: () => daemon.stop() };
}
