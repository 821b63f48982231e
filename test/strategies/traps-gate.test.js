import { test } from "uvu";
import { testTraps } from "../support/traps.js";

testTraps(test, "gate");

test.run();
