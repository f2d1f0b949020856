//! Admin requests to chosen brokers. The safe API has no topic id, and drops a broker's reason for a refusal.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::ptr;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::types::RDKafkaErrorCode;

use super::ffi::{NO_ERROR, Owned, c_string, millis, owned_text, rd};
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::TopicInfo;

/// What one broker knows of a topic.
pub struct Description {
    pub topic: TopicInfo,
    /// Each partition's leader, if it has one.
    pub leaders: BTreeMap<i32, Option<i32>>,
    /// The brokers that are in sync for any partition.
    pub in_sync: BTreeSet<i32>,
    /// The fewest replicas that any partition has.
    pub replicas: usize,
}

pub struct NewTopic<'a> {
    pub name: &'a str,
    pub partitions: i32,
    pub replicas: i32,
    pub settings: Vec<(&'a str, &'a str)>,
}

/// A broker's refusal, in its own words.
pub struct Rejection {
    pub code: RDKafkaErrorCode,
    pub reason: String,
}

/// What a broker that was reached made of a request.
pub type BrokerAnswer<T> = Result<T, Rejection>;

/// Requests that are under way. Dropping it abandons them.
pub struct Requests<'a> {
    client: *mut rd::rd_kafka_t,
    replies: Owned<rd::rd_kafka_queue_t>,
    deadline: Instant,
    _client: PhantomData<&'a ()>,
}

/// The answer to one of [`Requests`].
pub struct AdminReply<'a> {
    event: Owned<rd::rd_kafka_event_t>,
    _client: PhantomData<&'a ()>,
}

impl<'a> Requests<'a> {
    /// Each request fails if it is unanswered at `deadline`.
    pub fn new<C: ClientContext>(client: &'a Client<C>, deadline: Instant) -> Self {
        let client = client.native_ptr();
        // SAFETY: the client outlives the queue, by `'a`.
        let replies = Owned(unsafe { rd::rd_kafka_queue_new(client) }, rd::rd_kafka_queue_destroy);
        Self { client, replies, deadline, _client: PhantomData }
    }

    pub fn describe_topics(&self, broker: i32, names: &[&str]) -> Result<(), Fault> {
        let names = names.iter().map(|name| c_string(name)).collect::<Result<Vec<_>, _>>()?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: librdkafka copies the names and the options.
        unsafe {
            let topics = rd::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let topics = Owned(topics, rd::rd_kafka_TopicCollection_destroy);
            rd::rd_kafka_DescribeTopics(self.client, topics.0, self.options(Some(broker)).0, self.replies.0);
        }
        Ok(())
    }

    pub fn describe_settings(&self, broker: i32, topics: &[&str]) -> Result<(), Fault> {
        let resource = |topic: &&str| {
            let (kind, name) = (rd::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC, c_string(topic)?);
            // SAFETY: librdkafka copies the name. The resource is null if that is empty.
            let new = Owned(
                unsafe { rd::rd_kafka_ConfigResource_new(kind, name.as_ptr()) },
                rd::rd_kafka_ConfigResource_destroy,
            );
            if new.0.is_null() { Err(Fault::Stop("a topic's name is empty".into())) } else { Ok(new) }
        };
        let resources = topics.iter().map(resource).collect::<Result<Vec<_>, _>>()?;
        let mut pointers: Vec<_> = resources.iter().map(|resource| resource.0).collect();
        let options = self.options(Some(broker));
        // SAFETY: librdkafka copies the resources and the options.
        unsafe {
            rd::rd_kafka_DescribeConfigs(self.client, pointers.as_mut_ptr(), pointers.len(), options.0, self.replies.0)
        };
        Ok(())
    }

    /// It goes to the group's coordinator.
    pub fn describe_group(&self, group: &str) -> Result<(), Fault> {
        let name = c_string(group)?;
        // SAFETY: librdkafka copies the name and the options.
        unsafe {
            rd::rd_kafka_DescribeConsumerGroups(
                self.client,
                &mut name.as_ptr(),
                1,
                self.options(None).0,
                self.replies.0,
            )
        };
        Ok(())
    }

