//! What would keep the pages from starting or signing anyone in, for `doctor`.

use anyhow::Result;

use super::announcer::Routes;
use super::http::{Provider, check_site};
use super::vouching::vouching_key;
use crate::infra::config::Config;

/// The name of each check, and what it found.
pub fn check_settings(config: &Config) -> Vec<(&'static str, Result<String>)> {
    let review = &config.review;
    let has_webhook = review.webhook.is_some() || !review.webhooks.is_empty();
    // The gate has only `url`, to link to the pages.
    if review.oidc.is_none() && review.session_secret.is_none() && review.key.is_none() && !has_webhook {
        return Vec::new();
    }
    let provider = Provider::discover(review).and_then(|provider| provider.check_client());
    let provider = provider.map(|()| "the provider answers, and does not turn the client away".into());
    let mut found = vec![("review", check_site(review)), ("sign-in", provider)];
    // Rules that can't be read are a finding of their own.
    let key = config.authority.rules().ok().and_then(|rules| vouching_key(review, &rules).transpose());
    found.extend(key.map(|key| ("review", key.map(|_| "its key can be used".into()))));
    let webhook = has_webhook.then(|| Routes::new(review));
    found.extend(webhook.map(|it| ("webhook", it.map(|_| "its settings can be used; nothing was sent".into()))));
    found
}
