//! The relay and the C handler on a queue manager: the fake, or the one that `MQSERVER` names.

mod commands;
mod dead_letters;
mod delivery;
mod failures;
mod fake_only;
mod handler;
mod operation;
mod rig;
