import { type Commands, type CommandSpec, keyless, MANY } from "../command.ts";
import { checkSubscription } from "../notifications.ts";
import type { Kind } from "../subscriptions.ts";

/** Redis confirms each name in turn. The one answer here is the last confirmation's count, as ioredis gives it. */
function subscription(kind: Kind, action: "add" | "delete"): CommandSpec {
  return keyless(
    [action === "add" ? 1 : 0, MANY],
    ({ subscriptions, connection }, names) => {
      names.forEach(checkSubscription);
      return subscriptions.change(
        connection,
        kind,
        action,
        names.length > 0 ? names : subscriptions.of(connection, kind),
      );
    },
    { clientOnly: true, whileSubscribed: true, inMulti: "refused" },
  );
}

export const pubsub: Commands = {
  publish: keyless(2, ({ subscriptions }, [channel, message]) => subscriptions.publish(channel, message)),
  subscribe: subscription("channels", "add"),
  unsubscribe: subscription("channels", "delete"),
  psubscribe: subscription("patterns", "add"),
  punsubscribe: subscription("patterns", "delete"),
};
