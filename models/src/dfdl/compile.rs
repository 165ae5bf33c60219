//! From a schema's elements, sequences and choices to a grammar.

use trommel_message::internal::{Outline, Quoted};

use super::documents::{Documents, Global, Part, XSD};
use super::expression::{Expression, Path};
use super::grammar::{
    Body, Choice, Content, Count, Delimited, Delimiter, DelimiterText, Element, Framing, Grammar,
    Length, Named, Nil, Occurs, Position, Reference, Separator, Sequence, Suppression, Term, Test,
};
use super::properties::{Properties, Setting};
use super::simple::SimpleType;
use crate::error::Loaded;
use crate::number::Number;
use crate::reader::{Names, field};

struct Compiler<'c, 'd> {
    documents: &'c Documents<'d>,
    names: &'c mut Names,
    elements: Vec<Named>,
    /// For each element that is being compiled, the outlines of its children so far.
    outlines: Vec<Vec<Outline>>,
    element_depth: usize,
    terms: usize,
}

pub(super) fn grammar(
    documents: &Documents<'_>,
    root: Option<&str>,
    names: &mut Names,
) -> Loaded<(Grammar, Outline)> {
    let (elements, outlines) = (Vec::new(), vec![Vec::new()]);
    let mut compiler =
        Compiler { documents, names, elements, outlines, element_depth: 0, terms: 0 };
    let root = compiler.term(documents.root(root)?, None, 0)?;
    let outline = compiler.outlines.into_iter().flatten().last().unwrap_or_default();
    Ok((Grammar { root, elements: compiler.elements, depth: compiler.element_depth }, outline))
}

/// What an element holds.
enum Holds<'d> {
    Complex(Part<'d>),
    Simple(SimpleType),
}

const DELIMITED: [(&str, Delimited); 4] = [
    ("none", Delimited { initiator: false, terminator: false }),
    ("initiator", Delimited { initiator: true, terminator: false }),
    ("terminator", Delimited { initiator: false, terminator: true }),
    ("both", Delimited { initiator: true, terminator: true }),
];

fn bounds(part: Part<'_>) -> Loaded<[usize; 2]> {
    let bound = |name: &str| match part.attribute(name).map(str::trim) {
        None => Ok(1),
        Some("unbounded") if name == "maxOccurs" => Ok(usize::MAX),
        Some(text) => text.parse().map_err(|_| part.error(format!("`{name}` is no whole number"))),
    };
    match [bound("minOccurs")?, bound("maxOccurs")?] {
        [least, most] if least > most => Err(part.error("`minOccurs` is more than `maxOccurs`")),
        bounds => Ok(bounds),
    }
}

