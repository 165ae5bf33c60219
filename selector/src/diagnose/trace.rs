//! Following a reference step by step, to say where it stops and what is there instead.

use std::collections::VecDeque;
use std::ops::ControlFlow::{Break, Continue};

use trommel_message::internal::{self as message, Escaped, FieldType, Scalar, View, closest};

use super::listing::step_to;
use crate::Selector;
use crate::eval::{Evaluator, Item, Scoped};
use crate::expr::{Expr, ExprNode};
use crate::path::{Filter, Index, Name, Path, Step};
use crate::syntax::print::{Identifier, Printer};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FindingKind {
    Missing,
    Repeated,
    NoValue,
}

pub(super) struct Finding {
    pub kind: FindingKind,
    pub text: String,
    pub rank: Rank,
}

/// How much a finding helps: first whether it proposes a cure, then how far the path gets.
pub(super) type Rank = (bool, usize);

/// `Ok` proposes a cure, and `Err` only says what is there.
type Advice = Result<String, String>;

#[derive(Default)]
pub(super) struct Trace {
    pub is_absent: bool,
    pub findings: Vec<Finding>,
}

impl Trace {
    fn add(&mut self, kind: FindingKind, text: &str) {
        self.is_absent |= kind == FindingKind::Missing;
        self.findings.push(Finding { kind, text: Escaped(text).to_string(), rank: (false, 0) });
    }

    fn add_missing(&mut self, steps: usize, advice: Advice, word: impl Fn(&str) -> String) {
        let (Ok(text) | Err(text)) = &advice;
        self.add(FindingKind::Missing, &word(text));
        self.findings.last_mut().into_iter().for_each(|it| it.rank = (advice.is_ok(), steps));
    }
}

/// At most this much of a value, a name or an expression is shown.
const LONGEST: usize = 160;
/// At most this many nodes are looked at for a suggestion.
const MOST_SEARCHED: usize = 5000;

fn cut(text: &str) -> String {
    if text.len() > LONGEST {
        format!("{}...", &text[..text.floor_char_boundary(LONGEST)])
    } else {
        text.to_owned()
    }
}

fn text_of(bytes: &[u8]) -> String {
    cut(&String::from_utf8_lossy(&bytes[..bytes.len().min(2 * LONGEST)]))
}

/// As a literal that is safe to print.
pub(super) fn shortened(value: &Value<'_>) -> String {
    let literal = match value {
        Value::String(kind, bytes) if bytes.len() > 2 * LONGEST => {
            Value::String(*kind, bytes[..2 * LONGEST].into()).to_string()
        }
        _ => value.to_string(),
    };
    Escaped(&cut(&literal)).to_string()
}

/// The distinct names, the first few of them.
fn listed(names: &[String]) -> String {
    const MOST: usize = 10;
    let mut distinct: Vec<&str> = Vec::new();
    for name in names {
        if distinct.len() <= MOST && !distinct.contains(&name.as_str()) {
            distinct.push(name);
        }
    }
    distinct.iter_mut().skip(MOST).for_each(|name| *name = "...");
    distinct.join(", ")
}

pub(super) struct Tracer<'t, 'v, 'a> {
    pub evaluator: &'t Evaluator<'v, 'a>,
    pub selector: &'t Selector,
}

impl Selector {
    /// The expression as it was written, on one line.
    pub(super) fn quote(&self, node: &ExprNode) -> String {
        let text = cut(self.text().get(node.span.range()).unwrap_or_default());
        Escaped(&text.lines().map(str::trim).collect::<Vec<_>>().join(" ")).to_string()
    }
}

