//! Finding a value in a long `IN` list without going through the list.
//!
//! A hash only points out the members that might be equal. Those are then compared as any are, and
//! so are the few members that show whether going through the list would have failed.

use std::fmt;
use std::sync::OnceLock;

use ahash::AHashMap;
use trommel_message::internal::{hash_bytes, trim_blanks_end};

use super::cast::{text_like, text_to_number};
use super::compare::{Comparison, compare};
use super::{Rules, Type, Value};
use crate::Truth;
use crate::error::Evaluated;
use crate::eval::Env;
use crate::expr::ExprNode;

/// Made on first use, since the index decides most lists by itself.
#[derive(Clone, Default)]
pub(crate) struct Lookup(OnceLock<Option<Box<Literals>>>);

/// Members are known by their positions.
#[derive(Clone, Default)]
struct Literals {
    /// Each key leads to a run of `filed`.
    runs: AHashMap<u64, (u32, u32)>,
    filed: Vec<u32>,
    /// The first member of each type, and the first texts that are no number. Ascending.
    telling: Vec<u32>,
}

/// Equal values have equal keys.
fn key(value: &Value<'_>) -> Option<u64> {
    match value {
        Value::String(_, bytes) => Some(hash_bytes(trim_blanks_end(bytes))),
        Value::Boolean(value) => Some((*value).into()),
        Value::Datetime(value) => Some(value.micros as u64),
        // Adding zero turns -0 into +0.
        _ => value.as_float().map(|number| (number + 0.0).to_bits()),
    }
}

impl Lookup {
    /// Going through so many is as quick.
    const FEW: usize = 2;

    /// Whether `value` is among the members. `None` if that takes going through them.
    #[inline]
    pub fn find(
        &self,
        rules: Rules,
        value: &Value<'_>,
        members: &[ExprNode],
        env: &Env<'_>,
    ) -> Option<Evaluated<Truth>> {
        (members.len() > Lookup::FEW).then_some(())?;
        let literals = self.0.get_or_init(|| Literals::of(members).map(Box::new)).as_ref()?;
        let member = |at: u32| members[at as usize].literal().unwrap_or(&Value::Null);
        let has_keys_for = |at: &u32| match (value, member(*at)) {
            (Value::Datetime(value), Value::Datetime(other)) => value.kind == other.kind,
            (_, other) => {
                other.as_text().is_none() || value.as_text().is_some() || value.is_number()
            }
        };
        literals.telling.iter().all(has_keys_for).then(|| literals.find(rules, value, member, env))
    }
}

impl Literals {
    fn of(members: &[ExprNode]) -> Option<Literals> {
        let (mut literals, mut keyed, mut kinds) = (Literals::default(), Vec::new(), Vec::new());
        for (at, member) in (0..).zip(members) {
            let member = member.literal().filter(|it| !matches!(it, Value::Interval(_)))?;
            let number = member.as_text().and_then(|text| text_to_number(text).ok());
            keyed.extend([Some(member), number.as_ref()].map(|it| Some((key(it?)?, at))));
            let is_finite = number.and_then(|it| it.as_float()).map(f64::is_finite);
            let kind: (Option<Type>, _) = (member.type_of(), is_finite);
            if !kinds.contains(&kind) {
                kinds.push(kind);
                literals.telling.push(at);
            }
        }
        let mut keyed: Vec<_> = keyed.into_iter().flatten().collect();
        keyed.sort_unstable();
        for run in keyed.chunk_by(|a, b| a.0 == b.0) {
            literals.runs.insert(run[0].0, (literals.filed.len() as u32, run.len() as u32));
            literals.filed.extend(run.iter().map(|it| it.1));
        }
        Some(literals)
    }

    fn find<'m>(
        &self,
        rules: Rules,
        value: &Value<'_>,
        member: impl Fn(u32) -> &'m Value<'static>,
        env: &Env<'_>,
    ) -> Evaluated<Truth> {
        env.work_on_bytes(value.size())?;
        let equals = |at: u32| compare(rules, Comparison::Equal, value, member(at), env);
        let cast = |at: &u32| {
            let other = Some(member(*at)).filter(|it| it.as_text().is_none())?;
            key(&text_like(value.as_text()?, other, env).ok()?)
        };
        let mut first_equal = u32::MAX;
        for key in key(value).into_iter().chain(self.telling.iter().filter_map(cast)) {
            let (start, length) = self.runs.get(&key).copied().unwrap_or_default();
            for &at in &self.filed[start as usize..][..length as usize] {
                env.work(1)?;
                if at >= first_equal || equals(at).is_ok_and(Truth::is_true) {
                    first_equal = first_equal.min(at);
                    break;
                }
            }
        }
        let mut result = Truth::from(first_equal < u32::MAX);
        for &at in self.telling.iter().take_while(|&&at| at < first_equal) {
            result = result.join(equals(at)?, Truth::True);
        }
        Ok(result)
    }
}

/// It follows from the list.
impl PartialEq for Lookup {
    fn eq(&self, _: &Lookup) -> bool {
        true
    }
}

impl fmt::Debug for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lookup")
    }
}
