//! What arrives where, and with which descriptor.

use libmqm_sys as mq;

use crate::rig::*;

const FAN_OUT: &str = "
[[router]]
source = '@IN'
routes = []
otherwise = '@A'
[[subscription]]
id = 'eu-desk'
selector = \"region = 'EU'\"
destination = '@B'
[[replication]]
source = '@IN'
targets = ['@C']
ClearROCOA = true
ClearROCOD = true
";

fn in_region(region: &str, (mut md, buffer): Letter) -> Letter {
    let buffer = Rfh2::new().add("region", region).unwrap().prepend(&mut md, &buffer);
    (md, buffer)
}

#[test]
fn copies_keep_their_context_whether_it_is_set_or_passed() {
    for (context, is_kept) in [("set", true), ("pass", true), ("default", false)] {
        let rig = Rig::new();
        let by = |user| changed(letter(user), |md| md.set_user_identifier(user).unwrap());
        rig.put("@IN", [in_region("EU", by("ann")), in_region("US", by("bob"))]);
        let mut relay = rig.relay(&format!("mq.context = '{context}'\n{FAN_OUT}"));
        for (queue, users) in
            [("@A", &["ann", "bob"][..]), ("@B", &["ann"]), ("@C", &["ann", "bob"])]
        {
            for ((md, buffer), user) in rig.take(queue, users.len()).iter().zip(users) {
                assert!(buffer.ends_with(user.as_bytes()) && md.format() == b"MQHRF2");
                assert_eq!(md.user_identifier() == user.as_bytes(), is_kept, "{context} {queue}");
                assert_eq!(md.put_date() == b"20240229", is_kept, "{context} {queue}");
            }
        }
        relay.stop();
        rig.assert_empty(&["@IN", "@A", "@B", "@C", "@DEAD"]);
    }
}

#[test]
fn a_message_gives_one_coa_and_one_cod_however_many_copies_it_has() {
    let rig = Rig::new();
    let feedback = || rig.drain("@REPORTS").iter().map(|(md, _)| md.feedback()).collect::<Vec<_>>();
    let mut relay = rig.relay(FAN_OUT);
    rig.put("@IN", [in_region("EU", with_reports(letter("x")))]);
    let [routed, _, _] = ["@A", "@B", "@C"].map(|queue| rig.take(queue, 1).remove(0).0);
    assert_eq!(routed.report(), mq::MQRO_PASS_CORREL_ID);
    relay.stop();
    assert_eq!(feedback(), [mq::MQFB_COA, mq::MQFB_COD]);

    let mut relay = rig.relay(&format!("{TO_A}[messages]\nkeep_coa_cod = true"));
    rig.put("@IN", [with_reports(letter("x"))]);
    rig.take("@A", 1);
    relay.stop();
    assert_eq!(feedback().len(), 4);
}

#[test]
fn large_messages_pass_whole_between_small_ones() {
    let rig = Rig::new();
    let bodies = [10, 5000, 0, 4 << 20, 10, 70_000].map(|length| "x".repeat(length));
    rig.put("@IN", bodies.iter().map(|body| letter(body)));
    let _relay = rig.relay(TO_A);
    assert!(texts(&rig.take("@A", bodies.len())) == bodies);
}

#[test]
fn segments_keep_their_place_in_the_group_or_are_joined() {
    let rig = Rig::new();
    let parts = [("<A><B>", 0, mq::MQMF_SEGMENT), ("1</B></A>", 6, mq::MQMF_LAST_SEGMENT)];
    let segments = parts.map(|(text, offset, flags)| {
        changed(letter(text), |md| {
            md.set_group_id("group").unwrap();
            md.set_offset(offset);
            md.set_msg_flags(flags);
        })
    });
    rig.put("@IN", segments.clone());
    let mut relay = rig.relay(TO_A);
    assert!(rig.take("@A", 2).iter().map(|(md, _)| md.offset()).eq([0, 6]));
    relay.stop();
    rig.put("@IN", segments);
    let filter = "[[subscription]]\nid = '@B'\nselector = 'Body.A.B = 1'";
    let _relay = rig.relay(&format!("mq.complete_messages = true\n{filter}"));
    assert_eq!(texts(&rig.take("@B", 1)), ["<A><B>1</B></A>"]);
}

