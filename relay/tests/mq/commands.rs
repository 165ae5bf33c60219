//! Subscribers and publishers that use `psc` commands.

use libmqm_sys as mq;

use crate::rig::*;

pub const CONTROL: &str =
    "control_queue = '@CONTROL'\ncontrol_destinations = ['@?', '@SMALL', '@NONE']\n";
pub const STATE: &str = "[durable]\nstate_file = 'state'\n";

/// A request. `elements` are as in `Command=RegSub|Topic=a`.
pub fn command(elements: &str, body: &str) -> Letter {
    let pairs = elements.split('|').map(|pair| pair.split_once('=').unwrap());
    let named: Vec<_> = pairs.map(|(name, text)| (format!("psc.{name}"), text)).collect();
    let properties: Vec<_> = named.iter().map(|(name, text)| (name.as_str(), *text)).collect();
    changed(with_header(&properties, letter(body)), |md| {
        md.set_msg_type(mq::MQMT_REQUEST);
        md.set_reply_to_q(full("@REPLIES")).unwrap();
    })
}

pub fn unasked(letter: Letter) -> Letter {
    changed(letter, |md| md.set_msg_type(mq::MQMT_DATAGRAM))
}

/// Its completion and any reason.
pub fn verdict(reply: &Letter) -> String {
    let text = String::from_utf8_lossy(&reply.1);
    let element = |name| text.split_once(&format!("<{name}>"))?.1.split('<').next();
    ["Completion", "Reason"].into_iter().filter_map(element).collect::<Vec<_>>().join(" ")
}

/// Without their headers.
pub fn bodies(letters: &[Letter]) -> Vec<String> {
    let body = |(md, buffer): &Letter| {
        let (mut format, mut rest) = (md.format(), &buffer[..]);
        while format.starts_with(b"MQHRF2") {
            (format, rest) = (
                &rest[20..28],
                &rest[i32::from_ne_bytes(*rest[8..].first_chunk().unwrap()) as usize..],
            );
        }
        String::from_utf8_lossy(rest).into()
    };
    letters.iter().map(body).collect()
}

#[track_caller]
pub fn ask(rig: &Rig, queue: &str, request: Letter) -> String {
    rig.put(queue, [request]);
    verdict(&rig.take("@REPLIES", 1)[0])
}

#[test]
fn a_registration_with_an_esql_filter_is_answered_replayed_and_kept_through_a_kill() {
    let (rig, config) = (Rig::new(), format!("{CONTROL}{STATE}"));
    let mut relay = rig.relay(&config);
    let publish = |options: &str, body| {
        ask(&rig, "@IN", command(&format!("Command=Publish|Topic=p/a{options}"), body))
    };
    assert_eq!(publish("|PubOpt=RetainPub", "<N>7</N>"), "ok");
    let registration = "Topic=p/#|Filter=Body.N > 5|QName=@A";
    let request = command(&format!("Command=RegSub|{registration}"), "");
    rig.put("@CONTROL", [changed(request, |md| md.set_msg_id("first").unwrap())]);
    let reply = rig.take("@REPLIES", 1).remove(0);
    assert!(verdict(&reply) == "ok" && reply.0.correl_id().starts_with(b"first"));
    assert_eq!(bodies(&rig.drain("@A")), ["<N>7</N>"]);
    relay.kill();

    let mut relay = rig.relay(&config);
    relay.reload();
    assert_eq!([publish("", "<N>9</N>"), publish("", "<N>1</N>")], ["ok", "ok"]);
    assert_eq!(
        (bodies(&rig.drain("@A")), relay.metric("subscriptions")),
        (vec!["<N>9</N>".into()], 1)
    );
    assert_eq!(ask(&rig, "@CONTROL", command("Command=ReqUpdate|Topic=p/#|QName=@A", "")), "ok");
    assert_eq!(bodies(&rig.drain("@A")), ["<N>7</N>"]);
    assert_eq!(ask(&rig, "@IN", command("Command=DeletePub|Topic=p/a", "")), "ok");
    assert_eq!(
        ask(&rig, "@CONTROL", command("Command=ReqUpdate|Topic=p/#|QName=@A", "")),
        "error 3077"
    );

    let ending = command(&format!("Command=DeregSub|{registration}"), "");
    let by_bob = changed(ending.clone(), |md| md.set_user_identifier("bob").unwrap());
    let answers = [by_bob, ending.clone(), ending].map(|it| ask(&rig, "@CONTROL", it));
    assert_eq!(answers, ["error 3081", "ok", "error 3073"]);
    assert_eq!(publish("", "<N>9</N>"), "ok");
    relay.stop();
    rig.assert_empty(&["@IN", "@CONTROL", "@A", "@DEAD"]);
}

