// A program as a user would write it, with no cast. The test puts the generated client beside it.
import { DecideClient, DecideError } from "./decide.js";

export async function decide(url: string, key: string) {
  const client = new DecideClient({ url, key });
  const context = { subject: "zoë-顧客", tags: { "a b": "é,=" }, runId: "run-1" };
  const { id, value, meta, unsure } = await client.decide("triage", { text: "bug" }, context);
  await client.feedback("triage", id, { tone: { anger: 2 } });
  const route = await client.route("support-desk@1", [{ role: "user", content: "billing" }]);
  const stranger = new DecideClient({ url, key: "wrong" });
  const failure = await stranger.decide("next-step", "x").catch((error) => error instanceof DecideError && error.code);
  return {
    isBug: value.topic === "bug" && !unsure.includes("tone.anger"),
    numbers: [meta.topic.probabilities.bug, meta["tone.anger"].score, meta["tone.leaving"].probability],
    branch: route.status === "ask_human" ? route.options[0]?.name : route.branch.toUpperCase(),
    failure,
  };
}

export async function handOff(url: string, key: string) {
  const client = new DecideClient({ url, key });
  const { handoff } = await client.decide("next-step", "unclear");
  const route = await client.route("support-desk", [{ role: "user", content: "unclear" }]);
  const optedOut = await client.decide("next-step", "also unclear", { handoff: false });
  if (!handoff || !route.handoff || optedOut.handoff) throw new Error("The wrong decisions were handed off.");
  const statuses = [
    (await client.waitForHandoff("support-desk", route.handoff.id, { timeoutMs: 0 })).status,
    (await client.cancelHandoff(route.handoff.id)).status,
  ];
  console.log(handoff.id);
  const ended = await client.waitForHandoff("next-step", handoff.id);
  return { statuses, isLookup: ended.status === "answered" && ended.value.step === "lookup" };
}
