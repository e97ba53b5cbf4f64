export interface ClientOptions {
  url?: string;
  key?: string;
  /** For one request, 15,000 by default. */
  timeoutMs?: number;
  fetch?: typeof fetch;
}

export interface CallOptions {
  /** Whom the decision is about, for search, erasure and rollouts. */
  subject?: string;
  tags?: Record<string, string | number>;
  runId?: string;
  /** It can only raise the schema's threshold. */
  minConfidence?: number;
  priority?: "low";
  cache?: "no-cache" | "no-store";
  /** With false, no person is asked. */
  handoff?: boolean;
  signal?: AbortSignal;
}

export type SchemaName = keyof Schemas;
export type RouterName = keyof Routers;
/** A router's whole answer is its branch. */
export type Values = Schemas & { [R in RouterName]: { branch: Routers[R] } };

/** Dots in a question's id nest its answer. */
export type QuestionId<V> = V extends object
  ? { [K in keyof V & string]: V[K] extends object ? `${K}.${QuestionId<V[K]>}` : K }[keyof V & string]
  : never;
type AnswerTo<V, Q> = Q extends `${infer K}.${infer R}` ? AnswerTo<V[K & keyof V], R> : V[Q & keyof V];
export type SomeAnswers<V> = { [K in keyof V]?: V[K] extends object ? SomeAnswers<V[K]> : V[K] };
export type AnswerMeta<A> = [A] extends [boolean]
  ? { probability: number }
  : [A] extends [string]
    ? { confidence: number; probabilities: Record<A, number> }
    : { confidence: number; score: number; probabilities: Record<string, number> };

export interface Receipt<V> {
  id: string;
  /** It is null when the price is unknown. */
  costUsd: number | null;
  warnings?: { code: string; message: string }[];
  escalated?: QuestionId<V>[];
  /** It is present when a person was asked. */
  handoff?: { id: string; status: Handoff<V>["status"]; dueAt: string };
}

export interface Decision<V> extends Receipt<V> {
  value: V;
  meta: { [Q in QuestionId<V>]: AnswerMeta<AnswerTo<V, Q>> };
  unsure: QuestionId<V>[];
  schema: string;
  model: string;
  cache: string;
}

export type Route<B extends string> = Receipt<{ branch: B }> & {
  reason: string | null;
  choice: B | null;
  confidence: number | null;
  probabilities: Partial<Record<B, number>> | null;
} & (
    | { status: "picked" | "low_confidence" | "unavailable"; branch: B }
    | { status: "ask_human"; branch: null; options: { number: number; name: B; description: unknown }[] }
  );

export type Handoff<V> = { id: string; by: string | null; dueAt: string; endedAt: string | null } & (
  | { status: "answered"; value: V }
  | { status: "open" | "declined" | "expired" | "cancelled"; value?: null }
);

export type ErrorCode = "invalid_request" | "unauthorized" | "rate_limited" | "upstream" | "invalid_response";

export class DecideError extends Error {
  override name = "DecideError";
  code: ErrorCode;
  reason: string;
  retryable: boolean;
  status: number | undefined;
  /** In seconds. */
  retryAfter: number | undefined;
  id: string | undefined;
  /** The id of a hand-off, if a person was asked in the model's place. */
  handoff: string | undefined;

  constructor(code: ErrorCode, reason: string, message: string, response?: Response) {
    super(message);
    this.code = code;
    this.reason = reason;
    this.retryable = code === "upstream" || response?.status === 429;
    this.status = response?.status;
    this.retryAfter = Number(response?.headers.get("retry-after")) || undefined;
    this.id = response?.headers.get("decide-id") ?? undefined;
    this.handoff = response?.headers.get("decide-handoff") ?? undefined;
  }
}

const LONGEST_POLL_MS = 30_000;
const BETWEEN_POLLS_MS = 1000;
const LONGEST_OUTAGE_MS = 300_000;

/** It leaves a decision's retries to the gateway. */
export class DecideClient {
  #url: string;
  #key: string;
  #timeoutMs: number;
  #fetch: typeof fetch;

