//! The grammar of IBM MQ's own selectors.
//!
//! ```text
//! predicate = sum [ comparison sum | [NOT] BETWEEN sum AND sum ]
//!           | name [NOT] IN "(" string { "," string } ")"
//!           | name [NOT] LIKE string [ ESCAPE string ]
//!           | name IS [NOT] NULL
//! primary   = literal | name | "(" expression ")"
//! ```

use trommel_message::internal::{FIELDS, Field, FieldKind, did_you_mean, trim_blanks_end};

use super::lexer::TokenKind;
use super::mq_forms::adapt;
use super::parser::{Parse, Parser};
use crate::expr::{Expr, ExprNode, IsTest, Like, Span};
use crate::jms::{JMS_NAMES, JmsName};
use crate::value::arithmetic::Operator;
use crate::value::{Rules, StringKind, Value};
use crate::wildcard::Wildcard;

const KEYWORDS: [&str; 11] =
    ["NULL", "TRUE", "FALSE", "NOT", "AND", "OR", "BETWEEN", "LIKE", "IN", "IS", "ESCAPE"];

fn is_keyword(word: &str) -> bool {
    KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

impl Parser<'_> {
    pub(super) fn sql92_predicate(&mut self) -> Parse {
        let (start, first_token, rules) = (self.span(), self.at, Rules::Strict);
        let value = self.sql92_sum()?;
        let is_name = value.is_reference() && self.at == first_token + 1;
        if let Some(comparison) = self.comparison() {
            let mut operands = Box::new([value, self.sql92_sum()?]);
            if !comparison.is_equality() {
                operands.iter().try_for_each(|operand| self.numeric(operand))?;
            }
            let [left, right] = &mut *operands;
            drop_padding(left, right);
            drop_padding(right, left);
            return Ok(self.node(adapt(Expr::Compare { rules, comparison, operands }), start));
        }
        let negated = self.eat_word("NOT");
        let expr = if self.eat_word("BETWEEN") {
            let low = self.sql92_sum()?;
            self.expect_word("AND")?;
            let operands = Box::new([value, low, self.sql92_sum()?]);
            operands.iter().try_for_each(|operand| self.numeric(operand))?;
            Expr::Between { rules, negated, symmetric: false, operands }
        } else if !is_name && ["IN", "LIKE", "IS"].iter().any(|word| self.is_word(word)) {
            return Err(
                self.error(value.span, "in SQL92, only a name can stand before IN, LIKE or IS")
            );
        } else if self.eat_word("IN") {
            if let Some(name) = self.list_name()? {
                let listed = Expr::Listed { rules, negated, operand: Box::new(value), name };
                return Ok(self.node(listed, start));
            }
            let open = self.span();
            self.expect_symbol("(")?;
            let mut members = self.comma_separated(Parser::string)?;
            self.expect_symbol(")")?;
            members.iter_mut().for_each(|member| drop_padding(&value, member));
            Expr::In {
                rules,
                negated,
                operands: Box::new([value, self.node(Expr::List(members), open)]),
                lookup: Default::default(),
            }
        } else if self.eat_word("LIKE") {
            self.sql92_like(value, negated)?
        } else if negated {
            return self.expected("BETWEEN, IN or LIKE");
        } else if self.eat_word("IS") {
            let negated = self.eat_word("NOT");
            self.expect_word("NULL")?;
            Expr::Is { negated, test: IsTest::Null, operand: Box::new(value) }
        } else {
            return Ok(value);
        };
        Ok(self.node(adapt(expr), start))
    }

    fn sql92_like(&mut self, value: ExprNode, negated: bool) -> Parse<Expr> {
        let pattern = self.string()?;
        let escape = self.eat_word("ESCAPE").then(|| self.string()).transpose()?;
        let text_of = |node: &ExprNode| {
            String::from_utf8_lossy(node.literal().and_then(Value::as_text).unwrap_or_default())
                .into_owned()
        };
        let escape_char = escape.as_ref().map(|escape| {
            text_of(escape)
                .parse::<char>()
                .map_err(|_| self.error(escape.span, "ESCAPE takes exactly one character"))
        });
        let compiled = Some(Wildcard::like(&text_of(&pattern), escape_char.transpose()?).0);
        Ok(Expr::Like(Box::new(Like {
            rules: Rules::Strict,
            negated,
            value,
            pattern,
            escape,
            compiled,
        })))
    }

    fn string(&mut self) -> Parse {
        let literal =
            matches!(self.peek(), TokenKind::Text(_)).then(|| self.plain_literal()).flatten();
        literal.map_or_else(|| self.expected("a string in single quotes"), Ok)
    }

    fn sql92_sum(&mut self) -> Parse {
        self.arithmetic(&[Operator::Add, Operator::Subtract], Parser::product)
    }

    pub(super) fn sql92_primary(&mut self) -> Parse {
        if let Some(literal) = self.plain_literal() {
            return Ok(literal);
        }
        let span = self.span();
        match *self.peek() {
            TokenKind::Symbol("(") => self.enclosed("(", ")", Parser::expression),
            TokenKind::Word(_) if self.is_word("NULL") => Err(self
                .error(span, "NULL is not a value")
                .hint("write `IS NULL` or `IS NOT NULL`")),
            TokenKind::Word(name) if !is_keyword(name) && self.is_symbol_at(1, "(") => {
                Err(self.error(span, "SQL92 has no functions").for_esql("ESQL has"))
            }
            TokenKind::Word(name) if !is_keyword(name) => {
                let expr = self.sql92_name(name, span)?;
                self.at += 1;
                Ok(ExprNode::new(expr, span))
            }
            _ => self.expected("a name or a value"),
        }
    }

    fn sql92_name(&mut self, name: &str, span: Span) -> Parse<Expr> {
        let first = name.split('.').next().unwrap_or(name);
        let starts_with_mq = |prefix: &str| {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        let cause = if name.contains("..") || name.ends_with('.') {
            "a dot in a name must have a word on each side".to_owned()
        } else if let Some(field) = name.strip_prefix("Root.MQMD.") {
            match Field::named(field).filter(|field| field.name != "Version") {
                Some(field) => return Ok(Expr::Descriptor(field)),
                None => format!(
                    "SQL92 cannot select on this MQMD field{}",
                    did_you_mean(field, FIELDS[1..].iter().map(|field| field.name))
                ),
            }
        } else if matches!(first, "Body" | "Root") {
            return Err(self
                .error(span, "SQL92 cannot read the body or the headers")
                .for_esql("ESQL can"));
        } else if name
            .strip_prefix("usr.")
            .is_some_and(|rest| is_keyword(rest) || rest.starts_with("JMS"))
        {
            "a property in `usr` cannot be a keyword or start with JMS".to_owned()
        } else if name.starts_with("JMS")
            && !name.starts_with("JMSX")
            && !name.starts_with("JMS_")
            && JmsName::named(name).is_none()
        {
            format!(
                "there is no such JMS name{}",
                did_you_mean(name, JMS_NAMES.iter().map(|known| known.name))
            )
        } else if starts_with_mq("mq") && !starts_with_mq("mq_usr") && name.matches('.').count() > 1
        {
            "a name that starts with `mq` has one dot at most".to_owned()
        } else if name.len() > 4095 && name.chars().count() > 4095 {
            "a name has 4095 characters at most".to_owned()
        } else {
            return Ok(self.property(name));
        };
        Err(self.error(span, cause))
    }
}

/// MQMD fields are read without their padding, so a literal beside one loses its own.
fn drop_padding(field: &ExprNode, literal: &mut ExprNode) {
    let is_padded = match field.expr {
        Expr::Descriptor(field) => field.kind == FieldKind::Text,
        Expr::Jms(jms) => {
            matches!(jms.name, "JMSXUserID" | "JMSXAppID" | "JMS_IBM_Format")
                || jms.name.starts_with("JMS_IBM_MQMD_")
        }
        _ => false,
    };
    if is_padded
        && let Expr::Literal(Value::String(StringKind::Character, text)) = &mut literal.expr
    {
        *text = trim_blanks_end(text).to_vec().into();
    }
}
