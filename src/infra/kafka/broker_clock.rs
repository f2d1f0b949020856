//! This machine's time, for as long as Kafka's clock agrees with it.
//!
//! On a clock that is far ahead, live grants would be forgotten as expired, and so never revoked. Kafka has no request
//! for its time, so a tombstone is written to the control topic, and the broker's timestamp is read from the reply.

use std::time::{Duration, Instant};

use precedent::authority::CLOCK_SKEW;
use precedent::contract::Timestamp;

use super::{Connection, Writer};
use crate::infra::clock::now;
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

const KEY: &str = "clock";
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(5);
/// Where Kafka does not tell its time, ours is trusted once it has gone this long without a jump.
const TRUST_OWN_AFTER: Duration = Duration::from_secs(3600);

/// Asks Kafka at the start, and again only if this machine's time jumps.
pub struct BrokerClock {
    connection: Connection,
    topic: String,
    reading: Option<ClockReading>,
}

struct ClockReading {
    /// `None` if the broker refused our timestamp, without telling its own.
    time: Option<Timestamp>,
    /// False if the topic keeps its writers' timestamps, so that `time` is only our own.
    is_brokers: bool,
    taken: Instant,
}

impl BrokerClock {
    /// `topic` is the control topic.
    pub fn new(connection: &Connection, topic: &str) -> Self {
        Self { connection: connection.clone(), topic: topic.to_owned(), reading: None }
    }

    /// The time, or a wait if it has jumped since Kafka was asked, or is not Kafka's.
    pub fn now(&self) -> Result<Timestamp, Fault> {
        let ours = now();
        let expected = self.reading.as_ref().and_then(|it| Some(it.time?.plus(it.taken.elapsed())));
        let cause = match expected {
            Some(expected) if (expected.minus(CLOCK_SKEW)..=expected.plus(CLOCK_SKEW)).contains(&ours) => {
                return Ok(ours);
            }
            Some(expected) => format!("it should be about {expected}"),
            None => "Kafka does not accept that time".into(),
        };
        Err(Stall::Clock.because(format!("this machine's clock says {ours}, and {cause}")))
    }

    /// Asks Kafka if the time is in doubt, and returns whether it did. A jump may be right, as after a suspension.
    pub fn ask_if_in_doubt(&mut self) -> Result<bool, Fault> {
        if self.now().is_ok() || self.reading.as_ref().is_some_and(|it| it.taken.elapsed() < ASK_AGAIN_AFTER) {
            return Ok(false);
        }
        // Set back, so that the broker's own timestamp can be told from an echo of this one.
        let sent = Some(now().millis() - 1000);
        let record = Record { timestamp: sent, ..Record::new(KEY, None) };
        let stamped = if self.connection.is_embedded {
            Ok(sent)
        } else {
            Writer::write_for_timestamp(&self.connection, &self.topic, &record)
        };
        let stamped = stamped.map_err(|fault| match fault {
            Fault::Wait(_, cause) => Stall::Clock.because(format!("can't ask Kafka for its time: {cause}")),
            stop @ Fault::Stop(_) => stop,
        })?;
        let is_brokers = stamped != sent;
        let time = if is_brokers { stamped.map(Timestamp::from_millis) } else { Some(now()) };
        self.reading = Some(ClockReading { time, is_brokers, taken: Instant::now() });
        Ok(true)
    }

    /// Whether the time is sure enough to forget decisions by, which can't be taken back.
    pub fn is_trusted(&self) -> bool {
        self.reading.as_ref().is_some_and(|it| it.is_brokers || it.taken.elapsed() > TRUST_OWN_AFTER)
    }
}
