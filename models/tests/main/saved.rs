//! Files as people and their programs save them.

use std::io::BufReader;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use trommel_message::internal::Charset;
use trommel_message::{Message, MessageReader};
use trommel_models::Model;
use trommel_selector::{Selector, Settings};

use crate::support::*;

const HEAD: &str = "{1:F01AAAADEFFAXXX0000000000}{2:I103BBBBFRPPXXXX}";
const NAK: &str = "{1:F21AAAADEFFAXXX0000000000}{4:{177:2601051000}{451:1}{405:T27008}}";

fn encoded(ccsid: i32, text: &str) -> Vec<u8> {
    Charset::of(ccsid, 546).unwrap().encode(text).unwrap()
}

/// The tree of each message of a file that arrives in pieces of this size.
fn of_file(settings: &Settings, file: &[u8], piece: usize) -> Vec<String> {
    let model = settings.read.models.named("m").unwrap();
    let messages = MessageReader::of_model(BufReader::with_capacity(piece, file), model);
    messages
        .map(|it| {
            it.map_or_else(|cause| cause.to_string(), |mut it| tree(settings, it.set_model("m")))
        })
        .collect()
}

fn records(mut keys: Value, text: &str) -> Settings {
    (keys["text"], keys["repeat"]) = (format!("01 R. {text}").into(), true.into());
    load("copybook", keys)
}

#[test]
fn records_on_lines_are_those_back_to_back() {
    let text = "05 N PIC 9. 05 A PIC XX. 05 B PIC XX.";
    let settings = records(json!({}), text);
    let clean = tree(&settings, &body("1aa  2b   3cccc"));
    for saved in [
        "1aa  \n2b   \n3cccc",
        "\u{FEFF}1aa  \r\n2b   \r\n\r\n3cccc\r\n\u{1A}",
        "1aa\n2b\n3cccc\n",
        "1aa     \r2b      \r3cccc   \r",
    ] {
        assert_eq!(tree(&settings, &body(saved)), clean, "{saved:?}");
    }
    assert_eq!(tree(&settings, &body_in(37, 785, encoded(37, "1aa\u{85}2b\n3cccc\n"))), clean);
    assert_holds(&tree(&settings, &body("1aa  \n2bbbbb\n")), "on line 2 `R` ends at byte 11");
    assert_holds(&tree(&settings, &body("1aa  \n2b")), "on line 2 the record is short");
    let numbers = records(json!({}), "05 A PIC X. 05 N PIC 99.");
    assert_holds(&tree(&numbers, &body("a12\nb1\n")), "on line 2 the record is short: `N`");

    // A line end may be data.
    assert_holds(&tree(&settings, &body("1aaaa2b\nbb")), "R[2].B='bb'");
    assert_holds(&tree(&settings, &body("1a\n2b")), "set `lines`");
    assert_holds(&tree(&records(json!({"lines": false}), text), &body("1a\n2b")), "B='2b'");
    assert_holds(&tree(&records(json!({"lines": true}), text), &body("1a\n2b")), "R[2].A='b'");
    let binary = records(json!({}), "05 N PIC 9(4) COMP.");
    for bytes in [&b"\0\n\n\0"[..], b"\0\n\n\n\0\n", b"\0\n\r\n\n\0"] {
        assert_eq!(tree(&binary, &body(bytes)), "R[1].N=10 R[2].N=2560");
    }
}

#[test]
fn a_byte_order_is_stated_or_that_of_ebcdic() {
    let text = "05 N PIC S9(4) COMP. 05 A PIC X(4).";
    for (keys, bytes, expected) in [
        (json!({"ccsid": 37}), &b"\0\x05\xC1@@@"[..], "N=5 A='A'"),
        (json!({"encoding": 546}), b"\x05\0A   ", "N=5 A='A'"),
        (json!({"comp_big_endian": true}), b"\0\x05A   ", "N=5 A='A'"),
        (json!({}), b"\0\x05A   ", "N=bad A='A'"),
        (json!({}), b"\0\x05@@@@", "looks like EBCDIC; give the model a `ccsid`"),
    ] {
        assert_holds(&of_file(&records(keys, text), bytes, 64)[0], expected);
    }
    let found = outcome("Body.R.N = 5", &records(json!({}), text), &body_in(0, 0, b"\0\x05A   "));
    assert_holds(&found, "needs an `encoding`");
}

