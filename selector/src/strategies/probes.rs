//! The fields of a selector, each with the values that are worth trying.

use serde_json::{Value as Json, json};
use trommel_message::internal::encode_hex;

use crate::Selector;
use crate::expr::{Expr, ExprNode, LoopSource};
use crate::fields::{from_the_root, walk_in_scope};
use crate::path::{Index, Name, Space, Start, Step};
use crate::value::compare::Comparison;
use crate::value::{StringKind, Value};

const DEEPEST: usize = 64;
const LAST_POSITION: i64 = 64;

/// One step into a body.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Leg {
    pub name: String,
    pub namespace: String,
    pub is_attribute: bool,
    /// From 0, among its namesakes.
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Field {
    Topic,
    Property(String),
    Descriptor(String),
    Xml(Vec<Leg>),
    Json(Vec<Leg>),
}

/// Values as an envelope has them, each with its weight. Null leaves the field out.
type Choices = Vec<(u32, Json)>;

pub(super) fn of(selector: &Selector) -> Vec<(Field, Choices)> {
    let mut probes: Vec<(Field, Choices)> = Vec::new();
    let mut add = |field: Field, choices: Choices| {
        let at = probes.iter().position(|known| known.0 == field).unwrap_or(probes.len());
        probes.extend((at == probes.len()).then(|| (field, Vec::new())));
        probes[at].1.extend(choices);
    };
    walk_in_scope(selector.tree(), &mut Vec::new(), &mut |node, sources| match tested(node) {
        Some((subject, choices)) => first_field(subject, sources).map_or((), |it| add(it, choices)),
        None => field_of(node, sources).map_or((), |field| add(field, Vec::new())),
    });
    for (_, choices) in &mut probes {
        let stranger =
            if choices.iter().any(|it| it.1.is_string()) { json!(1) } else { json!("n/a") };
        choices.extend(choices.is_empty().then(|| (8, json!(1))));
        choices.extend([(1, Json::Null), (1, stranger)]);
    }
    probes
}

const PASSES: u32 = 12;
const FAILS: u32 = 1;

/// The operand of a test against literals, and the values on both sides of them.
fn tested(node: &ExprNode) -> Option<(&ExprNode, Choices)> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let around = |bound: &ExprNode, comparison: Comparison| {
        let passes = match comparison {
            Equal => [true, false, false],
            NotEqual => [false, true, true],
            Less => [false, true, false],
            LessOrEqual => [true, true, false],
            Greater => [false, false, true],
            GreaterOrEqual => [true, false, true],
        };
        let values = bound.literal().and_then(neighbours).into_iter().flatten();
        passes.map(|passes| if passes { PASSES } else { FAILS }).into_iter().zip(values)
    };
    let equality = |negated: bool| if negated { NotEqual } else { Equal };
    Some(match &node.expr {
        Expr::Compare { comparison, operands, .. } => match &**operands {
            [bound, subject] if bound.literal().is_some() => {
                (subject, around(bound, comparison.mirrored()).collect())
            }
            [subject, bound] => (subject, around(bound, *comparison).collect()),
        },
        Expr::Between { negated, operands, .. } => {
            let [subject, low, high] = &**operands;
            let [from, to] = if *negated { [Less, Greater] } else { [GreaterOrEqual, LessOrEqual] };
            (subject, around(low, from).chain(around(high, to)).collect())
        }
        Expr::In { negated, operands, .. } => match &**operands {
            [subject, ExprNode { expr: Expr::List(members), .. }] => {
                (subject, members.iter().flat_map(|it| around(it, equality(*negated))).collect())
            }
            [member, list] => (list, around(member, equality(*negated)).collect()),
        },
        Expr::Like(like) => {
            let pattern = String::from_utf8_lossy(like.pattern.literal()?.as_text()?);
            let [shortest, longer] =
                ["", "zz"].map(|run| pattern.replace('%', run).replace('_', "z"));
            let [hit, miss] = if like.negated { [FAILS, PASSES] } else { [PASSES, FAILS] };
            let cut: String = shortest.chars().skip(1).collect();
            (&like.value, vec![(hit, json!(shortest)), (hit, json!(longer)), (miss, json!(cut))])
        }
        Expr::Condition(_, subject) => {
            (subject, vec![(PASSES, json!(true)), (FAILS, json!(false))])
        }
        Expr::Is { operand, .. } => {
            (operand, vec![(PASSES / 2, Json::Null), (PASSES / 2, json!(true))])
        }
        _ => return None,
    })
}