impl<'v> Tracer<'_, 'v, '_> {
    pub fn trace(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Trace {
        let mut trace = Trace::default();
        match &node.expr {
            Expr::Property(name) => self.property(name, &mut trace),
            Expr::Path(path) => _ = self.path(path, scope, &mut trace),
            _ => {}
        }
        trace
    }

    fn property(&self, name: &str, trace: &mut Trace) {
        let (view, mut names, mut is_present) = (self.evaluator.view, Vec::new(), false);
        view.for_each_property(|known, _| {
            is_present |= known == name.as_bytes();
            if names.len() < MOST_SEARCHED {
                names.push(text_of(known));
            }
        });
        if is_present {
            return;
        }
        let (first, last) =
            (name.split('.').next().unwrap_or(name), name.rsplit('.').next().unwrap_or(name));
        let in_folder = || {
            view.header_nodes().any(|header| {
                header
                    .child(first.as_bytes())
                    .is_some_and(|folder| folder.child(last.as_bytes()).is_some())
            })
        };
        let advice = if let Some(near) = closest(name, &names) {
            Ok(format!("did you mean {near}?"))
        } else if in_folder() {
            Ok(format!("the folder {first} holds no properties; write Root.MQRFH2.{name}"))
        } else if let Some(found) = view.body().and_then(|body| find_below(body, last.as_bytes())) {
            Ok(format!("for the field in the body, write Body{found}"))
        } else if message::Field::named(name).is_some() {
            Ok(format!("for the descriptor's field, write Root.MQMD.{name}"))
        } else if names.is_empty() {
            Err("the message has none (MQGET puts them in the buffer with MQGMO_PROPERTIES_FORCE_MQRFH2)".to_owned())
        } else {
            Err(format!("the message has {}", listed(&names)))
        };
        trace.add_missing(0, advice, |it| format!("there is no property {}; {it}", cut(name)));
    }

    fn start_of(&self, path: &Path, steps: usize) -> String {
        let mut text = String::new();
        Printer::new(&mut text, self.selector.dialect())
            .with_prefixes(self.selector.options())
            .path(path, steps);
        text
    }

    /// `None` if a part of the path fails to evaluate, which the clause reports by itself.
    fn path(&self, path: &'v Path, scope: Scoped<'_, 'v>, trace: &mut Trace) -> Option<()> {
        let mut item = self.evaluator.follow(path, 0, scope).ok()??;
        let mut passed_over = String::new();
        for (taken, step) in path.steps.iter().enumerate() {
            let count = self.evaluator.count_selected(&item, step, scope).ok()?;
            let Some(next) = self.evaluator.pick(&item, step, scope).ok()? else {
                let advise = |filter: Filter<'_>| {
                    Ok(self.advice(&item, step, filter, count, &self.start_of(path, taken), scope))
                };
                let advice = self.evaluator.with_filter(step, scope, advise).ok()?;
                let place = self.start_of(path, taken);
                trace.add_missing(taken, advice, |it| {
                    format!("the path stops at {place}: {it}{passed_over}")
                });
                return Some(());
            };
            let here = || self.start_of(path, taken + 1);
            if count > 1 && step.index == Index::Unstated && step.name.fixed().is_some() {
                let here = here();
                trace.add(FindingKind::Repeated, &format!("only the first of {count} is read at {here}; to test each, write FOR ANY {here}[] AS X (...)"));
            }
            if count > 1 && step.index == Index::Unstated && step.name == Name::Any {
                passed_over = format!(
                    "; `*` takes only the first of {count} children; to test each, write FOR ANY {}[] AS X (...)",
                    here()
                );
            }
            if let (true, Item::Node(node)) = (taken + 1 == path.steps.len(), &next) {
                if node.field_type() == FieldType::Array
                    && !(path.is_list() && node.is_named(b"Item"))
                {
                    let here = here();
                    let array = here.trim_end_matches("[]");
                    trace.add(FindingKind::NoValue, &format!("{array} is an array, and array members are named Item; write {array}.Item[]"));
                } else if !path.is_list()
                    && node.value() == Scalar::Null
                    && node.children().next().is_some()
                {
                    let names: Vec<_> = node
                        .children()
                        .take(MOST_SEARCHED)
                        .map(|child| text_of(child.name()))
                        .collect();
                    trace.add(
                        FindingKind::NoValue,
                        &format!(
                            "{} is there, but has no value of its own; it holds {}",
                            here(),
                            listed(&names)
                        ),
                    );
                }
            }
            item = next;
        }
        Some(())
    }

