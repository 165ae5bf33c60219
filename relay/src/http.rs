//! Serving the metrics, the health check and the subscriptions' counts.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::node::Node;

const MOST_CLIENTS: usize = 64;
const LONGEST_REQUEST: u64 = 16 << 10;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);

/// The status, media type and body for a request line.
async fn respond(
    node: Arc<Node>,
    request: &str,
) -> io::Result<(&'static str, &'static str, String)> {
    let plain = |status, text: &str| (status, "text/plain", format!("{text}\n"));
    Ok(match request.split([' ', '?']).take(2).collect::<Vec<_>>()[..] {
        ["GET", "/metrics"] => (
            "200 OK",
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
            node.metrics.to_text(),
        ),
        ["GET", "/health"] => match node.metrics.ailment() {
            Some(text) => plain("503 Service Unavailable", &text),
            None => plain("200 OK", "ok"),
        },
        ["GET", "/subscriptions"] => {
            // With many subscriptions this takes long enough to hold up messages.
            let as_json =
                move || node.engine.subscription_counts().map(|all| serde_json::to_string(&all));
            match tokio::task::spawn_blocking(as_json).await? {
                Some(json) => ("200 OK", "application/json", json?),
                None => plain("404 Not Found", "set `subscriptions = true` under [counters]"),
            }
        }
        _ => plain("404 Not Found", "try GET /metrics, /health or /subscriptions"),
    })
}

async fn answer(node: Arc<Node>, mut client: TcpStream) -> io::Result<()> {
    let mut lines = BufReader::new((&mut client).take(LONGEST_REQUEST)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    // Closing with headers unread would reset the connection.
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let (status, media, body) = respond(node, &request).await?;
    let length = body.len();
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {media}\r\nContent-Length: {length}\r\n\
             Connection: close\r\n\r\n{body}"
    );
    client.write_all(response.as_bytes()).await
}

/// Starts to listen, and serves for as long as the runtime lives.
pub(crate) async fn serve(address: SocketAddr, node: Arc<Node>) -> Result {
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        Error::setting(format_args!("[relay] `metrics_port`: cannot listen on {address}: {cause}"))
    })?;
    log::info!("metrics at http://{}/metrics", listener.local_addr().unwrap_or(address));
    let seats = Arc::new(Semaphore::new(MOST_CLIENTS));
    tokio::spawn(async move {
        while let Ok(seat) = seats.clone().acquire_owned().await {
            let Ok((client, _)) = listener.accept().await else {
                // Out of descriptors, most likely; trying again at once would spin.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let node = node.clone();
            tokio::spawn(async move {
                _ = tokio::time::timeout(CLIENT_TIMEOUT, answer(node, client)).await;
                drop(seat);
            });
        }
    });
    Ok(())
}
