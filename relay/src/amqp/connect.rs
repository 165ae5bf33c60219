//! Connections to the broker.
//!
//! The relay opens the socket and does TLS itself, so that [`GuardedSocket`] can stand between those and
//! lapin.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_compat::Compat;
use async_rs::traits::Reactor;
use async_rs::util::RuntimeParts;
use async_rs::{Runtime, Tokio};
use futures_util::Stream;
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{AsyncTcpStream, Connection, ConnectionProperties};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};
use trommel_message::internal::Escaped;

use crate::amqp::error::OrBroker;
use crate::amqp::frames::GuardedSocket;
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

/// Where the broker is, and how to log in.
pub(crate) struct Broker {
    uri: AMQPUri,
    settings: Settings,
}

impl Transport for Broker {
    fn address(&self) -> String {
        format!("{}:{}", Escaped(&self.uri.authority.host), self.uri.authority.port)
    }

    async fn connect<'n>(&'n self, node: &'n Node) -> Result<impl Session + 'n> {
        AmqpSession::open(self, node).await
    }
}

impl Broker {
    pub fn new(settings: &Settings) -> Result<Broker> {
        // The parser's own text might quote the password.
        let mut uri: AMQPUri = settings.url.parse().map_err(|_| {
            Error::setting("[relay] `url` is not of the form amqp://user:password@host:port/vhost")
        })?;
        if let Some(name) = &settings.password_env {
            uri.authority.userinfo.password = std::env::var(name).map_err(|_| {
                let name = Escaped(name);
                Error::setting(format_args!("[relay] `password_env`: {name} is not set to a text"))
            })?;
        }
        let broker = Broker { uri, settings: settings.clone() };
        broker.tls()?;
        Ok(broker)
    }

    pub fn user(&self) -> &str {
        &self.uri.authority.userinfo.username
    }

    pub async fn link(&self, purpose: &str) -> Result<Link> {
        let limit = self.uri.query.connection_timeout().unwrap_or(CONNECT_TIMEOUT);
        let opened = tokio::time::timeout(limit, self.open(purpose)).await;
        opened
            .unwrap_or_else(|_| Err(Error::broken("no answer")))
            .map_err(|cause| cause.about(format_args!("cannot connect to {}", self.address())))
    }

    async fn open(&self, purpose: &str) -> Result<Link> {
        let (socket, _socket) = self.socket().await?;
        let socket = GuardedSocket::new(socket, self.uri.query.frame_max.unwrap_or(0));
        let socket = Mutex::new(Some(Compat::new(socket)));
        let hand_over = async move |_, _| {
            let socket = socket.lock().unwrap_or_else(PoisonError::into_inner).take();
            Ok(AsyncTcpStream::Plain(socket.ok_or(io::Error::from(io::ErrorKind::NotConnected))?))
        };
        let runtime = Runtime::new(RuntimeParts::new(Tokio::current(), Timers(Tokio::current())));
        let name = format!("trommel relay {} ({purpose})", std::process::id());
        let properties = ConnectionProperties::default().with_connection_name(name.into());
        let connection = Connection::connector(self.uri.clone(), runtime, hand_over, properties);
        Ok(Link { connection: connection.await.or_broker()?, _socket })
    }

    async fn socket(&self) -> Result<(Box<dyn Socket>, HangUp)> {
        let host = self.uri.authority.host.trim_matches(['[', ']']);
        let tcp = TcpStream::connect((host, self.uri.authority.port)).await;
        let tcp = tcp.and_then(|tcp| tcp.set_nodelay(true).map(|()| tcp)).map_err(Error::broken)?;
        let hang_up = HangUp(tcp.as_fd().try_clone_to_owned().map_err(Error::broken)?.into());
        let Some(tls) = self.tls()? else { return Ok((Box::new(tcp), hang_up)) };
        let name = ServerName::try_from(host.to_owned()).map_err(Error::setting)?;
        match tls.connect(name, tcp).await {
            Ok(stream) => Ok((Box::new(stream), hang_up)),
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => Err(Error::setting(cause)),
            Err(cause) => Err(Error::broken(cause)),
        }
    }

    /// The files are read for each connection, so that renewed certificates are picked up.
    fn tls(&self) -> Result<Option<TlsConnector>> {
        if self.uri.scheme == AMQPScheme::AMQP {
            return Ok(None);
        }
        let Settings { ca_file, certificate_file, key_file, .. } = &self.settings;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match ca_file {
            Some(path) => certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(deprecated, reason = "ring lacks only post-quantum ciphers, and builds far sooner")]
        let provider = crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(Error::setting)?
            .with_root_certificates(roots);
        let config = match certificate_file.as_ref().zip(key_file.as_ref()) {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| bad_pem(key, cause))?;
                let config = builder.with_client_auth_cert(certificates(certificate)?, key);
                config.map_err(|cause| Error::setting(cause).about("[relay] `key_file`"))?
            }
        };
        Ok(Some(Arc::new(config).into()))
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<_>) {
        Ok::<Vec<_>, _>(found) if !found.is_empty() => Ok(found),
        other => Err(bad_pem(path, other.err().unwrap_or(pem::Error::NoItemsFound))),
    }
}

fn bad_pem(path: &Path, cause: pem::Error) -> Error {
    let cause = match cause {
        pem::Error::Io(cause) => cause.to_string(),
        // The other errors quote the file, which may hold a key.
        _ => "it is not the PEM file that is expected".into(),
    };
    Error::setting(format_args!("cannot read `{}`: {cause}", Escaped(&path.to_string_lossy())))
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
