//! Copybooks as people write them, and records at their edges.

use serde_json::{Value, json};

use crate::support::*;

fn read(text: &str, mut keys: Value, ccsid: i32, bytes: &[u8]) -> String {
    keys["text"] = text.into();
    tree(&load("copybook", keys), &body_in(ccsid, 273, bytes))
}

fn ascii(text: &str, bytes: &[u8]) -> String {
    read(text, json!({}), 819, bytes)
}

#[test]
fn a_copybook_gives_one_model_however_it_is_saved() {
    let lines =
        ["01  REC.", "    05  A  PIC X(2).", "    05  B  PIC S9V9", "        COMP-3 VALUE -1.5."];
    let each = |write: &dyn Fn(usize, &str) -> String| {
        (1..).zip(lines).map(|(n, line)| write(n, line)).collect::<String>()
    };
    let clean = each(&|_, line| format!("       {line}\n"));
    for text in [
        clean.clone(),
        clean.replace('\n', "\r\n") + "\u{1A}",
        clean.replace('\n', "\r"),
        format!("\u{FEFF}{clean}"),
        clean
            .replace("PIC", "picture is")
            .replace("COMP-3", "usage Computational-3")
            .replace("VALUE", "value"),
        clean.replace("  ", "\u{A0} "),
        each(&|n, line| format!("{n:04}00 {line:65}REC{n:05}\n")),
        each(&|n, line| format!("{n:04}00* it's 05 X PIC X.\n{n:04}10 {line}\n       EJECT\n")),
        each(&|_, line| format!("\t{}\n", line.replace("    ", "\t").replace("  ", "\t"))),
        each(&|_, line| format!("      {line}\n")),
        each(&|_, line| format!("{line} *> it's a remark\n      * and this\n")),
        clean.replace("X(2)", "X(\n      -    2)"),
        format!("           EXEC SQL DECLARE T TABLE\n           ( A CHAR(2) ) END-EXEC.\n{clean}"),
        lines.join(" "),
    ] {
        assert_eq!(ascii(&text, b"hi\x01\x2D"), "A='hi' B=DECIMAL '-1.2'", "{text}");
    }
}

#[test]
fn a_faulty_copybook_is_refused_with_line_and_construct() {
    for (entries, cause) in [
        ("05 A PIC X.\nCOPY B.", "line 3 of its `text`: `COPY` is not supported"),
        ("05 A USAGE NATIONAL.", "`NATIONAL` is not supported"),
        ("05 A PIC 9 POINTER.", "takes no picture"),
        ("05 A PIC 9 COMP-X.", "`COMP-X` is not supported"),
        ("05 A PIC N(4).", "`N(4)` has `G` or `N`"),
        ("05 A PIC X(0).", "a count of 1 or more"),
        ("05 A PIC X(4.", "lacks a `)`"),
        ("05 A PIC 9(32).", "more than 31 digits"),
        ("05 A PIC 9V9V9.", "in no order"),
        ("05 A PIC 9(19) COMP.", "at most 18 digits"),
        ("05 A PIC X COMP-3.", "needs a numeric picture"),
        ("05 A PIC 9 SIGN LEADING.", "needs an `S`"),
        (
            "05 A PIC X\n05 B PIC X.",
            "line 3 of its `text`: expected a clause or a period, not `05`",
        ),
        ("05 A PIC 9 VALUE 0\n05 B PIC X.", "not `05`"),
        ("05 A PIC X PIC X.", "is a period missing?"),
        ("05 A PIC X", "not the end"),
        ("05 A PIC X VALUE 'a.", "a literal is not closed"),
        ("05 A.", "`A`: it has neither a picture nor members"),
        ("05 A PIC X. 10 B PIC X.", "both a picture and members"),
        ("55 A PIC X.", "expected a level"),
        ("05 A PIC X. 05 B PIC X. 05 C REDEFINES A PIC X.", "not the item just before it"),
        ("05 A PIC X OCCURS 1 TO 5.", "needs DEPENDING ON"),
        ("05 A PIC X OCCURS 5 DEPENDING N. 05 N PIC 9.", "`N` is no earlier item"),
        ("05 N PIC X. 05 A PIC X OCCURS 5 DEPENDING N.", "no whole number"),
        ("05 G. 09 N PIC 9. 05 N PIC 9. 05 A PIC X OCCURS 5 DEPENDING N.", "say which with OF"),
        ("05 A OCCURS 999999999. 09 B PIC X(999999999) OCCURS 999999999.", "beyond 1 GiB"),
        ("05 A PIC 9V9. 88 B VALUE 1,5.", "`1,5` is no number"),
        ("05 A PIC X OCCURS 2. 66 B RENAMES A.", "an item of a table"),
        ("05 A PIC X. 66 B RENAMES A. 05 C PIC X.", "does not fit those before"),
    ] {
        assert_holds(&refusal("copybook", json!({"text": format!("01 R.\n{entries}")})), cause);
    }
    assert_holds(
        &refusal("copybook", json!({"text": "01 REC PIC X.", "root": "REK"})),
        "did you mean `REC`?",
    );
    assert_holds(&refusal("copybook", json!({"text": "      * only this"})), "no entry");
    let long = format!("       01 R.\n       05 {:56} PIC 9(5)V99.", "A");
    assert_holds(&refusal("copybook", json!({"text": long})), "line 2 runs past column 72");

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("R.cpy"), "01 R.\n\n05 A PIC G.").unwrap();
    let error = settings_of(&[model("copybook", json!({"file": "R.cpy"})).relative_to(&folder)])
        .unwrap_err();
    assert_eq!((error.file(), error.line()), (Some(&*folder.path().join("R.cpy")), Some(3)));
}

