import type { BrokerCommand, Json } from "../messages.ts";
import type { Binlog, Queue } from "../strategy.ts";
import type { Host } from "./host.ts";

function request(host: Host, connection: number, command: BrokerCommand): Promise<void> {
  return new Promise((resolve, reject) => {
    host.send(connection, command, (reply) => ("failure" in reply ? reject(new Error(reply.failure)) : resolve()));
  });
}

/** Sends each command on the lowest connection that is idle, so that none waits behind another. */
function unordered(host: Host): (command: BrokerCommand) => Promise<void> {
  const idle: number[] = [];
  return async (command) => {
    const connection = idle.shift() ?? host.connect();
    try {
      await request(host, connection, command);
    } finally {
      idle.push(connection);
      idle.sort((a, b) => a - b);
    }
  };
}

function subscribe(
  host: Host,
  command: BrokerCommand,
  handler: (body: never) => unknown,
  answer: (command: BrokerCommand, connection: number) => Promise<void>,
): Promise<void> {
  if (typeof handler !== "function") throw new TypeError("The handler must be a function");
  const connection = host.connect();
  host.listen(connection, async (push) => {
    if (push.kind !== "delivery") return;
    let action: "ack" | "retry" = "ack";
    try {
      // The scheduler reuses its inputs, so a handler gets a copy to change.
      await handler(structuredClone(push.body) as never);
    } catch {
      action = "retry";
    }
    await answer({ store: "broker", action, delivery: push.delivery }, connection);
  });
  return request(host, connection, command);
}

export function createQueue(host: Host): Queue {
  const send = unordered(host);
  return {
    async send(message) {
      await send({ store: "broker", action: "send", message: JSON.parse(JSON.stringify(message) ?? "null") as Json });
    },
    consume: (handler) => subscribe(host, { store: "broker", action: "consume" }, handler, send),
  };
}

export function createBinlog(host: Host): Binlog {
  let subscriptions = 0;
  return {
    subscribe(handler, { from = "primary" } = {}) {
      if (from !== "primary" && from !== "replica") {
        throw host.refuse(`binlog.subscribe cannot follow ${JSON.stringify(from)}`, 'use "primary" or "replica".');
      }
      const follow = { store: "broker", action: "follow", from, subscription: subscriptions++ } as const;
      return subscribe(host, follow, handler, (answer, connection) => request(host, connection, answer));
    },
  };
}