#[test]
fn a_large_copybook_finds_its_names() {
    let group = |n| format!("05 G{n}. 09 N PIC 9. 09 T PIC X OCCURS 1 DEPENDING N OF G{n}.\n");
    let views = (0..5_000).map(|n| format!("05 V{n} REDEFINES A PIC X.\n"));
    let text: String =
        ["05 A PIC X.\n".into()].into_iter().chain(views).chain((0..5_000).map(group)).collect();
    let message = body(format!("a{}1z", "0".repeat(4_999)));
    assert_eq!(
        outcome(
            "Body.R.G4999.T = 'z' AND Body.R.V4999 = 'a'",
            &records(json!({}), &text),
            &message
        ),
        "true"
    );
}

#[test]
fn a_spreadsheet_gives_the_clean_rows_or_names_the_cause() {
    let columns = json!([{"name": "sku"}, {"name": "unit price", "type": "integer"}]);
    let (named, bare) = (json!({"header": true, "columns": columns}), json!({"header": true}));
    let clean = "record.sku='A' record.\"unit price\"=3";
    for (keys, text, expected) in [
        (&named, "SKU, Unit Price \nA,3", clean),
        (&named, "sep=;\r\nsku;UnitPrice\r\nA;3\r\n\u{1A}", clean),
        (&named, "\"sep=\t\"\nsku\tunit price\nA\t3", clean),
        (&named, "SKU,sku\nA,B", "record.SKU='A' record.sku='B'"),
        (&named, "sku,a;b;c\nA,3", "record.sku='A'"),
        (&named, "Stock of May\nsku,unit price\nA,3", "names none of the `columns`"),
        (&named, "\"sku\";\"unit price\"\nA;3", "divided by ';'"),
        (&bare, "sku, qty\nA,3", "record.sku='A' record.qty='3'"),
        (&bare, "Stock of May,\nsku,qty\nA,3", "is it a title?"),
        (&bare, "sku\tqty\nA\t3", "divided by '\\t'"),
        (&json!({"columns": columns}), "A;9,99", "divided by ';'"),
        (&json!({"columns": columns}), "A;b;c,3", "record.sku='A;b;c'"),
        (&json!({}), "A;3;9,99", "divided by ';'"),
        (&json!({"separator": ";"}), "A,3", "divided by ','"),
        (&json!({"separator": ";"}), "A;1,2,3", "field2='1,2,3'"),
        (&json!({"separator": ",", "columns": [{"name": "a"}]}), "x;y", "record.a='x;y'"),
    ] {
        assert_holds(&tree(&load("delimited", keys.clone()), &body(text)), expected);
    }
}

#[test]
fn swift_as_banks_export_it_gives_the_clean_tree() {
    let (settings, fields) =
        (load("swift-mt", json!({})), "\n:20:R1\n:32A:260105EUR1,5\n:59:/7\nNAME\n");
    let with = |fields: &str| tree(&settings, &body(format!("{HEAD}{{4:{fields}-}}")));
    for saved in ["@@", "\r\r\n", "\n    ", "\r\n\t"].map(|line_end| fields.replace('\n', line_end))
    {
        assert_eq!(with(&saved), with(fields), "{saved:?}");
    }
    assert_eq!(with(fields.trim()), with(fields));
    assert_eq!(with(&fields.replace("\n:", "\n\n:")), with(fields));
    assert_holds(&with(&fields.replace('\n', " ")), "no line ends between them");
    assert_holds(&with(&fields.replace(":59", " :59")), "a tag is indented");
    assert_holds(&with("\nhello\n:20:A\n"), "does not start with a tag");
    for (fields, selector) in [
        (
            ":59F:/IR12\n1/N",
            "B.F59.Account = 'IR12' AND B.F59.Option = 'F' AND B.F59F.Account = 'IR12'",
        ),
        (
            ":59:/1\n:59A:/2\nAAAADEFF",
            "CARDINALITY(B.F59[]) = 2 AND B.F59.Option = '' AND B.F59A.Account = '2'",
        ),
        (":135:N\n:70:a@@:59:/1", "B.F135 = 'N' AND B.F59 IS NULL"),
        (":57A://FW021000021", "B.F57A.BIC IS NULL"),
        (":57A:/C/4455\nBBBBGB2L", "B.F57.Mark = 'C' AND B.F57.Account = '4455'"),
        (
            ":19A::SETT//NEUR1,5\n:19A::SETT//NOK2,",
            "B.F19A.Amount = -1.5 AND B.F19A[2].Currency = 'NOK' AND B.F19A[2].Amount = 2",
        ),
        (
            ":32C:260105EUR1,\n:34F:EURD2,\n:34F:EUR3,",
            "B.F32.Amount + B.F34F.Amount + B.F34F[2].Amount = 6 AND B.F34F.Mark = 'D'",
        ),
        (
            ":90B::DEAL//ACTU/EUR2,5\n:90C:4EUR9,",
            "B.F90B.Amount = 2.5 AND B.F90B.Type = 'ACTU' AND B.F90C.Count = 4",
        ),
        (":98A::TRAD//20260105", "B.F98A.\"Date\" = DATE '2026-01-05'"),
        (":70:a-} b\nc", "B.F70 = 'a-} b\nc'"),
    ] {
        let message = body(format!("{HEAD}{{4:\n{fields}\n-}}"));
        let selector = selector.replace("B.F", "Body.MT.Block4.F");
        assert_eq!(outcome(&selector, &settings, &message), "true", "{selector}");
    }
    let warnings = |text| Selector::compile(text).unwrap().warnings_with(&settings).len();
    let paths = [
        "Body.MT.Block4.F59.Account = ''",
        "Body.MT.Block4.F32.Amount = 1",
        "Body.MT.Block4.F57D.Account = ''",
    ];
    assert_eq!(paths.map(warnings), [0; 3]);
    assert_eq!(
        ["Body.MT.Block4.F36.Amount = 1", "Body.MT.Block4.F32A.Amont = 1"].map(warnings),
        [1; 2]
    );
}

