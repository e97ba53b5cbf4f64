// Verifies a delivery with the Standard Webhooks library, and prints its event.
import { Webhook } from "standardwebhooks";

const [secret, body, headers] = process.argv.slice(2);
console.log(JSON.stringify(new Webhook(secret).verify(body, JSON.parse(headers))));
