//! The clock and the limits on work, for one message and for one selector.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use trommel_message::internal::Quoted;

use crate::error::{Evaluated, Fault};
use crate::known::Texts;
use crate::lists::Pinned;
use crate::value::datetime::Datetime;
use crate::{List, Message, Settings};

/// One consumer's selectors together may do the work of this many that each reach their limit.
const ALLOWANCES_AN_ACCOUNT: u64 = 4;

/// Shared by all selectors on one message.
pub(crate) struct Meter<'s> {
    settings: &'s Settings,
    message: &'s Message<'s>,
    texts: &'s Texts,
    now: OnceCell<i64>,
    /// Taken on first use, so that a message sees no replacement halfway.
    lists: OnceCell<Option<Pinned>>,
    has_read_settings: Cell<bool>,
    total: Cell<u64>,
    /// The steps of the indexes' reading ahead, which fail no message.
    ahead: Cell<u64>,
    largest_allowance: Cell<u64>,
    /// Whether `total` is that of one owner's selectors, and not the message's.
    is_on_account: Cell<bool>,
}

impl<'s> Meter<'s> {
    #[inline]
    pub fn new(settings: &'s Settings, message: &'s Message<'s>, texts: &'s Texts) -> Meter<'s> {
        Meter {
            settings,
            message,
            texts,
            ahead: Cell::new(0),
            now: OnceCell::new(),
            lists: OnceCell::new(),
            has_read_settings: Cell::new(false),
            total: Cell::new(0),
            largest_allowance: Cell::new(settings.steps),
            is_on_account: Cell::new(false),
        }
    }

    #[inline]
    pub fn allowance(&self, nodes: usize, message_bytes: usize) -> Env<'_> {
        let steps = self
            .settings
            .steps
            .saturating_add(self.settings.steps_per_node.saturating_mul(nodes as u64));
        self.largest_allowance.set(self.largest_allowance.get().max(steps));
        let value_bytes = self.settings.value_bytes.saturating_add(2 * message_bytes);
        Env { meter: self, steps, used: Cell::new(0), value_bytes, loops: Cell::new(0) }
    }

    /// Whether any result so far depends on the clock, the time zone, a list or the default CCSID.
    pub fn has_read_settings(&self) -> bool {
        self.has_read_settings.get()
    }

    /// Runs `work` with a total of its own.
    pub fn on_the_side<T>(&self, work: impl FnOnce() -> T) -> T {
        let total = self.total.replace(0);
        let result = work();
        self.total.set(total);
        result
    }

    /// Runs `work` that no selector may turn out to need. It has a total and a limit like the
    /// message's, and past that only it fails. An owner's account does count it.
    #[inline]
    pub fn ahead<T>(&self, work: impl FnOnce() -> T) -> T {
        let swap = || {
            if !self.is_on_account.get() {
                self.total.swap(&self.ahead);
            }
        };
        swap();
        let result = work();
        swap();
        result
    }

    /// Adds the steps of `work` to `spent`, and not to the message's total. Returns whether that
    /// account has run out.
    pub fn on_account(&self, spent: &mut u64, work: impl FnOnce()) -> bool {
        let total = self.total.replace(*spent);
        self.is_on_account.set(true);
        work();
        let has_run_out = self.check_total().is_err();
        self.is_on_account.set(false);
        *spent = self.total.replace(total);
        has_run_out
    }

    #[inline]
    pub fn spend(&self, steps: u64) -> Evaluated<()> {
        self.total.set(self.total.get().saturating_add(steps));
        self.check_total()
    }

    #[inline]
    pub fn check_total(&self) -> Evaluated<()> {
        // Nearly every message stays below the least that any limit can be.
        if self.total.get() <= self.settings.steps && self.settings.message_steps_factor > 0 {
            return Ok(());
        }
        self.check_large_total()
    }

    #[cold]
    fn check_large_total(&self) -> Evaluated<()> {
        let (factor, who, limit) = match self.is_on_account.get() {
            true => (ALLOWANCES_AN_ACCOUNT, "its owner's selectors together take", "steps"),
            false => {
                let factor = self.settings.message_steps_factor;
                (factor, "all selectors together take", "message_steps_factor")
            }
        };
        let most = self.largest_allowance.get().saturating_mul(factor);
        if self.total.get() > most {
            return Err(too_much(who, most, limit));
        }
        Ok(())
    }
}

#[cold]
fn too_much(who: &str, most: u64, limit: &str) -> Box<Fault> {
    Fault::other(format!("{who} more than {most} steps on this message (limit `{limit}`)"))
}

