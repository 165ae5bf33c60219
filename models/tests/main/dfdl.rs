//! DFDL, beyond the case files.

use serde_json::json;
use trommel_selector::Settings;

use crate::support::*;

/// Delimited text by default. `more` stands beside the format, and `rest` on the next line.
pub fn schema(more: &str, rest: &str) -> String {
    format!(
        "<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:d='http://www.ogf.org/dfdl/dfdl-1.0/' \
         xmlns:t='urn:t' targetNamespace='urn:t'><annotation><appinfo source='http://www.ogf.org/dfdl/'>\
         <d:format lengthKind='delimited' encoding='UTF-8'/>{more}</appinfo></annotation>\n{rest}</schema>"
    )
}

/// A root that is a sequence with these properties and members.
pub fn sequence(properties: &str, members: &str) -> String {
    format!(
        "<element name='r'><complexType><sequence {properties}>{members}</sequence></complexType></element>"
    )
}

pub fn loaded(more: &str, rest: &str) -> Settings {
    load("dfdl", json!({"text": schema(more, rest)}))
}

pub fn annotated(start: &str, annotation: &str) -> String {
    format!(
        "<element {start}><annotation><appinfo source='http://www.ogf.org/dfdl/'>{annotation}</appinfo></annotation></element>"
    )
}

#[test]
fn what_is_outside_the_subset_is_refused_by_name() {
    let string = |properties: &str| format!("<element name='a' type='string' {properties}/>");
    let int = |properties: &str| format!("<element name='a' type='int' {properties}/>");
    for (members, cause) in [
        (
            string("d:lengthKind='pattern'"),
            "line 2 of its `text`: `lengthKind` = `pattern` is not supported",
        ),
        (string("d:lengthKind='endOfParent'"), "`endOfParent`"),
        (
            string("d:lengthKind='implicit'"),
            "`implicit` is supported for complex and binary elements only",
        ),
        (
            string("d:lengthKind='explicit' d:length='3' d:lengthUnits='bits'"),
            "`lengthUnits` = `bits`",
        ),
        (string("d:lengthKind='explicit'"), "the property `length` is needed"),
        (
            string("d:lengthKind='explicit' d:length='{ ../n[1] }'"),
            "has a predicate",
        ),
        (
            string("d:lengthKind='explicit' d:length='{ ../n }'"),
            "does not lead to an earlier element",
        ),
        (
            string("d:lengthKind='explicit' d:length='{ $t:v }'"),
            "`length` = `{ $t:v }` is not supported",
        ),
        (string("d:alignment='0'"), "`alignment` = `0`"),
        (string("d:encoding='UTF-16'"), "`encoding` = `UTF-16`"),
        (string("d:inputValueCalc='{ 1 }'"), "`inputValueCalc`"),
        (string("d:floating='yes'"), "`floating`"),
        (string("d:textBidi='yes'"), "`textBidi`"),
        (string("d:initiater='a'"), "did you mean `initiator`?"),
        (string("d:initiator='%XY;'"), "the unknown entity `XY`"),
        (string("d:ref='t:none'"), "the format `t:none` is not defined"),
        (string("maxOccurs='2' d:occursCountKind='stopValue'"), "`stopValue`"),
        (string("nillable='true' d:nilKind='logicalValue' d:nilValue='0'"), "`logicalValue`"),
        (int("d:textNumberPattern='$#0'"), "a pattern is made of"),
        (int("d:textNumberPattern='PP00'"), "a pattern is made of"),
        (int("d:textStandardBase='16'"), "`textStandardBase`"),
        (
            int(
                "d:representation='binary' d:lengthKind='implicit' d:bitOrder='leastSignificantBitFirst'",
            ),
            "`bitOrder`",
        ),
        (int("d:representation='binary'"), "does not fit a binary number"),
        ("<element name='a' type='duration'/>".into(), "the type `duration` is not supported"),
        ("<element name='a' type='date' d:calendarTimeZone='Europe/Paris'/>".into(), "`calendarTimeZone`"),
        ("<element name='a' type='date' d:calendarPatternKind='explicit' d:calendarPattern='YYYYww'/>".into(), "it counts weeks"),
        ("<element name='a' type='date' d:representation='binary' d:binaryCalendarRep='binarySeconds'/>".into(), "`binarySeconds`"),
        (
            "<element name='a'><simpleType><union/></simpleType></element>".into(),
            "`union` is not supported",
        ),
        ("<sequence d:sequenceKind='unordered'/>".into(), "`unordered`"),
        ("<sequence d:hiddenGroupRef='t:g'/>".into(), "`hiddenGroupRef`"),
        (
            "<sequence xmlns:x='http://www.ogf.org/dfdl/dfdl-1.0/extensions' x:layer='gzip'/>"
                .into(),
            "`layer`",
        ),
        ("<choice d:choiceDispatchKey='{ a }'/>".into(), "`choiceDispatchKey`"),
        ("<any/>".into(), "`any` is not supported"),
        ("<element ref='t:r'/>".into(), "the schema is recursive"),
        (annotated("name='a' type='int'", "<d:assert testKind='pattern' testPattern='a'/>"), "`testKind`"),
        (annotated("name='a' type='int'", "<d:newVariableInstance ref='t:v'/>"), "`newVariableInstance` is not supported"),
    ] {
        assert_holds(&refusal("dfdl", json!({"text": schema("", &sequence("", &members))})), cause);
    }
    let import = schema("", "<import schemaLocation='http://localhost/a.xsd'/>");
    assert_holds(&refusal("dfdl", json!({"text": import})), "must name a local file");
    assert_holds(
        &refusal("dfdl", json!({"text": schema("", &sequence("", "")), "root": "R"})),
        "did you mean `r`?",
    );
    // What is not under the root, or is only for output, does no harm.
    let idle = sequence("d:outputNewLine='%LF;'", &string("d:fillByte='x'"))
        + "<element name='b' type='duration'/>";
    assert_eq!(tree(&loaded("", &idle), &body("é")), "a='é'");
}

