//! The questions that one judgement asks of the table, and the limit on what they may read.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use foldhash::{HashMap, HashSet};

use super::ids::{Fingerprint, request_fingerprint};
use super::row::{Kind, OutcomeKind, Rivals};
use super::{Answers, GrantAsk, Origin, Recorded, Row, Slot, Stance, Subject};
use crate::contract::{Address, Answer, Digest, Parties, Region, Timestamp};
use crate::signing::{Keys, Unsigned};

/// The most that one judgement may read, where each capability, path segment and action of an answer is a term.
/// A typical answer has about ten.
pub const MAX_TERMS_READ: u32 = 100_000;

/// Checking a signature takes about as long as reading this many terms.
const TERMS_PER_BAD_SIGNATURE: u32 = 200;

/// Why a judgement has not seen everything that it asked for. It must then decide nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// It passed [`MAX_TERMS_READ`].
    TooMuch,
    /// A row could not be unpacked.
    Damaged,
}

/// The answer that stands for one request id.
#[derive(Clone, Debug)]
pub enum Standing {
    /// There is none.
    Absent,
    /// This one, which may be a withdrawal.
    Sure(Rc<Recorded>),
    /// This or another. It can't be cited, and it counts as a refusal.
    Doubtful(Rc<Recorded>),
}

impl Standing {
    /// The answer, sure or not.
    pub fn answer(&self) -> Option<&Rc<Recorded>> {
        match self {
            Self::Absent => None,
            Self::Sure(answer) | Self::Doubtful(answer) => Some(answer),
        }
    }
}

type AnswerTest<'a> = Box<dyn Fn(&Answer) -> bool + 'a>;

struct Unpacked {
    answer: Rc<Recorded>,
    /// Whether it has been counted against the limit.
    is_counted: bool,
}

/// The table as one judgement reads it.
pub struct Evidence<'a> {
    pub(super) answers: &'a Answers,
    keys: Option<&'a Keys>,
    may_take_back: Option<AnswerTest<'a>>,
    unpacked: RefCell<HashMap<Slot, Unpacked>>,
    terms_read: Cell<u32>,
    gap: Cell<Option<Gap>>,
}

impl<'a> Evidence<'a> {
    /// With `keys`, an answer is a human's only if its decider signed it.
    pub fn new(answers: &'a Answers, keys: Option<&'a Keys>) -> Self {
        Self {
            answers,
            keys,
            may_take_back: None,
            unpacked: RefCell::default(),
            terms_read: Cell::new(0),
            gap: Cell::new(None),
        }
    }

    /// Lets a human's later answer take back an earlier "no" only if `test` accepts it.
    #[must_use]
    pub fn taking_back_only_if(self, test: impl Fn(&Answer) -> bool + 'a) -> Self {
        Self { may_take_back: Some(Box::new(test)), ..self }
    }

    /// Makes it as good as new for another judgement, which then need not unpack the same answers again.
    pub(crate) fn reset_limit(&mut self) {
        self.unpacked.get_mut().values_mut().for_each(|unpacked| unpacked.is_counted = false);
        self.terms_read.set(0);
        self.gap.set(None);
    }

    /// Counts another reading of `answer` against the limit. Returns whether reading may go on.
    pub fn read_again(&self, answer: &Recorded) -> bool {
        self.spend(self.row(answer.slot).terms.into())
    }

    /// Set once any answer given so far may be incomplete.
    pub fn gap(&self) -> Option<Gap> {
        self.gap.get()
    }

    /// The answer that stands for a request id.
    pub fn standing(&self, namespace_id: &str, request_id: &str) -> Standing {
        self.standing_of(request_fingerprint(namespace_id, request_id))
    }

    /// The answer that stands for the request id of an ask.
    pub fn standing_for(&self, ask: &GrantAsk) -> Standing {
        self.standing_of(ask.request)
    }

    /// Whether an answer counts: it is no echo and, if it approves, a human's that is signed where it must be.
    pub fn is_authoritative(&self, answer: &Recorded) -> bool {
        self.counts(answer.slot)
    }

    /// The latest standing answer to a question, under any request id. If several tie, one of each version.
    pub fn latest_to_question(&self, key_digest: Digest) -> Vec<Standing> {
        self.latest_among(Subject::question(key_digest), |it| it.is_to_question(key_digest), |slot| self.stands(slot))
    }

    /// The same for the question that `answer` is to.
    pub(crate) fn latest_to_question_of(&self, answer: &Recorded) -> Vec<Standing> {
        self.latest_among(answer.question, |it| it.compare_questions(answer).is_eq(), |slot| self.stands(slot))
    }

