import { test } from "uvu";
import { testTraps } from "../support/traps.js";

testTraps(test, "time");

test.run();
