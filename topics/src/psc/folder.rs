//! Reading the elements of a `psc` folder.

use trommel_definitions::internal::error;
use trommel_message::Mqmd;
use trommel_message::Reason;
use trommel_message::internal::{Node, did_you_mean, encode_hex};

use crate::Error;
use crate::objects::inherited::ObjectTree;
use crate::subscriptions::label::CORREL_ID;
use crate::subscriptions::stored::LiveSubscription;

const ELEMENTS: [&str; 14] = [
    "Command",
    "Topic",
    "Filter",
    "SubPoint",
    "SubName",
    "SubIdentity",
    "SubUserData",
    "QMgrName",
    "QName",
    "RegOpt",
    "PubOpt",
    "DelOpt",
    "PubTime",
    "SeqNum",
];

/// Far more than any valid command has.
const MOST_ELEMENTS: usize = 512;

/// Error texts name elements, never what they hold: that is message content.
#[derive(Clone, Copy)]
pub(super) struct Folder<'v>(pub Node<'v>);

fn text_of(element: Node<'_>) -> Option<&str> {
    str::from_utf8(element.text().unwrap_or(b"")).ok().map(str::trim_ascii)
}

impl<'v> Folder<'v> {
    /// Without this a misspelt `Filter` would subscribe to everything.
    pub fn check(self) -> Result<(), Error> {
        if self.0.children().nth(MOST_ELEMENTS).is_some() {
            return Err(error(Reason::RFH_PARM_ERROR, "the psc folder has more than 512 elements"));
        }
        for (element, number) in self.0.children().zip(1..) {
            let name = String::from_utf8_lossy(element.name());
            let (reason, cause) = if !ELEMENTS.contains(&&*name) {
                (Reason::RFH_PARM_ERROR, format!("is unknown{}", did_you_mean(&name, ELEMENTS)))
            } else if element.children().next().is_some() || text_of(element).is_none() {
                (Reason::RFH_PARM_ERROR, format!("(`{name}`) is not UTF-8 text"))
            } else if name != "Topic" && !name.ends_with("Opt") && self.all(&name).nth(1).is_some()
            {
                (Reason::RFH_DUPLICATE_PARM, format!("(`{name}`) may appear only once"))
            } else {
                continue;
            };
            return Err(error(reason, format!("element {number} of the psc folder {cause}")));
        }
        Ok(())
    }

    /// The known elements with their texts.
    pub fn elements(self) -> Vec<(&'static str, String)> {
        let known = |element: Node<'v>| {
            let name = ELEMENTS.into_iter().find(|name| element.is_named(name.as_bytes()))?;
            Some((name, text_of(element)?.to_owned()))
        };
        self.0.children().take(MOST_ELEMENTS).filter_map(known).collect()
    }

    /// Each is trimmed.
    pub fn all(self, name: &str) -> impl Iterator<Item = &'v str> {
        self.0.children().filter(|element| element.is_named(name.as_bytes())).filter_map(text_of)
    }

    /// An empty element counts as absent.
    pub fn get(self, name: &str) -> Option<&'v str> {
        self.all(name).next().filter(|text| !text.is_empty())
    }

    pub fn has(self, name: &str, option: &str) -> bool {
        self.all(name).any(|given| given == option)
    }

    pub fn check_options(self, name: &str, known: &[&str], reason: Reason) -> Result<(), Error> {
        match self.all(name).find(|option| !known.contains(option)) {
            None => Ok(()),
            Some(option) => {
                let hint = did_you_mean(option, known);
                Err(error(reason, format!("a `{name}` is unknown or not supported{hint}")))
            }
        }
    }

    /// The topic string of the object that `SubPoint` names, by its string or its name.
    pub fn sub_point(self, tree: &ObjectTree) -> Result<Option<&str>, Error> {
        let Some(point) = self.get("SubPoint") else { return Ok(None) };
        let by_string =
            tree.objects.get(&*tree.at(Some(point)).object).filter(|o| o.string == point);
        let object = by_string.or(tree.objects.get(point)).ok_or_else(|| {
            error(Reason::SUBSCRIPTION_POINT_ERR, "no topic object answers to the `SubPoint`")
        })?;
        Ok(Some(&object.string))
    }

    /// Who sent the command. `options` is the element that may hold `CorrelAsId`.
    pub fn recipient(self, md: &Mqmd, options: &str) -> Recipient {
        let field = |name: &str, default: &[u8]| {
            self.get(name).map_or_else(|| String::from_utf8_lossy(default).into(), str::to_owned)
        };
        Recipient {
            queue: field("QName", md.reply_to_q()),
            manager: field("QMgrName", md.reply_to_q_mgr()),
            correl_id: self.has(options, "CorrelAsId").then(|| encode_hex(md.correl_id())),
        }
    }
}

/// A subscriber as commands identify it.
#[derive(Debug)]
pub(crate) struct Recipient {
    pub queue: String,
    pub manager: String,
    pub correl_id: Option<String>,
}

impl Recipient {
    pub fn owns(&self, entry: &LiveSubscription) -> bool {
        let label = entry.label();
        (label.queue(), label.manager(), label.digits(CORREL_ID))
            == (&self.queue, &self.manager, self.correl_id.as_deref())
    }
}