#[test]
fn a_rejection_can_be_told_from_an_acceptance() {
    let (settings, message) = (load("swift-mt", json!({})), format!("{HEAD}{{4:\n:20:A\n-}}"));
    let ask = |selector, text: String| outcome(selector, &settings, &body(text));
    let rejected =
        "Body.MT.Ack.Rejected AND Body.MT.Ack.ErrorCode = 'T27' AND Body.MT.Ack.F177 > 0";
    assert_eq!(ask(rejected, NAK.into()), "true");
    assert_eq!(ask(rejected, format!("{NAK}{message}")), "true");
    assert_eq!(ask("Body.MT.Block4.F20 = 'A'", format!("{NAK}{message}")), "true");
    assert_eq!(ask("Body.MT.Ack.Rejected", NAK.replace("451:1", "451:0") + &message), "false");
    assert_eq!(ask("Body.MT[2].Ack.Rejected", format!("{NAK}${message}")), "unknown");
}

#[test]
fn unknown_tags_stay_in_their_entry() {
    let settings = load("fix", json!({}));
    for (fields, expected) in [
        (
            "453=1|448=A|9001=x|452=1|9002=y",
            "NoPartyIDs.PartyID='A' NoPartyIDs.T9001='x' NoPartyIDs.PartyRole=1 T9002='y'",
        ),
        (
            "453=2|448=A|802=1|523=s|21=x|448=B|21=y",
            "NoPartyIDs[1].T21='x' NoPartyIDs[2].PartyID='B' NoPartyIDs[2].T21='y'",
        ),
        ("453=2|448=A|55=X|448=B", "does not count the 1 entries"),
        ("55=AB\n10:00 : 8=FIX.4.4|9=1", "the last lacks tag 10"),
    ] {
        assert_holds(&tree(&settings, &body(format!("8=FIX.4.4|9=1|{fields}|10=0|"))), expected);
    }
}

#[test]
fn a_broken_message_of_a_file_takes_no_other_with_it() {
    let order = |symbol: &str| format!("8=FIX.4.4|9=1|55={symbol}|10=000|");
    let log = format!(
        "up\n1 : {}\n2 : 8=FIX.4.4|9=1|55=cut\n3 : {}\n4 : 9=1|55=X|10=000|\n({})\n",
        order("A"),
        order("B"),
        order("C")
    );
    let found = of_file(&load("fix", json!({})), log.as_bytes(), 7);
    assert_eq!(found.len(), 5, "{found:?}");
    for (found, part) in
        found.iter().zip(["'A'", "without tag 10", "'B'", "must start with `8=`", "'C'"])
    {
        assert_holds(found, part);
    }
    let settings = load("swift-mt", json!({}));
    let batch = format!(
        "{HEAD}{{4:\n:20:A\n$\n{HEAD}{{3:{{108:x}}\n{NAK}{HEAD}{{4:\n:20:B-}}{{4:\n:20:C\n-}}"
    );
    let found = of_file(&settings, batch.as_bytes(), 7);
    assert_eq!(found.len(), 4, "{found:?}");
    for (found, part) in
        found.iter().zip(["is not closed", "is not closed", "Ack.Rejected=TRUE", "F20='C'"])
    {
        assert_holds(found, part);
    }
    assert_holds(&of_file(&settings, b"<a/>\n", 7)[0], "no message of the model `m`");
}

