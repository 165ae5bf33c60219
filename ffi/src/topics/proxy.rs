//! Proxy subscriptions, which the host carries between the nodes of a cluster or hierarchy.

use ::trommel_engine::topics::{Proxy, ProxyAction};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{
    call, check_flags, choose, free, get, in_range, new_handle, output, required,
};
use crate::engine::trommel_engine;

/// What happens to a proxy.
pub type trommel_proxy_action = u32;

/// Its node needs it from now on.
pub const TROMMEL_PROXY_SUBSCRIBE: trommel_proxy_action = 0;
/// Its node needs it no longer.
pub const TROMMEL_PROXY_CANCEL: trommel_proxy_action = 1;

/// A node's request that others forward the publications on a topic. It names a cluster or a
/// neighbour, and the other is empty.
#[repr(C)]
pub struct trommel_proxy {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// A pattern with `#` and `+`. Selectors never travel.
    topic: trommel_text,
    /// The cluster to whose other members it goes.
    cluster: trommel_text,
    /// The parent or child to which it goes.
    neighbour: trommel_text,
    /// In a hierarchy, the stream. It is empty for the default one.
    stream: trommel_text,
    /// What happens to it.
    action: trommel_proxy_action,
    /// Zero.
    reserved: u32,
    /// The one member of the cluster to which it goes, if the topic is routed through hosts.
    host: trommel_text,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_proxy {}

impl trommel_proxy {
    fn to_rust(&self) -> Result<ProxyAction, Failure> {
        check_flags(self.reserved, 0, "reserved")?;
        let topic = self.topic.str("topic")?;
        let stream = Some(self.stream.str("stream")?).filter(|name| !name.is_empty());
        let proxy = match (self.cluster.str("cluster")?, self.neighbour.str("neighbour")?) {
            (cluster, "") if !cluster.is_empty() => match self.host.str("host")? {
                "" => Proxy::in_cluster(cluster, topic),
                host => Proxy::for_host(cluster, host, topic),
            },
            ("", neighbour) if !neighbour.is_empty() => {
                Proxy::in_hierarchy(neighbour, stream, topic)
            }
            _ => return Err(trommel_error::invalid("a proxy names a `cluster` or a `neighbour`")),
        };
        let actions = [(TROMMEL_PROXY_SUBSCRIBE, true), (TROMMEL_PROXY_CANCEL, false)];
        Ok(match choose(self.action, &actions, "action")? {
            true => ProxyAction::Subscribe(proxy),
            false => ProxyAction::Cancel(proxy),
        })
    }

    /// # Safety
    /// `proxies` is NULL or points to `count` structs.
    unsafe fn read_all(
        proxies: *const trommel_proxy,
        count: usize,
    ) -> Result<Vec<ProxyAction>, Failure> {
        // SAFETY: the caller's promise is the same.
        let given = unsafe { trommel_proxy::read_array(proxies, count, "proxies") }?;
        let read =
            |(index, one): (usize, &Self)| one.to_rust().map_err(|failure| failure.at_index(index));
        given.iter().enumerate().map(read).collect()
    }
}

/// A list of proxies.
pub struct trommel_proxies(Vec<Listed>);

struct Listed {
    action: trommel_proxy_action,
    /// Topic, cluster, neighbour, stream and host, each with a NUL after it.
    texts: [String; 5],
}

impl Listed {
    fn new(action: trommel_proxy_action, proxy: &Proxy) -> Listed {
        let texts =
            [Some(proxy.topic()), proxy.cluster(), proxy.neighbour(), proxy.stream(), proxy.host()];
        Listed { action, texts: texts.map(|text| format!("{}\0", text.unwrap_or_default())) }
    }
}

/// All the proxies that this node needs now, for trommel_engine_resynchronise on a node that is new
/// or was away. Free the list with trommel_proxies_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_proxies(
    engine: Option<&trommel_engine>,
    proxies: Option<&mut *mut trommel_proxies>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let proxies = output(proxies, "proxies")?;
        let needed = required(engine, "engine")?.0.topics().proxies();
        let listed = needed.iter().map(|proxy| Listed::new(TROMMEL_PROXY_SUBSCRIBE, proxy));
        *proxies = new_handle(trommel_proxies(listed.collect()));
        Ok(())
    })
}

