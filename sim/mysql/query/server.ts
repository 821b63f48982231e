/** Functions that ask the connection or the server. */
import { INT, TEXT } from "../values/types.ts";
import { isTextVariable, VERSION } from "../variables.ts";
import type { Definition, Definitions } from "./operators.ts";
import { asDouble, asText } from "./term.ts";

const database: Definition = [
  0,
  0,
  (_, site) => {
    const name = site.database();
    return site.input(TEXT, () => name);
  },
];

export const SERVER_FUNCTIONS: Definitions = {
  version: [0, 0, (_, site) => site.input(TEXT, () => VERSION)],
  database,
  schema: database,
  "@@": [
    0,
    0,
    (_, site) => {
      const name = site.option ?? "";
      return site.input(isTextVariable(name) ? TEXT : INT, ({ caller }) => caller.variable(name));
    },
  ],
  uuid: [0, 0, (_, site) => site.effect("uuid", TEXT, (caller) => caller.uuid())],
  get_lock: [
    2,
    2,
    ([name, timeout], site) =>
      site.effect(
        "get_lock",
        INT,
        (caller, text, seconds) => caller.getLock(String(text), seconds !== 0),
        asText(name),
        asDouble(timeout),
      ),
  ],
  release_lock: [
    1,
    1,
    ([name], site) =>
      site.effect("release_lock", INT, (caller, text) => caller.releaseLock(String(text)), asText(name)),
  ],
};