    fn children(&self, parent: &Item<'v>) -> Vec<message::Node<'v>> {
        let mut children = Vec::new();
        _ = self.evaluator.filtered(
            parent,
            Filter { field_type: None, space: None, name: None },
            &mut |child| {
                match child {
                    Item::Node(node)
                        if !node.field_type().is_namespace_declaration()
                            && node.field_type() != FieldType::XmlDeclaration =>
                    {
                        children.push(node)
                    }
                    _ => {}
                }
                Ok(if children.len() < MOST_SEARCHED { Continue(()) } else { Break(()) })
            },
        );
        children
    }

    /// Why `step`, which selects `count` children of `parent`, finds none.
    fn advice(
        &self,
        parent: &Item<'v>,
        step: &'v Step,
        filter: Filter<'_>,
        count: usize,
        place: &str,
        scope: Scoped<'_, 'v>,
    ) -> Advice {
        let (children, wanted) =
            (self.children(parent), filter.name.map_or("*".to_owned(), text_of));
        let (name, names) = (
            Identifier(&wanted),
            children.iter().map(|child| text_of(child.name())).collect::<Vec<_>>(),
        );
        let is_array = |item: &Item<'_>| matches!(item, Item::Node(node) if node.field_type() == FieldType::Array);
        if count > 0 {
            let mut first_is_array = false;
            _ = self.evaluator.selected(parent, step, scope, &mut |child| {
                first_is_array = is_array(&child);
                Ok(Break(()))
            });
            return match first_is_array && count == 1 {
                true => Ok(format!(
                    "{name} is an array, and array members are named Item; write {name}.Item[n]"
                )),
                false => Err(format!("it has only {count} named {name}")),
            };
        }
        if let Some(namesake) =
            children.iter().find(|child| filter.name.is_some_and(|name| child.is_named(name)))
        {
            let prefix = self.selector.options().prefix_of(namesake.namespace()).unwrap_or("*");
            return Ok(match namesake.namespace() {
                _ if (Filter { field_type: None, ..filter }).selects(*namesake) => format!(
                    "{name} is there, but has another field type; write {}",
                    step_to(*namesake)
                ),
                [] => format!("{name} is in no namespace; write it without one"),
                uri => format!("{name} is in namespace {}; write {prefix}:{name}", text_of(uri)),
            });
        }
        if let (Item::Root, Some(body)) = (parent, self.evaluator.view.body()) {
            if filter.name.is_some_and(View::is_body_name) {
                let start = if body.is_named(b"JSON") {
                    "Root.JSON.Data".to_owned()
                } else if !View::is_body_name(body.name()) {
                    "Root.MRM".to_owned()
                } else {
                    format!("Root.{}", text_of(body.name()))
                };
                return Ok(format!("the body is not {name}; it is under {start}"));
            }
            if let Some(found) = filter.name.and_then(|name| find_below(body, name)) {
                return Ok(format!("it has no {name}; did you mean Body{found}?"));
            }
        }
        if matches!(parent, Item::Node(node) if View::is_body_name(node.name()) && filter.name == Some(node.name()))
        {
            return Ok(format!("{place} already is Root.{name}; leave out .{name}"));
        }
        if is_array(parent) && filter.name != Some(b"Item") {
            return Ok(format!(
                "it is an array, and array members are named Item; write {place}.Item[1].{name}, or FOR ANY {place}.Item[] AS X (X.{name} ...)"
            ));
        }
        let below = if let (Item::Node(parent), Some(name)) = (parent, filter.name) {
            find_below(*parent, name)
        } else {
            None
        };
        match (below, closest(&wanted, &names)) {
            (Some(found), _) => Ok(format!("it has no {name}; did you mean {place}{found}?")),
            (_, Some(near)) => Ok(format!("it has no {name}; did you mean {}?", Identifier(near))),
            _ if names.is_empty() => Err("it has no children".to_owned()),
            _ => Err(format!("it has no {name}, only {}", listed(&names))),
        }
    }
}

/// The steps to the nearest descendant with this name.
fn find_below(start: message::Node<'_>, name: &[u8]) -> Option<String> {
    let (mut queue, mut searched) = (VecDeque::from([(start, String::new())]), 0);
    while let Some((parent, path)) = queue.pop_front() {
        for child in parent
            .children()
            .take(MOST_SEARCHED - searched)
            .filter(|child| child.name_length() + path.len() < 4 * LONGEST)
        {
            let path = format!("{path}.{}", step_to(child));
            if child.is_named(name) {
                return Some(path);
            }
            queue.push_back((child, path));
            searched += 1;
        }
    }
    None
}
