//! Writing to the resolved topic: a reviewer's choice, a withdrawal, or the deletion of an unreadable record.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use precedent::authority::{CLOCK_SKEW, Circumstances, Rules};
use precedent::contract::{
    Address, Answer, AnswerOutcome, Capabilities, CapabilityRequest, Constraints, Directions, Id, Metadata, Proposal,
    Timestamp,
};
use precedent::decision::decide;
use precedent::evidence::{Doubt, Evidence, Standing};
use precedent::review::{Choice, Review, Seen};
use precedent::signing::Signer;

use super::{Refusals, Snapshot};
use crate::infra::codec::{Codec, Output, lacks_a_setting};
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::kafka::Writer;
use crate::infra::record::Record;
use crate::infra::store::read_resolved;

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
    /// The request ids of the refusals that they chose to take back, if the approval takes those in.
    pub take_back: Vec<Id>,
    /// For the answer's `metadata.note`.
    pub note: Option<String>,
}

/// The signed records that a reply amounts to.
pub struct Composed {
    /// Of the refusals that are taken back. They are dated before the answer, and published before it.
    pub withdrawals: Vec<Answer>,
    pub answer: Answer,
    /// Whether it is an approval that takes in a refusal, and leaves that standing. It then asks for no grant.
    pub leaves_a_refusal: bool,
}

pub fn read_signer(path: &Path) -> Result<Signer> {
    let pem = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    Signer::from_pem(&pem).with_context(|| path.display().to_string())
}

/// The records that a reply amounts to, published if the snapshot is live. The inner error says why it may not be given.
pub fn answer(
    snapshot: &mut Snapshot,
    proposal: &Proposal,
    reply: Reply,
    signer: Option<&Signer>,
) -> Result<Result<Composed, Vec<String>>> {
    if reply.grant {
        snapshot.read_ledger(|entry| entry.escalation().id == proposal.request.escalation_id())?;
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
    let composed = match snapshot.judge((&proposal.request).into(), now, |it| compose(proposal, reply, signer, it)) {
        Ok(composed) => composed,
        declined => return Ok(declined),
    };
    if let Some(stray) = named.iter().find(|&id| !composed.withdrawals.iter().any(|it| it.request_id == *id)) {
        return Ok(Err(vec![format!("No refusal of the request {stray} is in the way of this approval.")]));
    }
    if snapshot.is_live() {
        publish(&snapshot.config, &composed.withdrawals, &composed.answer)?;
    }
    Ok(Ok(composed))
}

/// What a reply amounts to in these circumstances, or why it may not be given.
pub fn compose(
    proposal: &Proposal,
    reply: Reply,
    signer: Option<&Signer>,
    circumstances: &Circumstances,
) -> Result<Composed, Vec<String>> {
    let Reply { reviewer, choice, part, seen, bounds, any_purpose, grant, once, take_back, note } = reply;
    let (request, refuse) = (&proposal.request, |reason: &str| vec![reason.to_owned()]);
    let review = Review::new(proposal, &decide(proposal, circumstances), &reviewer, circumstances);
    let mut answer = match part {
        Some(part) => review.answer_for_part(request, part, &seen, circumstances)?,
        None => review.answer(proposal, choice, &seen, circumstances)?,
    };
    answer.metadata = note.map(|note| Metadata::from_iter([("note".into(), note.into())]));
    // Naming the escalation closes it whatever the clocks say, so no answer need be dated ahead.
    let mut directions = Directions { closes: Some(request.requested_at), ..Directions::default() };
    if let AnswerOutcome::Approved(approval) = &mut answer.outcome {
        let tightest = approval.constraints.intersection(&bounds);
        approval.constraints = tightest.ok_or_else(|| refuse("Those limits leave nothing of the request."))?;
        if !any_purpose {
            let limited = for_its_purpose(&approval.constraints, request);
            approval.constraints = limited.ok_or_else(|| refuse(PURPOSE_LEFT_OUT))?;
        }
        if grant {
            against_granting(request, circumstances).map_or(Ok(()), |reason| Err(refuse(reason)))?;
            directions.grant_for = directions.closes.take();
        }
        directions.once = once;
    }
    let refusals = Refusals::inside(&answer, &reviewer, circumstances);
    let must_lift = grant || !take_back.is_empty();
    let leaves_a_refusal = !must_lift && !refusals.is_empty();
    let withdrawals = if must_lift { refusals.taken_back(&take_back)? } else { Vec::new() };
    let sign = |answer| signed(answer, &reviewer, signer, circumstances.rules).map_err(|reason| vec![reason]);
    Ok(Composed {
        answer: sign(answer.with_directions(directions))?,
        withdrawals: withdrawals.into_iter().map(sign).collect::<Result<_, _>>()?,
        leaves_a_refusal,
    })
}

fn signed(mut answer: Answer, reviewer: &Address, signer: Option<&Signer>, rules: &Rules) -> Result<Answer, String> {
    if let Some(signer) = signer {
        answer = signer.sign(answer, reviewer).map_err(|fault| fault.to_string())?;
    }
    match rules.keys.as_ref().map(|keys| keys.verify(&answer)) {
        Some(Err(fault)) => Err(format!("The answer {fault}, so it could back no decision.")),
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
    } else if request.constraints.as_ref().is_some_and(|asked| !asked.serves(&request.purpose)) {
        Some(PURPOSE_LEFT_OUT)
    } else if decision(id.for_human_grant()).is_some() {
        Some("A human's grant has been issued for this escalation already.")
    } else {
        // A decision between other parties gives way to the approval.
        let standing = decision(id).filter(|it| it.parties() == request.into() && !it.has_given_way());
        standing.map(|_| "This escalation has been decided automatically.")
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
        publish(&snapshot.config, &[], &withdrawal)?;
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
fn answer_record(codec: &Codec, answer: &Answer) -> Result<Record, Fault> {
    let key =
        format!("{}/{}/{}/{:.12}", answer.key.namespace_id, answer.request_id, answer.decided_at, answer.version());
    Ok(codec.encode(Output::Answer(answer), None)?.keyed(key))
}

/// Queues an answer once Kafka has the withdrawals that it depends on. Those approve nothing if it then fails.
pub fn write_answer(
    writer: &Writer,
    codec: &Codec,
    topic: &str,
    withdrawals: &[Answer],
    answer: &Answer,
) -> Result<(), Fault> {
    let record = answer_record(codec, answer)?;
    for withdrawal in withdrawals {
        writer.send(topic, None, &answer_record(codec, withdrawal)?)?;
    }
    if !withdrawals.is_empty() {
        writer.flush()?;
    }
    writer.send(topic, None, &record)
}

fn publish(config: &Config, withdrawals: &[Answer], answer: &Answer) -> Result<()> {
    let writer = Writer::new(&config.connection()?)?;
    write_answer(&writer, &config.codec()?, &config.topics.resolved, withdrawals, answer)?;
    Ok(writer.flush()?)
}
