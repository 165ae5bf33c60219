//! Which copies are made, and what they carry.

use lapin::types::{AMQPValue, DecimalValue, FieldTable};
use trommel_message::{Mqmd, Rfh2};

use crate::support::*;

fn from_in(rest: &str) -> String {
    format!(
        "declare = true\ninput = [{{ queue = 'IN' }}]\n[content_filtering]\nenabled = true\n{rest}"
    )
}

fn texts(texts: &[&str]) -> AMQPValue {
    let values: Vec<_> = texts.iter().map(|&text| AMQPValue::LongString(text.into())).collect();
    AMQPValue::FieldArray(values.into())
}

fn with_every_property() -> Letter {
    let mut table = FieldTable::default();
    table.insert("inner".into(), AMQPValue::Void);
    let properties = |properties: lapin::BasicProperties| {
        properties
            .with_content_type("application/vnd.order+json; charset=ISO-8859-1".into())
            .with_content_encoding("identity".into())
            .with_priority(7)
            .with_correlation_id("request-1".into())
            .with_reply_to("REPLIES".into())
            .with_expiration("600000".into())
            .with_timestamp(1_700_000_000)
            .with_type("order".into())
            .with_user_id("guest".into())
            .with_app_id("shop".into())
    };
    Letter::new("m-1", b"{\"city\":\"Z\xFCrich\"}")
        .with(properties)
        .with_text("region", "EU")
        .with_text("x-mq-ReplyToQMgr", "QM9")
        .with_value("x-mq-MsgType", 1)
        .with_value("small", AMQPValue::ShortInt(-3))
        .with_value("large", AMQPValue::LongLongInt(1 << 40))
        .with_value("ratio", 0.5)
        .with_value("price", AMQPValue::DecimalValue(DecimalValue { scale: 2, value: 1250 }))
        .with_value("flag", true)
        .with_value("nothing", AMQPValue::Void)
        .with_value("bytes", AMQPValue::ByteArray(vec![0, 255].into()))
        .with_value("list", texts(&["a\r\nb"]))
        .with_value("table", AMQPValue::FieldTable(table))
}

#[test]
fn one_part_carries_a_message_and_every_copy_keeps_its_properties() {
    let rig = Rig::new();
    let mut relay = rig.relay(
        "relay",
        "declare = true
        input = [{ queue = 'IN', exchange = 'prices', topic_from_routing_key = true }]
        [[subscription]]
        id = 'desk'
        topic = 'fx/+'
        destination = 'DESK'
        [[subscription]]
        id = 'MISSED'
        topic = 'bonds/#'
        [[priority.filter]]
        name = 'shop'
        sender = { service = 'SHOP' }
        prefix = 'XBT1'
        [[priority.filter]]
        name = 'erp'
        sender = { service = 'ERP' }
        destination = 'URGENT'
        priority = 9
        [[exchange]]
        name = 'prices'
        type = 'topic'
        [[binding]]
        exchange = 'prices'
        queue = 'BOUND'
        key = '*.eur'
        selector = 'ratio < 1'
        [[router]]
        source = 'IN'
        routes = [{ selector = 'small > 0', queue = 'UNROUTED' }, { selector = 'ratio < 1', queue = 'ROUTED' }]
        otherwise = 'priority:'
        [[replication]]
        source = 'IN'
        targets = ['AUDIT']",
    );
    rig.client.bind("IN", "amq.topic", "#");
    let sent = with_every_property().with_text("x-xi-sender-service", "SHOP");
    let from_erp = Letter::new("m-2", "").with_text("x-xi-sender-service", "ERP");
    rig.client.publish("amq.topic", "fx.eur", [sent.clone()]);
    relay.await_finished(1);

    let copy = sent
        .with_value("x-trommel-via", texts(&["IN"]))
        .with_text("x-trommel-topic", "fx/eur")
        .with_text("x-trommel-routing-key", "fx.eur");
    assert_eq!(rig.client.take::<1>("ROUTED")[0], copy);
    assert_eq!(rig.client.take("DESK"), [copy.clone().with_text("x-trommel-subscription", "desk")]);
    assert_eq!(rig.client.take("AUDIT"), [copy.with_text("x-trommel-replica", "IN")]);

    rig.client.publish("amq.topic", "other", [from_erp]);
    assert_eq!(rig.client.take::<1>("URGENT")[0].properties.priority(), &Some(9));
    relay.stop();
    let empty = ["IN", "MISSED", "UNROUTED", "BOUND", "DESK", "trommel.dead-letter"];
    assert_eq!(empty.map(|queue| rig.client.depth(queue)), [0; 6]);
    assert!(!rig.list("list_queues", &["name"]).contains(&"XBT10000".into()));
}

