//! Errors, warnings, explanations and paths.

use std::ops::ControlFlow;

use trommel_selector::{Settings, paths};

use super::*;

const XML: &str = r#"{"properties":{"qty":"5","none":null},"body":"<Order id='1'><Qty>many</Qty><Line><Sku>a</Sku></Line><Line><Sku>b</Sku></Line><x:N xmlns:x='urn:x'>1</x:N></Order>"}"#;
const JSON: &str =
    r#"{"domain":"json","body":"{\"tags\":[\"a\",\"b\"],\"lines\":[{\"n\":1}],\"a-b\":null}"}"#;

fn explain(text: &str, envelope: &str) -> trommel_selector::Explanation {
    Selector::compile(text).unwrap().explain(&message(envelope), &Settings::default())
}

#[test]
fn syntax_errors_have_a_place_and_a_hint() {
    for (text, column, hint) in [
        ("a == 1", 3, "write `=`"),
        ("Body.a != 1", 8, "write `<>`"),
        ("a = 1 && b = 2", 7, "write `AND`"),
        ("a = “x”", 5, "straight single quotes"),
        ("UPER(Body.a) = 'A'", 1, "did you mean UPPER?"),
        ("SUBSTRING(a, 1, 2) = 'A'", 12, "SUBSTRING(a FROM b [FOR c])"),
        ("Body.O.ship-from = 'x'", 13, "hyphen"),
        ("Body.O.ship-to[1] = 'x'", 13, "hyphen"),
        ("FOR ANY Body.O.order-line[] AS L (L.q > 1)", 9, "hyphen"),
        ("body.Line[2] = 1", 1, "did you mean `Body`?"),
    ] {
        let error = Selector::compile(text).unwrap_err();
        assert_eq!(
            (error.reason().code(), error.line(), error.column()),
            (2459, 1, column),
            "{text}: {error}"
        );
        assert!(error.hint().is_some_and(|found| found.contains(hint)), "{text}: {error}");
    }
    let text = "größe = 1 AND\n\t色 = \"EU\"";
    let error =
        Selector::compile_with(text, &CompileOptions::new().dialect(Dialect::Sql92)).unwrap_err();
    assert!(
        error
            .render(text)
            .ends_with("2 |  色 = \"EU\"\n  |       ^^^^\n  = hint: put text in single quotes\n"),
        "{}",
        error.render(text)
    );
}

#[test]
fn a_refusal_says_what_to_write_instead() {
    for (text, advice) in [
        ("LASTMOVE(Body.Trip.Leg)", "EXISTS(path[])"),
        ("ASBITSTREAM(Body) = X'00'", "Root.BLOB.BLOB"),
        ("EVAL('a = 1')", "write the expression itself"),
        ("RAND() > 0.5", "repeat"),
        ("RETURN Body.a = 1;", "give only the condition"),
        ("IF Body.a = 1 THEN", "give only the condition"),
        ("common.IsValid(Body.a)", "routine"),
        ("FIELDNAME(InputRoot.XMLNSC.a) = 'a'", "write Root"),
        (
            "Root.MQMD.CorrelId = 0x414D51204141414141414141414141414141414141414141",
            "double quotes",
        ),
    ] {
        let shown = Selector::compile(text).expect_err(text).render(text);
        assert!(shown.contains(advice), "{shown}");
    }
}

#[test]
fn mqs_names_and_forms_have_their_values() {
    let message = message(
        r#"{"md":{"MsgType":1,"Priority":4,"CorrelId":"6C6F","PutDate":"20250317","PutTime":"10203040"},
        "properties":{"mqps.Ret":true,"mqps.Sud":"x","mqps.Pbl":8},"body":"<a>1</a>"}"#,
    );
    for text in [
        "JMSCorrelationID = 'ID:6C6F' AND JMSCorrelationID IN ('ID:6c6f00', 'other')",
        "JMS_IBM_MQMD_Priority = 4 AND MQIsRetained AND MQSubUserData = 'x' AND MQPubLevel = 8",
        "Body.a = 1 AND Root.MQMD.MsgType = MQMT_REQUEST",
        "Body.a = 1 AND Root.MQMD.PutDate = '20250317' AND Root.MQMD.PutTime > '10000000'",
        "Root.MQMD.PutDate BETWEEN '20250101' AND '20251231'",
        "SIGN(2.5) / 2 = 0.5",
        "CASE JMSCorrelationID WHEN 'ID:6C6F' THEN TRUE ELSE FALSE END",
        "COALESCE(JMSCorrelationID, '') = 'ID:6C6F'",
        "CASE Root.MQMD.PutDate WHEN '20250317' THEN TRUE ELSE FALSE END",
        "SUBSTRING(Root.MQMD.PutDate FROM 1 FOR 4) = '2025' AND LEFT(Root.MQMD.PutTime, 2) = '10'",
    ] {
        assert_eq!(outcome(&Selector::compile(text).unwrap(), &message), "true", "{text}");
    }
}

