//! Dead letters, and what becomes of those that cannot be put.
//!
//! Such a letter holds its original: that stays unacknowledged, and the messages behind it go on.
//! Holding ends when it would fill the input's prefetch, or once the broker has counted a second
//! delivery, since it drops a message after too many. The letter is then *parked* at the end of its
//! input or, if it is too large for any queue, cut into parts.

use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use lapin::BasicProperties;
use trommel_message::internal::Escaped;

use super::address::{Address, Kind};
use super::outgoing::Draft;
use super::outlet::{Item, Outlet};
use crate::amqp::headers;
use crate::amqp::receiving::incoming::Original;
use crate::amqp::receiving::intake::Hold;
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::node::Node;

/// What a letter leaves of a frame for the headers of parking, of signing and of parts.
const ROOM_FOR_MARKS: usize = 1024;
const MOST_WAITING: usize = 2048;
/// Keeps parked letters from circling at full speed.
const PARKING_PAUSE: Duration = Duration::from_millis(100);
/// Parked letters may have gone to another relay, so a refusal counts only for so long.
const STALL_LASTS: Duration = Duration::from_secs(10);

struct Letter {
    hold: Hold,
    properties: BasicProperties,
    /// What it carries of the original's body.
    part: Range<usize>,
}

impl Letter {
    fn original(&self) -> &Original {
        self.hold.original()
    }

    fn body(&self) -> &[u8] {
        &self.original().delivery.data[self.part.clone()]
    }

    fn is_part(&self) -> bool {
        self.part.len() < self.original().delivery.data.len()
    }

    fn halves(&self) -> [Letter; 2] {
        let Range { start, end } = self.part;
        [start..start.midpoint(end), start.midpoint(end)..end].map(|part| Letter {
            hold: Hold::new(self.hold.original()),
            properties: Draft::part(&self.properties, self.body(), part.start - start).properties(),
            part,
        })
    }
}

pub(crate) struct DeadLetters<'n> {
    node: &'n Node,
    user: &'n str,
    frame_max: usize,
    fresh: Vec<Letter>,
    /// Refused by the dead-letter queue.
    waiting: Vec<Letter>,
    oversized: Vec<Letter>,
    backoff: Backoff,
    next_try: Instant,
    last_refusal: Option<Instant>,
}

