//! Writing to the resolved topic: a reviewer's choice, a withdrawal, or the deletion of an unreadable record.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Snapshot;
use crate::authority::{CLOCK_SKEW, Circumstances};
use crate::codec::{Codec, Output, lacks_a_setting};
use crate::config::Config;
use crate::contract::{
    Address, Answer, AnswerOutcome, Capabilities, CapabilityRequest, Constraints, Directions, Id, Metadata, Proposal,
    Timestamp,
};
use crate::decision::decide;
use crate::evidence::{Doubt, Evidence, Standing};
use crate::fault::Fault;
use crate::kafka::Writer;
use crate::record::Record;
use crate::review::{Choice, Review, Seen};
use crate::signing::Signer;
use crate::store::read_resolved;

const PURPOSE_LEFT_OUT: &str = "The request's own limits leave out its purpose, so a grant would be of no use.";

/// What a reviewer said to a review.
pub struct Reply {
    pub reviewer: Address,
    pub choice: Choice,
    /// The part that they picked to approve, if they did.
    pub part: Option<Capabilities>,
    /// The version of the review that they read.
    pub seen: Seen,
    /// Tightens an approval.
    pub bounds: Constraints,
    /// Whether an approval holds for any purpose. Otherwise it is only for the request's.
    pub any_purpose: bool,
    /// Whether an approval asks the service for its grant.
    pub grant: bool,
    /// See [`Directions::once`].
    pub once: bool,
    /// For the answer's `metadata.note`.
    pub note: Option<String>,
}

pub fn read_signer(path: &Path) -> Result<Signer> {
    let pem = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    Signer::from_pem(&pem).with_context(|| path.display().to_string())
}

/// The answer that a reply amounts to, published if the snapshot is live. The inner error says why it may not be given.
pub fn answer(
    snapshot: &mut Snapshot,
    proposal: &Proposal,
    reply: Reply,
    signer: Option<&Signer>,
) -> Result<Result<Answer, Vec<String>>> {
    if reply.grant {
        snapshot.read_ledger(|entry| entry.escalation().id == proposal.request.escalation_id())?;
    }
    let now = crate::clock::now();
    ensure!(!reply.bounds.window.has_expired(now), "--expires-at is in the past");
    ensure!(
        matches!(reply.choice, Choice::Approve | Choice::Narrow)
            || (reply.bounds == Constraints::default() && !reply.any_purpose && !reply.grant),
        "only an approval takes --expires-at, --max-uses, --any-purpose or --grant"
    );
    let starts_in_time = |asked: &Constraints| asked.intersection(&reply.bounds).is_some();
    ensure!(proposal.request.constraints.iter().all(starts_in_time), "--expires-at is before the request starts");
    let composed = snapshot.judge((&proposal.request).into(), now, |it| compose(proposal, reply, signer, it));
    if let Some(answer) = composed.as_ref().ok().filter(|_| snapshot.is_live()) {
        publish(&snapshot.config, answer)?;
    }
    Ok(composed)
}

/// The signed answer that a reply amounts to in these circumstances, or why it may not be given.
pub fn compose(
    proposal: &Proposal,
    reply: Reply,
    signer: Option<&Signer>,
    circumstances: &Circumstances,
) -> Result<Answer, Vec<String>> {
    let Reply { reviewer, choice, part, seen, bounds, any_purpose, grant, once, note } = reply;
    let (request, refuse) = (&proposal.request, |reason: String| vec![reason]);
    let review = Review::new(proposal, &decide(proposal, circumstances), &reviewer, circumstances);
    let mut answer = match part {
        Some(part) => review.answer_for_part(request, part, &seen, circumstances)?,
        None => review.answer(proposal, choice, &seen, circumstances)?,
    };
    answer.metadata = note.map(|note| Metadata::from_iter([("note".into(), note.into())]));
    if let AnswerOutcome::Approved(approval) = &mut answer.outcome {
        let tightest = approval.constraints.intersection(&bounds);
        approval.constraints = tightest.ok_or_else(|| refuse("Those limits leave nothing of the request.".into()))?;
        if !any_purpose {
            let limited = for_its_purpose(&approval.constraints, request);
            approval.constraints = limited.ok_or_else(|| refuse(PURPOSE_LEFT_OUT.into()))?;
        }
        if let Some(reason) = grant.then(|| against_granting(request, circumstances)).flatten() {
            return Err(refuse(reason.into()));
        }
        answer =
            answer.with_directions(Directions { grant_for: grant.then_some(request.requested_at), closes: None, once });
    }
    if let Some(signer) = signer {
        answer = signer.sign(answer, &reviewer).map_err(|fault| refuse(fault.to_string()))?;
    }
    match circumstances.rules.keys.as_ref().map(|keys| keys.verify(&answer)) {
        Some(Err(fault)) => Err(refuse(format!("The answer {fault}, so it could back no decision."))),
        _ => Ok(answer),
    }
}