#[test]
fn an_index_keeps_the_readings_of_one_field_apart() {
    let tests = [
        "JMSCorrelationID = 'loan'",
        "JMSCorrelationID = 'ID:6C6F616E'",
        "JMSCorrelationID IN ('loan', 'ID:FF')",
        "JMSCorrelationID = 'ID:6C6F616E' AND JMSCorrelationID = 'loan'",
        "Root.MQMD.PutDate = ''",
        "Root.MQMD.PutDate <= '20259999'",
        "Root.MQMD.PutDate = '2025-03-17' AND Body.a = 1",
        "Root.MQMD.PutDate = '20250317' AND Body.a = 1",
        "Root.MQMD.PutTime < '24000000'",
        "Root.MQMD.PutTime <> '' AND Body.a = 1",
    ];
    let (selectors, mut scratch) =
        (tests.map(|text| Selector::compile(text).unwrap()), Scratch::new());
    assert_eq!(selectors[3].warnings(), []);
    let set = SelectorSet::new();
    set.add_all(selectors.iter().cloned().zip(0..));
    for md in [r#""CorrelId":"6c6f616e""#, r#""PutDate":"20250317","PutTime":"10203040""#] {
        let message = message(&format!(
            r#"{{"md":{{{md}}},"properties":{{"jms.Cid":"loan"}},"body":"<a>1</a>"}}"#
        ));
        let is_true =
            |at: &u64| selectors[*at as usize].evaluate(&message, &mut scratch) == Ok(Truth::True);
        let expected: Vec<u64> = (0..tests.len() as u64).filter(is_true).collect();
        assert!(
            set.matches(&message, &mut scratch)
                .matched()
                .iter()
                .map(|it| it.user_data())
                .eq(expected)
        );
    }
}

#[test]
fn the_dialect_is_chosen_as_ibm_mq_does() {
    for (text, dialect) in [
        ("Root.MQMD.Priority > 4", Dialect::Sql92),
        ("Properties.X = 1", Dialect::Sql92),
        ("Body.A > 3", Dialect::Esql),
        ("UPPER(a) = 'A'", Dialect::Esql),
    ] {
        assert_eq!(Selector::compile(text).unwrap().dialect(), dialect, "{text}");
    }
}

