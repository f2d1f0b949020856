//! A consumer's records and events, with the parts that the safe API drops.

use std::time::{Duration, Instant};
use std::{ptr, slice};

use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::message::BorrowedMessage;
use rdkafka::types::RDKafkaErrorCode;

use super::ffi::{NO_ERROR, Owned, millis, owned_text, rd};
use crate::infra::record::{Header, Record};

/// What a consumer has to hand out.
pub enum Fetched {
    Record(Record),
    /// A partition holds nothing more below `offset`. The safe API leaves the offset out.
    End {
        partition: i32,
        offset: i64,
    },
    /// The client's context has been told the reason.
    Failure(RDKafkaErrorCode),
}

/// Waits at most `wait` for the next of these. The consumer must not have joined a group.
pub fn fetch<C: ClientContext>(consumer: &Client<C>, wait: Duration) -> Option<Fetched> {
    let deadline = Instant::now() + wait;
    // SAFETY: the client is live, and outlives its queue and each event. Only an event's own accessors are used.
    unsafe {
        let queue = Owned(rd::rd_kafka_queue_get_consumer(consumer.native_ptr()), rd::rd_kafka_queue_destroy);
        while !queue.0.is_null() {
            let wait = millis(deadline.saturating_duration_since(Instant::now()));
            let event = Owned(rd::rd_kafka_queue_poll(queue.0, wait), rd::rd_kafka_event_destroy);
            if event.0.is_null() {
                break;
            }
            match rd::rd_kafka_event_type(event.0) {
                rd::RD_KAFKA_EVENT_FETCH => {
                    let message = rd::rd_kafka_event_message_next(event.0).as_ref()?;
                    return Some(Fetched::Record(copy(message)));
                }
                rd::RD_KAFKA_EVENT_ERROR => return Some(end_or_failure(consumer, event.0)),
                rd::RD_KAFKA_EVENT_LOG => log(consumer, event.0),
                _ => {}
            }
        }
    }
    None
}

/// Copies a message. The safe API panics on a header whose name is not UTF-8.
pub fn to_record(message: &BorrowedMessage) -> Record {
    // SAFETY: the message is live for as long as it is borrowed.
    unsafe { copy(&*message.ptr()) }
}

/// # Safety
/// `message` is librdkafka's own, and live.
unsafe fn copy(message: &rd::rd_kafka_message_t) -> Record {
    // SAFETY: the message owns its key, value and headers, and each is copied out at once.
    unsafe {
        let bytes = |start: *const u8, size| (!start.is_null()).then(|| slice::from_raw_parts(start, size));
        let (mut headers, mut list) = (Vec::new(), ptr::null_mut());
        if rd::rd_kafka_message_headers(message, &mut list) == NO_ERROR {
            let (mut name, mut value, mut size) = (ptr::null(), ptr::null(), 0);
            while rd::rd_kafka_header_get_all(list, headers.len(), &mut name, &mut value, &mut size) == NO_ERROR {
                headers
                    .push(Header { name: owned_text(name).into(), value: bytes(value.cast(), size).map(Into::into) });
            }
        }
        Record {
            partition: message.partition,
            offset: message.offset,
            timestamp: Some(rd::rd_kafka_message_timestamp(message, ptr::null_mut())).filter(|&millis| millis != -1),
            key: bytes(message.key.cast(), message.key_len).map(<[u8]>::to_vec),
            value: bytes(message.payload.cast(), message.len).map(<[u8]>::to_vec),
            headers,
        }
    }
}

/// # Safety
/// `event` is a live error event.
unsafe fn end_or_failure<C: ClientContext>(consumer: &Client<C>, event: *mut rd::rd_kafka_event_t) -> Fetched {
    // SAFETY: by the caller's promise. The partition is a copy, and ours to free.
    unsafe {
        let code = rd::rd_kafka_event_error(event).into();
        let place = Owned(rd::rd_kafka_event_topic_partition(event), rd::rd_kafka_topic_partition_destroy);
        if let (RDKafkaErrorCode::PartitionEOF, Some(place)) = (code, place.0.as_ref()) {
            return Fetched::End { partition: place.partition, offset: place.offset };
        }
        consumer.context().error(KafkaError::Global(code), owned_text(rd::rd_kafka_event_error_string(event)).trim());
        Fetched::Failure(code)
    }
}

/// # Safety
/// `event` is a live log event.
unsafe fn log<C: ClientContext>(consumer: &Client<C>, event: *mut rd::rd_kafka_event_t) {
    let (mut facility, mut message, mut level) = (ptr::null(), ptr::null(), 0);
    // SAFETY: by the caller's promise. Both texts belong to the event.
    unsafe {
        rd::rd_kafka_event_log(event, &mut facility, &mut message, &mut level);
        consumer.context().log(RDKafkaLogLevel::Debug, owned_text(facility).trim(), owned_text(message).trim());
    }
}