/// What one evaluation of one selector may use.
pub(crate) struct Env<'m> {
    meter: &'m Meter<'m>,
    steps: u64,
    used: Cell<u64>,
    value_bytes: usize,
    /// How many FORs and SELECTs are running.
    pub loops: Cell<u32>,
}

impl<'m> Env<'m> {
    /// How many bytes can be compared, scanned or copied for the price of a step.
    const BYTES_A_STEP: usize = 512;

    #[inline]
    pub fn steps(&self) -> u64 {
        self.steps
    }

    #[inline]
    pub fn has_run_out(&self) -> bool {
        self.used.get() > self.steps || self.meter.check_total().is_err()
    }

    /// For another evaluation, which may take so many steps.
    #[inline]
    pub fn restart(&mut self, steps: u64) {
        (self.steps, self.used) = (steps, Cell::new(0));
    }

    #[inline]
    pub fn value_bytes(&self) -> usize {
        self.value_bytes
    }

    /// The text that `write` puts together. Its size must have been admitted.
    #[inline]
    pub fn make_text(&self, write: impl FnOnce(&mut Vec<u8>)) -> Cow<'m, [u8]> {
        self.meter.texts.make(write)
    }

    /// In microseconds since 1970.
    pub fn now(&self) -> i64 {
        self.meter.has_read_settings.set(true);
        *self.meter.now.get_or_init(|| self.meter.settings.clock.micros(self.meter.message))
    }

    /// Local time less GMT now, in microseconds.
    pub fn local_offset(&self) -> i64 {
        self.meter.has_read_settings.set(true);
        self.meter.settings.time_zone.offset_at(|| self.now())
    }

    /// The same at the moment that `value` names. A time without a date has the present one.
    pub fn local_offset_at(&self, value: Datetime) -> i64 {
        self.meter.has_read_settings.set(true);
        let zone = &self.meter.settings.time_zone;
        match (value.kind.has_date(), value.kind.is_gmt()) {
            (false, _) => self.local_offset(),
            (true, true) => zone.offset_at(|| value.micros),
            (true, false) => zone.offset_when_clocks_show(value.civil()),
        }
    }

    #[inline]
    pub fn list(&self, name: &str) -> Evaluated<&'m List> {
        self.meter.has_read_settings.set(true);
        let lists = self.meter.lists.get_or_init(|| self.meter.settings.lists.pin());
        let unknown = || Fault::other(format!("there is no list {}", Quoted(name)));
        lists.as_ref().and_then(|lists| lists.get(name)).ok_or_else(unknown)
    }

    pub fn default_ccsid(&self) -> i32 {
        self.meter.has_read_settings.set(true);
        self.meter.settings.read.default_ccsid
    }

    /// For work that the sizes of selector and message do not bound.
    #[inline]
    pub fn charge(&self, steps: u64) -> Evaluated<()> {
        self.used.set(self.used.get().saturating_add(steps));
        if self.used.get() > self.steps {
            return Err(too_much("the selector takes", self.steps, "steps"));
        }
        self.meter.spend(steps)
    }

    /// For linear work. Outside loops it counts only towards the message's total, so that the
    /// plain tests of a selector can still be made after a loop in it has run out.
    #[inline]
    pub fn work(&self, steps: u64) -> Evaluated<()> {
        match steps {
            0 => Ok(()),
            _ if self.loops.get() > 0 => self.charge(steps),
            _ => self.meter.spend(steps),
        }
    }

    #[inline]
    pub fn work_on_bytes(&self, bytes: usize) -> Evaluated<()> {
        self.work((bytes / Self::BYTES_A_STEP) as u64)
    }

    #[inline]
    pub fn check_size(&self, bytes: usize) -> Evaluated<()> {
        if bytes > self.value_bytes {
            return Err(Fault::other(format!(
                "a value would have more than {} bytes (limit `value_bytes`)",
                self.value_bytes
            )));
        }
        Ok(())
    }

    /// To be called before making a value of this size.
    #[inline]
    pub fn admit_value(&self, bytes: usize) -> Evaluated<()> {
        self.check_size(bytes)?;
        if bytes < Self::BYTES_A_STEP {
            Ok(())
        } else {
            self.charge((bytes / Self::BYTES_A_STEP) as u64)
        }
    }

    /// Starts the count again, unless it has run out: a second pass would only run out too.
    pub fn renew(&self) {
        if self.used.get() <= self.steps {
            self.used.set(0);
        }
    }
}
