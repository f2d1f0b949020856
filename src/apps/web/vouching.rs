//! The key that signs answers for whoever is signed in.

use anyhow::{Context, Result, ensure};
use precedent::authority::Rules;
use precedent::contract::{Address, Answer};
use precedent::signing::Signer;
use serde_json::json;

use crate::infra::config::ReviewConfig;
use crate::infra::files::read_signer;

pub fn vouching_key(config: &ReviewConfig, rules: &Rules) -> Result<Option<Signer>> {
    let signer = config.key.as_deref().map(read_signer).transpose()?;
    check_vouches(signer.as_ref(), rules)?;
    Ok(signer)
}

/// Fails now, and not at somebody's click, if answers given here would not count.
fn check_vouches(signer: Option<&Signer>, rules: &Rules) -> Result<()> {
    let Some(keys) = &rules.keys else { return Ok(()) };
    let signer = signer.context("--trust signatures needs a key that vouches for people: set `key` in [review]")?;
    let anyone = Address::Human(uuid::Uuid::new_v4().to_string().parse()?);
    let asked = json!([{"resource": {"namespace": "trial", "path": []}, "actions": ["trial"], "scope": "exact"}]);
    let trial: Answer = serde_json::from_value(json!({
        "outcome": "refused", "requestId": "trial", "decidedAt": crate::infra::clock::now(),
        "key": {"namespaceId": "trial", "owner": anyone, "requester": anyone, "purpose": "trial", "capabilities": asked},
    }))?;
    ensure!(
        keys.verify(&signer.sign(trial, &anyone)?).is_ok(),
        "the key file does not let the `key` in [review] vouch for people; add the entry that \
         `precedent public-key KEY --vouch-for-humans` prints"
    );
    Ok(())
}
