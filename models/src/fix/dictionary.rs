//! The names, types and groups of FIX fields: those built in, and those of a QuickFIX dictionary.

use std::collections::BTreeMap;

use ahash::AHashMap;
use roxmltree::Node;
use trommel_message::internal::{Outline, Quoted};

use crate::error::Loaded;
use crate::reader::{field, group, is_number, repeating, small_number};
use crate::schema::Schema;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Character,
    Integer,
    Decimal,
    Timestamp,
    /// As many bytes as the field before it says. That has this tag, if it is known.
    Data(Option<u32>),
}

const BUILT_IN: [(Type, &str); 4] = [
    (
        Type::Character,
        "1=Account 8=BeginString 10=CheckSum 11=ClOrdID 15=Currency 17=ExecID 35=MsgType 37=OrderID \
         39=OrdStatus 40=OrdType 41=OrigClOrdID 48=SecurityID 49=SenderCompID 54=Side 55=Symbol \
         56=TargetCompID 58=Text 59=TimeInForce 150=ExecType 269=MDEntryType 447=PartyIDSource \
         448=PartyID 453=NoPartyIDs 523=PartySubID 802=NoPartySubIDs",
    ),
    (Type::Integer, "9=BodyLength 34=MsgSeqNum 452=PartyRole 803=PartySubIDType"),
    (
        Type::Decimal,
        "6=AvgPx 14=CumQty 31=LastPx 32=LastQty 38=OrderQty 44=Price 151=LeavesQty 270=MDEntryPx \
         271=MDEntrySize",
    ),
    (Type::Timestamp, "52=SendingTime 60=TransactTime"),
];

/// Each with the tag of its length.
const BUILT_IN_DATA: [(u32, &str, u32); 5] = [
    (89, "Signature", 93),
    (91, "SecureData", 90),
    (96, "RawData", 95),
    (213, "XmlData", 212),
    (355, "EncodedText", 354),
];

/// The other data fields of FIX 4.4 and 5.0 whose length has the tag before theirs.
const UNNAMED_DATA: [u32; 19] = [
    349, 351, 353, 357, 359, 361, 363, 365, 446, 619, 622, 1185, 1278, 1281, 1283, 1398, 1402,
    1404, 1469,
];

/// The fields of a group or a message, each with its group if it counts one.
#[derive(Clone, Debug, Default)]
pub(super) struct Members {
    /// The tag that starts an entry.
    pub first: u32,
    pub tags: BTreeMap<u32, Option<usize>>,
}

#[derive(Default)]
pub(super) struct Dictionary {
    pub fields: BTreeMap<u32, (String, Type)>,
    pub groups: Vec<Members>,
    /// The groups of the header, the trailer and the built-in ones, by their tags.
    pub common: BTreeMap<u32, usize>,
    /// Likewise for each MsgType.
    pub messages: BTreeMap<Vec<u8>, BTreeMap<u32, usize>>,
}

impl Dictionary {
    pub fn new(schema: Option<&Schema>) -> Loaded<Dictionary> {
        let mut dictionary = Dictionary::default();
        for (field_type, list) in BUILT_IN {
            let named = list.split(' ').filter_map(|pair| pair.split_once('='));
            let numbered = named
                .filter_map(|(tag, name)| Some((tag.parse().ok()?, (name.to_owned(), field_type))));
            dictionary.fields.extend(numbered);
        }
        let named = BUILT_IN_DATA.map(|(tag, name, length)| (tag, name.to_owned(), length));
        let unnamed = UNNAMED_DATA.map(|tag| (tag, format!("T{tag}"), tag - 1));
        for (tag, name, length) in named.into_iter().chain(unnamed) {
            dictionary.fields.insert(tag, (name, Type::Data(Some(length))));
            dictionary.fields.insert(length, (format!("T{length}"), Type::Integer));
        }
        dictionary.groups = vec![
            Members { first: 523, tags: [(523, None), (803, None)].into() },
            Members {
                first: 448,
                tags: [(448, None), (447, None), (452, None), (802, Some(0))].into(),
            },
        ];
        dictionary.common = [(802, 0), (453, 1)].into();
        if let Some(schema) = schema {
            let (document, tags, components) = (schema.xml()?, AHashMap::new(), AHashMap::new());
            let mut loader =
                Loader { schema, dictionary: &mut dictionary, tags, components, expansions: 0 };
            loader.load(document.root_element())?;
        } else {
            // Known beside a dictionary that lacks it, it would end that dictionary's parties.
            dictionary.fields.insert(2376, ("PartyRoleQualifier".to_owned(), Type::Integer));
            dictionary.groups[1].tags.insert(2376, None);
        }
        Ok(dictionary)
    }

    pub fn outline(&self) -> Outline {
        let mut groups = BTreeMap::<u32, Vec<usize>>::new();
        for (&tag, &group) in self.messages.values().flatten().chain(&self.common) {
            groups.entry(tag).or_default().push(group);
        }
        let all = self
            .fields
            .keys()
            .map(|&tag| self.outline_of(tag, groups.get(&tag).map_or(&[], Vec::as_slice)));
        Outline {
            others: Some(|name| {
                name.strip_prefix('T').is_some_and(|tag| is_number(tag.as_bytes()))
            }),
            note: "any other tag is T and its number".into(),
            ..repeating(group("FIX", all.collect()))
        }
    }

