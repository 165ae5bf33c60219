//! One message during one call. Each part is parsed when first asked for, and only once.

mod choice;
mod parts;

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use hashbrown::HashTable;

pub use self::parts::Part;
use crate::body::{Allowance, BodyStorage, ParsedBody, body_names};
use crate::descriptor::mqmd::Field;
use crate::descriptor::tree::{write_loose_properties, write_mqmd, write_properties};
use crate::headers::chain::{Payload, layout_of};
use crate::headers::folder::Folders;
use crate::headers::tree::HeaderStorage;
use crate::layout::Readers;
use crate::needs::Needs;
use crate::prefetch::prefetch_all;
use crate::tape::{Node, Scalar, Tape, Tree, Writer};
use crate::text::{hash_bytes, same_bytes};
use crate::{ContentError, DefaultDomain, Message, Mqmd, ReadOptions, Reason};

/// What parsing writes to. It is reused from message to message.
#[derive(Debug, Default)]
pub struct Storage {
    headers: HeaderStorage,
    body: BodyStorage,
    mqmd: Tape,
    properties: Tape,
    loose_properties: Tape,
    positions: HashTable<u32>,
    /// How many of the next messages should look for memory to give back.
    tidy_ups_due: u8,
}

impl Storage {
    /// To be called before its first message.
    pub fn restrict_to(&mut self, readers: Readers) {
        (self.body.layouts().readers, self.headers.folders.layouts.readers) = (readers, readers);
    }

    /// How many bodies and folders it has read by a known layout.
    pub fn replayed(&mut self) -> u64 {
        self.body.layouts().replayed + self.headers.folders.layouts.replayed
    }

    #[inline]
    fn prepare(&mut self, message: &Message<'_>) {
        const LARGE: usize = 64 << 10;
        if message.buffer().len() + message.properties.size() > LARGE {
            self.tidy_ups_due = 2;
        } else if self.body.inflated_length() > LARGE {
            // The last message looked small.
            self.body.clear();
            self.tidy_ups_due = 1;
        } else if self.tidy_ups_due > 0 {
            self.tidy_ups_due -= 1;
            self.tidy_up();
        }
    }

    /// A part that later messages never use would otherwise keep its memory for good.
    #[cold]
    fn tidy_up(&mut self) {
        // Storage is given back when it is cleared while nearly empty, hence twice.
        for _ in 0..2 {
            self.headers.clear();
            self.body.clear();
            self.loose_properties.clear();
        }
        self.positions = HashTable::new();
    }
}

/// A part that is made on first use, from storage that it then keeps borrowed.
struct Lazy<'a, S, T> {
    storage: Cell<Option<&'a mut S>>,
    value: OnceCell<Option<T>>,
}

impl<'a, S, T> Lazy<'a, S, T> {
    #[inline]
    fn new(storage: &'a mut S) -> Self {
        Lazy { storage: Cell::new(Some(storage)), value: OnceCell::new() }
    }

    #[inline]
    fn get(&self, make: impl FnOnce(&'a mut S) -> Option<T>) -> Option<&T> {
        self.value.get_or_init(|| self.storage.take().and_then(make)).as_ref()
    }
}

struct Headers<'a> {
    tree: Tree<'a>,
    folders: &'a Folders,
    payload: Payload,
}

/// The tree and the properties of a message.
///
/// A part that is broken reads as absent, so callers [`check`](View::check) what they need first.
#[doc(hidden)]
pub struct View<'a> {
    message: &'a Message<'a>,
    options: &'a ReadOptions,
    default_domain: Cell<DefaultDomain>,
    allowance: Allowance,
    alias_topic: OnceCell<Arc<str>>,
    headers: Lazy<'a, HeaderStorage, Result<Headers<'a>, ContentError>>,
    body: Lazy<'a, BodyStorage, Result<ParsedBody<'a>, ContentError>>,
    mqmd: Lazy<'a, Tape, Tree<'a>>,
    properties: Lazy<'a, Tape, Tree<'a>>,
    loose_properties: Lazy<'a, Tape, Tree<'a>>,
    positions: Lazy<'a, HashTable<u32>, &'a HashTable<u32>>,
}

impl View<'_> {
    /// What the children of `Root` answer to.
    #[inline]
    pub fn root_names() -> impl Iterator<Item = &'static str> {
        ["Properties", "MQMD"].into_iter().chain(body_names()).chain(View::HEADER_NAMES)
    }
}

