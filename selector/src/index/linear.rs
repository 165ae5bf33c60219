//! Solving a comparison for its fields: `2 * a > b + 6` is `a - b / 2 > 3`, near enough.
//!
//! The bound is widened by all that rounding and integer division could add. Values so large that
//! the arithmetic might overflow are irregular, and so go to the evaluator.
//!
//! With only small integers for constants, as in `a > b + 6`, the bound stays *sharp*, and the sum
//! of the terms allows for rounding instead. Values often lie right on such a bound.

use std::borrow::Cow;

use super::field::{Loops, Subject};
use super::key::Bounded;
use super::planner::constant;
use crate::Dialect;
use crate::expr::{Class, Expr, ExprNode};
use crate::value::Value;
use crate::value::arithmetic::Operator;

/// The share of the operands' sizes that rounding can reach in [`MOST_OPERATIONS`].
const ROUNDING: f64 = 1.0 / (1_u64 << 47) as f64;
const MOST_OPERATIONS: usize = 8;
/// Two numbers below this add up to an INTEGER.
const LARGEST: f64 = (1_u64 << 61) as f64;
/// Factors and offsets below this leave a bound sharp.
const SMALL: f64 = (1_u64 << 31) as f64;

/// A sum of terms as one message has them.
#[derive(Default)]
pub(super) struct Total {
    sum: f64,
    size: f64,
    places: u8,
}

impl Total {
    pub fn add(&mut self, factor: f64, term: Bounded) {
        self.sum += factor * term.number;
        self.size += (factor * term.number).abs();
        self.places = self.places.max(term.places);
    }

    /// The sum, and how far from it the evaluator's arithmetic might come out.
    pub fn with_error(&self, has_sharp_bounds: bool) -> (f64, f64) {
        let error = ROUNDING * self.size;
        if !has_sharp_bounds {
            return (self.sum, error);
        }
        // Integers and decimals add up exactly, to a multiple of their last place.
        match 10_u32.checked_pow(self.places.into()).map(f64::from) {
            Some(scale) if error * scale < 0.25 => ((self.sum * scale).round() / scale, 0.0),
            _ => (self.sum, error + 4.0 * ROUNDING * SMALL),
        }
    }
}

/// Terms with their factors, plus an offset.
#[derive(Default)]
pub(super) struct Linear<'t> {
    terms: Vec<(Cow<'t, ExprNode>, f64)>,
    offset: f64,
    /// What the offset would be if nothing in it cancelled out.
    reach: f64,
    /// How far integer division may have moved the result.
    truncation: f64,
    /// The most that any step so far makes of a term of 1.
    peak_gain: f64,
    operations: usize,
    /// Whether it divides, or has a constant that is no INTEGER.
    has_fraction: bool,
}

/// The two sides compare as the field does with some number from `low` to `high`.
pub(super) struct Solved {
    pub subject: Subject,
    pub low: f64,
    pub high: f64,
    /// Whether it compares the other way round.
    pub is_mirrored: bool,
    pub is_sharp: bool,
    /// Terms below two to this power cannot overflow.
    pub bits: u8,
}

fn is_moderate(number: f64) -> bool {
    (1.0 / LARGEST..LARGEST).contains(&number.abs())
}

impl<'t> Linear<'t> {
    pub fn solve(
        left: &'t ExprNode,
        right: &'t ExprNode,
        loops: &Loops<'_>,
        dialect: Dialect,
    ) -> Option<Solved> {
        (!left.is_deep() && !right.is_deep()).then_some(())?;
        let difference = Linear::of(left)?.plus(Linear::of(right)?, -1.0)?;
        let dependence = loops.dependence(difference.terms.iter().map(|term| &*term.0))?;
        let mut terms = Vec::new();
        for (term, factor) in &difference.terms {
            let key = loops.with_key((term, dependence), dialect, str::to_owned)?;
            terms.push((key, &**term, *factor));
        }
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        let scale = terms.first()?.2;
        let bound = -difference.offset / scale;
        let is_sharp = terms.len() > 1
            && !difference.has_fraction
            && scale.abs() == 1.0
            && difference.reach.max(difference.peak_gain) < SMALL;
        let slack = match is_sharp {
            true => 0.0,
            false => (4.0 * ROUNDING * difference.reach + difference.truncation) / scale.abs(),
        };
        // In steps, so that few columns serve all selectors.
        let bits = (LARGEST / difference.peak_gain).log2() as u8 / 4 * 4;
        let subject = match terms.len() {
            1 => Subject::of(loops, terms[0].1, dialect, false)?,
            _ => {
                let scaled = terms.iter().map(|term| (&*term.0, term.1, term.2 / scale));
                Subject::sum((loops, dependence), scaled, is_sharp)
            }
        };
        let (low, high, is_mirrored) = (bound - slack, bound + slack, scale < 0.0);
        (bits >= 16).then_some(Solved { subject, low, high, is_mirrored, is_sharp, bits })
    }

