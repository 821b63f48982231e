// Each driver's script gives the same results in the lab as on a real server, dropped connections included.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Redis } from "ioredis";
import { createConnection } from "mysql2/promise";
import { test } from "uvu";
import { withRuntime } from "#lab/sim/process/runtime";
import { startMariadb } from "#lab/sim/real/mariadb";
import { startRedis } from "#lab/sim/real/redis-server";
import { DROP, runInLab } from "../sim/wire/rig.js";
import { DRIVERS, SCHEMA } from "../sim/wire/scripts.js";

const [redis, mariadb] = await Promise.all([startRedis(), startMariadb()]);
test.after(() => Promise.all([redis.stop(), mariadb.stop()]));

/** Runs `work` with a port on loopback that leads to the server, and drops a connection as the lab's rig does. */
async function throughProxy(path, work) {
  const markers = new Set();
  const sockets = [];
  const proxy = createServer((client) => {
    const server = connect(path);
    let doomed = false;
    const drop = () => (client.end(), server.end());
    for (const socket of [client, server]) sockets.push(socket.on("error", () => {}).on("end", drop));
    server.on("data", (bytes) => (doomed ? drop() : client.write(bytes)));
    client.on("data", (bytes) => {
      const [marker, when] = DROP.exec(bytes.toString("latin1")) ?? [];
      if (marker && !markers.has(marker)) doomed = Boolean(markers.add(marker));
      if (doomed && when !== "after") drop();
      else server.write(bytes);
    });
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  try {
    return await work({ host: "127.0.0.1", port: proxy.address().port });
  } finally {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  }
}

const REAL = {
  async cache(script) {
    const admin = new Redis(redis.options);
    await admin.flushall();
    admin.disconnect();
    return throughProxy(redis.options.path, (address) => script({ ...address, password: redis.options.password }));
  },
  async primary(script) {
    const admin = await createConnection({ ...mariadb.options, multipleStatements: true });
    await admin.query(`DROP TABLE IF EXISTS t; ${SCHEMA}`);
    await admin.end();
    const { socketPath, ...account } = mariadb.options;
    return throughProxy(socketPath, (address) => script({ ...address, ...account }));
  },
};

for (const [name, module, host, script] of DRIVERS) {
  test(`${name} gets the same results in the lab as on a real server`, async () => {
    const driver = await withRuntime(() => import(module));
    const address = { host, port: 1234, password: "any", ...(host === "primary" && { user: "app", database: "shop" }) };
    const lab = await runInLab(() => script(driver, address), { schema: SCHEMA });
    assert.deepEqual(lab.value, await REAL[host]((real) => script(driver, real)));
  });
}

test.run();