    /// A `broker` of `None` is the controller.
    pub fn create_topic(&self, broker: Option<i32>, topic: &NewTopic) -> Result<(), Fault> {
        let (name, mut cause) = (c_string(topic.name)?, [0; 256]);
        // SAFETY: librdkafka copies the texts, the topic and the options, and ends `cause` with a zero.
        unsafe {
            let new = rd::rd_kafka_NewTopic_new(
                name.as_ptr(),
                topic.partitions,
                topic.replicas,
                cause.as_mut_ptr(),
                cause.len(),
            );
            let mut new = Owned(new, rd::rd_kafka_NewTopic_destroy);
            if new.0.is_null() {
                return Err(Fault::Stop(format!("can't create {}: {}", topic.name, owned_text(cause.as_ptr()))));
            }
            for (setting, value) in &topic.settings {
                rd::rd_kafka_NewTopic_set_config(new.0, c_string(setting)?.as_ptr(), c_string(value)?.as_ptr());
            }
            rd::rd_kafka_CreateTopics(self.client, &mut new.0, 1, self.options(broker).0, self.replies.0);
        }
        Ok(())
    }

    /// The reply to the only request.
    pub fn only_reply(&self) -> Result<AdminReply<'a>, Fault> {
        self.reply(self.deadline).ok_or_else(|| Stall::Broker.because("timed out"))
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// The next reply, if one comes before `until` and the deadline.
    pub fn reply(&self, until: Instant) -> Option<AdminReply<'a>> {
        let wait = until.min(self.deadline).saturating_duration_since(Instant::now()) + Duration::from_millis(1);
        // SAFETY: the queue is live, and the event is ours to free.
        let event = Owned(unsafe { rd::rd_kafka_queue_poll(self.replies.0, millis(wait)) }, rd::rd_kafka_event_destroy);
        (!event.0.is_null()).then_some(AdminReply { event, _client: PhantomData })
    }

    fn options(&self, broker: Option<i32>) -> Owned<rd::rd_kafka_AdminOptions_t> {
        let timeout = millis(self.deadline.saturating_duration_since(Instant::now()));
        // SAFETY: the client is live. The opaque pointer is only ever read as a number.
        unsafe {
            let options = rd::rd_kafka_AdminOptions_new(self.client, rd::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY);
            rd::rd_kafka_AdminOptions_set_request_timeout(options, timeout, ptr::null_mut(), 0);
            rd::rd_kafka_AdminOptions_set_operation_timeout(options, timeout, ptr::null_mut(), 0);
            if let Some(broker) = broker {
                rd::rd_kafka_AdminOptions_set_broker(options, broker, ptr::null_mut(), 0);
                rd::rd_kafka_AdminOptions_set_opaque(options, ptr::without_provenance_mut(broker as usize));
            }
            Owned(options, rd::rd_kafka_AdminOptions_destroy)
        }
    }
}