impl<'n> DeadLetters<'n> {
    pub fn new(node: &'n Node, user: &'n str, frame_max: usize) -> DeadLetters<'n> {
        let (fresh, waiting, oversized, backoff, last_refusal) = Default::default();
        let next_try = Instant::now();
        DeadLetters {
            node,
            user,
            frame_max,
            fresh,
            waiting,
            oversized,
            backoff,
            next_try,
            last_refusal,
        }
    }

    /// How many have been added since the last flush.
    pub fn fresh_count(&self) -> usize {
        self.fresh.len()
    }

    /// When to flush again, if any wait for the dead-letter queue.
    pub fn next_try(&self) -> Option<Instant> {
        (!self.waiting.is_empty()).then_some(self.next_try)
    }

    /// `failed` is the address of the one copy that the letter stands for.
    pub fn add(&mut self, original: &Rc<Original>, failed: Option<&Address>, cause: &Error) {
        let destination = failed.map(Address::to_string);
        log::warn!(
            "dead letter from `{}`{}: {cause} [{}]",
            Escaped(&original.source.input.queue),
            destination.iter().map(|name| format!(" for `{}`", Escaped(name))).collect::<String>(),
            cause.reason()
        );
        self.node.metrics.count_dead_letter(&original.source.input.queue, cause.reason());
        let mut letter = Draft::dead_letter(original, self.user, cause);
        destination.iter().for_each(|name| letter.set_note(headers::DESTINATION, name));
        self.push(original, letter);
    }

    /// Every copy of the original fails alike, and one letter stands for them all.
    pub fn add_oversized(&mut self, original: &Rc<Original>, cause: &Error) {
        if !original.is_oversized.replace(true) {
            self.push(original, Draft::dead_letter(original, self.user, cause));
        }
    }

    pub fn add_parked(&mut self, original: &Rc<Original>) {
        self.push(original, Draft::unparked(original, self.user));
    }

    fn push(&mut self, original: &Rc<Original>, mut draft: Draft<'_>) {
        draft.shrink_to(self.frame_max - ROOM_FOR_MARKS);
        let (hold, part) = (Hold::new(original), 0..original.delivery.data.len());
        self.fresh.push(Letter { hold, properties: draft.properties(), part });
    }

    /// Tries the fresh letters, and the waiting ones if they are due.
    pub async fn flush(&mut self, outlet: &mut Outlet<'_>, is_idle: bool) -> Result {
        let is_due = self.next_try <= Instant::now();
        let mut letters = if is_due { std::mem::take(&mut self.waiting) } else { Vec::new() };
        letters.append(&mut self.fresh);
        let (mut refused, mut refusal) = (Vec::new(), None);
        while !letters.is_empty() {
            let to = Address::direct(Kind::Queue, self.node.settings.dead_letter_queue());
            let items = letters.iter().map(|it| Item {
                address: &to,
                properties: &it.properties,
                body: it.body(),
            });
            let answers = outlet.send(&items.collect::<Vec<_>>()).await?;
            for (letter, answer) in letters.into_iter().zip(answers) {
                match answer {
                    Ok(()) => self.last_refusal = None,
                    Err(cause) if cause.is_oversized() => self.keep_oversized(letter, &cause),
                    Err(cause) => {
                        refused.push(letter);
                        refusal = Some(cause);
                    }
                }
            }
            letters = self.cut_oversized();
        }
        if let Some(cause) = refusal {
            self.note_refusal(&cause, is_due);
            self.park_or_hold(refused, outlet, is_idle).await?;
        }
        let is_recent = self.last_refusal.is_some_and(|at| at.elapsed() < STALL_LASTS);
        let is_stalled = is_recent || !self.waiting.is_empty();
        if self.node.metrics.stalled.set(is_stalled.into()) == 1 && !is_stalled {
            self.backoff = Backoff::default();
        }
        Ok(())
    }

    fn note_refusal(&mut self, cause: &Error, is_due: bool) {
        self.last_refusal = Some(Instant::now());
        if is_due {
            let queue = Escaped(self.node.settings.dead_letter_queue());
            log::error!("waiting for the dead-letter queue `{queue}`: {cause}");
            self.next_try = Instant::now() + self.backoff.next_pause();
        }
    }

    fn may_hold(&self, letter: &Letter) -> bool {
        let original = letter.original();
        !original.has_been_counted()
            && !letter.is_part()
            && 2 * original.source.held.get() < original.source.prefetch.into()
    }

    fn keep_oversized(&mut self, letter: Letter, cause: &Error) {
        if !letter.is_part() {
            log::error!(
                "a message from `{}` is too large to put, and is kept; raise the broker's \
                 `max_message_size`: {cause} [{}]",
                Escaped(&letter.original().source.input.queue),
                cause.reason()
            );
        }
        self.oversized.push(letter);
    }

    fn cut_oversized(&mut self) -> Vec<Letter> {
        let mut halves = Vec::new();
        for letter in std::mem::take(&mut self.oversized) {
            if self.may_hold(&letter) || letter.part.len() < 2 {
                self.oversized.push(letter);
                continue;
            }
            if !letter.is_part() {
                let queue = Escaped(&letter.original().source.input.queue);
                log::warn!(
                    "a message from `{queue}` cannot be kept there, and is dead-lettered in parts"
                );
                self.node.metrics.split_messages.inc();
            }
            halves.extend(letter.halves());
        }
        halves
    }

    async fn park_or_hold(
        &mut self,
        refused: Vec<Letter>,
        outlet: &mut Outlet<'_>,
        is_idle: bool,
    ) -> Result {
        let has_room = self.waiting.len() + refused.len() < MOST_WAITING;
        let (held, leaving): (Vec<_>, Vec<_>) =
            refused.into_iter().partition(|letter| has_room && self.may_hold(letter));
        self.waiting.extend(held);
        if is_idle && !leaving.is_empty() && leaving.iter().all(|it| it.original().is_parked()) {
            tokio::time::sleep(PARKING_PAUSE).await;
        }
        let label = |letter: &Letter| {
            let input = Address::direct(Kind::ForeignQueue, &letter.original().source.input.queue);
            (input, Draft::parked(&letter.properties, self.user).properties())
        };
        let labels: Vec<_> = leaving.iter().map(label).collect();
        let items = (leaving.iter().zip(&labels)).map(|(letter, (address, properties))| Item {
            address,
            properties,
            body: letter.body(),
        });
        let answers = outlet.send(&items.collect::<Vec<_>>()).await?;
        let failed = leaving.into_iter().zip(answers).filter(|(_, answer)| answer.is_err());
        self.waiting.extend(failed.map(|(letter, _)| letter));
        Ok(())
    }
}
