//! The demo: the real service on an embedded broker, and a story told from what it publishes.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Result, anyhow};
use precedent::matcher::Builtin;
use strum::VariantArray;

use super::client::DemoClient;
use super::{samples, story};
use crate::apps::proposer;
use crate::apps::service;
use crate::apps::web::{self, SignIn};
use crate::infra::config::Config;
use crate::infra::kafka::{EmbeddedBroker, KafkaConfig};
use crate::infra::matchers::MatcherSet;
use crate::infra::telemetry::Telemetry;
use crate::infra::terminal;
use crate::infra::worker::Signals;

/// Tells the story. With `serve`, runs the built-in matchers and the review page too, and reports
/// what else is decided until interrupted.
pub fn run(serve: bool) -> Result<()> {
    let state = tempfile::tempdir()?;
    let mut config =
        Config { state_dir: state.path().join("run"), kafka: KafkaConfig::embedded(), ..Config::default() };
    config.topics.verdicts = Some("escalation.verdicts".into());
    let broker = EmbeddedBroker::start(config.topics.all().map(|(_, name)| name))?;
    config.brokers = Some(broker.address().to_owned());
    let listener = serve.then(|| samples::open(&mut config, state.path())).transpose()?;

    let telemetry = Arc::new(Telemetry::new()?);
    let signals = Signals::default();
    std::thread::scope(|scope| {
        let service = scope.spawn(|| service::run(&config, &telemetry, &signals));
        let matchers = serve.then(|| scope.spawn(|| match_requests(&config, &state.path().join("match"), &signals)));
        let sign_in = SignIn::Samples(samples::REVIEWERS);
        let pages = listener.map(|listener| scope.spawn(|| web::run(&config, listener, sign_in, &signals)));
        let told = perform(&config, serve);
        signals.stop.store(true, Ordering::Relaxed);
        service.join().map_err(|_| anyhow!("the service panicked"))??;
        matchers.map_or(Ok(()), |matchers| matchers.join().map_err(|_| anyhow!("the matchers panicked"))?)?;
        pages.map_or(Ok(()), |pages| pages.join().map_err(|_| anyhow!("the review page panicked"))?)?;
        told
    })
}

fn match_requests(config: &Config, state_dir: &Path, signals: &Signals) -> Result<()> {
    let matchers = MatcherSet::new(Builtin::VARIANTS.to_vec(), None);
    let config = Config { group: matchers.group(&config.group), state_dir: state_dir.to_owned(), ..config.clone() };
    Ok(proposer::run_matchers(&config, matchers, &Telemetry::new()?, signals)?)
}

fn perform(config: &Config, serve: bool) -> Result<()> {
    let mut client = DemoClient::new(config)?;
    story::tell(&mut client)?;
    let mut out = terminal::stdout();
    if !serve {
        writeln!(out, "\nTo answer requests in a browser, or send records of your own: precedent demo --serve")?;
        return Ok(());
    }
    samples::publish(&mut client)?;
    let (brokers, topics) = (config.brokers.as_deref().unwrap_or_default(), &config.topics);
    writeln!(out, "\nThe broker is listening on {brokers}. Ctrl-C stops it.")?;
    writeln!(out, "Write answers to {}, and proposals of your own to {}.", topics.resolved, topics.proposals)?;
    writeln!(out, "The built-in matchers are running, so a bare request is enough. Try:\n")?;
    writeln!(out, "  echo '{}' | kcat -P -b {brokers} -t {}\n", story::sample_request(), topics.requested)?;
    writeln!(out, "Agents are waiting for an answer, and ask again each minute. Open the review page:\n")?;
    writeln!(out, "  {}\n", config.review.url.as_deref().unwrap_or_default())?;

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
