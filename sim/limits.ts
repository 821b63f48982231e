/**
 * Every number that steers a search, with what happens when it is reached. A limit that leaves schedules uncovered
 * adds a `Gap` to its survey, and `verdictOf` calls nothing safe that has one.
 */
export const LIMITS = {
  loops: {
    /** Laps that are searched in every order, and one more for each `--fail`. Later laps are held back: gap `loop`. */
    laps: 3,
    /** The same for a timer that `create` started. Every process has its own, so their laps multiply. */
    intervalLaps: 1,
    /** The same for a poll that `create` awaits. Anything else that it awaits is no loop. */
    awaitedLaps: 50,
    /** A loop that never repeats a command exactly counts a lap for each this many steps. */
    stepsPerLap: 20,
    /** More messages than this to one process, for each request, count as laps. */
    pushesPerRequest: 3,
    /** The loop is taken never to end, and a request in it breaks `completes`: gap `loop`. */
    mostLaps: 2000,
    /** Sampling interleaves this many laps. The gap `loop` stays. */
    sampledLaps: 250,
    /** A search that was cut is repeated with twice the laps, up to this many. One that cuts nothing closes the gap. */
    doubledLaps: 24,
    /** After this many vain tries at one point of a loop, skipping ahead is given up there. The gap `loop` stays. */
    vainSkips: 2,
    /** A skip through a loop of no open request ends after this many moves. The gap `loop` stays. */
    intervalSkipMoves: 1000,
    /** A skip also ends once its process has this much under way, as behind a stalled command. The gap `loop` stays. */
    skipBacklog: 32,
    /** Once a loop has been followed in vain, later skips end after this many moves. */
    shortSkipMoves: 100,
    /** How much a process state that a skip, or a loop that runs on alone, passes through counts towards a search's limit. */
    skippedShare: 0.05,
  },

  /** An exhaustive search stops at these: gap `states`. Each new process state may run real code. */
  exhaustive: { states: 100_000_000, processStates: Infinity, timeShare: 1 },
  /** The same under `--search auto`, which then samples, and keeps a share of any time budget for that. */
  auto: { states: 2_000_000, processStates: 30_000, timeShare: 0.75 },
  /** The same for a small part of a scenario, searched to minimise a race or to find one sooner. */
  part: { states: 20_000, processStates: 3000, timeShare: 1 },
  /** The same for each pair of named operations under `auto`, unless the user gives a budget. */
  pair: { states: 200_000, processStates: 5000 },
  /**
   * A costly pair is searched up to this many stalls, within `pair`. A row's costly pairs share these process states to
   * go further, and as many again to be sampled where that has not covered one stall more.
   */
  costlyPairs: { stalls: 1, processStates: 30_000 },
  /** The search by stalls of a scenario that was too large for a proof. Its row says how many stalls it covered. */
  fewStalls: { states: 200_000, processStates: 2500, timeShare: 0.85 },
  /** The same for each further search of a scenario that has a gap already: more laps, an age, a draw or a skew. */
  followUp: { states: 20_000, processStates: 2500, timeShare: 1 },
  /** Once a check is broken, the others get this much, or twice what has been spent. They then count as unfinished. */
  afterRace: { states: 100_000, processStates: 600 },

  reductions: {
    /** The plain search gives way to the reduced one, whose checks cost as much as tens of thousands of states. */
    plainStates: 50_000,
    /** With more processes than `manyProcesses`, it is sure to be needed, and so comes after `fewPlainStates`. */
    manyProcesses: 5,
    fewPlainStates: 1000,
    /** Random runs that try to refute merges before a search is built on them. */
    samplesBeforeSearch: 600,
    /** Once a search has had to start again, there is one run for each this many of the states that it lost. */
    lostStatesPerSample: 10,
    /** A wrong merge can lead back to an earlier point, so such a run ends after this many moves. */
    movesPerSample: 1000,
    /** Merges are verified again after this many states for each process state. */
    statesPerVerification: 100,
    /** Inputs that one verification may try, and more for each merge and state. Past that, the search restarts unmerged. */
    mergeTries: 10_000,
    triesPerMerge: 100,
    triesPerState: 0.5,
    /** An application whose requests can reach more objects than this is taken to keep state in memory. */
    objectsInMemory: 3000,
    /** A reconnect counts as a stall if its first and its longest delay are within these. Any other ends the proof. */
    firstReconnectMs: 100,
    longestReconnectMs: 2000,
    /** It is searched as a timer all the same if the settle time or `maxStale` is shorter than this. */
    reconnectsWithinMs: 10_000,
  },

  sampling: {
    /** Sampling ends after this many process states, or two for each run that was asked for. Its row says how many ran. */
    leastProcessStates: 2000,
    /** What has been learned is forgotten after this many, so that any number of runs fits in memory. */
    processStatesPerRound: 100_000,
    nodes: 200_000,
    /** Different causes can end in one state, so a scenario with a race is sampled for more, this far. */
    runsForCauses: 240,
    processStatesForCauses: 400,
    schedulesPerCheck: 24,
    /** Sequences of `Math.random`. The gap `random` stays. */
    entropies: 8,
    /** For each part of a scenario, each generated workload, and each pair of named operations. */
    partRuns: 500,
    workloadRuns: 400,
    workloadProcessStates: 400,
    pairRuns: 100,
    pairProcessStates: 250,
    pairEntropies: 2,
    /** A costly pair gets a run for each this many of its process states. */
    processStatesPerRun: 10,
  },

  variations: {
    /** Ages, draws and skews are searched for up to this many requests. A larger scenario has that done for its pairs. */
    requests: 3,
    /** Evenly spaced values of `Math.random` that are tried, beside those near its ends, for a branch of their own. */
    draws: 16,
    /** No more ages or draws than this are searched. The gap `clock` or `random` stays. */
    kept: 6,
  },

  /** In turn, a read is repeated up to this often before a write, for code that promotes an entry after some hits. */
  repeatedReads: 12,

  /** Processes of a stateless application that are kept running, to save replays. It affects only the speed. */
  liveProcesses: 24,
  probes: {
    /** No entry is aged further. A value that is still stale then is taken to stay so. */
    horizonMs: 400 * 86_400_000,
    /** Timers of one length that fire while a probe waits. Any others are late, and what they kept alive stays so. */
    firings: 300,
    kindsOfTimer: 16,
    /** A value that this many reads keep alive, each just in time, is taken to stay stale for ever. */
    renewals: 64,
    /** Ways to spread one read's queries over the commits. Past that, its answer is let pass: gap `answers`. */
    mixes: 2000,
    /** Further uncached reads, to find the fields that vary, where a query draws a random number. */
    redraws: 12,
  },

  /** These affect only how small a race is shown, and which causes are listed beside the first. */
  minimising: { fewClients: 3, subsets: 40, polishes: 600, polishProcessStates: 3000, nearestPassTries: 400 },

  /** None of these affects a row's verdict. A race whose repairs they cut short says so. */
  repairs: {
    /** Lists of changes that are tried for one race, and the most changes in a list. */
    trials: 16,
    changes: 2,
    /** Named operations that share a process are sampled past this, so a repair is then at best `no-race-found`. */
    sharedProcessStates: 400,
    /** For each scenario that is sampled. */
    runs: 200,
    /** A trial is given up once its searches have given processes this many inputs. */
    inputsPerTrial: 30_000,
    /** A row's named findings share these. Past its share, a change is searched only where the race was: `inconclusive`. */
    sharedInputs: 30_000,
    /** Once a row's races have had this many, the rest get no repairs. */
    inputsPerRow: 60_000,
    /** What has been learned is kept for this many lists of changes. It affects only the speed. */
    memos: 6,
    /** How long a lease lasts, and the wait before a failed delete is sent again. */
    leaseMs: 5000,
    retryMs: 100,
  },

  meter: {
    /** Work stops this often to look at the clock, the memory and Ctrl-C: gaps `time`, `memory` and `interrupt`. */
    sliceMs: 50,
    /** Growing a table needs room beyond what is in use. */
    memoryShare: 0.7,
  },
} as const;
