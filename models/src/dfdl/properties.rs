//! Which DFDL properties apply to a part of a schema, by the rules of scope.

use ahash::AHashMap;
use trommel_message::internal::{Charset, Quoted, did_you_mean};

use super::documents::{DFDL, Documents, EXTENSIONS, Global, Part};
use super::expression::{self, Expression};
use super::grammar::Encoding;
use super::literal::{self, Literal};
use crate::ModelError;
use crate::error::Loaded;

/// The properties that are read, with their values in Daffodil's `GeneralFormat` if it has them.
const READ: &str = "alignment=1 alignmentUnits=bytes binaryDecimalVirtualPoint binaryFloatRep=ieee \
    binaryNumberCheckPolicy=lax binaryNumberRep=binary binaryPackedSignCodes \
    bitOrder=mostSignificantBitFirst byteOrder=bigEndian choiceDispatchKey choiceLength \
    choiceLengthKind=implicit decimalSigned=yes documentFinalTerminatorCanBeMissing=no \
    emptyElementParsePolicy=treatAsEmpty emptyValueDelimiterPolicy=both encoding=US-ASCII \
    escapeBlockEnd escapeBlockStart escapeCharacter escapeCharacterPolicy escapeEscapeCharacter \
    escapeKind escapeSchemeRef= floating=no hiddenGroupRef ignoreCase=no initiatedContent=no \
    initiator= inputValueCalc leadingSkip=0 length lengthKind=implicit lengthUnits=bytes nilKind \
    nilValue nilValueDelimiterPolicy occursCount occursCountKind=implicit representation=text \
    separator= separatorPosition=infix separatorSuppressionPolicy=anyEmpty sequenceKind=ordered \
    terminator= textBidi=no textNumberCheckPolicy=lax textNumberJustification=right \
    textNumberPadCharacter=%SP; textNumberPattern=#,##0.###;-#,##0.### textNumberRep=standard \
    textStandardBase=10 textStandardDecimalSeparator=. textStandardExponentRep=E \
    textStandardGroupingSeparator=, textStandardInfinityRep=Inf textStandardNaNRep=NaN \
    textStandardZeroRep= textStringJustification=left textStringPadCharacter=%SP; textTrimKind=none \
    textZonedSignStyle trailingSkip=0";

/// Starts of the names of properties that affect only output, or only what is refused anyway.
const IDLE: &str = "binaryBoolean binaryCalendar calendar choiceBranchKey encodingErrorPolicy \
    extraEscapedCharacters fillByte generateEscapeBlock lengthPattern occursStopValue outputNewLine \
    outputValueCalc prefixIncludesPrefixLength prefixLengthType textBidi textBoolean textCalendar \
    textNumberRounding textOutputMinLength textPadKind truncateSpecifiedLengthString \
    useNilForDefault utf16Width";

fn read_properties() -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    READ.split(' ').map(|entry| {
        entry.split_once('=').map_or((entry, None), |(name, value)| (name, Some(value)))
    })
}

/// IBM's schemas still use the names of DFDL's drafts.
fn current_name<'d>(name: &'d str, value: &'d str) -> (&'d str, &'d str) {
    match (name, value) {
        ("textStandardExponentCharacter", _) => ("textStandardExponentRep", value),
        ("separatorPolicy", "required") => ("separatorSuppressionPolicy", "never"),
        ("separatorPolicy", "suppressed") => ("separatorSuppressionPolicy", "anyEmpty"),
        ("separatorPolicy", "suppressedAtEndLax") => {
            ("separatorSuppressionPolicy", "trailingEmpty")
        }
        ("separatorPolicy", "suppressedAtEndStrict") => {
            ("separatorSuppressionPolicy", "trailingEmptyStrict")
        }
        other => other,
    }
}

/// A property's value, and where it is written.
#[derive(Clone, Copy)]
pub(super) struct Setting<'d> {
    name: &'d str,
    pub text: &'d str,
    pub part: Part<'d>,
    offset: usize,
}

