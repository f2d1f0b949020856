//! The review page, in headless Chromium, with real Kafka and a real OpenID Connect provider.

mod agents;
mod answering;
mod guards;
pub mod lasting;
mod mirroring;
mod overseeing;
mod sessions;
