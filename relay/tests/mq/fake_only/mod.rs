//! What takes injected faults, or changes to the queue manager.

mod connecting;
mod every_call;
mod every_step;
mod limits;
mod losses;
mod streamed;
