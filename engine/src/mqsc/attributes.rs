//! What the keywords of `TOPIC`, `SUB` and `QALIAS` mean.
//!
//! Each attribute that can change a delivery is used, or gives a warning when it is set.

use std::collections::BTreeMap;

use trommel_message::internal::Quoted;

use super::catalogue::Order;
use super::syntax::{Mistake, Parameter};
use crate::{Alias, Subscription, TopicObject};
use trommel_topics::{ClusterRoute, DeliveryRule, Priority, ProxySub, Scheme, Scope, WildcardRule};

/// A kind of object that a script can define.
pub(super) trait ObjectKind: Clone + Default + PartialEq {
    const KEYWORD: &str;
    /// The object whose attributes a new one starts with.
    const TEMPLATE: &str;
    const USED: &[&str];
    /// They change neither who gets a publication nor its copy.
    const HARMLESS: &[&str];
    /// What `ALTER` cannot change.
    const FIXED: &[&str];

    /// The keyword must be one of [`USED`](ObjectKind::USED).
    fn set(&mut self, parameter: &Parameter) -> Result<(), Mistake>;

    /// An object that every queue manager has.
    fn supplied(_name: &str) -> Option<Self> {
        None
    }

    /// Completes one that an order has made in the place of `old`, or refuses it.
    fn follow(&mut self, _old: Option<&Self>, _order: &Order) -> Result<(), String> {
        Ok(())
    }

    fn agrees(&self, other: &Self) -> bool {
        self == other
    }
}

/// The warnings for the attributes that are set, and would change a delivery in IBM MQ only.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Unused(pub BTreeMap<String, String>);

impl Unused {
    /// `neutral` are the values that change nothing.
    fn note(&mut self, given: &Parameter, neutral: &[&str], effect: &str) -> Result<(), Mistake> {
        let (keyword, value) = (&given.keyword, given.raw_text()?.trim());
        match value.is_empty() || neutral.iter().any(|it| it.eq_ignore_ascii_case(value)) {
            true => self.0.remove(keyword),
            false => self.0.insert(
                keyword.clone(),
                format!("{keyword} {} is not used, so {effect}", Quoted(value)),
            ),
        };
        Ok(())
    }
}

/// `CUSTOM`, which topic objects and queues both have. Before MQ 9.3.1 `CAPEXPRY` stood in it.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Custom {
    pub cap_expiry: Option<i32>,
}

impl Custom {
    fn read(given: &Parameter, unused: &mut Unused) -> Result<Custom, Mistake> {
        let text = given.raw_text()?.to_ascii_uppercase();
        let found = text.split_once("CAPEXPRY").and_then(|(before, rest)| {
            let (cap, after) = rest.trim_start().strip_prefix('(')?.split_once(')')?;
            Some((cap, before.trim().is_empty() && after.trim().is_empty()))
        });
        match found {
            Some((_, true)) => _ = unused.0.remove(&given.keyword),
            Some(_) => unused.note(given, &[], "what it sets beside CAPEXPRY has no effect")?,
            None => unused.note(given, &[], "what it sets has no effect")?,
        }
        Ok(Custom { cap_expiry: found.map_or(Ok(None), |(cap, _)| given.cap(cap))? })
    }
}

const SWITCH: &[(&str, bool)] = &[("ENABLED", true), ("DISABLED", false)];
const YES_OR_NO: &[(&str, bool)] = &[("YES", true), ("NO", false)];
const SCOPE: &[(&str, Scope)] = &[("ALL", Scope::All), ("QMGR", Scope::Qmgr)];
const DELIVERY: &[(&str, DeliveryRule)] = &[
    ("ALL", DeliveryRule::All),
    ("ALLDUR", DeliveryRule::AllDurable),
    ("ALLAVAIL", DeliveryRule::AllAvailable),
];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Topic {
    pub object: TopicObject,
    pub custom: Custom,
    pub unused: Unused,
}

impl ObjectKind for Topic {
    const KEYWORD: &str = "TOPIC";
    const TEMPLATE: &str = "SYSTEM.DEFAULT.TOPIC";
    const USED: &[&str] = &[
        "TOPICSTR", "PUB", "SUB", "DURSUB", "PUBSCOPE", "SUBSCOPE", "PMSGDLV", "NPMSGDLV",
        "USEDLQ", "DEFPSIST", "DEFPRTY", "CLUSTER", "CLROUTE", "PROXYSUB", "WILDCARD", "MCAST",
        "CAPEXPRY", "CUSTOM",
    ];
    const HARMLESS: &[&str] =
        &["DESCR", "DEFPRESP", "MDURMDL", "MNDURMDL", "COMMINFO", "TYPE", "QSGDISP", "CMDSCOPE"];
    const FIXED: &[&str] = &["TOPICSTR"];

