//! `trommel dead-letters`

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;
use trommel_message::internal::Escaped;
use trommel_relay::Reason;
use trommel_relay::internal::{Category, Choice, list_dead_letters, replay_dead_letters};

use crate::console::{Console, Flow};
use trommel_message::internal::counted;

/// Count a relay's dead letters, or put them back
///
/// Both connect as the relay does, and it may be running. Neither loses a message if it is killed.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel dead-letters list --config relay.toml
  trommel dead-letters replay --reason 2085 --limit 100 --config relay.toml")]
pub struct DeadLetters {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Count them by reason, source and destination
    List {
        /// The relay's configuration
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        /// Print a JSON line for each count
        #[arg(long)]
        json: bool,
    },
    /// Put each back on its input or, if it stands for one copy, on that copy's queue
    Replay {
        /// The relay's configuration
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        /// Only those with this MQ reason code
        #[arg(long, value_name = "N")]
        reason: Option<i32>,
        /// At most so many, from the oldest
        #[arg(long, value_name = "N")]
        limit: Option<u64>,
    },
}

impl DeadLetters {
    pub fn run(self, console: &Console) -> Flow {
        match self.action {
            Action::List { config, json } => list(&config, json, console),
            Action::Replay { config, reason, limit } => {
                replay(&config, Choice { reason: reason.map(Reason::new), limit }, console)
            }
        }
    }
}

fn list(config: &Path, as_json: bool, console: &Console) -> Flow {
    let counts = list_dead_letters(config).map_err(|cause| console.refuse(cause))?;
    for (Category { reason, source, destination }, count) in &counts {
        if as_json {
            let reason = reason.map(Reason::code);
            console.print_json(&json!({"count": count, "reason": reason, "source": source, "destination": destination}))?;
            continue;
        }
        let named = |word, queue: &Option<String>| {
            queue.as_ref().map(|queue| format!(" {word} {}", Escaped(queue))).unwrap_or_default()
        };
        let reason = reason.map_or("not a relay's".into(), |reason| reason.to_string());
        console.print(format_args!(
            "{count:>7}  {reason}{}{}",
            named("from", source),
            named("for", destination)
        ))?;
    }
    console.diagnose(counted(counts.values().sum::<u64>(), "dead letter"));
    Ok(())
}

fn replay(config: &Path, choice: Choice, console: &Console) -> Flow {
    let (replayed, result) = replay_dead_letters(config, choice);
    for (cause, &count) in &replayed.left {
        console.fail(format_args!("{} not replayed: {cause}", counted(count, "dead letter")));
    }
    if result.is_ok() || replayed.count > 0 {
        console.print(format_args!("{} replayed", counted(replayed.count, "dead letter")))?;
    }
    result.map_err(|cause| console.refuse(cause))
}
