//! `bench`

use crate::support::*;

#[test]
fn prints_one_line_of_figures_with_the_matches_of_one_pass() {
    for threads in ["1", "2"] {
        let call = [
            "bench",
            "--subscriptions",
            SUBSCRIPTIONS,
            "--messages",
            PAYMENTS,
            "--seconds",
            "0.05",
            "--threads",
            threads,
        ];
        let [figures] = &trommel(&call).exits(0).json_lines()[..] else { panic!("not one line") };
        assert_eq!(figures["matches"], 9);
        let measured = ["messages_per_second", "load_seconds"]
            .into_iter()
            .chain(cfg!(target_os = "linux").then_some("peak_rss_mb"));
        for key in measured {
            assert!(figures[key].as_f64().unwrap() > 0.0, "{key}");
        }
    }
}

#[test]
fn failed_messages_and_bad_calls_are_reported() {
    let bench = |messages, seconds| {
        trommel(&["bench", "--subscriptions", SUBSCRIPTIONS, "--messages", messages, seconds])
    };
    bench(BAD_PAYMENTS, "--seconds=0").exits(1).shows("\"matches\":0").complains("(2554)");
    bench("-", "--seconds=0").exits(2).complains("no message to time");
    bench(PAYMENTS, "--seconds=-1").exits(2).complains("number of seconds");
}

#[test]
fn a_configuration_is_timed_and_its_puts_are_counted() {
    let config = "examples-c/data/payments.toml";
    let lines = trommel(&["run", "--config", config, PAYMENTS]).json_lines();
    let puts: usize = lines.iter().map(|line| line["puts"].as_array().unwrap().len()).sum();
    let call = ["bench", "--messages", PAYMENTS, "--seconds=0", "--config", config];
    assert!(puts > 0 && trommel(&call).exits(0).json_lines()[0]["matches"] == puts);
    trommel(&call[..4]).exits(2).complains("--subscriptions");
    let both = [&call[..], &["--subscriptions", SUBSCRIPTIONS]].concat();
    trommel(&both).exits(2).complains("cannot be used with");
}
