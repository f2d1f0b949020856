// A real OpenID Connect provider on loopback. Whoever types a name is that person.
import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const LOGIN_PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
  <form method="post"><label>Name <input name="name"></label><button>Continue</button></form>`;

// How each provider's documentation says that it differs. `idToken` picks what goes in the ID token, which otherwise has
// only `sub`, and `userInfo` what goes in UserInfo, which otherwise has it all. A claim still needs its scope.
const LIKE = {
  standard: {},
  Okta: { idToken: ({ email }) => ({ email }) },
  "Entra ID": { idToken: ({ oid, email }) => ({ oid, email }), userInfo: ({ email }) => ({ email }) },
  Google: { idToken: (all) => all },
  // With an application that was registered for POST.
  Zitadel: { audiences: ["project", "precedent", "wiki"], refusesBasic: true },
};

// private-NAME is an account outside the organisation that has NAME's address.
function claimsOf(sub) {
  const name = sub.replace(/account-(private-)?/, "");
  const hd = sub.includes("private-") ? undefined : "example.com";
  return { staff_id: name, oid: `object-${name}`, email: `${name}@example.com`, email_verified: name !== "unverified", hd };
}

function withAudiences(idToken, aud, key) {
  const [header, payload] = idToken.split(".");
  const claims = { ...JSON.parse(Buffer.from(payload, "base64url")), aud, azp: "precedent" };
  const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
}

export async function startProvider(like, redirects) {
  const { idToken = () => ({}), userInfo = (all) => all, audiences, refusesBasic } = LIKE[like];
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "precedent", client_secret: "the client's secret", redirect_uris: redirects }],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["for tests"] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    claims: { profile: ["staff_id", "oid"], email: ["email", "email_verified", "hd"] },
    conformIdTokenClaims: false,
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: (use) => ({ sub, ...(use === "id_token" ? idToken : userInfo)(claimsOf(sub)) }),
    }),
  });
  provider.use(async (context, next) => {
    if (refusesBasic && context.path === "/token" && context.get("authorization")) {
      return Object.assign(context, { status: 401, body: { error: "invalid_client" } });
    }
    await next();
    if (audiences && context.body?.id_token) context.body.id_token = withAudiences(context.body.id_token, audiences, privateKey);
  });

  const standard = provider.callback();
  server.on("request", async (request, response) => {
    // A real provider does this now and then, when a connection's idle time runs out just as it is used again.
    if (request.socket.wasUsed && request.headers["user-agent"].startsWith("precedent/")) return request.socket.destroy();
    request.socket.wasUsed = true;
    const url = new URL(request.url, issuer);
    const page = (html) => response.writeHead(200, { "content-type": "text/html" }).end(html);
    // Another origin, from which a test can post a form.
    if (url.pathname === "/elsewhere") return page(url.searchParams.get("html"));
    if (!url.pathname.startsWith("/interaction/")) return standard(request, response);
    if (request.method === "GET") return page(LOGIN_PAGE);
    const accountId = `account-${new URLSearchParams(await text(request)).get("name")}`;
    const grant = new provider.Grant({ accountId, clientId: "precedent" });
    grant.addOIDCScope("openid profile email");
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  });
  return issuer;
}
