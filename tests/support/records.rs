//! Answers and proposals, as a host would write them.

use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};

#[expect(clippy::disallowed_methods, reason = "tests date their records by the real clock")]
pub fn now_millis() -> i64 {
    std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).unwrap().as_millis() as i64
}

pub fn stamp(millis: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(millis).unwrap())
}

/// The time, but later than any that this function has given before.
pub fn now() -> String {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let next = |last: i64| now_millis().max(last + 1);
    let mut given = 0;
    _ = LAST.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |last| {
        given = next(last);
        Some(given)
    });
    stamp(given)
}

pub fn hours_ago(hours: i64) -> String {
    stamp(now_millis() - hours * 3_600_000)
}

/// `value` with the field at `pointer` set, or added to the object above it.
pub fn with(mut value: Value, pointer: &str, new: impl Into<Value>) -> Value {
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    value.pointer_mut(parent).unwrap()[name] = new.into();
    value
}

/// One question: an agent asks to read and write a folder and all beneath it.
#[derive(Clone, Debug)]
pub struct Ask {
    pub id: String,
    pub owner: String,
    pub path: Vec<String>,
}

/// The question about `path`, such as `docs/plan`, which is also its request id.
pub fn ask(path: &str) -> Ask {
    Ask { id: path.into(), owner: "ann".into(), path: path.split('/').map(Into::into).collect() }
}

impl Ask {
    pub fn of(self, owner: &str) -> Self {
        Self { owner: owner.into(), ..self }
    }

    pub fn width(&self, actions: &[&str]) -> Value {
        json!([{"resource": {"namespace": "files", "path": self.path}, "actions": actions, "scope": "descendants"}])
    }

    pub fn asked(&self) -> Value {
        self.width(&["read", "write"])
    }

    pub fn key(&self) -> Value {
        json!({
            "namespaceId": "shop",
            "owner": {"kind": "human", "userId": self.owner},
            "requester": {"kind": "agent", "agentId": "ops-agent"},
            "purpose": "run the shop",
            "capabilities": self.asked(),
        })
    }

    fn answer(&self, outcome: &str) -> Value {
        json!({"outcome": outcome, "requestId": self.id, "key": self.key(), "decidedAt": now()})
    }

    pub fn approved(&self) -> Value {
        self.approved_for(&["read", "write"])
    }

    pub fn approved_for(&self, actions: &[&str]) -> Value {
        with(with(self.answer("approved"), "/capabilities", self.width(actions)), "/constraints", json!({}))
    }

    pub fn refused(&self) -> Value {
        self.answer("refused")
    }

    pub fn withdrawn(&self) -> Value {
        self.answer("withdrawn")
    }

    /// A new escalation of this question, and a proposal to allow it as asked.
    pub fn allow(&self, cited: &Ask) -> Value {
        self.proposal(cited, json!({"allowed": true, "capabilities": self.asked()}))
    }

    /// The same, citing the answer to this very question.
    pub fn again(&self) -> Value {
        self.allow(self)
    }

    pub fn deny(&self, cited: &Ask) -> Value {
        self.proposal(cited, json!({"allowed": false}))
    }

    /// A new escalation of this question, as a bare request.
    pub fn request(&self) -> Value {
        with(with(self.key(), "/id", &*self.id), "/requestedAt", now())
    }

    fn proposal(&self, cited: &Ask, proposed: Value) -> Value {
        let request = self.request();
        json!({"request": request, "citedRequestIds": [cited.id], "proposed": proposed, "marker": {"matcher": "exact-v1"}})
    }
}

pub fn by(matcher: &str, proposal: Value) -> Value {
    with(proposal, "/marker/matcher", matcher)
}

/// A policy under which the agent of [`ask`] may have any file, and Ann and Bo may approve it.
pub const ANN_AND_BO_APPROVE: &str = r#"
[roles.agents]
members = [{ kind = "agent", agentId = "ops-agent" }]
may = [{ namespace = "files" }]
[roles.reviewers]
members = [{ kind = "human", userId = "ann" }, { kind = "human", userId = "bo" }]
may_approve = [{ namespace = "files" }]
"#;
