// Uses other vendors' SDKs as they come, with the settings in docs/drop-in.md, and prints what each got.
import { deepStrictEqual } from "node:assert";

import { createOpenAI } from "@ai-sdk/openai";
import { createTypeSafeAi } from "@ai-sdk/typesafe-ai";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { OpenRouter } from "@openrouter/sdk";
import { createGateway, experimental_decide as decide } from "ai";
import OpenAI from "openai";

const [root] = process.argv.slice(2);
const KEY = "key-of-support";
const state = "urgent billing";
const desk = { type: "choice", instructions: "Which desk?", criteria: { claims: null, billing: "Money" } };
const mood = { type: "score", instructions: "How upset?", criteria: ["calm", "angry"] };
const urgent = { instructions: "It is urgent" };

const openai = (apiKey) => new OpenAI({ apiKey, baseURL: `${root}/v1`, maxRetries: 0 });
const openrouter = (apiKey) => new OpenRouter({ apiKey, serverURL: `${root}/api/v1`, retryConfig: { strategy: "none" } });

const aiSdkModels = {
  "@openrouter/ai-sdk-provider": (apiKey) =>
    createOpenRouter({ apiKey, baseURL: `${root}/api/v1` }).evaluationModel("~typesafe/jev-latest"),
  "@ai-sdk/openai": (apiKey) => createOpenAI({ apiKey, baseURL: `${root}/v1` }).decisionModel("gpt-6-luna"),
  "@ai-sdk/typesafe-ai": (apiKey) => createTypeSafeAi({ apiKey, baseURL: `${root}/v1` }).decisionModel("jev-latest"),
  ai: (apiKey) => createGateway({ apiKey, baseURL: `${root}/v4/ai` }).decisionModel("typesafe-ai/jev"),
};

const throughAiSdk = (model) => async (apiKey, headers) => {
  const questions = { urgent: { type: "boolean", ...urgent }, desk, mood };
  const { answers } = await decide({ model: model(apiKey), state, questions, headers, maxRetries: 0 });
  return [answers.urgent.probability, answers.desk.choice, answers.mood.score];
};

const clients = {
  ...Object.fromEntries(Object.entries(aiSdkModels).map(([name, model]) => [name, throughAiSdk(model)])),
  async openai(apiKey, headers) {
    const questions = [
      { type: "predicate", ...urgent },
      { type: "choice", instructions: desk.instructions, choices: [{ value: "claims" }, { value: "billing" }] },
      { type: "score", instructions: mood.instructions, levels: [{ label: "calm" }, { label: "angry" }] },
    ];
    const { answers } = await openai(apiKey).decisions.create({ model: "gpt-6-luna", input: state, questions }, { headers });
    return [answers[0].probability, answers[1].choice, answers[2].score];
  },
  async "@openrouter/sdk"(apiKey, headers) {
    const questions = { urgent: { type: "noul", ...urgent }, desk, mood };
    const decisionsRequest = { model: "~typesafe/jev-latest", state, questions };
    const { answers } = await openrouter(apiKey).alpha.decisions.create({ decisionsRequest }, { serverURL: root, headers });
    const other = await openrouter(apiKey).systemOne.create({ decisionsRequest });
    deepStrictEqual(other.answers, answers);
    return [answers.urgent.noul, answers.desk.choice, answers.mood.score];
  },
};

const results = {};
for (const [name, ask] of Object.entries(clients)) {
  const failures = [ask(KEY, { "Decide-Run-Id": "x".repeat(201) }), ask("wrong"), ask("key-of-limited")];
  const errors = (await Promise.allSettled(failures)).map(({ reason }) => ({
    name: reason.constructor.name.replace(/^_/, ""),
    status: reason.status ?? reason.statusCode,
    message: reason.message,
  }));
  results[name] = { values: await ask(KEY), errors };
}

const lists = [(await openai(KEY).models.list()).data, (await openrouter(KEY).models.list()).result.data];
results.models = lists.map((models) => models.map((model) => model.id));

const photo = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 1, 2, 3]);
results.pictured = [];
for (const name of ["@ai-sdk/openai", "@ai-sdk/typesafe-ai", "ai"]) {
  const parts = [{ type: "text", text: state }, { type: "file", mediaType: "image/png", data: photo }];
  const { answers } = await decide({ model: aiSdkModels[name](KEY), state: parts, questions: { desk } });
  results.pictured.push(answers.desk.choice);
}

console.log(JSON.stringify(results));
