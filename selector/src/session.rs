//! One message during one call.

use std::cell::RefCell;

use trommel_message::Message;
use trommel_message::internal::{Needs, Storage, View};

use crate::eval::{Evaluator, Meter};
use crate::index::{Hits, Workspace};
use crate::known::{Known, KnownStorage};
use crate::{MatchError, Matches, Selector, Settings, Truth};

/// Working memory for one thread. It grows as needed, so that in steady state matching allocates
/// nothing. It keeps no message alive, and no selector but for the errors of its last result.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) work: SessionWork,
    pub(crate) hits: Hits,
    pub(crate) matches: Matches,
}

#[derive(Debug, Default)]
pub(crate) struct SessionWork {
    storage: Storage,
    known: KnownStorage,
    workspace: RefCell<Workspace>,
}

impl Scratch {
    /// An empty scratch.
    pub fn new() -> Scratch {
        Scratch::default()
    }
}

/// Whatever reads the message through one session shares one parse, one table of what is known,
/// one reading of the clock and one limit on work.
pub struct Session<'a> {
    view: View<'a>,
    meter: Meter<'a>,
    pub(crate) known: Known<'a>,
    pub(crate) workspace: &'a RefCell<Workspace>,
}

impl<'a> Session<'a> {
    /// The message must have passed [`View::admit`].
    #[inline]
    pub fn new(
        message: &'a Message<'a>,
        settings: &'a Settings,
        scratch: &'a mut Scratch,
    ) -> Session<'a> {
        Session::with_work(message, settings, &mut scratch.work)
    }

    #[inline]
    pub(crate) fn with_work(
        message: &'a Message<'a>,
        settings: &'a Settings,
        work: &'a mut SessionWork,
    ) -> Session<'a> {
        let known = Known::new(&mut work.known);
        let mut session = Session {
            view: View::new(message, &settings.read, &mut work.storage),
            meter: Meter::new(settings, message, known.texts),
            known,
            workspace: &work.workspace,
        };
        session.view.limit_work(settings.steps, settings.steps_per_node);
        session
    }

    /// The message's tree and properties.
    #[inline]
    pub fn view(&self) -> &View<'a> {
        &self.view
    }

    /// With a fresh allowance of work. `needs` must have been checked.
    #[inline]
    pub(crate) fn evaluator(&self, needs: &Needs) -> Evaluator<'_, 'a> {
        let env = self.meter.allowance(self.view.node_count(needs), self.view.size());
        Evaluator { view: &self.view, env, known: &self.known }
    }

    pub(crate) fn meter(&self) -> &Meter<'a> {
        &self.meter
    }

    /// The plain evaluator, which defines every answer.
    pub fn evaluate(&self, selector: &Selector) -> Result<Truth, MatchError> {
        self.run(selector, true)
    }

    /// Fails only for a content error or an undecided selector.
    pub fn decide(&self, selector: &Selector) -> Result<bool, MatchError> {
        self.run(selector, false).map(Truth::is_true)
    }

    fn run(&self, selector: &Selector, reports_every_fault: bool) -> Result<Truth, MatchError> {
        self.view.check(selector.needs()).map_err(Clone::clone)?;
        let (evaluator, tree) = (self.evaluator(selector.needs()), selector.tree());
        evaluator.truth(tree, None).or_else(|fault| {
            let is_undecided = evaluator.could_be_true(tree);
            match is_undecided || reports_every_fault {
                true => Err(MatchError::evaluation(*fault, Some(selector), is_undecided)),
                false => Ok(Truth::False),
            }
        })
    }

    /// Adds the steps of `work` to `spent`, and not to the message's total. Returns whether that
    /// account has run out.
    pub fn on_account(&self, spent: &mut u64, work: impl FnOnce()) -> bool {
        self.meter.on_account(spent, work)
    }

    /// The error for the whole message, once all selectors together have done too much work.
    #[inline]
    pub fn exhausted(&self) -> Option<MatchError> {
        self.meter.check_total().err().map(|fault| MatchError::evaluation(*fault, None, true))
    }
}