#[test]
fn separators_and_optional_elements() {
    let members =
        "<element name='a' type='int'/><element name='b' type='int' minOccurs='0' maxOccurs='2'/>";
    for (policy, position, text, expected) in [
        ("anyEmpty", "infix", "1,,2", "a=1 b=2"),
        ("anyEmpty", "infix", "1,2,3,4", "ends at byte 5"),
        ("anyEmpty", "postfix", "1,,,,2,", "a=1 b=2"),
        ("anyEmpty", "prefix", ",1,x", "`b` is no number"),
        ("trailingEmpty", "infix", "1,,", "a=1"),
        ("trailingEmpty", "infix", "1,,,", "ends at byte 3"),
        ("trailingEmptyStrict", "infix", "1,,2", "a=1 b=2"),
        ("trailingEmptyStrict", "infix", "1,2,", "ends in a separator"),
        ("never", "infix", "1,,", "a=1"),
        ("never", "infix", "1,2", "`b` lacks a separator"),
    ] {
        let properties = format!(
            "d:separator=',' d:separatorSuppressionPolicy='{policy}' d:separatorPosition='{position}'"
        );
        let found = tree(&loaded("", &sequence(&properties, members)), &body(text));
        assert!(
            found == expected || (found.starts_with("error") && found.contains(expected)),
            "{policy} {text}: {found}"
        );
    }
}

#[test]
fn csv_with_quotes_and_padding() {
    let scheme = "<d:defineEscapeScheme name='q'><d:escapeScheme escapeKind='escapeBlock' escapeBlockStart='\"' \
                  escapeBlockEnd='\"' escapeEscapeCharacter='\"'/></d:defineEscapeScheme>";
    let field = "type='string' d:escapeSchemeRef='t:q' d:textTrimKind='padChar' d:textStringJustification='center'";
    let row = format!(
        "<element name='row' maxOccurs='unbounded'><complexType><sequence d:separator=','>\
         <element name='a' {field}/><element name='b' {field} default='-'/></sequence></complexType></element>"
    );
    let settings =
        loaded(scheme, &sequence("d:separator='%NL;' d:separatorPosition='postfix'", &row));
    let found = tree(&settings, &body(" \"x,\"\" \" , y z \r\n\n,\n"));
    assert_eq!(found, "row[1].a='x,\" ' row[1].b='y z' row[2].a='' row[2].b='-'");
    assert_holds(&tree(&settings, &body("a,\"b\n")), "`b` ends within an escape");
    assert_holds(&tree(&settings, &body("a,\"b\"c\n")), "`b` has text after its escape block");
}

#[test]
fn earlier_elements_give_lengths_delimiters_and_branches() {
    let branch = |name: &str, kind: &str| {
        let test = format!("<d:discriminator test=\"{{ ../kind eq '{name}' }}\"/>");
        annotated(
            &format!("name='{name}' type='{kind}' d:lengthKind='explicit' d:length='{{ /t:r/n }}'"),
            &test,
        )
    };
    let members = format!(
        "<element name='s' type='string' d:lengthKind='explicit' d:length='1'/>\
         <element name='n' type='int' d:terminator='{{ ../s }}'/><element name='kind' type='string' d:terminator=':'/>\
         <choice>{}{}<element name='other' type='hexBinary'/></choice>",
        branch("i", "int"),
        branch("t", "string"),
    );
    let settings = loaded("", &sequence("", &members));
    assert_eq!(tree(&settings, &body("|2|t:12")), "s='|' n=2 kind='t' t='12'");
    assert_eq!(tree(&settings, &body("#1#i:7")), "s='#' n=1 kind='i' i=7");
    assert_eq!(tree(&settings, &body("#1#x:7")), "s='#' n=1 kind='x' other=X'37'");
    assert_holds(&tree(&settings, &body("#1#i:x")), "at byte 5, `i` is no number");
    assert_holds(&tree(&settings, &body("#2000000000#t:x")), "`t` needs more bytes than are left");
    assert_holds(
        &tree(&settings, &body("#-1#t:x")),
        "`t` has a length or a count that is absent or out of range",
    );
}