    /// The same among refusals and the answers that could take one back, whether they stand or not.
    pub fn latest_not_taken_back(&self, key_digest: Digest) -> Vec<Standing> {
        let among = |slot| {
            let is_refusal = matches!(self.row(slot).kind, Kind::Answer(_, OutcomeKind::Refused)) && self.counts(slot);
            (is_refusal || self.unpack(slot).is_some_and(|it| self.can_take_back(&it))) && self.still_objects(slot)
        };
        self.latest_among(Subject::question(key_digest), |it| it.is_to_question(key_digest), among)
    }

    /// Whether an answer is a human's that can take back an earlier "no".
    pub fn can_take_back(&self, answer: &Recorded) -> bool {
        self.is_a_humans(answer.slot) && self.may_take_back.as_ref().is_none_or(|test| test(answer))
    }

    /// Different questions can share `question`, so `is_to_it` has the last word.
    fn latest_among(
        &self,
        question: Subject,
        is_to_it: impl Fn(&Recorded) -> bool,
        among: impl Fn(Slot) -> bool,
    ) -> Vec<Standing> {
        let is_identical = |slot| {
            self.row(slot).question == question
                && among(slot)
                && self.unpack(slot).is_some_and(|answer| is_to_it(&answer))
        };
        let latest = self.answers.by_question.latest(self.answers.group(question), self.answers.rows(), |slot| {
            self.spend(1).then(|| is_identical(slot))
        });
        latest.map(|slot| self.standing_at(slot, self.is_in_doubt(slot))).collect()
    }

    /// The newest answer between `parties`, given at `since` or later, that takes this stance on some of `region` and that
    /// `accepts` accepts. Those about paths of fewer than `least_depth` segments may be left out.
    ///
    /// `accepts` may be shown answers about other paths too. Once it has turned one down, it is not shown older
    /// ones that say the same.
    pub fn find(
        &self,
        stance: Stance,
        parties: Parties,
        region: &Region,
        (mut since, least_depth): (Timestamp, usize),
        mut accepts: impl FnMut(&Standing) -> bool,
    ) -> Option<Standing> {
        let (mut turned_down, mut newest) = (HashSet::default(), None);
        let rows = self.answers.rows();
        for mut candidates in self.answers.reach.candidates(stance, parties, region, (since, least_depth), rows) {
            while let Some(slot) = candidates.next().filter(|&slot| self.row(slot).decided_at >= since.millis()) {
                if !self.spend(1) {
                    return None;
                }
                let row = self.row(slot);
                // A crowd lists equal answers together, so the rest of them can be passed in one step.
                if turned_down.contains(&row.version) {
                    candidates.skip_equal(row);
                } else if let Some(standing) = self.taking(stance, slot, parties) {
                    if self.spend(row.terms.into()) && accepts(&standing) {
                        since = Timestamp::from_millis(row.decided_at + 1);
                        newest = Some(standing);
                        break;
                    }
                    turned_down.insert(row.version);
                }
            }
        }
        newest
    }

    /// Every answer between `parties` that may take this stance on some of `region`, as far as the limit on reading goes.
    pub fn all(&self, stance: Stance, parties: Parties, region: &Region) -> Vec<Rc<Recorded>> {
        let lists = self.answers.reach.candidates(stance, parties, region, (Timestamp::MIN, 0), self.answers.rows());
        let slots = lists.flatten().take_while(|_| self.spend(1));
        slots.filter_map(|slot| self.taking(stance, slot, parties)?.answer().cloned()).collect()
    }

    /// Checks an answer's signature, if signatures are required.
    pub fn verify(&self, answer: &Recorded) -> Result<(), Unsigned> {
        let Some(keys) = self.keys else { return Ok(()) };
        let verified_by = &self.row(answer.slot).verified_by;
        if verified_by.load(Ordering::Relaxed) != keys.serial() {
            keys.verify(answer)?;
            verified_by.store(keys.serial(), Ordering::Relaxed);
        }
        Ok(())
    }

    /// Where an unreadable record is that may be this owner's.
    pub fn unreadable_for(&self, owner: &Address) -> Option<Origin> {
        let unreadable = &self.answers.unreadable;
        if unreadable.is_empty() {
            return None;
        }
        let slots = unreadable.get(&None).or_else(|| unreadable.get(&Some(owner.folded())))?;
        slots.first().map(|&slot| self.row(slot).origin())
    }