#[test]
fn items_lie_where_cobol_puts_them() {
    for (text, bytes, expected) in [
        ("05 PIC X. 05 FILLER. 09 A PIC X.", &b"ab"[..], "fill_0='a' fill_1.A='b'"),
        ("01 R PIC 99.", b"12", "R=12"),
        (
            "01 R. 05 A PIC X. 05 B REDEFINES A PIC XX. 05 C REDEFINES A PIC 9. 05 D PIC X.",
            b"1bd",
            "A='1' B='1b' C=1 D='d'",
        ),
        ("01 R. 05 G. 10 A PIC X. 07 B PIC X.", b"ab", "G.A='a' G.B='b'"),
        (
            "01 R. 05 A PIC X. 05 G OCCURS 2. 09 N PIC 9 COMP SYNC. 09 B PIC XX. 05 Z PIC X.",
            b"a.\0\x01bb..\0\x02cc.z",
            "A='a' G[1].N=1 G[1].B='bb' G[2].N=2 G[2].B='cc' Z='z'",
        ),
        (
            "01 R. 05 G OCCURS 2. 09 N PIC 9. 09 T PIC X OCCURS 0 TO 3 DEPENDING ON N OF G.",
            b"02ab",
            "G[1].N=0 G[2].N=2 G[2].T[1]='a' G[2].T[2]='b'",
        ),
        (
            "01 R. 05 N PIC 9(18) COMP-5.",
            b"\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF",
            "N=DECIMAL '18446744073709551615'",
        ),
        (
            "01 R. 05 A PIC 9 BLANK WHEN ZERO. 05 B PIC 9. 05 C PIC 9.",
            b"  \xFF",
            "A=0 B=NULL C=NULL",
        ),
    ] {
        assert_eq!(ascii(text, bytes), expected, "{text}");
    }
}

