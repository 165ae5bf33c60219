//! `--queue`, for traffic that was recorded on another queue than it is meant for.

use clap::Args;
use trommel_message::Message;

#[derive(Args)]
pub struct QueueNames {
    /// Take the messages of the queue OLD as put to NEW; may be repeated. A name alone holds for
    /// all other messages
    #[arg(long = "queue", value_name = "[OLD=]NEW", value_parser = renaming)]
    renamings: Vec<Renaming>,
}

#[derive(Clone)]
struct Renaming {
    old: Option<String>,
    new: String,
}

fn renaming(text: &str) -> Result<Renaming, &'static str> {
    match text.split_once('=').map(|(old, new)| (old.trim(), new.trim())) {
        Some((_, "")) => Err("write OLD=NEW, as in RECORDED.PAYMENTS=PAYMENTS.IN"),
        Some((old, new)) => Ok(Renaming { old: Some(old.into()), new: new.into() }),
        None => Ok(Renaming { old: None, new: text.into() }),
    }
}

impl QueueNames {
    /// The names before `=`.
    pub fn old_names(&self) -> impl Iterator<Item = &str> {
        self.renamings.iter().filter_map(|it| it.old.as_deref())
    }

    /// A message can be on one queue only.
    pub fn check(&self) -> Result<(), String> {
        let is_contradicted = |first: &&Renaming| {
            self.renamings.iter().any(|other| other.old == first.old && other.new != first.new)
        };
        match self.renamings.iter().find(is_contradicted).map(|it| &it.old) {
            Some(Some(old)) => Err(format!("--queue: `{old}` is given two new names")),
            Some(None) => Err("--queue: only one name can stand alone; write OLD=NEW".into()),
            None => Ok(()),
        }
    }

    /// Returns the old name, if one fits. An empty one fits a message that names no queue.
    pub fn apply(&self, message: &mut Message<'_>) -> Option<&str> {
        let of = |old: Option<&str>| self.renamings.iter().find(|it| it.old.as_deref() == old);
        let renaming = of(Some(message.queue().unwrap_or(""))).or(of(None))?;
        message.set_queue(&renaming.new);
        renaming.old.as_deref()
    }
}
