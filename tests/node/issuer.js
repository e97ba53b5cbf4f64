// An OpenID Connect issuer on loopback. It takes the address to return to, and prints its own.
// Its sign-in page takes an account as JSON: the claims in `token` and `userinfo`, and in `forged` what to
// overwrite in the ID token afterwards.
import { createSign, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const encoded = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
const decoded = (part) => JSON.parse(Buffer.from(part, "base64url"));
const key = newKey();
const accounts = new Map();

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  clients: [{ client_id: "decide", client_secret: "a+secret/of=ours", redirect_uris: [process.argv[2]] }],
  jwks: { keys: [key.export({ format: "jwk" })] },
  pkce: { required: () => true },
  expiresWithSession: () => false,
  conformIdTokenClaims: false,
  claims: {
    email: ["email", "email_verified", "xms_edov"],
    profile: ["preferred_username", "hd", "hasgroups", "realm_access"],
    groups: ["groups"],
  },
  features: { devInteractions: { enabled: false } },
  renderError: (context, error) => (context.body = error),
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: (use) => ({ sub, ...accounts.get(sub)[use === "id_token" ? "token" : "userinfo"] }),
  }),
});

function forge(token) {
  const [header, claims] = token.split(".", 2).map(decoded);
  const { alg = header.alg, signer, ...changes } = accounts.get(claims.sub).forged ?? {};
  const signed = `${encoded({ ...header, alg })}.${encoded({ ...claims, ...changes })}`;
  const signature = createSign("sha256").update(signed).sign(signer ? newKey() : key, "base64url");
  return `${signed}.${alg === "none" ? "" : signature}`;
}

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) {
    if (context.path === "/auth") context.req.headers.cookie = ""; // so that it asks who is there each time
    await next();
    if (context.body?.id_token && accounts.get(context.oidc.account.accountId).forged) {
      context.body.id_token = forge(context.body.id_token);
    }
  } else if (!context.query.account) {
    context.body = "<form><label>Account <input name=account></label><button>Continue</button></form>";
  } else {
    const account = JSON.parse(context.query.account);
    accounts.set(account.sub, account);
    const { params } = await provider.interactionDetails(context.req, context.res);
    const grant = new provider.Grant({ accountId: account.sub, clientId: "decide" });
    grant.addOIDCScope(params.scope);
    const accepted = { login: { accountId: account.sub }, consent: { grantId: await grant.save() } };
    const result = account.declines ? { error: "access_denied" } : accepted;
    context.redirect(await provider.interactionResult(context.req, context.res, result));
  }
});
server.on("request", provider.callback());
console.log(`issuer ${issuer}`);
