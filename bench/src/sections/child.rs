//! Measurements of memory, each in a process of its own.

use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

use super::{Run, changes, lists, loading};
use crate::options::{Options, Section};
use crate::workload::Kind;

impl Run<'_> {
    pub(super) fn ask_child<T: DeserializeOwned>(
        &self,
        section: Section,
        kind: Kind,
        size: usize,
    ) -> Result<T> {
        let Options { seconds, messages, changes, seed, .. } = self.options;
        let arguments = format!(
            "--child {} --workloads {} --sizes {size} --seconds {seconds} --messages {messages} \
             --changes {changes} --seed {seed}",
            section.name(),
            kind.name(),
        );
        let mut child = Command::new(env::current_exe()?);
        let output = child.args(arguments.split(' ')).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "`{arguments}` ended with {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

pub fn answer_parent(options: &Options) -> Result<()> {
    let run = Run::new(options);
    let answer = match (&options.sections[..], &options.cases_or(&[], &[])[..]) {
        ([Section::Million], &[(kind, size)]) => {
            serde_json::to_string(&loading::load_and_match(&run, kind, size)?)
        }
        ([Section::Decay], &[(kind, size)]) => {
            serde_json::to_string(&changes::checkpoints(&run, kind, size)?)
        }
        ([Section::Lists], &[(_, size)]) => serde_json::to_string(&lists::load_list(size)?),
        _ => bail!("--child takes million, lists or decay, one workload and one size"),
    };
    println!("{}", answer?);
    Ok(())
}

/// `VmRSS` is the resident memory now, and `VmHWM` its peak.
pub fn memory_bytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes = line.and_then(|line| line.split_whitespace().nth(1));
    Ok(kibibytes.with_context(|| format!("no {field} in /proc/self/status"))?.parse::<f64>()?
        * 1024.0)
}
