//! Reading an expression, and checking its types.

use trommel_message::internal::Quoted;

use super::functions::{self, Arithmetic, COMPARISONS, Function, PRODUCTS, SUMS};
use super::path::{self, Reference};
use super::{Checked, Expression, Operation, Type, too_deep};
use crate::dfdl::grammar::Named;
use crate::dfdl::simple::SimpleType;
use crate::number::Number;

/// What an expression may name.
pub(in crate::dfdl) struct Surroundings<'s> {
    /// The elements so far, and the one that it stands at.
    pub elements: &'s [Named],
    pub context: u32,
    /// False where it is needed before that element is read.
    pub may_read_context: bool,
    /// Gives the number and the type of a variable.
    pub variable: &'s dyn Fn(&str) -> Checked<(usize, Type)>,
}

/// A text that does not stand in braces is a literal. Without surroundings, it can name nothing.
pub(in crate::dfdl) fn parse(text: &str, around: Option<&Surroundings<'_>>) -> Checked<Expression> {
    let Some(inside) = text.trim().strip_prefix('{').filter(|_| !text.starts_with("{{")) else {
        return Ok(Expression::text(if text.starts_with("{{") { &text[1..] } else { text }));
    };
    let mut reader = Reader { rest: inside, around, depth: 0 };
    let expression = reader.expression()?;
    reader.expect("}")?;
    reader.rest.is_empty().then_some(expression).ok_or_else(|| reader.unexpected("its end"))
}

struct Reader<'t, 's> {
    rest: &'t str,
    around: Option<&'s Surroundings<'s>>,
    depth: usize,
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "_-.:".contains(c)
}

fn local(name: &str) -> &str {
    name.split_once(':').map_or(name, |(_, local)| local)
}

/// Both in one type, to which a literal is converted.
fn alike(left: Expression, right: Expression) -> Checked<[Expression; 2]> {
    let common = if right.constant().is_some() { left.result } else { right.result };
    Ok([left.of_type(common)?, right.of_type(common)?])
}

