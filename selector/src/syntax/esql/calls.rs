//! Function calls, CASE and CAST.

use trommel_message::internal::{Escaped, closest};

use crate::expr::{Case, Cast, Expr, ExprNode, Span, Special, What};
use crate::functions::{self, Form, Function, Slot};
use crate::syntax::advice::instead_of_function;
use crate::syntax::lexer::TokenKind;
use crate::syntax::mq_forms::adapt;
use crate::syntax::parser::{Parse, Parser};
use crate::value::datetime::DatetimeKind;
use crate::value::{CHARACTER, StringKind, Type, Value};

const UNREPEATABLE: [&str; 3] = ["RAND", "UUIDASCHAR", "UUIDASBLOB"];

impl Parser<'_> {
    /// Whatever starts with a word and is not a reference.
    pub(super) fn construct(&mut self) -> Parse<Option<Expr>> {
        if self.is_word("SQL")
            && self.is_symbol_at(1, ".")
            && (self.is_symbol_at(3, "(") || self.bare_function(2).is_some())
        {
            self.at += 2;
        }
        let (&TokenKind::Word(word), span) = (self.peek(), self.span()) else { return Ok(None) };
        if UNREPEATABLE.iter().any(|name| self.is_word(name))
            && (word.len() > 4 || self.is_symbol_at(1, "("))
        {
            let cause = format!("{word} is refused, because a filter's answer must be repeatable");
            let hint = "to take a share of the messages, test MOD of a number that they have";
            return Err(self.error(span, cause).hint(hint));
        }
        Ok(Some(if let Some(function) = self.bare_function(0) {
            self.at += 1;
            Expr::Call(function, Vec::new())
        } else if self.eat_word("CASE") {
            self.nested(Parser::case)?
        } else if self.starts_for() {
            self.quantified()?
        } else if self.is_word("LIST") && self.is_symbol_at(1, "{") {
            self.at += 1;
            let members = |parser: &mut Self| {
                if parser.is_symbol("}") {
                    Ok(Vec::new())
                } else {
                    parser.comma_separated(Parser::expression)
                }
            };
            Expr::List(self.enclosed("{", "}", members)?)
        } else if self.is_symbol_at(1, "(") {
            self.at += 1;
            self.enclosed("(", ")", |parser| parser.call(word, span))?
        } else {
            return Ok(None);
        }))
    }

    fn bare_function(&self, ahead: usize) -> Option<&'static Function> {
        let is_candidate =
            matches!(self.peek_at(ahead), TokenKind::Word(word) if word.contains('_'));
        is_candidate.then(|| {
            functions::all().find(|function| {
                matches!(function.form, Form::Bare) && self.is_word_at(ahead, function.name)
            })
        })?
    }

    /// What stands between a call's parentheses.
    fn call(&mut self, name: &str, span: Span) -> Parse<Expr> {
        let is_named = |known: &str| known.eq_ignore_ascii_case(name);
        if is_named("CAST") {
            return self.cast();
        }
        if is_named("ROW") {
            return self.comma_separated(Parser::column).map(Expr::Row);
        }
        if let Some(&(_, special)) = Special::ALL.iter().find(|(known, _)| is_named(known)) {
            return self.special(special, span);
        }
        let Some(function) = functions::all().find(|function| is_named(function.name)) else {
            if let Some(hint) = instead_of_function(name) {
                return Err(self
                    .error(span, format!("{name} is not offered in a filter"))
                    .hint(hint));
            }
            let others = Special::ALL.iter().map(|(known, _)| *known).chain(["CAST"]);
            let hint = match closest(
                name,
                functions::all().map(|function| function.name).chain(others),
            ) {
                _ if ["COUNT", "SUM", "MIN", "MAX"].into_iter().any(is_named) => {
                    "it belongs in a SELECT, as in (SELECT COUNT(*) FROM Body.Order.Line[] AS L)"
                        .to_owned()
                }
                _ if is_named("SUBSTR") => "did you mean SUBSTRING?".to_owned(),
                _ if is_named("LEN") => "did you mean LENGTH?".to_owned(),
                Some(near) => format!("did you mean {near}?"),
                None => "routines of your own are not offered; write out what it tests".to_owned(),
            };
            return Err(self
                .error(span, format!("there is no function `{}`", Escaped(name)))
                .hint(hint));
        };
        let Form::Slots(slots) = function.form else {
            let arguments = self.comma_separated(Parser::argument)?;
            if arguments.len() < 2 {
                return self.expected("`,` and a second argument");
            }
            return Ok(adapt(Expr::Call(function, arguments.into_iter().map(Some).collect())));
        };
        let call = self.slots(function, slots);
        call.and_then(|call| if self.is_symbol(")") { Ok(call) } else { self.expected("`)`") })
            .map_err(|error| {
                if error.hint.is_none() {
                    error.hint(format!("the form is {}", usage(function.name, slots)))
                } else {
                    error
                }
            })
    }

    fn slots(
        &mut self,
        mut function: &'static Function,
        mut slots: &'static [Slot],
    ) -> Parse<Expr> {
        let mut arguments: Vec<Option<ExprNode>> = Vec::new();
        while let Some(mut slot) = slots.get(arguments.len()) {
            let continues = |other: &'static Function| match other.form {
                Form::Slots(slots)
                    if other.name == function.name && self.is_word(slots.get(1)?.lead) =>
                {
                    Some((other, slots))
                }
                _ => None,
            };
            if arguments.len() == 1
                && let Some(form) = functions::all().find_map(continues)
            {
                (function, slots, slot) = (form.0, form.1, &form.1[1]);
            }
            let next_lead = slots.get(arguments.len() + 1).map_or("", |next| next.lead);
            let is_present = match slot.lead {
                "" if slot.words.is_empty() => !(slot.is_optional && self.is_word(next_lead)),
                "" => slot.words.iter().any(|word| self.is_word(word)),
                lead => self.eat_symbol(lead) || self.eat_word(lead),
            };
            if is_present {
                // In `POSITION(t IN s)`, IN is no operator.
                arguments.push(Some(if next_lead == "IN" {
                    self.esql_sum()?
                } else {
                    self.slot_value(slot)?
                }));
            } else if slot.is_optional {
                arguments.push(None);
            } else if let [None, source @ Some(_)] = arguments.as_mut_slice() {
                // `TRIM(s)`: the one argument turns out to be the last.
                let source = source.take();
                arguments.push(source);
            } else {
                return self.expected(&if slot.lead.is_empty() {
                    slot.words.join(", ")
                } else {
                    format!("`{}`", slot.lead)
                });
            }
        }
        Ok(adapt(Expr::Call(function, arguments)))
    }

    fn slot_value(&mut self, slot: &Slot) -> Parse {
        match slot.words.iter().find(|word| self.is_word(word)) {
            Some(word) => Ok(self.take_literal(Value::text(word.as_bytes()), self.span())),
            None if slot.words.is_empty() => self.argument(),
            None => self.expected(&slot.words.join(", ")),
        }
    }

    fn special(&mut self, special: Special, span: Span) -> Parse<Expr> {
        let arguments = self.comma_separated(Parser::argument)?;
        let only = |is_right: fn(&ExprNode) -> bool| matches!(arguments.as_slice(), [only] if is_right(only));
        let (is_right, wanted) = match special {
            Special::Coalesce => (true, ""),
            Special::NullIf => (arguments.len() == 2, "two arguments"),
            Special::Exists | Special::Singular | Special::Cardinality => {
                (only(ExprNode::is_list), "one list: a path that ends in `[]`, or a SELECT")
            }
            Special::The => (
                only(
                    |node| matches!(&node.expr, Expr::Select(select) if !matches!(select.what, What::Aggregate(..))),
                ),
                "one SELECT without an aggregate",
            ),
            _ => (
                only(|node| matches!(node.expr, Expr::Path(_)) && !node.is_list()),
                "one path that starts at Root, Body or an alias",
            ),
        };
        if !is_right {
            return Err(
                self.error(span.to(self.span()), format!("{} takes {wanted}", special.name()))
            );
        }
        Ok(Expr::Special(special, arguments))
    }

    fn case(&mut self) -> Parse<Expr> {
        let operand = (!self.is_word("WHEN")).then(|| self.expression()).transpose()?;
        let mut arms = Vec::new();
        while arms.is_empty() || self.is_word("WHEN") {
            self.expect_word("WHEN")?;
            let test = self.expression()?;
            self.expect_word("THEN")?;
            arms.push([
                if operand.is_some() { test } else { self.condition(test)? },
                self.expression()?,
            ]);
        }
        let otherwise = self.eat_word("ELSE").then(|| self.expression()).transpose()?;
        self.expect_word("END")?;
        Ok(adapt(Expr::Case(Box::new(Case { operand, arms, otherwise }))))
    }

    fn cast(&mut self) -> Parse<Expr> {
        let values = self.comma_separated(Parser::argument)?;
        self.expect_word("AS")?;
        let mut cast =
            Box::new(Cast { values, to: self.data_type()?, clauses: Default::default() });
        for (clause, word) in cast.clauses.iter_mut().zip(Cast::CLAUSES) {
            *clause = self.eat_word(word).then(|| self.expression()).transpose()?;
        }
        Ok(Expr::Cast(cast))
    }

    fn data_type(&mut self) -> Parse<Type> {
        if self.eat_word("INTERVAL") {
            return self.qualifier()?.map_or_else(
                || self.expected("an interval qualifier, such as DAY"),
                |qualifier| Ok(Type::Interval(qualifier)),
            );
        }
        if self.eat_word("DECIMAL") {
            return self
                .is_symbol("(")
                .then(|| self.precision_and_scale())
                .transpose()
                .map(Type::Decimal);
        }
        let plain = [
            Type::Boolean,
            Type::Integer,
            Type::Float,
            CHARACTER,
            Type::String(StringKind::Blob),
            Type::String(StringKind::Bit),
        ];
        let named = plain
            .into_iter()
            .chain(DatetimeKind::ALL.map(Type::Datetime))
            .map(|kind| (kind.name(), kind));
        match named
            .chain([("INT", Type::Integer), ("CHAR", CHARACTER)])
            .find(|(name, _)| self.eat_word(name))
        {
            Some((_, kind)) => Ok(kind),
            None => self.expected("a type, such as INTEGER, DECIMAL, CHARACTER or DATE"),
        }
    }

    fn precision_and_scale(&mut self) -> Parse<(u8, u8)> {
        let start = self.span();
        let numbers =
            self.enclosed("(", ")", |parser| parser.comma_separated(Parser::esql_primary))?;
        match numbers.iter().map(ExprNode::literal).collect::<Vec<_>>()[..] {
            [Some(&Value::Integer(precision @ 1..=34)), Some(&Value::Integer(scale @ 0..))]
                if scale <= precision =>
            {
                Ok((precision as u8, scale as u8))
            }
            _ => Err(self.error(
                start.to(self.previous_span()),
                "DECIMAL takes a precision of 1 to 34, and a scale of 0 up to that",
            )),
        }
    }
}

fn usage(name: &str, slots: &[Slot]) -> String {
    let parts = slots.iter().zip(["a", "b", "c", "d"]).map(|(slot, letter)| {
        let part = format!("{} {}", slot.lead, slot.words.first().unwrap_or(&letter));
        if slot.is_optional { format!("[{}]", part.trim()) } else { part.trim().to_owned() }
    });
    format!("{name}({})", parts.collect::<Vec<_>>().join(" ").replace(" ,", ","))
}
