//! What can be tested without a broker.

mod keys;
mod starting;
