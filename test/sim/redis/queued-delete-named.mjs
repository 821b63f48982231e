import strategy from "./queued-delete.mjs";

export default {
  ...strategy,
  create(context) {
    const items = strategy.create(context);
    return { reads: { item: () => items.read(1) }, writes: { change: (n) => items.write(1, `value ${n}`) } };
  },
};
