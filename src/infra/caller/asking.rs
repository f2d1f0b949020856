//! Takes one tool call to its decision.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use precedent::contract::to_json;
use precedent::tools::{Asks, Unaskable};
use serde::Serialize;
use uuid::Uuid;

use super::gate_client::{GateClient, Outcome, Reply};
use super::settings::CallerSettings;

/// How long a decision may take beyond the wait for a human.
pub const GRACE: Duration = Duration::from_secs(10);
/// The same for one request. It is shorter, so that a silent gate is named as the cause.
const REPLY_GRACE: Duration = Duration::from_secs(9);
/// A long wait is a row of short ones, so that no load balancer cuts it and a cancelled call soon stops asking.
const LONGEST_REQUEST: Duration = Duration::from_secs(5);
/// A gate that is stopping replies at once.
const SHORTEST_REQUEST: Duration = Duration::from_millis(200);
const MOST_CHANGES: usize = 3;

#[derive(Debug)]
pub enum Decision {
    /// The tool touches nothing.
    NotAsked,
    Allowed,
    /// With what to tell the agent.
    Stopped(String),
}

impl Decision {
    pub fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Stopped(format!("This call did not run, because the gate could not be asked: {cause:#}"))
    }

    fn denied(reason: impl std::fmt::Display) -> Self {
        Self::Stopped(format!("The gate denied this call. {reason}"))
    }

    fn waiting(Reply { reason, url, .. }: Reply) -> Self {
        let place = url.map(|url| format!(" They can answer at {url}")).unwrap_or_default();
        Self::Stopped(format!("This call did not run, and is still waiting. {reason}{place}"))
    }
}

/// The body of a request that waits for up to `wait`.
pub fn call_body(id: Uuid, asks: &Asks, wait: Duration) -> Vec<u8> {
    #[derive(Serialize)]
    struct Body<'a> {
        id: Uuid,
        wait: f64,
        #[serde(flatten)]
        asks: &'a Asks,
    }
    to_json(&Body { id, wait: wait.min(LONGEST_REQUEST).as_secs_f64(), asks })
}

/// `map` looks at the disk afresh each time. The call is allowed only if it asks the same after the reply as before.
pub fn ask(
    settings: &CallerSettings,
    map: impl Fn() -> Result<Asks, Unaskable>,
    is_wanted: impl Fn() -> bool,
) -> Decision {
    try_to_ask(settings, map, is_wanted).unwrap_or_else(|error| match error.downcast::<Unaskable>() {
        Ok(unaskable) => Decision::denied(unaskable),
        Err(error) => Decision::failed(error),
    })
}

fn try_to_ask(
    settings: &CallerSettings,
    map: impl Fn() -> Result<Asks, Unaskable>,
    is_wanted: impl Fn() -> bool,
) -> Result<Decision> {
    let until = Instant::now() + settings.wait;
    let (mut id, mut asks) = (Uuid::new_v4(), map()?);
    if asks.questions.is_empty() {
        return Ok(Decision::NotAsked);
    }
    let gate = GateClient::new(settings)?;
    let mut changes = 0;
    while is_wanted() {
        let began = Instant::now();
        let wait = until.saturating_duration_since(began).min(LONGEST_REQUEST);
        let within = (until + REPLY_GRACE).checked_duration_since(began).context("it took too long")?;
        let reply = gate.call(&call_body(id, &asks, wait), within.min(wait + REPLY_GRACE))?;
        match reply.outcome {
            Outcome::Denied => return Ok(Decision::denied(reply.reason)),
            Outcome::Pending if until <= Instant::now() => return Ok(Decision::waiting(reply)),
            Outcome::Pending => std::thread::sleep(SHORTEST_REQUEST.saturating_sub(began.elapsed())),
            Outcome::Allowed => {}
        }
        let asks_now = map()?;
        if reply.outcome == Outcome::Allowed {
            if asks_now == asks {
                return Ok(Decision::Allowed);
            }
            changes += 1;
            if changes == MOST_CHANGES {
                return Ok(Decision::denied("The files that it names keep changing. Call again."));
            }
        }
        // With the same id, other mentions are judged and nothing more is spent.
        if asks_now.questions != asks.questions {
            id = Uuid::new_v4();
        }
        asks = asks_now;
    }
    Ok(Decision::Stopped("This call was cancelled.".into()))
}