  constructor(options: { [K in keyof ClientOptions]?: ClientOptions[K] | undefined } = {}) {
    this.#url = (options.url || "http://127.0.0.1:8400").replace(/\/+$/, "");
    this.#key = options.key?.trim() ?? "";
    this.#timeoutMs = options.timeoutMs ?? 15_000;
    this.#fetch = (options.fetch ?? fetch).bind(globalThis);
    if (/[^ -~]/.test(this.#key)) throw new TypeError("The key holds a character that no key has.");
  }

  decide<S extends SchemaName>(schema: S, state: unknown, options: CallOptions = {}): Promise<Decision<Schemas[S]>> {
    return this.#send(`decide/${schema}`, { state, minConfidence: options.minConfidence }, options);
  }

  route<R extends RouterName>(
    router: R,
    messages: readonly { role: string; content?: unknown }[],
    options: CallOptions = {},
  ): Promise<Route<Routers[R]>> {
    return this.#send(`route/${router}`, { messages, minConfidence: options.minConfidence }, options);
  }

  /** Records the right answers to some of a decision's questions. The schema only gives them their types. */
  async feedback<S extends keyof Values>(_schema: S, id: string, value: SomeAnswers<Values[S]>): Promise<void> {
    await this.#send(`decisions/${encodeURIComponent(id)}/feedback`, { value });
  }

  /** The hand-off once it has ended, or still open after `timeoutMs`. It outlasts a restart of the gateway. */
  async waitForHandoff<S extends keyof Values>(
    _schema: S,
    id: string,
    options: { timeoutMs?: number; signal?: AbortSignal } = {},
  ): Promise<Handoff<Values[S]>> {
    let heardAt = Date.now();
    const deadline = heardAt + (options.timeoutMs ?? Infinity);
    for (;;) {
      const askedAt = Date.now();
      const waitMs = Math.ceil(Math.max(0, Math.min(deadline - askedAt, LONGEST_POLL_MS)));
      try {
        const path = `handoffs/${encodeURIComponent(id)}?wait=${waitMs / 1000}`;
        const handoff = await this.#send<Handoff<Values[S]>>(path, undefined, options, waitMs);
        heardAt = Date.now();
        if (handoff.status !== "open" || heardAt >= deadline) return handoff;
      } catch (error) {
        const mayPass = error instanceof DecideError && error.retryable;
        if (!mayPass || Date.now() >= Math.min(deadline, heardAt + LONGEST_OUTAGE_MS)) throw error;
      }
      const pause = Math.min(askedAt + BETWEEN_POLLS_MS, deadline) - Date.now();
      await new Promise((resolve) => setTimeout(resolve, Math.max(0, pause)));
    }
  }

  /** Takes it out of the queue. One that has ended stays as it is. */
  cancelHandoff(id: string): Promise<Handoff<unknown>> {
    return this.#send(`handoffs/${encodeURIComponent(id)}/cancel`, {});
  }

  async #send<T>(path: string, body: unknown, options: CallOptions = {}, extraMs = 0): Promise<T> {
    const timeout = AbortSignal.timeout(this.#timeoutMs + extraMs);
    const request = {
      ...(body === undefined ? {} : { method: "POST", body: JSON.stringify(body, refuseNonFinite) }),
      headers: requestHeaders(this.#key, options),
      signal: options.signal ? AbortSignal.any([options.signal, timeout]) : timeout,
    };
    let response: Response, text: string;
    try {
      response = await this.#fetch(`${this.#url}/v1/${path}`, request);
      text = await response.text();
    } catch {
      options.signal?.throwIfAborted();
      throw new DecideError("upstream", timeout.aborted ? "timeout" : "unavailable", "The gateway did not answer.");
    }
    return readReply(response, text);
  }
}

function requestHeaders(key: string, options: CallOptions): Headers {
  const tags = Object.entries(options.tags ?? {}).map((pair) => pair.map(encodeURIComponent).join("="));
  const wanted = {
    authorization: key && `Bearer ${key}`,
    "content-type": "application/json",
    "cache-control": options.cache,
    "decide-subject": options.subject,
    "decide-tags": tags.join(", "),
    "decide-run-id": options.runId,
    "decide-priority": options.priority,
    "decide-handoff": options.handoff === false && "never",
  };
  const headers = new Headers();
  for (const [name, value] of Object.entries(wanted)) {
    // A header takes one byte for each character, and the gateway reads those bytes as UTF-8.
    if (value) headers.set(name, String.fromCharCode(...new TextEncoder().encode(value)));
  }
  return headers;
}

/** JSON would hold null for such a number, and the model would be asked about another state. */
function refuseNonFinite(_name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${value} cannot be sent as JSON.`);
  return value;
}

function readReply<T>(response: Response, text: string): T {
  let body;
  try {
    body = JSON.parse(text);
  } catch {
    // It is a proxy's own page.
  }
  if (response.ok && body?.id) return body;
  if (body?.code && body.reason) throw new DecideError(body.code, body.reason, body.message, response);
  const byStatus: Record<number, ErrorCode> = { 401: "unauthorized", 403: "unauthorized", 429: "rate_limited" };
  const otherwise = response.ok ? "invalid_response" : response.status < 500 ? "invalid_request" : "upstream";
  const message = `HTTP ${response.status}, from something other than the gateway.`;
  throw new DecideError(byStatus[response.status] ?? otherwise, "http", message, response);
}
