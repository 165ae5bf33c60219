//! Tests of `trommel-engine` as its users call it.

mod config;
mod consumers;
mod copies;
mod counts;
mod drawn;
mod fates;
#[cfg(all(feature = "durable", target_os = "linux", target_env = "gnu"))]
mod faults;
mod forms;
mod imports;
mod includes;
mod indexes;
mod lists;
mod models;
mod mqsc;
mod outcomes;
mod pipeline;
mod puts;
#[cfg(feature = "durable")]
mod released;
mod reload;
mod routers;
#[cfg(feature = "durable")]
mod store;
mod support;
mod typos;
mod walks;
