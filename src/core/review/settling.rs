//! One reply, as all the answers that settle its request: its own, its repeats', and that to a wider place.
//!
//! They are dated a tick apart, in the order repeats, request, place. So the one that is remembered is the latest,
//! and none of the others holds it back.

use super::act::Act;
use super::controls::Choice;
use super::escalation::{Review, unsigned_answer};
use super::places::{answer_to_place, places_to_approve, places_to_refuse, refused_width};
use super::reply::{Reply, compose, signed};
use crate::authority::Circumstances;
use crate::contract::{
    Address, Answer, AnswerOutcome, Approval, Capabilities, Capability, CapabilityRequest, Directions, Metadata,
    PrecedentKey, Proposal, Timestamp,
};
use crate::decision::decide;
use crate::evidence::Standing;
use crate::signing::Signer;

/// What a reply is remembered for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remembered {
    /// What was asked. For a refusal, that is [`refused_width`].
    AsAsked,
    /// One of [`places_to_approve`] or [`places_to_refuse`].
    Place(Capability),
    /// Nothing. It is for a refusal: an approval has [`Reply::once`].
    Nothing,
}

/// The signed answers that a reply amounts to. `repeats` ask the same under other request ids, and get no grant.
pub fn settle(
    proposal: &Proposal,
    reply: Reply,
    remembered: &Remembered,
    repeats: &[&Proposal],
    signer: Option<&Signer>,
    circumstances: &Circumstances,
) -> Result<Act, Vec<String>> {
    let settling = Settling { reply, signer, circumstances };
    let mut act = match settling.reply.choice {
        Choice::Refuse => settling.refuse(proposal, remembered)?,
        _ => settling.approve(proposal, remembered)?,
    };
    act.is_about_a_call = proposal.request.is_for_a_call();
    for repeat in repeats {
        // One that can't be answered stays in the inbox, where its own page says why.
        _ = settling.close(repeat).map(|answer| act.join(answer.into()));
    }
    Ok(act)
}

/// The owner's signed refusal of a width that nobody is asking for just now.
pub fn refusal_from_now_on(
    question: PrecedentKey,
    reviewer: &Address,
    signer: Option<&Signer>,
    circumstances: &Circumstances,
) -> Result<Answer, Vec<String>> {
    let question = PrecedentKey { capabilities: refused_width(&question.capabilities), ..question };
    let refusal = answer_to_place(question, AnswerOutcome::Refused, reviewer, circumstances)?;
    signed(refusal, reviewer, signer, circumstances.rules).map_err(|reason| vec![reason])
}

/// The unsigned "no" that closes a request and is not remembered.
pub fn dismissal(request: &CapabilityRequest, by: &Address, circumstances: &Circumstances) -> Answer {
    // A withdrawal would take back a refusal that stands for this id, so that is repeated instead.
    let once = match circumstances.evidence().standing(&request.namespace_id, &request.id) {
        Standing::Absent => true,
        Standing::Sure(earlier) => earlier.outcome != AnswerOutcome::Refused,
        Standing::Doubtful(_) => false,
    };
    let outcome = if once { AnswerOutcome::Withdrawn } else { AnswerOutcome::Refused };
    let directions = Directions { closes: Some(request.requested_at), once, ..Directions::default() };
    unsigned_answer(request, outcome, by, circumstances.now).with_directions(directions)
}

struct Settling<'a> {
    reply: Reply,
    signer: Option<&'a Signer>,
    circumstances: &'a Circumstances<'a>,
}

impl Settling<'_> {
    fn approve(&self, proposal: &Proposal, remembered: &Remembered) -> Result<Act, Vec<String>> {
        let Self { reply, signer, circumstances } = self;
        let question = proposal.request.key();
        let as_asked = compose(proposal, reply.clone(), *signer, circumstances)?;
        let (Remembered::Place(place), Some(approval)) = (remembered, as_asked.answer.outcome.approval()) else {
            return Ok(Act { withdrawals: as_asked.withdrawals, ..as_asked.answer.into() });
        };
        if reply.once || reply.part.is_some() {
            return Err(vec!["Only an approval of the whole request can be remembered for more.".into()]);
        }
        let capabilities = offered(place, &places_to_approve(&question, &reply.reviewer, circumstances))?;
        let wider = Approval { capabilities: capabilities.clone(), constraints: approval.constraints.clone() };
        let wider = self.answer_place(PrecedentKey { capabilities, ..question }, AnswerOutcome::Approved(wider))?;
        let own = compose(proposal, Reply { once: true, ..reply.clone() }, *signer, circumstances)?;
        let mut act = Act { withdrawals: own.withdrawals, ..own.answer.into() };
        act.answers.push(wider);
        Ok(act)
    }

    fn refuse(&self, proposal: &Proposal, remembered: &Remembered) -> Result<Act, Vec<String>> {
        let (Self { reply, signer, circumstances }, question) = (self, proposal.request.key());
        let as_asked = compose(proposal, reply.clone(), *signer, circumstances)?.answer;
        let width = match remembered {
            Remembered::AsAsked => Some(refused_width(&question.capabilities)),
            Remembered::Place(place) => Some(offered(place, &places_to_refuse(&question, &reply.reviewer))?),
            Remembered::Nothing => None,
        };
        if width.as_ref() == Some(&question.capabilities) {
            return Ok(as_asked.into());
        }
        let mut act = Act::from(self.finish(dismissal(&proposal.request, &reply.reviewer, circumstances))?);
        if let Some(capabilities) = width {
            act.answers.push(self.answer_place(PrecedentKey { capabilities, ..question }, AnswerOutcome::Refused)?);
        }
        Ok(act)
    }

    fn close(&self, repeat: &Proposal) -> Result<Answer, Vec<String>> {
        let (reviewer, now) = (&self.reply.reviewer, self.circumstances.now.minus(Timestamp::TICK));
        let earlier = Circumstances { now, ..*self.circumstances };
        let seen = Review::new(repeat, &decide(repeat, &earlier), reviewer, &earlier).version;
        let reply = Reply { seen, grant: false, once: true, take_back: Vec::new(), ..self.reply.clone() };
        let answer = compose(repeat, reply, self.signer, &earlier)?.answer;
        match answer.outcome {
            AnswerOutcome::Refused => self.finish(dismissal(&repeat.request, reviewer, &earlier)),
            _ => Ok(answer),
        }
    }

    fn answer_place(&self, question: PrecedentKey, outcome: AnswerOutcome) -> Result<Answer, Vec<String>> {
        let later = Circumstances { now: self.circumstances.now.plus(Timestamp::TICK), ..*self.circumstances };
        self.finish(answer_to_place(question, outcome, &self.reply.reviewer, &later)?)
    }

    /// Adds the note, and signs.
    fn finish(&self, mut answer: Answer) -> Result<Answer, Vec<String>> {
        if let Some(note) = &self.reply.note {
            answer.metadata.get_or_insert_with(Metadata::default).insert("note".into(), note.clone().into());
        }
        signed(answer, &self.reply.reviewer, self.signer, self.circumstances.rules).map_err(|reason| vec![reason])
    }
}

fn offered(place: &Capability, places: &[Capability]) -> Result<Capabilities, Vec<String>> {
    let width = places.contains(place).then(|| vec![place.clone()].try_into().ok()).flatten();
    width.ok_or_else(|| vec!["That place is not one that you can choose here.".into()])
}
