//! Asking an OpenID Connect provider who somebody is: the code flow, with PKCE.

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use openidconnect::core::{CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RequestTokenError, Scope, TokenResponse, UserInfoClaims,
};
use precedent::contract::{Address, Metadata};
use serde::{Deserialize, Serialize};

use super::{claims, protected_url, site_url};
use crate::infra::codec::http_agent;
use crate::infra::config::{ClientAuth, OidcConfig, ReviewConfig};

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
        claims::check_settings(&config)?;
        let agent = http_agent(config.ca_file.as_deref()).map_err(anyhow::Error::msg)?;
        let access = ProviderAccess {
            config,
            agent,
            redirect: RedirectUrl::from_url(site_url(review)?.join("/sign-in/callback")?),
        };
        Ok(Self { client: access.discover()?, access })
    }

    /// Fails if the provider turns the client away. It is offered a code that it never gave, so nobody is signed in.
    pub fn check_client(&self) -> Result<()> {
        let exchange = self.client.exchange_code(AuthorizationCode::new("precedent-doctor".into()))?;
        let exchange = exchange.set_pkce_verifier(PkceCodeChallenge::new_random_sha256().1);
        match exchange.request(&|request| self.access.call(request)) {
            Ok(_) => Ok(()),
            Err(RequestTokenError::ServerResponse(reply)) => match reply.error().as_ref() {
                "invalid_grant" | "invalid_request" => Ok(()),
                _ => bail!("the provider does not accept `client_id`, `client_secret` and `client_auth`: {reply}"),
            },
            Err(error) => Err(error).context("can't use the provider's token endpoint"),
        }
    }

    /// Where to send the browser.
    pub fn begin(&self, is_fresh: bool) -> (String, Attempt) {
        let (config, (challenge, verifier)) = (&self.access.config, PkceCodeChallenge::new_random_sha256());
        let request = self
            .client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(claims::scopes(config).into_iter().map(|scope| Scope::new(scope.into())))
            .set_pkce_challenge(challenge);
        // Google does not offer `login`.
        let prompt = if claims::is_google(config) { CoreAuthPrompt::SelectAccount } else { CoreAuthPrompt::Login };
        let (url, state, nonce) = if is_fresh { request.add_prompt(prompt) } else { request }.url();
        (url.into(), Attempt { state: state.into_secret(), is_fresh, nonce, verifier })
    }

    /// Who came back with `code`.
    pub fn finish(&self, attempt: Attempt, code: &str) -> Result<Address> {
        // Asked anew, since the provider's keys may have changed.
        let (client, http) = (self.access.discover()?, |request| self.access.call(request));
        let exchange = client.exchange_code(AuthorizationCode::new(code.into()))?;
        let tokens = exchange.set_pkce_verifier(attempt.verifier).request(&http)?;
        let id_token = tokens.id_token().context("the provider gave no ID token")?;
        // We must still be an audience. If there are others, `claims::person` checks whom it was issued to.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let subject = id_token.claims(&verifier, &attempt.nonce)?.subject().clone();

        // The library has verified these bytes, but keeps only the standard claims.
        let payload = BASE64_URL_SAFE_NO_PAD.decode(id_token.to_string().split('.').nth(1).unwrap_or_default())?;
        claims::person(&self.access.config, serde_json::from_slice(&payload)?, || {
            let asked = client.user_info(tokens.access_token().clone(), Some(subject))?;
            let told: UserInfoClaims<AnyClaims, CoreGenderClaim> = asked.request(&http)?;
            Ok(serde_json::to_value(told)?)
        })
    }
}

impl ProviderAccess {
    fn discover(&self) -> Result<Discovered> {
        let OidcConfig { issuer, client_id, client_secret, client_auth, .. } = &self.config;
        let metadata = CoreProviderMetadata::discover(&IssuerUrl::new(issuer.clone())?, &|request| self.call(request))
            .with_context(|| format!("can't use the OpenID Connect provider at {issuer}"))?;
        let secret = client_secret.as_ref().map(|it| it.reveal()).transpose().map_err(anyhow::Error::msg)?;
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(client_id.clone()),
            secret.map(ClientSecret::new),
        );
        let auth = match client_auth {
            ClientAuth::ClientSecretBasic => AuthType::BasicAuth,
            ClientAuth::ClientSecretPost => AuthType::RequestBody,
        };
        Ok(client.set_auth_type(auth).set_redirect_uri(self.redirect.clone()))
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
