//! The plain evaluator. It is the definition: the index must agree with it.

mod composite;
mod lists;
mod meter;
mod possible;
mod shared;
mod values;
mod walk;

use std::ops::ControlFlow::{self, Break, Continue};

use trommel_message::Message;
use trommel_message::internal::View;

pub(crate) use self::lists::{Item, Member, Scope, Scoped};
pub(crate) use self::meter::{Env, Meter};
pub(crate) use self::shared::row_at;
use crate::error::{Evaluated, Fault};
use crate::expr::{Class, Expr, ExprNode, For, IsTest, Like, with_stack};
use crate::known::Known;
use crate::session::Session;
use crate::settings::DEFAULT_SETTINGS;
use crate::value::cast::text_like;
use crate::value::compare::{Comparison, compare};
use crate::value::literals::Lookup;
use crate::value::{Rules, Value};
use crate::wildcard::Wildcard;
use crate::{Scratch, Truth};

pub(crate) struct Evaluator<'v, 'a> {
    pub view: &'v View<'a>,
    pub env: Env<'v>,
    pub known: &'v Known<'a>,
}

/// The value of an expression that reads neither the message nor the time, unless it fails.
pub(crate) fn evaluate_constant(node: &ExprNode) -> Option<Value<'static>> {
    if let Some(literal) = node.literal() {
        return Some(literal.clone());
    }
    if node.has_reference() {
        return None;
    }
    // Compiling must stay cheap. What takes more is left for each message to evaluate.
    let mut settings = DEFAULT_SETTINGS.clone();
    (settings.steps, settings.value_bytes) = (1000, 1024);
    let (message, mut scratch) = (Message::new(), Box::new(Scratch::new()));
    let session = Session::new(&message, &settings, &mut scratch);
    let value = session.evaluator(&Default::default()).value(node, None).ok()?.into_owned();
    (!session.meter().has_read_settings()).then_some(value)
}

/// ESQL's LIKE, whose escape is a backslash unless it is given.
pub(crate) fn like_pattern(pattern: &Value<'_>, escape: Option<&Value<'_>>) -> Evaluated<Wildcard> {
    let escape = escape.map_or(Ok(Ok('\\')), |escape| {
        like_operand(escape).map(|text| String::from_utf8_lossy(text).parse())
    })?;
    let escape = escape.map_err(|_| Fault::other("ESCAPE takes exactly one character"))?;
    match Wildcard::like(&String::from_utf8_lossy(like_operand(pattern)?), Some(escape)) {
        (wildcard, false) => Ok(wildcard),
        (_, true) => Err(Fault::other(
            "in a LIKE pattern, only `%`, `_` or the escape character itself may follow the escape",
        )),
    }
}

fn like_operand<'v>(value: &'v Value<'_>) -> Evaluated<&'v [u8]> {
    value.as_text().ok_or_else(|| {
        Fault::wrong_type(format!("LIKE takes CHARACTER, not {}", value.type_name()))
    })
}

