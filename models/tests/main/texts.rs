//! Delimited text, SWIFT and FIX, beyond the case files.

use serde_json::json;
use trommel_message::internal::Charset;
use trommel_selector::TimeZone;

use crate::support::*;

#[test]
fn delimited_text_as_people_save_it() {
    let keys = json!({"header": true, "trim": true, "separator": "§", "columns": [{"name": "n", "type": "integer"}]});
    let (settings, clean) = (load("delimited", keys), "a§n§\n£§ \"7\" §x§y\n");
    let utf16 = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        clean.into(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace('\n', "\r\n\r\n").into_bytes(),
        utf16,
    ] {
        assert_eq!(
            tree(&settings, &body(bytes)),
            "record.a='£' record.n=7 record.field3='x' record.field4='y'"
        );
    }
    assert_holds(
        &tree(&settings, &body("n\n\n\"b")),
        "at byte 3 (line 3, column 1): the quote is not closed",
    );
}

#[test]
fn columns_are_converted_as_by_cast() {
    let types =
        ["float", "boolean", "timestamp", "decimal", "integer"].map(|name| json!({"type": name}));
    let mut settings =
        load("delimited", json!({"separator": ";", "decimal_separator": ",", "columns": types}));
    settings.time_zone = TimeZone::named("+02:00").unwrap();
    let message = body("1,5e1;TRUE;2024-02-29T10:00:00Z;1.5;1,0");
    let expected = "field2=TRUE record.field3=TIMESTAMP '2024-02-29 12:00:00' record.field4=bad record.field5=bad";
    assert_holds(&tree(&settings, &message), expected);
    assert_eq!(
        outcome("Body.m.record.field1 = 15 AND Body.m.record.field2", &settings, &message),
        "true"
    );
    assert_holds(
        &outcome("Body.m.record.field5 = 1", &settings, &message),
        "at byte 36 of the body is no INTEGER",
    );
}

const HEAD: &str = "{1:F01AAAADEFFAXXX0000000000}{2:I103BBBBFRPPXXXX}";

#[test]
fn swift_fields_have_their_parts() {
    let settings = load("swift-mt", json!({}));
    for (text, selector) in [
        (
            ":32B:EUR1,\n:32B:EUR1",
            "F32B[1].Amount = 1 AND EXISTS(Body.MT.Block4.F32B[2].Currency[])",
        ),
        (":57A:/D/12\r\nAAAADEFF", "F57A.Account = '12' AND Body.MT.Block4.F57A.BIC = 'AAAADEFF'"),
        (":95R::BUYR/ISS/a\r\nb", "F95R.Qualifier = 'BUYR' AND Body.MT.Block4.F95R.Data = 'a\nb'"),
        (
            ":61:790101C5,NMSCREF",
            "F61.Date = DATE '2079-01-01' AND Body.MT.Block4.F61.BankReference IS NULL",
        ),
        (":72:a}{b\n-x\n:2:y", "F72.Line[3] = ':2:y'"),
    ] {
        let message = body(format!("{HEAD}{{4:\n{text}\n-}}{{S:{{SAC:}}}}{{5:{{TNG:}}}}"));
        let selector = format!("Body.MT.Block4.{selector} AND Body.MT.Block5.TNG = ''");
        assert_eq!(outcome(&selector, &settings, &message), "true", "{selector}");
    }
    let two = body(format!("{HEAD}{{4:{{177:1}}}}\r\n${HEAD}{{4:\n:20:B\n-}}"));
    assert_eq!(
        outcome("Body.MT[1].Block4.F177 = 1 AND Body.MT[2].Block4.F20 = 'B'", &settings, &two),
        "true"
    );
    let statements = body("head\n:20:A\n:64:C240229EUR1,5 \n\n:20:B\n-\u{3}\nfoot");
    assert_eq!(
        outcome(
            "Body.MT[1].Block4.F64.Amount = 1.5 AND Body.MT[2].Block4.F20 = 'B'",
            &settings,
            &statements
        ),
        "true"
    );
    for (text, cause) in [
        ("{1:F01}".to_owned(), "at byte 3: Block1 has 3 characters"),
        (HEAD.replace("2:I103BBBB", "2:O1031200"), "Block2 has 16 characters, and needs 46"),
        (format!("{HEAD}{{3:{{108:a}}"), "at byte 49: the block is not closed"),
        (format!("{HEAD}{{4:\n:20:A\n{HEAD}{{4:\n:20:B\n-}}"), "block 4 is not closed"),
    ] {
        assert_holds(&tree(&settings, &body(text)), cause);
    }
}

#[test]
fn fix_is_read_in_any_code_page() {
    let (settings, text) =
        (load("fix", json!({"verify": true})), "8=F|9=27|58=é|453=0|0044=1|95=1|96=||10=");
    for ccsid in [819, 37] {
        let bytes = Charset::of(ccsid, 0).unwrap().encode(&format!("{text}000")).unwrap();
        let message = body_in(ccsid, 273, bytes);
        assert_holds(&tree(&settings, &message), "BodyLength should be 28");
        let selector = "Body.FIX.T58 = 'é' AND Body.FIX.Text = 'é' AND Body.FIX.T44 = 1 AND LENGTH(Body.FIX.RawData) = 1";
        assert_eq!(outcome(selector, &load("fix", json!({})), &message), "true");
    }
}

#[test]
fn broken_fix_names_its_place() {
    let settings = load("fix", json!({}));
    for (text, cause) in [
        (&b"9=1|10=0|"[..], "at byte 0: a message must start with `8=`"),
        (b"8=F|x=1|10=0", "at byte 4: a tag is not a number"),
        (b"8=F|55|10=0", "at byte 4: a field has no `=`"),
        (b"8=F|55=A", "ends without tag 10"),
        (b"8=F|8=F|10=0", "the last lacks tag 10"),
        (b"8=F|95=999999999|96=a|10=0", "not as long as the field before it says"),
        (b"8=F|96=a|10=0", "does not follow its length"),
        (b"8=F|453=999999999|448=a|10=0", "at byte 4: tag 453 does not count the 1 entries"),
        (b"8=F|58=\xFF|10=0", "byte 7 of the body is invalid in CCSID 1208"),
    ] {
        assert_holds(&tree(&settings, &body(text)), cause);
    }
    assert_holds(&tree(&settings, &body("8=F|52=20240230-00:00:00|10=0")), "SendingTime=bad");
}

#[test]
fn a_faulty_dictionary_is_refused_with_its_line() {
    let fields = "<fields><field number='1' name='A' type='INT'/></fields>";
    for (text, cause) in [
        ("<fax/>".to_owned(), "starts with `<fix>`"),
        ("<fix>\n<a></fix>".to_owned(), "line 2 of its `text`: it is not well-formed XML"),
        ("<fix><fields>\n<field number='x' name='A' type='INT'/></fields></fix>".to_owned(), "line 2 of its `text`: `x` is no tag"),
        (format!("<fix><header><field name='B'/></header>{fields}</fix>"), "the field `B` is not in `fields`"),
        (format!("<fix><header><group name='A'/></header>{fields}</fix>"), "the group `A` has no member"),
        (
            "<fix><header><component name='C'/></header><components><component name='C'><component name='C'/>\
             </component></components></fix>"
                .to_owned(),
            "the component `C` holds itself",
        ),
    ] {
        assert_holds(&refusal("fix", json!({"text": text})), cause);
    }
}
