//! Priority filters and queues, exchanges and routers.

pub(crate) mod priority;

pub(crate) mod queues;

pub(crate) mod worker;

pub(crate) mod exchange;
