/** The `fetch` that `create` is given. */
import type { Server } from "node:net";
import { runAs, type Sandbox } from "../sandbox.ts";
import { exchange, type Exchanged, type Outgoing } from "./exchange.ts";
import { serversOf } from "./listen.ts";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];
const DECODERS = { gzip: "gunzipSync", deflate: "inflateSync", br: "brotliDecompressSync" } as const;
/** What Express, NestJS and Fastify answer when no route matches. */
const NO_ROUTE = /Cannot [A-Z]+ \/|Route [A-Z]+:\/\S* not found/;
const SHOWN_CHARACTERS = 300;

const nameOf = ({ method, url }: Outgoing): string => `${method} ${url.pathname}${url.search}`;

/** An error that says what a response means, for a request that did not do its work. */
export function statusError(request: string, status: number, body: string): Error {
  const text = body
    .replace(/<[^<>]*>|&nbsp;/g, " ")
    .replace(/\s+/g, " ")
    .trim();
  // Express adds a stack, which would differ from one run to the next.
  return new Error(
    `${request} answered ${status}: ${text.replace(/ at \S+ \(.*| at \S+:\d+:\d+.*/, "").slice(0, SHOWN_CHARACTERS)}`,
  );
}

async function outgoingOf(input: string | URL | Request, init: RequestInit | undefined) {
  const request = new Request(input instanceof Request ? input : new URL(input, "http://localhost"), init);
  const url = new URL(request.url);
  const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
  const given = Object.fromEntries(request.headers);
  const headers = { host: url.host, accept: "*/*", ...given, "content-length": String(body?.length ?? 0) };
  return { outgoing: { url, method: request.method, headers: body ? headers : withoutBody(headers), body }, request };
}

function withoutBody(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => name !== "content-length"));
}

function redirected(outgoing: Outgoing, status: number, url: URL): Outgoing {
  const asGet = status === 303 || (status < 303 && outgoing.method === "POST");
  if (!asGet) return { ...outgoing, url };
  const { "content-type": _, ...headers } = withoutBody(outgoing.headers);
  return { url, method: "GET", headers, body: undefined };
}

function decoded({ response, body }: Exchanged): Buffer {
  const encoding = response.headers["content-encoding"] ?? "";
  if (!Object.hasOwn(DECODERS, encoding) || body.length === 0) return body;
  return process.getBuiltinModule("node:zlib")[DECODERS[encoding as keyof typeof DECODERS]](body);
}

function responseOf({ url }: Outgoing, { response }: Exchanged, body: Buffer): Response {
  const { statusCode: status = 0, statusMessage: statusText, headersDistinct } = response;
  const headers = Object.entries(headersDistinct).flatMap(([name, values = []]) => values.map((it) => [name, it]));
  const made = new Response(WITHOUT_BODY.includes(status) ? null : body, { status, statusText, headers });
  return Object.defineProperty(made, "url", { value: url.href });
}

export function createFetch(sandbox: Sandbox): typeof fetch {
  /** Whether a request to this process has ever led to a command. */
  let consulted = false;

  async function serverFor({ url }: Outgoing): Promise<[port: number, server: Server]> {
    const { byPort, waiting } = serversOf(sandbox);
    if (byPort.size === 0) await new Promise<void>((resume) => waiting.push(resume));
    const named = byPort.get(Number(url.port));
    if (named) return [Number(url.port), named];
    if (byPort.size === 1) return [...byPort][0];
    const ports = [...byPort.keys()];
    throw sandbox.refuse(
      `The process listens on the ports ${ports.join(" and ")}`,
      `say which is meant, as in fetch("http://localhost:${ports[0]}${url.pathname}").`,
    );
  }

  /**
   * A 404 is also a right answer, about a row that is absent. Koa and custom handlers do not say which is meant, but a
   * process that has asked no store cannot know about rows.
   */
  function lacksRoute({ response: { statusCode }, routed }: Exchanged, body: Buffer): boolean {
    return statusCode === 405 || (statusCode === 404 && (NO_ROUTE.test(body.toString()) || !(routed || consulted)));
  }

  async function send(outgoing: Outgoing, redirect: string, redirects = 0): Promise<Response> {
    const [port, server] = await serverFor(outgoing);
    const { commandsSent } = sandbox;
    const exchanged = await exchange(sandbox, server, port, outgoing);
    consulted ||= sandbox.commandsSent > commandsSent;
    const { statusCode = 0, headers } = exchanged.response;
    const body = decoded(exchanged);
    if (lacksRoute(exchanged, body)) {
      throw sandbox.refuse(`The application has no route ${nameOf(outgoing)}`, `it answered ${statusCode}.`);
    }
    // The page of an error is no answer to compare, and a write that got one was not acknowledged.
    if (statusCode >= 500) throw statusError(nameOf(outgoing), statusCode, body.toString());
    if (!REDIRECTS.includes(statusCode) || !headers.location || redirect === "manual") {
      return responseOf(outgoing, exchanged, body);
    }
    const url = new URL(headers.location, outgoing.url);
    if (redirect === "error" || redirects === MAX_REDIRECTS || url.hostname !== outgoing.url.hostname) {
      throw new TypeError(`${nameOf(outgoing)} redirects to ${url.href}, which is not followed.`);
    }
    return send(redirected(outgoing, statusCode, url), redirect, redirects + 1);
  }

  return async (input, init) => {
    // Node loads these classes on first use, which is no part of this process's history.
    runAs(undefined, () => Request);
    const { outgoing, request } = await outgoingOf(input, init);
    const { signal, redirect } = request;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      // The server goes on with a request whose client has left.
      (init?.signal ?? signal).addEventListener("abort", () => reject(init?.signal?.reason ?? signal.reason));
      send(outgoing, redirect).then(resolve, reject);
    });
  };
}
