//! Building buffers by hand, and showing trees as text.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use trommel_message::internal::{Charset, Needs, Node, Scalar, Storage, View, encode_hex};
use trommel_message::{ContentError, Domain, Message, Mqmd, ReadOptions};

pub const LITTLE: i32 = 546;
pub const BIG: i32 = 273;

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

pub fn everything() -> Needs {
    let mut needs = Needs::default();
    needs.add_body();
    needs.add_every_folder();
    needs
}

pub fn with_view<T>(message: &Message<'_>, read: impl FnOnce(&View<'_>) -> T) -> T {
    read(&View::new(message, &ReadOptions::DEFAULT, &mut Storage::default()))
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn show_value(value: Scalar<'_>) -> String {
    match value {
        Scalar::Text(text) => format!("'{}'", lossy(text)),
        Scalar::Number(text) => lossy(text),
        Scalar::Bytes(bytes) => format!("x{}", encode_hex(bytes)),
        other => format!("{other:?}"),
    }
}

/// `{namespace}name='value'(children)`, with `@` before an attribute.
pub fn show(node: Node<'_>) -> String {
    let mut text = String::from(if node.field_type().is_attribute() { "@" } else { "" });
    if node.has_namespace() && !node.field_type().is_namespace_declaration() {
        text += &format!("{{{}}}", lossy(node.namespace()));
    }
    text += &lossy(node.name());
    if node.value() != Scalar::Null {
        text += &format!("={}", show_value(node.value()));
    }
    if node.children().next().is_some() {
        text += &format!("({})", show_children(node));
    }
    text
}

pub fn show_children(node: Node<'_>) -> String {
    node.children().map(show).collect::<Vec<_>>().join(" ")
}

/// The body's tree, if every part of the message is well formed.
pub fn read_with(
    message: &Message<'_>,
    options: &ReadOptions,
    storage: &mut Storage,
) -> Result<String, ContentError> {
    View::admit(message, options)?;
    let view = View::new(message, options, storage);
    view.check(&everything()).map_err(Clone::clone)?;
    Ok(show_children(view.body().unwrap()))
}

pub fn read(message: &Message<'_>) -> Result<String, ContentError> {
    read_with(message, &ReadOptions::DEFAULT, &mut Storage::default())
}

/// Parses and visits every part, broken or not.
pub fn visit_everything(message: &Message<'_>, storage: &mut Storage) -> usize {
    let view = View::new(message, &ReadOptions::DEFAULT, storage);
    let mut size: usize = view.root_children(None).map(|part| show(part).len()).sum();
    view.for_each_property(|name, value| size += name.len() + show_value(value).len());
    size + view.topics().map_or(0, Iterator::count)
}

pub fn body(domain: Domain, bytes: impl AsRef<[u8]>) -> Message<'static> {
    let mut message = Message::new();
    message.set_buffer(bytes.as_ref().to_vec()).set_domain(domain);
    message
}

pub fn property(message: &Message<'_>, name: &str) -> String {
    with_view(message, |view| show_value(view.property(name.as_bytes())))
}

/// The value at a dotted path below `Root`.
pub fn value_at(message: &Message<'_>, path: &str) -> String {
    with_view(message, |view| {
        let mut names = path.split('.').map(str::as_bytes);
        let top = view.root_children(names.next()).next().expect(path);
        show_value(names.fold(top, |node, name| node.child(name).expect(path)).value())
    })
}

/// How a structure is written: the triple that the one before it holds.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub encoding: i32,
    pub ccsid: i32,
    pub format: &'static str,
}

pub const RFH2: Form = Form { encoding: LITTLE, ccsid: 1208, format: "MQHRF2" };
pub const TEXT: Form = Form { format: "MQSTR", ..RFH2 };

impl Form {
    pub fn integer(self, value: i32) -> [u8; 4] {
        if self.encoding & 0xF == 2 { value.to_le_bytes() } else { value.to_be_bytes() }
    }

    pub fn text(self, text: &str, width: usize) -> Vec<u8> {
        Charset::of(self.ccsid, self.encoding).unwrap().encode(&format!("{text:width$}")).unwrap()
    }

    /// A header of this form's format, with the places that the MQI reference gives.
    pub fn header(self, next: Form) -> Vec<u8> {
        let (id, version, length, triple) = match self.format {
            "MQHRF2" => ("RFH", 2, 36, 12),
            "MQHRF" => ("RFH", 1, 32, 12),
            "MQDEAD" => ("DLH", 1, 172, 108),
            "MQXMIT" => ("XQH", 1, 428, 128),
            "MQHMDE" => ("MDE", 2, 72, 12),
            "MQHDIST" => ("DH", 1, 48, 12),
            "MQHWIH" => ("WIH", 1, 120, 12),
            "MQHREF" => ("RMH", 1, 108, 12),
            "MQHEPCF" => ("EPH", 1, 68, 12),
            "MQCICS" => ("CIH", 2, 180, 12),
            "MQIMS" => ("IIH", 1, 84, 12),
            other => panic!("{other} is no header"),
        };
        let mut bytes = vec![0; length];
        put(&mut bytes, 0, &self.text(id, 4));
        put(&mut bytes, 4, &self.integer(version));
        if triple == 12 {
            put(&mut bytes, 8, &self.integer(length as i32));
        }
        put(&mut bytes, triple, &self.integer(next.encoding));
        put(&mut bytes, triple + 4, &self.integer(next.ccsid));
        put(&mut bytes, triple + 8, &self.text(next.format, 8));
        bytes
    }

    pub fn rfh2(self, next: Form, folders: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let mut bytes = self.header(next);
        put(&mut bytes, 32, &self.integer(1208));
        for folder in folders {
            bytes.extend(self.integer(folder.as_ref().len() as i32));
            bytes.extend(folder.as_ref());
        }
        let length = self.integer(bytes.len() as i32);
        put(&mut bytes, 8, &length);
        bytes
    }

    pub fn message(self, parts: &[&[u8]]) -> Message<'static> {
        let mut md = Mqmd::new();
        md.set_encoding(self.encoding);
        md.set_coded_char_set_id(self.ccsid);
        md.set_format(self.format).unwrap();
        Message::from_mq(md, parts.concat())
    }
}

pub fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..at + value.len()].copy_from_slice(value);
}

pub fn with_folders(folders: &[impl AsRef<[u8]>]) -> Message<'static> {
    RFH2.message(&[&RFH2.rfh2(TEXT, folders), b"<a/>"])
}

/// Where to cut, how many bytes, and what to put there.
pub type Edit = (Index, usize, Vec<u8>);

/// A few edits that insert any byte or one of `tokens`.
pub fn edits(tokens: &'static [&'static str]) -> impl Strategy<Value = Vec<Edit>> {
    let inserted = prop_oneof![
        1 => prop::collection::vec(any::<u8>(), 0..2),
        3 => prop::sample::select(tokens).prop_map(|token| token.as_bytes().to_vec()),
    ];
    prop::collection::vec((any::<Index>(), 0..3usize, inserted), 1..4)
}

pub fn edited(bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (place, removed, inserted) in edits {
        let at = place.index(bytes.len() + 1);
        bytes.splice(at..(at + removed).min(bytes.len()), inserted.iter().copied());
    }
    bytes
}
