//! What all calls share.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use precedent::authority::Rules;
use precedent::gate::Limits;
use tokio::sync::watch;

use super::metrics::GateMetrics;
use super::recent::Recent;
use super::unread::UnreadRequests;
use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::kafka::{AsyncWriter, Topic, Topics};
use crate::infra::view::{LiveView, Wakers};

pub(super) const TOPICS: &[Topic] = &[Topic::Control, Topic::Resolved, Topic::Ledger, Topic::Requested, Topic::Spends];

/// The spends topic keeps its records for twice the longest.
const REQUEST_LIFETIMES: std::ops::RangeInclusive<Duration> = Duration::from_secs(30)..=Duration::from_secs(12 * 3600);

pub(super) struct Gate {
    /// Where agents reach it, with no slash at the end.
    pub url: String,
    pub review_url: Option<String>,
    pub topics: Topics,
    pub limits: Limits,
    pub live: LiveView,
    pub wakers: Arc<Wakers>,
    pub codec: Codec,
    pub writer: AsyncWriter,
    pub recent: Recent,
    pub unread: UnreadRequests,
    pub metrics: GateMetrics,
    pub is_stopping: watch::Sender<bool>,
}

impl Gate {
    pub fn new(config: &Config, rules: Rules, address: SocketAddr) -> Result<Self> {
        let settings = &config.gate;
        ensure!(
            REQUEST_LIFETIMES.contains(&settings.request_lifetime),
            "`request_lifetime` in [gate] must be 30s to 12h"
        );
        ensure!(
            settings.max_calls_per_second > 0 && settings.max_connections > 0,
            "`max_calls_per_second` and `max_connections` in [gate] must be at least 1"
        );
        let without_slash = |url: &String| url.trim_end_matches('/').to_owned();
        let wakers = Arc::new(Wakers::default());
        Ok(Self {
            url: settings.url.as_ref().map_or_else(|| format!("http://{address}"), without_slash),
            review_url: config.review.url.as_ref().map(without_slash),
            topics: config.topics.clone(),
            limits: Limits { request_lifetime: settings.request_lifetime, max_waiting: settings.max_waiting },
            live: LiveView::new(TOPICS, &config.topics, rules).for_calls(Arc::clone(&wakers)),
            wakers,
            codec: config.codec()?.without_blocking(),
            writer: AsyncWriter::new(&config.connection()?)?,
            recent: Recent::new(settings.max_calls_per_second),
            unread: UnreadRequests::default(),
            metrics: GateMetrics::new()?,
            is_stopping: watch::Sender::new(false),
        })
    }
}
