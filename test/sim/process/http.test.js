import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadProgram } from "#lab/sim/process/load";
import { drive, failureOf } from "./drive.js";
import { application } from "./project.js";

/** Each has the same routes, and an entry file that does not let one await `listen`. */
const SERVERS = {
  express: `import express from "express";
    const app = express().use(express.json()), router = express.Router();
    router.post("/echo/:id", (req, res) => res.cookie("a", "1").cookie("b", "2").json(echo(req.params.id, req)));
    app.use(express.Router()).use(router).get("/absent", (req, res) => res.sendStatus(404));
    app.get("/moved", (req, res) => res.redirect("/absent")).get("/fails", fail).listen(3000);`,
  fastify: `import fastify from "fastify";
    const app = fastify({ logger: true });
    app.register(async (app) => {
      app.post("/echo/:id", async (req, reply) => (reply.header("set-cookie", ["a=1", "b=2"]), echo(req.params.id, req)));
      app.get("/absent", async (req, reply) => (await globalThis.lookUp(), reply.code(404).send()));
      app.get("/moved", (req, reply) => reply.redirect("/absent")).get("/fails", fail);
    });
    app.listen({ port: 3000 });`,
  koa: `import Koa from "koa"; import { json } from "node:stream/consumers";
    new Koa().use(async (ctx) => {
      if (ctx.path === "/fails") fail();
      if (ctx.path === "/absent") await globalThis.lookUp();
      if (ctx.path === "/moved") ctx.redirect("/absent");
      if (ctx.path !== "/echo/7") return;
      ctx.cookies.set("a", "1").set("b", "2");
      ctx.body = echo("7", { query: ctx.query, headers: ctx.headers, ip: ctx.ip, body: await json(ctx.req) });
    }).listen(0);`,
  nest: `import "reflect-metadata"; import { NestFactory } from "@nestjs/core";
    import { Controller, Get, Injectable, Module, NotFoundException, Post, Redirect, Req } from "@nestjs/common";
    @Injectable() class Echo { of(req) { return echo(req.params.id, req); } }
    @Controller() class Routes {
      constructor(private readonly echo: Echo) {}
      @Post("echo/:id") post(@Req() req) { req.res.cookie("a", "1").cookie("b", "2"); return this.echo.of(req); }
      @Get("absent") absent() { throw new NotFoundException(); }
      @Get("moved") @Redirect("/absent") moved() {}
      @Get("fails") fails() { fail(); }
    }
    @Module({ controllers: [Routes], providers: [Echo] }) class App {}
    void NestFactory.create(App).then((app) => app.enableShutdownHooks().listen(3000));`,
};

const HANDLERS = `
  function echo(id, { query, body, headers, ip }) { return [id, query.q, body, headers.cookie, headers.host, ip]; }
  function fail() { throw new Error("broken"); }`;

const STRATEGY = `export default { async create({ fetch, queue }) {
  globalThis.lookUp = () => queue.send("a");
  await import("./server.ts");
  const post = (body) => fetch("http://north.test/echo/7?q=é", {
    method: "POST", headers: { "content-type": "application/json", cookie: "s=1" }, body });
  return {
    reads: {
      async echo() {
        const response = await post('{"a":"é"}');
        return [await response.json(), response.headers.getSetCookie().map((it) => it.slice(0, 3))];
      },
      absent: async () => (await fetch("/moved")).status,
      fails: () => fetch("/fails"),
      missing: () => fetch("/missing?a=1").catch(() => {}),
      whole: () => post("{}"),
    },
    writes: { malformed: () => post("{") },
  };
} };`;

const load = (server) =>
  loadProgram(
    application({
      "main.mjs": STRATEGY,
      "server.ts": server + HANDLERS,
      "tsconfig.json": '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
    }),
  );

/** The last output of one request in a new process. Nothing else may have happened but commands. */
const outcomeOf = (program, name, op = "read") =>
  drive({ ...program, preloaded: false }, async (deliver, boot) => {
    const reactions = [boot, await deliver({ kind: "request", request: 0, call: { op, name } })];
    const send = reactions[1].outputs.find(({ kind }) => kind === "send");
    if (send) reactions.push(await deliver({ kind: "reply", op: send.op, reply: { accepted: true } }));
    assert.not(reactions.some((it) => it.readClock || it.readRandom || it.drewToken));
    const outputs = reactions.flatMap((it) => it.outputs).filter(({ kind }) => kind !== "send");
    assert.equal(outputs.map(({ kind }) => kind).slice(0, -1), ["ready"], `${name}: ${JSON.stringify(outputs)}`);
    return outputs.at(-1);
  });

for (const [name, server] of Object.entries(SERVERS)) {
  test(`${name} serves fetch in memory, with no timer and no clock reading`, async () => {
    const program = await load(server);
    const echo = ["7", "é", { a: "é" }, "s=1", "north.test", "127.0.0.1"];
    assert.equal(JSON.parse((await outcomeOf(program, "echo")).value), [echo, ["a=1", "b=2"]]);
    assert.is((await outcomeOf(program, "absent")).value, "404");
    assert.equal(JSON.parse((await outcomeOf(program, "whole")).value).body[2], {});
    assert.match((await outcomeOf(program, "fails")).error, "GET /fails answered 500");
    assert.match((await outcomeOf(program, "malformed", "write")).error, /echo\/7.* answered (400|500)/);
    assert.match(
      (await failureOf(outcomeOf(program, "missing"))).message,
      /no route GET \/missing\?a=1.*\n.*main\.mjs:14/,
    );
  });
}

test("fetch needs exactly one server, or a port", async () => {
  assert.match((await failureOf(outcomeOf(await load(""), "echo"))).message, /no server.*has called listen/);
  const two = 'import http from "node:http"; for (const port of [80, 81]) http.createServer().listen(port);';
  assert.match((await failureOf(outcomeOf(await load(two), "echo"))).message, /ports 80 and 81: say which/);
});

test.run();
