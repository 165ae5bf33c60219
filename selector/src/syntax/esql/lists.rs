//! FOR and SELECT.

use crate::expr::{Aggregate, Column, Expr, For, LoopSource, Select, What};
use crate::syntax::lexer::TokenKind;
use crate::syntax::parser::{Parse, Parser};

impl Parser<'_> {
    /// Neither word is reserved, so each may also be a property's name.
    fn starts_clause(&self, word: &str, symbols: &[&str]) -> bool {
        const OPERATORS: [&str; 6] = ["AND", "OR", "IS", "IN", "LIKE", "BETWEEN"];
        self.is_word(word)
            && match self.peek_at(1) {
                TokenKind::Symbol(symbol) => symbols.contains(symbol),
                TokenKind::End => false,
                _ => !OPERATORS.iter().any(|operator| self.is_word_at(1, operator)),
            }
    }

    pub(super) fn starts_for(&self) -> bool {
        self.starts_clause("FOR", &["("])
    }

    pub(super) fn starts_select(&self) -> bool {
        self.starts_clause("SELECT", &["(", "*", "-"])
    }

    pub(super) fn quantified(&mut self) -> Parse<Expr> {
        self.at += 1;
        let is_any = !self.eat_word("ALL") && (self.eat_word("ANY") || self.eat_word("SOME"));
        self.with_sources(true, |parser, sources| {
            let predicate = parser.enclosed("(", ")", Parser::expression)?;
            Ok(Expr::For(Box::new(For {
                is_any,
                sources,
                predicate: parser.condition(predicate)?,
            })))
        })
    }

    /// Reads the sources, and then runs `rest` with their aliases in scope.
    fn with_sources<T>(
        &mut self,
        needs_list: bool,
        rest: impl FnOnce(&mut Self, Vec<LoopSource>) -> Parse<T>,
    ) -> Parse<T> {
        let (outer, depth) = (self.aliases.len(), self.depth);
        let sources = self.comma_separated(|parser| {
            if parser.aliases.len() > outer {
                parser.deepen()?;
            }
            parser.source(needs_list)
        })?;
        let parsed = rest(self, sources);
        self.aliases.truncate(outer);
        self.depth = depth;
        parsed
    }

    fn source(&mut self, needs_list: bool) -> Parse<LoopSource> {
        let start = self.span();
        let list = match self.peek() {
            TokenKind::Word(_) if !self.is_symbol_at(1, "{") => {
                self.reference().map(|expr| self.node(expr, start))?
            }
            _ => self.esql_primary()?,
        };
        if !list.is_list() && (needs_list || !matches!(list.expr, Expr::Path(_))) {
            return Err(self
                .error(list.span, "this is not a list")
                .hint("a list is a path from Root, Body or an alias that ends in `[]`"));
        }
        let alias: Box<str> = match &list.expr {
            _ if self.eat_word("AS") => self.new_name()?,
            Expr::Path(path) if let Some(name) = path.last_name() => name.into(),
            _ => "".into(),
        };
        self.declare_alias(&alias, &list);
        Ok(LoopSource { list, alias })
    }

    pub(super) fn column(&mut self) -> Parse<Column> {
        Ok(Column {
            value: self.expression()?,
            name: self.eat_word("AS").then(|| self.new_name()).transpose()?,
        })
    }

    /// What is selected uses the aliases that follow it, so it is read last.
    pub(super) fn select(&mut self) -> Parse {
        let (start, what_at) = (self.span(), self.at + 1);
        self.skip_to_from()?;
        self.with_sources(false, |parser, sources| {
            let condition = parser
                .eat_word("WHERE")
                .then(|| parser.expression().and_then(|node| parser.condition(node)))
                .transpose()?;
            let end = std::mem::replace(&mut parser.at, what_at);
            let what = parser.what()?;
            parser.expect_word("FROM")?;
            parser.at = end;
            Ok(parser.node(Expr::Select(Box::new(Select { what, sources, condition })), start))
        })
    }

    fn skip_to_from(&mut self) -> Parse<()> {
        let mut depth = 0_usize;
        loop {
            match self.peek() {
                TokenKind::Symbol("(" | "[" | "{") => depth += 1,
                TokenKind::Symbol(")" | "]" | "}") if depth > 0 => depth -= 1,
                TokenKind::Symbol(")" | "]" | "}") | TokenKind::End | TokenKind::Invalid(..) => {
                    return self.expected("FROM");
                }
                TokenKind::Symbol("." | ":") if matches!(self.peek_at(1), TokenKind::Word(_)) => {
                    self.at += 1
                }
                _ if depth == 0 && self.is_word("FROM") => return self.expect_word("FROM"),
                _ => {}
            }
            self.at += 1;
        }
    }

    fn what(&mut self) -> Parse<What> {
        if self.eat_symbol("*") {
            return Ok(What::Everything);
        }
        if self.eat_word("ITEM") {
            return self.expression().map(What::Item);
        }
        let Some(&(_, aggregate)) =
            Aggregate::ALL.iter().find(|(name, _)| self.is_word(name) && self.is_symbol_at(1, "("))
        else {
            return self.comma_separated(Parser::column).map(What::Columns);
        };
        self.at += 1;
        let counts_rows =
            |parser: &mut Self| aggregate == Aggregate::Count && parser.eat_symbol("*");
        let operand = self.enclosed("(", ")", |parser| {
            (!counts_rows(parser)).then(|| parser.expression()).transpose()
        })?;
        Ok(What::Aggregate(aggregate, operand))
    }
}