    /// Where the last unreadable record is that may be this owner's "no" to this requester.
    pub fn unreadable_objection(&self, parties: Parties) -> Option<Origin> {
        let objections = &self.answers.unreadable_objections;
        if objections.is_empty() {
            return None;
        }
        let (_, owner, requester) = parties.folded();
        let last_to = |requester: Option<_>| {
            let first = (owner.clone(), requester.clone(), i64::MIN, 0);
            objections.range(first..=(owner.clone(), requester, i64::MAX, Slot::MAX)).next_back()
        };
        let origins =
            [last_to(Some(requester)), last_to(None)].into_iter().flatten().map(|&(.., slot)| self.row(slot).origin());
        origins.max_by_key(|origin| origin.written_at)
    }

    /// Where an unreadable record is that names this request id, or took the place of an answer to it.
    pub fn unreadable_answer_to(&self, namespace_id: &str, request_id: &str) -> Option<Origin> {
        let requests = &self.answers.unreadable_requests;
        if requests.is_empty() {
            return None;
        }
        let request = request_fingerprint(namespace_id, request_id);
        let mut found = requests.range((request, 0)..=(request, Slot::MAX));
        found.next().map(|&(_, slot)| self.row(slot).origin())
    }

    pub(super) fn row(&self, slot: Slot) -> &'a Row {
        self.answers.row(slot)
    }

    /// The latest of some rivals that `among` accepts: one of each version.
    pub(super) fn latest_rows(&self, rivals: Rivals, among: impl Fn(Slot) -> bool) -> impl Iterator<Item = Slot> {
        self.answers.by_request.latest(self.answers.group(rivals), self.answers.rows(), move |slot| {
            self.spend(1).then(|| self.row(slot).rivals() == rivals && among(slot))
        })
    }

    pub(super) fn is_signed(&self, slot: Slot) -> bool {
        if self.keys.is_none() {
            return true;
        }
        let Some(answer) = self.unpack(slot) else { return false };
        let signed = self.verify(&answer).is_ok();
        if !signed && answer.attestation.is_some() {
            self.spend(TERMS_PER_BAD_SIGNATURE);
        }
        signed
    }

    fn standing_of(&self, request: Fingerprint) -> Standing {
        self.winner(request).map_or(Standing::Absent, |winner| self.standing_at(winner.slot, winner.in_doubt))
    }

    /// The row's answer, if it is between `parties` and takes this stance now. A "no" counts in any letter case of their ids.
    fn taking(&self, stance: Stance, slot: Slot, parties: Parties) -> Option<Standing> {
        let Kind::Answer(_, outcome) = self.row(slot).kind else { return None };
        // Of equal rows only one is marked as contested. That is enough to refuse, but none of them may approve.
        let in_doubt = (self.row(slot).contested || stance == Stance::Approves) && self.is_in_doubt(slot);
        let takes = match stance {
            Stance::Approves => outcome.is_approval() && !in_doubt && self.stands(slot),
            Stance::Refuses => in_doubt || (outcome == OutcomeKind::Refused && self.still_objects(slot)),
            Stance::Withholds => {
                matches!(outcome, OutcomeKind::Withdrawn | OutcomeKind::ApprovedPart) && self.still_objects(slot)
            }
        };
        let standing = takes.then(|| self.standing_at(slot, in_doubt))?;
        let between = Parties::from(&standing.answer()?.key);
        let is_theirs = between == parties || (stance != Stance::Approves && between.folded() == parties.folded());
        is_theirs.then_some(standing)
    }

    pub(super) fn standing_at(&self, slot: Slot, in_doubt: bool) -> Standing {
        self.unpack(slot).map_or(Standing::Absent, if in_doubt { Standing::Doubtful } else { Standing::Sure })
    }

    pub(super) fn unpack(&self, slot: Slot) -> Option<Rc<Recorded>> {
        let row = self.row(slot);
        if let Some(Unpacked { answer, is_counted }) = self.unpacked.borrow_mut().get_mut(&slot) {
            if !*is_counted {
                *is_counted = self.spend(row.terms.into());
            }
            return is_counted.then(|| Rc::clone(answer));
        }
        if !self.spend(row.terms.into()) {
            return None;
        }
        let Some(answer) = row.answer(&self.answers.strings) else {
            self.gap.set(Some(Gap::Damaged));
            return None;
        };
        let answer = Rc::new(Recorded::new(answer, slot, row));
        self.unpacked.borrow_mut().insert(slot, Unpacked { answer: Rc::clone(&answer), is_counted: true });
        Some(answer)
    }

    /// Returns whether reading may go on.
    fn spend(&self, terms: u32) -> bool {
        self.terms_read.set(self.terms_read.get().saturating_add(terms));
        if self.terms_read.get() > MAX_TERMS_READ {
            self.gap.set(Some(Gap::TooMuch));
        }
        self.gap.get().is_none()
    }
}
