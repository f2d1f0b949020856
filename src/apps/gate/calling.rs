//! Does what each step of a call says, until there is a reply.

use std::time::Duration;

use axum::http::StatusCode;
use precedent::contract::{CapabilityRequest, Digest, EscalationId, GrantUse, to_json};
use precedent::evidence::Subject;
use precedent::gate::{Agent, Attempt, Call, CallBody, Limits, MACHINE_DEADLINE, RETRY_WINDOW, Spend, Step};
use tokio::time::{Instant, sleep, sleep_until};
use uuid::Uuid;

use super::reply::{Outcome, Reply};
use super::state::{Gate, TOPICS};
use crate::infra::clock::now;
use crate::infra::codec::{Encoded, Output};
use crate::infra::fault::Fault;
use crate::infra::kafka::Topic;
use crate::infra::record::Record;
use crate::infra::view::View;

/// A waiting call is woken by its own grant and its owner's answers. It finds any other change this often.
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// A call that has taken longer than this reads every topic to its end again before it is let through.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// A call that goes on raising requests or losing its grants to others ends after this many writes.
const MOST_WRITES: usize = 50;

/// When a call stops waiting.
struct Deadlines {
    for_human: Instant,
    /// It starts anew each time that the turn passes from a human to the machine.
    for_machine: Option<Instant>,
    has_waited_for_human: bool,
}

impl Gate {
    /// The agent whose token this is. Everything that was acknowledged before has then been read.
    pub async fn authenticate(&self, token: &str) -> Result<Agent, Reply> {
        self.live.catch_up(TOPICS).await.map_err(Reply::unavailable)?;
        agent_in(&*self.live.read_current(TOPICS).map_err(Reply::unavailable)?, Digest::of(token.as_bytes())).cloned()
    }

    /// Takes a call of an agent that has just been authenticated to its end.
    pub async fn call(&self, agent: &Agent, body: CallBody) -> Result<Reply, Reply> {
        self.recent.count(agent.token_hash)?;
        let call = Call::new(agent.caller(&body)?, body)?;
        if self.recent.is_id_in_use(&call) {
            return Err(id_in_use());
        }
        let began = Instant::now();
        let mut deadlines =
            Deadlines { for_human: began + call.wait(), for_machine: None, has_waited_for_human: false };
        let reply = self.take_steps(agent, Attempt::new(call, Uuid::new_v4()), &mut deadlines).await;
        if !deadlines.has_waited_for_human {
            self.metrics.time(began.elapsed());
        }
        reply
    }

    async fn take_steps(&self, agent: &Agent, mut attempt: Attempt, deadlines: &mut Deadlines) -> Result<Reply, Reply> {
        let (began, parties) = (Instant::now(), Subject::parties(attempt.call().parties()));
        let mut writes = 0;
        while writes < MOST_WRITES {
            let (step, answered, decided) = {
                let view = self.live.read_current(TOPICS).map_err(Reply::unavailable)?;
                agent_in(&view, agent.token_hash)?;
                check_has_policy(&view)?;
                let step = self.next_step(&mut attempt, &view);
                let awaited = if let Step::Wait { escalation, .. } = step { escalation } else { EscalationId::MIN };
                (step, self.wakers.changed(parties), self.wakers.changed(awaited))
            };
            match step {
                Step::Raise(requests) => self.raise(&requests).await?,
                Step::Spend(spend) => self.spend(&spend, began).await?,
                Step::Wait { escalation, for_human } => {
                    let until = deadlines.of_wait(for_human);
                    let mut is_stopping = self.is_stopping.subscribe();
                    if until <= Instant::now() || (for_human && *is_stopping.borrow()) {
                        return Ok(self.pending(attempt.call(), escalation, for_human));
                    }
                    deadlines.has_waited_for_human |= for_human;
                    let _waiting = for_human.then(|| self.metrics.waiting());
                    tokio::select! {
                        () = answered => {}
                        () = decided => {}
                        () = sleep_until(until.min(Instant::now() + LOOK_EVERY)) => {}
                        _ = is_stopping.changed() => {}
                    }
                    continue;
                }
                Step::Allow(record) => {
                    self.record(&record).await?;
                    return Ok(Reply::new(Outcome::Allowed, record.reason));
                }
                Step::Deny(denial) => return Ok(self.deny(&attempt, Outcome::Denied, denial.reason).await),
                Step::TooManyWaiting => {
                    let reason =
                        format!("At most {} of this agent's requests may wait for its owner.", self.limits.max_waiting);
                    return Ok(self.deny(&attempt, Outcome::Limited, reason).await);
                }
                Step::IdInUse => return Err(id_in_use()),
            }
            writes += 1;
        }
        Ok(self.deny(&attempt, Outcome::Unavailable, "No grant for this call could be spent. Try again.".into()).await)
    }

