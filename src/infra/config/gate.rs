//! The `[gate]` section: the settings of `precedent gate`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateConfig {
    pub listen: SocketAddr,
    /// Where agents reach it.
    pub url: Option<String>,
    /// How long a request, and so its grant, lasts.
    #[serde(with = "humantime_serde")]
    pub request_lifetime: Duration,
    /// Of one agent's requests, for one owner.
    pub max_waiting: usize,
    /// Of one token, on one replica.
    pub max_calls_per_second: u32,
    pub max_connections: usize,
}

impl Default for GateConfig {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8090).into(),
            url: None,
            request_lifetime: Duration::from_secs(3600),
            max_waiting: 200,
            max_calls_per_second: 1000,
            max_connections: 10_000,
        }
    }
}