#[test]
fn a_body_chooses_by_how_it_starts() {
    let models: Vec<Model> = serde_json::from_value(json!([
        {"name": "mt", "kind": "swift-mt", "queues": ["IN"], "topics": ["t"], "starts_with": "{1:"},
        {"name": "rows", "kind": "delimited", "topics": ["t"]},
        {"name": "c", "kind": "copybook", "text": "01 C. 05 A PIC X(3).", "starts_with": "CU"},
    ]))
    .unwrap();
    let settings = settings_of(&models).unwrap();
    for (address, ccsid, text, root) in [
        ("IN", 1208, HEAD, "MT"),
        ("IN", 500, HEAD, "MT"),
        ("IN", 1200, HEAD, "MT"),
        ("IN", 1208, &format!("\u{FEFF}{HEAD}"), "MT"),
        ("IN", 1208, "<Document/>", "Document"),
        ("IN", 37, "CU1", "C"),
        ("t", 1208, HEAD, "MT"),
        ("t", 1208, "CU1", "rows"),
    ] {
        let mut message = Message::new();
        let md =
            message.set_topic(address).set_queue(address).set_buffer(encoded(ccsid, text)).md_mut();
        md.set_coded_char_set_id(ccsid);
        md.set_encoding(546);
        assert_eq!(
            outcome(&format!("EXISTS(Body.{root}[])"), &settings, &message),
            "true",
            "{text}"
        );
    }
    let mut elsewhere = Message::new();
    assert_holds(
        &outcome("Body.MT.Sender = ''", &settings, elsewhere.set_buffer(HEAD.as_bytes())),
        "looks like SWIFT MT",
    );
}

fn message_of(kind: &str) -> impl Strategy<Value = String> {
    let swift = [
        format!("{HEAD}{{4:\r\n:20:A\r\n:70:é {{1: -}} x\r\n-}}{{5:{{CHK:1}}}}"),
        format!("{NAK}{HEAD}{{4:\n:20:B\n-}}"),
        ":20:C\n:86:x\n-y\n-\n".into(),
    ];
    let fix = [
        "8=FIX.4.4|9=1|58=é|10=000|".to_owned(),
        "8=FIX.4.4\x01212=15\x01213=8=FIX.4.2\x0110=1\x01\x0110=000\x01".into(),
    ];
    select(if kind == "fix" { fix.to_vec() } else { swift.to_vec() })
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_file_gives_each_message_however_it_arrives(
        (kind, messages) in select(vec!["fix", "swift-mt"]).prop_flat_map(|kind| (Just(kind), prop::collection::vec(message_of(kind), 1..6))),
        gap in select(vec!["", "\n", "\r\n$\r\n", "\n10:00 noted\n"]),
        ccsid in select(vec![1208, 819, 500, 1200]),
        piece in 1_usize..200,
    ) {
        let settings = load(kind, json!({"ccsid": ccsid}));
        let alone: Vec<_> = messages.iter().map(|it| tree(&settings, &body_in(0, 546, encoded(ccsid, it)))).collect();
        prop_assert!(alone.iter().all(|it| !it.starts_with("error")), "{:?}", alone);
        prop_assert_eq!(of_file(&settings, &encoded(ccsid, &messages.join(gap)), piece), alone);
    }
}

#[test]
fn where_a_file_is_cut_into_pieces_makes_no_difference() {
    for (kind, file, count) in [
        ("swift-mt", ":20:A\r\n-\r\n:940:\r\n:20:B\r\n:86:x\r\n:940:x\r\n-\r\n", 2),
        ("fix", "8=FIX.4\n8=FIX.4.4|58=not 8=FIX.4.2 here|10=0|\nnote\n  35=A|10=0|\n", 3),
    ] {
        let settings = load(kind, json!({}));
        let divided = |piece| {
            let input = BufReader::with_capacity(piece, file.as_bytes());
            let messages = MessageReader::of_model(input, settings.read.models.named("m").unwrap());
            messages.map(|it| it.unwrap().buffer().to_vec()).collect::<Vec<_>>()
        };
        assert_eq!(divided(file.len()).len(), count);
        (1..file.len())
            .for_each(|piece| assert_eq!(divided(piece), divided(file.len()), "{piece}"));
    }
}

#[test]
fn a_listed_path_counts_the_fields_that_its_number_reaches() {
    let listed = tree(&load("swift-mt", json!({})), &body(":20:A\n:28C:1\n:28:2\n"));
    assert!(listed.contains("F28C='1'") && listed.contains("F28[2]='2'"), "{listed}");
}
