//! `check`

use crate::support::*;

#[test]
fn says_which_dialect_was_chosen() {
    trommel(&["check", "region = 'EU'"]).exits(0).prints(&["dialect sql92: ok"]);
    trommel(&["check", "Body.Order.Id = 'A'"]).exits(0).prints(&["dialect esql: ok"]);
    trommel(&["check", "--dialect", "ESQL", "region = 'EU'"])
        .exits(0)
        .prints(&["dialect esql: ok"]);
}

#[test]
fn an_error_exits_with_2_and_a_warning_with_0() {
    trommel(&["check", "qty == 5"]).exits(2).shows("^^").shows("MQRC_SELECTOR_SYNTAX_ERROR (2459)");
    trommel(&["check", "Body.Mail.ship-to = 5"]).exits(0).shows("^").shows("warning");
    trommel(&["check"]).exits(2).complains("no selector");
    trommel(&["check", "a = 1", "--config", DESKS]).exits(0).prints(&["dialect sql92: ok"]);
}

#[test]
fn a_sample_shows_what_a_path_misses_and_each_warning_comes_once() {
    let check = |selector: &str, samples: &[&str]| {
        trommel(&[&["check", selector], samples].concat()).exits(0)
    };
    check("Body.Document.Id = 'A'", &[]).prints(&["dialect esql: ok"]);
    check("Body.Document.Id = 'A'", &["--sample", TRANSFER, "--sample", TRANSFER])
        .shows("*:Document")
        .shows("ok, with 1 warning\n");
}

#[test]
fn lists_all_that_is_wrong_with_a_configuration() {
    trommel(&["check", "--config", DESKS]).exits(0).prints(&[&format!("{DESKS}: ok")]);
    let check = |config: &str| piped(&["check", "--config", "-"], config);
    check("[messages]\ndefault_domian = 'xml'\n")
        .exits(2)
        .shows("line 2")
        .shows("did you mean `default_domain`");
    let subscription = |id: &str, selector: &str| {
        format!("[[subscription]]\nid = '{id}'\nselector = '{selector}'\n")
    };
    let config =
        [subscription("a", "x == 1"), subscription("b", "y = ("), subscription("c", "z = NULL")]
            .concat();
    check(&format!("[content_filtering]\nenabled = true\n{config}"))
        .exits(2)
        .shows("^^")
        .shows("line 6")
        .shows("stdin: 3 errors");
    let nested = "[[topic]]\nname = 'A'\nstring = 'a'\ncluster = 'EAST'\nproxy_sub = 'force'\n\
                  [[topic]]\nname = 'B'\nstring = 'a/b'\ncluster = 'WEST'\n";
    check(nested).exits(0).shows("AMQ5").shows("ok, with 1 warning");
}

#[test]
fn every_command_shows_a_selectors_warnings_and_equal_ones_once() {
    let selector = "InputRoot.XMLNSC.Trip.Leg IS NULL";
    trommel(&["eval", selector, TRANSFER]).prints(&["true"]).complains("write Root").exits(0);
    let case = format!(r#"{{"selector":"{selector}","expect":true}}"#);
    piped(&["test", "-"], case).complains("[input-root]").exits(0);

    let line = |n| format!("{{\"id\":\"s{n}\",\"selector\":\"{selector}\"}}\n");
    let folder = Folder::new();
    let file = folder.file("all.jsonl", (0..200).map(line).collect::<String>());
    let matched = trommel(&["match", "--subscriptions", &file, TRANSFER]).exits(0);
    trommel(&["check", "--config", &file]).exits(2).shows("write Root");
    let config =
        "allow = ['input-root']\ninclude = ['all.jsonl']\ncontent_filtering.enabled = true";
    let config = folder.file("c.toml", config);
    let ran = trommel(&["run", "--config", &config, TRANSFER]).exits(0);
    for shown in [matched.err, ran.err, trommel(&["check", "--config", &config]).out] {
        assert_eq!(shown.matches("[input-root]").count(), 1, "{shown}");
        assert!(shown.contains("and 199 more: subscription `s1`, "), "{shown}");
    }
}

#[cfg(feature = "relay")]
mod as_the_relay_does {
    use super::*;

    const RELAY: &str =
        "priority = {}\n[relay]\nurl = 'amqp://127.0.0.1:1'\ninput = [{ queue = 'IN' }]\n";

    #[test]
    fn what_the_relay_refuses_is_refused_for_the_same_cause() {
        let and = |rest: &str| format!("{RELAY}{rest}");
        for (config, cause) in [
            (RELAY.replace("input", "#"), "add a [[relay.input]]"),
            (RELAY.replace("'IN'", "'IN', exchange = 'X'"), "no [[exchange]] is named `X`"),
            (RELAY.replace("priority", "#"), "no definition can take"),
            (RELAY.replace("amqp:", "http:"), "amqp:// or amqps://"),
            (and("password_env = 'TROMMEL_UNSET'"), "TROMMEL_UNSET is not set"),
            (and("ca_file = 'ca.pem'").replace("amqp:", "amqps:"), "ca.pem`: No such file"),
            (and("[node]\nname = 'A'\nparent = 'B'"), "remove `parent`"),
            (
                and("[[topic]]\nname = 'T'\nstring = 't'\ncluster = 'C'\nproxy_sub = 'force'"),
                "need a `name` in [node]",
            ),
            (and("[durable]\nstate_file = 'absent/state'"), "absent/state"),
            (and("[durable]\nstate_file = 'c.toml'"), "c.toml"),
            (and("[[subscription]]\nid = 's'\nselector = 'a = 1 AND a = 2'"), "can never be true"),
        ] {
            let folder = Folder::new();
            let path = folder.file("c.toml", &config);
            trommel(&["check", "--config", &path]).exits(2).shows(cause);
            trommel(&["relay", "--config", &path]).exits(2).complains(cause);
        }
    }

    #[test]
    fn a_running_relays_state_file_is_no_fault_and_none_is_made() {
        let folder = Folder::new();
        let path = folder.file("c.toml", format!("{RELAY}[durable]\nstate_file = 'state'"));
        trommel(&["check", "--config", &path]).exits(0);
        assert!(!std::fs::exists(folder.path("state")).unwrap());
        let _running = trommel_relay::Relay::open(&path).unwrap();
        trommel(&["check", "--config", &path]).exits(0);
    }
}
