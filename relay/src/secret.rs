//! Passwords, which a configuration only points to.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use trommel_message::internal::{Escaped, decode_text_file};

use crate::error::{Error, Result};

const MOST_BYTES: u64 = 64 << 10;

/// What the keys `NAME_env` and `NAME_file` lead to, if either is set.
pub(crate) fn secret(
    name: &str,
    variable: Option<&str>,
    file: Option<&Path>,
) -> Result<Option<String>> {
    match (variable, file) {
        (None, None) => Ok(None),
        (Some(variable), None) => from_variable(name, variable).map(Some),
        (None, Some(path)) => from_file(path).map(Some).map_err(|cause| {
            // What has no folder or extension may be the password itself.
            let is_named = path.exists()
                || path.extension().is_some()
                || !path.parent().is_some_and(Path::exists);
            let path = if is_named {
                format!("`{}`: ", Escaped(&path.to_string_lossy()))
            } else {
                String::new()
            };
            Error::setting(format_args!("`{name}_file`: {path}{cause}"))
        }),
        (Some(_), Some(_)) => {
            Err(Error::setting(format_args!("give `{name}_env` or `{name}_file`, not both")))
        }
    }
}

fn from_variable(name: &str, variable: &str) -> Result<String> {
    // What is not written as variables are may be the password itself.
    let is_usual = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    std::env::var(variable).map_err(|_| {
        match variable.chars().all(is_usual) && variable.starts_with(char::is_uppercase) {
            true => Error::setting(format_args!("`{name}_env`: {variable} is not set to a text")),
            false => Error::setting(format_args!(
                "`{name}_env` takes the name of an environment variable, and none has the one given"
            )),
        }
    })
}

/// Its one line. Blanks are part of a password.
fn from_file(path: &Path) -> Result<String, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let text = decode_text_file(&bytes).map_err(|_| "it is not text in UTF-8 or UTF-16")?;
    let mut lines = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    match (lines.next(), lines.next()) {
        (Some(line), None) => Ok(line.into()),
        (None, _) => Err("it is empty".into()),
        (Some(_), Some(_)) => Err("it has more than one line".into()),
    }
}

#[test]
fn a_file_gives_the_same_password_however_it_was_saved() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(file.path(), bytes).unwrap();
        secret("password", None, Some(file.path())).map(Option::unwrap).map_err(|it| it.to_string())
    };
    for saved in [&b"a b"[..], b"a b\n", b"a b\r\n\r\n", b"\xEF\xBB\xBFa b\r", b"\xFF\xFEa\0 \0b\0"]
    {
        assert_eq!(read(saved).as_deref(), Ok("a b"));
    }
    assert!(read(b"\n").unwrap_err().ends_with("it is empty"));
    let refusal = read(b"user\nsesame").unwrap_err();
    assert!(refusal.ends_with("more than one line") && !refusal.contains("sesame"));
}