#[test]
fn a_topic_input_keeps_topic_and_correlation_and_misses_nothing_while_stopped() {
    let rig = Rig::new();
    let config = |topic: &str| {
        format!(
            "input = [{{ queue = '@SUBSCRIBED', subscribe = '{topic}' }}]\n\
             [[subscription]]\nid = '@A'\ntopic = 'trommel/+/prices'\n\
             [[subscription]]\nid = '@B'\ntopic = 'other'"
        )
    };
    rig.relay(&config("trommel/test/#")).stop();
    rig.put("@PUBLISH", [changed(letter("42"), |md| md.set_correl_id("order-7").unwrap())]);
    let mut relays = [(); 2].map(|()| rig.relay(&config("trommel/test/#")));
    let (md, buffer) = rig.take("@A", 1).remove(0);
    assert!(md.correl_id().starts_with(b"order-7") && buffer.ends_with(b"42"));
    relays.iter_mut().for_each(Process::stop);
    rig.assert_empty(&["@A", "@B"]);

    let mut relay = rig.spawn(&config("trommel/other/#"));
    assert_eq!(relay.exit_status(), 2);
    assert!(relay.log().contains("exists for the topic `trommel/test/#`"), "{}", relay.log());
}

#[test]
fn a_copy_goes_only_to_a_later_input_that_accepts_it() {
    let route =
        |from, to| format!("[[router]]\nsource = '{from}'\nroutes = []\notherwise = '{to}'\n");
    for (accepts, first, second, end) in [
        (true, "@SECOND", "@A", "@A"),
        (false, "@SECOND", "@A", "@DEAD"),
        (true, "@SECOND", "@IN", "@DEAD"),
        (true, "@ALIAS", "@A", "@DEAD"),
    ] {
        let rig = Rig::new();
        let inputs = format!(
            "input = [{{ queue = '@IN', accepts_copies = true }}, \
             {{ queue = '@SECOND', accepts_copies = {accepts} }}]\n"
        );
        let mut relay = rig.relay(&(inputs + &route("@IN", first) + &route("@SECOND", second)));
        rig.put_texts("@IN", &["x"]);
        let arrived = rig.take(end, 1).remove(0);
        assert!(end == "@A" || dead_letter(&arrived).0 == 2541);
        relay.stop();
        rig.assert_empty(&["@IN", "@SECOND", "@A", "@DEAD"]);
    }
}

#[test]
fn priority_filters_read_the_sender_and_the_context_from_properties() {
    let rig = Rig::new();
    let with = |properties: &[(&str, &str)]| with_header(properties, letter("x"));
    rig.put(
        "@IN",
        [
            with(&[("x_xi_sender_service", "SHOP")]),
            with(&[
                ("x-xi-qos", "EOIO"),
                ("x-xi-context", "ORDERS"),
                ("x_xi_receiver_service", "ERP"),
            ]),
            with(&[("x_xi_sender_service", "OTHER")]),
            with(&[("x_xi_qos", "SOMETIMES")]),
        ],
    );
    let relay = rig.relay(
        "[priority]\nsite = 'server-outbound'\n\
         [[priority.filter]]\nname = 'shop'\nsender = { service = 'SHOP' }\ndestination = '@A'\npriority = 8\n\
         [[priority.filter]]\nname = 'orders'\neoio_queue = 'ORD*'\nreceiver = { service = 'ERP' }\ndestination = '@B'\n\
         [[priority.filter]]\nname = 'rest'\ndestination = '@C'",
    );
    relay.await_finished(4);
    assert_eq!(rig.take("@A", 1)[0].0.priority(), 8);
    assert_eq!(["@B", "@C"].map(|queue| rig.drain(queue).len()), [1, 1]);
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]).0, 2142);
}