/// `bounds`, and only for the purpose that the request gives. `None` if they leave that out.
pub fn for_its_purpose(bounds: &Constraints, request: &CapabilityRequest) -> Option<Constraints> {
    let purposes = Some(vec![request.purpose.clone()].try_into().ok()?);
    bounds.intersection(&Constraints { purposes, ..Constraints::default() })
}

/// Why the service would issue no grant for this escalation, whatever was approved.
fn against_granting(request: &CapabilityRequest, circumstances: &Circumstances) -> Option<&'static str> {
    let (id, Circumstances { rules, ledger, now, .. }) = (request.escalation_id(), *circumstances);
    let decision = |id| ledger.and_then(|ledger| ledger.get(&id));
    if request.requested_at < now.minus(rules.max_request_age) {
        Some("The request is too old to be granted.")
    } else if request.requested_at > now {
        // Dating the approval ahead to match would let it outrank a refusal that is given meanwhile.
        Some("The request is dated in the future. It can be approved once that time has come.")
    } else if request.constraints.as_ref().is_some_and(|asked| !asked.serves(&request.purpose)) {
        Some(PURPOSE_LEFT_OUT)
    } else if decision(id.for_human_grant()).is_some() {
        Some("A human's grant has been issued for this escalation already.")
    } else {
        decision(id).filter(|it| !it.has_given_way()).map(|_| "This escalation has been decided automatically.")
    }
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
    let mut namespaces = namespace_id.map_or_else(|| snapshot.answers.namespaces_of(&request_id), |named| vec![named]);
    let evidence = Evidence::new(&snapshot.answers, snapshot.rules.keys.as_deref());
    namespaces.retain(|it| evidence.standing(it, &request_id).answer().is_some_and(|answer| evidence.is_word(answer)));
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
    let answer = standing
        .answer()
        .with_context(|| format!("there is no answer to the request {:?} that counts", &*request_id))?;
    if matches!(standing, Standing::Sure(_)) && answer.outcome == AnswerOutcome::Withdrawn {
        return Ok(None);
    }
    let mut withdrawal = withdrawal_of(answer, &by, now).map_err(anyhow::Error::msg)?;
    if let Some(signer) = signer {
        withdrawal = signer.sign(withdrawal, &by)?;
    }
    if snapshot.is_live() {
        publish(&snapshot.config, &withdrawal)?;
    }
    Ok(Some(withdrawal))
}

/// The unsigned record that takes `answer` back, or why none can.
pub fn withdrawal_of(answer: &Answer, by: &Address, now: Timestamp) -> Result<Answer, String> {
    // It must outrank the answer even if that one's clock was ahead of ours.
    let decided_at = now.max(answer.decided_at.plus(Duration::from_millis(1)));
    // Dated further ahead, it would also outrank every good answer until then.
    if decided_at > now.plus(CLOCK_SKEW) {
        return Err(format!(
            "The answer is dated {}, over 5 minutes ahead, so no withdrawal can outrank it. \
             To be rid of it sooner, have its record deleted from the resolved topic.",
            answer.decided_at
        ));
    }
    Ok(Answer {
        request_id: answer.request_id.clone(),
        key: answer.key.clone(),
        outcome: AnswerOutcome::Withdrawn,
        decided_at,
        decided_by: Some(by.clone()),
        attestation: None,
        metadata: None,
    })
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

/// An answer's record. It has a key of its own, so that compaction keeps the answers before it.
pub fn answer_record(codec: &Codec, answer: &Answer) -> Result<Record, Fault> {
    let key =
        format!("{}/{}/{}/{:.12}", answer.key.namespace_id, answer.request_id, answer.decided_at, answer.version());
    Ok(codec.encode(Output::Answer(answer), None)?.keyed(key))
}

fn publish(config: &Config, answer: &Answer) -> Result<()> {
    let record = answer_record(&config.codec()?, answer)?;
    let writer = Writer::new(&config.connection()?)?;
    writer.send(&config.topics.resolved, None, &record)?;
    Ok(writer.flush()?)
}
