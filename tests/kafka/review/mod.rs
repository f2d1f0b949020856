//! The review page, in headless Chromium, with real Kafka and a real OpenID Connect provider.

mod agents;
mod announcing;
mod answering;
mod calls;
mod guards;
mod lasting;
mod mirroring;
mod moving;
mod overseeing;
mod previews;
mod providers;
mod sessions;
mod statements;
mod widening;
