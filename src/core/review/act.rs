//! The answers that one click publishes.

use crate::contract::{Answer, PrecedentKey};

/// Answers that are published together.
#[derive(Clone, Debug, Default)]
pub struct Act {
    /// Of the refusals that an approval takes back. Kafka must have them before the rest is sent.
    pub withdrawals: Vec<Answer>,
    /// The rest. Each is safe without the others.
    pub answers: Vec<Answer>,
    /// The question to say [`super::NextTime`] of.
    pub about: Option<PrecedentKey>,
    /// Whether a call asked that question.
    pub is_about_a_call: bool,
}

impl Act {
    /// Every answer, in the order of publishing.
    pub fn all(&self) -> impl Iterator<Item = &Answer> + Clone {
        self.withdrawals.iter().chain(&self.answers)
    }

    /// Adds the answers of `other`, each once. It fails if two different ones would have one request id.
    pub fn join(&mut self, other: Self) -> Result<(), String> {
        let tagged = other.withdrawals.into_iter().map(|it| (true, it));
        for (is_first, answer) in tagged.chain(other.answers.into_iter().map(|it| (false, it))) {
            let same_id =
                |it: &&Answer| (&it.key.namespace_id, &it.request_id) == (&answer.key.namespace_id, &answer.request_id);
            let is_same = self.all().find(same_id).map(|it| it.version() == answer.version());
            match is_same {
                Some(true) => {}
                Some(false) => return Err("Two of these have the same request id. Answer them one at a time.".into()),
                None if is_first => self.withdrawals.push(answer),
                None => self.answers.push(answer),
            }
        }
        if self.about.is_none() {
            self.about = other.about;
            self.is_about_a_call = other.is_about_a_call;
        }
        Ok(())
    }
}

impl From<Answer> for Act {
    fn from(answer: Answer) -> Self {
        Self { about: Some(answer.key.clone()), answers: vec![answer], ..Self::default() }
    }
}
