//! What an agent asks of the gate.

use std::time::Duration;

use serde::Deserialize;

use crate::contract::{
    Address, Capabilities, Capability, Digest, Id, Invalid, Parties, PrecedentKey, Purpose, Text, json_object,
};

/// The most questions in one call.
pub const MAX_QUESTIONS: usize = 64;
/// The most mentions in one call.
pub const MAX_MENTIONS: usize = 1000;
/// The longest that a call may wait for a human.
pub const MAX_WAIT: Duration = Duration::from_secs(3600);

/// The body of `POST /v1/calls`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct CallBody {
    /// Makes a retry spend nothing more.
    pub id: Option<Id>,
    /// How many seconds to wait for a human.
    #[serde(default)]
    pub wait: f64,
    /// The agent's own words.
    pub note: Option<Text<1000>>,
    /// Each needs a grant of its own.
    pub questions: Vec<Question>,
    /// Checked only against refusals and prohibitions.
    #[serde(default)]
    pub mentions: Vec<Capability>,
    /// For a platform's token.
    pub owner: Option<Address>,
    /// For a platform's token.
    pub requester: Option<Address>,
}
json_object!(read CallBody);

/// One thing that a call needs.
#[derive(Clone, Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Question {
    /// All of these, in one grant.
    pub capabilities: Capabilities,
}
json_object!(read Question);

/// Who is calling, as their token says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The tenant.
    pub namespace_id: Id,
    /// Who is asked.
    pub owner: Address,
    /// Who asks.
    pub requester: Address,
    /// What for.
    pub purpose: Purpose,
    /// A call's id belongs to its token.
    pub token_hash: Digest,
}

/// A call that is within the limits.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) caller: Caller,
    pub(super) id: Option<Id>,
    pub(super) note: Option<Text<1000>>,
    /// Each once, in the order of their digests.
    pub(super) questions: Vec<(Digest, PrecedentKey)>,
    /// Where each of those stood in the body.
    pub(super) positions: Vec<usize>,
    pub(super) mentions: Vec<Capability>,
    wait: Duration,
}

impl Call {
    /// Fails with the field that is past its limit.
    pub fn new(caller: Caller, body: CallBody) -> Result<Self, Invalid> {
        if !(1..=MAX_QUESTIONS).contains(&body.questions.len()) {
            return Err(Invalid::new("$.questions", &format!("must have 1 to {MAX_QUESTIONS} items")));
        }
        if body.mentions.len() > MAX_MENTIONS {
            return Err(Invalid::new("$.mentions", &format!("may have at most {MAX_MENTIONS} items")));
        }
        let wait = Duration::try_from_secs_f64(body.wait).ok().filter(|wait| *wait <= MAX_WAIT);
        let wait =
            wait.ok_or_else(|| Invalid::new("$.wait", &format!("must be 0 to {} seconds", MAX_WAIT.as_secs())))?;
        let keys = body.questions.into_iter().map(|question| caller.key(question.capabilities));
        let mut numbered = Vec::from_iter(keys.map(|key| (key.digest(), key)).enumerate());
        numbered.sort_by_key(|(_, (digest, _))| *digest);
        numbered.dedup_by_key(|(_, (digest, _))| *digest);
        let (positions, questions) = numbered.into_iter().unzip();
        Ok(Self { caller, id: body.id, note: body.note, questions, positions, mentions: body.mentions, wait })
    }

    /// Who asks whom.
    pub fn parties(&self) -> Parties<'_> {
        let Caller { namespace_id, owner, requester, .. } = &self.caller;
        Parties { namespace_id, owner, requester }
    }

    /// How long it may wait for a human.
    pub fn wait(&self) -> Duration {
        self.wait
    }

    /// Whether it asks more than one question.
    pub fn has_parts(&self) -> bool {
        self.questions.len() > 1
    }

    /// What its retries share with it. `None` if it has no id.
    pub fn retry_key(&self) -> Option<Digest> {
        Some(Digest::of_json(&(self.caller.token_hash, self.id.as_ref()?)))
    }

    /// Tells a retry from another call that has the same id.
    pub fn questions_digest(&self) -> Digest {
        Digest::of(&Vec::from_iter(self.questions.iter().flat_map(|(digest, _)| digest.0)))
    }
}

impl Caller {
    fn key(&self, capabilities: Capabilities) -> PrecedentKey {
        let Self { namespace_id, owner, requester, purpose, .. } = self.clone();
        PrecedentKey { namespace_id, owner, requester, purpose, capabilities }
    }
}
