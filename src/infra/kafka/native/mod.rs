//! The librdkafka calls that have no safe wrapper. All of the crate's `unsafe` is here.
#![expect(unsafe_code, reason = "see the module's docs")]

mod admin;
mod embedded;
mod events;
mod ffi;
mod tokens;

use std::time::Duration;

pub(super) use admin::{AdminReply, BrokerAnswer, Description, NewTopic, Rejection, Requests};
pub use embedded::EmbeddedBroker;
pub(super) use events::{Fetched, fetch, to_record};
use ffi::{NO_ERROR, Owned, c_string, millis, rd};
use rdkafka::ClientContext;
use rdkafka::client::Client;
pub(super) use tokens::{HasHandle, Supplied, Token, supply};

/// Whether everything was delivered in time. The safe `flush` always sleeps 100 ms.
pub(super) fn flush<C: ClientContext>(producer: &Client<C>, timeout: Duration) -> bool {
    // SAFETY: the client is live for the call.
    unsafe { rd::rd_kafka_flush(producer.native_ptr(), millis(timeout)) == NO_ERROR }
}

/// The consumer's group generation, negative while it has none.
pub(super) fn generation<C: ClientContext>(consumer: &Client<C>) -> i32 {
    // SAFETY: the client is live, and the metadata is read only if there is any.
    unsafe {
        let metadata = rd::rd_kafka_consumer_group_metadata(consumer.native_ptr());
        let metadata = Owned(metadata, rd::rd_kafka_consumer_group_metadata_destroy);
        if metadata.0.is_null() { -1 } else { rd::rd_kafka_consumer_group_metadata_generation_id(metadata.0) }
    }
}

/// The high watermark that came with the consumer's last fetch of a partition.
pub(super) fn last_fetched_end<C: ClientContext>(consumer: &Client<C>, topic: &str, partition: i32) -> Option<i64> {
    let (topic, mut start, mut end) = (c_string(topic).ok()?, 0, 0);
    // SAFETY: the client, the name and both outputs are live for the call.
    let result = unsafe {
        rd::rd_kafka_get_watermark_offsets(consumer.native_ptr(), topic.as_ptr(), partition, &mut start, &mut end)
    };
    (result == NO_ERROR && end >= 0).then_some(end)
}
