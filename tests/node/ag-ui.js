// Runs one decision with AG-UI's own client, and prints its result or its error event.
import { HttpAgent } from "@ag-ui/client";

const [url, key, decision] = process.argv.slice(2);
const agent = new HttpAgent({ url, headers: { authorization: `Bearer ${key}` } });
let error = null;
const { result } = await agent.runAgent(
  { runId: "run-from-node", forwardedProps: { hashbrown: { decision: JSON.parse(decision) } } },
  { onRunErrorEvent: ({ event }) => { error = event; } },
);

console.log(JSON.stringify({ result: result ?? null, error }));
