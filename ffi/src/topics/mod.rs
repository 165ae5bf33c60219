//! Publish/subscribe.

pub(crate) mod retained;

pub(crate) mod subscribe;

pub(crate) mod subscription;

pub(crate) mod listing;

pub(crate) mod provider;

pub(crate) mod object;

pub(crate) mod command;

pub(crate) mod proxy;
