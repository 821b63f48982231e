/** The modelled cache and database with no choices left: each command takes effect as it is sent, and no key expires. */
import { createDatabase, loadDatabase } from "../database.ts";
import { cached } from "../intern.ts";
import type { Incoming, Output } from "../messages.ts";
import { loadRedis } from "../redis/server.ts";
import { EPOCH_MS, type Connection, type Port, type Store } from "../store.ts";
import { createCache } from "../topology/topology.ts";
import type { Program } from "./types.ts";

type Name = "cache" | "database";
type Send = Output & { kind: "send" };

export class SerialStores {
  /** Replies and pushes that the process has not had yet. */
  readonly arrived: Incoming[] = [];
  readonly #stores: Record<Name, Store>;
  /** By connection. The first has been given to its store. */
  readonly #queues = new Map<Connection, { store: Name; sends: Send[]; executing: boolean }>();
  readonly #tasks = new Map<string, () => void>();

  static async open(program: Program): Promise<SerialStores> {
    await Promise.all([loadRedis(), loadDatabase(program)]);
    return new SerialStores(program);
  }

  private constructor(program: Program) {
    this.#stores = {
      cache: createCache(this.#port("cache"), { kind: "single" }),
      database: createDatabase(this.#port("database"), program, { keys: 1, replicas: 0 }),
    };
  }

  #port(name: Name): Port {
    const ignore = () => {};
    return {
      reply: (connection, reply) => {
        const queue = this.#queues.get(connection);
        const send = queue?.sends.shift();
        if (!queue || !send) return;
        queue.executing = false;
        this.arrived.push({ kind: "reply", op: send.op, reply });
      },
      push: (connection, push) =>
        void this.arrived.push({ kind: "push", connection: Number(connection.split("/")[1]), push }),
      schedule: (task, delay) => {
        if ("within" in delay) this.#tasks.set(`${name} ${task}`, () => this.#stores[name].run(task));
      },
      cancel: (task) => void this.#tasks.delete(`${name} ${task}`),
      nowMs: () => EPOCH_MS,
      remainingMs: () => 1000,
      block: ignore,
      reset: ignore,
      commit: ignore,
      binlog: ignore,
      follow: ignore,
      touch: ignore,
    };
  }

  #settle(): void {
    for (let busy = true; busy;) {
      busy = false;
      for (const [task, run] of this.#tasks) {
        this.#tasks.delete(task);
        run();
      }
      for (const [connection, queue] of this.#queues) {
        if (queue.executing || queue.sends.length === 0) continue;
        busy = queue.executing = true;
        this.#stores[queue.store].execute(connection, queue.sends[0].command, 0);
      }
    }
  }

  /** The broker takes every message, and delivers none. */
  send(process: string, send: Send): void {
    const { store } = send.command;
    if (store === "broker") return void this.arrived.push({ kind: "reply", op: send.op, reply: { accepted: true } });
    cached(this.#queues, `${process}/${send.connection}`, () => ({
      store,
      sends: [] as Send[],
      executing: false,
    })).sends.push(send);
    this.#settle();
  }

  /** With no number, closes all the connections of the process, which has ended. */
  close(process: string, number?: number): void {
    for (const [connection, { store }] of this.#queues) {
      if (number !== undefined && connection !== `${process}/${number}`) continue;
      this.#queues.delete(connection);
      this.#stores[store].disconnect(connection);
    }
    this.#settle();
    if (number === undefined) this.arrived.length = 0;
  }
}
