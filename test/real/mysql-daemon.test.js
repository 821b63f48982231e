import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "#lab/sim/real/daemon";
import { startMariadb } from "#lab/sim/real/mariadb";
import { createConnection } from "mysql2/promise";
import { test } from "uvu";
import * as assert from "uvu/assert";

function pidOf(directory) {
  const file = readdirSync(join(directory, "data")).find((name) => name.endsWith(".pid"));
  return Number(readFileSync(join(directory, "data", file), "utf8"));
}

test("a server demands its password, writes a row binlog, and leaves nothing when stopped", async () => {
  const server = await startMariadb({ serverId: 7 });
  const { options, directory } = server;
  const pid = pidOf(directory);
  for (const user of ["lab", "root"]) {
    const error = await createConnection({ ...options, user, password: "" }).catch((reason) => reason);
    assert.is(error.code, "ER_ACCESS_DENIED_ERROR");
  }
  const connection = await createConnection(options);
  const [rows] = await connection.query({
    sql: "SELECT @@server_id, @@log_bin, @@binlog_format, @@skip_networking",
    rowsAsArray: true,
  });
  assert.equal(rows, [[7, 1, "ROW", 1]]);
  await connection.end();
  await server.stop();
  assert.not(existsSync(directory));
  assert.throws(() => process.kill(pid, 0), /ESRCH/);
});

test("Ctrl-C leaves no server and no file", async () => {
  const script = `const { startMariadb } = await import("#lab/sim/real/mariadb"); console.log((await startMariadb()).directory);`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], { cwd: import.meta.dirname });
  const directory = String(await once(child.stdout, "data")).trim();
  const pid = pidOf(directory);
  child.kill("SIGINT");
  assert.equal(await once(child, "exit"), [130, null]);
  assert.not(existsSync(directory));
  assert.throws(() => process.kill(pid, 0), /ESRCH/);
});

test("a missing program gets the command that installs it", () => {
  assert.throws(() => findProgram("no-such-server", "apt-get install it"), /not found on PATH.*apt-get install it/);
});

test.run();
