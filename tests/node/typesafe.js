// Uses TypeSafe's SDK as it comes, set up by its usual variables, and prints what it got.
import { choice, image, noul, TypeSafeClient } from "@typesafe-ai/sdk";

const client = new TypeSafeClient({ defaultHeaders: { "TypeSafe-Danger-Zone-Images": "true" } });
const questions = { desk: choice("Which desk?", { claims: null, billing: null }), urgent: noul("It is urgent") };
const text = await client.systemOne({ state: { ticket: "urgent billing" }, questions });
const photo = image(new Uint8Array([0x89, 0x50, 0x4e, 0x47, 1, 2, 3]));
const pictured = await client.systemOne({ state: { photo }, questions });
const refusal = await new TypeSafeClient({ apiKey: "wrong" }).systemOne({ state: "x", questions }).catch((it) => it);

console.log(JSON.stringify({
  text: text.answers,
  pictured: pictured.answers,
  models: await client.models.list(),
  refusal: refusal.constructor.name,
}));
