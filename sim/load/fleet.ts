import { LabError } from "../errors.ts";
import type { Program } from "../process/types.ts";
import type { Params } from "../strategy.ts";
import type { Agenda } from "./agenda.ts";
import { Host, type Surroundings } from "./host.ts";
import type { Load } from "./load.ts";
import type { Call } from "./meter.ts";
import type { Network } from "./network.ts";

/** The app processes and the worker. One that dies is replaced at once. */
export class Fleet {
  /** The first error that a request threw. */
  thrown: string | undefined;
  /** The worker, if there is one, is the last. */
  readonly hosts: Host[];
  readonly #load: Load;
  readonly #start: (slot: number) => Host;
  #served = 0;

  constructor(program: Program, params: Params, load: Load, agenda: Agenda, network: Network) {
    this.#load = load;
    const { failRate, dbConcurrency, events } = load;
    const faultless = failRate === 0 && dbConcurrency === undefined && events.length === 0;
    const onError: Surroundings["onError"] = ({ kind, error }, host) => {
      if (kind === "threw") return void (this.thrown ??= error);
      if (faultless || !this.#served)
        throw new LabError(`${program.name} fails although no fault was injected: ${error}`);
      // Node ends a process at an error that nothing handles.
      agenda.after(0, () => (this.hosts.includes(host) ? this.restart(this.hosts.indexOf(host)) : undefined));
    };
    let started = 0;
    this.#start = (slot) => {
      const role = slot < load.processes ? "app" : "worker";
      // A name is never used again, so neither are a dead process's connections and tokens.
      const name = `${role}-${++started}`;
      return new Host(program, { name, role, params, entropy: load.seed, watch: "fast" }, { agenda, network, onError });
    };
    this.hosts = Array.from({ length: load.processes + (program.strategy.worker ? 1 : 0) }, (_, slot) =>
      this.#start(slot),
    );
  }

  /** Deals requests out in turn. */
  request(call: Call): Promise<void> | void {
    return this.hosts[this.#served++ % this.#load.processes].request(call);
  }

  async restart(slot: number): Promise<void> {
    await this.hosts[slot].kill();
    this.hosts[slot] = this.#start(slot);
  }

  async restartApplication(): Promise<void> {
    for (let slot = 0; slot < this.#load.processes; slot++) await this.restart(slot);
  }

  /** Requests that have not ended count as failed. */
  async stop(): Promise<void> {
    for (const host of this.hosts) await host.kill();
  }
}
