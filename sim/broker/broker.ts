import { present } from "../assert.ts";
import type { BrokerCommand, Json } from "../messages.ts";
import { WORKER_NAMES, workerIndexOf } from "../slots.ts";
import { type Connection, type Fault, type Port, processOf, type Store } from "../store.ts";
import type { RowChange } from "../strategy.ts";

interface Message {
  body: Json;
  /** The consumer that has it and has not answered. */
  holder?: Connection;
}

/**
 * A subscription to a binlog. It outlives its connection, so that a restarted worker resumes at the first change it had
 * not acknowledged.
 */
interface Subscription {
  server: number;
  backlog: RowChange[];
  connection?: Connection;
  delivered?: true;
}

/** The task that keeps the binlog's changes for a subscription that has yet to be made. */
export const retainTask = (command: Follow, worker: string): string =>
  `retain ${subscriptionOf(command, worker)} ${command.from}`;

type Follow = Extract<BrokerCommand, { action: "follow" }>;

/** Each worker has subscriptions of its own, and so gets every change. */
const subscriptionOf = ({ subscription }: Follow, worker: string): number =>
  subscription * WORKER_NAMES.length + workerIndexOf(worker);

/**
 * The message queue and the binlog feed. A delivery is named `queue N` or `binlog N`, and the task that makes it
 * `queue N>CONNECTION` or `binlog N>`. A waiting message has one task per consumer, and the first to run wins.
 */
export class Broker implements Store<BrokerCommand> {
  private messages = new Map<number, Message>();
  private consumers: Connection[] = [];
  private subscriptions: Subscription[] = [];
  /** No message number below this is free. Reusing numbers keeps equal states equal. */
  private firstFree = 0;

  constructor(
    private readonly port: Port,
    private readonly replicas: number,
  ) {}

  routes(command: BrokerCommand): number {
    return command.action === "follow" && command.from === "replica" ? Math.max(1, this.replicas) : 1;
  }

  execute(connection: Connection, command: BrokerCommand, route: number): void {
    this.port.reply(connection, { accepted: true });
    if (command.action === "send") {
      while (this.messages.has(this.firstFree)) this.firstFree++;
      this.messages.set(this.firstFree, { body: command.message });
      this.offer(this.firstFree, this.consumers);
    } else if (command.action === "consume") {
      this.consumers = [...this.consumers, connection].toSorted();
      for (const [id, { holder }] of this.messages) if (!holder) this.offer(id, [connection]);
    } else if (command.action === "follow") {
      const id = subscriptionOf(command, processOf(connection));
      this.subscription(id, command.from, route).connection = connection;
      this.resume(id);
    } else {
      this.answer(connection, command.delivery, command.action === "ack");
    }
  }

  /** Feeds a commit to the subscriptions that follow its server. */
  committed(server: number, changes: RowChange[]): void {
    this.subscriptions.forEach((subscription, id) => {
      if (subscription?.server !== server) return;
      const idle = subscription.backlog.length === 0;
      subscription.backlog.push(...changes);
      if (idle) this.resume(id);
    });
  }

  run(task: string): void {
    const [word, number, from] = task.split(" ");
    if (word === "retain") return void this.subscription(Number(number), from, 0);
    const [delivery, consumer] = task.split(">");
    const id = numberOf(delivery);
    if (consumer) {
      const message = present(this.messages.get(id), "a message for each delivery");
      for (const other of this.consumers) if (other !== consumer) this.port.cancel(`${delivery}>${other}`);
      message.holder = consumer;
      this.port.push(consumer, { kind: "delivery", delivery, body: message.body });
    } else {
      const subscription = this.subscriptions[id];
      subscription.delivered = true;
      const subscriber = present(subscription.connection, "a subscriber for each delivery");
      this.port.push(subscriber, { kind: "delivery", delivery, body: subscription.backlog[0] });
    }
  }

  private subscription(id: number, from: string, route: number): Subscription {
    const server = from === "replica" && this.replicas > 0 ? route + 1 : 0;
    if (server === 0 && !this.subscriptions[id]) this.port.follow();
    return (this.subscriptions[id] ??= { server, backlog: [] });
  }

  disconnect(connection: Connection): void {
    if (this.consumers.includes(connection)) {
      this.consumers = this.consumers.filter((consumer) => consumer !== connection);
      for (const [id, { holder }] of this.messages) {
        if (holder === connection) this.answer(connection, `queue ${id}`, false);
        else if (!holder) this.port.cancel(`queue ${id}>${connection}`);
      }
    }
    this.subscriptions.forEach((subscription, id) => {
      if (subscription?.connection !== connection) return;
      subscription.connection = subscription.delivered = undefined;
      this.port.cancel(`binlog ${id}>`);
    });
  }

  faults(): Fault[] {
    return [];
  }

  describe(task: string): string {
    return task.startsWith("queue") ? "the queue delivers a message" : "the binlog delivers a change";
  }

  snapshot(): string {
    const messages = [...this.messages].toSorted(([a], [b]) => a - b);
    const fields = (it: Subscription): unknown => it && [it.server, it.backlog, it.connection, it.delivered];
    return JSON.stringify([messages, this.consumers, this.subscriptions.map(fields)]);
  }

  restore(snapshot: string): void {
    type Fields = [number, RowChange[], Connection | null, true | null];
    const [messages, consumers, subscriptions] = JSON.parse(snapshot) as [[number, Message][], Connection[], Fields[]];
    this.messages = new Map(messages);
    this.consumers = consumers;
    this.subscriptions = subscriptions.map(
      (it) => it && { server: it[0], backlog: it[1], connection: it[2] ?? undefined, delivered: it[3] ?? undefined },
    );
    this.firstFree = 0;
  }

  private offer(id: number, consumers: Connection[]): void {
    for (const consumer of consumers) this.port.schedule(`queue ${id}>${consumer}`, { within: "queue" });
  }

  private resume(id: number): void {
    const subscription = this.subscriptions[id];
    subscription.delivered = undefined;
    if (subscription.connection && subscription.backlog.length > 0) {
      this.port.schedule(`binlog ${id}>`, { within: "queue" });
    }
  }

  /** An answer counts only from the process that still holds the delivery: a dead one's may come late. */
  private answer(from: Connection, delivery: string, handled: boolean): void {
    const id = numberOf(delivery);
    const holds = (holder?: Connection): boolean => holder !== undefined && processOf(holder) === processOf(from);
    if (feedOf(delivery) === "binlog") {
      const subscription = this.subscriptions[id];
      if (!subscription.delivered || !holds(subscription.connection)) return;
      if (handled) subscription.backlog.shift();
      this.resume(id);
    } else {
      const message = this.messages.get(id);
      if (!message || !holds(message.holder)) return;
      if (handled) {
        this.messages.delete(id);
        this.firstFree = Math.min(this.firstFree, id);
      } else {
        message.holder = undefined;
        this.offer(id, this.consumers);
      }
    }
  }
}

export const feedOf = (delivery: string): "binlog" | "queue" => (delivery.startsWith("binlog") ? "binlog" : "queue");

function numberOf(delivery: string): number {
  return Number(delivery.split(" ")[1]);
}