impl<'v> Evaluator<'v, '_> {
    /// `node` is a predicate.
    #[inline]
    pub fn truth(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Truth> {
        with_stack(node.is_deep(), || self.predicate(node, scope))
            .map_err(|fault| fault.at(node.span))
    }

    fn predicate(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Truth> {
        if self.env.loops.get() > 0 {
            self.env.charge(1)?;
        }
        match &node.expr {
            Expr::And(operands) => self.junction(operands, Truth::False, scope),
            Expr::Or(operands) => self.junction(operands, Truth::True, scope),
            Expr::Not(operand) => Ok(self.truth(operand, scope)?.negated_if(true)),
            Expr::Compare { rules, comparison, operands } => {
                self.comparison(*rules, *comparison, operands, scope)
            }
            Expr::Between { rules, negated, symmetric, operands } => {
                self.between(*rules, *negated, *symmetric, operands, scope)
            }
            Expr::In { rules, negated, operands, lookup } => {
                self.membership(*rules, *negated, operands, lookup, scope)
            }
            Expr::Listed { rules, negated, operand, name } => {
                let list = self.env.list(name)?;
                let rules = list.rules(*rules);
                match self.sought(rules, operand, scope)? {
                    Continue(value) => {
                        Ok(list.holds(rules, &value, &self.env)?.negated_if(*negated))
                    }
                    Break(truth) => Ok(truth),
                }
            }
            Expr::Like(like) => self.like(like, scope),
            Expr::Is { negated, test, operand } => {
                Ok((passes(*test, &self.value(operand, scope)?) != *negated).into())
            }
            Expr::For(quantified) => {
                let compute = || self.quantified(quantified, scope).map(Value::from);
                self.condition(Rules::Casting, &self.once(node, scope, compute)?)
            }
            Expr::Condition(rules, operand) => self.condition(*rules, &self.value(operand, scope)?),
            _ => self.condition(Rules::Casting, &self.value(node, scope)?),
        }
    }

    /// From the left, stopping at the first that is `decisive`.
    fn junction(
        &self,
        operands: &'v [ExprNode],
        decisive: Truth,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Truth> {
        let mut result = decisive.negated_if(true);
        for operand in operands {
            result = result.join(self.truth(operand, scope)?, decisive);
            if result == decisive {
                break;
            }
        }
        Ok(result)
    }

    fn condition(&self, rules: Rules, value: &Value<'_>) -> Evaluated<Truth> {
        match (value, value.as_text()) {
            (Value::Boolean(value), _) => Ok((*value).into()),
            (Value::Null, _) => Ok(Truth::Unknown),
            _ if rules == Rules::Strict => Ok(Truth::False),
            (_, Some(text)) => {
                self.condition(rules, &text_like(text, &Value::Boolean(true), &self.env)?)
            }
            _ => Err(Fault::wrong_type(format!(
                "a condition must be BOOLEAN, not {}",
                value.type_name()
            ))),
        }
    }

    fn comparison(
        &self,
        rules: Rules,
        comparison: Comparison,
        [left, right]: &'v [ExprNode; 2],
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Truth> {
        let is_composite = |node: &ExprNode| node.is_list() || matches!(node.expr, Expr::Row(_));
        if is_composite(left) || is_composite(right) {
            return self.compare_composites(comparison, left, right, scope);
        }
        compare(rules, comparison, &self.value(left, scope)?, &self.value(right, scope)?, &self.env)
    }

    fn between(
        &self,
        rules: Rules,
        negated: bool,
        symmetric: bool,
        operands: &'v [ExprNode; 3],
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Truth> {
        // Strict rules make NOT BETWEEN `x < low OR x > high`, which text also fails.
        let (from, to, decisive) = match negated && rules == Rules::Strict {
            true => (Comparison::Less, Comparison::Greater, Truth::True),
            false => (Comparison::GreaterOrEqual, Comparison::LessOrEqual, Truth::False),
        };
        let value = self.value(&operands[0], scope)?;
        let within = |low: &'v ExprNode, high: &'v ExprNode| -> Evaluated<Truth> {
            match compare(rules, from, &value, &self.value(low, scope)?, &self.env)? {
                first if first == decisive => Ok(first),
                first => Ok(first.join(
                    compare(rules, to, &value, &self.value(high, scope)?, &self.env)?,
                    decisive,
                )),
            }
        };
        let mut result = within(&operands[1], &operands[2])?;
        if symmetric && !result.is_true() {
            result = result.join(within(&operands[2], &operands[1])?, Truth::True);
        }
        Ok(result.negated_if(negated && rules == Rules::Casting))
    }

    /// The value that IN looks for, or the answer if no list could change it.
    #[inline]
    fn sought(
        &self,
        rules: Rules,
        node: &'v ExprNode,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<ControlFlow<Truth, Value<'v>>> {
        if node.class() == Class::Composite {
            return Err(Fault::wrong_type("IN looks for a single value, not for a list or a row"));
        }
        Ok(match self.value(node, scope)? {
            Value::Null => Break(Truth::Unknown),
            value if rules == Rules::Strict && value.as_text().is_none() => Break(Truth::False),
            value => Continue(value),
        })
    }

    fn membership(
        &self,
        rules: Rules,
        negated: bool,
        [value, list]: &'v [ExprNode; 2],
        lookup: &Lookup,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Truth> {
        let value = match self.sought(rules, value, scope)? {
            Continue(value) => value,
            Break(truth) => return Ok(truth),
        };
        if let Expr::List(members) = &list.expr
            && let Some(found) = lookup.find(rules, &value, members, &self.env)
        {
            return Ok(found.map_err(|fault| fault.at(list.span))?.negated_if(negated));
        }
        let mut result = Truth::False;
        self.members(list, scope, &mut |member| {
            result = result.join(
                compare(
                    rules,
                    Comparison::Equal,
                    &value,
                    &member.into_value(&self.env)?,
                    &self.env,
                )?,
                Truth::True,
            );
            Ok(if result.is_true() { Break(()) } else { Continue(()) })
        })?;
        Ok(result.negated_if(negated))
    }

    fn like(&self, like: &'v Like, scope: Scoped<'_, 'v>) -> Evaluated<Truth> {
        let (value, mut computed) = (self.value(&like.value, scope)?, None);
        let wildcard = match &like.compiled {
            _ if value.is_null() => return Ok(Truth::Unknown),
            Some(wildcard) => wildcard,
            None => {
                let pattern = self.value(&like.pattern, scope)?;
                let escape =
                    like.escape.as_ref().map(|escape| self.value(escape, scope)).transpose()?;
                if pattern.is_null() || escape.as_ref().is_some_and(Value::is_null) {
                    return Ok(Truth::Unknown);
                }
                // A pattern takes many times its own size once compiled.
                self.env.charge(pattern.size() as u64)?;
                computed.insert(like_pattern(&pattern, escape.as_ref())?)
            }
        };
        if like.rules == Rules::Strict && value.as_text().is_none() {
            return Ok(Truth::False);
        }
        self.env.work_on_bytes(value.size())?;
        let mut wasted = 0;
        let fits = wildcard.matches_charging(like_operand(&value)?, |bytes| {
            let steps = (wasted + bytes) / 128;
            wasted = (wasted + bytes) % 128;
            self.env.charge(steps as u64)
        })?;
        Ok((fits != like.negated).into())
    }

    fn quantified(&self, quantified: &'v For, scope: Scoped<'_, 'v>) -> Evaluated<Truth> {
        let decisive = Truth::from(quantified.is_any);
        let mut result = decisive.negated_if(true);
        self.combinations(&quantified.sources, scope, &mut |scope| {
            result = result.join(self.truth(&quantified.predicate, scope)?, decisive);
            Ok(if result == decisive { Break(()) } else { Continue(()) })
        })?;
        Ok(result)
    }
}

fn passes(test: IsTest, value: &Value<'_>) -> bool {
    // A DECIMAL can be finite and still too large for a double.
    let number = || match value {
        Value::Decimal(number) if number.is_finite() => Some(0.0),
        _ => value.as_float(),
    };
    match test {
        IsTest::Null => value.is_null(),
        IsTest::True => *value == Value::Boolean(true),
        IsTest::False => *value == Value::Boolean(false),
        IsTest::Number => number().is_some_and(f64::is_finite),
        IsTest::NotANumber => number().is_some_and(f64::is_nan),
        IsTest::Infinite => number().is_some_and(f64::is_infinite),
        IsTest::PlusInfinity => number() == Some(f64::INFINITY),
        IsTest::MinusInfinity => number() == Some(f64::NEG_INFINITY),
    }
}