    /// `groups` are those that the tag counts in some message.
    fn outline_of(&self, tag: u32, groups: &[usize]) -> Outline {
        let mut members = BTreeMap::<u32, Vec<usize>>::new();
        for (&tag, group) in groups.iter().flat_map(|&group| &self.groups[group].tags) {
            members.entry(tag).or_default().extend(group);
        }
        let (name, field_type) = &self.fields[&tag];
        let type_name = match field_type {
            _ if !groups.is_empty() => "",
            Type::Character => "CHARACTER",
            Type::Integer => "INTEGER",
            Type::Decimal => "DECIMAL",
            Type::Timestamp => "GMTTIMESTAMP",
            Type::Data(_) => "BLOB",
        };
        Outline {
            alias: Some(format!("T{tag}")),
            repeats: !groups.is_empty(),
            note: format!("T{tag}"),
            children: members.iter().map(|(&tag, groups)| self.outline_of(tag, groups)).collect(),
            ..field(name, type_name)
        }
    }
}

struct Loader<'l, 'd> {
    schema: &'l Schema,
    dictionary: &'l mut Dictionary,
    tags: AHashMap<&'d str, u32>,
    components: AHashMap<&'d str, Node<'d, 'd>>,
    expansions: usize,
}

fn section<'d>(root: Node<'d, 'd>, name: &'d str) -> impl Iterator<Item = Node<'d, 'd>> {
    let sections = root.children().filter(move |child| child.has_tag_name(name));
    sections.flat_map(|section| section.children()).filter(Node::is_element)
}

impl<'d> Loader<'_, 'd> {
    /// Of groups and components together.
    const DEEPEST: usize = 32;
    const MOST_EXPANSIONS: usize = 5_000_000;

    fn attribute(&self, node: Node<'d, 'd>, name: &str) -> Loaded<&'d str> {
        node.attribute(name).filter(|value| !value.is_empty()).ok_or_else(|| {
            self.schema
                .error_at(node, format!("{} lacks its `{name}`", Quoted(node.tag_name().name())))
        })
    }

    fn load(&mut self, root: Node<'d, 'd>) -> Loaded<()> {
        if !root.has_tag_name("fix") {
            return Err(self.schema.error_at(root, "a QuickFIX dictionary starts with `<fix>`"));
        }
        section(root, "fields").try_for_each(|node| self.field(node))?;
        for node in section(root, "components") {
            self.components.insert(self.attribute(node, "name")?, node);
        }
        let common = self.groups_among(section(root, "header").chain(section(root, "trailer")))?;
        self.dictionary.common.extend(common);
        for node in section(root, "messages") {
            let groups = self.groups_among(node.children())?;
            self.dictionary.messages.insert(self.attribute(node, "msgtype")?.into(), groups);
        }
        Ok(())
    }

    fn field(&mut self, node: Node<'d, 'd>) -> Loaded<()> {
        let (name, number) = (self.attribute(node, "name")?, self.attribute(node, "number")?);
        let tag = small_number(number.as_bytes())
            .ok_or_else(|| self.schema.error_at(node, format!("{} is no tag", Quoted(number))))?;
        let field_type = match self.attribute(node, "type")?.to_ascii_uppercase().as_str() {
            "INT" | "LENGTH" | "SEQNUM" => Type::Integer,
            "FLOAT" | "QTY" | "PRICE" | "PRICEOFFSET" | "AMT" | "PERCENTAGE" => Type::Decimal,
            "UTCTIMESTAMP" => Type::Timestamp,
            "DATA" | "XMLDATA" => Type::Data(None),
            _ => Type::Character,
        };
        if self.tags.insert(name, tag).is_some_and(|other| other != tag) {
            return Err(self.schema.error_at(node, format!("two tags are named {}", Quoted(name))));
        }
        self.dictionary.fields.insert(tag, (name.to_owned(), field_type));
        Ok(())
    }

    fn groups_among(
        &mut self,
        nodes: impl Iterator<Item = Node<'d, 'd>>,
    ) -> Loaded<BTreeMap<u32, usize>> {
        let mut members = Members::default();
        nodes.into_iter().try_for_each(|node| self.member(node, &mut members, 0))?;
        Ok(members.tags.into_iter().filter_map(|(tag, group)| Some((tag, group?))).collect())
    }

    fn member(&mut self, node: Node<'d, 'd>, members: &mut Members, depth: usize) -> Loaded<()> {
        if !node.is_element() {
            return Ok(());
        }
        let (kind, name, schema) =
            (node.tag_name().name(), self.attribute(node, "name")?, self.schema);
        let refuse =
            |cause: &str| schema.error_at(node, format!("the {kind} {} {cause}", Quoted(name)));
        self.expansions += 1;
        if depth > Loader::DEEPEST {
            return Err(refuse("holds itself, or nests more than 32 deep"));
        } else if self.expansions > Loader::MOST_EXPANSIONS {
            return Err(refuse("makes the dictionary too large once it is expanded"));
        } else if kind == "component" {
            let component =
                *self.components.get(name).ok_or_else(|| refuse("is not in `components`"))?;
            return component
                .children()
                .try_for_each(|child| self.member(child, members, depth + 1));
        }
        let tag = *self.tags.get(name).ok_or_else(|| refuse("is not in `fields`"))?;
        let group = match kind {
            "field" => None,
            "group" => {
                let mut inner = Members::default();
                node.children().try_for_each(|child| self.member(child, &mut inner, depth + 1))?;
                if inner.tags.is_empty() {
                    return Err(refuse("has no member"));
                }
                self.dictionary.groups.push(inner);
                Some(self.dictionary.groups.len() - 1)
            }
            _ => return Err(refuse("is no field, group or component")),
        };
        if members.tags.is_empty() {
            members.first = tag;
        }
        members.tags.insert(tag, group);
        Ok(())
    }
}
