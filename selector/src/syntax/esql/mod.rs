//! The grammar of ESQL filters: predicates and literals.
//!
//! From the loosest: OR, AND, NOT, predicates, `+ -`, `||`, `* /`, signs.

mod calls;
mod lists;
mod paths;

pub(super) use self::paths::Alias;
pub(crate) use self::paths::{FLOW_TREES, is_reserved_start, names_no_property};
use super::lexer::TokenKind;
use super::mq_forms::adapt;
use super::parser::{Parse, Parser};
use crate::eval::like_pattern;
use crate::expr::{Expr, ExprNode, IsTest, Like};
use crate::value::arithmetic::Operator;
use crate::value::datetime::{Datetime, DatetimeKind};
use crate::value::decimal::Decimal;
use crate::value::interval::{Interval, Qualifier, Unit};
use crate::value::{Rules, Value};
use crate::{CompileOptions, Dialect};

/// Text that spells a whole datetime or interval literal, such as `INTERVAL '3' DAY`.
pub(crate) fn typed_literal(text: &str) -> Option<Value<'static>> {
    const LONGEST: usize = 100;
    let options = CompileOptions::new();
    let mut parser =
        Parser::new(Some(text).filter(|text| text.len() <= LONGEST)?, Dialect::Esql, &options);
    let literal = parser.keyword_literal().ok()??;
    (*parser.peek() == TokenKind::End && matches!(literal, Value::Datetime(_) | Value::Interval(_)))
        .then_some(literal)
}

