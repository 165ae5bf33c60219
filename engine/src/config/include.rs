//! Included files other than TOML, each kind known by its extension.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::mqsc::{Import, Imported};
use trommel_definitions::internal::{Defined, Place, error};
use trommel_message::Reason;
use trommel_message::internal::{Escaped, JsonRecords};
use trommel_replication::Rule;

use super::text::{extension, malformed, place_of_file, read_text, unreadable};
use crate::{Error, Subscription};

/// Reads subscription lines: one JSON object a line, pretty-printed ones, or an array of them.
///
/// Each item has its line number. A bad line is an error item, and reading goes on.
pub fn read_subscriptions<'r>(
    input: impl BufRead + 'r,
) -> impl Iterator<Item = Result<(usize, Subscription), Error>> + 'r {
    read_lines(input, Place::default())
}

fn read_lines<'r>(
    input: impl BufRead + 'r,
    file: Place,
) -> impl Iterator<Item = Result<(usize, Subscription), Error>> + 'r {
    JsonRecords::new(input).map(move |record| {
        let parsed = record.and_then(|record| Ok((record.line, record.parse()?)));
        parsed.map_err(|cause| malformed(&file, &cause))
    })
}

#[derive(Clone, PartialEq, Eq)]
enum SubscriptionSource {
    /// All MQSC scripts together, since one may alter what another defined.
    Scripts,
    Lines(PathBuf),
}

#[derive(Clone, Default)]
pub(super) struct Includes {
    import: Import,
    pub imported: Imported,
    pub rules: Vec<Rule>,
    sources: Vec<SubscriptionSource>,
    /// As a failed export leaves them.
    pub empty_files: Vec<Place>,
}

type Definitions<'a> = Box<dyn Iterator<Item = Result<Defined<Subscription>, Error>> + 'a>;

impl Includes {
    pub fn add(&mut self, path: &Path) -> Result<(), Error> {
        self.empty_files.extend(is_blank(path).then(|| place_of_file(path)));
        match extension(path).as_str() {
            "mqsc" => {
                let bytes = std::fs::read(path).map_err(|cause| unreadable(path, &cause))?;
                // A dump has its descriptions in the queue manager's code page, which it does not name.
                self.add_mqsc(&encoding_rs::UTF_8.decode(&bytes).0, &place_of_file(path))
            }
            "ini" => {
                self.rules
                    .extend(Rule::read_ini_at(read_text(path)?.as_bytes(), &place_of_file(path))?);
                Ok(())
            }
            "jsonl" | "ndjson" | "json" => {
                path.metadata().map_err(|cause| unreadable(path, &cause))?;
                self.sources.push(SubscriptionSource::Lines(path.to_owned()));
                Ok(())
            }
            _ => {
                let text = format!(
                    "cannot include `{}`: the name must end in `.toml`, `.mqsc`, `.jsonl` or `.ini`",
                    Escaped(&path.to_string_lossy())
                );
                Err(error(Reason::OPTIONS_ERROR, text))
            }
        }
    }

    pub fn add_mqsc(&mut self, script: &str, file: &Place) -> Result<(), Error> {
        let mut import = self.import.clone();
        import.run(script, file)?;
        (self.imported, self.import) = (import.result(), import);
        if !self.sources.contains(&SubscriptionSource::Scripts) {
            self.sources.push(SubscriptionSource::Scripts);
        }
        Ok(())
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = Result<Defined<Subscription>, Error>> {
        self.sources.iter().flat_map(|source| match source {
            SubscriptionSource::Scripts => {
                Box::new(self.imported.subscriptions.iter().cloned().map(Ok))
            }
            SubscriptionSource::Lines(path) => stream(path),
        })
    }
}

/// A pipe is not looked into, nor a file that is too long to be blank by accident.
fn is_blank(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.len() < 1024)
        && read_text(path).is_ok_and(|text| text.trim().is_empty())
}

fn stream(path: &Path) -> Definitions<'_> {
    let place = place_of_file(path);
    match File::open(path) {
        Ok(file) => Box::new(read_lines(BufReader::new(file), place.clone()).map(move |line| {
            line.map(|(number, subscription)| Defined::new(subscription, place.on_line(number)))
        })),
        Err(cause) => Box::new(std::iter::once(Err(unreadable(path, &cause)))),
    }
}
