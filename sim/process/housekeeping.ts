/**
 * The libraries whose timers, clock readings and random draws are their own business: drivers, pools, loggers, metrics
 * and web frameworks. None of them decides what is cached, so what they do costs no states and no caveat. Whatever is
 * not listed, such as a cache library, counts as the application's.
 */
import { cached } from "../intern.ts";
import { callerFile, callers } from "./caller.ts";
import { reachesOnlyLog } from "./log-only.ts";
import type { TimerKind } from "./timer.ts";

/**
 * An `event` or a `reconnect` is ordered by the search, and `upkeep` fires on time once nothing else can happen. The others emit nothing:
 * they fire within the turn, or not at all.
 */
export type Firing = "event" | "reconnect" | "upkeep" | "at-once" | "never";

export interface Timer {
  kind: TimerKind;
  delayMs: number;
  callback: unknown;
}

interface Library {
  /** Matches the start of a file's path under node_modules. */
  files: string;
  /** Without this, every timer is an event: it may be a timeout that the application asked for, or a reconnect. */
  firing?(timer: Timer): Firing;
  /** What it writes to files and threads is dropped. */
  logs?: true;
  /** Its clock readings and random draws do count: a queue's decide when a job runs, and others reach the data. */
  readsClock?: "queue" | "application";
}

const never = (): Firing => "never";
const background = ({ kind }: Timer): Firing => (kind === "immediate" ? "at-once" : "never");
const neverIf =
  (holds: (timer: Timer) => boolean) =>
  (timer: Timer): Firing =>
    holds(timer) ? "never" : "event";
/** For a driver whose immediates only gather its writes or tend its pool, and so cannot reorder its commands. */
const inOrder =
  (otherwise: (timer: Timer) => Firing) =>
  (timer: Timer): Firing =>
    timer.kind === "immediate" ? "at-once" : otherwise(timer);
/** One file may set timers for several purposes. A bound function has no text, but keeps its name. */
const mentions = (words: RegExp, { callback }: Timer): boolean =>
  typeof callback === "function" && words.test(`${callback.name} ${String(callback)}`);

function ofBullmq(timer: Timer): Firing {
  // This watches for a blocking pop that a lost connection has left unanswered, and the lab reports every loss.
  if (mentions(/timedOut = true/, timer)) return "never";
  if (mentions(/emit\('ready'\)/, timer)) return "at-once";
  // The check for stalled jobs sleeps on a bare promise, and so has no text.
  return mentions(/jobsToExtend|native code/, timer) ? "upkeep" : "event";
}

