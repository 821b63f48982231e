/** Measured figures, to three significant digits. */
import { grouped } from "./phrases.ts";

export const figure = (value: number): string =>
  grouped(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export const percent = (share: number): string => `${figure(share * 100)}%`;

export const time = (ms: number): string => (ms >= 1000 ? `${figure(ms / 1000)} s` : `${figure(ms)} ms`);
