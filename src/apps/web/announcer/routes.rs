//! Which webhook hears of an owner's requests.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use precedent::contract::{Address, Digest, FoldedAddress};

use super::webhook::Webhook;
use crate::infra::config::{ReviewConfig, WebhookConfig};

pub struct Routes {
    /// Of the settings that say who is told, and how soon.
    pub digest: Digest,
    named: Vec<Arc<Webhook>>,
    by_owner: HashMap<FoldedAddress, Arc<Webhook>>,
    for_the_rest: Option<Arc<Webhook>>,
}

impl Routes {
    pub fn new(config: &ReviewConfig) -> Result<Self> {
        let site = config.url.as_deref().unwrap_or_default();
        let open = |name: String, it: &WebhookConfig| {
            Webhook::new(name.clone(), it, site).map(Arc::new).with_context(|| format!("[{name}]"))
        };
        let (mut named, mut by_owner) = (Vec::new(), HashMap::new());
        for (name, settings) in &config.webhooks {
            let webhook = open(format!("review.webhooks.{name}"), settings)?;
            let name = &webhook.name;
            ensure!(!settings.owners.is_empty(), "[{name}] needs `owners`, such as [\"human:ann\"]");
            for owner in &settings.owners {
                let address: Address = owner.parse().with_context(|| format!("the owner {owner:?} in [{name}]"))?;
                if let Some(other) = by_owner.insert(address.folded(), Arc::clone(&webhook)) {
                    bail!("the owner {owner:?} in [{name}] is already in [{}]; each has one webhook", other.name);
                }
            }
            named.push(webhook);
        }
        ensure!(
            config.webhook.as_ref().is_none_or(|it| it.owners.is_empty()),
            "[review.webhook] is for everyone who has no other; `owners` goes in a [review.webhooks.NAME]"
        );
        let for_the_rest = config.webhook.as_ref().map(|it| open("review.webhook".into(), it)).transpose()?;
        let all = config.webhooks.values().chain(&config.webhook);
        let digest = Digest::of_json(&Vec::from_iter(all.map(|it| (&it.owners, it.after))));
        Ok(Self { digest, named, by_owner, for_the_rest })
    }

    pub fn webhooks(&self) -> impl Iterator<Item = &Arc<Webhook>> {
        self.named.iter().chain(&self.for_the_rest)
    }

    pub fn of(&self, owner: &Address) -> Option<&Arc<Webhook>> {
        self.by_owner.get(&owner.folded()).or(self.for_the_rest.as_ref())
    }
}