    fn term(node: Cow<'t, ExprNode>) -> Option<Linear<'t>> {
        let may_be_number = node.has_reference() && node.class() != Class::Composite;
        may_be_number.then(|| Linear {
            terms: vec![(node, 1.0)],
            peak_gain: 1.0,
            ..Linear::default()
        })
    }

    fn of(node: &'t ExprNode) -> Option<Linear<'t>> {
        if let Some(value) = constant(node) {
            let offset =
                value.as_float().filter(|&number| is_moderate(number) || is_zero(&value))?;
            let has_fraction = !matches!(*value, Value::Integer(_));
            return Some(Linear { offset, reach: offset.abs(), has_fraction, ..Linear::default() });
        }
        match &node.expr {
            Expr::Sign { is_minus, operand, .. } => {
                Linear::of(operand)?.times(if *is_minus { -1.0 } else { 1.0 })
            }
            Expr::Arithmetic { rules, first, rest } if rest.len() <= MOST_OPERATIONS => {
                let mut sum = Linear::of(first);
                for (done, (operator, operand)) in (1..).zip(rest) {
                    // What is not linear so far is one term.
                    sum = sum.and_then(|sum| sum.apply(*operator, operand)).or_else(|| {
                        let (rules, first, rest) = (*rules, first.clone(), rest[..done].to_vec());
                        Linear::term(Cow::Owned(ExprNode::new(
                            Expr::Arithmetic { rules, first, rest },
                            node.span,
                        )))
                    });
                }
                sum
            }
            _ => Linear::term(Cow::Borrowed(node)),
        }
    }

    fn apply(mut self, operator: Operator, operand: &'t ExprNode) -> Option<Linear<'t>> {
        let mut other = Linear::of(operand)?;
        self.has_fraction |= other.has_fraction || operator == Operator::Divide;
        other.has_fraction = self.has_fraction;
        match operator {
            Operator::Add => self.plus(other, 1.0),
            Operator::Subtract => self.plus(other, -1.0),
            Operator::Multiply if other.is_literal() => self.times(other.offset),
            Operator::Multiply if self.is_literal() => other.times(self.offset),
            Operator::Divide if other.is_literal() => {
                let mut quotient = self.times(1.0 / other.offset)?;
                let is_whole = matches!(*constant(operand)?, Value::Integer(_));
                quotient.truncation += f64::from(u8::from(is_whole));
                Some(quotient)
            }
            _ => None,
        }
    }

    fn is_literal(&self) -> bool {
        self.terms.is_empty() && self.operations == 0
    }

    /// Such a term may be text, which only a number beside it would cast.
    fn is_bare_term(&self) -> bool {
        self.operations == 0
            && self.terms.first().is_some_and(|(term, _)| term.class() != Class::Number)
    }

    fn times(mut self, factor: f64) -> Option<Linear<'t>> {
        self.terms.iter_mut().for_each(|term| term.1 *= factor);
        self.offset *= factor;
        self.reach *= factor.abs();
        self.truncation *= factor.abs();
        is_moderate(factor).then_some(self)?.counted()
    }

    fn plus(mut self, other: Linear<'t>, sign: f64) -> Option<Linear<'t>> {
        (!(self.is_bare_term() && other.is_bare_term())).then_some(())?;
        for (term, factor) in other.terms {
            match self.terms.iter_mut().find(|known| known.0 == term) {
                // What cancels out would still be rounded.
                Some(known) if (known.1 > 0.0) != (sign * factor > 0.0) => return None,
                Some(known) => known.1 += sign * factor,
                None => self.terms.push((term, sign * factor)),
            }
        }
        self.offset += sign * other.offset;
        self.reach += other.reach;
        self.truncation += other.truncation;
        self.peak_gain = self.peak_gain.max(other.peak_gain);
        self.operations += other.operations;
        self.has_fraction |= other.has_fraction;
        self.counted()
    }

    fn counted(mut self) -> Option<Linear<'t>> {
        self.operations += 1;
        self.peak_gain = self.peak_gain.max(self.terms.iter().map(|term| term.1.abs()).sum());
        let is_tame = self.operations <= MOST_OPERATIONS
            && self.reach + self.truncation < LARGEST
            && self.terms.iter().all(|term| is_moderate(term.1));
        is_tame.then_some(self)
    }
}

/// A DECIMAL can be too small for a double.
pub(super) fn is_zero(number: &Value<'_>) -> bool {
    match number {
        Value::Decimal(number) => number.is_zero(),
        _ => number.as_float() == Some(0.0),
    }
}
