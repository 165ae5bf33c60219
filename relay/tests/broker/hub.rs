//! The manual's hub, while its list is replaced.

use std::collections::BTreeSet;

use crate::support::*;

/// Each list has one of the two accounts that the payments pay in turn.
const ACCOUNTS: [&str; 2] = ["XX01", "XX02"];
const WITNESSES: [&str; 2] = ["SAW.FIRST", "SAW.SECOND"];

fn payment(number: usize) -> Letter {
    let account = ACCOUNTS[number % 2];
    let body = match number % 3 {
        0 => format!("{{1:F01EXAMDEFFAXXX0000000000}}{{4:\n:20:A\n:59:/{account}\nNAME\n-}}"),
        1 => format!("TR01T0000001{account:34}\0\0\0\0\0\0\x1C"),
        _ => format!(
            "<Document><FIToFICstmrCdtTrf><CdtTrfTxInf><CdtrAcct><Id><IBAN>{account}</IBAN></Id>\
             </CdtrAcct></CdtTrfTxInf></FIToFICstmrCdtTrf></Document>"
        ),
    };
    Letter::new(number, body)
}

#[test]
fn each_payment_is_judged_wholly_by_the_old_list_or_the_new() {
    let rig = Rig::new();
    let read =
        |name| std::fs::read_to_string(root().join("examples-c/data/hub").join(name)).unwrap();
    rig.write("transfer.cpy", &read("transfer.cpy"));
    // These rules show which list a message has met, apart from the router.
    let witness = |at: usize| {
        format!(
            "[[replication]]\nsource = 'PAYMENTS.IN'\ntargets = ['{}']\nselector = \"'{}' IN $watched\"\n",
            WITNESSES[at], ACCOUNTS[at]
        )
    };
    rig.write("formats.toml", &(read("formats.toml") + &witness(0) + &witness(1)));
    let others: String = (0..20_000).map(|number| format!("YY{number}\n")).collect();
    let watch = |at: usize| rig.write("watched.csv", &format!("iban\n{}\n{others}", ACCOUNTS[at]));
    watch(0);
    let relay = format!(
        "[relay]\nurl = '{}'\ndeclare = true\nmetrics_port = 0\ninput = [{{queue = 'PAYMENTS.IN'}}]",
        rig.url()
    );
    let mut relay =
        Process::spawn(&rig.write("hub.toml", &(read("hub.toml") + &relay)), &[]).ready();

    let sent = rig.while_sending("PAYMENTS.IN", 0, payment, || {
        for turn in 1..=10 {
            relay.await_finished(relay.finished() + 30);
            watch(turn % 2);
            relay.reload();
        }
        rig.write("watched.csv", "");
        relay.signal("HUP");
        relay.await_log("it has no entries", 1);
        relay.await_finished(relay.finished() + 30);
    });
    relay.await_finished(sent);
    assert!(!relay.log().contains("XX0") && relay.log().matches("is replaced").count() == 10);
    relay.stop();

    let numbers = |queues: &[&str]| {
        let number = |letter: Letter| {
            let number = letter.id().parse().unwrap();
            assert_eq!(letter.body, payment(number).body);
            number
        };
        let letters = queues.iter().flat_map(|queue| rig.client.drain(queue));
        let mut all: Vec<usize> = letters.map(number).collect();
        all.sort_unstable();
        all
    };
    let [first, second] = WITNESSES.map(|queue| numbers(&[queue]));
    assert!(!first.is_empty() && !second.is_empty());
    let (mut witnessed, all) = ([&first[..], &second].concat(), Vec::from_iter(0..sent));
    witnessed.sort_unstable();
    assert_eq!([&witnessed, &numbers(&["AUDIT"])], [&all; 2]);
    let first = BTreeSet::from_iter(first);
    let (held, paid): (Vec<usize>, Vec<usize>) =
        all.iter().partition(|it| first.contains(it) == (*it % 2 == 0));
    assert_eq!([numbers(&["HOLD"]), numbers(&["CORE", "NEXT.DAY"])], [held, paid]);
    assert_eq!(rig.client.depth("REPAIR"), 0);
}
