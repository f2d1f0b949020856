//! `precedent review`: the web app in which a signed-in human answers.
//!
//! It keeps nothing of its own. Pages are drawn from a live view of the topics, and
//! whatever a person does becomes records on the topics. So a restart loses nothing, and replicas need not meet.
//!
//! | Part | Job |
//! |---|---|
//! | [`topics`] | Which topics must be fresh for what |
//! | [`checks`], [`vouching`] | Whether its settings and its key can be used |
//! | [`session`], [`spellings`] | Whether a person who signed in may still use it, and under which id |
//! | [`view`], [`inbox`], [`calls`], [`search`], [`upkeep`] | What one person may see of the topics |
//! | [`form`], [`picking`] | What they chose |
//! | [`answering`], [`acts`] | The records that a choice amounts to |
//! | [`publishing`], [`tally`] | Sending those, and saying what came of it |
//! | [`agents`], [`oversight`] | Their own agents: which names they may take, what they may do, and stopping one |
//! | [`pages`], [`http`] | The HTML, and the routes and sign-in around it |
//! | [`announcer`] | Telling people that a request waits |

mod acts;
mod agents;
mod announcer;
mod answering;
mod calls;
mod checks;
mod fields;
mod form;
mod http;
mod inbox;
mod metrics;
mod oversight;
mod pages;
mod picking;
mod publishing;
mod search;
mod session;
mod spellings;
mod tally;
mod topics;
mod upkeep;
mod view;
mod vouching;

use std::net::TcpListener;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use announcer::Announcer;
use anyhow::Result;
pub use checks::check_settings;
pub use http::SignIn;
use metrics::PageMetrics;
pub use pages::notices::SampleReviewer;
use precedent::contract::Address;
use precedent::signing::Signer;
use vouching::vouching_key;

use crate::infra::codec::Codec;
use crate::infra::config::{Config, RulesSource};
use crate::infra::kafka::Writer;
use crate::infra::view::LiveView;
use crate::infra::worker::{Signals, run_together, serve};

const MOST_CONNECTIONS: usize = 10_000;

/// What the threads share.
struct ReviewApp {
    config: Config,
    codec: Codec,
    signer: Option<Signer>,
    live: LiveView,
    metrics: PageMetrics,
    /// Held for the whole of an act, so that the next one sees what this one published.
    writer: Mutex<Writer>,
    /// Puts waiting requests to the matchers again.
    request_writer: Mutex<Writer>,
    /// The same as `writer` for adding an agent, which is slower and must not hold up a withdrawal.
    adding_agent: Mutex<()>,
}

impl ReviewApp {
    /// A page as a signed-in person gets it, which says so if any topic is behind.
    fn frame(&self, page: pages::Page, me: &Address) -> axum::response::Response {
        let behind = self.live.check_current(topics::ALL).err();
        let surround = self.view(me, |view| pages::Surround::of(view, behind));
        page.framed(me, surround)
    }
}

/// Serves the pages on `listener` until it is told to stop, or a fault needs an operator.
pub fn run(config: &Config, listener: TcpListener, sign_in: SignIn, signals: &Signals) -> Result<()> {
    let (connection, rules) = (config.connection()?, RulesSource::watch(&config.authority)?);
    let signer = vouching_key(&config.review, rules.current())?;
    let app = Arc::new(ReviewApp {
        config: config.clone(),
        codec: config.codec()?,
        signer,
        live: LiveView::new(&[topics::ALL, topics::FOR_CALLS].concat(), &config.topics, rules.current().clone()),
        writer: Mutex::new(Writer::new(&connection)?),
        request_writer: Mutex::new(Writer::new(&connection)?),
        adding_agent: Mutex::default(),
        metrics: PageMetrics::new()?,
    });
    let routes = http::routes(Arc::clone(&app), sign_in)?;
    let announcer = Announcer::new(&app)?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), listen = %listener.local_addr()?, "starting");

    // A click that is under way at a stop still needs fresh topics, so reading stops after serving.
    let reading_signals = signals.with_own_stop();
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| app.live.run(config, rules, &reading_signals));
        let announcing = announcer.map(|announcer| scope.spawn(|| Ok(announcer.run(signals)?)));
        let serving = scope.spawn(|| {
            let served = serve(listener, routes, MOST_CONNECTIONS, signals, || {});
            reading_signals.stop.store(true, Ordering::Relaxed);
            served
        });
        run_together([reading, serving].into_iter().chain(announcing).collect(), signals)
    })
}
