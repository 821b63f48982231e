// A second model of the bounded world, which shares no code with the engine: time ticks one millisecond at a time.

/** `programs` are lists of steps. Gives which of `converges` and `fresh-reads` some schedule breaks. */
export function bruteForce({ programs, ttl, bounds, replicas }) {
  const broken = new Set();
  const seen = new Set();
  const todo = [];
  const visit = (state, change) => {
    const next = JSON.parse(JSON.stringify(state));
    change(next);
    const text = JSON.stringify(next);
    if (!seen.has(text)) todo.push(next);
    seen.add(text);
  };
  const windowOf = (step) => {
    if (typeof step === "number") return { minMs: step, maxMs: step };
    return step === "select" || step === "update" ? bounds.database : bounds.cache;
  };

  // Values are positions in the order of commits.
  const effects = {
    get: (state, request) => (request.value = state.cache),
    select: (state, request) => (request.value = state.commits - state.lagging.length),
    fill: (state, request) => Object.assign(state, { cache: request.value, age: 0 }),
    del: (state) => Object.assign(state, { cache: null, age: 0 }),
    update(state, request) {
      request.value = ++state.commits;
      if (replicas > 0) state.lagging.push(0);
    },
  };

  function proceed(state, index) {
    const request = state.requests[index];
    const program = programs[index];
    const hit = program[request.at] === "get" && request.value !== null;
    Object.assign(request, { at: hit ? program.indexOf("return") : request.at + 1, age: 0, phase: "sent" });
    if (program[request.at] === "return") {
      if (program.includes("update")) state.acked = Math.max(state.acked, request.value);
      else if (request.value < request.floor) broken.add("fresh-reads");
      request.at++;
    }
    if (request.at === program.length) state.requests[index] = { phase: "done" };
    else if (typeof program[request.at] === "number") request.phase = "effected";
  }

  const requests = programs.map(() => ({ phase: "idle", at: -1 }));
  for (const cache of [null, 0]) visit({ cache, age: 0, commits: 0, acked: 0, lagging: [], requests }, () => {});
  for (let state = todo.pop(); state; state = todo.pop()) {
    let mayTick = !(ttl && state.cache !== null && state.age === ttl) && state.lagging[0] !== bounds.lag.maxMs;
    if (ttl && state.cache !== null && state.age === ttl) visit(state, effects.del);
    if (state.lagging[0] >= bounds.lag.minMs) visit(state, (next) => next.lagging.shift());
    for (const [index, { phase, at, age, paused }] of state.requests.entries()) {
      const change = (fields) => (next) => Object.assign(next.requests[index], fields);
      if (phase === "idle") visit(state, (next) => (change({ floor: next.acked })(next), proceed(next, index)));
      if (phase === "idle" || phase === "done") continue;
      const step = programs[index][at];
      const { minMs, maxMs } = phase === "paused" ? { minMs: 0, maxMs: bounds.pauseMs } : windowOf(step);
      if (age === maxMs) mayTick = false;
      if (phase === "sent") {
        visit(state, (next) => (effects[step](next, next.requests[index]), change({ phase: "effected" })(next)));
      } else if (age >= minMs) {
        visit(state, (next) => proceed(next, index));
        if (bounds.pauseMs && !paused) visit(state, change({ phase: "paused", age: 0, paused: true }));
      }
    }
    const settled = state.requests.every(({ phase }) => phase === "done") && state.lagging.length === 0;
    if (settled && !ttl && state.cache !== null && state.cache !== state.commits) broken.add("converges");
    if (!mayTick) continue;
    visit(state, (next) => {
      if (ttl && next.cache !== null) next.age++;
      next.lagging = next.lagging.map((ms) => ms + 1);
      for (const request of next.requests) if (request.phase !== "idle" && request.phase !== "done") request.age++;
    });
  }
  return broken;
}