#[test]
fn selectors_see_properties_and_headers_as_the_manual_says() {
    let selectors = [
        "Root.JSON.Data.city = 'Zürich' AND Root.MQMD.CodedCharSetId = 819",
        "Root.MQMD.Priority = 7 AND Root.MQMD.Persistence = 1 AND Root.MQMD.Expiry = 6000",
        "Root.MQMD.MsgId = X'6d2d31000000000000000000000000000000000000000000'",
        "Root.MQMD.ReplyToQ = 'REPLIES' AND Root.MQMD.ReplyToQMgr = 'QM9' AND Root.MQMD.MsgType = 1",
        "Root.MQMD.UserIdentifier = 'guest' AND Root.MQMD.PutApplName = 'shop'",
        "Root.MQMD.PutDate = DATE '2023-11-14' AND Root.MQMD.BackoutCount = 0",
        "JMSType = 'order' AND JMSCorrelationID = 'request-1' AND JMSPriority = 7",
        "amqp.message_id = 'm-1' AND amqp.routing_key = 'IN' AND amqp.content_type LIKE '%json%'",
        "amqp.correlation_id = 'request-1' AND amqp.reply_to = 'REPLIES'",
        "amqp.user_id = 'guest' AND amqp.app_id = 'shop'",
        "region = 'EU' AND small = -3 AND large = 1099511627776 AND ratio = 0.5 AND price = 12.5",
        "flag AND nothing IS NULL AND bytes IS NOT NULL AND list IS NULL",
        "\\\"x-mq-MsgType\\\" = 1",
    ];
    let each = |(at, selector)| {
        format!("[[subscription]]\nid = '{at}'\nselector = \"{selector}\"\ndestination = 'OUT'\n")
    };
    let rig = Rig::new();
    let relay =
        rig.relay("relay", &from_in(&selectors.iter().enumerate().map(each).collect::<String>()));
    rig.client.send("IN", [with_every_property(), Letter::new("plain", "<a/>")]);
    relay.await_finished(2);
    assert_eq!(rig.client.drain("trommel.dead-letter"), []);
    let copies = rig.client.drain("OUT");
    let selector_of =
        |copy: &Letter| selectors[copy.text("x-trommel-subscription").parse::<usize>().unwrap()];
    assert_eq!(copies.iter().map(selector_of).collect::<Vec<_>>(), selectors);
    assert_eq!(relay.metric("unmatched_total"), 1);
}

#[test]
fn a_body_may_be_an_mq_buffer_with_its_topic_in_an_mqrfh2() {
    let rig = Rig::new();
    let subscription = "[[subscription]]\nid = 'OUT'\ntopic = 'fx/eur'\nselector = 'Body.Qty = 5'";
    let _relay = rig.relay("relay", &from_in(subscription));
    let buffer = |topic: &str| {
        let mut header = Rfh2::new();
        header.add("mqps.Top", topic).unwrap();
        let buffer = header.prepend(&mut Mqmd::default(), b"<Qty>5</Qty>");
        Letter::new(topic, buffer).with_text("x-mq-Format", "MQHRF2")
    };
    rig.client.send("IN", [buffer("fx/usd"), buffer("fx/eur")]);
    assert_eq!(rig.client.take::<1>("OUT")[0].body, buffer("fx/eur").body);
}

