//! The demo's broker.

use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, Producer};

use super::ffi::{c_string, owned_text, rd};
use crate::infra::fault::Fault;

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
