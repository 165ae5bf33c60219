//! From a schema's elements, sequences and choices to a grammar.

use ahash::AHashMap;
use trommel_message::internal::{Outline, Quoted};

use super::documents::{Documents, Global, Part, XSD};
use super::grammar::{
    Body, Choice, Content, Count, Delimited, Delimiter, Element, Framing, Grammar, Length, Named,
    Nil, Occurs, Position, Separator, Sequence, Suppression, Term, Units,
};
use super::layers::Layers;
use super::literal::{Pattern, Piece};
use super::numbers::NumberType;
use super::properties::{Properties, Setting};
use super::simple::SimpleType;
use crate::error::Loaded;
use crate::reader::{Names, field};

pub(super) struct Compiler<'c, 'd> {
    pub documents: &'c Documents<'d>,
    pub layers: Layers<'c, 'd>,
    names: &'c mut Names,
    pub elements: Vec<Named>,
    pub pieces: Vec<Piece>,
    /// By their texts.
    pub patterns: AHashMap<&'d str, Option<Pattern>>,
    /// `None` until there is a simple element.
    pub is_text: Option<bool>,
    /// For each element that is being compiled, the outlines of its children so far.
    outlines: Vec<Vec<Outline>>,
    element_depth: usize,
    terms: usize,
    expression_bytes: usize,
}

