//! a-tree, for `props` and `ranges`. Its time includes making its event from the properties.

use a_tree::{ATree, AttributeDefinition};
use anyhow::{Result, anyhow};
use trommel_message::{Message, Property};

use super::rarest_first;
use crate::sections::Peer;
use crate::timing::{Clock, Side};
use crate::workload::filter::{Filter, Term, Test};
use crate::workload::spelling::{join, literal};
use crate::workload::values::Value;

fn spell(term: &Term) -> String {
    let name = term.path;
    match &term.test {
        Test::Compare(_, Value::Flag(true)) => name.to_owned(),
        Test::Compare(_, Value::Flag(false)) => format!("not {name}"),
        Test::Compare(operator, value) => format!("{name} {operator} {}", literal(value)),
        Test::Between(low, high) => format!("{name} >= {low} and {name} <= {high}"),
        Test::In(values) => format!("{name} in [{}]", join(values, ", ", literal)),
        Test::NotIn(values) => format!("{name} not in [{}]", join(values, ", ", literal)),
        Test::NotEqual(value) => format!("not ({name} = {})", literal(value)),
        Test::Or(both) => format!("({} or {})", spell(&both[0]), spell(&both[1])),
        Test::Prefix(_) | Test::Any(_) | Test::Verbatim(_) => unreachable!("not on properties"),
    }
}

fn parsed<'a>(message: &'a Message<'_>) -> Vec<(&'a str, Value)> {
    let value = |property| match property {
        Property::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        Property::Integer(number) => Value::Integer(number),
        Property::Float(number) => Value::Hundredths((number * 100.0).round() as i64),
        Property::Boolean(flag) => Value::Flag(flag),
        _ => unreachable!("no workload has such a property"),
    };
    message.properties().map(|(name, property)| (name, value(property))).collect()
}

pub fn load<'a>(
    filters: impl Iterator<Item = Filter>,
    messages: &'a [Message<'a>],
) -> Result<Peer<'a>> {
    let records: Vec<_> = messages.iter().map(parsed).collect();
    let define = |(name, value): &(&str, Value)| match value {
        Value::Text(_) => AttributeDefinition::string(name),
        Value::Integer(_) => AttributeDefinition::integer(name),
        Value::Hundredths(_) => AttributeDefinition::float(name),
        Value::Flag(_) => AttributeDefinition::boolean(name),
    };
    let schema: Vec<AttributeDefinition> = records[0].iter().map(define).collect();
    let mut tree = ATree::<u64>::new(&schema).map_err(|error| anyhow!("{error}"))?;
    let texts: Vec<String> = filters.map(|filter| rarest_first(filter, spell)).collect();
    let (loaded, load_seconds) = Clock::Thread.time(|| {
        texts.iter().zip(0..).try_for_each(|(text, number)| {
            tree.insert(&number, text).map_err(|error| anyhow!("a-tree: {text}: {error}"))
        })
    });
    loaded?;

    let side = Side::new(records.len(), move |at, found| {
        let mut event = tree.make_event();
        for (name, value) in &records[at] {
            let set = match *value {
                Value::Text(ref text) => event.with_string(name, text),
                Value::Integer(number) => event.with_integer(name, number),
                Value::Hundredths(number) => event.with_float(name, number, 2),
                Value::Flag(flag) => event.with_boolean(name, flag),
            };
            set.expect("an attribute of the schema");
        }
        let report = tree.search(&event.build().expect("a whole event")).expect("a search");
        found.extend(report.matches().iter().copied());
    });
    Ok(Peer { name: "a-tree", side, load_seconds })
}
