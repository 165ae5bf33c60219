//! `trommel relay`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use log::LevelFilter;
use serde_json::json;
use trommel_message::internal::Escaped;
use trommel_relay::Reason;

use crate::console::{Console, Flow, Status, Stop};

/// Filter, route and replicate the messages of IBM MQ or RabbitMQ queues
///
/// Consumes the queues that the configuration's relay table names, and puts each message to its
/// subscribers, priority queue, bound queues and replication targets. On IBM MQ that is one unit of
/// work, so a persistent message arrives exactly once. On RabbitMQ a message is acknowledged once
/// the broker has confirmed all its copies, so delivery is at least once. What cannot be processed
/// or delivered goes to a dead-letter queue.
///
/// It runs until SIGTERM or SIGINT, finishes the messages that it has begun, and exits with 0, or
/// with 1 if some had to stay queued. SIGHUP reloads the configuration. The log goes to standard
/// error.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel relay --config relay.toml
  RABBITMQ_PASSWORD=secret trommel relay --quiet --config relay.toml

A small relay.toml:
  [relay]
  url = \"amqp://relay@localhost\"
  password_env = \"RABBITMQ_PASSWORD\"
  declare = true
  input = [{ queue = \"PAYMENTS.IN\" }]

  [[subscription]]
  id = \"eu-desk\"
  selector = \"region = 'EU'\"
  destination = \"DESK.EU\"

On IBM MQ, its first table is:
  [relay]
  transport = \"ibm-mq\"
  mq = { queue_manager = \"QM1\" }
  input = [{ queue = \"PAYMENTS.IN\" }]")]
pub struct Relay {
    /// The configuration, in TOML or JSON
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Log only warnings and errors
    #[arg(long, short)]
    quiet: bool,
    /// How a line of the log is written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    /// The time, the level and the message
    Text,
    /// An object with `time`, `level` and `message`
    Json,
}

impl Relay {
    pub fn run(self, console: &Console) -> Flow {
        let level = if self.quiet { LevelFilter::Warn } else { LevelFilter::Info };
        log_to_standard_error(level, self.log_format);
        trommel_relay::internal::run_until_signal(&self.config).map_err(|error| {
            let is_undrained = error.reason() == Reason::BACKED_OUT;
            let status = if is_undrained { Status::Failed } else { Status::Refused };
            match self.log_format {
                LogFormat::Text => console.error(status, error),
                LogFormat::Json => {
                    log::error!("{error}");
                    console.set_status(status);
                }
            }
            Stop
        })
    }
}

/// Other crates stay silent, because what they log may hold frames and so messages.
fn log_to_standard_error(level: LevelFilter, format: LogFormat) {
    env_logger::Builder::new()
        .filter_module("trommel", level)
        .format(move |out, record| {
            let (now, text) = (jiff::Timestamp::now(), record.args().to_string());
            match format {
                LogFormat::Text => {
                    writeln!(out, "{now:.3} {:5} {}", record.level(), Escaped(&text))
                }
                LogFormat::Json => {
                    let (time, level) =
                        (format!("{now:.3}"), record.level().as_str().to_lowercase());
                    writeln!(out, "{}", json!({"time": time, "level": level, "message": text}))
                }
            }
        })
        .init();
}
