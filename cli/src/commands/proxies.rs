//! `trommel proxies`

use std::path::PathBuf;

use clap::Args;

use crate::configuration::{self, State};
use crate::console::{Console, Flow};
use crate::options::Options;

/// List the proxy subscriptions that this node would send
///
/// Prints a JSON line for each, such as {"cluster":"EAST","topic":"prices/#"}.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel proxies --config trommel.toml")]
pub struct Proxies {
    /// The configuration, in TOML or JSON
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    options: Options,
}

impl Proxies {
    pub fn run(self, console: &Console) -> Flow {
        let config = configuration::load(&self.config, &self.options, console)?;
        let dry_run = self.state.dry_run(config, console)?;
        dry_run.engine.topics().proxies().iter().try_for_each(|proxy| console.print_json(proxy))
    }
}