    fn set(&mut self, given: &Parameter) -> Result<(), Mistake> {
        let object = &mut self.object;
        match given.keyword.as_str() {
            "TOPICSTR" => object.string = given.unless_blank()?.unwrap_or_default(),
            "PUB" => object.publish = given.inherited(SWITCH)?,
            "SUB" => object.subscribe = given.inherited(SWITCH)?,
            "DURSUB" => object.durable = given.inherited(YES_OR_NO)?,
            "PUBSCOPE" => object.pub_scope = given.inherited(SCOPE)?,
            "SUBSCOPE" => object.sub_scope = given.inherited(SCOPE)?,
            "PMSGDLV" => object.persistent_delivery = given.inherited(DELIVERY)?,
            "NPMSGDLV" => object.non_persistent_delivery = given.inherited(DELIVERY)?,
            "USEDLQ" => object.use_dlq = given.inherited(YES_OR_NO)?,
            "DEFPSIST" => object.default_persistence = given.inherited(YES_OR_NO)?,
            "DEFPRTY" => object.default_priority = given.digit_or(Some, &[("ASPARENT", None)])?,
            "CLUSTER" => object.cluster = given.name()?,
            "CLROUTE" => {
                let choices = [("DIRECT", None), ("TOPICHOST", Some(ClusterRoute::TopicHost))];
                object.cluster_route = given.choice(&choices)?;
            }
            "PROXYSUB" => {
                let choices = [("FIRSTUSE", None), ("FORCE", Some(ProxySub::Force))];
                object.proxy_sub = given.choice(&choices)?;
            }
            "WILDCARD" => {
                let choices = [("PASSTHRU", None), ("BLOCK", Some(WildcardRule::Block))];
                object.wildcard = given.choice(&choices)?;
            }
            "MCAST" => {
                self.unused.note(given, &["ASPARENT", "DISABLED"], "nothing is multicast")?
            }
            "CAPEXPRY" => object.cap_expiry = given.cap(given.text()?)?,
            _ => self.custom = Custom::read(given, &mut self.unused)?,
        }
        Ok(())
    }

    fn supplied(name: &str) -> Option<Topic> {
        TopicObject::supplied(name)
            .map(|object| Topic { object: object.clone(), ..Topic::default() })
    }

    /// Each queue manager that defines a routed object is one of its hosts.
    fn follow(&mut self, old: Option<&Topic>, order: &Order) -> Result<(), String> {
        let (new, manager) = (&mut self.object, order.manager.as_ref());
        if let Some(old) = old.filter(|_| order.name != Topic::TEMPLATE) {
            old.object.check_route_kept(new, manager.map_or("", |name| name)).map_err(|cause| {
                format!("TOPIC {}: {} ({})", Quoted(&order.name), cause.text(), cause.reason())
            })?;
        }
        new.hosts = old.map(|old| old.object.hosts.clone()).unwrap_or_default();
        new.hosts.extend(manager.filter(|name| !new.hosts.contains(name)).cloned());
        if new.cluster_route.is_none() || new.own_cluster().is_none() {
            new.hosts.clear();
        }
        Ok(())
    }