#[test]
fn rules_and_subscriptions_change_what_they_name_and_no_more() {
    let rig = Rig::new();
    let relay = rig.relay(
        "relay",
        &from_in(
            "[[replication]]
            source = 'IN'
            targets = ['AUDIT']
            ClearROCOA = true
            [[replication]]
            source = 'IN'
            targets = ['TEST']
            SkipCOD = true
            ClearReplyToQ = true
            Expiry = 9000
            Persistence = false
            [[subscription]]
            id = 'OUT'
            priority = 2
            correl_id = 'ab'",
        ),
    );
    let request = with_every_property().with_value("x-mq-Report", 0x900);
    rig.client.send("IN", [request, Letter::new("cod", "").with_value("x-mq-Feedback", 260)]);
    relay.await_finished(2);
    let [audited, _] = rig.client.take("AUDIT");
    assert_eq!(audited.text("x-mq-Report"), 0x800.to_string());
    let [replica] = rig.client.take("TEST");
    assert_eq!(
        ["x-mq-Report", "x-mq-MsgType", "x-mq-ReplyToQMgr"].map(|name| replica.text(name)),
        ["0", "8", ""]
    );
    let is = &replica.properties;
    assert_eq!((is.reply_to(), is.delivery_mode(), is.priority()), (&None, &Some(1), &Some(7)));
    assert_eq!((is.expiration(), replica.id()), (&Some("900000".into()), "m-1"));
    let [copy, _] = rig.client.take("OUT");
    assert_eq!((copy.properties.priority(), &*copy.text("x-mq-Report")), (&Some(2), "0"));
    assert_eq!(copy.properties.correlation_id(), &Some(format!("{:0<48}", "ab").into()));
}

#[test]
fn what_the_broker_would_act_on_moves_to_other_headers() {
    let rig = Rig::new();
    let config = from_in("[[subscription]]\nid = 'OUT'");
    let url = rig.url().replace("guest:guest", "relay:open-sesame");
    let _relay =
        Process::spawn(&rig.write("relay.toml", &format!("[relay]\nurl = '{url}'\n{config}")), &[])
            .ready();
    rig.client.declare(&["SIDE"]);
    rig.client.send("IN", [with_every_property().with_value("CC", texts(&["SIDE"]))]);
    let [copy] = rig.client.take("OUT");
    assert_eq!((copy.properties.user_id(), &*copy.text("x-trommel-user-id")), (&None, "guest"));
    assert_eq!((copy.value("CC"), copy.value("x-trommel-cc")), (None, Some(&texts(&["SIDE"]))));
    assert_eq!(rig.client.depth("SIDE"), 1);
}

#[test]
fn a_copy_is_not_copied_again_unless_its_input_accepts_copies_and_never_in_a_loop() {
    let rig = Rig::new();
    let router = |from, to| format!("[[router]]\nsource = '{from}'\notherwise = '{to}'\n");
    let rule = |from, to| format!("[[replication]]\nsource = '{from}'\ntargets = ['{to}']\n");
    let config = [
        "declare = true
        input = [
            { queue = 'PLAIN' },
            { queue = 'A', accepts_copies = true },
            { queue = 'B', accepts_copies = true },
            { queue = 'AUDIT', accepts_copies = true },
        ]\n"
        .into(),
        router("PLAIN", "PLAIN"),
        router("A", "B"),
        router("B", "A"),
        rule("B", "AUDIT"),
        rule("AUDIT", "AUDIT.2"),
    ];
    let mut relay = rig.relay("relay", &config.concat());
    rig.client.send("PLAIN", [Letter::new("plain", "")]);
    let [letter] = rig.client.take("trommel.dead-letter");
    assert_eq!(letter.text("x-trommel-reason"), "2541");

    rig.client.send("A", [Letter::new("chained", "")]);
    let mut letters = rig.client.take::<2>("trommel.dead-letter");
    letters.sort_by_key(|letter| letter.text("x-trommel-source"));
    for (letter, cause) in letters.iter().zip(["has come back to `A`", "not replicated again"]) {
        assert_eq!(letter.value("x-trommel-via"), Some(&texts(&["A", "B"])));
        assert!(letter.text("x-trommel-reason-text").contains(cause), "{letter:?}");
    }
    relay.stop();
    let queues = ["PLAIN", "A", "B", "AUDIT", "AUDIT.2", "trommel.dead-letter"];
    assert_eq!(queues.map(|queue| rig.client.depth(queue)), [0; 6]);
}

