//! Generated documents, spelled in many ways, against the model that they were written from.

use std::collections::BTreeMap;

use proptest::prelude::*;
use trommel_message::internal::Storage;
use trommel_message::{Domain, ReadOptions};

use crate::support::*;

/// Each character with a number that picks its spelling.
type Text = Vec<(char, u8)>;

#[derive(Clone, Debug)]
pub struct Element {
    prefixed: bool,
    name: String,
    /// New URIs for the default namespace and for the prefix `p`.
    declares: (Option<u8>, Option<u8>),
    attributes: BTreeMap<(bool, String), Text>,
    text: Text,
    children: Vec<Element>,
}

fn text() -> impl Strategy<Value = Text> {
    let characters =
        &['a', ' ', '<', '>', '&', '"', '\'', ']', '\n', '\r', '\t', 'ö', '€', '😀'][..];
    prop::collection::vec((prop::sample::select(characters), 0..6u8), 0..5)
}

fn element() -> impl Strategy<Value = Element> {
    const NAME: &str = "[a-cÄ_][a1.é-]{0,2}";
    let uri = || prop::option::weighted(0.3, 0..3u8);
    let attributes = prop::collection::btree_map((any::<bool>(), NAME), text(), 0..3);
    let leaf = (any::<bool>(), NAME, (uri(), uri()), attributes, text())
        .prop_map(|(prefixed, name, declares, attributes, text)| Element {
            prefixed,
            name,
            declares,
            attributes,
            text,
            children: Vec::new(),
        })
        .boxed();
    leaf.clone().prop_recursive(4, 16, 4, move |child| {
        (leaf.clone(), prop::collection::vec(child, 1..4))
            .prop_map(|(parent, children)| Element { children, ..parent })
    })
}

fn spelled(text: &Text, in_attribute: bool) -> String {
    let spell = |&(c, style): &(char, u8)| match (c, style) {
        (_, 0) | ('\r', _) => format!("&#{};", u32::from(c)),
        (_, 1) => format!("&#x{:04X};", u32::from(c)),
        ('\n' | '\t' | '"', _) if in_attribute => format!("&#{};", u32::from(c)),
        (' ', 2) if in_attribute => "\r\n".to_owned(),
        (_, 2) if !in_attribute => format!("<![CDATA[{c}]]>"),
        ('\n', 3) => "\r\n".to_owned(),
        ('<', _) => "&lt;".to_owned(),
        ('>', _) => "&gt;".to_owned(),
        ('&', _) => "&amp;".to_owned(),
        (_, 4) if !in_attribute => format!("<!-- <c> -->{c}<?pi ?>"),
        _ => c.to_string(),
    };
    text.iter().map(spell).collect()
}

impl Element {
    pub fn write(&self) -> String {
        let prefix = |prefixed: bool| if prefixed { "p:" } else { "" };
        let name = format!("{}{}", prefix(self.prefixed), self.name);
        let mut tag = name.clone();
        for ((prefixed, name), value) in &self.attributes {
            tag += &format!("\n{}{name}=\"{}\"", prefix(*prefixed), spelled(value, true));
        }
        tag.extend(self.declares.0.map(|uri| format!(" xmlns='u{uri}'")));
        tag.extend(self.declares.1.map(|uri| format!(" xmlns:p = 'u{uri}' ")));
        let content = spelled(&self.text, false)
            + &self.children.iter().map(Element::write).collect::<String>();
        if content.is_empty() { format!("<{tag}/>") } else { format!("<{tag}>{content}</{name}>") }
    }

    /// What `show` gives for it, within these namespaces.
    fn tree(&self, outer: (Option<u8>, Option<u8>)) -> String {
        let scope = (self.declares.0.or(outer.0), self.declares.1.or(outer.1));
        let braced = |uri: Option<u8>| uri.map_or(String::new(), |uri| format!("{{u{uri}}}"));
        let quoted =
            |text: &Text| format!("='{}'", text.iter().map(|(c, _)| c).collect::<String>());
        let mut tree = braced(if self.prefixed { scope.1 } else { scope.0 }) + &self.name;
        if self.children.is_empty() && (self.attributes.is_empty() || !self.text.is_empty()) {
            tree += &quoted(&self.text);
        }
        let attributes = self.attributes.iter().map(|((prefixed, name), value)| {
            format!("@{}{name}{}", braced(scope.1.filter(|_| *prefixed)), quoted(value))
        });
        let below: Vec<_> = attributes
            .chain(self.declares.0.map(|uri| format!("xmlns='u{uri}'")))
            .chain(self.declares.1.map(|uri| format!("p='u{uri}'")))
            .chain(self.children.iter().map(|child| child.tree(scope)))
            .collect();
        if below.is_empty() { tree } else { format!("{tree}({})", below.join(" ")) }
    }
}

pub fn document() -> impl Strategy<Value = Element> {
    element().prop_map(|root| Element { declares: (root.declares.0, Some(0)), ..root })
}

pub const TOKENS: &[&str] = &[
    "<",
    ">",
    "</",
    "/>",
    "&",
    ";",
    "&e;",
    "&#",
    "'",
    "\"",
    "=",
    ":",
    " ",
    "]]>",
    "<![CDATA[",
    "<!--",
    "--",
    "<?",
    "?>",
    "<?xml",
    "<!DOCTYPE a [",
    "]>",
    "%",
    "é",
    "xmlns",
];
const PROLOG: &str = "<?xml version='1.0'?><!DOCTYPE a [<!ENTITY e '<b k=\"&f;\">&#65;</b>'>\
    <!ENTITY f 'é'><!ATTLIST a k (x|y) 'x'><!NOTATION n PUBLIC 'p'><!--c--><?p?>%p;]>";

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn the_tree_is_the_model(root in document()) {
        prop_assert_eq!(read(&body(Domain::Xml, root.write())), Ok(root.tree((None, None))));
    }

    #[test]
    fn a_document_cut_anywhere_is_refused(root in document(), place in any::<prop::sample::Index>()) {
        let text = root.write().into_bytes();
        prop_assert!(read(&body(Domain::Xml, &text[..1 + place.index(text.len() - 1)])).is_err());
    }

    #[test]
    fn damage_reads_alike_in_fresh_and_in_used_storage(
        root in document(),
        prolog in prop::sample::select(&["", PROLOG][..]),
        damages in prop::collection::vec(edits(TOKENS), 8),
    ) {
        let (text, mut storage) = (prolog.to_owned() + &root.write(), Storage::default());
        for edits in damages {
            let message = body(Domain::Xml, edited(text.as_bytes(), &edits));
            prop_assert_eq!(read_with(&message, &ReadOptions::DEFAULT, &mut storage), read(&message));
        }
    }
}