/// How this node's needs have changed since the last call; on the first call, all of them. Carry
/// them, in order, to trommel_engine_receive_proxies on the other nodes. Free the list with
/// trommel_proxies_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_take_proxy_changes(
    engine: Option<&trommel_engine>,
    proxies: Option<&mut *mut trommel_proxies>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let proxies = output(proxies, "proxies")?;
        let changes = required(engine, "engine")?.0.topics().take_proxy_actions();
        let listed = changes.iter().map(|change| match change {
            ProxyAction::Subscribe(proxy) => Listed::new(TROMMEL_PROXY_SUBSCRIBE, proxy),
            ProxyAction::Cancel(proxy) => Listed::new(TROMMEL_PROXY_CANCEL, proxy),
        });
        *proxies = new_handle(trommel_proxies(listed.collect()));
        Ok(())
    })
}

/// How many proxies the list holds.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_proxies_count(proxies: Option<&trommel_proxies>) -> usize {
    get(0, || Some(proxies?.0.len()))
}

/// Fills `proxy`, which the caller has initialised with TROMMEL_INIT. Its texts belong to the list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_proxies_get(
    proxies: Option<&trommel_proxies>,
    index: usize,
    proxy: *mut trommel_proxy,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let Listed { action, texts } = in_range(required(proxies, "proxies")?.0.get(index), index)?;
        let [topic, cluster, neighbour, stream, host] =
            texts.each_ref().map(|text| trommel_text::lent(&text[..text.len() - 1]));
        let filled = trommel_proxy {
            size: 0,
            topic,
            cluster,
            neighbour,
            stream,
            action: *action,
            reserved: 0,
            host,
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { filled.write(proxy, "proxy") }
    })
}

/// Frees a list of proxies.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_proxies_free(proxies: Option<Box<trommel_proxies>>) {
    free(proxies);
}

/// Applies the changes that another node sent: all or none. Repeats, and those meant for another
/// neighbour, are ignored. `proxies` may be NULL if `count` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_receive_proxies(
    engine: Option<&trommel_engine>,
    node: trommel_text,
    proxies: *const trommel_proxy,
    count: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (topics, node) = (required(engine, "engine")?.0.topics(), node.str("node")?);
        // SAFETY: C passes `count` structs.
        Ok(topics.receive(node, &unsafe { trommel_proxy::read_all(proxies, count) }?)?)
    })
}

/// Makes the proxies held for another node equal to these, in one step. With none, it forgets a
/// node that has left. `proxies` may be NULL if `count` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_resynchronise(
    engine: Option<&trommel_engine>,
    node: trommel_text,
    proxies: *const trommel_proxy,
    count: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (topics, node) = (required(engine, "engine")?.0.topics(), node.str("node")?);
        // SAFETY: C passes `count` structs.
        let needed =
            unsafe { trommel_proxy::read_all(proxies, count) }?.into_iter().map(|action| {
                match action {
                    ProxyAction::Subscribe(proxy) => Ok(proxy),
                    ProxyAction::Cancel(_) => {
                        Err(trommel_error::invalid("resynchronising takes no cancellations"))
                    }
                }
            });
        Ok(topics.resynchronise(node, &needed.collect::<Result<Vec<_>, _>>()?)?)
    })
}

/// Makes another node this one's parent or child. That node must do the same.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_link(
    engine: Option<&trommel_engine>,
    node: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || Ok(required(engine, "engine")?.0.topics().link(node.str("node")?)?))
}

/// Ends a link that trommel_engine_link made, and drops the proxies that came over it.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_unlink(
    engine: Option<&trommel_engine>,
    node: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || Ok(required(engine, "engine")?.0.topics().unlink(node.str("node")?)?))
}