#[test]
fn a_long_expiry_is_whole_and_a_delivery_count_is_not_inherited() {
    let rig = Rig::new();
    rig.client.declare_quorum("IN", 20);
    rig.client.send("IN", [Letter::new("1", "")]);
    rig.client.spend_a_delivery("IN");
    let rule = "[[replication]]\nsource = 'IN'\ntargets = ['COPY']\nExpiry = 77760000";
    let _relay = rig.relay("relay", &from_in(rule));
    let [copy] = rig.client.take("COPY");
    assert_eq!(copy.properties.expiration(), &Some((90 * 86_400_000_u64).to_string().into()));
    assert_eq!(copy.value("x-delivery-count"), None);
}

#[test]
fn a_gzip_body_is_filtered_and_passed_on_compressed() {
    use std::io::Write;

    let rig = Rig::new();
    let filter = "[[subscription]]\nid = 'LARGE'\nselector = 'Body.Amount > 100'
        [messages]\nmax_inflated_bytes = 1000";
    let relay = rig.relay("relay", &from_in(filter));
    let zipped = |id, text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).unwrap();
        Letter::new(id, encoder.finish().unwrap())
            .with(|is| is.with_content_encoding("gzip".into()))
    };
    let large = zipped("large", "<Amount>500</Amount>");
    let cut = Letter { body: large.body[..15].into(), ..zipped("cut", "") };
    let bomb = zipped("bomb", &format!("<Amount>500</Amount>{}", " ".repeat(1000)));
    rig.client.send("IN", [large.clone(), zipped("small", "<Amount>5</Amount>"), cut, bomb]);
    relay.await_finished(4);
    let [copy] = rig.client.take("LARGE");
    assert_eq!((copy.body, copy.properties.content_encoding()), (large.body, &Some("gzip".into())));
    let [cut, bomb] = rig.client.take(DEAD);
    assert_eq!((cut.id(), &*cut.text("x-trommel-reason")), ("cut", "2554"));
    assert!(bomb.text("x-trommel-reason-text").contains("max_inflated_bytes"), "{bomb:?}");
}

#[test]
fn records_are_read_by_the_model_of_their_input_or_their_header() {
    let rig = Rig::new();
    let config = "[[model]]\nname = 'record'\nkind = 'copybook'\nqueues = ['IN']
        text = '01 R. 05 N PIC S9(3) COMP-3.'
        [[model]]\nname = 'rows'\nkind = 'delimited'
        [[subscription]]\nid = 'LARGE'\nselector = 'Body.R.N > 100 OR Body.rows.record.field2 > 100'";
    let relay = rig.relay("relay", &from_in(config));
    let large = Letter::new("large", b"\x12\x3C")
        .with(|is| is.with_content_type("application/octet-stream".into()));
    let row = Letter::new("row", "a,101").with_text("x-trommel-model", "rows");
    let (small, cut) = (Letter::new("small", b"\x12\x3D"), Letter::new("cut", b"\x12"));
    rig.client.send("IN", [large.clone(), small, row, cut]);
    relay.await_finished(4);
    let [record, row] = rig.client.take("LARGE");
    assert_eq!((record.body, &*row.text("x-trommel-model")), (large.body, "rows"));
    let [cut] = rig.client.take(DEAD);
    assert_eq!((cut.id(), &*cut.text("x-trommel-reason")), ("cut", "2554"));
}

#[test]
fn an_eoio_context_keeps_its_order_on_a_quorum_queue_whatever_its_priorities() {
    let rig = Rig::new();
    rig.client.declare_with("IN", &[("x-single-active-consumer", true.into())]);
    ["ALL", "XBQ1ORDERS", "XBQISTOCK", "XBQIMAIL"]
        .into_iter()
        .for_each(|queue| rig.client.declare_quorum(queue, 20));
    let relay = rig.relay("relay", IN_ORDER);
    let letter = |number| in_context(number).with(|is| is.with_priority([0, 9][number % 2]));
    rig.client.send("IN", (0..60).map(letter));
    relay.await_finished(60);
    assert_order(&rig, 60);
    let all = rig.client.drain("ALL");
    assert!(all.iter().map(Letter::id).eq((0..60).map(|id| id.to_string())));
    assert_eq!(all[1].text("x-trommel-priority"), "9");
}
