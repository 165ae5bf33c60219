//! Solving a comparison for its fields: `2 * a > b + 6` is `a - b / 2 > 3`, near enough.
//!
//! The bound is widened by all that rounding and integer division could add. Values so large that
//! the arithmetic might overflow are irregular, and so go to the evaluator.
//!
//! With only small integers for constants, as in `a > b + 6`, the bound stays *sharp*, and the sum
//! of the terms allows for rounding instead. Values often lie right on such a bound.
//!
//! Selectors such as `a > b * 7 + 250` that differ in their factor share no sum. For those, two terms
//! are also solved for their *ratio*: `(a - 200) / b > 7` if `b` is positive, and `(a - 200) / -b > -7`
//! if it is negative. The constant is rounded outwards to one digit, so that many share a field.

use std::borrow::Cow;

use super::field::{Loops, Subject};
use super::key::Bounded;
use super::planner::constant;
use crate::Dialect;
use crate::expr::{Class, Expr, ExprNode};
use crate::known::Dependence;
use crate::value::Value;
use crate::value::arithmetic::Operator;

/// The share of the operands' sizes that rounding can reach in [`MOST_OPERATIONS`].
const ROUNDING: f64 = 1.0 / (1_u64 << 47) as f64;
const MOST_OPERATIONS: usize = 8;
/// Two numbers below this add up to an INTEGER.
const LARGEST: f64 = (1_u64 << 61) as f64;
/// Factors and offsets below this leave a bound sharp.
const SMALL: f64 = (1_u64 << 31) as f64;

/// How the terms of a field are combined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Sum,
    SharpSum,
    /// The first less `offset`, over the size of the second. NULL unless that has this sign.
    Ratio {
        offset: f64,
        is_negative: bool,
    },
}

/// The terms of a field as one message has them.
#[derive(Default)]
pub(crate) struct Total {
    last_two: [f64; 2],
    sum: f64,
    size: f64,
    places: u8,
}

impl Total {
    pub fn add(&mut self, factor: f64, term: Bounded) {
        self.last_two = [self.last_two[1], term.number];
        self.sum += factor * term.number;
        self.size += (factor * term.number).abs();
        self.places = self.places.max(term.places);
    }

    /// The field's value, and how far from it the evaluator's arithmetic might come out. `None` for
    /// NULL.
    pub fn with_error(&self, form: Form) -> Option<(f64, f64)> {
        let Form::Ratio { offset, is_negative } = form else {
            return Some(self.sum_with_error(form == Form::SharpSum));
        };
        let [above, below] = self.last_two;
        let (rest, error) = (above - offset, 16.0 * ROUNDING * (above.abs() + offset.abs()));
        ((below < 0.0) == is_negative).then(|| match below.abs() {
            0.0 if rest.abs() > error => (rest * f64::INFINITY, 0.0),
            size => (rest / size, error / size),
        })
    }

    fn sum_with_error(&self, has_sharp_bounds: bool) -> (f64, f64) {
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
pub(crate) struct Linear<'t> {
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
pub(crate) struct Solved<'t> {
    /// `None` if the ratio says as much.
    pub subject: Option<Subject>,
    pub low: f64,
    pub high: f64,
    /// Whether it compares the other way round.
    pub is_mirrored: bool,
    pub is_sharp: bool,
    /// Terms below two to this power cannot overflow.
    pub bits: u8,
    pub ratio: Option<Ratio<'t>>,
}

/// The two sides compare as the first term does with `factor` times the second, plus a constant.
pub(crate) struct Ratio<'t> {
    terms: [(String, Cow<'t, ExprNode>); 2],
    dependence: Dependence,
    pub factor: f64,
    /// The least and the most that the constant comes to.
    pub offsets: [f64; 2],
}

impl Ratio<'_> {
    pub fn subject(&self, loops: &Loops<'_>, offset: f64, is_negative: bool) -> Subject {
        let terms = self.terms.iter().map(|(key, term)| (&**key, &**term, 1.0));
        Subject::sum((loops, self.dependence), terms, Form::Ratio { offset, is_negative })
    }

    /// The least and the most that the factor comes to, for a second term of this sign.
    pub fn bounds(&self, is_negative: bool) -> [f64; 2] {
        let (bound, slack) = (if is_negative { -self.factor } else { self.factor }, 4.0 * ROUNDING);
        [bound - slack * bound.abs(), bound + slack * bound.abs()]
    }
}

/// The nearest numbers of one digit that are not above it and not below it.
fn to_one_digit(number: f64) -> [f64; 2] {
    let unit = 10_f64.powf(number.abs().log10().floor());
    let digits = if number == 0.0 { return [0.0; 2] } else { number / unit };
    [digits.floor() * unit, digits.ceil() * unit]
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
    ) -> Option<Solved<'t>> {
        (!left.is_deep() && !right.is_deep()).then_some(())?;
        let mut difference = Linear::of(left)?.plus(Linear::of(right)?, -1.0)?;
        let dependence = loops.dependence(difference.terms.iter().map(|term| &*term.0))?;
        let mut terms = Vec::new();
        for (term, factor) in std::mem::take(&mut difference.terms) {
            terms.push((
                loops.with_key((&term, dependence), dialect, str::to_owned)?,
                term,
                factor,
            ));
        }
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        // Constants that cancel out would leave their rounding unaccounted for.
        let has_ratio = matches!(&*terms, [a, b] if a.2.abs() != b.2.abs())
            && difference.reach <= 2.0 * difference.offset.abs();
        if has_ratio && terms[1].2.abs() == 1.0 {
            terms.reverse();
        }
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
            1 => Some(Subject::of(loops, &terms[0].1, dialect, false)?),
            _ if has_ratio && bound == 0.0 && slack == 0.0 => None,
            _ => {
                let scaled = terms.iter().map(|term| (&*term.0, &*term.1, term.2 / scale));
                let form = if is_sharp { Form::SharpSum } else { Form::Sum };
                Some(Subject::sum((loops, dependence), scaled, form))
            }
        };
        let truncation = difference.truncation / scale.abs();
        let ratio =
            <[_; 2]>::try_from(terms).ok().filter(|_| has_ratio).map(|[above, below]| Ratio {
                factor: -below.2 / scale,
                terms: [(above.0, above.1), (below.0, below.1)],
                dependence,
                offsets: [to_one_digit(bound - truncation)[0], to_one_digit(bound + truncation)[1]],
            });
        let (low, high, is_mirrored) = (bound - slack, bound + slack, scale < 0.0);
        (bits >= 16).then_some(Solved { subject, low, high, is_mirrored, is_sharp, bits, ratio })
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
pub(crate) fn is_zero(number: &Value<'_>) -> bool {
    match number {
        Value::Decimal(number) => number.is_zero(),
        _ => number.as_float() == Some(0.0),
    }
}
