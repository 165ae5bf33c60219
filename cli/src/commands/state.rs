//! `trommel state`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};
use trommel_engine::internal::{remove_stored, stored_subscriptions};

use crate::configuration::refuse;
use crate::console::{Console, Flow};
use trommel_message::internal::counted;

/// List or remove the durable subscriptions of a state file
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel state list trommel.state
  trommel state remove trommel.state old-desk")]
pub struct State {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print them as subscription lines; the file may be in use
    List {
        /// The state file
        file: PathBuf,
    },
    /// Remove all of these or, on an error, none; a file in use is refused
    Remove {
        /// The state file
        file: PathBuf,
        /// Their ids, as `list` prints them
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
}

impl State {
    pub fn run(self, console: &Console) -> Flow {
        match self.action {
            Action::List { file } => {
                let all = stored_subscriptions(&file).map_err(|cause| refuse(&cause, console))?;
                all.iter()
                    .try_for_each(|subscription| console.print_json(&keys_set(json!(subscription))))
            }
            Action::Remove { file, mut ids } => {
                ids.sort_unstable();
                ids.dedup();
                remove_stored(&file, &ids).map_err(|cause| refuse(&cause, console))?;
                console.diagnose(format_args!("{} removed", counted(ids.len(), "subscription")));
                Ok(())
            }
        }
    }
}

fn keys_set(line: Value) -> Map<String, Value> {
    let Value::Object(mut keys) = line else { return Map::new() };
    keys.retain(|_, value| !value.is_null());
    keys
}
