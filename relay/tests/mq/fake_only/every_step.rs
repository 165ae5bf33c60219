//! Retained publications and registrations, with a kill or a failure at each step in turn.

use std::collections::BTreeSet;

use crate::commands::{CONTROL, STATE, ask, bodies, command, unasked, verdict};
use crate::rig::*;

/// `strike` starts a relay with its fault, and `has_struck` says whether that has happened.
fn sweep(strike: impl Fn(&Rig, &str, usize) -> Process, has_struck: impl Fn(&Rig) -> bool) {
    let rig = Rig::new();
    let config = format!("{CONTROL}{STATE}[[subscription]]\nid = '@C'\ntopic = 'p/#'");
    let retained = |topic: &str, body| {
        unasked(command(&format!("Command=Publish|Topic={topic}|PubOpt=RetainPub"), body))
    };
    let mut relay = rig.relay(&config);
    rig.put("@IN", [retained("p/early", "early"), retained("p/a", "a0")]);
    rig.take("@C", 2);
    assert_eq!(ask(&rig, "@CONTROL", command("Topic=live|QName=@B", "")), "ok");
    relay.stop();
    let beginning = std::fs::read(rig.path("state")).unwrap();

    for step in 1.. {
        std::fs::write(rig.path("state"), &beginning).unwrap();
        rig.put("@IN", [retained("p/a", "a1"), retained("p/b", "b1"), retained("p/a", "a2")]);
        let commands = ["Topic=p/#|Topic=live|QName=@A", "Command=DeregSub|Topic=live|QName=@B"];
        rig.put("@CONTROL", commands.map(|elements| command(elements, "")));
        let mut relay = strike(&rig, &config, step);
        eventually("the queues to empty", || {
            if relay.has_ended() {
                relay = rig.spawn(&config);
            }
            rig.depth("@IN") + rig.depth("@CONTROL") == 0
        });
        relay.kill();
        let was_struck = has_struck(&rig);
        assert_eq!(
            rig.drain("@REPLIES").iter().map(verdict).collect::<Vec<_>>(),
            ["ok"; 2],
            "{step}"
        );
        assert_eq!(bodies(&rig.drain("@C")), ["a1", "b1", "a2"], "{step}");
        let got = bodies(&rig.drain("@A"));
        let last_of = |topic| got.iter().rfind(|body| body.starts_with(topic)).map(String::as_str);
        assert_eq!(
            ["a", "b", "e"].map(last_of),
            ["a2", "b1", "early"].map(Some),
            "{step}: {got:?}"
        );

        let _relay = rig.relay(&config);
        assert_eq!(ask(&rig, "@IN", command("Command=Publish|Topic=live", "live")), "ok");
        assert_eq!((bodies(&rig.drain("@A")), rig.depth("@B")), (vec!["live".into()], 0), "{step}");
        assert_eq!(ask(&rig, "@CONTROL", command("Topic=p/#|QName=@B", "")), "ok");
        let replayed = BTreeSet::from_iter(bodies(&rig.drain("@B")));
        assert!(replayed.iter().eq(["a2", "b1", "early"]), "{step}: {replayed:?}");
        rig.assert_empty(&["@DEAD", "@BACKOUT"]);
        if !was_struck {
            return assert!(step > 15, "only {step} steps");
        }
    }
}

fn at_each_call(fault: &str) {
    let strike = |rig: &Rig, config: &str, step: usize| {
        rig.admin(&format!("FAIL CALLS('MQGET MQPUT MQCMIT') {fault} SKIP({})", step - 1));
        rig.spawn(config)
    };
    sweep(strike, |rig| {
        let has_struck = rig.admin("DISPLAY FAULTS") == "0";
        rig.admin("FAIL TIMES(0)");
        has_struck
    });
}

fn at_each_write(fault: &str) {
    let folder = tempfile::tempdir().unwrap();
    let faults = Faults::build(folder.path());
    sweep(
        |rig, config, step| faults.relay(&rig.configure(config), fault, step),
        |rig| Faults::has_struck(&rig.path("relay.toml")),
    );
}

#[test]
fn killed_before_a_call() {
    at_each_call("KILL");
}

#[test]
fn killed_after_a_call() {
    at_each_call("KILL AFTER");
}

#[test]
fn disconnected_after_a_call() {
    at_each_call("REASON(2009) AFTER");
}

#[test]
fn killed_before_a_write() {
    at_each_write("kill");
}

#[test]
fn with_a_write_that_fails() {
    at_each_write("fail");
}
