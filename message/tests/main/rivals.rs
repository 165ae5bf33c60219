//! The fast readers beside the general ones. The fuzz target `similar` uses this file too.

use std::fmt::Write;

use trommel_message::internal::{Needs, Node, Readers, Storage, View};
use trommel_message::{Message, ReadOptions};

/// A storage for each choice of readers, the general ones first.
pub struct Rivals([Storage; 3]);

impl Rivals {
    pub fn new() -> Rivals {
        Rivals([Readers::General, Readers::Portable, Readers::Fastest].map(|readers| {
            let mut storage = Storage::default();
            storage.restrict_to(readers);
            storage
        }))
    }

    /// Asserts that all give the same trees, properties and errors. Returns how many parts of the
    /// message the fast ones read by a layout.
    pub fn agree(&mut self, message: &Message<'_>, options: &ReadOptions) -> u64 {
        let [general, portable, fastest] = self.0.each_mut().map(|storage| {
            let before = storage.replayed();
            let found = describe(&View::new(message, options, storage));
            (found, storage.replayed() - before)
        });
        let text = message.buffer().escape_ascii();
        assert_eq!((&fastest.0, general.1), (&general.0, 0), "{text}");
        assert_eq!(portable, fastest, "{text}");
        fastest.1
    }
}

fn describe(view: &View<'_>) -> String {
    let (mut text, mut needs) = (String::new(), Needs::default());
    needs.add_body();
    _ = writeln!(text, "{:?}", view.check(&needs));
    needs.add_every_folder();
    _ = writeln!(text, "{:?} {}", view.check(&needs), view.node_count(&needs));
    view.for_each_property(|name, value| _ = writeln!(text, "{} {value:?}", name.escape_ascii()));
    view.header_nodes().chain(view.body()).for_each(|node| describe_node(node, &mut text));
    text
}

fn describe_node(node: Node<'_>, text: &mut String) {
    let (space, name) = (node.namespace().escape_ascii(), node.name().escape_ascii());
    let (kind, has_space, value) = (node.field_type(), node.has_namespace(), node.value());
    _ = write!(text, "{kind:?} {has_space} {space} {name} {value:?} (");
    node.children().for_each(|child| describe_node(child, text));
    text.push(')');
}
