//! Tests in which the form of a literal says how one of MQ's fields is to be read.

use trommel_message::internal::Field;

use crate::expr::{Expr, ExprNode, Special};
use crate::jms::{self, JmsName};
use crate::path::{Index, Start};
use crate::value::Value;

/// Their first argument is text.
const TEXT_FUNCTIONS: [&str; 6] =
    ["SUBSTRING", "LEFT", "RIGHT", "STARTSWITH", "ENDSWITH", "CONTAINS"];

/// Rewrites a test, a CASE or a call that has just been parsed.
pub(super) fn adapt(mut test: Expr) -> Expr {
    match &mut test {
        Expr::Compare { comparison, operands, .. } => {
            let [left, right] = &mut **operands;
            adapt_pair(left, std::slice::from_mut(right), comparison.is_equality());
            adapt_pair(right, std::slice::from_mut(left), comparison.is_equality());
        }
        Expr::Between { operands, .. } => {
            let [value, bounds @ ..] = &mut **operands;
            adapt_pair(value, bounds, false);
        }
        Expr::In { operands, .. } => {
            let [value, list] = &mut **operands;
            let Expr::List(members) = &mut list.expr else { return test };
            let ids = members.iter().filter(|member| id_of(member).is_some()).count();
            if as_id(value).is_some() && (1..members.len()).contains(&ids) {
                return split_off_ids(test);
            }
            adapt_pair(value, members, true);
        }
        Expr::Like(like) => {
            let has_digits_only = |text: &[u8]| text.iter().all(|c| b"0123456789%_".contains(c));
            let pattern = like.pattern.literal().and_then(Value::as_text);
            if let Some(field) =
                put_stamp(&like.value).filter(|_| pattern.is_some_and(has_digits_only))
            {
                like.value = ExprNode::new(Expr::Descriptor(field), like.value.span);
            }
        }
        Expr::Case(case) if case.operand.is_some() => {
            let mut values: Vec<_> = case.arms.iter().map(|[value, _]| value.clone()).collect();
            case.operand.iter_mut().for_each(|operand| adapt_pair(operand, &mut values, true));
            case.arms.iter_mut().zip(values).for_each(|(arm, value)| arm[0] = value);
        }
        Expr::Call(function, arguments) if TEXT_FUNCTIONS.contains(&function.name) => {
            if let Some(Some(first)) = arguments.first_mut()
                && let Some(field) = put_stamp(first)
            {
                *first = ExprNode::new(Expr::Descriptor(field), first.span);
            }
        }
        _ => {}
    }
    test
}

fn adapt_pair(subject: &mut ExprNode, others: &mut [ExprNode], is_equality: bool) {
    if let Expr::Special(Special::Coalesce, arguments) = &mut subject.expr
        && let [first, rest @ ..] = &mut arguments[..]
        && as_id(first).is_some()
        && rest.iter().all(|it| it.literal().is_some() && id_of(it).is_none())
    {
        adapt_pair(first, others, is_equality);
    } else if let Some(id) = as_id(subject).filter(|_| is_equality) {
        let Some(ids) = others.iter().map(id_of).collect::<Option<Vec<_>>>() else { return };
        subject.expr = Expr::Jms(id);
        for (other, id) in others.iter_mut().zip(ids) {
            other.expr = Expr::Literal(Value::owned_text(id));
        }
    } else if let Some(field) = put_stamp(subject).filter(|_| others.iter().all(is_in_mq_form)) {
        let text =
            if is_equality { Expr::Descriptor(field) } else { Expr::Jms(jms::put_stamp(field)) };
        *subject = ExprNode::new(text, subject.span);
    } else if matches!(subject.expr, Expr::Special(Special::FieldType, _)) {
        // Anywhere else these two are likely to be properties.
        for other in others {
            match &other.expr {
                Expr::Property(name) if &**name == "Name" => {
                    other.expr = Expr::Literal(Value::Integer(0x0100_0000))
                }
                Expr::Property(name) if &**name == "Value" => {
                    other.expr = Expr::Literal(Value::Integer(0x0200_0000))
                }
                _ => {}
            }
        }
    }
}

fn as_id(node: &ExprNode) -> Option<&'static JmsName> {
    if let Expr::Jms(jms) = node.expr { jms.as_bytes() } else { None }
}

fn id_of(node: &ExprNode) -> Option<String> {
    jms::padded_id(node.literal()?.as_text()?)
}

/// `x IN (ids and texts)` becomes two tests, since each kind reads `x` in its own way.
fn split_off_ids(test: Expr) -> Expr {
    let Expr::In { rules, negated, operands, .. } = test else { return test };
    let [value, list] = *operands;
    let (span, list_span) = (value.span.to(list.span), list.span);
    let Expr::List(members) = list.into_expr() else { unreachable!("the caller has seen a list") };
    let (ids, texts) = members.into_iter().partition(|member| id_of(member).is_some());
    let tests = [ids, texts].map(|members| {
        let operands = Box::new([value.clone(), ExprNode::new(Expr::List(members), list_span)]);
        ExprNode::new(
            adapt(Expr::In { rules, negated, operands, lookup: Default::default() }),
            span,
        )
    });
    if negated { Expr::And(tests.into()) } else { Expr::Or(tests.into()) }
}

/// The field, if the node is ESQL's `Root.MQMD.PutDate` or `PutTime`, which have datetime types.
fn put_stamp(node: &ExprNode) -> Option<&'static Field> {
    let Expr::Path(path) = &node.expr else { return None };
    let [part, field] = &path.steps[..] else { return None };
    let is_plain =
        path.steps.iter().all(|it| it.index == Index::Unstated && it.field_type.is_none());
    let is_in_descriptor = path.start == Start::Root && part.name.fixed() == Some("MQMD");
    let name = field.name.fixed().filter(|name| matches!(*name, "PutDate" | "PutTime"))?;
    Field::named(name).filter(|_| is_plain && is_in_descriptor)
}

/// `YYYYMMDD` or `HHMMSSTH`, or the start of one.
fn is_in_mq_form(node: &ExprNode) -> bool {
    match node.literal() {
        Some(Value::Integer(_)) => true,
        literal => literal
            .and_then(Value::as_text)
            .is_some_and(|text| text.trim_ascii_end().iter().all(u8::is_ascii_digit)),
    }
}
