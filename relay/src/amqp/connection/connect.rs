//! Connections to the broker.
//!
//! The relay opens the socket and does TLS itself, so that [`GuardedSocket`] can stand between those and
//! lapin.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_compat::Compat;
use async_rs::traits::Reactor;
use async_rs::util::RuntimeParts;
use async_rs::{Runtime, Tokio};
use futures_util::Stream;
use lapin::uri::AMQPUri;
use lapin::{AsyncTcpStream, Connection, ConnectionProperties};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::ServerName;
use trommel_message::internal::Escaped;

use crate::amqp::AmqpSettings;
use crate::amqp::connection::error::OrBroker;
use crate::amqp::connection::frames::GuardedSocket;
use crate::amqp::connection::tls::tls;
use crate::amqp::connection::topology::MOST_REMEMBERED;
use crate::amqp::session::AmqpSession;
use crate::error::{Error, Result};
use crate::node::Node;
use crate::settings::Settings;
use crate::transport::{Session, Transport};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A connection that ends when it is dropped, even if the broker has stopped reading from it.
pub(crate) struct Link {
    connection: Connection,
    _socket: HangUp,
}

impl Deref for Link {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

struct HangUp(std::net::TcpStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        _ = self.0.shutdown(Shutdown::Both);
    }
}

/// Where the broker's nodes are, and how to log in.
pub(crate) struct Broker {
    uris: Vec<AMQPUri>,
    /// How many nodes have been tried. The latest is the one in use.
    attempts: AtomicUsize,
    pub settings: AmqpSettings,
    /// Queues that somebody else declared. If one goes, it is meant to.
    foreign_queues: Mutex<HashSet<String>>,
}

impl Transport for Broker {
    fn address(&self) -> String {
        format!("{}:{}", Escaped(&self.uri().authority.host), self.uri().authority.port)
    }

    async fn connect<'n>(&'n self, node: &'n Node) -> Result<impl Session + 'n> {
        self.on_any_node(async || AmqpSession::open(self, node).await).await
    }
}

impl Broker {
    pub fn new(common: &Settings, settings: &AmqpSettings) -> Result<Broker> {
        let parse = |url: &String| {
            // The parser's own text might quote the password.
            let mut uri: AMQPUri = url.parse().map_err(|_| {
                Error::setting(
                    "[relay] `url` is not of the form amqp://user:password@host:port/vhost",
                )
            })?;
            if let Some(password) = common.password()? {
                uri.authority.userinfo.password = password;
            }
            tls(&uri, settings).map(|_| uri)
        };
        let uris = settings.urls.iter().map(parse).collect::<Result<Vec<_>>>()?;
        if uris.iter().any(|uri| uri.vhost != uris[0].vhost) {
            return Err(Error::setting("[relay] `url`: all must name the same virtual host"));
        }
        let (attempts, foreign_queues) = Default::default();
        Ok(Broker { uris, attempts, settings: settings.clone(), foreign_queues })
    }

    /// Tries each node once, starting after the one that was used last.
    pub async fn on_any_node<T>(&self, open: impl AsyncFn() -> Result<T>) -> Result<T> {
        let (mut untried, mut may_pass) = (self.uris.len(), false);
        loop {
            self.attempts.fetch_add(1, Relaxed);
            untried -= 1;
            match open().await {
                Err(cause) if untried > 0 => {
                    log::warn!("{cause}; trying the next address");
                    may_pass |= cause.is_passing();
                }
                Err(cause) if may_pass => return Err(Error::broken(cause)),
                opened => return opened,
            }
        }
    }

    fn uri(&self) -> &AMQPUri {
        &self.uris[self.attempts.load(Relaxed).saturating_sub(1) % self.uris.len()]
    }

    pub fn user(&self) -> &str {
        &self.uri().authority.userinfo.username
    }

    /// Those under which relays publish.
    pub fn logins(&self) -> Vec<String> {
        let own = self.uris.iter().map(|uri| &uri.authority.userinfo.username);
        own.chain(&self.settings.control_logins).cloned().collect()
    }