impl AdminReply<'_> {
    /// The broker that was asked.
    pub fn broker(&self) -> i32 {
        // SAFETY: the event is live.
        unsafe { rd::rd_kafka_event_opaque(self.event.0) }.addr() as i32
    }

    /// The reply to [`Requests::describe_topics`].
    pub fn topics(&self) -> Result<Vec<Description>, Fault> {
        // SAFETY: the descriptions belong to the event, and are copied.
        unsafe {
            let result = self.result(rd::rd_kafka_event_DescribeTopics_result)?;
            list(|count| rd::rd_kafka_DescribeTopics_result_topics(result, count)).map(|it| description(it)).collect()
        }
    }

    /// The reply to [`Requests::describe_settings`], by topic.
    pub fn settings(&self) -> Result<BTreeMap<String, BTreeMap<String, String>>, Fault> {
        let mut by_topic = BTreeMap::new();
        // SAFETY: the resources and their entries belong to the event, and are copied.
        unsafe {
            let result = self.result(rd::rd_kafka_event_DescribeConfigs_result)?;
            for resource in list(|count| rd::rd_kafka_DescribeConfigs_result_resources(result, count)) {
                let topic = owned_text(rd::rd_kafka_ConfigResource_name(resource));
                if rd::rd_kafka_ConfigResource_error(resource) != NO_ERROR {
                    let reason = owned_text(rd::rd_kafka_ConfigResource_error_string(resource));
                    return Err(Stall::Topic.because(format!(
                        "can't read the settings of {topic}, which takes DescribeConfigs on it: {reason}"
                    )));
                }
                let mut settings = BTreeMap::new();
                for entry in list(|count| rd::rd_kafka_ConfigResource_configs(resource, count)) {
                    let value = rd::rd_kafka_ConfigEntry_value(entry);
                    if !value.is_null() {
                        settings.insert(owned_text(rd::rd_kafka_ConfigEntry_name(entry)), owned_text(value));
                    }
                }
                by_topic.insert(topic, settings);
            }
        }
        Ok(by_topic)
    }

    /// The reply to [`Requests::describe_group`]: how many members it has.
    pub fn members(&self) -> Result<BrokerAnswer<usize>, Fault> {
        // SAFETY: the descriptions belong to the event, and are copied.
        unsafe {
            let result = self.result(rd::rd_kafka_event_DescribeConsumerGroups_result)?;
            let members = list(|count| rd::rd_kafka_DescribeConsumerGroups_result_groups(result, count)).map(|group| {
                let error = rd::rd_kafka_ConsumerGroupDescription_error(group);
                if error.is_null() {
                    return Ok(rd::rd_kafka_ConsumerGroupDescription_member_count(group));
                }
                Err(Rejection {
                    code: rd::rd_kafka_error_code(error).into(),
                    reason: owned_text(rd::rd_kafka_error_string(error)),
                })
            });
            Ok(members.sum())
        }
    }

    /// The reply to [`Requests::create_topic`].
    pub fn creation(&self) -> Result<BrokerAnswer<()>, Fault> {
        // SAFETY: the results belong to the event, and are copied.
        unsafe {
            let result = self.result(rd::rd_kafka_event_CreateTopics_result)?;
            Ok(list(|count| rd::rd_kafka_CreateTopics_result_topics(result, count)).try_for_each(|topic| {
                match rd::rd_kafka_topic_result_error(topic) {
                    NO_ERROR => Ok(()),
                    error => Err(Rejection {
                        code: error.into(),
                        reason: owned_text(rd::rd_kafka_topic_result_error_string(topic)),
                    }),
                }
            }))
        }
    }

    fn result<T>(
        &self,
        of_kind: unsafe extern "C" fn(*mut rd::rd_kafka_event_t) -> *const T,
    ) -> Result<*const T, Fault> {
        // SAFETY: the event is live, and `of_kind` gives null for an event of another kind.
        unsafe {
            let result = of_kind(self.event.0);
            if result.is_null() || rd::rd_kafka_event_error(self.event.0) != NO_ERROR {
                return Err(Stall::Broker.because(owned_text(rd::rd_kafka_event_error_string(self.event.0))));
            }
            Ok(result)
        }
    }
}

/// # Safety
/// `get` returns an array that outlives the iterator, and sets its length.
unsafe fn list<T>(get: impl FnOnce(*mut usize) -> *mut *const T) -> impl Iterator<Item = *const T> {
    let mut count = 0;
    let array = get(&mut count);
    // SAFETY: by the caller's promise.
    (0..count).map(move |index| unsafe { *array.add(index) })
}

/// # Safety
/// `topic` belongs to a live event.
unsafe fn description(topic: *const rd::rd_kafka_TopicDescription_t) -> Result<Description, Fault> {
    // SAFETY: by the caller's promise.
    unsafe {
        let name = owned_text(rd::rd_kafka_TopicDescription_name(topic));
        let error = rd::rd_kafka_TopicDescription_error(topic);
        if !error.is_null() {
            let cause = owned_text(rd::rd_kafka_error_string(error));
            let fix = "`precedent topics create` makes missing topics";
            return Err(Stall::Topic.because(format!("can't use the topic {name}: {cause}; {fix}")));
        }
        let (mut leaders, mut in_sync, mut replicas) = (BTreeMap::new(), BTreeSet::new(), usize::MAX);
        for partition in list(|count| rd::rd_kafka_TopicDescription_partitions(topic, count)) {
            let leader = rd::rd_kafka_TopicPartitionInfo_leader(partition);
            let leader = (!leader.is_null()).then(|| rd::rd_kafka_Node_id(leader));
            leaders.insert(rd::rd_kafka_TopicPartitionInfo_partition(partition), leader);
            let nodes = list(|count| rd::rd_kafka_TopicPartitionInfo_isr(partition, count));
            in_sync.extend(nodes.map(|node| rd::rd_kafka_Node_id(node)));
            replicas = replicas.min(list(|count| rd::rd_kafka_TopicPartitionInfo_replicas(partition, count)).count());
        }
        let id = rd::rd_kafka_TopicDescription_topic_id(topic);
        let (high, low) = (rd::rd_kafka_Uuid_most_significant_bits(id), rd::rd_kafka_Uuid_least_significant_bits(id));
        let id = uuid::Uuid::from_u64_pair(high as u64, low as u64);
        Ok(Description { topic: TopicInfo { name, id, partitions: leaders.len() as i32 }, leaders, in_sync, replicas })
    }
}
