// A program as a user would write it. The test puts the two generated files beside it, then compiles and runs it.
import createClient from "openapi-fetch";

import type { NextStep, SupportDesk, Triage } from "./answers.js";
import type { paths } from "./api.js";

export async function run(baseUrl: string, key: string) {
  const client = createClient<paths>({ baseUrl, headers: { authorization: `Bearer ${key}` } });

  const { data: answer, error } = await client.POST("/v1/decide/{schema}", {
    params: { path: { schema: "next-step" }, header: { "Decide-Subject": "ann" } },
    body: { state: "refund" },
  });
  if (error) throw new Error(error.message);
  const { step } = answer.value as NextStep;
  const confidence: number | undefined = answer.meta.step.confidence;

  await client.POST("/v1/decide", {
    body: { state: { any: ["JSON"] }, questions: { q: { type: "choice", instructions: "Which?", options: ["a", "b"] } } },
  });
  const { data: routed } = await client.POST("/v1/route/{schema}", {
    params: { path: { schema: "support-desk" } },
    body: { messages: [{ role: "user", content: "billing" }] },
  });
  await client.POST("/v1/decisions/{id}/feedback", { params: { path: { id: answer.id } }, body: { value: { step } } });
  const { data: page } = await client.GET("/v1/decisions", {
    params: { query: { limit: 1, subject: "ann", unsure: false } },
  });

  const anger: Triage["tone"]["anger"] = 3;
  return {
    isRefund: step === "refund",
    isBilling: (routed?.branch as SupportDesk) === "billing",
    confidence,
    warnings: answer.warnings?.length ?? answer.unsure.length,
    feedback: page?.items[0].feedback?.value,
    anger,
  };
}
