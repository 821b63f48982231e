import { defineStrategy } from "cache-race-lab";
import { bestEffort, cacheAside, query, store } from "cache-race-lab/parts";

export default defineStrategy({
  description: "SET and a queue message; a worker writes the row",
  params: { ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    async write(id, value) {
      await bestEffort(store(context, id, value));
      await context.queue.send({ id, value });
    },
  }),
  worker: ({ queue, primary }) =>
    queue.consume(({ id, value }: { id: number; value: string }) =>
      query(primary, "UPDATE items SET value = ?, version = version + 1 WHERE id = ?", [value, id]),
    ),
});