impl Setting<'_> {
    /// `cause` goes on from the property and its value.
    pub fn error(&self, cause: &str) -> ModelError {
        self.part
            .error_at(self.offset, format!("{} = {} {cause}", Quoted(self.name), Quoted(self.text)))
    }

    pub fn unsupported(&self) -> ModelError {
        self.error("is not supported")
    }

    pub fn expression(&self) -> Loaded<Expression> {
        expression::parse(self.text).ok_or_else(|| {
            self.error("is not supported: an expression is a literal, a path, or `path eq literal`")
        })
    }

    /// Its text, or that of the literal which is its expression.
    pub fn constant(&self) -> Loaded<String> {
        match self.expression()? {
            Expression::Literal(text) => Ok(text),
            _ => Err(self.error("is not supported: this property must be constant")),
        }
    }

    /// Whether it is `{$dfdl:name}`, which stands for the message's own.
    pub fn is_left_to_message(&self) -> bool {
        matches!(expression::parse(self.text), Some(Expression::Variable(name)) if name == self.name)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Loaded<T> {
        let text = self.constant()?;
        let found = choices.iter().find(|(name, _)| *name == text.trim());
        found.map(|(_, choice)| *choice).ok_or_else(|| self.unsupported())
    }

    pub fn number<T: std::str::FromStr>(&self) -> Loaded<T> {
        self.constant()?.trim().parse().map_err(|_| self.error("is no whole number in range"))
    }

    pub fn literals(&self) -> Loaded<Vec<Literal>> {
        literal::literals(&self.constant()?).map_err(|cause| self.error(&cause))
    }

    /// `None` if it is empty.
    pub fn literal(&self) -> Loaded<Option<Literal>> {
        let read = literal::literal(&self.constant()?).map_err(|cause| self.error(&cause))?;
        Ok(Some(read).filter(|pieces| !pieces.is_empty()))
    }

    pub fn texts(&self) -> Loaded<Vec<String>> {
        let plain =
            |pieces: &Literal| literal::plain_text(pieces).map_err(|cause| self.error(&cause));
        self.literals()?.iter().map(plain).collect()
    }
}

/// All that applies to one term.
pub(super) struct Properties<'d> {
    term: Part<'d>,
    settings: AHashMap<&'d str, Setting<'d>>,
    pub discriminator: Option<Setting<'d>>,
}

impl<'d> Properties<'d> {
    /// `parts` go from the use to the definition: an element's reference, the element, its types.
    pub fn of(parts: &[Part<'d>], documents: &Documents<'d>) -> Loaded<Properties<'d>> {
        let mut properties =
            Properties { term: parts[0], settings: AHashMap::new(), discriminator: None };
        for &part in parts {
            properties.add_own(part, documents)?;
        }
        // Of defaults, those of the innermost definition win.
        for format in parts.iter().rev().flat_map(|part| part.schema().annotations()) {
            if format.kind() == "format" {
                properties.add_annotation(format, documents, 0)?;
            }
        }
        properties.add_general_format(parts[0]);
        Ok(properties)
    }

