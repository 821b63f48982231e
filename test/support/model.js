import { Model } from "#lab/sim/model/model";
import { synchronously } from "#lab/sim/process/turn";
import { enabledMoves } from "#lab/sim/world/enabled";
import { applyMove } from "#lab/sim/world/next";
import { inLab, scenarioOf } from "./lab.js";

/** Runs synchronous work on the model of one scenario. It fuses nothing unless the options say so. */
export function onModel(strategy, options, work) {
  return inLab(strategy, options, (lab) =>
    lab.attempt(({ system }) =>
      synchronously(() => work(new Model(system, scenarioOf(options), { fuse: false, ...options.world }))),
    ),
  );
}

export const labelsOf = ({ world }, state) => enabledMoves(world, state).moves.map(({ label }) => label);

/** The state after the moves with these labels. */
export function after(model, from, ...labels) {
  const state = from.slice();
  for (const label of labels) {
    const move = enabledMoves(model.world, state).moves.find((it) => it.label === label);
    if (!move) throw new Error(`"${label}" is not among ${labelsOf(model, state).join(", ")}`);
    applyMove(model.world, state, move);
  }
  return state;
}