/** The first row that matches applies. A pool's wait for a connection is an event unless it has its default length. */
const LIBRARIES: Library[] = [
  { files: "redis-parser/", firing: never },
  // This limits only how long a command may wait to be written.
  { files: "@redis/client/dist/lib/client/command-deadlines", firing: never },
  { files: "@redis/client/", firing: inOrder(neverIf((timer) => mentions(/PING|#cleanup/, timer))) },
  {
    files: "(ioredis[^/]*|iovalkey)/",
    firing: (timer) => (mentions(/reconnectTimeout = null/, timer) ? "reconnect" : "event"),
  },
  { files: "mysql2/lib/(base/)?(pool|connection)\\.js", firing: neverIf(({ kind }) => kind !== "immediate") },
  {
    files: "mariadb/",
    firing: inOrder(
      neverIf(
        (timer) =>
          timer.kind === "interval" ||
          mentions(/connectTimeoutReached|leak/i, timer) ||
          (timer.delayMs === 10_000 && mentions(/RequestTimeouts/, timer)),
      ),
    ),
  },
  { files: "bullmq/", firing: ofBullmq, readsClock: "queue" },
  { files: "pg-pool/", firing: neverIf((timer) => mentions(/ending client due to|remove idle client/, timer)) },
  { files: "pg/", firing: neverIf((timer) => mentions(/timeout expired/, timer)) },
  {
    files: "postgres/",
    firing: inOrder(neverIf((timer) => timer.kind === "interval" || mentions(/CONNECT_TIMEOUT|retiring|idled/, timer))),
  },
  { files: "tarn/", firing: neverIf(({ kind, delayMs }) => kind === "interval" || [30_000, 60_000].includes(delayMs)) },
  { files: "sequelize-pool/", firing: neverIf((timer) => timer.delayMs === 60_000 || mentions(/_removeIdle/, timer)) },
  { files: "generic-pool/", firing: neverIf((timer) => mentions(/_evict/, timer)) },
  { files: "(mysql2|lru\\.min|knex)/" },
  // The rest of an ORM may read the clock for a column or for its query cache.
  { files: "typeorm/(driver/[^/]+/[^/]*QueryRunner|logger/)" },
  { files: "sequelize/lib/(sequelize|dialects/abstract/query)\\.js" },
  // The first instance of a model sets a timer, to warn of class fields that hide its attributes.
  { files: "sequelize/lib/model\\.js", firing: never, readsClock: "application" },
  { files: "retry-as-promised/" },
  { files: "kysely/dist/[^/]+/util/(performance-now|random-string)" },
  {
    files:
      "(pino[^/]*|sonic-boom|thread-stream|winston[^/]*|logform|file-stream-rotator|morgan|koa-logger|bunyan|debug)/",
    firing: background,
    logs: true,
  },
  { files: "(prom-client|tdigest|dotenv)/", firing: background },
  { files: "(express|router|finalhandler|on-finished|koa|avvio|@nestjs/(core|common))/", firing: background },
  // A handler's timeout is the application's.
  { files: "fastify/", firing: (timer) => (timer.kind === "timeout" ? "event" : background(timer)) },
];

const ROWS = LIBRARIES.map((library) => ({ ...library, pattern: new RegExp(`^${library.files}`) }));
/** These call the application only to format a line of the log. */
const FORMATS_LOG = /^(pino\/(pino|lib\/proto|lib\/tools)\.js|logform\/)/;
/** These read the clock or draw numbers for whichever file called them. */
const HELPER = /^(typeorm\/util\/DateUtils|uid\/)/;
/** How many functions of the application a format may go through. */
const FORMAT_DEPTH = 3;

const inPackage = (file: string): string => /^.*\/node_modules\/(.*)/.exec(file.replaceAll("\\", "/"))?.[1] ?? "";
const byFile = new Map<string, { library?: Library; formatsLog: boolean; helper: boolean }>();

function about(file = "") {
  return cached(byFile, file, () => {
    const path = inPackage(file);
    return {
      library: ROWS.find(({ pattern }) => pattern.test(path)),
      formatsLog: FORMATS_LOG.test(path),
      helper: HELPER.test(path),
    };
  });
}

export const isListed = (file: string | undefined): boolean => about(file).library !== undefined;

/** Whose the clock reading or random draw that is being made is. One that is only logged is housekeeping too. */
export function readerOfClock(): "housekeeping" | "queue" | "application" {
  const frames = callers(1 + FORMAT_DEPTH);
  if (frames.length === 0) return "application";
  const { library } = about(frames.find(({ file }) => !about(file).helper)?.file);
  if (library && !library.readsClock) return "housekeeping";
  return frames.some(({ file }) => about(file).formatsLog) || reachesOnlyLog(frames[0])
    ? "housekeeping"
    : (library?.readsClock ?? "application");
}

export const isHousekeeping = (): boolean => readerOfClock() === "housekeeping";

/** For the timer that is being set. It is undefined if the timer is the application's. */
export function firingOf(timer: Timer): Firing | undefined {
  const { library } = about(callerFile());
  return library && (library.firing?.(timer) ?? "event");
}

export const calledByLogger = (): boolean => about(callerFile()).library?.logs === true;
