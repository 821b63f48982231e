/** Throwaway servers: each has a temporary folder, and neither outlives this process. */
import { spawn, type ChildProcess, type ChildProcessByStdio } from "node:child_process";
import { accessSync, chownSync, constants, mkdtempSync, rmSync } from "node:fs";
import { constants as os, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "../errors.ts";

const SBIN = ["/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin", "/usr/libexec"];
const START_LIMIT_MS = 30_000;
/** A Unix socket's path has at most 103 bytes on macOS, and up to 40 of them are added here. */
const MAX_TMPDIR_BYTES = 63;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Nothing runs in this process after a SIGKILL, so each server has a shell that outlives it. The shell is told the id of
 * each program that starts, and when its input closes it ends the last of them and removes the folder.
 */
const REAPER = `
  while read -r id; do pid=$id; done
  if [ -n "$pid" ] && kill -s "$1" "$pid"; then
    tries=0
    while [ $((tries += 1)) -le 30 ] && kill -0 "$pid"; do sleep 0.1; done
  fi
  rm -rf "$2"`;
/** A program gives its own id before it starts, so there is no moment at which it runs unknown to the reaper. */
const ANNOUNCED = 'echo $$ >&3 && exec "$@" 3>&-';

/** The path of a program, or a LabError that gives the `install` command. */
export function findProgram(name: string, install: string): string {
  for (const folder of [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), ...SBIN]) {
    try {
      accessSync(join(folder, name), constants.X_OK);
      return join(folder, name);
    } catch {
      continue;
    }
  }
  throw new LabError(`${name} was not found on PATH. Install it with: ${install}`);
}

const live = new Set<Daemon>();

function killAll(): void {
  for (const daemon of live) daemon.kill();
}

/**
 * Waits for the servers to end, so that none is left even as a zombie, and exits as the signal would have. A program
 * that handles the signal itself ends in its own way.
 */
function interrupt(signal: (typeof SIGNALS)[number]): void {
  if (process.listenerCount(signal) > 1) return;
  void Promise.all([...live].map((daemon) => daemon.stop())).then(() => process.exit(128 + os.signals[signal]));
}

function watchExit(method: "on" | "off"): void {
  process[method]("exit", killAll);
  for (const signal of SIGNALS) process[method](signal, interrupt);
}

export class Daemon {
  /** Readable by this user alone. For the server's socket, configuration and data. */
  readonly directory: string;
  private readonly children = new Map<ChildProcess, Promise<unknown>>();
  private readonly reaper: ChildProcessByStdio<Writable, null, null>;
  private readonly signal: NodeJS.Signals;
  private output = "";

  /** `user` is the id of the user and group to run as. `signal` is what ends the server at once. */
  constructor(
    label: string,
    private readonly options: { user?: number; signal?: NodeJS.Signals } = {},
  ) {
    if (Buffer.byteLength(tmpdir()) > MAX_TMPDIR_BYTES) {
      throw new LabError(`The temporary folder ${tmpdir()} has too long a path for a socket. Set TMPDIR to another.`);
    }
    this.directory = mkdtempSync(join(tmpdir(), `cache-race-lab-${label}-`));
    if (options.user !== undefined) chownSync(this.directory, options.user, options.user);
    this.signal = options.signal ?? "SIGKILL";
    // In a session of its own, it also outlives a signal to this process's whole group.
    this.reaper = spawn("/bin/sh", ["-c", REAPER, "reaper", this.signal.slice("SIG".length), this.directory], {
      stdio: ["pipe", "ignore", "ignore"],
      env: { PATH: "/usr/bin:/bin" },
      detached: true,
    });
    this.reaper.stdin.on("error", () => {});
    this.reaper.unref();
    if (live.size === 0) watchExit("on");
    live.add(this);
  }

  /** Runs a set-up program to its end. */
  async prepare(program: string, args: string[], input = ""): Promise<void> {
    const child = this.spawn(program, args, input);
    await this.children.get(child);
    if (child.exitCode !== 0) await this.fail(`${program} failed`);
  }

  /** Starts the server and calls `connect` until it resolves. On failure nothing is left behind. */
  async start<T>(program: string, args: string[], connect: () => Promise<T>): Promise<T> {
    const child = this.spawn(program, args, "");
    const deadlineMs = performance.now() + START_LIMIT_MS;
    while (this.children.has(child) && performance.now() < deadlineMs) {
      try {
        return await connect();
      } catch {
        await sleep(10);
      }
    }
    return this.fail(`${program} did not start`);
  }

  /** Ends the server and removes its folder. It may be called more than once. */
  async stop(): Promise<void> {
    for (const child of this.children.keys()) child.kill(this.signal);
    await Promise.all(this.children.values());
    this.kill();
  }

  /** `stop` without the wait, for when the process is exiting. The data is not worth a clean shutdown. */
  kill(): void {
    for (const child of this.children.keys()) child.kill(this.signal);
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
    this.reaper.kill("SIGKILL");
    if (live.delete(this) && live.size === 0) watchExit("off");
  }

  private spawn(program: string, args: string[], input: string): ChildProcess {
    const child = spawn("/bin/sh", ["-c", ANNOUNCED, "sh", program, ...args], {
      cwd: this.directory,
      uid: this.options.user,
      gid: this.options.user,
      stdio: ["pipe", "pipe", "pipe", this.reaper.stdin],
    }) as ChildProcessByStdio<Writable, Readable, Readable>;
    // Its id may be given to another process from then on.
    child.on("exit", () => this.reaper.stdin.write("\n"));
    const keep = (text: unknown): void => void (this.output = (this.output + String(text)).slice(-2000));
    for (const stream of [child.stdout, child.stderr]) stream.on("data", keep);
    child.on("error", keep);
    child.stdin.on("error", keep).end(input);
    const closed = new Promise((resolve) => child.on("close", () => resolve(this.children.delete(child))));
    this.children.set(child, closed);
    return child;
  }

  private async fail(what: string): Promise<never> {
    await this.stop();
    throw new LabError(`${what}:\n${this.output.trim()}`);
  }
}
