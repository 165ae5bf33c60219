//! Finding and loading IBM's library.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use libmqm_sys::dlopen2::{MQM_LIB, MqmContainer};
use trommel_message::internal::Escaped;

use crate::error::{Error, Result};

const USUAL_FOLDER: &str = "/opt/mqm/lib64";

/// IBM's `libmqm_r.so`, which makes client and local connections alike. It is never unloaded.
#[derive(Clone)]
pub struct Library {
    pub(crate) calls: &'static MqmContainer,
    path: PathBuf,
}

impl Library {
    /// Tries `path`, then the dynamic loader's own search, then `/opt/mqm/lib64`.
    ///
    /// The library's code runs in this process, so `path` must be trusted.
    pub fn load(path: Option<&Path>) -> Result<Library> {
        let usual = [MQM_LIB.into(), Path::new(USUAL_FOLDER).join(MQM_LIB)];
        let mut failures = String::new();
        for path in path.map(Path::to_owned).into_iter().chain(usual) {
            // SAFETY: a library that exports all of the MQI's 26 calls is taken to implement them.
            match unsafe { MqmContainer::load(&path) } {
                Ok(calls) => return Ok(Library { calls: Box::leak(Box::new(calls)), path }),
                Err(cause) => {
                    let cause = cause.to_string();
                    let last = cause.rsplit(": ").next().unwrap_or_default();
                    let shown = match cause.contains(&format!("{}: cannot open", path.display())) {
                        true => last,
                        false => &cause,
                    };
                    let path = path.to_string_lossy();
                    _ = write!(failures, "`{}` ({}), ", Escaped(&path), Escaped(shown));
                }
            }
        }
        let text = format!(
            "IBM MQ's client library cannot be loaded. Tried {failures}where a name without a \
             folder is sought on the loader's path. IBM offers its redistributable client at \
             https://ibm.biz/mq94redistclients"
        );
        Err(Error::new(libmqm_sys::MQRC_ENVIRONMENT_ERROR, text))
    }

    /// The name under which it was loaded.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Library").field(&self.path).finish()
    }
}
