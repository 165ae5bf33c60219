//! DFDL's expressions, variables and asserts.

use proptest::prelude::*;
use serde_json::json;

use crate::dfdl::{annotated, loaded, schema, sequence};
use crate::support::*;

/// Elements to read, and then one that asserts `test`.
fn asserting(test: &str) -> String {
    let assert = format!("<d:assert message='no'><!-- why --><![CDATA[{{ {test} }}]]></d:assert>");
    let members = "<element name='s' type='string'/><element name='n' type='decimal'/>\
                   <element name='h' type='hexBinary'/><element name='o' type='int' minOccurs='0' maxOccurs='3'/>";
    sequence(
        "d:separator=';'",
        &(members.to_owned() + &annotated("name='z' type='string'", &assert)),
    )
}

fn verdict(test: &str) -> String {
    let found = tree(&loaded("", &asserting(test)), &body("Aé-b;2.50;J;1;2;x"));
    found.split_once("`z` ").map_or("holds", |(_, cause)| cause).to_owned()
}

#[test]
fn expressions_have_xpaths_values() {
    for test in [
        "../n eq 2.5 and ../n = '2.500' and ../n != 3 and -../n < 0 and . ge 'w'",
        "1 + 2 * 3 eq 7 and (1 + 2) * 3 eq 9 and 7 idiv 2 eq 3 and -7 mod 2 eq -1 and 1 div 8 eq .125",
        "fn:substring(../s, 2, 2) eq 'é-' and fn:substring(../s, 0, 2) eq 'A' and fn:substring(../s, 4) eq 'b'",
        "fn:string-length(../s) eq 4 and fn:upper-case(../s) eq 'AÉ-B' and fn:lower-case('A') eq 'a'",
        "fn:substring-before(../s, '-') eq 'Aé' and fn:substring-after(../s, '?') eq ''",
        "fn:starts-with(../s, 'Aé') and fn:ends-with(../s, 'b') and fn:not(fn:contains(../s, 'x'))",
        "fn:concat(../n, '''', fn:substring(../s, 1, 1), 1 eq 1) eq \"2.5'Atrue\"",
        "../h eq xs:hexBinary('4a') and xs:string(../h) eq '4A' and xs:int(../n) eq 2 and xs:boolean('1')",
        "fn:count(../o) eq 2 and fn:exists(/t:r/o) and fn:not(fn:empty(../s))",
        "(: only one side is computed :) if (../n gt 2) then fn:true() else 1 idiv 0 eq 0",
        "fn:true() or 1 idiv 0 eq 0",
    ] {
        assert_eq!(verdict(test), "holds", "{test}");
        assert_eq!(verdict(&format!("fn:not({test})")), "fails an assert: no", "{test}");
    }
    for test in ["xs:int(../s) eq 1", "xs:unsignedByte(../n * 200) eq 1", "1 div 0 eq 1"] {
        assert_holds(&verdict(test), "cast or arithmetic fails");
    }
}

#[test]
fn a_faulty_expression_is_refused_with_its_cause() {
    for (test, cause) in [
        ("../n eq ../s".to_owned(), "has a number where a string is needed"),
        ("../n eq 'x'".into(), "has a string, which is not a number"),
        ("../o eq 1".into(), "leads through an array"),
        ("../y eq 1".into(), "does not lead to an earlier element"),
        ("$t:v".into(), "the variable `t:v` is not defined"),
        ("fn:round(1) eq 1".into(), "there is no `fn:round` of 1 arguments"),
        ("if (1 eq 1) then 1".into(), "where `else` should be"),
        ("'a".into(), "not closed"),
        ("(".repeat(100_000), "nests more than 64"),
        ("1".to_owned() + &" + 1".repeat(100_000), "nests more than 64"),
    ] {
        assert_holds(&refusal("dfdl", json!({"text": schema("", &asserting(&test))})), cause);
    }
    assert_eq!(verdict(&["1 eq 2"; 5000].join(" or ")), "fails an assert: no");
}

#[test]
fn a_variable_is_set_back_with_its_branch() {
    let set = |name: &str, value: &str| {
        let start = format!("name='{name}' type='string' d:lengthKind='explicit' d:length='1'");
        annotated(&start, &format!("<d:setVariable ref='t:v' value='{value}'/>"))
    };
    let members = format!(
        "<choice><sequence d:terminator='!'>{}</sequence><sequence/></choice>\
         <element name='a' type='string' d:terminator='{{$t:v}}'/>",
        set("s", "{.}")
    );
    let variable = "<d:defineVariable name='v' defaultValue='; %NL;'/>";
    let settings = loaded(variable, &sequence("", &members));
    for (text, expected) in
        [("x!a;x", "s='x' a='a;'"), ("xax;", "a='xax'"), ("%!a%", "s='%' a='a'")]
    {
        assert_eq!(tree(&settings, &body(text)), expected);
    }
    let doubling =
        set("s", "{fn:concat($t:v, $t:v)}").replace("name='s'", "name='s' maxOccurs='unbounded'");
    let settings = loaded(variable, &sequence("", &doubling));
    assert_holds(&tree(&settings, &body("x".repeat(100))), "more than");
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn arithmetic_is_that_of_whole_numbers(a in -999_i64..999, b in 1_i64..99, c in -9_i64..9) {
        let test = format!("{a} - {b} * {c} + {a} idiv {b} - {a} mod {b} eq {}", a - b * c + a / b - a % b);
        prop_assert_eq!(verdict(&test), "holds");
    }
}