#[test]
fn pasted_quotes_change_neither_the_dialect_nor_the_answer() {
    let message = message(r#"{"properties":{"n":"x","region":"EU"}}"#);
    let [typed, pasted] = ["NOT n = 7 AND region = 'EU'", "NOT n = 7 AND region = ‘EU’"]
        .map(|text| text.parse::<Selector>().unwrap());
    assert_eq!(pasted.dialect(), Dialect::Sql92);
    assert_eq!(outcome(&pasted, &message), outcome(&typed, &message));
}

#[test]
fn likely_mistakes_are_warned_of() {
    for (text, code) in [
        ("Body.Order.ship-to = 'x' AND a = 1", "hyphenated-name"),
        ("InputRoot.XMLNSC.A = 'x'", "input-root"),
        ("a = 1 AND Body.A = NULL", "null-comparison"),
        ("a = 1 AND a = 2", "never-true"),
        ("b = 1 OR (a > 5 AND a < 3)", "never-true"),
        ("a IS NULL AND a = 'x'", "never-true"),
        ("a BETWEEN 9 AND 1", "never-true"),
        ("UPPER(a) = 'x'", "never-true"),
        ("Root.MQMD.Prioirty = 1", "never-true"),
        ("Body.Order.Qty > '5'", "text-comparison"),
        ("a = 1 AND region = \"EU\"", "double-quoted-string"),
        ("Body.A = ‘J'", "typographic-quote"),
        ("Body.p:Doc = 1", "undeclared-prefix"),
        ("Body.Order.line-1 = 5", "hyphenated-name"),
        ("a = 1 AND \"EU\" = region", "double-quoted-string"),
        ("a = 1 AND STARTSWITH(Body.a, \"E U\")", "double-quoted-string"),
        ("JMSDeliveryMode = 2", "never-true"),
        ("JMSPriority = '4'", "never-true"),
        ("Root.MQMD.CorrelId = X'AB'", "never-true"),
        ("Properties.region = 'EU' AND Body.a = 1", "never-true"),
        ("JMSCorrelationId = 'x'", "unknown-jms-name"),
        ("a = 1 AND a = 'x'", "never-true"),
        ("JMSDeliveryMode = 'persistent'", "never-true"),
        ("JMSMessageID = '414d51'", "never-true"),
        ("JMSMessageID = 'ID:1234'", "short-id"),
        ("JMSMessageID LIKE 'ID:414D%'", "never-true"),
        ("Environment.Variables.mode = 'x'", "flow-name"),
        ("Body.a = 3 AND InputLocalEnvironment.mode = 'x'", "flow-name"),
        ("LocalEnvironment.File.Record > 1", "flow-name"),
        ("CAST(Root.MQMD.CorrelId AS CHARACTER) = 'HDR'", "blob-cast"),
        ("a = 1 AND kind = MQMT_REQUEST", "mq-constant"),
        ("Body.a = 1 AND Root.MQMD.MsgType = MQMT_REQEST", "mq-constant"),
        ("a = 1 AND CAST(Root.BLOB.BLOB AS CHARACTER) LIKE 'HDR%'", "blob-cast"),
    ] {
        let codes: Vec<_> = Selector::compile(text)
            .unwrap()
            .warnings()
            .iter()
            .map(|warning| warning.code())
            .collect();
        assert_eq!(codes, [code], "{text}");
    }
    for text in [
        "",
        "a > 1 AND a < 5 AND b <> 'x'",
        "a = 1 AND a - b > 0",
        "FOR ANY Body.L[] AS L (L.S = 'a' AND L.N > 1)",
        "\"a-b\" = 'x'",
        "Properties.Topic = 'a' AND Body.a = 1 AND JMSDeliveryMode = 'PERSISTENT'",
        "a = 1 AND FOR ANY Body.Data.a.Item[] AS x (x.q > x.r)",
    ] {
        assert_eq!(Selector::compile(text).unwrap().warnings(), [], "{text}");
    }
}

#[test]
fn a_star_is_said_to_take_the_first_child() {
    let text = explain("Body.Order.*.Sku = 'a'", XML).to_string();
    assert!(
        text.contains("`*` takes only the first of 5 children; to test each, write FOR ANY"),
        "{text}"
    );
}

#[test]
fn spelling_and_order_make_no_other_selector() {
    let normal_form = |text| Selector::compile(text).unwrap().normal_form();
    for (one, other, is_same) in [
        ("a = 1 AND (b > 2 AND c)", "c and 2 < usr.b AND (1=a)", true),
        ("a IN ('x', 'y') OR NOT b", "NOT (b) OR a in ('y','x','y')", true),
        (
            "FOR ANY Body.L[] AS X (X.a = 1 AND X.b = 2)",
            "FOR ANY Body.L[] AS Y (Y.b = 2 AND Y.a = 1)",
            true,
        ),
        ("a < b", "b < a", false),
        ("a IN ('x')", "a NOT IN ('x')", false),
        ("a AND (b OR c)", "(a AND b) OR c", false),
        ("a = 'x'", "a = 'X'", false),
        ("FOR ANY Body.L[] AS X (X.a = 1)", "FOR ALL Body.L[] AS X (X.a = 1)", false),
    ] {
        assert_eq!(normal_form(one) == normal_form(other), is_same, "{one} | {other}");
    }
}

#[test]
fn a_sample_shows_what_is_missing_or_repeated() {
    let codes = |text: &str| -> Vec<_> {
        Selector::compile(text)
            .unwrap()
            .warnings_for(&message(XML), &Settings::default())
            .iter()
            .map(|warning| warning.code())
            .collect()
    };
    assert_eq!(
        codes("Body.Order.Line.Sku = 'b' AND Body.Order.Qtty = 1"),
        ["repeated-in-sample", "missing-in-sample"]
    );
    assert_eq!(
        codes("FOR ANY Body.Order.Line[] AS L (L.Sku = 'b' OR L.Skew = 'b')"),
        ["missing-in-sample"]
    );
}

#[test]
fn explanations_say_where_a_path_stopped() {
    for (text, envelope, advice) in [
        ("Body.Order.N = 1", XML, "N is in namespace urn:x; write *:N"),
        ("Body.Order.qty = 1", XML, "did you mean Qty?"),
        ("Body.Qty = 1", XML, "did you mean Body.Order.Qty?"),
        ("Body.Order.Line[3].Sku = 'a'", XML, "it has only 2 named Line"),
        ("Body.Order.Line.Sku = 'b'", XML, "only the first of 2 is read at Body.Order.Line"),
        ("Root.JSON.Data.a = 1", XML, "it is under Root.XMLNSC"),
        ("Sku = 'a'", XML, "write Body.Order.Line.Sku"),
        ("FOR ANY Body.Order.Line[] AS L (L.Sku = 'c')", XML, "L.Sku is 'b' (CHARACTER)"),
        ("Body.Data.lines.n = 1", JSON, "array members are named Item"),
        ("Body.Data.tags[2] = 'b'", JSON, "array members are named Item"),
        ("'a' IN (Body.Data.tags[])", JSON, "write Body.Data.tags.Item[]"),
        ("Body.tags.Item = 'a'", JSON, "did you mean Body.Data.tags?"),
    ] {
        let explanation = explain(text, envelope).to_string();
        assert!(explanation.contains(advice), "{text}:\n{explanation}");
    }
}

#[test]
fn explanations_tell_the_causes_apart() {
    for (text, cause) in [
        ("gone = 1", "absent"),
        ("none = 1", "null"),
        ("qty = 5", "wrong-type"),
        ("Body.Order.Qty = 5", "failed-cast"),
    ] {
        let json: serde_json::Value = serde_json::from_str(&explain(text, XML).to_json()).unwrap();
        assert_eq!(json["clauses"][0]["cause"], cause, "{json}");
    }
    let json = serde_json::to_value(explain("qty = 'x' AND Body.Order.id = 1", XML)).unwrap();
    assert_eq!(
        (&json["result"], &json["clauses"][2]["result"], &json["clauses"][2]["reached"]),
        (&"false".into(), &"true".into(), &false.into())
    );
    assert!(
        !explain("a = 'x'", r#"{"properties":{"a":"\u001b[2J\n"}}"#).to_string().contains('\u{1b}')
    );
}

pub fn assert_paths_can_be_pasted(message: &Message<'_>) {
    let (mut scratch, mut count) = (Scratch::new(), 0);
    let visit = |path: &str, value: &str| {
        let test = if value == "NULL" { "IS NULL".into() } else { format!("= {value}") };
        assert!(!value.contains(char::is_control));
        assert_eq!(
            compile(Dialect::Esql, &format!("{path} {test}")).evaluate(message, &mut scratch),
            Ok(Truth::True),
            "{path} {test}"
        );
        count += 1;
        ControlFlow::Continue(())
    };
    paths(message, &Settings::default(), visit).unwrap();
    assert!(count > 50);
}

#[test]
fn every_listed_path_reads_its_value() {
    let namesakes = r#"{"properties":{"Body":1,"not":2,"a b":3},"body":"<a xmlns:p='u' b='1' p:b='2'><b>3</b><p:b>4</p:b><b>5</b><p>it's</p><q>\n\tx'\n</q></a>"}"#;
    for envelope in [XML, JSON, namesakes] {
        assert_paths_can_be_pasted(&message(envelope));
    }
}

#[test]
fn a_test_for_presence_needs_no_value_in_the_sample() {
    for (text, count) in [
        ("FIELDTYPE(Body.Order) IS NOT NULL", 0),
        ("EXISTS(SELECT o.Line[1] FROM Body.Order[] AS o)", 0),
        ("Body.Order = 'x'", 1),
    ] {
        let warnings =
            Selector::compile(text).unwrap().warnings_for(&message(XML), &Settings::default());
        assert_eq!(warnings.len(), count, "{text}: {warnings:?}");
    }
}

#[test]
fn a_domain_after_body_is_pointed_out() {
    let text = explain("Body.XMLNSC.Order.Qty = 1", XML).to_string();
    assert!(text.contains("Body already is Root.XMLNSC"), "{text}");
}
