//! Running an HTTP server beside the threads that feed it.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use anyhow::{Result, anyhow};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;

use super::Signals;

const WATCH_EVERY: Duration = Duration::from_millis(50);
/// Lets the requests that are under way get their replies.
const DRAIN_FOR: Duration = Duration::from_secs(5);
/// A connection that sends no request for this long is closed. It is longer than load balancers keep an idle one.
const IDLE_FOR: Duration = Duration::from_secs(75);
const BACKLOG: i32 = 4096;

/// Serves until it is told to stop, and then calls `on_stop`. Connections past `max_connections` wait to be accepted.
pub fn serve(
    listener: TcpListener,
    routes: axum::Router,
    max_connections: usize,
    signals: &Signals,
    on_stop: impl FnOnce(),
) -> Result<()> {
    listener.set_nonblocking(true)?;
    // The standard library's backlog is 128, and a client whose connection does not fit tries again a second later.
    socket2::SockRef::from(&listener).listen(BACKLOG)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let (listener, connections) = (tokio::net::TcpListener::from_std(listener)?, GracefulShutdown::new());
        tokio::select! {
            _ = accept(listener, routes, max_connections, IDLE_FOR, &connections) => {}
            () = stopped(signals) => {}
        }
        on_stop();
        _ = tokio::time::timeout(DRAIN_FOR, connections.shutdown()).await;
        Ok(())
    });
    runtime.shutdown_background();
    served
}

async fn accept(
    mut listener: tokio::net::TcpListener,
    routes: axum::Router,
    most: usize,
    idle_for: Duration,
    all: &GracefulShutdown,
) {
    let room = Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
    while let Ok(place) = Arc::clone(&room).acquire_owned().await {
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        _ = stream.set_nodelay(true);
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(idle_for);
        let connection =
            all.watch(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone())));
        tokio::spawn(async move {
            _ = connection.await;
            drop(place);
        });
    }
}

async fn stopped(signals: &Signals) {
    while !signals.stop.load(Ordering::Relaxed) {
        tokio::time::sleep(WATCH_EVERY).await;
    }
}

/// Stops them all as soon as one has ended, and returns the first failure.
pub fn run_together(threads: Vec<ScopedJoinHandle<Result<()>>>, signals: &Signals) -> Result<()> {
    while !threads.iter().any(ScopedJoinHandle::is_finished) {
        std::thread::sleep(WATCH_EVERY);
    }
    signals.stop.store(true, Ordering::Relaxed);
    threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn idle_connections_are_closed_and_make_room() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, all) = (listener.local_addr().unwrap(), GracefulShutdown::new());
        let clients = tokio::task::spawn_blocking(move || {
            let [_idle, _also_idle, mut last] = [(); 3].map(|()| TcpStream::connect(address).unwrap());
            last.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            last.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
            let mut reply = String::new();
            last.read_to_string(&mut reply).unwrap();
            reply
        });
        tokio::select! {
            () = accept(listener, axum::Router::new(), 2, Duration::from_secs(1), &all) => panic!("it stopped"),
            reply = clients => assert!(reply.unwrap().contains("404")),
        }
    }
}