    fn next_step(&self, attempt: &mut Attempt, view: &View) -> Step {
        let circumstances = view.circumstances(attempt.call().parties(), now());
        let unread = self.unread.count(attempt.call().parties(), &view.calls);
        let limits = Limits { max_waiting: self.limits.max_waiting.saturating_sub(unread), ..self.limits };
        let mut step = attempt.next_step(&view.calls, &circumstances, &limits);
        if let Step::Raise(requests) = &step {
            self.unread.add(requests);
        }
        if let Step::Deny(denial) = &mut step
            && let Some(note) = denial.answer.and_then(|answer| view.answer_index.note(answer))
        {
            denial.reason = format!("{} Their note: {note}", denial.reason);
        }
        step
    }

    async fn raise(&self, requests: &[CapabilityRequest]) -> Result<(), Reply> {
        let mut sent = Vec::new();
        for request in requests {
            let record = self.encode(Output::Request(request)).await?;
            let record = record.keyed(format!("{}/{}", request.namespace_id, request.id));
            sent.push(self.writer.send(&self.topics.requested, None, &record));
        }
        for acknowledged in sent {
            acknowledged.await.map_err(unwritten)?;
        }
        Ok(())
    }

    async fn spend(&self, spend: &Spend, began: Instant) -> Result<(), Reply> {
        let record = Record { key: None, ..Record::new("", Some(to_json(spend))) };
        self.writer.send(&self.topics.spends, Some(0), &record).await.map_err(unwritten)?;
        let topics = if began.elapsed() < FRESH_FOR { &[Topic::Spends] } else { TOPICS };
        self.live.catch_up(topics).await.map_err(Reply::unavailable)
    }

    async fn record(&self, record: &GrantUse) -> Result<(), Reply> {
        let encoded = self.encode(Output::Use(record)).await?.keyed(&*record.id);
        self.writer.send(&self.topics.uses, None, &encoded).await.map_err(unwritten)
    }

    /// A denial stands even if it can't be recorded.
    async fn deny(&self, attempt: &Attempt, outcome: Outcome, reason: String) -> Reply {
        let record = attempt.denied(reason, now());
        _ = self.record(&record).await;
        Reply::new(outcome, record.reason)
    }

    /// The first record of a topic may wait for the schema registry, and other calls must go on meanwhile.
    async fn encode(&self, output: Output<'_>) -> Result<Encoded, Reply> {
        let until = Instant::now() + MACHINE_DEADLINE;
        loop {
            match self.codec.encode(output, None) {
                Err(Fault::Wait(..)) if Instant::now() < until => sleep(Duration::from_millis(100)).await,
                encoded => return encoded.map_err(unwritten),
            }
        }
    }

    fn pending(&self, call: &Call, escalation: EscalationId, for_human: bool) -> Reply {
        let reason = if for_human {
            format!("The owner has been asked, as {escalation}. Call again once they have answered.")
        } else {
            self.metrics.undecided.inc();
            format!("The service has not decided {escalation} in time. Call again in a moment.")
        };
        // Other calls may share this request, so the link says which is meant.
        let query = if call.has_parts() { format!("?call={}", call.questions_digest()) } else { String::new() };
        let url = self.review_url.as_ref().map(|site| format!("{site}/requests/{escalation}{query}"));
        Reply { url, ..Reply::new(Outcome::Pending, reason) }
    }
}

impl Deadlines {
    fn of_wait(&mut self, for_human: bool) -> Instant {
        if for_human {
            self.for_machine = None;
            return self.for_human;
        }
        self.for_human.max(*self.for_machine.get_or_insert_with(|| Instant::now() + MACHINE_DEADLINE))
    }
}

fn agent_in(view: &View, token_hash: Digest) -> Result<&Agent, Reply> {
    let unknown = || Reply::rejected(StatusCode::UNAUTHORIZED, "No agent has this token. It may have been removed.");
    view.control.agent_with_token(token_hash).ok_or_else(unknown)
}

/// Only the gate sees a call's mentions, so without the service's prohibitions it would let them through.
fn check_has_policy(view: &View) -> Result<(), Reply> {
    let service_has_some = view.decisions.progress().values().any(|it| it.has_prohibitions);
    if service_has_some && !view.rules.has_prohibitions() {
        return Err(Reply::unavailable("It must be started with the service's --policy, which has prohibitions."));
    }
    Ok(())
}

fn id_in_use() -> Reply {
    let seconds = RETRY_WINDOW.as_secs();
    Reply::rejected(StatusCode::CONFLICT, format!("$.id: was used for other questions in the last {seconds} seconds"))
}

/// The cause may name a broker or the registry, so only the log has it.
fn unwritten(fault: Fault) -> Reply {
    tracing::warn!("{fault}");
    Reply::unavailable("A record could not be written.")
}
