//! Writing to the resolved topic: a reviewer's choice, a withdrawal, or the deletion of an unreadable record.

use anyhow::{Context, Result, bail, ensure};
use precedent::contract::{Address, Answer, Constraints, Id, Proposal, Timestamp};
use precedent::evidence::{Doubt, Evidence, Standing};
use precedent::review::{
    Act, Choice, Composed, Remembered, Reply, authoritative_answer, compose, is_withdrawn, settle, withdrawal_of,
};
use precedent::signing::Signer;

use crate::infra::codec::lacks_a_setting;
use crate::infra::config::Config;
use crate::infra::kafka::Writer;
use crate::infra::record::Record;
use crate::infra::store::{read_resolved, write_act};
use crate::infra::view::Snapshot;

/// What became of a reply.
pub enum Answered {
    /// These records, which have been published if the snapshot is live.
    Recorded { act: Box<Act>, leaves_a_refusal: bool },
    /// It may not be given, for these reasons.
    Declined(Vec<String>),
}

/// Checks a reply against the snapshot, and publishes its records if that is live.
pub fn answer(snapshot: &mut Snapshot, proposal: &Proposal, reply: Reply, signer: Option<&Signer>) -> Result<Answered> {
    if reply.grant {
        let id = proposal.request.escalation_id();
        snapshot.read_ledger(move |entry| entry.escalation().id == id)?;
    }
    let now = crate::infra::clock::now();
    ensure!(!reply.bounds.window.has_expired(now), "--expires-at is in the past");
    ensure!(
        matches!(reply.choice, Choice::Approve | Choice::Narrow)
            || (reply.bounds == Constraints::default()
                && !reply.any_purpose
                && !reply.grant
                && reply.take_back.is_empty()),
        "only an approval takes --expires-at, --max-uses, --any-purpose, --take-back or --grant"
    );
    let starts_in_time = |asked: &Constraints| asked.intersection(&reply.bounds).is_some();
    ensure!(proposal.request.constraints.iter().all(starts_in_time), "--expires-at is before the request starts");
    let named = reply.take_back.clone();
    let circumstances = snapshot.circumstances((&proposal.request).into(), now);
    let composed = match reply.choice {
        // A refusal of a command is of that command in every folder, as on the page.
        Choice::Refuse => {
            settle(proposal, reply, &Remembered::AsAsked, &[], signer, &circumstances).map(|act| (act, false))
        }
        _ => compose(proposal, reply, signer, &circumstances).map(|composed| {
            let Composed { withdrawals, answer, leaves_a_refusal } = composed;
            (Act { withdrawals, ..answer.into() }, leaves_a_refusal)
        }),
    };
    let (act, leaves_a_refusal) = match composed {
        Ok(composed) => composed,
        Err(reasons) => return Ok(Answered::Declined(reasons)),
    };
    if let Some(stray) = named.iter().find(|&id| !act.withdrawals.iter().any(|it| it.request_id == *id)) {
        return Ok(Answered::Declined(vec![format!(
            "No refusal of the request {stray} is in the way of this approval."
        )]));
    }
    if snapshot.is_live() {
        publish(&snapshot.config, &act)?;
    }
    Ok(Answered::Recorded { act: act.into(), leaves_a_refusal })
}

/// Which answer to take back, and who does.
pub struct Withdrawal {
    pub request_id: Id,
    /// Needed only if several namespaces have this request id.
    pub namespace_id: Option<Id>,
    pub by: Address,
    pub signer: Option<Signer>,
}

/// Withdraws the standing answer to a request id, and publishes that if the snapshot is live. Anyone who may write
/// the topic may say no, so there is no review. `None` if the answer is withdrawn already.
pub fn withdraw(snapshot: &Snapshot, withdrawal: Withdrawal, now: Timestamp) -> Result<Option<Answer>> {
    let Withdrawal { request_id, namespace_id, by, signer } = withdrawal;
    let namespaces = namespace_id.map_or_else(|| snapshot.answers().namespaces_of(&request_id), |named| vec![named]);
    let evidence = Evidence::new(snapshot.answers(), snapshot.rules.keys.as_deref());
    let found = namespaces.iter().filter_map(|name| Some((name, authoritative_answer(name, &request_id, &evidence)?)));
    let found: Vec<_> = found.collect();
    if found.len() > 1 {
        let names: Vec<_> = found.iter().map(|(name, _)| format!("{:?}", &***name)).collect();
        bail!("the namespaces {} each have an answer to that request; pick one with --namespace", names.join(" and "));
    }
    let standing = found.first().map(|(_, standing)| standing);
    if standing.is_some_and(is_withdrawn) {
        return Ok(None);
    }
    let answer = standing
        .and_then(Standing::answer)
        .with_context(|| format!("there is no answer to the request {:?} that counts", &*request_id))?;
    let mut withdrawal = withdrawal_of(answer, &by, now).map_err(anyhow::Error::msg)?;
    if let Some(signer) = signer {
        withdrawal = signer.sign(withdrawal, &by)?;
    }
    if snapshot.is_live() {
        publish(&snapshot.config, &withdrawal.clone().into())?;
    }
    Ok(Some(withdrawal))
}

/// Writes a tombstone over the record at this place, if that is still its key's last and is unreadable.
/// Returns why it was. Without `force`, it spares a record that the service may be able to read.
pub fn delete_unreadable(config: &Config, partition: i32, offset: i64, force: bool) -> Result<String> {
    let (connection, topic) = (config.connection()?, &config.topics.resolved);
    let answers = read_resolved(&connection, topic, &config.codec()?)?;
    let found = answers.doubts().find(|doubt| (doubt.origin().partition, doubt.origin().offset) == (partition, offset));
    let Some(Doubt::Unreadable { key, cause, .. }) = found else {
        bail!("no unreadable record stands at partition {partition} offset {offset} of {topic}")
    };
    ensure!(
        force || !lacks_a_setting(&cause),
        "this may be a good answer that only this command can't read ({cause}). Give the command the settings of \
         `precedent run`. If it has them already, pass --force"
    );
    let key = key.context("the record has no key, or one of over 1,024 bytes, so this command can't delete it")?;
    let writer = Writer::new(&connection)?;
    writer.send(topic, Some(partition), &Record::new(key, None))?;
    writer.flush()?;
    Ok(cause)
}

fn publish(config: &Config, act: &Act) -> Result<()> {
    let writer = Writer::new(&config.connection()?)?;
    write_act(&writer, &config.codec()?, &config.topics.resolved, act)?;
    Ok(writer.flush()?)
}
