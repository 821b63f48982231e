import { testPages } from "../docs/pages.js";

testPages({ real: true }).run();