impl Parser<'_> {
    pub(super) fn esql_predicate(&mut self) -> Parse {
        let (start, depth) = (self.span(), self.depth);
        let mut left = self.esql_sum()?;
        for count in 0.. {
            let after_not = usize::from(self.is_word("NOT"));
            let continues = match self.peek_at(after_not) {
                TokenKind::Symbol(symbol) => {
                    after_not == 0 && matches!(symbol.as_bytes()[0], b'=' | b'<' | b'>')
                }
                TokenKind::Word(_) => ["BETWEEN", "IN", "LIKE", "IS"]
                    .iter()
                    .any(|word| self.is_word_at(after_not, word)),
                _ => false,
            };
            if !continues {
                break;
            }
            if count > 0 {
                self.deepen()?;
            }
            let expr = adapt(self.test_on(left)?);
            left = self.node(expr, start);
        }
        self.depth = depth;
        Ok(left)
    }

    fn test_on(&mut self, value: ExprNode) -> Parse<Expr> {
        let rules = Rules::Casting;
        if let Some(comparison) = self.comparison() {
            return Ok(Expr::Compare {
                rules,
                comparison,
                operands: Box::new([value, self.esql_sum()?]),
            });
        }
        if self.eat_word("IS") {
            return Ok(Expr::Is {
                negated: self.eat_word("NOT"),
                test: self.is_test()?,
                operand: Box::new(value),
            });
        }
        let negated = self.eat_word("NOT");
        if self.eat_word("BETWEEN") {
            let symmetric = !self.eat_word("ASYMMETRIC") && self.eat_word("SYMMETRIC");
            let low = self.esql_sum()?;
            self.expect_word("AND")?;
            Ok(Expr::Between {
                rules,
                negated,
                symmetric,
                operands: Box::new([value, low, self.esql_sum()?]),
            })
        } else if self.eat_word("IN") {
            if let Some(name) = self.list_name()? {
                return Ok(Expr::Listed { rules, negated, operand: Box::new(value), name });
            }
            let open = self.span();
            let mut members =
                self.enclosed("(", ")", |parser| parser.comma_separated(Parser::argument))?;
            let list = if members.len() == 1 && members[0].is_list() {
                members.remove(0)
            } else {
                self.node(Expr::List(members), open)
            };
            Ok(Expr::In {
                rules,
                negated,
                operands: Box::new([value, list]),
                lookup: Default::default(),
            })
        } else {
            self.expect_word("LIKE")?;
            let pattern = self.esql_sum()?;
            let escape = self.eat_word("ESCAPE").then(|| self.esql_sum()).transpose()?;
            let literal_escape =
                escape.as_ref().map_or(Some(None), |escape| escape.literal().map(Some));
            let compiled = pattern
                .literal()
                .zip(literal_escape)
                .and_then(|(pattern, escape)| like_pattern(pattern, escape).ok());
            Ok(Expr::Like(Box::new(Like { rules, negated, value, pattern, escape, compiled })))
        }
    }

    fn is_test(&mut self) -> Parse<IsTest> {
        let signed = [("+", IsTest::PlusInfinity), ("-", IsTest::MinusInfinity)]
            .into_iter()
            .find(|(sign, _)| self.eat_symbol(sign));
        if self.eat_word("INF") || self.eat_word("INFINITY") {
            return Ok(signed.map_or(IsTest::Infinite, |(_, test)| test));
        }
        let words = [
            ("NULL", IsTest::Null),
            ("UNKNOWN", IsTest::Null),
            ("TRUE", IsTest::True),
            ("FALSE", IsTest::False),
            ("NUM", IsTest::Number),
            ("NUMBER", IsTest::Number),
            ("NAN", IsTest::NotANumber),
        ];
        match words.into_iter().find(|(word, _)| signed.is_none() && self.eat_word(word)) {
            Some((_, test)) => Ok(test),
            None => self.expected("NULL, TRUE, FALSE, UNKNOWN, NUM, NAN or INF"),
        }
    }

    fn esql_sum(&mut self) -> Parse {
        self.arithmetic(&[Operator::Add, Operator::Subtract], |parser| {
            parser.arithmetic(&[Operator::Concatenate], Parser::product)
        })
    }

    /// An expression, or a SELECT, for which the parentheses around it will do.
    fn argument(&mut self) -> Parse {
        if self.starts_select() { self.select() } else { self.expression() }
    }

    pub(super) fn esql_primary(&mut self) -> Parse {
        let start = self.span();
        if let Some(literal) = self.plain_literal() {
            return Ok(literal);
        }
        let expr = match self.peek() {
            TokenKind::Symbol("(") => return self.parenthesised(),
            TokenKind::Word(word)
                if self.is_symbol_at(1, ".") && !word.eq_ignore_ascii_case("SQL") =>
            {
                self.reference()?
            }
            TokenKind::Word(_) => match self.keyword_literal()? {
                Some(literal) => Expr::Literal(literal),
                None => self.construct()?.map_or_else(|| self.reference(), Ok)?,
            },
            TokenKind::QuotedName(_) => self.reference()?,
            _ => return self.expected("a name or a value"),
        };
        Ok(self.node(expr, start))
    }

    fn parenthesised(&mut self) -> Parse {
        let start = self.span();
        let inner = self.enclosed("(", ")", Parser::argument)?;
        let is_subtraction = matches!(&inner.expr, Expr::Arithmetic { rest, .. } if matches!(rest.last(), Some((Operator::Subtract, _))));
        let Some(qualifier) = (if is_subtraction { self.qualifier()? } else { None }) else {
            return Ok(inner);
        };
        let inner_span = inner.span;
        let Expr::Arithmetic { rules, first, mut rest } = inner.into_expr() else {
            return self.expected("a subtraction");
        };
        let Some((_, right)) = rest.pop() else { return self.expected("a subtraction") };
        let left = match rest.last().map(|(_, last)| inner_span.to(last.span)) {
            Some(span) => ExprNode::new(Expr::Arithmetic { rules, first, rest }, span),
            None => *first,
        };
        Ok(self.node(Expr::Difference(qualifier, Box::new([left, right])), start))
    }

    /// NULL, UNKNOWN, or a type's name and a string.
    fn keyword_literal(&mut self) -> Parse<Option<Value<'static>>> {
        if self.eat_word("NULL") || self.eat_word("UNKNOWN") {
            return Ok(Some(Value::Null));
        }
        let (start, is_interval) = (self.span(), self.is_word("INTERVAL"));
        let is_minus = is_interval && self.is_symbol_at(1, "-");
        let string_at = if is_minus || (is_interval && self.is_symbol_at(1, "+")) { 2 } else { 1 };
        let (&TokenKind::Word(word), TokenKind::Text(text)) =
            (self.peek(), self.peek_at(string_at).clone())
        else {
            return Ok(None);
        };
        let kind = DatetimeKind::named(word);
        if !(is_interval || kind.is_some() || word.eq_ignore_ascii_case("DECIMAL")) {
            return Ok(None);
        }
        self.at += string_at + 1;
        let (value, example) = if let Some(kind) = kind {
            let example =
                Datetime::new(kind, 1_707_462_300_000_000).map(|example| example.to_string());
            (Datetime::parse_literal(kind, &text).map(Value::Datetime), example.unwrap_or_default())
        } else if is_interval {
            let Some(qualifier) = self.qualifier()? else {
                return self.expected("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
            };
            let interval = Interval::parse(qualifier, &text)
                .map(|interval| if is_minus { interval.negate() } else { interval });
            (
                interval.map(Value::Interval),
                Interval { qualifier, amount: 3 * qualifier.first.size() }.to_string(),
            )
        } else {
            (Decimal::parse_literal(&text).map(Value::Decimal), "DECIMAL '9.50'".to_owned())
        };
        let invalid = || {
            self.error(start.to(self.previous_span()), "this literal is malformed or impossible")
                .hint(format!("write it like {example}"))
        };
        value.map(Some).ok_or_else(invalid)
    }

    fn unit(&mut self) -> Option<Unit> {
        let TokenKind::Word(word) = self.peek() else { return None };
        Unit::named(word).inspect(|_| self.at += 1)
    }

    fn qualifier(&mut self) -> Parse<Option<Qualifier>> {
        let start = self.span();
        let Some(first) = self.unit() else { return Ok(None) };
        if !self.eat_word("TO") {
            return Ok(Some(Qualifier::single(first)));
        }
        let qualifier = self.unit().and_then(|last| Qualifier::spanning(first, last));
        qualifier.map(Some).ok_or_else(|| {
            self.error(start.to(self.previous_span()), "there is no such interval qualifier")
        })
    }
}
