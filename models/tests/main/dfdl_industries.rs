//! Small schemas in the manner of those that industries publish.

use serde_json::json;

use crate::dfdl::{loaded, sequence};
use crate::support::*;

fn of_file(name: &str) -> trommel_selector::Settings {
    load("dfdl", json!({"file": format!("{}/../cases/schemas/{name}", env!("CARGO_MANIFEST_DIR"))}))
}

#[test]
fn an_interchange_names_its_own_delimiters() {
    let settings = of_file("interchange.xsd");
    let expected = "Message.BGM.Number='A+1' Message.MOA[1].Amount.Kind='66' Message.MOA[1].Amount.Value=DECIMAL '1.5' \
                    Message.MOA[2].Amount.Kind='9' Message.MOA[2].Amount.Value=DECIMAL '2'";
    for text in [
        "BGM+A?+1'MOA+66:1.5'MOA+9:2'",
        "\u{FEFF}BGM+A?+1'\r\nMOA+66:1.5'\r\nMOA+9:2'\r\n\u{1A}",
        "UNA;|,!*~\nBGM|A+1~MOA|66;1,5~MOA|9;2~",
        "UNA;|, *~BGM|A+1~MOA|66;1,5~MOA|9;2~",
    ] {
        assert_holds(&tree(&settings, &body(text)), expected);
    }
    assert_holds(&tree(&settings, &body("UNA;|, *~BGM|a b~")), "Number='a b'");
    assert_holds(&tree(&settings, &body("BGM+1'MOA+66:x'")), "at byte 13, `Value` is no number");
}

#[test]
fn a_clinical_message_has_fields_repeats_and_components() {
    let settings = of_file("clinical.xsd");
    let expected = "MSH.Sender='LAB' Segment.PID.Id[1].Value='7' Segment.PID.Id[2].Value='8' \
                    Segment.PID.Id[2].Kind='MR' Segment.PID.Sex='F'";
    for text in ["MSH|^~|LAB\rPID|7~8^MR||F\r", "MSH#*+#LAB\r\nPID#7+8*MR##F"] {
        assert_holds(&tree(&settings, &body(text)), expected);
    }
}

#[test]
fn a_card_message_has_the_fields_of_its_bitmap() {
    let settings = of_file("card.xsd");
    assert_eq!(
        tree(&settings, &body(b"0200\xAF0412342602282359".as_slice())),
        "Type='0200' Bitmap.HasPan=1 Bitmap.HasAmount=0 Bitmap.HasTime=TRUE Bitmap.Spare=15 Pan='1234' \
         Time=GMTTIMESTAMP '2026-02-28 22:59:00'"
    );
    assert_holds(&tree(&settings, &body(b"0200\x202602302359")), "`Time` is no date or time");
    assert_holds(&tree(&settings, &body(b"0200\x809912")), "`Pan` needs more bytes");
}

#[test]
fn values_follow_their_properties() {
    let binary = "d:representation='binary' d:lengthKind='explicit'";
    let bits = |count: u8| {
        format!("{binary} d:lengthUnits='bits' d:alignmentUnits='bits' d:length='{count}'")
    };
    let pattern =
        |text: &str| format!("d:calendarPatternKind='explicit' d:calendarPattern='{text}'");
    let till = format!("{binary} d:length='2' d:binaryNumberRep='ibm4690Packed'");
    let prefixed =
        "d:lengthKind='prefixed' d:prefixLengthType='t:p' d:prefixIncludesPrefixLength='yes'";
    for (kind, properties, bytes, expected) in [
        ("date", String::new(), &b"2026-01-05"[..], "DATE '2026-01-05'"),
        (
            "date",
            pattern("ddMMMyy") + " d:calendarCenturyStart='20'",
            b"05Jan20",
            "DATE '1920-01-05'",
        ),
        (
            "date",
            format!("{} {binary} d:length='4' d:binaryCalendarRep='packed'", pattern("yyMMdd")),
            b"\x00\x10\x20\x3F",
            "DATE '2001-02-03'",
        ),
        ("time", pattern("HHmm"), b"0730", "TIME '07:30:00'"),
        ("time", String::new(), b"00:30:00+01:00", "GMTTIME '23:30:00'"),
        ("dateTime", String::new(), b"2026-01-05T07:30:00.5", "TIMESTAMP '2026-01-05 07:30:00.5"),
        (
            "boolean",
            "d:textBooleanTrueRep='y j' d:textBooleanFalseRep='n' d:ignoreCase='yes'".into(),
            b"J",
            "TRUE",
        ),
        (
            "boolean",
            "d:textBooleanTrueRep='y' d:textBooleanFalseRep='n'".into(),
            b"Y",
            "neither of the values",
        ),
        (
            "boolean",
            format!("{binary} d:length='1' d:binaryBooleanTrueRep='' d:binaryBooleanFalseRep='0'"),
            b"\x07",
            "TRUE",
        ),
        ("int", bits(3) + " d:leadingSkip='2'", b"\x28", "a=-3"),
        ("unsignedInt", bits(12) + " d:leadingSkip='3'", b"\x10\x02", "a=2049"),
        ("int", bits(9), b"\x01", "needs more bytes"),
        ("int", till.clone(), b"\xFD\x12", "a=-12"),
        ("int", till, b"\x1F\x12", "is no number"),
        ("string", prefixed.into(), b"\x03ab", "a='ab'"),
        (
            "short",
            format!("{binary} d:length='2' d:byteOrder='{{$dfdl:byteOrder}}'"),
            b"\0\x01",
            "needs an `encoding`",
        ),
    ] {
        let prefix = format!(
            "<simpleType name='p' {binary} d:length='1'><restriction base='byte'/></simpleType>"
        );
        let root = sequence("", &format!("<element name='a' type='{kind}' {properties}/>"));
        assert_holds(&tree(&loaded("", &(root + &prefix)), &body_in(819, 0, bytes)), expected);
    }
}
