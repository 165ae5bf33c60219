//! `trommel grep`

use serde_json::json;

use crate::support::*;

#[test]
fn it_picks_counts_and_exits_as_its_namesake() {
    let picked = trommel(&["grep", "region = 'EU'", PAYMENTS]).exits(0);
    let rest = trommel(&["grep", "-v", "--threads", "2", "region = 'EU'", PAYMENTS]).exits(0);
    assert_eq!(
        [picked.column("id"), rest.column("id")],
        [json!(["pay-1"]), json!(["pay-2", "pay-3", "card-1"])]
    );
    trommel(&["grep", "-c", "region = 'XX'", PAYMENTS]).prints(&["0"]).exits(1);
    trommel(&["grep", "-c", "-amount < 0", PAYMENTS]).prints(&["4"]).exits(0);
    for invert in [&["-c"][..], &["-c", "-v"]] {
        let arguments = [&["grep", "Body.Payment.Amount > 1", BAD_PAYMENTS], invert].concat();
        trommel(&arguments).prints(&["0"]).complains("(2554)").complains("(2551)").exits(2);
    }
}

#[test]
fn what_it_writes_goes_where_the_original_does() {
    let config = "examples-c/data/payments.toml";
    let outcomes = |ran: Ran| ["subscribers", "queues", "replicas"].map(|key| ran.column(key));
    for (file, output) in [(PAYMENTS, "envelopes"), (DUMP, "envelopes"), (DUMP, "dmpmqmsg")] {
        let written = trommel(&["grep", "--output", output, "", file]).exits(0).out;
        let again = piped(&["run", "--config", config, "-"], &written);
        assert_eq!(outcomes(again), outcomes(trommel(&["run", "--config", config, file])));
        assert_eq!(piped(&["grep", "--output", output, "", "-"], &written).out, written);
    }
}

#[test]
fn a_dump_keeps_each_messages_queue_and_says_what_it_cannot_keep() {
    let lines = "{\"queue\":\"A\",\"topic\":\"t\",\"exchange\":\"x\"}\n{}\n{\"queue\":\"B\"}";
    let dump = piped(&["grep", "--output", "dmpmqmsg", "", "-"], lines)
        .complains("cannot hold `exchange`");
    assert_eq!(piped(&["grep", "", "-"], &dump.out).column("queue"), json!(["A", null, "B"]));
    piped(&["grep", "-c", "MQTopicString = 't'", "-"], &dump.out).prints(&["1"]);
}
