//! The relay's side of TLS.

use std::path::Path;
use std::sync::Arc;

use lapin::uri::{AMQPScheme, AMQPUri};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};
use trommel_message::internal::Escaped;

use crate::amqp::AmqpSettings;
use crate::error::{Error, Result};

/// The files are read for each connection, so that renewed certificates are picked up.
pub(crate) fn tls(uri: &AMQPUri, settings: &AmqpSettings) -> Result<Option<TlsConnector>> {
    if uri.scheme == AMQPScheme::AMQP {
        return Ok(None);
    }
    let AmqpSettings { ca_file, certificate_file, key_file, .. } = settings;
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
