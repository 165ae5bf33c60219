//! Field references, and what of the message each one needs.
//!
//! ```text
//! element = [ "(" type ")" ] [ [ name ] ":" ] [ name ] [ index ]
//! name    = identifier | "{" expression "}" | "*"
//! index   = "[" [ "<" | ">" ] [ expression ] "]" | "[" LAST "]"
//! ```

use trommel_message::internal::{Escaped, View, did_you_mean};

use crate::expr::{Expr, ExprNode, Span};
use crate::jms::JmsName;
use crate::path::{Index, Name, Path, Space, Start, Step, TYPE_NAMES, TypeName};
use crate::syntax::lexer::TokenKind;
use crate::syntax::mq_constants::mq_constant;
use crate::syntax::parser::{Parse, Parser};
use crate::value::Value;

const RESERVED: [&str; 12] = [
    "ALL",
    "ASYMMETRIC",
    "BOTH",
    "CASE",
    "DISTINCT",
    "FROM",
    "ITEM",
    "LEADING",
    "NOT",
    "SYMMETRIC",
    "TRAILING",
    "WHEN",
];
pub(crate) const FLOW_TREES: [&str; 5] =
    ["Database", "DestinationList", "Environment", "LocalEnvironment", "ExceptionList"];

/// Whether a property or an alias of this name needs double quotes, or could be taken to.
pub(crate) fn is_reserved_start(name: &str) -> bool {
    const KEYWORDS: [&str; 24] = [
        "NULL",
        "UNKNOWN",
        "TRUE",
        "FALSE",
        "AND",
        "OR",
        "IS",
        "IN",
        "LIKE",
        "BETWEEN",
        "FOR",
        "SELECT",
        "ANY",
        "SOME",
        "SQL",
        "LAST",
        "INTERVAL",
        "UUIDASCHAR",
        "UUIDASBLOB",
        "LOCAL_TIMEZONE",
        "LIST",
        "END",
        "AS",
        "WHERE",
    ];
    let upper = name.to_ascii_uppercase();
    RESERVED.contains(&&*upper) || KEYWORDS.contains(&&*upper) || upper.starts_with("CURRENT_")
}

/// Whether this name, standing first, means something other than a property in `usr`.
pub(crate) fn names_no_property(name: &str) -> bool {
    matches!(name, "Root" | "Body" | "Properties")
        || FLOW_TREES.contains(&name)
        || JmsName::named(name).is_some()
        || mq_constant(name).is_some()
}

/// How far from `Root` a path has come, as far as that decides what it needs.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    Properties,
    Header,
    Settled,
}

pub(in crate::syntax) struct Alias {
    name: Box<str>,
    place: Place,
}

