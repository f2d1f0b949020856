//! The demo: the real service on an embedded broker, and a story told from what it publishes.

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Result, anyhow};
use precedent::matcher::Builtin;
use strum::VariantArray;
use uuid::Uuid;

use super::client::DemoClient;
use super::{samples, story};
use crate::apps::gate;
use crate::apps::proposer;
use crate::apps::service;
use crate::apps::web::{self, SignIn};
use crate::infra::config::Config;
use crate::infra::kafka::{EmbeddedBroker, KafkaConfig};
use crate::infra::matchers::MatcherSet;
use crate::infra::sample_call::sample_call;
use crate::infra::telemetry::Telemetry;
use crate::infra::terminal;
use crate::infra::worker::Signals;

pub struct Listeners {
    pub page: TcpListener,
    pub gate: TcpListener,
}

/// Tells the story. With `listeners`, runs the built-in matchers, the review page and the gate too, and reports
/// what else is decided until interrupted.
pub fn run(listeners: Option<Listeners>) -> Result<()> {
    let state = tempfile::tempdir()?;
    let mut config =
        Config { state_dir: state.path().join("run"), kafka: KafkaConfig::embedded(), ..Config::default() };
    config.topics.verdicts = Some("escalation.verdicts".into());
    let broker = EmbeddedBroker::start(config.topics.all().map(|(_, name)| name))?;
    config.brokers = Some(broker.address().to_owned());
    let (serve, key) = (listeners.is_some(), Uuid::new_v4());
    if let Some(Listeners { page, gate }) = &listeners {
        config.gate.listen = gate.local_addr()?;
        samples::set_up_page(&mut config, page.local_addr()?, state.path())?;
    }

    let telemetry = Arc::new(Telemetry::new()?);
    let (config, signals) = (&config, &Signals::default());
    std::thread::scope(|scope| {
        let mut threads = vec![("service", scope.spawn(|| Ok(service::run(config, &telemetry, signals)?)))];
        if let Some(Listeners { page, gate }) = listeners {
            let sign_in = SignIn::Samples { reviewers: samples::REVIEWERS, key };
            threads.extend([
                ("matchers", scope.spawn(|| match_requests(config, &state.path().join("match"), signals))),
                ("review page", scope.spawn(move || web::run(config, page, sign_in, signals))),
                ("gate", scope.spawn(move || gate::run(config, gate, signals))),
            ]);
        }
        let told = perform(config, serve, key);
        signals.stop.store(true, Ordering::Relaxed);
        for (name, thread) in threads {
            thread.join().map_err(|_| anyhow!("the {name} panicked"))??;
        }
        told
    })
}

fn match_requests(config: &Config, state_dir: &Path, signals: &Signals) -> Result<()> {
    let matchers = MatcherSet::new(Builtin::VARIANTS.to_vec(), None);
    let config = Config { group: matchers.group(&config.group), state_dir: state_dir.to_owned(), ..config.clone() };
    Ok(proposer::run_matchers(&config, matchers, &Telemetry::new()?, signals)?)
}

fn perform(config: &Config, serve: bool, key: Uuid) -> Result<()> {
    let mut client = DemoClient::new(config)?;
    story::tell(&mut client)?;
    let mut out = terminal::stdout();
    if !serve {
        writeln!(out, "\nTo answer requests in a browser, or send records of your own: precedent demo --serve")?;
        return Ok(());
    }
    samples::publish(&mut client)?;
    let token = samples::add_gate_agent(&client, config)?;
    let (brokers, topics) = (config.brokers.as_deref().unwrap_or_default(), &config.topics);
    writeln!(out, "\nThe broker is listening on {brokers}. Ctrl-C stops it.")?;
    writeln!(out, "Write answers to {}, and proposals of your own to {}.", topics.resolved, topics.proposals)?;
    writeln!(out, "The built-in matchers are running, so a bare request is enough. Try:\n")?;
    writeln!(out, "  echo '{}' | kcat -P -b {brokers} -t {}\n", story::sample_request(), topics.requested)?;
    writeln!(out, "Agents are waiting for an answer, and ask again each minute. Open the review page:\n")?;
    writeln!(out, "  {}/sign-in?key={}\n", config.review.url.as_deref().unwrap_or_default(), key.simple())?;
    writeln!(out, "To be an agent yourself, ask the gate. Ann has approved reading files/reports, so it allows:\n")?;
    writeln!(out, "  {}\n", sample_call(&config.gate, &token))?;
    writeln!(out, "Ask for another folder, and the call waits for her on the page. Once she approves, ask again.\n")?;

    let mut asked = Instant::now();
    let mut go_on = || {
        if asked.elapsed() >= samples::ASK_EVERY {
            samples::ask_again(&client)?;
            asked = Instant::now();
        }
        client.report_news()
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        tokio::select! {
            biased;
            interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
            failed = async { loop { go_on()?; tokio::task::yield_now().await } } => failed,
        }
    })
}