    pub fn of_escape_scheme(scheme: Part<'d>, documents: &Documents<'d>) -> Loaded<Properties<'d>> {
        let mut properties =
            Properties { term: scheme, settings: AHashMap::new(), discriminator: None };
        scheme
            .all_children()
            .try_for_each(|inner| properties.add_annotation(inner, documents, 0))?;
        Ok(properties)
    }

    fn add_own(&mut self, part: Part<'d>, documents: &Documents<'d>) -> Loaded<()> {
        let short =
            part.node.attributes().filter(|it| matches!(it.namespace(), Some(DFDL | EXTENSIONS)));
        for attribute in short.filter(|attribute| attribute.name() != "ref") {
            self.add(attribute.name(), attribute.value(), part, attribute.range().start)?;
        }
        for annotation in part.annotations() {
            match annotation.kind() {
                "element" | "simpleType" | "sequence" | "choice" | "group" => {
                    self.add_annotation(annotation, documents, 0)?
                }
                "discriminator" if self.discriminator.is_some() => {
                    return Err(annotation.error("a term has at most one discriminator"));
                }
                "discriminator"
                    if annotation
                        .attribute("testKind")
                        .is_some_and(|kind| kind != "expression") =>
                {
                    return Err(
                        annotation.error("a discriminator's `testKind` must be `expression`")
                    );
                }
                "discriminator" => {
                    let text = annotation
                        .attribute("test")
                        .or(annotation.node.text())
                        .unwrap_or("")
                        .trim();
                    let offset = annotation.node.range().start;
                    self.discriminator =
                        Some(Setting { name: "discriminator", text, part: annotation, offset });
                }
                _ => return Err(annotation.unsupported()),
            }
        }
        let named = part.node.attribute((DFDL, "ref"));
        named.map_or(Ok(()), |name| self.add_format(name, part, documents, 0))
    }

    fn add_annotation(
        &mut self,
        part: Part<'d>,
        documents: &Documents<'d>,
        depth: usize,
    ) -> Loaded<()> {
        let own = part
            .node
            .attributes()
            .filter(|it| matches!(it.namespace(), None | Some(DFDL | EXTENSIONS)));
        for attribute in own.filter(|attribute| attribute.name() != "ref") {
            self.add(attribute.name(), attribute.value(), part, attribute.range().start)?;
        }
        for property in part.all_children().filter(|child| child.kind() == "property") {
            let (name, text) = (property.attribute("name").unwrap_or(""), property.node.text());
            self.add(name, text.unwrap_or(""), property, property.node.range().start)?;
        }
        part.attribute("ref").map_or(Ok(()), |name| self.add_format(name, part, documents, depth))
    }

    fn add_format(
        &mut self,
        name: &'d str,
        user: Part<'d>,
        documents: &Documents<'d>,
        depth: usize,
    ) -> Loaded<()> {
        const DEEPEST: usize = 64;
        if depth == DEEPEST {
            return Err(user.error(format!("the format {} refers to itself", Quoted(name))));
        }
        if user.resolve(name)?.1.starts_with("GeneralFormat")
            && documents.find(Global::Format, name, user)?.is_none()
        {
            self.add_general_format(user);
            return Ok(());
        }
        let defined = documents
            .get(Global::Format, name, user)?
            .all_children()
            .find(|part| part.kind() == "format");
        defined.map_or(Ok(()), |format| self.add_annotation(format, documents, depth + 1))
    }

    fn add_general_format(&mut self, part: Part<'d>) {
        let offset = part.node.range().start;
        for (name, text) in read_properties().filter_map(|(name, text)| Some((name, text?))) {
            self.settings.entry(name).or_insert(Setting { name, text, part, offset });
        }
    }

    /// What is added first wins.
    fn add(&mut self, name: &'d str, text: &'d str, part: Part<'d>, offset: usize) -> Loaded<()> {
        let (name, text) = current_name(name, text);
        if read_properties().any(|(known, _)| known == name) {
            self.settings.entry(name).or_insert(Setting { name, text, part, offset });
        } else if !IDLE.split(' ').any(|start| name.starts_with(start)) {
            let near = did_you_mean(name, read_properties().map(|(known, _)| known));
            return Err(part.error_at(
                offset,
                format!("the property {} is not supported{near}", Quoted(name)),
            ));
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<&Setting<'d>> {
        self.settings.get(name)
    }

    pub fn get(&self, name: &str) -> Loaded<&Setting<'d>> {
        self.find(name)
            .ok_or_else(|| self.term.error(format!("the property `{name}` is needed here")))
    }

    pub fn is_yes(&self, name: &str) -> Loaded<bool> {
        self.get(name)?.choice(&[("yes", true), ("no", false)])
    }

    /// Refuses any other value.
    pub fn require(&self, name: &str, only: &str) -> Loaded<()> {
        self.find(name).map_or(Ok(()), |setting| setting.choice(&[(only, ())]))
    }

    pub fn forbid(&self, name: &str) -> Loaded<()> {
        self.find(name)
            .filter(|setting| !setting.text.is_empty())
            .map_or(Ok(()), |it| Err(it.unsupported()))
    }

    pub fn encoding(&self) -> Loaded<Encoding> {
        let setting = self.get("encoding")?;
        if setting.is_left_to_message() {
            return Ok(None);
        }
        let ccsid = match setting.constant()?.trim().to_ascii_uppercase().as_str() {
            "UTF-8" => Some(1208),
            "ASCII" | "US-ASCII" => Some(367),
            "ISO-8859-1" => Some(819),
            "EBCDIC-CP-US" => Some(37),
            name => name
                .strip_prefix("IBM")
                .and_then(|ccsid| ccsid.trim_start_matches('-').parse().ok()),
        };
        let charset = ccsid.and_then(|ccsid| Charset::of(ccsid, 0)).filter(super::text::can_scan);
        charset.map(Some).ok_or_else(|| setting.unsupported())
    }
}
