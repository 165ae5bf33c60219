//! Limits, a small stack, and the steady state.

use serde_json::json;
use trommel_selector::{Scratch, Selector, SelectorSet};

use crate::dfdl::{schema, sequence};
use crate::support::*;

fn on_a_small_stack(run: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn the_deepest_models_fit_a_small_stack() {
    on_a_small_stack(|| {
        let levels: String = (1..49).map(|level| format!("{level:02} G{level}.\n")).collect();
        let text = levels + "49 N PIC 9. 49 T PIC X OCCURS 2 DEPENDING N. 88 C VALUE 'a'.";
        let mut settings = load("copybook", json!({"text": text}));
        assert_holds(&tree(&settings, &body("1a")), "G48.T.C=TRUE");
        settings.read.limits.depth = 49;
        assert_holds(&tree(&settings, &body("1a")), "limit `depth`");

        let open = "<element name='e' minOccurs='0'><complexType><choice d:initiator='('>";
        let deep = |depth| {
            let members = nested(
                open,
                "<element name='a' type='int'/>",
                "</choice></complexType></element>",
                depth,
            );
            json!({"text": schema("", &sequence("", &members))})
        };
        assert_holds(&tree(&load("dfdl", deep(99)), &body("(".repeat(99) + "5")), "e.e.a=5");
        assert_holds(&refusal("dfdl", deep(100)), "nests more than 200");
        assert_holds(&refusal("dfdl", deep(100_000)), "nest more than 1000");

        let groups = nested("<group name='A'>", "<field name='B'/>", "</group>", 32);
        let fields =
            "<field number='1' name='A' type='INT'/><field number='2' name='B' type='INT'/>";
        let dictionary = format!("<fix><header>{groups}</header><fields>{fields}</fields></fix>");
        let message = body(format!("8=F|{}2=7|10=0", "1=1|".repeat(32)));
        assert_holds(&tree(&load("fix", json!({"text": dictionary})), &message), "A.A.B=7");

        let braces = format!("{{1:F01AAAADEFFAXXX0000000000}}{}", nested("{3:", "", "}", 100_000));
        assert_holds(&tree(&load("swift-mt", json!({})), &body(braces)), "Block3.F3=");
    });
}

#[test]
fn backtracking_and_counts_are_bounded() {
    // Each level tries all below it twice.
    let level = |n: usize| {
        format!(
            "<group name='g{n}'><choice><group ref='t:g{0}'/><group ref='t:g{0}'/></choice></group>",
            n + 1
        )
    };
    let groups = |depth| {
        (0..depth).map(level).collect::<String>()
            + &format!(
                "<group name='g{depth}'><sequence><element name='a' type='int' d:terminator=';'/></sequence></group>"
            )
    };
    let doubling = |depth| json!({"text": schema("", &(sequence("", "<group ref='t:g0'/>") + &groups(depth)))});
    assert_holds(&tree(&load("dfdl", doubling(13)), &body("1".repeat(10_000))), "limit `steps`");
    assert_holds(&refusal("dfdl", doubling(60)), "more than 250,000 terms");

    let counted = "<element name='n' type='long'/><element name='e' type='string' maxOccurs='unbounded' \
                   d:occursCountKind='expression' d:occursCount='{../n}'/>";
    let settings = load("dfdl", json!({"text": schema("", &sequence("", counted))}));
    assert_holds(&outcome("Body.r.n = 1", &settings, &body("999999999999")), "limit `steps`");

    let empty_tables = "01 R. 05 N PIC 9(9). 05 M PIC 9. 05 G OCCURS 99999999 DEPENDING N. \
                        09 T PIC X OCCURS 1 DEPENDING M.";
    let settings = load("copybook", json!({"text": empty_tables}));
    assert_holds(&outcome("Body.R.M = 0", &settings, &body("0150000000")), "limit `steps`");

    let empty_rows = "01 R. 05 N PIC 9. 05 G OCCURS 999999999. 09 T PIC X OCCURS 1 DEPENDING N.";
    for (kind, keys, text) in [
        ("copybook", json!({"text": empty_rows}), "0".to_owned()),
        ("delimited", json!({"header": true}), ",".repeat(5000)),
        ("swift-mt", json!({}), format!(":20:{}", "a\n".repeat(5000))),
    ] {
        let mut settings = load(kind, keys);
        settings.read.limits.nodes = 1000;
        assert_holds(&tree(&settings, &body(text)), "limit `nodes`");
    }
}

#[test]
fn a_steady_state_allocates_nothing() {
    let record = "01 R. 05 A PIC XX. 88 C VALUE 'AB'. 05 N PIC 9. 05 P PIC S9V9 COMP-3 OCCURS 2 DEPENDING N.";
    let members = "<element name='a' type='decimal'/><element name='b' type='double'/><element name='c' type='string'/>";
    for (kind, mut keys, mut message, selector) in [
        (
            "copybook",
            json!({"text": record}),
            body_in(37, 785, b"\xC1\xC2\xF1\x01\x5C"),
            "Body.R.A = 'AB' AND Body.R.A.C AND Body.R.P = 1.5",
        ),
        (
            "delimited",
            json!({"decimal_separator": ",", "header": true, "columns": [{"name": "a", "type": "decimal"}]}),
            body("a\n\"1,5\",\"\"\"\""),
            "Body.m.record.a = 1.5 AND Body.m.record.field2 = '\"'",
        ),
        (
            "swift-mt",
            json!({}),
            body(":20:A\r\nB\r\n:32A:240229EUR1,5"),
            "Body.MT.Block4.F32A.Amount = 1.5",
        ),
        (
            "fix",
            json!({}),
            body("8=F|453=1|448=é|44=1.5|9001=x|10=0"),
            "Body.FIX.T44 = 1.5 AND Body.FIX.T9001 = 'x'",
        ),
        (
            "dfdl",
            json!({"text": schema("", &sequence("d:separator=';'", members))}),
            body("1.5;2e1;x"),
            "Body.r.a = 1.5 AND Body.r.b = 20",
        ),
    ] {
        keys["topics"] = json!(["a/#"]);
        let (settings, mut scratch) = (load(kind, keys), Scratch::new());
        let (selector, set) =
            (Selector::compile(selector).unwrap(), SelectorSet::with_settings(settings.clone()));
        set.add_all((0..8).map(|_| (selector.clone(), 0)));
        message =
            trommel_message::Message::from_mq(message.md().clone(), message.buffer().to_vec());
        message.set_topic("a/b");
        let mut run = || {
            assert_eq!(set.matches(&message, &mut scratch).matched().len(), 8, "{kind}");
            assert!(selector.evaluate_with(&message, &settings, &mut scratch).unwrap().is_true());
        };
        (0..2).for_each(|_| run());
        assert_eq!(allocation_counter::measure(run).count_total, 0, "{kind}");
    }
}
