// A correct lease beside an interval that the lab cannot prove idle, since its callback has a branch.
import idle from "../test/traps/metrics-interval.mjs";

export default {
  params: { every: 0 },
  create(context) {
    let ticks = 0;
    setInterval(() => (ticks = ticks > 59 ? 0 : ticks + 1), 1000);
    return idle.create(context);
  },
};