/// The literal, one below it, and one above it.
fn neighbours(literal: &Value<'_>) -> Option<[Json; 3]> {
    Some(match literal {
        Value::Boolean(value) => [*value, !value, !value].map(Json::from),
        Value::Integer(n) => [*n, n.saturating_sub(1), n.saturating_add(1)].map(Json::from),
        Value::Float(_) | Value::Decimal(_) => {
            let n = literal.as_float()?;
            [n, n - 0.001, n + 0.001].map(Json::from)
        }
        Value::String(StringKind::Character, text) => {
            let text = String::from_utf8_lossy(text).into_owned();
            let shorter = text[..text.floor_char_boundary(text.len().saturating_sub(1))].to_owned();
            [text.clone(), shorter, text + "x"].map(Json::from)
        }
        Value::String(StringKind::Blob, bytes) => {
            let all = [bytes.to_vec(), vec![0; bytes.len()], vec![0xFF; bytes.len()]];
            all.map(|bytes| json!({ "hex": encode_hex(&bytes) }))
        }
        other => {
            let text = other.to_string().split('\'').nth(1)?.to_owned();
            [json!(text), json!(text.replacen('2', "1", 1)), json!(text.replacen('2', "3", 1))]
        }
    })
}

/// Through casts and functions.
fn first_field(subject: &ExprNode, sources: &[&LoopSource]) -> Option<Field> {
    let mut first = None;
    subject.walk(&mut |node| first = first.or(node.is_reference().then_some(node)));
    field_of(first?, sources)
}

fn field_of(node: &ExprNode, sources: &[&LoopSource]) -> Option<Field> {
    let path = match &node.expr {
        Expr::Property(name) => return Some(Field::Property(name.to_string())),
        Expr::Descriptor(field) => return Some(Field::Descriptor(field.name.into())),
        Expr::Jms(jms) if jms.name == "MQTopicString" => return Some(Field::Topic),
        Expr::Jms(jms) => return Some(Field::Property(jms.name.into())),
        Expr::Path(path) => path,
        _ => return None,
    };
    let chain = from_the_root(path, sources)?;
    let legs = chain.iter().flat_map(|path| &path.steps).map(leg).collect::<Option<Vec<_>>>()?;
    let names: Vec<&str> = legs.iter().map(|leg| leg.name.as_str()).collect();
    match (&chain[0].start, &names[..]) {
        _ if legs.len() > DEEPEST => None,
        (Start::Body, ["Data", ..]) => Some(Field::Json(legs[1..].to_vec())),
        (Start::Body, [_, ..]) => Some(Field::Xml(legs)),
        (_, ["JSON", "Data", ..]) => Some(Field::Json(legs[2..].to_vec())),
        (_, ["XMLNSC" | "XMLNS" | "XML", _, ..]) => Some(Field::Xml(legs[1..].to_vec())),
        (_, ["MQMD", name]) => Some(Field::Descriptor(name.to_string())),
        (_, ["MQRFH2", name @ ..]) => Some(Field::Property(name.join("."))),
        (_, ["Properties", "Topic"]) => Some(Field::Topic),
        _ => None,
    }
}

fn leg(step: &Step) -> Option<Leg> {
    let position = match &step.index {
        Index::Nth { from_end: false, position } => match position.literal()? {
            Value::Integer(number @ 1..=LAST_POSITION) => *number as usize - 1,
            _ => return None,
        },
        _ => 0,
    };
    let namespace = if let Space::Stated(space) = &step.space { space.fixed() } else { None };
    Some(Leg {
        name: if step.name == Name::Any { "any" } else { step.name.fixed()? }.to_owned(),
        namespace: namespace.unwrap_or_default().to_owned(),
        is_attribute: step.field_type.is_some_and(|kind| kind.name.ends_with("Attribute")),
        position,
    })
}
