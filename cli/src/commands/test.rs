//! `trommel test`

use std::path::{Path, PathBuf};

use clap::Args;
use trommel_definitions::internal::{Digest, Place};
use trommel_message::internal::{Escaped, JsonRecords};
use trommel_selector::{Dialect, Scratch, SelectorSet};

use crate::cases::{Case, Context, Rehearsal};
use crate::configuration::{self, warning_texts};
use crate::console::{Console, Flow, Status};
use crate::files::{self, shown};
use crate::messages::QueueNames;
use crate::options::{self, Options, Setup};

/// How many cases share an index. One selector alone would leave most of the index untried.
const CASES_AN_INDEX: usize = 128;

/// Run cases that expect a selector's answer, or the queues of a configuration
///
/// A case is a JSON line with `name`, `message` (an envelope), `expect` and perhaps `now`. With a
/// `selector`, it expects true, false, unknown, no-match (false or unknown), syntax-error,
/// content-error or eval-error, and may have `dialect` and `models`. With --config, it may expect
/// {"queues":["HOLD","AUDIT"],"reason":0} instead: the queues of all puts, in any order. Prints the
/// cases that fail, and then the counts.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel test cases.jsonl
  trommel test --config trommel.toml cases.jsonl
  echo '{\"selector\":\"qty > 3\",\"message\":{},\"expect\":\"unknown\"}' | trommel test -")]
pub struct Test {
    /// Files of cases, folders of them, or - for standard input
    #[arg(value_name = "CASES", required = true)]
    files: Vec<PathBuf>,
    /// The dialect of cases that name none [default: told from each selector's text]
    #[arg(long, ignore_case = true, value_parser = options::dialect())]
    dialect: Option<Dialect>,
    /// The configuration that puts to queues, and whose models and lists selectors use
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    queues: QueueNames,
    #[command(flatten)]
    options: Options,
}

impl Test {
    pub fn run(self, console: &Console) -> Flow {
        self.queues.check().map_err(|cause| console.refuse(cause))?;
        let config = self.config.as_ref().map(|path| {
            configuration::load(path, &self.options, console)?
                .map_err(|error| configuration::refuse(&error, console))
        });
        let mut config = config.transpose()?;
        let setup = match &config {
            Some(config) => Setup::of(config, self.dialect, console)?,
            None => self.options.setup(None, self.dialect, console)?,
        };
        let context = Context { setup: &setup, queues: &self.queues };
        let (mut passed, mut failed, mut progress) = (0, 0, console.progress("cases"));
        let (mut digest, mut scratch, mut rehearsal) = (Digest::default(), Scratch::new(), None);
        for path in files::list_json_lines(&self.files, console) {
            let file = Place { file: Some(shown(&path).into()), line: None };
            let Ok(input) = files::open(&path, console) else { continue };
            let folder = path.parent().unwrap_or(Path::new(""));
            let mut cases = JsonRecords::new(input)
                .map(|record| Case::read(record, &context, folder))
                .peekable();
            while cases.peek().is_some() {
                let group: Vec<_> = cases.by_ref().take(CASES_AN_INDEX).collect();
                let index = SelectorSet::with_settings(setup.settings.clone());
                index.add_all(group.iter().zip(0..).filter_map(|(case, number)| match case {
                    Ok(Case::Selector(case)) => Some((case.selector.clone().ok()?, number)),
                    _ => None,
                }));
                for (case, number) in group.into_iter().zip(0..) {
                    progress.add(1);
                    let result = match case {
                        Ok(Case::Selector(case)) => {
                            digest.extend(case.warnings(&file));
                            case.run(&index, number, &setup, &mut scratch)
                        }
                        Ok(Case::Queues(case)) => {
                            if let Some(config) = config.take() {
                                rehearsal = Some(Rehearsal::new(config, console)?);
                            }
                            let lack =
                                || console.refuse("a case that expects queues needs --config");
                            case.run(rehearsal.as_mut().ok_or_else(lack)?)
                        }
                        Err(cause) => Err(cause),
                    };
                    match result {
                        Ok(()) => passed += 1,
                        Err(cause) => {
                            failed += 1;
                            console.set_status(Status::Failed);
                            console.print(format_args!("{}: {}", shown(&path), Escaped(&cause)))?;
                        }
                    }
                }
            }
        }
        warning_texts(digest).for_each(|text| console.diagnose(text));
        if passed + failed == 0 {
            console.error(Status::Refused, "there is no case to test");
        }
        console.print(format_args!("{passed} passed, {failed} failed"))
    }
}
