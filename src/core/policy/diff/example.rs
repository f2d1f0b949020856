//! A proposal that one policy lets be decided and the other does not.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::contract::{Address, Capability, Decided, MatcherName, Purpose};

/// A request, and a proposal that cites a fresh answer to that very question, unless [`Self::twist`] says otherwise.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Example {
    /// Who asks.
    pub requester: Address,
    /// What for.
    pub purpose: Purpose,
    /// One action on one path.
    pub capability: Capability,
    /// Who proposes.
    pub matcher: MatcherName,
    /// What the looser policy lets be decided.
    pub outcome: Decided,
    /// Who gave the cited answer, and owns the resource.
    pub answered_by: Address,
    /// What else it takes for the policies to differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twist: Option<Twist>,
}

/// A circumstance in which two policies differ on a proposal that both would otherwise let be decided.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Twist {
    /// The approval has `maxUses`.
    CountedApproval,
    /// The approval was given for another purpose.
    OtherPurpose,
    /// The owner is not who gave the approval.
    OtherOwner,
    /// The approval is a little older than this.
    OldApproval {
        /// The stricter policy's `max_age`.
        #[serde(with = "humantime_serde")]
        older_than: Duration,
    },
    /// The escalation is in the stricter policy's review sample alone.
    Sampled,
    /// The requester has had these grants from the owner.
    Spent {
        /// The grants.
        earlier: Vec<EarlierGrants>,
        /// They were issued a little less than this long ago.
        #[serde(with = "humantime_serde")]
        within: Duration,
    },
    /// Since the approval, the owner has refused another question, and then someone has approved all of it.
    TakenBack {
        /// Who approved it.
        by: Address,
        /// What it asked for.
        question: Vec<Capability>,
    },
    /// The cited refusal is of something else.
    UnrelatedRefusal,
}

/// Some grants of one kind.
#[derive(Clone, Debug, Serialize)]
pub struct EarlierGrants {
    /// How many.
    pub count: usize,
    /// What each gave.
    pub capability: Capability,
}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { requester, purpose, capability, matcher, outcome, answered_by, twist } = self;
        let (decides, answer) = match outcome {
            Decided::Allowed => ("allows", "an approval"),
            Decided::Denied => ("denies", "a refusal"),
        };
        write!(f, "{requester} asks to {capability} for \"{purpose}\", ")?;
        write!(f, "and {matcher} {decides} it on {answer} by {answered_by}")?;
        match twist {
            None => Ok(()),
            Some(Twist::CountedApproval) => f.write_str(" that has maxUses"),
            Some(Twist::OtherPurpose) => f.write_str(" that was given for another purpose"),
            Some(Twist::OtherOwner) => f.write_str(", who is not the owner"),
            Some(Twist::OldApproval { older_than }) => {
                write!(f, " that is just over {} old", spelled(*older_than))
            }
            Some(Twist::TakenBack { by, question }) => {
                let asked: Vec<_> = question.iter().map(Capability::to_string).collect();
                write!(f, ", after {by} has taken back a later refusal to {}", asked.join(" and "))
            }
            Some(Twist::Sampled) => f.write_str(", where the other policy draws it for review"),
            Some(Twist::UnrelatedRefusal) => f.write_str(" of something else"),
            Some(Twist::Spent { earlier, within }) => {
                let grants: Vec<_> = earlier.iter().map(|it| format!("{} × {}", it.count, it.capability)).collect();
                write!(f, ", just under {} after granting {}", spelled(*within), grants.join(" and "))
            }
        }
    }
}

/// A length of time as a policy would write it: `180d`, and not months with a rest.
pub(super) fn spelled(length: Duration) -> String {
    const DAY: u128 = 86_400_000;
    match length.as_millis() {
        millis if millis.is_multiple_of(DAY) => format!("{}d", millis / DAY),
        _ => humantime::format_duration(length).to_string(),
    }
}

/// A name that starts with `stem`, to stand for all that neither policy mentions.
#[expect(clippy::expect_used, reason = "the stems are constants, and a policy has finitely many names")]
pub(super) fn unnamed<T: std::str::FromStr>(stem: &str, is_taken: impl Fn(&T) -> bool) -> T {
    let names = std::iter::once(stem.to_owned()).chain((2..u64::MAX).map(|n| format!("{stem}-{n}")));
    names.filter_map(|name| name.parse().ok()).find(|name| !is_taken(name)).expect("a free name")
}