impl<'d> Compiler<'_, 'd> {
    /// Of elements and groups together. A grammar is dropped by recursion.
    const DEEPEST: usize = 200;
    const MOST_TERMS: usize = 50_000;

    fn term(&mut self, part: Part<'d>, parent: Option<u32>, depth: usize) -> Loaded<Term> {
        self.terms += 1;
        if depth > Compiler::DEEPEST {
            return Err(part.error("the schema is recursive, or nests more than 200 terms deep"));
        } else if self.terms > Compiler::MOST_TERMS {
            return Err(part
                .error("the schema has more than 50,000 terms, with its references written out"));
        }
        match (part.kind(), parent) {
            ("element", _) => self.element(part, parent, depth),
            ("sequence" | "choice" | "group", Some(parent)) => self.group(part, parent, depth),
            _ => Err(part.unsupported()),
        }
    }

    fn group(&mut self, part: Part<'d>, tag: u32, depth: usize) -> Loaded<Term> {
        if bounds(part)? != [1, 1] {
            return Err(part.error("only an element can repeat or be optional"));
        }
        let mut parts = vec![part];
        if part.kind() == "group" {
            let defined =
                self.documents.get(Global::Group, part.attribute("ref").unwrap_or(""), part)?;
            parts.push(
                defined.children().next().ok_or_else(|| defined.error("the group is empty"))?,
            );
        }
        let (properties, group) = (Properties::of(&parts, self.documents)?, parts[parts.len() - 1]);
        let (framing, first_inside) =
            (self.framing(&properties, tag, 1)?, self.elements.len() as u32);
        let has_initiated_content = properties.is_yes("initiatedContent")?;
        let separator =
            if group.kind() == "sequence" { self.separator(&properties, tag)? } else { None };
        let mut terms = Vec::new();
        for child in group.children() {
            let term = self.term(child, Some(tag), depth + 1)?;
            if has_initiated_content && term.framing.initiator.is_none() {
                return Err(child.error("under `initiatedContent`, this needs an `initiator`"));
            }
            terms.push(term);
        }
        let body = match group.kind() {
            "sequence" => {
                properties.require("sequenceKind", "ordered")?;
                properties.forbid("hiddenGroupRef")?;
                Body::Sequence(Sequence { separator, has_initiated_content, terms })
            }
            "choice" => {
                properties.forbid("choiceDispatchKey")?;
                let is_explicit = properties
                    .get("choiceLengthKind")?
                    .choice(&[("explicit", true), ("implicit", false)])?;
                let length =
                    is_explicit.then(|| properties.get("choiceLength")?.number()).transpose()?;
                Body::Choice(Choice { length, has_initiated_content, branches: terms })
            }
            _ => return Err(group.unsupported()),
        };
        let discriminator = self.discriminator(&properties, tag, first_inside)?;
        Ok(Term { framing, discriminator, depth, tag, body })
    }

    fn separator(&self, properties: &Properties<'d>, tag: u32) -> Loaded<Option<Separator>> {
        let Some(delimiter) = self.delimiter(properties, "separator", tag)? else {
            return Ok(None);
        };
        let positions = [
            ("prefix", Position::Prefix),
            ("infix", Position::Infix),
            ("postfix", Position::Postfix),
        ];
        let policies = [
            ("never", Suppression::Never),
            ("trailingEmpty", Suppression::TrailingEmpty),
            ("trailingEmptyStrict", Suppression::TrailingEmptyStrict),
            ("anyEmpty", Suppression::AnyEmpty),
        ];
        Ok(Some(Separator {
            delimiter,
            position: properties.get("separatorPosition")?.choice(&positions)?,
            suppression: properties.get("separatorSuppressionPolicy")?.choice(&policies)?,
        }))
    }

    /// Adds the element's simple types to `parts`, from the outermost in.
    fn holds(&self, declaration: Part<'d>, parts: &mut Vec<Part<'d>>) -> Loaded<Holds<'d>> {
        let (mut user, mut attribute) = (declaration, "type");
        while parts.len() < Compiler::DEEPEST {
            let defined = match user.attribute(attribute) {
                Some(name) if let (XSD, local) = user.resolve(name)? => {
                    let unsupported =
                        || user.error(format!("the type {} is not supported", Quoted(name)));
                    return SimpleType::named(local).map(Holds::Simple).ok_or_else(unsupported);
                }
                Some(name) => self.documents.get(Global::Type, name, user)?,
                None => user.children().next().ok_or_else(|| user.error("this has no type"))?,
            };
            match (defined.kind(), defined.children().collect::<Vec<_>>().as_slice()) {
                ("complexType", _) if defined.attribute("mixed") == Some("true") => {
                    return Err(defined.error("`mixed` is not supported"));
                }
                ("complexType", &[group]) if attribute == "type" && group.kind() != "element" => {
                    return Ok(Holds::Complex(group));
                }
                ("simpleType", &[inner]) if inner.kind() == "restriction" => user = inner,
                (_, [.., last]) => return Err(last.unsupported()),
                _ => return Err(defined.error(format!("{} is empty", Quoted(defined.kind())))),
            }
            parts.push(defined);
            attribute = "base";
        }
        Err(declaration.error("the element's type is derived from itself"))
    }

    fn name_element(
        &mut self,
        part: Part<'d>,
        declaration: Part<'d>,
        parent: Option<u32>,
        holds: &Holds<'d>,
    ) -> Loaded<u32> {
        let name = declaration
            .attribute("name")
            .ok_or_else(|| declaration.error("the element has no name"))?;
        let schema = declaration.schema();
        let is_qualified = declaration.node.parent() == Some(schema.node)
            || declaration.attribute("form").or(schema.attribute("elementFormDefault"))
                == Some("qualified");
        self.elements.push(Named {
            name: name.to_owned(),
            span: self.names.add(name),
            namespace: if is_qualified {
                declaration.target_namespace().to_owned()
            } else {
                String::new()
            },
            parent,
            repeats: bounds(part)?[1] > 1,
            is_number: if let Holds::Simple(simple) = holds {
                Some(simple.is_number())
            } else {
                None
            },
        });
        Ok(self.elements.len() as u32 - 1)
    }

    fn element(&mut self, part: Part<'d>, parent: Option<u32>, depth: usize) -> Loaded<Term> {
        let mut parts = vec![part];
        parts.extend(
            part.attribute("ref")
                .map(|name| self.documents.get(Global::Element, name, part))
                .transpose()?,
        );
        let declaration = parts[parts.len() - 1];
        let holds = self.holds(declaration, &mut parts)?;
        let properties = Properties::of(&parts, self.documents)?;
        properties.forbid("inputValueCalc")?;
        properties.require("floating", "no")?;
        properties.require("emptyElementParsePolicy", "treatAsEmpty")?;
        let tag = self.name_element(part, declaration, parent, &holds)?;
        let (occurs, mut length) =
            (self.occurs(part, &properties, tag)?, self.length(&properties, tag)?);
        let mut framing = self.framing(&properties, tag, holds.alignment(&properties)?)?;
        self.element_depth = self.element_depth.max(self.outlines.len());
        self.outlines.push(Vec::new());
        let (content, type_name) = match holds {
            Holds::Complex(group) => {
                (Content::Complex(self.term(group, Some(tag), depth + 1)?), "")
            }
            Holds::Simple(simple) => {
                let compiled =
                    simple.compile(declaration, &properties, &mut length, self.documents)?;
                (Content::Simple(compiled), simple.type_name())
            }
        };
        let (Named { name, repeats, .. }, children) =
            (&self.elements[tag as usize], self.outlines.pop());
        let outline = Outline {
            repeats: *repeats,
            children: children.unwrap_or_default(),
            ..field(name, type_name)
        };
        if let Some(siblings) = self.outlines.last_mut() {
            siblings.push(outline);
        }
        let is_nillable = matches!(declaration.attribute("nillable"), Some("true" | "1"));
        let nil = is_nillable.then(|| nil(&properties, &content)).transpose()?;
        let reads_text = matches!(&content, Content::Simple(simple) if simple.is_text());
        if reads_text || nil.is_some() || matches!(length, Length::Characters(_)) {
            framing.encoding = properties.encoding()?;
        }
        let empty = properties.get("emptyValueDelimiterPolicy")?.choice(&DELIMITED)?;
        let body = Body::Element(Box::new(Element { occurs, length, nil, empty, content }));
        Ok(Term {
            framing,
            discriminator: self.discriminator(&properties, tag, tag)?,
            depth,
            tag,
            body,
        })
    }

    fn occurs(&self, part: Part<'d>, properties: &Properties<'d>, tag: u32) -> Loaded<Occurs> {
        let ([least, most], kind) = (bounds(part)?, properties.get("occursCountKind")?);
        Ok(match kind.text.trim() {
            _ if [least, most] == [1, 1] => Occurs::Counted(Count::Constant(1)),
            "fixed" if least == most => Occurs::Counted(Count::Constant(most)),
            "fixed" => {
                return Err(part
                    .error("`occursCountKind` is `fixed`, so `minOccurs` must equal `maxOccurs`"));
            }
            "implicit" => Occurs::Implicit { least, most },
            "parsed" => Occurs::Parsed { least },
            "expression" => Occurs::Counted(self.count(properties.get("occursCount")?, tag)?),
            _ => return Err(kind.unsupported()),
        })
    }

    fn length(&self, properties: &Properties<'d>, tag: u32) -> Loaded<Length> {
        let kind = properties.get("lengthKind")?;
        Ok(match kind.text.trim() {
            "implicit" => Length::Implicit,
            "delimited" => Length::Delimited,
            "explicit" => {
                let units = [
                    ("bytes", Length::Bytes as fn(Count) -> Length),
                    ("characters", Length::Characters),
                ];
                properties.get("lengthUnits")?.choice(&units)?(
                    self.count(properties.get("length")?, tag)?,
                )
            }
            _ => return Err(kind.unsupported()),
        })
    }

    /// The element must be complete by the time that `context` starts.
    fn earlier(&self, setting: &Setting<'d>, path: &Path, context: u32) -> Loaded<Reference> {
        let reference =
            path.resolve(&self.elements, context).map_err(|cause| setting.error(cause))?;
        (reference.target != context)
            .then_some(reference)
            .ok_or_else(|| setting.error("leads to its own element"))
    }

    fn count(&self, setting: &Setting<'d>, context: u32) -> Loaded<Count> {
        let Expression::Path(path) = setting.expression()? else {
            return setting.number().map(Count::Constant);
        };
        let reference = self.earlier(setting, &path, context)?;
        match self.elements[reference.target as usize].is_number {
            Some(true) => Ok(Count::ValueOf(reference)),
            _ => Err(setting.error("does not lead to a number")),
        }
    }

    fn delimiter(
        &self,
        properties: &Properties<'d>,
        name: &str,
        context: u32,
    ) -> Loaded<Option<Delimiter>> {
        let setting = properties.get(name)?;
        let text = match setting.expression()? {
            Expression::Path(path) => {
                let reference = self.earlier(setting, &path, context)?;
                if self.elements[reference.target as usize].is_number == Some(true) {
                    return Err(setting.error("does not lead to a string"));
                }
                DelimiterText::ValueOf(reference)
            }
            _ => match setting.literals()? {
                none if none.is_empty() => return Ok(None),
                some if name == "separator" && some.iter().any(Vec::is_empty) => {
                    return Err(setting.unsupported());
                }
                some => DelimiterText::OneOf(some),
            },
        };
        Ok(Some(Delimiter {
            text,
            ignores_case: properties.is_yes("ignoreCase")?,
            encoding: properties.encoding()?,
        }))
    }

    /// `implicit` is the alignment that the term's type has.
    fn framing(
        &self,
        properties: &Properties<'d>,
        context: u32,
        implicit: usize,
    ) -> Loaded<Framing> {
        let skip = |name| properties.get(name)?.number::<u32>().map(|bytes| bytes as usize);
        let (leading_skip, trailing_skip) = (skip("leadingSkip")?, skip("trailingSkip")?);
        if leading_skip + trailing_skip > 0 {
            properties.require("alignmentUnits", "bytes")?;
        }
        properties.require("bitOrder", "mostSignificantBitFirst")?;
        Ok(Framing {
            encoding: None,
            leading_skip,
            trailing_skip,
            alignment: properties.get("alignment")?.choice(&[("1", 1), ("implicit", implicit)])?,
            initiator: self.delimiter(properties, "initiator", context)?,
            terminator: self.delimiter(properties, "terminator", context)?,
            may_lack_final_terminator: properties.is_yes("documentFinalTerminatorCanBeMissing")?,
        })
    }

    /// `first_inside` is the tag of the first element that the term holds or is.
    fn discriminator(
        &self,
        properties: &Properties<'d>,
        context: u32,
        first_inside: u32,
    ) -> Loaded<Option<Test>> {
        let Some(setting) = &properties.discriminator else { return Ok(None) };
        Ok(Some(match setting.expression()? {
            Expression::Equals(path, literal) => {
                let reference =
                    path.resolve(&self.elements, context).map_err(|cause| setting.error(cause))?;
                let is_number = self.elements[reference.target as usize].is_number == Some(true);
                if is_number && Number::parse(literal.as_bytes()).is_none() {
                    return Err(setting.error("compares a number with a string"));
                }
                Test::Equals {
                    reference,
                    literal,
                    is_known_before: reference.target < first_inside,
                }
            }
            _ => Test::Constant(setting.choice(&[("true", true), ("false", false)])?),
        }))
    }
}

impl Holds<'_> {
    fn alignment(&self, properties: &Properties<'_>) -> Loaded<usize> {
        if let Holds::Simple(simple) = self { simple.alignment(properties) } else { Ok(1) }
    }
}

fn nil(properties: &Properties<'_>, content: &Content) -> Loaded<Nil> {
    let is_fill = properties
        .get("nilKind")?
        .choice(&[("literalValue", false), ("literalCharacter", true)])?;
    let setting = properties.get("nilValue")?;
    let values = setting.literals()?;
    if values.is_empty() || (is_fill && (values.len(), values[0].len()) != (1, 1)) {
        return Err(setting.error("does not fit the `nilKind`"));
    } else if matches!(content, Content::Complex(_)) && values != [vec![]] {
        return Err(setting.error("must be `%ES;` for a complex element"));
    }
    let policy = properties.find("nilValueDelimiterPolicy").map(|policy| policy.choice(&DELIMITED));
    let delimited = policy.transpose()?.unwrap_or(Delimited::BOTH);
    Ok(Nil { values, is_fill, ignores_case: properties.is_yes("ignoreCase")?, delimited })
}