#[test]
fn conditions_compare_as_cobol_does() {
    let text = "01 R. 05 A PIC XX. 88 L VALUE 'a' THRU 'z9'. 88 D VALUES '0' THRU '9', 'B'. \
                88 S VALUE SPACES. 88 H VALUE HIGH-VALUES. 88 Z VALUE ZERO. 88 X VALUE X'C2'.";
    let true_ones = |ccsid, bytes: &[u8]| {
        let found = read(text, json!({}), ccsid, bytes);
        found
            .split(' ')
            .filter_map(|field| field.strip_prefix("A.")?.strip_suffix("=TRUE"))
            .collect::<String>()
    };
    assert_eq!([true_ones(819, b"B "), true_ones(37, b"\xC2\x40")], ["D", "DX"]);
    assert_eq!(
        [true_ones(819, b"00"), true_ones(37, b"\xF0\xF0"), true_ones(1208, b"q ")],
        ["DZ", "DZ", "L"]
    );
    assert_eq!(
        [true_ones(37, b"\x40\x40"), true_ones(37, b"\0\0"), true_ones(37, b"\xFF\xFF")],
        ["S", "", "H"]
    );
    assert_holds(&read(text, json!({}), 1208, b"\xFF "), "A=bad A.L=bad");
    let numbers = "01 R. 88 ALL-SET VALUE '1'. 05 N PIC S9. 88 T VALUE -1.0 THRU +1, 7,8.";
    assert_eq!(ascii(numbers, b"1"), "N=1 N.T=TRUE ALL_SET=TRUE");
    assert_eq!(
        [ascii(numbers, b"8"), ascii(numbers, b"2")].map(|it| it.contains("T=TRUE")),
        [true, false]
    );
    assert_eq!(ascii(numbers, b" "), "N.T=NULL ALL_SET=FALSE");
}

#[test]
fn a_broken_record_names_field_and_offset() {
    let text = "01 R. 05 N PIC 9. 05 T PIC XX OCCURS 1 TO 3 DEPENDING ON N.";
    for (bytes, cause) in [
        (&b"2aab"[..], "the record is short: `T` takes 2 bytes at byte 3, and the body has 4"),
        (b"4", "`N` at byte 0, which counts `T`, is not 1 to 3"),
        (b"?", "`N` at byte 0, which counts `T`, is no zoned number"),
        (b" aa", "is blank"),
        (b"1aab", "`R` ends at byte 3, and the body has 4"),
    ] {
        assert_holds(&ascii(text, bytes), cause);
    }
    let swapped = ascii(&text.replace("PIC 9", "PIC 9 COMP"), b"\x01\0aa");
    assert_holds(&swapped, "is not 1 to 3 (its byte order follows `encoding`)");
    assert_holds(&read(text, json!({}), 1200, b"1a"), "UTF-16");
    assert_holds(&read(text, json!({}), 930, b"1a"), "CCSID 930 is not supported");
    let settings = load("copybook", json!({"text": "01 R. 05 A PIC X. 05 B PIC 9."}));
    assert_holds(
        &outcome("Body.R.B = 1", &settings, &body("a?")),
        "the field at byte 1 of the body is no zoned number",
    );
}

#[test]
fn records_repeat_and_may_be_short() {
    let (text, repeat) = ("01 R. 05 N PIC 9. 05 A PIC XX.", json!({"repeat": true}));
    assert_eq!(
        read(text, repeat.clone(), 819, b"1aa2bb\r\n"),
        "R[1].N=1 R[1].A='aa' R[2].N=2 R[2].A='bb'"
    );
    assert_eq!(
        read(text, repeat.clone(), 819, b"1aa    "),
        "R[1].N=1 R[1].A='aa' R[2].N=NULL R[2].A=''"
    );
    assert_holds(&read(text, repeat, 819, b"1aa2b"), "`A` takes 2 bytes at byte 4");
    let both = json!({"repeat": true, "allow_short": true});
    assert_eq!(read(text, both.clone(), 819, b"1aa2b"), "R[1].N=1 R[1].A='aa' R[2].N=2 R[2].A='b'");
    assert_eq!(read(text, both, 819, b"1aa\n"), "N=1 A='aa'");
    // SYNC counts from each record's start.
    let text = "01 R. 05 C PIC 9. 05 N PIC 9 COMP SYNC. 05 T PIC X OCCURS 1 DEPENDING ON C.";
    assert_holds(
        &read(text, json!({"repeat": true}), 819, b"1.\0\x05a1.\0\x06b"),
        "R[2].N=6 R[2].T='b'",
    );
}

#[test]
fn a_float_without_a_literal_is_not_listed_as_one() {
    let bytes = b"\x7F\xC0\0\0\xFF\x80\0\0\x3F\0\0\0";
    let listed = ascii("01 R. 05 F COMP-1 OCCURS 3.", bytes);
    assert_holds(&listed, "F[1]=bad F[2]=bad F[3]=");
    assert!(!listed.ends_with("bad"), "{listed}");
}
