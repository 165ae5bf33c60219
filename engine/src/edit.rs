//! Reading and changing an engine's priority filters, exchanges and routers while it runs.

use std::sync::Arc;

use trommel_routing::{Exchanges, PriorityFilters, PriorityQueues, Routers};

use crate::{Engine, Error};

/// Each `edit_` call hands its closure a copy, and puts that in force in one step if the closure
/// succeeds. Other changes wait meanwhile, so the closure must not change the engine itself.
///
/// A reload keeps what was added this way, and undoes changes to what the configuration defines.
impl Engine {
    /// The priority filters as they are now, to display or to simulate a message.
    pub fn priority_filters(&self) -> PriorityFilters {
        self.live.parts().filters.clone()
    }

    /// Changes the priority filters.
    ///
    /// ```
    /// use trommel_engine::routing::{Filter, Prefix};
    /// use trommel_engine::{Config, Engine};
    ///
    /// let engine = Engine::new(Config::new())?;
    /// let urgent = Filter::new("urgent").selector("amount > 10000").prefix(Prefix::XBT1);
    /// engine.edit_priority_filters(|filters| filters.add(urgent))?;
    /// assert!(engine.priority_filters().get("urgent").is_some());
    /// # Ok::<(), trommel_engine::Error>(())
    /// ```
    pub fn edit_priority_filters<T>(
        &self,
        edit: impl FnOnce(&mut PriorityFilters) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.live.edit(|parts| edit(&mut parts.filters))
    }

    /// The exchanges and bindings as they are now.
    pub fn exchanges(&self) -> Exchanges {
        self.live.parts().exchanges.clone()
    }

    /// Changes the exchanges and bindings.
    pub fn edit_exchanges<T>(
        &self,
        edit: impl FnOnce(&mut Exchanges) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.live.edit(|parts| edit(&mut parts.exchanges))
    }

    /// The routers and message filters as they are now.
    pub fn routers(&self) -> Routers {
        self.live.parts().routers.clone()
    }

    /// Changes the routers and message filters.
    pub fn edit_routers<T>(
        &self,
        edit: impl FnOnce(&mut Routers) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.live.edit(|parts| edit(&mut parts.routers))
    }

    /// In-memory priority queues of the caller's tokens, with the bounds and weights of
    /// `[priority]`. The engine puts nothing in them: pass an outcome's queue to
    /// [`put`](PriorityQueues::put). Their messages survive a reload, but not the process.
    /// Dropping the engine closes them.
    pub fn queues(&self) -> &Arc<PriorityQueues<u64>> {
        &self.queues
    }
}
