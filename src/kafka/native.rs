//! The librdkafka calls that have no safe wrapper. All of the crate's `unsafe` is here.
#![expect(unsafe_code, reason = "see the module's docs")]

use std::ffi::{CStr, CString, c_char};
use std::time::Duration;
use std::{ptr, slice};

use rdkafka::bindings as rd;
use rdkafka::client::Client;
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;
use rdkafka::{ClientConfig, ClientContext, Message};

use super::TopicInfo;
use crate::fault::{Fault, Stall};
use crate::record::{Header, Record};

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
/// `text` is a live C string.
unsafe fn owned_text(text: *const c_char) -> String {
    // SAFETY: by the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

fn c_string(text: &str) -> Result<CString, Fault> {
    CString::new(text).map_err(|_| Fault::Stop(format!("{text:?} is not a topic name")))
}

fn millis(timeout: Duration) -> i32 {
    timeout.as_millis().try_into().unwrap_or(i32::MAX)
}

/// Copies a message. The safe API panics on a header whose name is not UTF-8.
pub(super) fn to_record(message: &BorrowedMessage) -> Record {
    let mut headers = Vec::new();
    // SAFETY: the message owns its headers and outlives this block; each is copied out at once.
    unsafe {
        let mut list = ptr::null_mut();
        if rd::rd_kafka_message_headers(message.ptr(), &mut list) == NO_ERROR {
            let (mut name, mut value, mut size) = (ptr::null(), ptr::null(), 0);
            while rd::rd_kafka_header_get_all(list, headers.len(), &mut name, &mut value, &mut size) == NO_ERROR {
                let value = (!value.is_null()).then(|| slice::from_raw_parts(value.cast::<u8>(), size).into());
                headers.push(Header { name: owned_text(name).into(), value });
            }
        }
    }
    Record {
        partition: message.partition(),
        offset: message.offset(),
        timestamp: message.timestamp().to_millis(),
        key: message.key().map(<[u8]>::to_vec),
        value: message.payload().map(<[u8]>::to_vec),
        headers,
    }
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

/// Asks a broker for each topic's id and partition count. The safe API has no topic id.
pub(super) fn describe_topics<C: ClientContext>(
    client: &Client<C>,
    names: &[&str],
    timeout: Duration,
) -> Result<Vec<TopicInfo>, Fault> {
    let c_names = names.iter().map(|name| c_string(name)).collect::<Result<Vec<_>, _>>()?;
    let mut pointers: Vec<_> = c_names.iter().map(|name| name.as_ptr()).collect();
    let client = client.native_ptr();
    // SAFETY: librdkafka copies the names and options. What is read from the result belongs to
    // `event`, which lives to the end of the block, and is copied before then.
    unsafe {
        let topics = rd::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
        let topics = Owned(topics, rd::rd_kafka_TopicCollection_destroy);
        let options = rd::rd_kafka_AdminOptions_new(client, rd::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
        let options = Owned(options, rd::rd_kafka_AdminOptions_destroy);
        rd::rd_kafka_AdminOptions_set_request_timeout(options.0, millis(timeout), ptr::null_mut(), 0);
        let queue = Owned(rd::rd_kafka_queue_new(client), rd::rd_kafka_queue_destroy);
        rd::rd_kafka_DescribeTopics(client, topics.0, options.0, queue.0);

        let event = Owned(rd::rd_kafka_queue_poll(queue.0, millis(timeout * 2)), rd::rd_kafka_event_destroy);
        if event.0.is_null() {
            return Err(Stall::Broker.because("timed out"));
        }
        if rd::rd_kafka_event_error(event.0) != NO_ERROR {
            return Err(Stall::Broker.because(owned_text(rd::rd_kafka_event_error_string(event.0))));
        }
        let mut count = 0;
        let result = rd::rd_kafka_event_DescribeTopics_result(event.0);
        let descriptions = rd::rd_kafka_DescribeTopics_result_topics(result, &mut count);
        (0..count).map(|index| topic_info(*descriptions.add(index))).collect()
    }
}

/// # Safety
/// `description` belongs to a live event.
unsafe fn topic_info(description: *const rd::rd_kafka_TopicDescription_t) -> Result<TopicInfo, Fault> {
    // SAFETY: by the caller's promise.
    unsafe {
        let name = owned_text(rd::rd_kafka_TopicDescription_name(description));
        let error = rd::rd_kafka_TopicDescription_error(description);
        if !error.is_null() {
            let cause = owned_text(rd::rd_kafka_error_string(error));
            let fix = "`precedent topics create` makes missing topics";
            return Err(Stall::Topic.because(format!("can't use the topic {name}: {cause}; {fix}")));
        }
        let id = rd::rd_kafka_TopicDescription_topic_id(description);
        let (high, low) = (rd::rd_kafka_Uuid_most_significant_bits(id), rd::rd_kafka_Uuid_least_significant_bits(id));
        let mut partitions = 0;
        rd::rd_kafka_TopicDescription_partitions(description, &mut partitions);
        Ok(TopicInfo { name, id: uuid::Uuid::from_u64_pair(high as u64, low as u64), partitions: partitions as i32 })
    }
}

/// librdkafka's in-process broker, on a loopback port. It has no compaction and no real transactions.
pub struct EmbeddedBroker {
    address: String,
    _host: BaseProducer,
}

impl EmbeddedBroker {
    /// Starts one with these topics, each of one partition.
    pub fn start<'a>(topics: impl IntoIterator<Item = &'a str>) -> Result<Self, Fault> {
        let host: BaseProducer = ClientConfig::new()
            .set("test.mock.num.brokers", "1")
            .set("log_level", "3")
            .create()
            .map_err(|error| Fault::Stop(format!("can't start the embedded broker: {error}")))?;
        let topics = topics.into_iter().map(c_string).collect::<Result<Vec<_>, _>>()?;
        // SAFETY: `host` owns the cluster, which exists because of `test.mock.num.brokers`.
        let address = unsafe {
            let cluster = rd::rd_kafka_handle_mock_cluster(host.client().native_ptr());
            // Without these, admin calls time out and the first join takes three seconds.
            rd::rd_kafka_mock_set_controller_id(cluster, 1);
            rd::rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0);
            for topic in topics {
                rd::rd_kafka_mock_topic_create(cluster, topic.as_ptr(), 1, 1);
            }
            owned_text(rd::rd_kafka_mock_cluster_bootstraps(cluster))
        };
        Ok(Self { address, _host: host })
    }

    /// Its `host:port`.
    pub fn address(&self) -> &str {
        &self.address
    }
}