pub(super) fn grammar(
    documents: &Documents<'_>,
    root: Option<&str>,
    names: &mut Names,
) -> Loaded<(Grammar, Outline)> {
    let mut compiler = Compiler {
        documents,
        layers: Layers::new(documents),
        names,
        elements: Vec::new(),
        pieces: Vec::new(),
        patterns: AHashMap::new(),
        is_text: None,
        outlines: vec![Vec::new()],
        element_depth: 0,
        terms: 0,
        expression_bytes: 0,
    };
    let (root, defaults) = (compiler.term(documents.root(root)?, None, 0)?, compiler.defaults()?);
    let Compiler { mut elements, pieces, is_text, outlines, element_depth: depth, .. } = compiler;
    // Only paths need these.
    elements.iter_mut().for_each(|element| element.children = AHashMap::new());
    let (variables, is_text) = (documents.variables.len(), is_text == Some(true));
    let outline = outlines.into_iter().flatten().last().unwrap_or_default();
    Ok((Grammar { root, elements, depth, pieces, variables, defaults, is_text }, outline))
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
    const MOST_TERMS: usize = 250_000;

    /// An expression is compiled once for each place that it is used in.
    pub fn count_text(&mut self, setting: Setting<'d>) -> Loaded<()> {
        self.expression_bytes += setting.text.len();
        match self.expression_bytes > 8 << 20 {
            true => Err(setting.part.error(
                "the schema has more than 8 MiB of expressions, with its references written out",
            )),
            false => Ok(()),
        }
    }

    fn term(&mut self, part: Part<'d>, parent: Option<u32>, depth: usize) -> Loaded<Term> {
        self.terms += 1;
        if depth > Compiler::DEEPEST {
            return Err(part.error("the schema is recursive, or nests more than 200 terms deep"));
        } else if self.terms > Compiler::MOST_TERMS {
            return Err(part
                .error("the schema has more than 250,000 terms, with its references written out"));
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
        let (properties, group) = (self.layers.of(&parts)?, parts[parts.len() - 1]);
        let (framing, first_inside) =
            (self.framing(&properties, tag, None)?, self.elements.len() as u32);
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
        let statements = self.statements(&properties, tag, first_inside)?;
        Ok(Term { framing, statements, depth, tag, body })
    }

    fn separator(&mut self, properties: &Properties<'d>, tag: u32) -> Loaded<Option<Separator>> {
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
    fn holds(
        &self,
        declaration: Part<'d>,
        mut attribute: &str,
        parts: &mut Vec<Part<'d>>,
    ) -> Loaded<Holds<'d>> {
        let mut user = declaration;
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
            children: AHashMap::new(),
            simple: if let Holds::Simple(simple) = holds { Some(*simple) } else { None },
        });
        let tag = self.elements.len() as u32 - 1;
        if let Some(parent) = parent {
            self.elements[parent as usize].children.entry(name.to_owned()).or_default().push(tag);
        }
        Ok(tag)
    }

    fn element(&mut self, part: Part<'d>, parent: Option<u32>, depth: usize) -> Loaded<Term> {
        let mut parts = vec![part];
        parts.extend(
            part.attribute("ref")
                .map(|name| self.documents.get(Global::Element, name, part))
                .transpose()?,
        );
        let declaration = parts[parts.len() - 1];
        let holds = self.holds(declaration, "type", &mut parts)?;
        let properties = self.layers.of(&parts)?;
        properties.forbid("inputValueCalc")?;
        properties.require("floating", "no")?;
        properties.require("emptyElementParsePolicy", "treatAsEmpty")?;
        let tag = self.name_element(part, declaration, parent, &holds)?;
        let occurs = self.occurs(part, &properties, tag)?;
        self.element_depth = self.element_depth.max(self.outlines.len());
        self.outlines.push(Vec::new());
        let type_name = if let Holds::Simple(simple) = holds { simple.type_name() } else { "" };
        let mut term = self.occurrence((holds, declaration), occurs, &properties, tag, depth)?;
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
        term.statements = self.statements(&properties, tag, tag)?;
        Ok(term)
    }

    /// What stands for one occurrence of an element, or for its length.
    fn occurrence(
        &mut self,
        (holds, declaration): (Holds<'d>, Part<'d>),
        occurs: Occurs,
        properties: &Properties<'d>,
        tag: u32,
        depth: usize,
    ) -> Loaded<Term> {
        let mut length = self.length(properties, tag, depth)?;
        let (mut framing, content) = match holds {
            Holds::Complex(_) if matches!(length, Length::Counted(_, Units::Bits)) => {
                return Err(properties
                    .get("lengthUnits")?
                    .error("is supported for binary numbers and booleans only"));
            }
            Holds::Complex(group) => (
                self.framing(properties, tag, None)?,
                Content::Complex(self.term(group, Some(tag), depth + 1)?),
            ),
            Holds::Simple(simple) => {
                let compiled = self.simple((simple, declaration), properties, &mut length, tag)?;
                (
                    self.framing(properties, tag, Some(simple.alignment(&compiled.value)))?,
                    Content::Simple(compiled),
                )
            }
        };
        let is_nillable = matches!(declaration.attribute("nillable"), Some("true" | "1"));
        let nil = is_nillable.then(|| nil(properties, &content)).transpose()?;
        let reads_text = matches!(&content, Content::Simple(simple) if simple.value.is_text());
        if reads_text || nil.is_some() || matches!(length, Length::Counted(_, Units::Characters)) {
            framing.encoding = properties.encoding()?;
        }
        if reads_text {
            framing.alignment = framing.alignment.max(8);
        }
        let empty = properties.get("emptyValueDelimiterPolicy")?.choice(&DELIMITED)?;
        let body = Body::Element(Box::new(Element { occurs, length, nil, empty, content }));
        Ok(Term { framing, statements: None, depth, tag, body })
    }

    fn occurs(&mut self, part: Part<'d>, properties: &Properties<'d>, tag: u32) -> Loaded<Occurs> {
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

    fn length(&mut self, properties: &Properties<'d>, tag: u32, depth: usize) -> Loaded<Length> {
        let kind = properties.get("lengthKind")?;
        let count = match kind.text.trim() {
            "implicit" => return Ok(Length::Implicit),
            "delimited" => return Ok(Length::Delimited),
            "explicit" => self.count(properties.get("length")?, tag)?,
            "prefixed" => {
                let prefix = self.prefix(properties.get("prefixLengthType")?, tag, depth + 1)?;
                Count::Prefix(Box::new(prefix), properties.is_yes("prefixIncludesPrefixLength")?)
            }
            _ => return Err(kind.unsupported()),
        };
        let units =
            [("bits", Units::Bits), ("bytes", Units::Bytes), ("characters", Units::Characters)];
        Ok(Length::Counted(count, properties.get("lengthUnits")?.choice(&units)?))
    }

    fn prefix(&mut self, type_name: Setting<'d>, tag: u32, depth: usize) -> Loaded<Term> {
        let defined = self.documents.get(Global::Type, type_name.text, type_name.part)?;
        let restriction = defined.children().next().filter(|it| it.kind() == "restriction");
        let mut parts = vec![defined];
        match restriction.map(|it| self.holds(it, "base", &mut parts)).transpose()? {
            _ if depth > Compiler::DEEPEST => Err(type_name.error("is its own prefix")),
            Some(holds @ Holds::Simple(SimpleType::Number(NumberType::Integer { .. }, _))) => {
                let (properties, once) =
                    (self.layers.of(&parts)?, Occurs::Counted(Count::Constant(1)));
                self.terms += 1;
                self.occurrence((holds, defined), once, &properties, tag, depth)
            }
            _ => Err(type_name.error("is no type of whole numbers")),
        }
    }

    fn delimiter(
        &mut self,
        properties: &Properties<'d>,
        name: &str,
        context: u32,
    ) -> Loaded<Option<Box<Delimiter>>> {
        let setting = properties.get(name)?;
        let Some(text) = self.computed(setting, context)? else { return Ok(None) };
        if name == "separator"
            && !setting.is_computed()
            && setting.literals()?.iter().any(Vec::is_empty)
        {
            return Err(setting.unsupported());
        }
        let (ignores_case, encoding) = (properties.is_yes("ignoreCase")?, properties.encoding()?);
        Ok(Some(Box::new(Delimiter { text, ignores_case, encoding })))
    }

    /// `implicit` is the alignment that a simple type has, in bits.
    fn framing(
        &mut self,
        properties: &Properties<'d>,
        context: u32,
        implicit: Option<u64>,
    ) -> Loaded<Framing> {
        let unit = properties.get("alignmentUnits")?.choice(&[("bits", 1), ("bytes", 8)])?;
        let bits =
            |setting: Setting<'d>| setting.number::<u32>().map(|count| u64::from(count) * unit);
        let alignment = match properties.get("alignment")? {
            setting if setting.text.trim() == "implicit" => implicit.unwrap_or(unit),
            setting => Some(bits(setting)?)
                .filter(|&bits| bits > 0)
                .ok_or_else(|| setting.unsupported())?,
        };
        properties.require("bitOrder", "mostSignificantBitFirst")?;
        Ok(Framing {
            encoding: None,
            leading_skip: bits(properties.get("leadingSkip")?)?,
            trailing_skip: bits(properties.get("trailingSkip")?)?,
            alignment,
            initiator: self.delimiter(properties, "initiator", context)?,
            terminator: self.delimiter(properties, "terminator", context)?,
            may_lack_final_terminator: properties.is_yes("documentFinalTerminatorCanBeMissing")?,
        })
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
