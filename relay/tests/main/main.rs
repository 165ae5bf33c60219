//! What can be tested without a broker.

mod starting;