impl<'a> View<'a> {
    /// Refuses a message over the size limit. No view may be made of one.
    #[inline]
    pub fn admit(message: &Message<'_>, options: &ReadOptions) -> Result<(), ContentError> {
        // Offsets are 32 bits, and a body can triple in UTF-8.
        let (size, most) = (message.buffer().len(), options.limits.message_bytes.min(1 << 30));
        if size > most {
            let text =
                format!("the message has {size} bytes, more than {most} (limit `message_bytes`)");
            return Err(ContentError::new(Reason::MSG_TOO_BIG_FOR_Q_MGR, text));
        }
        Ok(())
    }

    /// The message must have passed [`admit`](View::admit).
    #[inline]
    pub fn new(
        message: &'a Message<'a>,
        options: &'a ReadOptions,
        storage: &'a mut Storage,
    ) -> View<'a> {
        message.prefetch();
        storage.prepare(message);
        View {
            message,
            options,
            default_domain: Cell::new(options.default_domain),
            allowance: [u64::MAX, 0],
            alias_topic: OnceCell::new(),
            headers: Lazy::new(&mut storage.headers),
            body: Lazy::new(&mut storage.body),
            mqmd: Lazy::new(&mut storage.mqmd),
            properties: Lazy::new(&mut storage.properties),
            loose_properties: Lazy::new(&mut storage.loose_properties),
            positions: Lazy::new(&mut storage.positions),
        }
    }

    /// Bounds the work of a model that backtracks.
    #[inline]
    pub fn limit_work(&mut self, steps: u64, steps_a_byte: u64) {
        self.allowance = [steps, steps_a_byte];
    }

    #[inline]
    pub fn message(&self) -> &'a Message<'a> {
        self.message
    }

    #[inline]
    pub fn queue_names(&self) -> crate::options::QueueNames<'a> {
        self.options.queue_names(self.message)
    }

    /// For a topic that has its own. It has no effect once the body is parsed.
    pub fn set_default_domain(&self, domain: DefaultDomain) {
        self.default_domain.set(domain);
    }

    /// For a message that was put to an alias of a topic. It comes before any topic of its own.
    pub fn set_alias_topic(&self, topic: Arc<str>) {
        _ = self.alias_topic.set(topic);
    }

    /// Parses the parts that `needs` names, and fails if one is broken.
    #[inline]
    pub fn check(&self, needs: &Needs) -> Result<(), &ContentError> {
        if needs.headers() {
            self.check_folders(|name| needs.includes_folder(name))?;
        }
        match needs.body().then(|| self.parsed_body()).flatten() {
            Some(Err(error)) => Err(error),
            Some(Ok(ParsedBody { unparsed: Some(error), .. })) if needs.tree() => Err(error),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn check_folders(&self, is_needed: impl Fn(&[u8]) -> bool) -> Result<(), &ContentError> {
        match self.parsed_headers() {
            None => Ok(()),
            Some(Err(error)) => Err(error),
            Some(Ok(Headers { tree, folders, .. })) => folders
                .broken
                .iter()
                .find(|(name, _)| is_needed(tree.bytes(*name)))
                .map_or(Ok(()), |broken| Err(&broken.1)),
        }
    }

    /// `None` if the buffer has no headers.
    #[inline]
    fn parsed_headers(&self) -> Option<&Result<Headers<'a>, ContentError>> {
        self.headers.get(|storage| {
            layout_of(self.message.md().format())?;
            prefetch_all(self.message.buffer());
            let (source, first) =
                (self.message.buffer(), Payload::after_descriptor(self.message.md(), self.options));
            Some(storage.read(source, first, &self.options.limits).map(|payload| Headers {
                tree: Tree::new(&storage.tape, source),
                folders: &storage.folders,
                payload,
            }))
        })
    }

    #[inline]
    fn good_headers(&self) -> Option<&Headers<'a>> {
        self.parsed_headers()?.as_ref().ok()
    }

    /// Where the body starts and how it is written. With a broken chain, the whole buffer.
    #[inline]
    pub fn payload(&self) -> Payload {
        self.good_headers().map_or_else(
            || Payload::after_descriptor(self.message.md(), self.options),
            |headers| headers.payload,
        )
    }

    /// The format of the body.
    pub fn payload_format(&self) -> &[u8] {
        self.good_headers().map_or(self.message.md().format(), |headers| headers.payload.format())
    }

    #[inline]
    fn parsed_body(&self) -> Option<&Result<ParsedBody<'a>, ContentError>> {
        self.body.get(|storage| {
            let payload = self.payload();
            let bytes = &self.message.buffer()[payload.start..];
            Some(self.parser().and_then(|choice| {
                storage.read(bytes, &payload, choice, self.options, self.allowance)
            }))
        })
    }

    #[inline]
    fn loose_dotted_property(&self, name: &[u8]) -> Option<&'a [u8]> {
        let properties =
            Some(&self.message.properties).filter(|properties| properties.has_dotted_name)?;
        match properties.latest_first().find(|(known, _)| *known == name)?.1.into() {
            Scalar::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Where `Body` leads.
    #[inline]
    pub fn body(&self) -> Option<Node<'_>> {
        self.parsed_body()?.as_ref().ok()?.body()
    }

    /// The body as a child of `Root`, if it answers to `name`.
    #[inline]
    pub fn body_named(&self, name: Option<&[u8]>) -> Option<Node<'_>> {
        self.parsed_body()?.as_ref().ok()?.named(name)
    }

    /// The headers that are in the buffer.
    pub fn header_nodes(&self) -> impl Iterator<Item = Node<'_>> + Clone {
        self.good_headers().into_iter().flat_map(|headers| headers.tree.top())
    }

    /// The children of `Root` that answer to `name`, or all. Only those are parsed.
    pub fn root_children<'v>(
        &'v self,
        name: Option<&'v [u8]>,
    ) -> impl Iterator<Item = Node<'v>> + Clone {
        let wants = |part: &[u8]| name.is_none_or(|name| name == part);
        let wants_header = View::HEADER_NAMES.iter().any(|header| wants(header.as_bytes()));
        let depth = self.options.limits.depth;
        let properties =
            wants(b"Properties").then(|| self.made_up(&self.properties, write_properties));
        let mqmd = wants(b"MQMD").then(|| self.made_up(&self.mqmd, write_mqmd));
        let headers = wants_header.then(|| self.header_nodes()).into_iter().flatten();
        let loose = (wants(b"MQRFH2") && self.message.properties.len() > 0).then(|| {
            self.made_up(&self.loose_properties, |view, out| {
                write_loose_properties(view, depth, out)
            })
        });
        let body = name.is_none_or(View::is_body_name).then(|| self.body_named(name)).flatten();
        let headers = headers.filter(move |header| name.is_none_or(|name| header.is_named(name)));
        properties
            .flatten()
            .into_iter()
            .chain(mqmd.flatten())
            .chain(headers)
            .chain(loose.flatten())
            .chain(body)
    }

    fn made_up<'v>(
        &'v self,
        part: &'v Lazy<'a, Tape, Tree<'a>>,
        write: impl FnOnce(&View<'a>, &mut Writer<'_>) -> Result<(), ContentError>,
    ) -> Option<Node<'v>> {
        let tree = part.get(|tape| {
            write(self, &mut Writer::new(tape, &[], usize::MAX)).ok()?;
            Some(Tree::new(tape, &[]))
        });
        tree?.top().next()
    }

    /// A field of the MQMD or, beside one of version 1, of the MQMDE that follows it.
    pub fn descriptor_field(&self, field: &Field) -> Scalar<'_> {
        let md = self.message.md();
        if field.offset >= Mqmd::LENGTH_1
            && md.version() == 1
            && md.format() == b"MQHMDE"
            && let Some(node) = self
                .header_nodes()
                .next()
                .and_then(|extension| extension.child(field.name.as_bytes()))
        {
            return node.value();
        }
        field.read(md)
    }

    /// `PutDate` and `PutTime` in microseconds since 1970.
    pub fn put_timestamp(&self) -> Option<i64> {
        self.message.md().put_timestamp()
    }

    /// Calls `visit` with each canonical name and value. Of a repeated name the first counts.
    #[inline]
    pub fn for_each_property<'v>(&'v self, mut visit: impl FnMut(&'v [u8], Scalar<'v>)) {
        let (mut loose, headers) = (self.message.properties.latest_first(), self.good_headers());
        let mut in_buffer = headers.map_or(&[][..], |headers| &headers.folders.properties).iter();
        // One loop, so that `visit` is inlined once.
        loop {
            let (name, value) = match (loose.next(), headers) {
                (Some((name, value)), _) => (name, value.into()),
                (None, Some(Headers { tree, .. })) => match in_buffer.next() {
                    Some(&(name, value)) => (tree.bytes(name), tree.scalar(value)),
                    None => return,
                },
                (None, None) => return,
            };
            visit(name, value);
        }
    }

    /// The property at this position of [`for_each_property`](View::for_each_property).
    #[inline]
    fn property_at(&self, position: usize) -> Option<(&[u8], Scalar<'_>)> {
        let Some(position) = position.checked_sub(self.message.properties.len()) else {
            let (name, value) = self.message.properties.get(position);
            return Some((name, value.into()));
        };
        let Headers { tree, folders, .. } = self.good_headers()?;
        folders
            .properties
            .get(position)
            .map(|&(name, value)| (tree.bytes(name), tree.scalar(value)))
    }

    /// The value of the property with this canonical name.
    pub fn property(&self, name: &[u8]) -> Scalar<'_> {
        const WORTH_A_TABLE: usize = 32;
        let count = self.message.properties.len()
            + self.good_headers().map_or(0, |headers| headers.folders.properties.len());
        let name_at =
            |position: &u32| self.property_at(*position as usize).map_or(&[][..], |found| found.0);
        let position = if count < WORTH_A_TABLE {
            (0..count as u32).find(|position| same_bytes(name_at(position), name))
        } else {
            let table = self.positions.get(|table| {
                table.clear();
                for position in 0..count as u32 {
                    let name = name_at(&position);
                    table
                        .entry(
                            hash_bytes(name),
                            |known| name_at(known) == name,
                            |known| hash_bytes(name_at(known)),
                        )
                        .or_insert(position);
                }
                Some(table)
            });
            table.and_then(|table| {
                table.find(hash_bytes(name), |known| name_at(known) == name).copied()
            })
        };
        position
            .and_then(|position| self.property_at(position as usize))
            .map_or(Scalar::Null, |found| found.1)
    }

    /// False proves that neither a header nor a property names a topic.
    #[inline]
    pub fn may_hold_topic(&self) -> bool {
        self.message.properties.has_dotted_name || self.parsed_headers().is_some()
    }

    /// The first `psc` folder.
    pub fn command_folder(&self) -> Option<Node<'_>> {
        self.header_nodes().find_map(|header| header.child(b"psc"))
    }

    /// The caller's topic, else `mqps.Top`, else the first of a `psc` Publish command.
    #[inline]
    pub fn topic(&self) -> Result<Option<&[u8]>, &ContentError> {
        match self.alias_topic.get().map(|topic| &**topic).or(self.message.topic()) {
            Some(topic) => Ok(Some(topic.as_bytes())),
            None => Ok(self.topics()?.next()),
        }
    }

    /// As [`topic`](View::topic), with every topic of a Publish command.
    pub fn topics(&self) -> Result<impl Iterator<Item = &[u8]> + Clone, &ContentError> {
        let mut single = self
            .message
            .topic()
            .map(str::as_bytes)
            .or_else(|| self.loose_dotted_property(b"mqps.Top"));
        let mut command = None;
        if single.is_none() && self.parsed_headers().is_some() {
            self.check_folders(|name| matches!(name, b"mqps" | b"psc"))?;
            single =
                self.header_nodes().find_map(|header| header.child(b"mqps")?.child(b"Top")?.text());
            let is_publish = |psc: &Node<'_>| {
                psc.child(b"Command")
                    .and_then(Node::text)
                    .is_some_and(|command| command.trim_ascii() == b"Publish")
            };
            command = self.command_folder().filter(|psc| single.is_none() && is_publish(psc));
        }
        let listed =
            command.into_iter().flat_map(Node::children).filter(|child| child.is_named(b"Topic"));
        Ok(single
            .into_iter()
            .chain(listed.filter_map(|topic| topic.text().map(<[u8]>::trim_ascii))))
    }

    /// The bytes of the buffer and the properties.
    pub fn size(&self) -> usize {
        self.message.size()
    }

    /// The nodes of the parts that `needs` names.
    pub fn node_count(&self, needs: &Needs) -> usize {
        let headers =
            needs.headers().then(|| self.good_headers()).flatten().map(|headers| headers.tree);
        let body = needs.body().then(|| self.parsed_body()?.as_ref().ok()).flatten();
        self.message.properties.len()
            + headers.map_or(0, |tree| tree.tape.entries.len())
            + body.map_or(0, ParsedBody::node_count)
    }
}
