// A real OpenID Connect provider on loopback. Whoever types a name is that person.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const LOGIN_PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
  <form method="post"><label>Name <input name="name"></label><button>Continue</button></form>`;

export async function startProvider(redirects) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "precedent", client_secret: "the client's secret", redirect_uris: redirects }],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["for tests"] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    claims: { profile: ["staff_id"], email: ["email", "email_verified"] },
    findAccount: (_, sub) => {
      const name = sub.replace("account-", "");
      const claims = { sub, staff_id: name, email: `${name}@example.com`, email_verified: name !== "unverified" };
      return { accountId: sub, claims: () => claims };
    },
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
