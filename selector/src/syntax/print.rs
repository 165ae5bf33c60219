//! The expression form as text that parses to the same thing.

use std::fmt::{self, Display, Write};

use trommel_message::internal::encode_hex;

use super::esql::{is_reserved_start, names_no_property};
use super::is_plain_identifier;
use crate::expr::{
    Aggregate, Case, Cast, Column, Expr, ExprNode, IsTest, LoopSource, Select, What, with_stack,
};
use crate::functions::Form;
use crate::known::Link;
use crate::path::{Index, Name, Path, Space, Start, Step};
use crate::value::arithmetic::Operator;
use crate::value::{StringKind, Value};
use crate::{CompileOptions, Dialect};

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Not,
    Predicate,
    Sum,
    Concatenation,
    Product,
    Sign,
    Primary,
}

fn level(node: &ExprNode) -> Level {
    match &node.expr {
        Expr::Or(_) => Level::Or,
        Expr::And(_) => Level::And,
        Expr::Not(_) => Level::Not,
        Expr::Condition(_, value) => level(value),
        Expr::Compare { .. }
        | Expr::Between { .. }
        | Expr::In { .. }
        | Expr::Listed { .. }
        | Expr::Like(_)
        | Expr::Is { .. } => Level::Predicate,
        Expr::Arithmetic { rest, .. } => match rest.first() {
            Some((Operator::Add | Operator::Subtract, _)) => Level::Sum,
            Some((Operator::Concatenate, _)) => Level::Concatenation,
            _ => Level::Product,
        },
        Expr::Sign { .. } => Level::Sign,
        _ => Level::Primary,
    }
}

pub(crate) struct Printer<'o, 'p> {
    out: &'o mut String,
    dialect: Dialect,
    /// Makes the text say what is read, and not what it is called: aliases go by their depth.
    writes_key: bool,
    /// In a key: the loops around it. Their aliases, and shared paths, then go by their ids.
    loops: Option<&'o [Option<Link>]>,
    aliases: Vec<&'p str>,
    prefixes: Option<&'p CompileOptions>,
}

pub(crate) fn to_text(node: &ExprNode, dialect: Dialect) -> String {
    let mut text = String::new();
    Printer::new(&mut text, dialect).node(node);
    text
}

/// An ESQL name, in double quotes if it needs them.
pub(crate) struct Identifier<'n>(pub &'n str);

impl Display for Identifier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_plain_identifier(self.0) {
            f.write_str(self.0)
        } else {
            write!(f, "\"{}\"", self.0.replace('"', "\"\""))
        }
    }
}

impl<'o, 'p> Printer<'o, 'p> {
    pub fn new(out: &'o mut String, dialect: Dialect) -> Printer<'o, 'p> {
        Printer {
            out,
            dialect,
            writes_key: false,
            loops: None,
            aliases: Vec::new(),
            prefixes: None,
        }
    }

    pub fn for_key(
        out: &'o mut String,
        dialect: Dialect,
        loops: Option<&'o [Option<Link>]>,
    ) -> Printer<'o, 'p> {
        Printer { writes_key: true, loops, ..Printer::new(out, dialect) }
    }

    /// Writes namespaces by the prefixes that `options` declare.
    pub fn with_prefixes(self, options: &'p CompileOptions) -> Printer<'o, 'p> {
        Printer { prefixes: Some(options), ..self }
    }

    pub fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn show(&mut self, value: impl Display) -> &mut Self {
        // Writing to a `String` cannot fail.
        _ = write!(self.out, "{value}");
        self
    }

    fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        self.put(if condition { text } else { "" })
    }

    fn joined<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.put_if(index > 0, separator), item);
        }
        self
    }

    /// In parentheses unless it binds tighter than `outer`.
    fn above(&mut self, outer: Level, node: &'p ExprNode) -> &mut Self {
        let is_loose = level(node) <= outer;
        self.put_if(is_loose, "(").node(node).put_if(is_loose, ")")
    }

    /// The left operand of a predicate, which in ESQL may be another.
    fn subject(&mut self, node: &'p ExprNode) -> &mut Self {
        self.above(if self.dialect == Dialect::Esql { Level::Not } else { Level::Predicate }, node)
    }

    fn operand(&mut self, node: &'p ExprNode) -> &mut Self {
        self.above(Level::Predicate, node)
    }

    fn clause(&mut self, lead: &str, node: Option<&'p ExprNode>) -> &mut Self {
        self.joined("", node, |printer, node| printer.put(" ").put(lead).put(" ").node(node))
    }

    /// Where parentheses stand already, a SELECT needs none of its own.
    fn argument(&mut self, node: &'p ExprNode) -> &mut Self {
        match &node.expr {
            Expr::Select(select) => with_stack(node.is_deep(), || self.select(select)),
            _ => self.node(node),
        }
    }

    pub fn node(&mut self, node: &'p ExprNode) -> &mut Self {
        with_stack(node.is_deep(), || self.expr(node))
    }

    fn expr(&mut self, node: &'p ExprNode) -> &mut Self {
        match &node.expr {
            Expr::Literal(Value::String(StringKind::Blob, bytes))
                if self.dialect == Dialect::Sql92 =>
            {
                self.put("\"0x").put(&encode_hex(bytes)).put("\"")
            }
            Expr::Literal(value) => self.show(value),
            Expr::Property(name) => self.property(name),
            // These are written as other readings of their fields are: only the test tells them apart.
            Expr::Jms(jms) if self.writes_key => {
                self.put("#jms.").put(jms.name).put_if(jms.is_padded_id, "#id")
            }
            Expr::Descriptor(field) if self.writes_key => self.put("#md.").put(field.name),
            Expr::Jms(jms) => self.put(jms.name),
            Expr::Descriptor(field) => self.put("Root.MQMD.").put(field.name),
            Expr::Path(path) => self.path(path, path.steps.len()),
            Expr::Not(operand) => self.put("NOT ").above(Level::And, operand),
            Expr::And(operands) => self
                .joined(" AND ", operands, |printer, operand| printer.above(Level::And, operand)),
            Expr::Or(operands) => {
                self.joined(" OR ", operands, |printer, operand| printer.above(Level::Or, operand))
            }
            Expr::Condition(_, value) => self.node(value),
            Expr::Compare { comparison, operands, .. } => self
                .subject(&operands[0])
                .put(" ")
                .put(comparison.symbol())
                .put(" ")
                .operand(&operands[1]),
            Expr::Between { negated, symmetric, operands, .. } => {
                self.subject(&operands[0])
                    .put_if(*negated, " NOT")
                    .put(" BETWEEN ")
                    .put_if(*symmetric, "SYMMETRIC ");
                self.operand(&operands[1]).put(" AND ").operand(&operands[2])
            }
            Expr::In { negated, operands, .. } => {
                self.subject(&operands[0]).put_if(*negated, " NOT").put(" IN (");
                match &operands[1].expr {
                    Expr::List(members)
                        if members.len() > 1
                            || members.first().is_some_and(|only| !only.is_list()) =>
                    {
                        self.joined(", ", members, Printer::node)
                    }
                    _ => self.argument(&operands[1]),
                }
                .put(")")
            }
            Expr::Listed { negated, operand, name, .. } => {
                self.subject(operand).put_if(*negated, " NOT").put(" IN $").put(name)
            }
            Expr::Like(like) => {
                self.subject(&like.value)
                    .put_if(like.negated, " NOT")
                    .put(" LIKE ")
                    .operand(&like.pattern);
                self.joined("", &like.escape, |printer, escape| {
                    printer.put(" ESCAPE ").operand(escape)
                })
            }
            Expr::Is { negated, test, operand } => {
                self.subject(operand).put(" IS ").put_if(*negated, "NOT ").put(match test {
                    IsTest::Null => "NULL",
                    IsTest::True => "TRUE",
                    IsTest::False => "FALSE",
                    IsTest::Number => "NUM",
                    IsTest::NotANumber => "NAN",
                    IsTest::Infinite => "INF",
                    IsTest::PlusInfinity => "+INF",
                    IsTest::MinusInfinity => "-INF",
                })
            }
            Expr::For(quantified) => {
                let outer = self.aliases.len();
                self.put(if quantified.is_any { "FOR ANY " } else { "FOR ALL " }).joined(
                    ", ",
                    &quantified.sources,
                    Printer::source,
                );
                self.put(" (").node(&quantified.predicate).aliases.truncate(outer);
                self.put(")")
            }
            Expr::Arithmetic { first, rest, .. } => {
                self.above(level(node), first).joined("", rest, |printer, (operator, operand)| {
                    printer.put(" ").put(operator.symbol()).put(" ").above(level(node), operand)
                })
            }
            Expr::Sign { is_minus, operand, .. } => {
                // Two minus signs in a row would start a comment.
                let is_signed = matches!(operand.expr, Expr::Sign { .. } | Expr::Literal(_));
                self.put(if *is_minus { "-" } else { "+" })
                    .put_if(is_signed, " ")
                    .above(Level::Product, operand)
            }
            Expr::Difference(qualifier, operands) => self
                .put("(")
                .above(Level::Predicate, &operands[0])
                .put(" - ")
                .above(Level::Sum, &operands[1])
                .put(") ")
                .show(qualifier),
            Expr::Call(function, arguments) => match function.form {
                Form::Bare => self.put(function.name),
                Form::Fold => self
                    .put(function.name)
                    .put("(")
                    .joined(", ", arguments.iter().flatten(), Printer::node)
                    .put(")"),
                Form::Slots(slots) => {
                    let given = slots
                        .iter()
                        .enumerate()
                        .zip(arguments)
                        .filter_map(|(slot, argument)| Some((slot, argument.as_ref()?)));
                    self.put(function.name).put("(");
                    for (count, ((index, slot), argument)) in given.enumerate() {
                        self.put_if(count > 0 && slot.lead != ",", " ")
                            .put_if(count > 0, slot.lead)
                            .put_if(count > 0 && !slot.lead.is_empty(), " ");
                        match argument
                            .literal()
                            .and_then(Value::as_text)
                            .filter(|_| !slot.words.is_empty())
                        {
                            Some(word) => self.put(&String::from_utf8_lossy(word)),
                            None if slots.get(index + 1).is_some_and(|next| next.lead == "IN") => {
                                self.operand(argument)
                            }
                            None if slots.len() == 1 => self.argument(argument),
                            None => self.node(argument),
                        };
                    }
                    self.put(")")
                }
            },
            Expr::Special(special, arguments) => self
                .put(special.name())
                .put("(")
                .joined(", ", arguments, |printer, argument| {
                    if arguments.len() == 1 {
                        printer.argument(argument)
                    } else {
                        printer.node(argument)
                    }
                })
                .put(")"),
            Expr::Case(case) => self.case(case),
            Expr::Cast(cast) => {
                self.put("CAST(")
                    .joined(", ", &cast.values, Printer::node)
                    .put(" AS ")
                    .show(cast.to);
                self.joined(
                    "",
                    Cast::CLAUSES.iter().zip(&cast.clauses),
                    |printer, (word, clause)| printer.clause(word, clause.as_ref()),
                )
                .put(")")
            }
            Expr::Select(select) => self.put("(").select(select).put(")"),
            Expr::List(members) => self.put("LIST{").joined(", ", members, Printer::node).put("}"),
            Expr::Row(columns) => self.put("ROW(").joined(", ", columns, Printer::column).put(")"),
        }
    }

    fn case(&mut self, case: &'p Case) -> &mut Self {
        self.put("CASE")
            .joined("", &case.operand, |printer, operand| printer.put(" ").node(operand));
        self.joined("", &case.arms, |printer, [test, result]| {
            printer.clause("WHEN", Some(test)).clause("THEN", Some(result))
        });
        self.clause("ELSE", case.otherwise.as_ref()).put(" END")
    }

    fn select(&mut self, select: &'p Select) -> &mut Self {
        let outer = self.aliases.len();
        self.aliases.extend(select.sources.iter().map(|source| &*source.alias));
        self.put("SELECT ");
        match &select.what {
            What::Item(node) => self.put("ITEM ").node(node),
            What::Columns(columns) => self.joined(", ", columns, Printer::column),
            What::Everything => self.put("*"),
            What::Aggregate(_, None) => self.put("COUNT(*)"),
            What::Aggregate(aggregate, Some(node)) => {
                self.put(Aggregate::ALL[*aggregate as usize].0).put("(").node(node).put(")")
            }
        };
        self.aliases.truncate(outer);
        self.put(" FROM ")
            .joined(", ", &select.sources, Printer::source)
            .clause("WHERE", select.condition.as_ref());
        self.aliases.truncate(outer);
        self
    }

    fn source(&mut self, source: &'p LoopSource) -> &mut Self {
        self.node(&source.list).aliases.push(&source.alias);
        if self.writes_key { self } else { self.put(" AS ").first_name(&source.alias) }
    }

    fn column(&mut self, column: &'p Column) -> &mut Self {
        self.node(&column.value)
            .joined("", &column.name, |printer, name| printer.put(" AS ").first_name(name))
    }

    fn first_name(&mut self, name: &str) -> &mut Self {
        if is_reserved_start(name) && is_plain_identifier(name) {
            self.put("\"").put(name).put("\"")
        } else {
            self.show(Identifier(name))
        }
    }

    fn property(&mut self, name: &str) -> &mut Self {
        let is_taken = |name: &str| self.aliases.contains(&name) || names_no_property(name);
        match name.split_once('.') {
            None if is_taken(name)
                || name.is_empty()
                || name.starts_with(|c: char| c.is_numeric()) =>
            {
                self.put("usr.").last_name(name)
            }
            _ if self.dialect == Dialect::Sql92 => self.put(name),
            None => self.first_name(name),
            Some((first, _)) if is_taken(first) || first.is_empty() => self.show(Identifier(name)),
            Some((first, rest)) => {
                self.first_name(first)
                    .joined("", rest.split('.'), |printer, part| printer.put(".").last_name(part))
            }
        }
    }

    fn last_name(&mut self, name: &str) -> &mut Self {
        if self.dialect == Dialect::Sql92 { self.put(name) } else { self.show(Identifier(name)) }
    }

    /// Its start and the first `steps` steps.
    pub fn path(&mut self, path: &'p Path, steps: usize) -> &mut Self {
        let list = path.alias_depth().and_then(|depth| {
            *self.loops?.iter().nth_back(depth.checked_sub(self.aliases.len())?)?
        });
        if let Some(shared) = path.shared.as_ref().filter(|_| self.loops.is_some())
            && (list.is_some() || path.alias_depth().is_none())
        {
            return self.put("@").show(shared.id).put_if(path.is_list(), "[]");
        }
        match &path.start {
            _ if let Some(link) = list => self.put("@").show(link.list),
            Start::Root => self.put("Root"),
            Start::Body => self.put("Body"),
            Start::Alias { depth, .. } if self.writes_key => self.put("#").show(depth),
            Start::Alias { name, .. } => self.first_name(name),
        };
        self.joined("", &path.steps[..steps], |printer, step| printer.put(".").step(step))
    }

    pub fn step(&mut self, step: &'p Step) -> &mut Self {
        self.joined("", step.field_type, |printer, field_type| {
            printer.put("(").put(field_type.name).put(")")
        });
        match &step.space {
            Space::Unstated => self.put(""),
            Space::Stated(Name::Fixed(uri)) if uri.is_empty() => self.put(":"),
            Space::Stated(Name::Fixed(uri))
                if let Some(prefix) =
                    self.prefixes.and_then(|options| options.prefix_of(uri.as_bytes())) =>
            {
                self.put(prefix).put(":")
            }
            Space::Stated(Name::Fixed(uri)) => {
                self.put("{").show(Value::text(uri.as_bytes())).put("}:")
            }
            Space::Stated(space) => self.name(space).put(":"),
        };
        match &step.index {
            Index::Unstated => self.name(&step.name),
            Index::All => self.name(&step.name).put("[]"),
            Index::Nth { from_end, position } => {
                self.name(&step.name).put("[").put_if(*from_end, "<").node(position).put("]")
            }
        }
    }

    fn name(&mut self, name: &'p Name) -> &mut Self {
        match name {
            Name::Any => self.put("*"),
            Name::Fixed(name) => self.show(Identifier(name)),
            Name::Computed(node) => self.put("{").node(node).put("}"),
        }
    }
}
