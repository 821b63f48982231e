import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { parseScenario } from "#lab/api/scenario";
import { namedScenarios, resolveScope } from "#lab/api/scope";
import { EVERY_FAULT, workloads } from "#lab/scenarios/arbitraries";
import { OPS } from "#lab/scenarios/spec";

const parse = (spec) => parseScenario(spec, "mine");

test("A scenario's writes are numbered, and its rows are those that it names", () => {
  assert.equal(
    parse({
      clients: [
        ["write", "read"],
        [
          { op: "write", id: 2 },
          { op: "insert", id: 3 },
        ],
      ],
    }),
    {
      name: "mine",
      clients: [
        [
          { op: "write", id: 1, value: "v1" },
          { op: "read", id: 1 },
        ],
        [
          { op: "write", id: 2, value: "v2" },
          { op: "insert", id: 3, value: "v3" },
        ],
      ],
      keys: 2,
      replicas: 1,
      faults: {},
    },
  );
});

test("A client may insert a row that it has removed", () => {
  assert.is(parse({ clients: [["remove", "insert"], ["read"]] }).keys, 1);
});

test("A scenario that is malformed, or that would blame the strategy for its own mistake, is refused", () => {
  const write = (value) => ({ op: "write", value });
  const cases = [
    [null, /must be a plain object/],
    [{ clients: [] }, /list of requests for each client/],
    [{ clients: ["read"] }, /list of requests for each client/],
    [{ clients: [["raed", "write"]] }, /Did you mean "read"/],
    [{ clients: [[{ op: "read", key: 2 }]] }, /request field "key"/],
    [{ clients: [[{ op: "read", id: 0 }]] }, /id must be/],
    [{ clients: [["read"]], replica: 1 }, /Did you mean "replicas"/],
    [{ clients: [["read"]], faults: { fial: 1 } }, /Did you mean "fail"/],
    [{ clients: [["read"]], faults: { crash: 16 } }, /from 0 to 15/],
    [{ clients: Array.from({ length: 33 }, () => ["read"]) }, /from 1 to 32/],
    [{ clients: [["insert"]], keys: 1 }, /Row 1 is inserted where it may already exist/],
    [{ clients: [["insert"], ["insert"]] }, /Row 1 is inserted/],
    [
      {
        clients: [
          ["remove", "insert"],
          ["remove", "insert"],
        ],
      },
      /Row 1 is inserted/,
    ],
    [{ clients: [[write("a"), "write"]] }, /If any write has a value/],
  ];
  for (const [spec, message] of cases) assert.throws(() => parse(spec), message, JSON.stringify(spec));
});

test("Readers come first, and readers and writers are each dealt to the keys in turn", async () => {
  const [{ clients }] = await resolveScope({ readers: 3, writers: 2, keys: 2 });
  assert.equal(
    clients.flat().map(({ op, id }) => `${op} ${id}`),
    ["read 1", "read 2", "read 1", "write 1", "write 2"],
  );
});

test("A changed scenario has a name that gives the same scenario back", async () => {
  const [changed] = await resolveScope({ scenario: "crash", replicas: 2, fail: 1 });
  assert.is(changed.name, "crash,replicas=2,fail=1");
  assert.equal([changed.replicas, changed.faults], [2, { fail: 1, crash: 1 }]);
  assert.equal(await resolveScope({ scenario: changed.name }), [changed]);
});

test("The named scenarios use every method, every fault, a replica, two keys and a shared process", () => {
  const all = namedScenarios();
  assert.equal(new Set(all.flatMap(({ clients }) => clients.flat().map(({ op }) => op))), new Set(OPS));
  assert.equal(Object.assign({}, ...all.map(({ faults }) => faults)), EVERY_FAULT);
  for (const has of [(it) => it.replicas > 0, (it) => it.keys > 1, (it) => it.processes === 1])
    assert.ok(all.some(has));
});

test("Every generated workload is a valid scenario that writes only rows that exist throughout", () => {
  const property = fc.property(workloads({ ops: OPS, maxFaults: EVERY_FAULT, maxClients: 4 }), (scenario) => {
    assert.equal(parse(scenario), scenario);
    const ids = (wanted) =>
      scenario.clients
        .flat()
        .filter(({ op }) => op === wanted)
        .map(({ id }) => id);
    assert.ok(ids("write").every((id) => id <= scenario.keys && !ids("remove").includes(id)));
    assert.is(new Set(ids("remove")).size, ids("remove").length);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("Generated workloads call only the methods that were allowed, and all of them", () => {
  const called = (constraints) =>
    new Set(
      fc.sample(workloads(constraints), { seed: 1 }).flatMap(({ clients }) => clients.flat().map(({ op }) => op)),
    );
  assert.equal(called(), new Set(["read", "write"]));
  assert.equal(called({ ops: OPS }), new Set(OPS));
});

test("A generated workload shrinks to the fewest requests that fail", () => {
  const lacksOne = ({ clients }) => new Set(clients.flat().map(({ op }) => op)).size < 2;
  const { counterexample } = fc.check(fc.property(workloads({ maxFaults: EVERY_FAULT }), lacksOne), { seed: 1 });
  const [{ clients, keys, replicas, faults }] = counterexample;
  assert.equal([clients.flat().length, keys, replicas, faults], [2, 1, 0, {}]);
});

test.run();
