//! A message from values for its fields.

use serde_json::{Map, Value as Json, json};
use trommel_message::Message;

use super::probes::{Field, Leg};

/// A part of a body.
#[derive(Default)]
struct Branch {
    value: Json,
    children: Vec<(Leg, Branch)>,
}

pub(super) fn message<'f>(values: impl Iterator<Item = (&'f Field, Json)>) -> Message<'static> {
    let (mut envelope, mut xml, mut json) = (json!({}), Branch::default(), Branch::default());
    for (field, value) in values.filter(|(_, value)| !value.is_null()) {
        let mut changed = envelope.clone();
        match field {
            Field::Topic => changed["topic"] = value,
            Field::Property(name) => changed["properties"][name] = value,
            Field::Descriptor(name) => {
                changed["md"][name] = value.get("hex").unwrap_or(&value).clone()
            }
            Field::Xml(legs) => xml.reach(legs).value = value,
            Field::Json(legs) => json.reach(legs).value = value,
        }
        // A value that its field cannot hold is left out.
        if Message::from_envelope(&changed.to_string()).is_ok() {
            envelope = changed;
        }
    }
    if let Some((leg, root)) = xml.children.first() {
        (envelope["domain"], envelope["body"]) = (json!("xml"), json!(root.to_xml(leg)));
    } else if !json.children.is_empty() {
        (envelope["domain"], envelope["body"]) = (json!("json"), json!(json.to_json().to_string()));
    }
    Message::from_envelope(&envelope.to_string()).unwrap_or_default()
}

impl Branch {
    fn reach(&mut self, legs: &[Leg]) -> &mut Branch {
        legs.iter().fold(self, |branch, leg| {
            let mut at = 0;
            for position in 0..=leg.position {
                let (leg, children) = (Leg { position, ..leg.clone() }, &mut branch.children);
                at = children.iter().position(|child| child.0 == leg).unwrap_or(children.len());
                children.extend((at == children.len()).then(|| (leg, Branch::default())));
            }
            &mut branch.children[at].1
        })
    }

    fn text(&self) -> String {
        match self.value.get("hex").unwrap_or(&self.value) {
            Json::String(text) => escaped(text),
            Json::Null => String::new(),
            other => other.to_string(),
        }
    }

    fn to_xml(&self, Leg { name, namespace, .. }: &Leg) -> String {
        let (attributes, elements): (Vec<_>, Vec<_>) =
            self.children.iter().partition(|(leg, _)| leg.is_attribute);
        let attribute = |(leg, it): &(Leg, Branch)| format!(" {}=\"{}\"", leg.name, it.text());
        let attributes: String = attributes.into_iter().map(attribute).collect();
        let content = match elements.is_empty() {
            true => self.text(),
            false => elements.into_iter().map(|(leg, child)| child.to_xml(leg)).collect(),
        };
        format!("<{name} xmlns=\"{}\"{attributes}>{content}</{name}>", escaped(namespace))
    }

    fn to_json(&self) -> Json {
        let members = self.children.iter().map(|(leg, child)| (leg.name.clone(), child.to_json()));
        match self.children.first() {
            None => self.value.clone(),
            Some((leg, _)) if leg.name == "Item" => members.map(|(_, value)| value).collect(),
            Some(_) => Map::from_iter(members).into(),
        }
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