impl<'t, 's> Reader<'t, 's> {
    /// Passes blanks and comments.
    fn peek(&mut self) -> &'t str {
        self.rest = self.rest.trim_start();
        while let Some((_, after)) = self.rest.strip_prefix("(:").and_then(|it| it.split_once(":)"))
        {
            self.rest = after.trim_start();
        }
        self.rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_word = token.starts_with(char::is_alphabetic);
        let after = self.peek().strip_prefix(token);
        let after = after.filter(|after| !is_word || !after.starts_with(is_name_character));
        after.map(|after| self.rest = after).is_some()
    }

    fn expect(&mut self, token: &str) -> Checked<()> {
        self.eat(token).then_some(()).ok_or_else(|| self.unexpected(&format!("`{token}`")))
    }

    fn unexpected(&mut self, wanted: &str) -> String {
        match self.peek().split_whitespace().next() {
            Some(found) if found.starts_with('[') => {
                "has a predicate, which is not supported".into()
            }
            Some(found) => format!("has {} where {wanted} should be", Quoted(found)),
            None => format!("lacks {wanted}"),
        }
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> &'t str {
        let (rest, taken);
        rest = self.peek();
        (taken, self.rest) = rest.split_at(rest.find(|c| !fits(c)).unwrap_or(rest.len()));
        taken
    }

    fn surroundings(&self) -> Checked<&'s Surroundings<'s>> {
        self.around.ok_or_else(|| "is not supported: this property must be constant".into())
    }

    fn expression(&mut self) -> Checked<Expression> {
        self.depth += 1;
        if self.depth > Expression::DEEPEST {
            return Err(too_deep());
        }
        let before = self.rest;
        let expression = if self.eat("if") && self.eat("(") {
            self.condition()
        } else {
            self.rest = before;
            self.chain("or", |it| it.chain("and", Reader::comparison))
        };
        self.depth -= 1;
        expression
    }

    fn condition(&mut self) -> Checked<Expression> {
        let test = self.expression()?.of_type(Type::Boolean)?;
        self.expect(")")?;
        self.expect("then")?;
        let then = self.expression()?;
        self.expect("else")?;
        let [then, otherwise] = alike(then, self.expression()?)?;
        Expression::call(then.result, Function::If, vec![test, then, otherwise])
    }

    fn chain(
        &mut self,
        word: &str,
        part: fn(&mut Self) -> Checked<Expression>,
    ) -> Checked<Expression> {
        let first = part(self)?;
        if !self.eat(word) {
            return Ok(first);
        }
        let mut parts = vec![first.of_type(Type::Boolean)?];
        while parts.len() == 1 || self.eat(word) {
            parts.push(part(self)?.of_type(Type::Boolean)?);
        }
        Expression::call(Type::Boolean, Function::AnyIs(word == "or"), parts)
    }

    fn comparison(&mut self) -> Checked<Expression> {
        let sum = |it: &mut Self| it.arithmetic(SUMS, |it| it.arithmetic(PRODUCTS, Reader::signed));
        let left = sum(self)?;
        match COMPARISONS.iter().find(|it| it.0.iter().any(|spelling| self.eat(spelling))) {
            Some(&(_, test)) => {
                let both = alike(left, sum(self)?)?;
                Expression::call(Type::Boolean, Function::Compare(test), both.into())
            }
            None => Ok(left),
        }
    }

    fn arithmetic(
        &mut self,
        operators: &[(&str, Arithmetic)],
        part: fn(&mut Self) -> Checked<Expression>,
    ) -> Checked<Expression> {
        let mut left = part(self)?;
        while let Some(&(_, operator)) = operators.iter().find(|it| self.eat(it.0)) {
            let both = vec![left.of_type(Type::Number)?, part(self)?.of_type(Type::Number)?];
            left = Expression::call(Type::Number, Function::Arithmetic(operator), both)?;
        }
        Ok(left)
    }

    fn signed(&mut self) -> Checked<Expression> {
        let number = |digits, places| {
            Expression::leaf(Type::Number, Operation::Number(Number { digits, places }))
        };
        if self.eat("+") || !self.eat("-") {
            return self.primary();
        }
        match self.primary()?.of_type(Type::Number)? {
            Expression { operation: Operation::Number(it), .. } => {
                Ok(number(-it.digits, it.places))
            }
            other => Expression::call(
                Type::Number,
                Function::Arithmetic(SUMS[1].1),
                vec![number(0, 0), other],
            ),
        }
    }

    fn primary(&mut self) -> Checked<Expression> {
        let start = self.peek();
        match start.as_bytes() {
            [b'\'' | b'"', ..] => self.string(),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let digits = self.take_while(|c| c.is_ascii_digit() || c == '.');
                let number = Number::parse(digits.as_bytes());
                let number =
                    number.ok_or_else(|| format!("has the bad number {}", Quoted(digits)))?;
                Ok(Expression::leaf(Type::Number, Operation::Number(number)))
            }
            _ if self.eat("(") => {
                self.expression().and_then(|inner| self.expect(")").map(|()| inner))
            }
            _ if self.eat("$") => {
                let (number, result) =
                    (self.surroundings()?.variable)(self.take_while(is_name_character))?;
                Ok(Expression::leaf(result, Operation::Variable(number)))
            }
            _ => {
                let name = self.take_while(is_name_character);
                if !name.is_empty() && self.eat("(") {
                    return self.function(name);
                }
                self.rest = start;
                self.element()
            }
        }
    }

    fn string(&mut self) -> Checked<Expression> {
        let (quote, mut text) = (&self.rest[..1], String::new());
        while let Some(inside) = self.rest.strip_prefix(quote) {
            let part;
            (part, self.rest) =
                inside.split_once(quote).ok_or("has a string that is not closed")?;
            text += part;
            text += if self.rest.starts_with(quote) { quote } else { "" };
        }
        Ok(Expression::text(&text))
    }

    fn path(&mut self, is_counted: bool) -> Checked<Vec<Reference>> {
        let (is_absolute, mut steps) = (self.eat("/"), Vec::new());
        while steps.is_empty() || self.eat("/") {
            match self.take_while(is_name_character) {
                "" => return Err(self.unexpected("a value")),
                step if step.contains("::") => {
                    return Err("has an axis, which is not supported".into());
                }
                step => steps.push(local(step)),
            }
        }
        if self.peek().starts_with('[') {
            return Err(self.unexpected("an operator"));
        }
        let &Surroundings { elements, context, .. } = self.surroundings()?;
        path::resolve((elements, context), (is_absolute, &steps), is_counted)
    }

    fn element(&mut self) -> Checked<Expression> {
        let (found, around) = (self.path(false)?, self.surroundings()?);
        let type_of = |it: &Reference| around.elements[it.target as usize].simple;
        let result = type_of(&found[0]).ok_or("does not lead to a simple element")?;
        let result =
            result.in_expressions().ok_or("leads to a date or a time, which is not supported")?;
        if found.iter().any(|it| type_of(it).and_then(SimpleType::in_expressions) != Some(result)) {
            return Err("leads to elements of several types".into());
        } else if !around.may_read_context && found.iter().all(|it| it.target == around.context) {
            return Err("leads to its own element".into());
        }
        Ok(Expression::leaf(result, Operation::Element(found)))
    }

    /// After its opening bracket.
    fn function(&mut self, written: &str) -> Checked<Expression> {
        let name = local(written);
        if let "count" | "exists" | "empty" = name {
            let count = Expression::leaf(Type::Number, Operation::Count(self.path(true)?));
            self.expect(")")?;
            return match name {
                "count" => Ok(count),
                "exists" => count.cast(Type::Boolean, None),
                _ => Expression::call(
                    Type::Boolean,
                    Function::Not,
                    vec![count.cast(Type::Boolean, None)?],
                ),
            };
        }
        let mut arguments = Vec::new();
        while !self.eat(")") {
            (!arguments.is_empty()).then(|| self.expect(",")).transpose()?;
            arguments.push(self.expression()?);
        }
        // `fn:boolean` is not the cast.
        let cast = SimpleType::named(name).filter(|_| written != "fn:boolean");
        match (name, arguments.len(), cast.and_then(|it| Some((it.in_expressions()?, it.range()))))
        {
            ("true" | "false", 0, _) => {
                Ok(Expression::leaf(Type::Boolean, Operation::Boolean(name == "true")))
            }
            ("concat", 2.., _) => {
                let texts = arguments.into_iter().map(|it| it.cast(Type::Text, None));
                Expression::call(Type::Text, Function::Concat, texts.collect::<Checked<_>>()?)
            }
            (_, 1, Some((to, range))) => arguments.remove(0).cast(to, range),
            (_, count, _) => {
                let unknown = || {
                    format!(
                        "is not supported: there is no {} of {count} arguments",
                        Quoted(written)
                    )
                };
                let (function, types, result) =
                    functions::named(name, count).ok_or_else(unknown)?;
                let checked =
                    arguments.into_iter().zip(types).map(|(it, &wanted)| it.of_type(wanted));
                Expression::call(result, function, checked.collect::<Checked<_>>()?)
            }
        }
    }
}
