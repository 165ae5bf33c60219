//! MQCONNX, and the four structures that it takes.

use libmqm_default as default;
use libmqm_sys as mq;

use crate::error::{Error, Result, Status};
use crate::fields::{padded, pointer_and_length};
use crate::{Connection, Library};

/// IBM's maximum. An MQCD would otherwise allow only 4 MiB.
const LONGEST_MESSAGE: mq::MQLONG = 100 << 20;

/// Where a queue manager is, and how to log in. An empty text is not set.
///
/// With neither `connection` nor `ccdt_url`, the library decides: local bindings, `MQSERVER` or
/// `mqclient.ini`. It has no `Debug`, which keeps the passwords out of logs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ConnectOptions {
    /// Empty for the default one, or for whichever the channel leads to.
    pub queue_manager: String,
    /// Hosts and ports, as in `mq1(1414),mq2(1414)`. It goes with `channel`.
    pub connection: String,
    /// The server-connection channel.
    pub channel: String,
    /// A client channel definition table, in the place of `connection` and `channel`.
    pub ccdt_url: String,
    /// The user to log in as.
    pub user: String,
    /// That user's password.
    pub password: String,
    /// Turns TLS on for `connection`, as `ANY_TLS13_OR_HIGHER` does.
    pub cipher_spec: String,
    /// The distinguished name that the server's certificate must match, for `connection`.
    pub peer_name: String,
    /// The key repository's path, without `.kdb`.
    pub key_repository: String,
    /// For a repository without a stash file. It needs MQ 9.3.
    pub key_repository_password: String,
    /// The client certificate's label in the repository.
    pub certificate_label: String,
    /// The name that the queue manager shows for the connection.
    pub application: String,
}

/// They point into the options that they were made of.
struct Structures {
    manager: mq::MQCHAR48,
    cno: mq::MQCNO,
    cd: Option<mq::MQCD>,
    sco: Option<mq::MQSCO>,
    csp: Option<mq::MQCSP>,
}

impl ConnectOptions {
    /// Fails if the options contradict each other, or one is too long. It needs no library.
    pub fn check(&self) -> Result {
        self.structures().map(drop)
    }

    fn structures(&self) -> Result<Structures> {
        let [connection, channel, ccdt, cipher, peer, user, password] = [
            &self.connection,
            &self.channel,
            &self.ccdt_url,
            &self.cipher_spec,
            &self.peer_name,
            &self.user,
            &self.password,
        ]
        .map(|text| !text.is_empty());
        for (is_wrong, text) in [
            (connection != channel, "`connection` and `channel` go together"),
            (connection && ccdt, "give `connection` or `ccdt_url`, not both"),
            (cipher && !connection, "`cipher_spec` needs `connection`; a CCDT has its own"),
            (peer && !cipher, "`peer_name` needs `cipher_spec`"),
            (
                connection && !cipher && self.has_keys(),
                "without `cipher_spec` the connection has no TLS, and uses no keys",
            ),
            (password && !user, "a password needs a `user`"),
            (
                self.connection.contains(':') && !self.connection.contains('('),
                "`connection` has its port in parentheses, as in `mq1(1414)`",
            ),
        ] {
            if is_wrong {
                return Err(Error::new(mq::MQRC_OPTIONS_ERROR, text));
            }
        }
        let (url, url_length) = pointer_and_length(self.ccdt_url.as_bytes())?;
        let binding = if connection || ccdt { mq::MQCNO_CLIENT_BINDING } else { 0 };
        let cno = mq::MQCNO {
            Version: 7,
            // After an automatic reconnection, half a unit of work would go on as a new one.
            // A shared handle is a new one even on a thread that has a connection.
            Options: mq::MQCNO_RECONNECT_DISABLED | mq::MQCNO_HANDLE_SHARE_BLOCK | binding,
            CCDTUrlPtr: url.cast(),
            CCDTUrlLength: url_length,
            ApplName: padded(&self.application, "application")?,
            ..default::MQCNO_DEFAULT
        };
        Ok(Structures {
            manager: padded(&self.queue_manager, "queue_manager")?,
            cno,
            cd: connection.then(|| self.channel_definition()).transpose()?,
            sco: self.has_keys().then(|| self.tls_options()).transpose()?,
            csp: user.then(|| self.credentials()).transpose()?,
        })
    }

    fn has_keys(&self) -> bool {
        let keys = [&self.key_repository, &self.key_repository_password, &self.certificate_label];
        keys.iter().any(|text| !text.is_empty())
    }

    fn channel_definition(&self) -> Result<mq::MQCD> {
        let (peer, peer_length) = pointer_and_length(self.peer_name.as_bytes())?;
        Ok(mq::MQCD {
            Version: 11,
            StrucLength: mq::MQCD_LENGTH_11 as mq::MQLONG,
            ChannelName: padded(&self.channel, "channel")?,
            ConnectionName: padded(&self.connection, "connection")?,
            MaxMsgLength: LONGEST_MESSAGE,
            SSLCipherSpec: padded(&self.cipher_spec, "cipher_spec")?,
            SSLPeerNamePtr: peer,
            SSLPeerNameLength: peer_length,
            CertificateLabel: padded(&self.certificate_label, "certificate_label")?,
            ..default::MQCD_CLIENT_CONN_DEFAULT
        })
    }

    fn tls_options(&self) -> Result<mq::MQSCO> {
        let (password, length) = pointer_and_length(self.key_repository_password.as_bytes())?;
        Ok(mq::MQSCO {
            // A client before MQ 9.3 refuses version 6.
            Version: if length == 0 { 5 } else { 6 },
            KeyRepository: padded(&self.key_repository, "key_repository")?,
            CertificateLabel: padded(&self.certificate_label, "certificate_label")?,
            KeyRepoPasswordPtr: password,
            KeyRepoPasswordLength: length,
            ..default::MQSCO_DEFAULT
        })
    }

    fn credentials(&self) -> Result<mq::MQCSP> {
        let (user, user_length) = pointer_and_length(self.user.as_bytes())?;
        let (password, password_length) = pointer_and_length(self.password.as_bytes())?;
        Ok(mq::MQCSP {
            AuthenticationType: mq::MQCSP_AUTH_USER_ID_AND_PWD,
            CSPUserIdPtr: user,
            CSPUserIdLength: user_length,
            CSPPasswordPtr: password,
            CSPPasswordLength: password_length,
            ..default::MQCSP_DEFAULT
        })
    }
}

impl Library {
    /// Connects, with automatic reconnection turned off.
    pub fn connect(&self, options: &ConnectOptions) -> Result<Connection> {
        fn pointer<T>(structure: &mut Option<T>) -> *mut T {
            structure.as_mut().map_or(std::ptr::null_mut(), std::ptr::from_mut)
        }
        let Structures { manager, mut cno, mut cd, mut sco, mut csp } = options.structures()?;
        cno.ClientConnPtr = pointer(&mut cd).cast();
        cno.SSLConfigPtr = pointer(&mut sco);
        cno.SecurityParmsPtr = pointer(&mut csp);
        let (mut handle, mut status) = (mq::MQHC_UNUSABLE_HCONN, Status::default());
        // SAFETY: every pointer leads to a local or into `options`, with its true length.
        unsafe {
            self.calls.MQCONNX(
                &manager,
                &mut cno,
                &mut handle,
                &mut status.code,
                &mut status.reason,
            );
        }
        status.unless_failed("MQCONNX").map(|()| Connection::new(self.calls, handle))
    }
}