    fn agrees(&self, other: &Topic) -> bool {
        let [own, other] = [self, other].map(|it| it.object.clone().hosts([""; 0]));
        own == other
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Sub {
    pub subscription: Subscription,
    pub is_managed: bool,
    /// It exists on a queue manager, where its selector does what it does here.
    pub is_dumped: bool,
    pub unused: Unused,
}

impl ObjectKind for Sub {
    const KEYWORD: &str = "SUB";
    const TEMPLATE: &str = "SYSTEM.DEFAULT.SUB";
    const USED: &[&str] = &[
        "TOPICSTR", "TOPICOBJ", "WSCHEMA", "SELECTOR", "SUBSCOPE", "DEST", "DESTQMGR", "DESTCLAS",
        "REQONLY", "SUBLEVEL", "EXPIRY", "PUBPRTY", "USERDATA", "DESTCORL", "PUBACCT", "PUBAPPID",
        "PSPROP",
    ];
    const HARMLESS: &[&str] = &["SUBUSER", "VARUSER", "SELTYPE", "CMDSCOPE"];
    const FIXED: &[&str] =
        &["TOPICSTR", "TOPICOBJ", "WSCHEMA", "SELECTOR", "SUBSCOPE", "DESTCLAS", "SUBLEVEL"];

    fn set(&mut self, given: &Parameter) -> Result<(), Mistake> {
        let wanted = &mut self.subscription;
        match given.keyword.as_str() {
            "TOPICSTR" => wanted.topic = given.unless_blank()?,
            "TOPICOBJ" => wanted.topic_object = given.name()?,
            "WSCHEMA" => {
                wanted.scheme = given.choice(&[("TOPIC", None), ("CHAR", Some(Scheme::Char))])?;
            }
            "SELECTOR" => wanted.selector = given.unless_blank()?,
            "SUBSCOPE" => wanted.scope = Some(given.choice(SCOPE)?).filter(|is| *is != Scope::All),
            "DEST" => wanted.destination = given.name()?,
            "DESTQMGR" => wanted.queue_manager = given.name()?,
            "DESTCLAS" => {
                self.is_managed = given.choice(&[("PROVIDED", false), ("MANAGED", true)])?
            }
            "REQONLY" => wanted.on_request = given.choice(YES_OR_NO)?.then_some(true),
            "SUBLEVEL" => wanted.sub_level = given.digit_or(Some, &[])?.filter(|&level| level != 1),
            "EXPIRY" if given.text()?.eq_ignore_ascii_case("UNLIMITED") => wanted.expiry = None,
            "EXPIRY" => {
                let mistake = |_| given.mistake("takes UNLIMITED or tenths of a second");
                wanted.expiry = Some(given.text()?.parse().map_err(mistake)?);
            }
            "PUBPRTY" => {
                let words = [("ASPUB", None), ("ASQDEF", Some(Priority::AsQueue))];
                wanted.priority = given.digit_or(|digit| Some(Priority::Fixed(digit)), &words)?;
            }
            "USERDATA" => wanted.sub_user_data = given.unless_blank()?,
            "DESTCORL" => wanted.correl_id = given.digits(24)?,
            "PUBACCT" => wanted.accounting_token = given.digits(32)?,
            "PUBAPPID" => wanted.appl_identity_data = given.unless_blank()?,
            _ => {
                let choices =
                    [("MSGPROP", None), ("NONE", Some(false)), ("COMPAT", None), ("RFH2", None)];
                wanted.pubsub_properties = given.choice(&choices)?;
                let effect = "copies have the topic in an `mqps` folder, as with MSGPROP";
                self.unused.note(given, &["MSGPROP", "NONE"], effect)?;
            }
        }
        Ok(())
    }

    fn follow(&mut self, _: Option<&Sub>, order: &Order) -> Result<(), String> {
        if !order.alters {
            self.is_dumped = order.manager.is_some();
        }
        Ok(())
    }

    fn agrees(&self, other: &Sub) -> bool {
        *self == Sub { is_dumped: self.is_dumped, ..other.clone() }
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct QueueAlias {
    /// Its `topic_object` is the target, whatever the type of that.
    pub alias: Alias,
    pub is_for_topic: bool,
    pub custom: Custom,
    pub unused: Unused,
}

impl Default for QueueAlias {
    /// The first queue that a name resolves through gives the defaults.
    fn default() -> QueueAlias {
        let alias = Alias::default().default_persistence(false).default_priority(0);
        QueueAlias {
            alias,
            is_for_topic: false,
            custom: Custom::default(),
            unused: Unused::default(),
        }
    }
}

impl ObjectKind for QueueAlias {
    const KEYWORD: &str = "QALIAS";
    const TEMPLATE: &str = "SYSTEM.DEFAULT.ALIAS.QUEUE";
    const USED: &[&str] =
        &["TARGET", "TARGQ", "TARGTYPE", "PUT", "DEFPSIST", "DEFPRTY", "CAPEXPRY", "CUSTOM"];
    const HARMLESS: &[&str] = &[
        "DESCR", "GET", "PROPCTL", "DEFREADA", "DEFPRESP", "DEFBIND", "CLUSTER", "CLUSNL",
        "CLWLPRTY", "CLWLRANK", "SCOPE", "OTELPCTL", "OTELTRAC", "FORCE", "QSGDISP", "CMDSCOPE",
    ];
    const FIXED: &[&str] = &[];

    fn set(&mut self, given: &Parameter) -> Result<(), Mistake> {
        let alias = &mut self.alias;
        match given.keyword.as_str() {
            "TARGET" | "TARGQ" => alias.topic_object = given.name()?.unwrap_or_default(),
            "TARGTYPE" => self.is_for_topic = given.choice(&[("QUEUE", false), ("TOPIC", true)])?,
            "PUT" => alias.put = Some(given.choice(SWITCH)?),
            "DEFPSIST" => alias.default_persistence = Some(given.choice(YES_OR_NO)?),
            "DEFPRTY" => alias.default_priority = given.digit_or(Some, &[])?,
            "CAPEXPRY" => alias.cap_expiry = given.cap(given.text()?)?.filter(|&cap| cap > 0),
            _ => self.custom = Custom::read(given, &mut self.unused)?,
        }
        Ok(())
    }
}