    pub fn is_foreign(&self, queue: &str) -> bool {
        self.foreign_queues.lock().unwrap_or_else(PoisonError::into_inner).contains(queue)
    }

    pub fn note_foreign(&self, queue: &str) {
        let mut queues = self.foreign_queues.lock().unwrap_or_else(PoisonError::into_inner);
        if queues.len() < MOST_REMEMBERED {
            queues.insert(queue.into());
        }
    }

    pub async fn link(&self, purpose: &str) -> Result<Link> {
        let limit = self.uri().query.connection_timeout().unwrap_or(CONNECT_TIMEOUT);
        let opened = tokio::time::timeout(limit, self.open(purpose)).await;
        opened
            .unwrap_or_else(|_| Err(Error::broken("no answer")))
            .map_err(|cause| cause.about(format_args!("cannot connect to {}", self.address())))
    }

    async fn open(&self, purpose: &str) -> Result<Link> {
        let (socket, _socket) = self.socket().await?;
        let socket = GuardedSocket::new(socket, self.uri().query.frame_max.unwrap_or(0));
        let socket = Mutex::new(Some(Compat::new(socket)));
        let hand_over = async move |_, _| {
            let socket = socket.lock().unwrap_or_else(PoisonError::into_inner).take();
            Ok(AsyncTcpStream::Plain(socket.ok_or(io::Error::from(io::ErrorKind::NotConnected))?))
        };
        let runtime = Runtime::new(RuntimeParts::new(Tokio::current(), Timers(Tokio::current())));
        let name = format!("trommel relay {} ({purpose})", std::process::id());
        let properties = ConnectionProperties::default().with_connection_name(name.into());
        let connection = Connection::connector(self.uri().clone(), runtime, hand_over, properties);
        Ok(Link { connection: connection.await.or_broker()?, _socket })
    }

    async fn socket(&self) -> Result<(Box<dyn Socket>, HangUp)> {
        let host = self.uri().authority.host.trim_matches(['[', ']']);
        let tcp = TcpStream::connect((host, self.uri().authority.port)).await;
        let tcp = tcp.and_then(|tcp| tcp.set_nodelay(true).map(|()| tcp)).map_err(Error::broken)?;
        let hang_up = HangUp(tcp.as_fd().try_clone_to_owned().map_err(Error::broken)?.into());
        let Some(tls) = tls(self.uri(), &self.settings)? else {
            return Ok((Box::new(tcp), hang_up));
        };
        let name = ServerName::try_from(host.to_owned()).map_err(Error::setting)?;
        match tls.connect(name, tcp).await {
            Ok(stream) => Ok((Box::new(stream), hang_up)),
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => Err(Error::setting(cause)),
            Err(cause) => Err(Error::broken(cause)),
        }
    }
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Socket for S {}

/// Tokio's timers, under a reactor whose kind of socket is ours. lapin takes the type from here.
#[derive(Clone, Debug)]
struct Timers(Tokio);

impl Reactor for Timers {
    type TcpStream = Compat<GuardedSocket<Box<dyn Socket>>>;
    type Sleep = <Tokio as Reactor>::Sleep;

    fn register<H: Read + Write + AsFd + AsRawFd + Send + 'static>(
        &self,
        socket: H,
    ) -> io::Result<impl futures_util::AsyncRead + futures_util::AsyncWrite + Send + Unpin + 'static>
    {
        self.0.register(socket)
    }

    fn sleep(&self, duration: Duration) -> Self::Sleep {
        self.0.sleep(duration)
    }

    fn interval(&self, duration: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.0.interval(duration)
    }

    fn tcp_connect_addr(
        &self,
        _: SocketAddr,
    ) -> impl Future<Output = io::Result<Self::TcpStream>> + Send + 'static {
        std::future::ready(Err(io::Error::other("the relay opens its sockets itself")))
    }
}