#[test]
fn a_refused_command_is_answered_or_else_set_aside() {
    let rig = Rig::new();
    let _relay = rig.relay(&format!("control_limit = 1\n{CONTROL}{STATE}"));
    for (elements, expected) in [
        ("Topic=a|QName=@REPORTS", "error 3081"),
        ("Topic=a|QName=@IN", "error 3081"),
        ("Topic=a|QName=@NONE", "error 3076"),
        ("Topic=a|QName=@A|Filter=Body.N >", "error 3150"),
        ("Topic=a|QName=@A|Filtre=Body.N > 1", "error 2337"),
        ("Topic=a|QName=@A|RegOpt=VariableUserId", "ok"),
        ("Topic=b|QName=@B|RegOpt=VariableUserId", "error 3081"),
        ("Topic=a|QName=@A", "ok"),
        ("Topic=b|QName=@A", "error 3081"),
    ] {
        assert_eq!(
            ask(&rig, "@CONTROL", command(&format!("Command=RegSub|{elements}"), "")),
            expected,
            "{elements}"
        );
    }
    rig.assert_empty(&["@DEAD"]);
    assert_eq!(ask(&rig, "@CONTROL", command("Command=Publish|Topic=a", "x")), "error 2336");
    assert_eq!(ask(&rig, "@IN", command("Command=RegSub|Topic=a|QName=@B", "")), "error 2336");
    rig.put("@CONTROL", [letter("junk"), unasked(command("Topic=a|QName=@NONE", ""))]);
    let reasons = rig.take("@DEAD", 4).iter().map(|it| dead_letter(it).0).collect::<Vec<_>>();
    assert_eq!(reasons, [2336, 2336, 2336, 3076]);

    let negative_only =
        |elements| changed(unasked(command(elements, "")), |md| md.set_report(mq::MQRO_NAN));
    rig.put("@CONTROL", ["Topic=a|QName=@A", "Topic=a|QName=@NONE"].map(negative_only));
    assert_eq!(verdict(&rig.take("@REPLIES", 1)[0]), "error 3076");
    rig.assert_empty(&["@A", "@B", "@REPLIES", "@DEAD"]);
}

#[test]
fn a_publisher_learns_of_a_filter_that_fails_and_no_subscriber_suffers_for_another() {
    let rig = Rig::new();
    let strict = "[[subscription]]\nid = '@C'\ntopic = 'strict'\nselector = 'Body.N > 1'";
    let relay = rig.relay(&format!("{CONTROL}{STATE}{strict}"));
    let publish = |topic, body: &str| {
        ask(&rig, "@IN", command(&format!("Command=Publish|Topic={topic}"), body))
    };
    assert_eq!(ask(&rig, "@CONTROL", command("Topic=a|QName=@A|Filter=Body.N > 1", "")), "ok");
    assert_eq!(publish("a", "<N"), "error 2554");
    assert_eq!(ask(&rig, "@CONTROL", command("Topic=a|QName=@B", "")), "ok");
    assert_eq!([publish("a", "<N"), publish("a", "<N>1,5</N>")], ["warning 2554", "warning 2551"]);
    assert_eq!(rig.drain("@B").len(), 2);
    rig.assert_empty(&["@A", "@DEAD"]);

    assert_eq!(ask(&rig, "@CONTROL", command("Topic=a|QName=@SMALL", "")), "ok");
    assert_eq!([(); 3].map(|()| publish("a", "<N>1</N>")), ["ok"; 3]);
    assert_eq!(["@B", "@SMALL"].map(|queue| rig.drain(queue).len()), [3, 2]);
    let (reason, queue, _) = dead_letter(&rig.take("@DEAD", 1)[0]);
    assert_eq!((reason, &*queue), (2053, "@SMALL"));

    assert_eq!(
        [publish("strict", "<N"), publish("strict", "<N>x</N>")],
        ["error 2554", "error 2551"]
    );
    assert_eq!(rig.drain("@DEAD").len(), 2);
    relay.await_health(200, "ok");
}

#[test]
fn a_second_relay_takes_nothing_while_the_first_has_the_control_queue() {
    let rig = Rig::new();
    let config = format!("{CONTROL}[durable]\nin_memory = true");
    let first = rig.relay(&config);
    assert_eq!(ask(&rig, "@CONTROL", command("Topic=#|QName=@A", "")), "ok");
    let second = rig.relay(&config);
    second.await_health(503, "another relay has it");
    rig.put_texts("@IN", &["x"; 200]);
    rig.take("@A", 200);
    first.await_finished(201);
    assert_eq!(second.finished(), 0);
}
