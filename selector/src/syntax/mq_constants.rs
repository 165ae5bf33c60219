//! IBM MQ's named constants, which ESQL knows.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::value::{StringKind, Value};

/// Written by `tools/mq-constants.sh`.
static TABLE: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    include_str!("mq_constants.tsv").lines().filter_map(|line| line.split_once('\t')).collect()
});

/// Whether it is spelt as `MQMT_REQUEST` is.
pub(crate) fn looks_like_constant(name: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    name.starts_with("MQ") && name.find('_').is_some_and(|at| at > 3) && name.bytes().all(is_part)
}

pub(crate) fn constant_names() -> impl Iterator<Item = &'static str> {
    include_str!("mq_constants.tsv").lines().filter_map(|line| line.split('\t').next())
}

pub(crate) fn mq_constant(name: &str) -> Option<Value<'static>> {
    let value = match name {
        "NameValue" => return Some(Value::Integer(0x0300_0000)),
        "MQENC_NATIVE" => {
            return Some(Value::Integer(trommel_message::Mqmd::NATIVE_ENCODING.into()));
        }
        _ => *looks_like_constant(name).then(|| TABLE.get(name))??,
    };
    Some(match (value.strip_prefix('\''), value.strip_suffix(" zeros")) {
        (Some(text), _) => Value::text(text.strip_suffix('\'')?.as_bytes()),
        (_, Some(count)) => Value::String(StringKind::Blob, vec![0; count.parse().ok()?].into()),
        _ => Value::Integer(value.parse().ok()?),
    })
}

#[test]
fn every_line_of_the_table_gives_a_value() {
    assert!(constant_names().count() > 800);
    constant_names().for_each(|name| assert!(mq_constant(name).is_some(), "{name}"));
}
