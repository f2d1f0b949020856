//! Writing to the resolved topic: a reviewer's choice, a withdrawal, or the deletion of an unreadable record.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Snapshot;
use crate::codec::{Output, lacks_a_setting};
use crate::config::Config;
use crate::contract::{Address, Answer, AnswerOutcome, Constraints, Id, Proposal, Timestamp};
use crate::decision::decide;
use crate::evidence::{Doubt, Evidence, Standing};
use crate::kafka::Writer;
use crate::record::Record;
use crate::review::{Choice, Review, Seen};
use crate::signing::Signer;
use crate::store::read_resolved;

/// What a reviewer said to a review.
pub struct Reply {
    pub reviewer: Address,
    pub choice: Choice,
    /// The version of the review that they read.
    pub seen: Seen,
    /// Tightens an approval.
    pub bounds: Constraints,
    pub signer: Option<Signer>,
}

pub fn read_signer(path: &Path) -> Result<Signer> {
    let pem = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    Signer::from_pem(&pem).with_context(|| path.display().to_string())
}

/// The answer that a reply amounts to, published if the snapshot is live. The inner error says why it may not be given.
pub fn answer(
    snapshot: &Snapshot,
    proposal: &Proposal,
    reply: Reply,
    now: Timestamp,
) -> Result<Result<Answer, Vec<String>>> {
    let Reply { reviewer, choice, seen, bounds, signer } = reply;
    ensure!(!bounds.window.has_expired(now), "--expires-at is in the past");
    let chosen = snapshot.judge((&proposal.request).into(), now, |circumstances| {
        let review = Review::new(proposal, &decide(proposal, circumstances), &reviewer, circumstances);
        review.answer(proposal, choice, &seen, circumstances)
    });
    let mut answer = match chosen {
        Ok(answer) => answer,
        Err(reasons) => return Ok(Err(reasons)),
    };
    if let AnswerOutcome::Approved(approval) = &mut answer.outcome {
        let tightest = approval.constraints.intersection(&bounds);
        approval.constraints = tightest.context("--expires-at is before the request starts")?;
    } else {
        ensure!(bounds == Constraints::default(), "only an approval takes --expires-at or --max-uses");
    }
    if let Some(signer) = signer {
        answer = signer.sign(answer, &reviewer)?;
    }
    if let Some(Err(fault)) = snapshot.rules.keys.as_ref().map(|keys| keys.verify(&answer)) {
        return Ok(Err(vec![format!(
            "The answer {fault}, so it could back no decision. --key names the reviewer's key."
        )]));
    }
    if snapshot.is_live() {
        publish(&snapshot.config, &answer)?;
    }
    Ok(Ok(answer))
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
    let namespaces = namespace_id.map_or_else(|| snapshot.answers.namespaces_of(&request_id), |named| vec![named]);
    let evidence = Evidence::new(&snapshot.answers, snapshot.rules.keys.as_deref());
    let standing = match &*namespaces {
        [] => Standing::Absent,
        [only] => evidence.standing(only, &request_id),
        several => {
            let names: Vec<_> = several.iter().map(|name| format!("{:?}", &**name)).collect();
            bail!(
                "the namespaces {} each have an answer to that request; pick one with --namespace",
                names.join(" and ")
            )
        }
    };
    let answer = standing.answer().with_context(|| format!("there is no answer to the request {:?}", &*request_id))?;
    if matches!(standing, Standing::Sure(_)) && answer.outcome == AnswerOutcome::Withdrawn {
        return Ok(None);
    }
    let mut withdrawal = Answer {
        request_id,
        key: answer.key.clone(),
        outcome: AnswerOutcome::Withdrawn,
        // It must outrank the answer even if that one's clock was ahead of ours.
        decided_at: now.max(answer.decided_at.plus(Duration::from_millis(1))),
        decided_by: Some(by.clone()),
        attestation: None,
        metadata: None,
    };
    if let Some(signer) = signer {
        withdrawal = signer.sign(withdrawal, &by)?;
    }
    if snapshot.is_live() {
        publish(&snapshot.config, &withdrawal)?;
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

fn publish(config: &Config, answer: &Answer) -> Result<()> {
    // A key of its own, so that compaction keeps the answers before it.
    let key =
        format!("{}/{}/{}/{:.12}", answer.key.namespace_id, answer.request_id, answer.decided_at, answer.version());
    let record = config.codec()?.encode(Output::Answer(answer), None)?.keyed(key);
    let writer = Writer::new(&config.connection()?)?;
    writer.send(&config.topics.resolved, None, &record)?;
    Ok(writer.flush()?)
}