#[test]
fn numbers_follow_their_properties() {
    let binary = "d:representation='binary' d:lengthKind='explicit'";
    let (strict, padded) = (
        "d:textNumberCheckPolicy='strict'",
        "d:textTrimKind='padChar' d:textNumberPadCharacter='0'",
    );
    for (kind, properties, bytes, expected) in [
        ("int", String::new(), &b" +1,234.0 "[..], "1234"),
        ("int", String::new(), b"1.5", "no"),
        ("int", strict.into(), b"12,34", "no"),
        ("int", format!("{strict} d:textNumberPattern='0+;0-'"), b"12-", "-12"),
        ("int", format!("{strict} d:textNumberPattern='+0'"), b"12", "no"),
        ("int", "d:textNumberPattern='0'".into(), b"1,000", "no"),
        ("int", padded.into(), b"000", "0"),
        ("unsignedByte", String::new(), b"256", "no"),
        ("decimal", "d:decimalSigned='no'".into(), b"-1", "no"),
        ("decimal", String::new(), b"1.50e-1", "0.150"),
        ("float", String::new(), b"1E39", "no"),
        ("integer", String::new(), b"123456789012345678901234", "123456789012345678901234"),
        ("short", format!("{binary} d:length='2' d:byteOrder='littleEndian'"), b"\xFE\xFF", "-2"),
        ("unsignedShort", format!("{binary} d:length='2'"), b"\xFF\xFE", "65534"),
        ("decimal", format!("{binary} d:length='1' d:binaryDecimalVirtualPoint='-2'"), b"\x07", "700"),
        ("float", format!("{binary} d:length='4' d:binaryFloatRep='{{$dfdl:binaryFloatRep}}'"), b"\xC2\x76\xA0\0", "-118.625"),
        ("int", "d:representation='binary' d:lengthKind='implicit' d:alignment='implicit' d:leadingSkip='1'".into(), b"....\0\0\0\x09", "9"),
        ("int", "nillable='true' d:nilKind='literalCharacter' d:nilValue='%#r00;'".into(), b"\0\0", "NULL"),
    ] {
        let settings = loaded("", &format!("<element name='n' type='{kind}' {properties}/>"));
        let test = match expected {
            "NULL" => "EXISTS(Body.n[]) AND Body.n IS NULL".to_owned(),
            _ => format!("Body.n = DECIMAL '{}'", expected.replace("no", "0")),
        };
        let found = outcome(&test, &settings, &body_in(1208, 785, bytes));
        assert_holds(&found, if expected == "no" { "is no number" } else { "true" });
    }
}

#[test]
fn files_are_included_and_imported() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    let format = "<d:defineFormat name='f'><d:format separator=';' separatorPolicy='required'/></d:defineFormat>";
    let kinds = "<include schemaLocation='main.xsd'/><simpleType name='k' d:initiator='k'><restriction base='int'/></simpleType>\
                 <group name='g'><sequence><element name='b' type='t:k' form='qualified'/></sequence></group>";
    write("kinds.xsd", schema(format, kinds));
    let root = sequence("d:ref='t:f'", "<element name='a' type='t:k'/><group ref='t:g'/>");
    write("main.xsd", schema("", &format!("<include schemaLocation='kinds.xsd'/>{root}")));
    let models = [model("dfdl", json!({"file": "main.xsd"})).relative_to(&folder)];
    let test = "Body.r.a = 1 AND Body.{'urn:t'}:r.{'urn:t'}:b = 2 AND Body.r.b = 2 AND Body.r.{'urn:t'}:a IS NULL";
    assert_eq!(outcome(test, &settings_of(&models).unwrap(), &body("k1;k2")), "true");

    write("kinds.xsd", schema(format, &kinds.replace("d:initiator", "\nd:floating")));
    let error = settings_of(&models).unwrap_err();
    assert_eq!((error.file(), error.line()), (Some(&*folder.path().join("kinds.xsd")), Some(3)));
}
