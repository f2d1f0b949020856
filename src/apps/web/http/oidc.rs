//! Asking an OpenID Connect provider who somebody is: the code flow, with PKCE.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use openidconnect::core::{CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata};
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use precedent::contract::{Address, Id, Metadata};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{protected_url, site_url};
use crate::infra::codec::http_agent;
use crate::infra::config::{OidcConfig, ReviewConfig};

type Discovered =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub struct Provider {
    access: ProviderAccess,
    client: Discovered,
}

/// The way to the provider.
struct ProviderAccess {
    config: OidcConfig,
    agent: ureq::Agent,
    redirect: RedirectUrl,
}

/// What a browser keeps, sealed, while its person is at the provider.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    /// Whether the provider was told to ask who they are, though it may know already.
    pub is_fresh: bool,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

#[derive(Debug, Serialize, Deserialize)]
struct AnyClaims {
    #[serde(flatten)]
    all: Metadata,
}

impl AdditionalClaims for AnyClaims {}

impl Provider {
    /// Fails unless a provider is configured, and answers.
    pub fn discover(review: &ReviewConfig) -> Result<Self> {
        let config = review.oidc.clone().context(
            "people must sign in, so an OpenID Connect provider is needed: add [review.oidc] to the config. \
             `precedent demo --serve` shows the pages without one",
        )?;
        protected_url(&config.issuer).context("`issuer` in [review.oidc]")?;
        let agent = http_agent(config.ca_file.as_deref()).map_err(anyhow::Error::msg)?;
        let access = ProviderAccess {
            config,
            agent,
            redirect: RedirectUrl::from_url(site_url(review)?.join("/sign-in/callback")?),
        };
        Ok(Self { client: access.discover()?, access })
    }

    /// Where to send the browser.
    pub fn begin(&self, is_fresh: bool) -> (String, Attempt) {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request = self
            .client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(self.access.config.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(challenge);
        let (url, state, nonce) = if is_fresh { request.add_prompt(CoreAuthPrompt::Login) } else { request }.url();
        (url.into(), Attempt { state: state.into_secret(), is_fresh, nonce, verifier })
    }

    /// Who came back with `code`.
    pub fn finish(&self, attempt: Attempt, code: &str) -> Result<Address> {
        // Asked anew, since the provider's keys may have changed.
        let (client, http, claim) =
            (self.access.discover()?, |request| self.access.call(request), &self.access.config.claim);
        let exchange = client.exchange_code(AuthorizationCode::new(code.into()))?;
        let tokens = exchange.set_pkce_verifier(attempt.verifier).request(&http)?;
        let id_token = tokens.id_token().context("the provider gave no ID token")?;
        let subject = id_token.claims(&client.id_token_verifier(), &attempt.nonce)?.subject().clone();

        // The library has verified these bytes, but keeps only the standard claims.
        let payload = BASE64_URL_SAFE_NO_PAD.decode(id_token.to_string().split('.').nth(1).unwrap_or_default())?;
        let mut claims: Value = serde_json::from_slice(&payload)?;
        // In the code flow, a provider may give all but `sub` at its UserInfo endpoint only.
        if claims.get(claim).is_none() {
            let asked = client.user_info(tokens.access_token().clone(), Some(subject))?;
            let told: UserInfoClaims<AnyClaims, CoreGenderClaim> = asked.request(&http)?;
            claims = serde_json::to_value(told)?;
        }
        person(&claims, claim)
    }
}

fn person(claims: &Value, claim: &str) -> Result<Address> {
    let text = claims.get(claim).and_then(Value::as_str).with_context(|| format!("the claim {claim} is missing"))?;
    let is_verified = claims.get("email_verified").is_some_and(|it| *it == true || *it == "true");
    ensure!(claim != "email" || is_verified, "the provider does not say that the email address is verified");
    // An id is trimmed, and "ann " must not become ann.
    let id = text.parse().ok().filter(|id: &Id| **id == *text);
    id.map(Address::Human).with_context(|| format!("the claim {claim} is blank, padded or too long for a userId"))
}

impl ProviderAccess {
    fn discover(&self) -> Result<Discovered> {
        let OidcConfig { issuer, client_id, client_secret, .. } = &self.config;
        let metadata = CoreProviderMetadata::discover(&IssuerUrl::new(issuer.clone())?, &|request| self.call(request))
            .with_context(|| format!("can't use the OpenID Connect provider at {issuer}"))?;
        let secret = client_secret.as_ref().map(|it| it.reveal()).transpose().map_err(anyhow::Error::msg)?;
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(client_id.clone()),
            secret.map(ClientSecret::new),
        );
        Ok(client.set_redirect_uri(self.redirect.clone()))
    }

    fn call(&self, request: HttpRequest) -> Result<HttpResponse, ureq::Error> {
        let (mut head, body) = request.into_parts();
        // The provider may close an idle connection just as it is used again, and a code can't be sent twice.
        head.headers.insert(ureq::http::header::CONNECTION, ureq::http::HeaderValue::from_static("close"));
        let response = match body.is_empty() {
            true => self.agent.run(ureq::http::Request::from_parts(head, ()))?,
            false => self.agent.run(ureq::http::Request::from_parts(head, body))?,
        };
        let (head, mut body) = response.into_parts();
        Ok(HttpResponse::from_parts(head, body.read_to_vec()?))
    }
}
