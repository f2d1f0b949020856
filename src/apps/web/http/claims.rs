//! Who a provider's claims say that somebody is, and the settings under which that could be an outsider.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use openidconnect::url::Url;
use precedent::contract::{Address, Id};
use serde_json::Value;

use crate::infra::config::OidcConfig;

/// OpenID Connect promises none of its own to be unique or lasting. Entra ID says the same of the last two.
const EDITABLE: [&str; 12] = [
    "name",
    "given_name",
    "family_name",
    "middle_name",
    "nickname",
    "preferred_username",
    "profile",
    "picture",
    "website",
    "phone_number",
    "upn",
    "unique_name",
];

/// Claims that a provider gives only under a scope.
const SCOPE_OF: [(&str, &str); 3] = [("email", "email"), ("hd", "email"), ("oid", "profile")];

pub fn check_settings(config: &OidcConfig) -> Result<()> {
    if let Some(claim) = needed(config).find(|claim| EDITABLE.contains(claim)) {
        bail!(
            "people can change the claim {claim}, so it can't say who they are: in [review.oidc], use `sub`, `email`, \
             Entra ID's `oid`, or a claim that only an administrator sets"
        );
    }
    if let Some((claim, _)) = config.required_claims.iter().find(|(_, values)| values.is_empty()) {
        bail!("`required_claims` in [review.oidc] lists no value for {claim}, so nobody could sign in");
    }
    ensure!(
        !is_google(config) || ["hd", "sub"].iter().any(|claim| config.required_claims.contains_key(*claim)),
        "Google signs in anyone, and a private account can have an address of yours: name your Workspace's domain in \
         [review.oidc], as in required_claims = {{ hd = [\"example.com\"] }}"
    );
    Ok(())
}

pub fn is_google(config: &OidcConfig) -> bool {
    Url::parse(&config.issuer).is_ok_and(|issuer| issuer.host_str() == Some("accounts.google.com"))
}

/// The scopes to ask for besides `openid`.
pub fn scopes(config: &OidcConfig) -> BTreeSet<&str> {
    let implied = SCOPE_OF.into_iter().filter(|(claim, _)| needed(config).any(|it| it == *claim)).map(|it| it.1);
    let listed = config.scopes.iter().map(String::as_str).filter(|scope| *scope != "openid");
    listed.chain(implied).collect()
}

/// `user_info` is called only if the verified ID token lacks a claim, as it may in the code flow.
pub fn person(config: &OidcConfig, token: Value, user_info: impl FnOnce() -> Result<Value>) -> Result<Address> {
    let has_others = token.get("aud").and_then(Value::as_array).is_some_and(|audiences| audiences.len() > 1);
    ensure!(
        !has_others || token.get("azp").is_some_and(|party| *party == *config.client_id),
        "the ID token has several audiences, and its azp does not say that it was issued to this client"
    );
    let mut sources = vec![token];
    if needed(config).any(|claim| source_of(claim, &sources).is_none()) {
        sources.push(user_info()?);
    }

    for (claim, accepted) in &config.required_claims {
        let value = value_of(claim, &sources)?;
        let held = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let is_accepted = held.iter().any(|it| accepted.iter().any(|accepted| it == accepted));
        ensure!(is_accepted, "the claim {claim} has none of the values in `required_claims`");
    }
    let claim = &config.claim;
    let text = value_of(claim, &sources)?.as_str().with_context(|| format!("the claim {claim} is not text"))?;
    // An id is trimmed, and "ann " must not become ann.
    let id = text.parse().ok().filter(|id: &Id| **id == *text);
    id.map(Address::Human).with_context(|| format!("the claim {claim} is blank, padded or too long for a userId"))
}

fn needed(config: &OidcConfig) -> impl Iterator<Item = &str> {
    config.required_claims.keys().chain([&config.claim]).map(String::as_str)
}

/// An address and the word that it is verified must come from one source, or they could be about two addresses.
fn source_of<'a>(claim: &str, sources: &'a [Value]) -> Option<&'a Value> {
    sources.iter().find(|it| it.get(claim).is_some() && (claim != "email" || it.get("email_verified").is_some()))
}

fn value_of<'a>(claim: &str, sources: &'a [Value]) -> Result<&'a Value> {
    let source = source_of(claim, sources);
    let is_verified = source.and_then(|it| it.get("email_verified")).is_some_and(|it| *it == true || *it == "true");
    ensure!(claim != "email" || is_verified, "the provider gives no email address that it says is verified");
    source.and_then(|it| it.get(claim)).with_context(|| format!("the claim {claim} is missing"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn config(issuer: &str, settings: &str) -> OidcConfig {
        toml::from_str(&format!("issuer = '{issuer}'\nclient_id = 'precedent'\n{settings}")).unwrap()
    }

    fn signs_in(settings: &str, token: Value, user_info: Value) -> Option<String> {
        person(&config("", settings), token, || Ok(user_info)).ok().map(|person| person.to_string())
    }

    #[test]
    fn settings_that_would_let_an_outsider_in_are_refused() {
        let (google, other) = ("https://accounts.google.com", "https://login.example.com");
        for (issuer, settings, is_safe) in [
            (google, "claim = 'email'", false),
            (google, "claim = 'sub'", false),
            (google, "claim = 'email'\nrequired_claims.email = ['ann@example.com']", false),
            (google, "claim = 'email'\nrequired_claims.hd = []", false),
            (google, "claim = 'email'\nrequired_claims.hd = ['example.com']", true),
            (google, "claim = 'email'\nrequired_claims.sub = ['1063']", true),
            (other, "claim = 'email'", true),
            (other, "claim = 'preferred_username'", false),
            (other, "claim = 'upn'", false),
            (other, "claim = 'oid'\nrequired_claims.name = ['Ann']", false),
        ] {
            assert_eq!(check_settings(&config(issuer, settings)).is_ok(), is_safe, "{issuer} {settings}");
        }
    }

    #[test]
    fn an_address_counts_only_from_the_source_that_says_it_is_verified() {
        let by_email = |token, user_info| signs_in("claim = 'email'", token, user_info);
        let (ann, verified) = (json!({"email": "ann@x"}), json!({"email": "eve@x", "email_verified": true}));
        assert_eq!(by_email(ann.clone(), verified.clone()).as_deref(), Some("human:eve@x"));
        assert_eq!(by_email(ann, json!({"email_verified": true})), None);
        assert_eq!(by_email(json!({"email": "eve@x", "email_verified": false}), verified), None);
    }

    #[test]
    fn a_required_claim_must_have_one_of_its_values() {
        let with = |groups| {
            signs_in("claim = 'sub'\nrequired_claims.groups = ['a', 'b']", json!({"sub": "ann"}), groups).is_some()
        };
        assert!(with(json!({"groups": "b"})) && with(json!({"groups": ["c", "a"]})));
        assert!(![json!({}), json!({"groups": []}), json!({"groups": "ab"})].into_iter().any(with));
    }

    #[test]
    fn a_token_for_several_audiences_must_have_been_issued_to_us() {
        let issued_to = |party: Value| {
            signs_in("claim = 'sub'", json!({"sub": "ann", "aud": ["precedent", "wiki"], "azp": party}), Value::Null)
        };
        assert!(issued_to(json!("precedent")).is_some());
        assert_eq!((issued_to(json!("wiki")), issued_to(Value::Null)), (None, None));
    }
}
