import { LabError } from "../errors.ts";
import type { Program } from "../process/types.ts";
import { incarnation, WORKER_NAMES } from "../slots.ts";
import type { Params } from "../strategy.ts";
import type { Arrival } from "./call.ts";
import { Host, type Surroundings } from "./host.ts";
import type { Load } from "./load.ts";

/** The app processes and the worker. One that dies is replaced at once. */
export class Fleet {
  /** The first error that a request threw. */
  thrown: string | undefined;
  /** The worker, if there is one, is the last. */
  readonly hosts: Host[];
  readonly #load: Load;
  readonly #start: (slot: number) => Host;
  #served = 0;

  constructor(program: Program, params: Params, load: Load, surroundings: Omit<Surroundings, "onError">) {
    this.#load = load;
    const { failRate, outagesPerSecond, dbConcurrency, events } = load;
    const faultless = failRate + outagesPerSecond === 0 && dbConcurrency === undefined && events.length === 0;
    const onError: Surroundings["onError"] = ({ kind, error }, host) => {
      if (kind === "threw") return void (this.thrown ??= error);
      if (faultless || !this.#served)
        throw new LabError(`${program.name} fails although no fault was injected: ${error}`);
      // Node ends a process at an error that nothing handles.
      surroundings.agenda.after(0, () => this.hosts.includes(host) && this.restart(this.hosts.indexOf(host)));
    };
    const starts: number[] = [];
    this.#start = (index) => {
      const role = index < load.processes ? "app" : "worker";
      const restarts = (starts[index] = (starts[index] ?? -1) + 1);
      const name = incarnation({ name: role === "app" ? `process-${index + 1}` : WORKER_NAMES[0] }, restarts);
      const shared = role === "app" || undefined;
      const options = { name, role, shared, params, entropy: load.seed, watch: "fast" } as const;
      return new Host(program, options, { ...surroundings, onError });
    };
    this.hosts = Array.from({ length: load.processes + (program.strategy.worker ? 1 : 0) }, (_, slot) =>
      this.#start(slot),
    );
  }

  /** Deals requests out in turn. */
  request(call: Arrival): void {
    this.hosts[this.#served++ % this.#load.processes].request(call);
  }

  restart(slot: number): void {
    this.hosts[slot].kill();
    this.hosts[slot] = this.#start(slot);
  }

  restartApplication(): void {
    for (let slot = 0; slot < this.#load.processes; slot++) this.restart(slot);
  }

  /** Requests that have not ended count as failed. */
  stop(): void {
    for (const host of this.hosts) host.kill();
  }
}
