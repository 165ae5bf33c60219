//! What the two grammars share: the cursor, the nesting limit, and AND, OR and NOT.

use trommel_message::Property;
use trommel_message::internal::{Escaped, Needs};

use super::Parsed;
use super::esql::Alias;
use super::lexer::{TYPOGRAPHIC_QUOTES, Token, TokenKind, is_plain_identifier, tokens};
use crate::error::SyntaxError;
use crate::expr::{Class, Expr, ExprNode, Span, with_stack};
use crate::jms::JmsName;
use crate::value::arithmetic::{Operator, sign};
use crate::value::compare::Comparison;
use crate::value::{Rules, Value};
use crate::{CompileOptions, Dialect};

pub(super) type Parse<T = ExprNode> = Result<T, Box<SyntaxError>>;

pub(super) struct Parser<'t> {
    pub text: &'t str,
    pub tokens: Vec<Token<'t>>,
    pub at: usize,
    pub dialect: Dialect,
    pub rules: Rules,
    pub options: &'t CompileOptions,
    pub depth: usize,
    pub needs: Needs,
    pub aliases: Vec<Alias>,
}

impl<'t> Parser<'t> {
    pub fn new(text: &'t str, dialect: Dialect, options: &'t CompileOptions) -> Parser<'t> {
        let rules = if dialect == Dialect::Esql { Rules::Casting } else { Rules::Strict };
        let (tokens, needs) = (tokens(text, dialect), Needs::default());
        Parser {
            text,
            tokens,
            at: 0,
            dialect,
            rules,
            options,
            depth: 0,
            needs,
            aliases: Vec::new(),
        }
    }

    pub fn selector(mut self) -> Parse<Parsed> {
        let tree = match self.peek() {
            TokenKind::End => ExprNode::new(Expr::Literal(Value::Boolean(true)), Span::default()),
            _ => self.expression()?,
        };
        if *self.peek() != TokenKind::End {
            return self.expected("AND, OR or the end");
        }
        if !matches!(tree.class(), Class::Boolean | Class::Any) {
            return self.not_a_condition(&tree);
        }
        let is_typographic = |span: &Span| self.text[span.range()].starts_with(TYPOGRAPHIC_QUOTES);
        let spans = self.tokens.iter().map(|token| token.span);
        let typographic =
            if self.text.is_ascii() { Vec::new() } else { spans.filter(is_typographic).collect() };
        Ok(Parsed {
            tree: self.condition(tree)?,
            dialect: self.dialect,
            needs: self.needs,
            typographic,
        })
    }

    pub fn expression(&mut self) -> Parse {
        self.junction("OR", Expr::Or, |parser| parser.junction("AND", Expr::And, Parser::negation))
    }

    fn junction(
        &mut self,
        word: &str,
        join: fn(Vec<ExprNode>) -> Expr,
        operand: fn(&mut Self) -> Parse,
    ) -> Parse {
        let start = self.span();
        let first = operand(self)?;
        if !self.is_word(word) {
            return Ok(first);
        }
        let mut operands = vec![self.condition(first)?];
        while self.eat_word(word) {
            let next = operand(self)?;
            operands.push(self.condition(next)?);
        }
        Ok(self.node(join(operands), start))
    }

    fn negation(&mut self) -> Parse {
        let start = self.span();
        if !self.eat_word("NOT") {
            return if self.dialect == Dialect::Esql {
                self.esql_predicate()
            } else {
                self.sql92_predicate()
            };
        }
        let operand = self.nested(Parser::negation)?;
        Ok(self.node(Expr::Not(Box::new(self.condition(operand)?)), start))
    }

    /// Makes a truth of what may be a value.
    pub fn condition(&self, node: ExprNode) -> Parse {
        if node.is_predicate() {
            Ok(node)
        } else if self.rules == Rules::Strict
            && !matches!(node.class(), Class::Boolean | Class::Any)
        {
            self.not_a_condition(&node)
        } else {
            let span = node.span;
            Ok(ExprNode::new(Expr::Condition(self.rules, Box::new(node)), span))
        }
    }

    fn not_a_condition<T>(&self, node: &ExprNode) -> Parse<T> {
        Err(self
            .error(node.span, "this is a value, where a condition is needed")
            .hint("compare it with something"))
    }

    /// `operand` joined by any of `operators`, which are of one level.
    pub fn arithmetic(&mut self, operators: &[Operator], operand: fn(&mut Self) -> Parse) -> Parse {
        let start = self.span();
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let TokenKind::Symbol(symbol) = self.peek()
            && let Some(operator) =
                Operator::from_symbol(symbol).filter(|operator| operators.contains(operator))
        {
            self.at += 1;
            rest.push((operator, operand(self)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        [&first]
            .into_iter()
            .chain(rest.iter().map(|(_, node)| node))
            .try_for_each(|node| self.numeric(node))?;
        Ok(self.node(Expr::Arithmetic { rules: self.rules, first: Box::new(first), rest }, start))
    }

    pub fn product(&mut self) -> Parse {
        self.arithmetic(&[Operator::Multiply, Operator::Divide], Parser::signed)
    }

    fn signed(&mut self) -> Parse {
        let (start, is_minus) = (self.span(), self.is_symbol("-"));
        if !(self.eat_symbol("-") || self.eat_symbol("+")) {
            return if self.dialect == Dialect::Esql {
                self.esql_primary()
            } else {
                self.sql92_primary()
            };
        }
        // The sign of a number is no nesting, so that a selector prints no deeper than it was.
        let operand = match self.peek() {
            TokenKind::MinimumMagnitude if is_minus => {
                return Ok(self.take_literal(Value::Integer(i64::MIN), start));
            }
            TokenKind::Literal(_) => self.signed()?,
            _ => self.nested(Parser::signed)?,
        };
        self.numeric(&operand)?;
        let folded = operand
            .literal()
            .filter(|literal| literal.is_number())
            .and_then(|number| sign(Rules::Casting, is_minus, number.clone()).ok());
        Ok(self.node(
            folded.map_or_else(
                || Expr::Sign { rules: self.rules, is_minus, operand: Box::new(operand) },
                Expr::Literal,
            ),
            start,
        ))
    }

    /// SQL92 refuses what it can see is not a number.
    pub fn numeric(&self, node: &ExprNode) -> Parse<()> {
        match (self.rules, node.class()) {
            (Rules::Casting, _) | (_, Class::Number | Class::Any) => Ok(()),
            _ => Err(self
                .error(node.span, "this must be a number")
                .hint("SQL92 compares anything else only with `=` and `<>`")),
        }
    }

    /// The `$name` after IN, if that is what follows.
    pub fn list_name(&mut self) -> Parse<Option<Box<str>>> {
        let name_in = |kind: &TokenKind<'t>| match *kind {
            TokenKind::ListName(name) => Some(name),
            TokenKind::Word(word) => {
                word.strip_prefix('$').filter(|name| is_plain_identifier(name))
            }
            _ => None,
        };
        if self.is_symbol("(") && name_in(self.peek_at(1)).is_some() {
            self.at += 1;
            let error = self.error(self.span(), "a list's name stands without parentheses");
            return Err(error.hint("write IN $name"));
        }
        Ok(name_in(self.peek()).inspect(|_| self.at += 1).map(Box::from))
    }

    pub fn comparison(&mut self) -> Option<Comparison> {
        let TokenKind::Symbol(symbol) = self.peek() else { return None };
        Comparison::from_symbol(symbol).inspect(|_| self.at += 1)
    }

    /// A property, or a JMS name. The selector then needs the folders that it is read from.
    pub fn property(&mut self, name: &str) -> Expr {
        if let Some(jms) = JmsName::named(name) {
            for folder in jms.folders {
                if folder.is_empty() {
                    self.needs.add_headers()
                } else {
                    self.needs.add_folder(folder.as_bytes())
                }
            }
            return Expr::Jms(jms);
        }
        self.needs.add_folder(name.split_once('.').map_or("usr", |(folder, _)| folder).as_bytes());
        Expr::Property(Property::canonical_name(name).into())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.deepen()?;
        let parsed = with_stack(self.depth > 3, || parse(self));
        self.depth -= 1;
        parsed
    }

    pub fn deepen(&mut self) -> Parse<()> {
        self.depth += 1;
        let most = self.options.nesting_limit();
        if self.depth > most {
            return Err(self.error(
                self.previous_span(),
                format!("the selector nests deeper than {most} (limit `selector_nesting`)"),
            ));
        }
        Ok(())
    }

    /// What stands between `open` and `close`, one level deeper.
    pub fn enclosed<T>(
        &mut self,
        open: &str,
        close: &str,
        parse: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<T> {
        self.expect_symbol(open)?;
        let parsed = self.nested(parse)?;
        self.expect_symbol(close)?;
        Ok(parsed)
    }

    pub fn comma_separated<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parse<T>,
    ) -> Parse<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_symbol(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A node that spans from `start` to the last token taken.
    pub fn node(&self, expr: Expr, start: Span) -> ExprNode {
        ExprNode::new(expr, start.to(self.previous_span()))
    }

    /// Takes the current token as this value.
    pub fn take_literal(&mut self, value: Value<'static>, start: Span) -> ExprNode {
        self.at += 1;
        self.node(Expr::Literal(value), start)
    }

    /// A string, a number, a byte string, TRUE or FALSE.
    pub fn plain_literal(&mut self) -> Option<ExprNode> {
        let value = match self.peek() {
            TokenKind::Text(text) => Value::text(text.as_bytes().to_vec()),
            TokenKind::Literal(value) => value.clone(),
            _ if self.is_word("TRUE") => Value::Boolean(true),
            _ if self.is_word("FALSE") => Value::Boolean(false),
            _ => return None,
        };
        Some(self.take_literal(value, self.span()))
    }

    #[inline]
    pub fn peek(&self) -> &TokenKind<'t> {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> &TokenKind<'t> {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)].kind
    }

    pub fn span(&self) -> Span {
        self.tokens[self.at.min(self.tokens.len() - 1)].span
    }

    pub fn previous_span(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].span
    }

    #[inline]
    pub fn is_word(&self, word: &str) -> bool {
        self.is_word_at(0, word)
    }

    #[inline]
    pub fn is_word_at(&self, ahead: usize, word: &str) -> bool {
        matches!(self.peek_at(ahead), TokenKind::Word(found) if found.eq_ignore_ascii_case(word))
    }

    #[inline]
    pub fn is_symbol(&self, symbol: &str) -> bool {
        self.is_symbol_at(0, symbol)
    }

    #[inline]
    pub fn is_symbol_at(&self, ahead: usize, symbol: &str) -> bool {
        matches!(self.peek_at(ahead), TokenKind::Symbol(found) if *found == symbol)
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_word(word);
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub fn eat_symbol(&mut self, symbol: &str) -> bool {
        let found = self.is_symbol(symbol);
        self.at += usize::from(found);
        found
    }

    pub fn expect_word(&mut self, word: &str) -> Parse<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(word) }
    }

    pub fn expect_symbol(&mut self, symbol: &str) -> Parse<()> {
        if self.eat_symbol(symbol) { Ok(()) } else { self.expected(&format!("`{symbol}`")) }
    }

    #[cold]
    pub fn expected<T>(&self, wanted: &str) -> Parse<T> {
        let span = self.span();
        Err(match self.peek() {
            TokenKind::Invalid(cause, hint) => {
                self.error(span, *cause).hint(hint.unwrap_or_default())
            }
            TokenKind::MinimumMagnitude => self.error(span, "this number is out of range"),
            TokenKind::End => {
                self.error(span, format!("expected {wanted}, but the selector ends here"))
            }
            _ => {
                let found = &self.text[span.range()];
                self.error(
                    span,
                    format!(
                        "expected {wanted}, not `{}`",
                        Escaped(&found[..found.floor_char_boundary(40)])
                    ),
                )
            }
        })
    }

    #[cold]
    pub fn error(&self, span: Span, text: impl Into<String>) -> Box<SyntaxError> {
        Box::new(SyntaxError {
            span,
            reached: self.span().start,
            text: text.into(),
            hint: None,
            wants_esql: false,
        })
    }
}
