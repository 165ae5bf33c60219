//! Which DFDL properties apply to a part of a schema, by the rules of scope.
//!
//! What one annotation says, with the formats that it refers to, is read once and is a *layer*. A
//! term's properties are a few layers, of which the first that has a property wins.

use std::rc::Rc;
use std::sync::LazyLock;

use ahash::AHashMap;
use trommel_message::internal::{Quoted, did_you_mean};

use super::documents::{DFDL, Documents, EXTENSIONS, Global, Part};
use super::properties::{Properties, Setting};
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
    textZonedSignStyle trailingSkip=0 \
    binaryBooleanFalseRep binaryBooleanTrueRep binaryCalendarRep calendarCenturyStart=53 \
    calendarLanguage=en calendarPattern calendarPatternKind=implicit calendarTimeZone= \
    prefixIncludesPrefixLength prefixLengthType textBooleanFalseRep textBooleanJustification=left \
    textBooleanPadCharacter=%SP; textBooleanTrueRep textCalendarJustification=left \
    textCalendarPadCharacter=%SP;";

/// Starts of the names of properties that affect only output, or only what is refused anyway.
const IDLE: &str = "binaryCalendarEpoch calendar choiceBranchKey encodingErrorPolicy \
    extraEscapedCharacters fillByte generateEscapeBlock lengthPattern occursStopValue outputNewLine \
    outputValueCalc textBidi textNumberRounding textOutputMinLength textPadKind \
    truncateSpecifiedLengthString useNilForDefault utf16Width";

pub(super) static READ_PROPERTIES: LazyLock<AHashMap<&str, Option<&str>>> = LazyLock::new(|| {
    let split =
        |entry: &'static str| entry.split_once('=').map_or((entry, None), |it| (it.0, Some(it.1)));
    READ.split(' ').map(split).collect()
});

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

#[derive(Default)]
pub(super) struct Layer<'d> {
    pub settings: AHashMap<&'d str, Setting<'d>>,
    /// Its asserts, discriminators and `setVariable`s.
    pub statements: Vec<Part<'d>>,
}

pub(super) struct Layers<'c, 'd> {
    documents: &'c Documents<'d>,
    known: AHashMap<(usize, usize), Rc<Layer<'d>>>,
}

impl<'c, 'd> Layers<'c, 'd> {
    pub fn new(documents: &'c Documents<'d>) -> Layers<'c, 'd> {
        Layers { documents, known: AHashMap::new() }
    }

    fn layer(
        &mut self,
        part: Part<'d>,
        fill: impl FnOnce(&mut Layer<'d>, &Documents<'d>) -> Loaded<()>,
    ) -> Loaded<Rc<Layer<'d>>> {
        if let Some(known) = self.known.get(&part.identity()) {
            return Ok(known.clone());
        }
        let mut layer = Layer::default();
        fill(&mut layer, self.documents)?;
        Ok(self.known.entry(part.identity()).or_insert(Rc::new(layer)).clone())
    }

    /// `parts` go from the use to the definition: an element's reference, the element, its types.
    pub fn of(&mut self, parts: &[Part<'d>]) -> Loaded<Properties<'d>> {
        let mut layers = Vec::new();
        for &part in parts {
            layers.push(self.layer(part, |layer, documents| layer.add_own(part, documents))?);
        }
        // Of defaults, those of the innermost definition win.
        for schema in parts.iter().rev().map(|part| part.schema()) {
            let defaults = self.layer(schema, |layer, documents| {
                let mut formats = schema.annotations().filter(|it| it.kind() == "format");
                formats.try_for_each(|format| layer.add_annotation(format, documents, 0))
            })?;
            if !layers.iter().any(|known| Rc::ptr_eq(known, &defaults)) {
                layers.push(defaults);
            }
        }
        layers.retain(|layer| !(layer.settings.is_empty() && layer.statements.is_empty()));
        Ok(Properties { term: parts[0], layers })
    }

    pub fn of_escape_scheme(&mut self, scheme: Part<'d>) -> Loaded<Properties<'d>> {
        let layer = self.layer(scheme, |layer, documents| {
            scheme.all_children().try_for_each(|inner| layer.add_annotation(inner, documents, 0))
        })?;
        Ok(Properties { term: scheme, layers: vec![layer] })
    }
}

impl<'d> Layer<'d> {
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
                "discriminator" | "assert" | "setVariable" => self.statements.push(annotation),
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
        for (name, text) in READ_PROPERTIES.iter().filter_map(|(&name, &text)| Some((name, text?)))
        {
            self.settings.entry(name).or_insert(Setting { name, text, part, offset });
        }
    }

    /// What is added first wins.
    fn add(&mut self, name: &'d str, text: &'d str, part: Part<'d>, offset: usize) -> Loaded<()> {
        let (name, text) = current_name(name, text);
        if READ_PROPERTIES.contains_key(name) {
            self.settings.entry(name).or_insert(Setting { name, text, part, offset });
        } else if !IDLE.split(' ').any(|start| name.starts_with(start)) {
            let near = did_you_mean(name, READ.split(' ').filter_map(|it| it.split('=').next()));
            return Err(part.error_at(
                offset,
                format!("the property {} is not supported{near}", Quoted(name)),
            ));
        }
        Ok(())
    }
}