impl Parser<'_> {
    fn identifier(&mut self) -> Option<Box<str>> {
        let name = match self.peek() {
            TokenKind::Word(name) => (*name).into(),
            TokenKind::QuotedName(name) => name.as_ref().into(),
            _ => return None,
        };
        self.at += 1;
        Some(name)
    }

    /// A name where no dot comes before it.
    pub(super) fn new_name(&mut self) -> Parse<Box<str>> {
        if RESERVED.iter().any(|word| self.is_word(word)) {
            return self.expected("a name or a value").map_err(|error| {
                error.hint("this word is reserved; as a name it needs double quotes")
            });
        }
        self.identifier().map_or_else(|| self.expected("a name"), Ok)
    }

    pub(super) fn declare_alias(&mut self, name: &str, list: &ExprNode) {
        let place =
            if let Expr::Path(path) = &list.expr { self.follow(path) } else { Place::Settled };
        self.aliases.push(Alias { name: name.into(), place });
    }

    pub(super) fn reference(&mut self) -> Parse<Expr> {
        let span = self.span();
        let first = self.new_name()?;
        let (start, mut steps) =
            match (self.aliases.iter().rev().position(|alias| alias.name == first), &*first) {
                (Some(depth), _) => (Start::Alias { name: first, depth }, Vec::new()),
                (None, "Root") => (Start::Root, Vec::new()),
                (None, "Body") => (Start::Body, Vec::with_capacity(4)),
                (None, "Properties") => (Start::Root, vec![Step::named("Properties")]),
                (None, name) if FLOW_TREES.contains(&name) => {
                    let hint = "have the sender put the value in a property or in the body";
                    return Err(self
                        .error(span, format!("a filter cannot read {name}"))
                        .hint(hint));
                }
                (None, _) => return self.dotted_property(first.into(), span),
            };
        while self.is_symbol(".") {
            if steps.last().is_some_and(|step| step.index == Index::All) {
                let error = self.error(self.span(), "`[]` can only end a path");
                return Err(
                    error.hint("to test each member, write FOR ANY path[] AS X (X.name = ...)")
                );
            }
            self.at += 1;
            steps.push(self.step()?);
        }
        let path = Box::new(Path { start, steps, shared: None });
        self.follow(&path);
        Ok(Expr::Path(path))
    }

    fn dotted_property(&mut self, mut name: String, start: Span) -> Parse<Expr> {
        while self.is_symbol(".")
            && matches!(self.peek_at(1), TokenKind::Word(_) | TokenKind::QuotedName(_))
        {
            self.at += 1;
            name.extend([".", &self.identifier().unwrap_or_default()]);
        }
        let first = name.split('.').next().unwrap_or_default();
        if [".", "[", ":"].iter().any(|symbol| self.is_symbol(symbol)) {
            let starts =
                ["Root", "Body"].into_iter().chain(self.aliases.iter().map(|alias| &*alias.name));
            let near = did_you_mean(first.trim_start_matches("Input"), starts);
            let cause = format!(
                "`{}` is read as a message property, and those have no indexes, types or namespaces",
                Escaped(first)
            );
            return Err(self
                .error(start.to(self.span()), cause)
                .hint(format!("a path starts at Root, Body or an alias{near}")));
        }
        if self.is_symbol("(") && name.contains('.') {
            let cause = "routines of your own are not offered in a filter";
            let error = self.error(start.to(self.previous_span()), cause);
            return Err(error.hint("write out the condition that the routine tests"));
        }
        if name.is_empty() {
            return Err(self
                .error(start, "a property's name is empty")
                .hint("put text in single quotes"));
        }
        let code = TYPE_NAMES.iter().find(|known| known.name == name).and_then(|known| known.code);
        let constant = code.map(Value::Integer).or_else(|| mq_constant(&name));
        Ok(constant.map_or_else(|| self.property(&name), Expr::Literal))
    }

    fn step(&mut self) -> Parse<Step> {
        let field_type = self.is_symbol("(").then(|| self.field_type()).transpose()?;
        // After a type the name may be left out, and the next word is then an operator.
        let is_apart = field_type.is_some() && self.span().start > self.previous_span().end;
        let ends_step = is_apart
            && matches!(self.peek(), TokenKind::Word(word) if is_reserved_start(word) && !word.eq_ignore_ascii_case("Item"));
        let (prefix, mut name) = (self.peek().clone(), if ends_step { None } else { self.name()? });
        let mut space = Space::Unstated;
        if self.eat_symbol(":") {
            let declared = if let TokenKind::Word(prefix) = prefix {
                self.options.namespace_of(prefix)
            } else {
                None
            };
            space = Space::Stated(
                declared
                    .map(|uri| Name::Fixed(uri.into()))
                    .or(name)
                    .unwrap_or(Name::Fixed("".into())),
            );
            name =
                Some(self.name()?.map_or_else(|| self.expected("a name after the namespace"), Ok)?);
        }
        let Some(name) = name.or(field_type.map(|_| Name::Any)) else {
            return self.expected("a field's name");
        };
        if space == Space::Unstated && name != Name::Any && self.options.matches_any_namespace() {
            space = Space::Stated(Name::Any);
        }
        Ok(Step { field_type, space, name, index: self.index()? })
    }

    fn name(&mut self) -> Parse<Option<Name>> {
        if !self.is_symbol("{") {
            return Ok(if self.eat_symbol("*") {
                Some(Name::Any)
            } else {
                self.identifier().map(Name::Fixed)
            });
        }
        let node = self.enclosed("{", "}", Parser::expression)?;
        let fixed = node
            .literal()
            .and_then(Value::as_text)
            .map(|text| Name::Fixed(String::from_utf8_lossy(text).into()));
        Ok(Some(fixed.unwrap_or(Name::Computed(Box::new(node)))))
    }

    fn field_type(&mut self) -> Parse<&'static TypeName> {
        let (start, mut name) = (self.span(), String::new());
        while name.is_empty() && self.eat_symbol("(") || self.eat_symbol(".") {
            let word = self
                .identifier()
                .map_or_else(|| self.expected("a field type, such as XMLNSC.Attribute"), Ok)?;
            name.extend([if name.is_empty() { "" } else { "." }, &word]);
        }
        self.expect_symbol(")")?;
        TYPE_NAMES.iter().find(|known| known.name == name).ok_or_else(|| {
            let near = did_you_mean(&name, TYPE_NAMES.iter().map(|known| known.name));
            self.error(start.to(self.previous_span()), format!("there is no such field type{near}"))
        })
    }

    fn index(&mut self) -> Parse<Index> {
        if !self.is_symbol("[") {
            return Ok(Index::Unstated);
        }
        self.enclosed("[", "]", |parser| {
            if parser.is_symbol("]") {
                return Ok(Index::All);
            }
            let (span, is_last) =
                (parser.span(), parser.is_symbol_at(1, "]") && parser.eat_word("LAST"));
            let from_end = is_last || (!parser.eat_symbol(">") && parser.eat_symbol("<"));
            let position = if parser.is_symbol("]") {
                ExprNode::new(Expr::Literal(Value::Integer(1)), span)
            } else {
                parser.expression()?
            };
            Ok(Index::Nth { from_end, position: Box::new(position) })
        })
    }

    /// Records what the path needs, and returns where it ends.
    fn follow(&mut self, path: &Path) -> Place {
        let start = match &path.start {
            Start::Root => Place::Root,
            Start::Alias { depth, .. } => self.aliases[self.aliases.len() - 1 - depth].place,
            Start::Body => {
                match path.steps.first().and_then(|step| step.name.fixed()) {
                    Some("BLOB") => self.needs.add_bytes_of_body(),
                    _ => self.needs.add_body(),
                }
                Place::Settled
            }
        };
        let needs = &mut self.needs;
        path.steps.iter().fold(start, |place, step| {
            match (place, step.name.fixed()) {
                (Place::Root, Some("Properties")) => {
                    needs.add_headers();
                    return Place::Properties;
                }
                (Place::Root, Some(name)) if View::HEADER_NAMES.contains(&name) => {
                    needs.add_headers();
                    return if name == "MQRFH2" { Place::Header } else { Place::Settled };
                }
                (Place::Root, Some("BLOB")) => needs.add_bytes_of_body(),
                (Place::Root, Some(name)) if View::is_body_name(name.as_bytes()) => {
                    needs.add_body()
                }
                (Place::Root, None) => {
                    needs.add_body();
                    needs.add_every_folder();
                }
                (Place::Properties, Some("Topic")) => needs.add_folder(b"mqps"),
                (Place::Properties, Some("MessageSet" | "MessageType" | "MessageFormat")) => {
                    needs.add_folder(b"mcd")
                }
                (Place::Header, Some(folder)) => needs.add_folder(folder.as_bytes()),
                (Place::Header | Place::Properties, None) => needs.add_every_folder(),
                _ => {}
            }
            Place::Settled
        })
    }
}
