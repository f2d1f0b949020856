//! The librdkafka calls that have no safe wrapper. All of the crate's `unsafe` is here.
#![expect(unsafe_code, reason = "see the module's docs")]

mod admin;
mod embedded;
mod events;

use std::ffi::{CStr, CString, c_char};
use std::time::Duration;

pub(super) use admin::{AdminReply, Description, NewTopic, Rejection, Requests};
pub use embedded::EmbeddedBroker;
pub(super) use events::{Fetched, fetch, to_record};
use rdkafka::ClientContext;
use rdkafka::bindings as rd;
use rdkafka::client::Client;
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;

use crate::infra::fault::Fault;

/// A pointer from librdkafka and the function that frees it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the pointer is ours alone, and was paired with its own destructor.
            unsafe { self.1(self.0) }
        }
    }
}

/// # Safety
/// `text` is null or a live C string.
unsafe fn owned_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: by the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

fn c_string(text: &str) -> Result<CString, Fault> {
    CString::new(text).map_err(|_| Fault::Stop(format!("{text:?} is not a topic name")))
}

fn millis(timeout: Duration) -> i32 {
    timeout.as_millis().try_into().unwrap_or(i32::MAX)
}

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
