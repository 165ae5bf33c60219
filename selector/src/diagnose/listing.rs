//! Every path of a message, with its value.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use trommel_message::Message;
use trommel_message::internal::{
    self as message, Escaped, FieldType, Needs, Scalar, Storage, View, encode_hex,
};

use crate::eval::Meter;
use crate::expr::{Expr, ExprNode, Span};
use crate::known::Texts;
use crate::syntax::print::{Identifier, to_text};
use crate::value::Value;
use crate::{Dialect, MatchError, Settings};

/// Calls `visit` with each path of a message and its value, both as a filter would write them:
/// the properties, then the descriptor, the headers and the body. A control character is spelt as a
/// cast in a value, and escaped in a name. A field that is bad, NaN or infinite has a comment.
///
/// If a part of the message is broken, the rest is still visited, and then the error is returned.
pub fn paths(
    message: &Message<'_>,
    settings: &Settings,
    mut visit: impl FnMut(&str, &str) -> ControlFlow<()>,
) -> Result<(), MatchError> {
    View::admit(message, &settings.read)?;
    let mut storage = Box::<Storage>::default();
    let mut view = View::new(message, &settings.read, &mut storage);
    view.limit_work(settings.steps, settings.steps_per_node);
    let texts = Texts::default();
    let meter = Meter::new(settings, message, &texts);
    let mut emit = |path: &str, value: Scalar<'_>| {
        let literal = match Value::from_field(value, &meter.allowance(0, 0)) {
            Ok(Value::Float(number)) if !number.is_finite() => {
                format!("/* is {number}, for which there is no literal */")
            }
            Ok(value) => printable(&value.to_string()),
            Err(fault) => format!("/* {} */", fault.text),
        };
        visit(&Escaped(path).to_string(), &literal)
    };
    let (mut seen, mut flow) = (HashSet::new(), ControlFlow::Continue(()));
    view.for_each_property(|name, value| {
        if flow.is_continue() && seen.insert(name) {
            let property = ExprNode::new(
                Expr::Property(String::from_utf8_lossy(name).into()),
                Span::default(),
            );
            flow = emit(&to_text(&property, Dialect::Esql), value);
        }
    });
    if flow.is_continue() {
        _ = tree(&view, &mut emit);
    }
    let mut everything = Needs::default();
    everything.add_every_folder();
    everything.add_body();
    view.check(&everything).map_err(|error| error.clone().into())
}

/// A literal, with each run of control characters taken out of its quotes.
fn printable(mut literal: &str) -> String {
    let mut text = String::new();
    while let Some((plain, rest)) = literal.find(Escaped::escapes).map(|at| literal.split_at(at)) {
        let run;
        (run, literal) = rest.split_at(rest.find(|c| !Escaped::escapes(c)).unwrap_or(rest.len()));
        text +=
            &format!("{plain}' || CAST(X'{}' AS CHAR CCSID 1208) || '", encode_hex(run.as_bytes()));
    }
    text + literal
}

/// The step that selects this node and its namesakes.
pub(super) fn step_to(node: message::Node<'_>) -> String {
    let field_type = if node.field_type().is_attribute() { "(XMLNSC.Attribute)" } else { "" };
    format!(
        "{field_type}{}{}",
        if node.has_namespace() { "*:" } else { "" },
        Identifier(&String::from_utf8_lossy(node.name()))
    )
}

/// A step's name, whether it demands no namespace, and whether it demands an attribute.
type Selection<'v> = (&'v [u8], bool, bool);

fn selections(node: message::Node<'_>) -> impl Iterator<Item = Selection<'_>> {
    let selects = move |&(plain, attribute): &(bool, bool)| {
        (!plain || !node.has_namespace()) && (!attribute || node.field_type().is_attribute())
    };
    let forms =
        [(false, false), (false, true), (true, false), (true, true)].into_iter().filter(selects);
    let alias = Some(node.alias()).filter(|alias| !alias.is_empty() && *alias != node.name());
    let names = [node.name()].into_iter().chain(alias);
    names
        .flat_map(move |name| forms.clone().map(move |(plain, attribute)| (name, plain, attribute)))
}

/// The siblings still to visit, and for each selection how many it has passed and has in all.
struct Level<'v> {
    nodes: Box<dyn Iterator<Item = message::Node<'v>> + 'v>,
    counts: HashMap<Selection<'v>, (usize, usize)>,
    path_length: usize,
}

impl<'v> Level<'v> {
    fn new(
        nodes: impl Iterator<Item = message::Node<'v>> + Clone + 'v,
        path_length: usize,
    ) -> Level<'v> {
        let mut counts = HashMap::<_, (usize, usize)>::new();
        nodes
            .clone()
            .flat_map(selections)
            .for_each(|selection| counts.entry(selection).or_default().1 += 1);
        Level { nodes: Box::new(nodes), counts, path_length }
    }
}

fn tree<'v>(
    view: &'v View<'_>,
    emit: &mut impl FnMut(&str, Scalar<'v>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let (mut path, mut levels) = (String::new(), vec![Level::new(view.root_children(None), 0)]);
    while let Some(level) = levels.last_mut() {
        let Some(node) = level.nodes.next() else {
            levels.pop();
            continue;
        };
        selections(node).for_each(|selection| level.counts.entry(selection).or_default().0 += 1);
        if node.field_type().is_namespace_declaration()
            || node.field_type() == FieldType::XmlDeclaration
        {
            continue;
        }
        let (position, total) =
            level.counts[&(node.name(), !node.has_namespace(), node.field_type().is_attribute())];
        path.truncate(level.path_length);
        let is_body = path.is_empty() && message::View::is_body_name(node.name());
        // Where `Body` is `Root.MRM`, it starts one level down.
        path += &if is_body && view.body().is_some_and(|body| body.is_named(node.name())) {
            "Body".to_owned()
        } else {
            format!("{}.{}", if path.is_empty() { "Root" } else { "" }, step_to(node))
        };
        if total > 1 {
            path += &format!("[{position}]");
        }
        let has_children = node.children().next().is_some();
        // A blank date is NULL only in ESQL, and a test for that would be read as SQL92.
        let is_ambiguous = path.starts_with("Root.MQMD.");
        if node.value() != Scalar::Null || !(has_children || is_body || is_ambiguous) {
            emit(&path, node.value())?;
        }
        if has_children {
            levels.push(Level::new(node.children(), path.len()));
        }
    }
    ControlFlow::Continue(())
}
