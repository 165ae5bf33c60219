//! What the keywords of `TOPIC` and `SUB` mean.

use trommel_message::internal::{Quoted, did_you_mean};

use super::syntax::{Mistake, Parameter};
use crate::{
    DeliveryRule, Priority, ProxySub, Scheme, Scope, Subscription, TopicObject, WildcardRule,
};

/// A kind of object that a script can define.
pub(super) trait Kind: Clone + Default + PartialEq {
    const KEYWORD: &str;
    /// The object whose attributes a new one starts with.
    const TEMPLATE: &str;
    const KNOWN: &[&str];
    /// Accepted, and without meaning here.
    const IGNORED: &[&str];
    /// What `ALTER` cannot change.
    const FIXED: &[&str];

    /// The keyword must be one of [`KNOWN`](Kind::KNOWN).
    fn set(&mut self, parameter: &Parameter) -> Result<(), Mistake>;
}

impl Parameter {
    pub fn text(&self) -> Result<&str, Mistake> {
        match self.values.as_deref() {
            Some([value]) => Ok(value),
            Some([]) => Ok(""),
            Some(_) => Err(self.mistake("takes one value; put it between quotes")),
            None => Err(self.mistake("needs a value in parentheses")),
        }
    }

    pub fn mistake(&self, cause: &str) -> Mistake {
        (self.line, format!("{} {cause}", Quoted(&self.keyword)))
    }

    /// A blank name is unset.
    fn name(&self) -> Result<Option<String>, Mistake> {
        Ok(Some(self.text()?.trim().to_owned()).filter(|name| !name.is_empty()))
    }

    fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Mistake> {
        let given = self.text()?.trim();
        let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(given));
        found.map(|choice| choice.1).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
            let hint = did_you_mean(given, &names);
            self.mistake(&format!("takes {}, not {}{hint}", names.join(", "), Quoted(given)))
        })
    }

    /// As [`choice`](Parameter::choice), with `ASPARENT` for `None`.
    fn inherited<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Option<T>, Mistake> {
        let own = choices.iter().map(|&(name, value)| (name, Some(value)));
        self.choice(&[("ASPARENT", None)].into_iter().chain(own).collect::<Vec<_>>())
    }

    /// A number from 0 to 9, or else one of the words.
    fn digit_or<T: Copy>(&self, digit: fn(u8) -> T, words: &[(&str, T)]) -> Result<T, Mistake> {
        let digits = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"].into_iter().zip(0..);
        let digits = digits.map(|(name, value)| (name, digit(value)));
        self.choice(&words.iter().copied().chain(digits).collect::<Vec<_>>())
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
    pub is_routed_by_host: bool,
}

impl Kind for Topic {
    const KEYWORD: &str = "TOPIC";
    const TEMPLATE: &str = "SYSTEM.DEFAULT.TOPIC";
    const KNOWN: &[&str] = &[
        "TOPICSTR", "PUB", "SUB", "DURSUB", "PUBSCOPE", "SUBSCOPE", "PMSGDLV", "NPMSGDLV",
        "USEDLQ", "DEFPSIST", "DEFPRTY", "CLUSTER", "CLROUTE", "PROXYSUB", "WILDCARD",
    ];
    const IGNORED: &[&str] = &[
        "DESCR", "DEFPRESP", "MDURMDL", "MNDURMDL", "MCAST", "COMMINFO", "CUSTOM", "CAPEXPRY",
        "TYPE", "QSGDISP", "CMDSCOPE",
    ];
    const FIXED: &[&str] = &["TOPICSTR"];

    fn set(&mut self, given: &Parameter) -> Result<(), Mistake> {
        let object = &mut self.object;
        match given.keyword.as_str() {
            "TOPICSTR" => object.string = unless_blank(given.text()?).unwrap_or_default(),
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
                self.is_routed_by_host = given.choice(&[("DIRECT", false), ("TOPICHOST", true)])?;
            }
            "PROXYSUB" => {
                let choices = [("FIRSTUSE", None), ("FORCE", Some(ProxySub::Force))];
                object.proxy_sub = given.choice(&choices)?;
            }
            "WILDCARD" => {
                let choices = [("PASSTHRU", None), ("BLOCK", Some(WildcardRule::Block))];
                object.wildcard = given.choice(&choices)?;
            }
            _ => return Err(given.mistake("is not a keyword of TOPIC")),
        }
        Ok(())
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Sub {
    pub subscription: Subscription,
    /// Kept only so that `ALTER` notices a change.
    is_managed: bool,
    pub is_on_request: bool,
    pub has_own_level: bool,
}

impl Kind for Sub {
    const KEYWORD: &str = "SUB";
    const TEMPLATE: &str = "SYSTEM.DEFAULT.SUB";
    const KNOWN: &[&str] = &[
        "TOPICSTR", "TOPICOBJ", "WSCHEMA", "SELECTOR", "SUBSCOPE", "DEST", "DESTQMGR", "DESTCLAS",
        "REQONLY", "SUBLEVEL", "EXPIRY", "PUBPRTY", "USERDATA",
    ];
    const IGNORED: &[&str] =
        &["DESTCORL", "PUBACCT", "PUBAPPID", "PSPROP", "SUBUSER", "VARUSER", "SELTYPE", "CMDSCOPE"];
    const FIXED: &[&str] =
        &["TOPICSTR", "TOPICOBJ", "WSCHEMA", "SELECTOR", "SUBSCOPE", "DESTCLAS", "SUBLEVEL"];

    fn set(&mut self, given: &Parameter) -> Result<(), Mistake> {
        let wanted = &mut self.subscription;
        match given.keyword.as_str() {
            "TOPICSTR" => wanted.topic = unless_blank(given.text()?),
            "TOPICOBJ" => wanted.topic_object = given.name()?,
            "WSCHEMA" => {
                wanted.scheme = given.choice(&[("TOPIC", None), ("CHAR", Some(Scheme::Char))])?;
            }
            "SELECTOR" => wanted.selector = unless_blank(given.text()?),
            "SUBSCOPE" => wanted.scope = Some(given.choice(SCOPE)?).filter(|is| *is != Scope::All),
            "DEST" => wanted.destination = given.name()?,
            "DESTQMGR" => wanted.queue_manager = given.name()?,
            "DESTCLAS" => {
                self.is_managed = given.choice(&[("PROVIDED", false), ("MANAGED", true)])?
            }
            "REQONLY" => self.is_on_request = given.choice(YES_OR_NO)?,
            "SUBLEVEL" => self.has_own_level = given.digit_or(|level| level != 1, &[])?,
            "EXPIRY" if given.text()?.eq_ignore_ascii_case("UNLIMITED") => wanted.expiry = None,
            "EXPIRY" => {
                let mistake = |_| given.mistake("takes UNLIMITED or tenths of a second");
                wanted.expiry = Some(given.text()?.parse().map_err(mistake)?);
            }
            "PUBPRTY" => {
                let words = [("ASPUB", None), ("ASQDEF", Some(Priority::AsQueue))];
                wanted.priority = given.digit_or(|digit| Some(Priority::Fixed(digit)), &words)?;
            }
            "USERDATA" => wanted.sub_user_data = unless_blank(given.text()?),
            _ => return Err(given.mistake("is not a keyword of SUB")),
        }
        Ok(())
    }
}

/// Blanks in a text that has anything else are significant.
fn unless_blank(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.to_owned())
}
