//! An imported queue manager gives the same deliveries, or a warning.

use trommel_engine::{
    Alias, Config, Engine, Message, Mqmd, Put, Scratch, Subscription, TopicObject,
};

use crate::mqsc::import;
use crate::support::*;

fn codes(script: &str) -> Vec<&'static str> {
    import(script).unwrap().warnings().iter().map(|warning| warning.code()).collect()
}

/// The descriptor and the text of the one copy.
fn copy_of(engine: &Engine, envelope: &str) -> (Mqmd, String) {
    let (message, mut scratch) = (Message::from_envelope(envelope).unwrap(), Scratch::new());
    let puts: Vec<Put<'_>> = engine.process(&message, &mut scratch).puts(&message).collect();
    let [put] = &puts[..] else { panic!("{} puts", puts.len()) };
    let (md, bytes) = put.to_mq().unwrap();
    (md, String::from_utf8_lossy(&bytes).into())
}

/// Every attribute in IBM's pages on DEFINE, with a value other than its default. Those marked `-`
/// change neither who gets a publication nor its copy.
const ATTRIBUTES: [(&str, &str); 3] = [
    (
        "DEFINE TOPIC(X) TOPICSTR('x')",
        "CAPEXPRY(10) CLROUTE(TOPICHOST) CLUSTER(C) -CMDSCOPE(Q) -COMMINFO(I) CUSTOM('CAPEXPRY(10)') \
         -DEFPRESP(ASYNC) DEFPRTY(4) DEFPSIST(YES) -DESCR('d') DURSUB(NO) MCAST(ONLY) -MDURMDL(M) \
         -MNDURMDL(M) NPMSGDLV(ALL) PMSGDLV(ALL) PROXYSUB(FORCE) PUB(DISABLED) PUBSCOPE(QMGR) \
         -QSGDISP(GROUP) SUB(DISABLED) SUBSCOPE(QMGR) -TYPE(LOCAL) USEDLQ(NO) WILDCARD(BLOCK)",
    ),
    (
        "DEFINE SUB(X) TOPICSTR('x') DEST(Q)",
        "-CMDSCOPE(Q) -DESTCLAS(MANAGED) DESTCORL(01) DESTQMGR(QM2) EXPIRY(10) PSPROP(NONE) \
         PSPROP(COMPAT) PSPROP(RFH2) PUBACCT(01) PUBAPPID('a') PUBPRTY(4) REQONLY(YES) \
         SELECTOR('a=1') SUBLEVEL(2) SUBSCOPE(QMGR) -SUBUSER('u') TOPICOBJ(T) USERDATA('u') \
         -VARUSER(ANY) WSCHEMA(CHAR)",
    ),
    (
        "DEFINE QALIAS(X) TARGET(T) TARGTYPE(TOPIC)",
        "CAPEXPRY(10) -CLUSNL(N) -CLUSTER(C) -CLWLPRTY(1) -CLWLRANK(1) -CMDSCOPE(Q) \
         CUSTOM('CAPEXPRY(10)') -DEFBIND(GROUP) -DEFPRESP(ASYNC) DEFPRTY(4) DEFPSIST(YES) \
         -DEFREADA(YES) -DESCR('d') -GET(DISABLED) -OTELPCTL(AUTO) -OTELTRAC(ON) -PROPCTL(NONE) \
         PUT(DISABLED) -QSGDISP(GROUP) -SCOPE(CELL)",
    ),
];

#[test]
fn each_attribute_that_can_change_a_delivery_is_used_or_warned_of() {
    for (command, attributes) in ATTRIBUTES {
        let with = |attribute: &str| {
            let engine =
                import(&format!("DEFINE TOPIC(T) TOPICSTR('t')\n{command} {attribute}")).unwrap();
            (engine.config_hash(), engine.warnings())
        };
        let (plain, warnings) = with("");
        assert_eq!(warnings, []);
        for attribute in attributes.split_whitespace() {
            let (hash, warnings) = with(attribute.trim_start_matches('-'));
            assert!(warnings.iter().all(|it| it.code() != "unknown-keyword"), "{attribute}");
            let is_heeded = hash != plain || !warnings.is_empty();
            assert_eq!(is_heeded, !attribute.starts_with('-'), "{command} {attribute}");
        }
    }
}

#[test]
fn a_put_to_an_alias_of_a_topic_is_a_publication() {
    let imported = import(
        "DEFINE TOPIC(BOOKINGS) TOPICSTR('hotel/bookings')
        DEFINE QALIAS(BOOKINGS.IN) TARGET(BOOKINGS) TARGTYPE(TOPIC) DEFPRTY(3)
        DEFINE QALIAS(SHUT) TARGET(BOOKINGS) TARGTYPE(TOPIC) PUT(DISABLED)
        DEFINE SUB(DESK) TOPICSTR('hotel/bookings') DEST(DESK.IN) +
          SELECTOR('MQTopicString LIKE ''hotel%''')",
    );
    let written = engine(
        "topic = [{ name = 'BOOKINGS', string = 'hotel/bookings' }]
        alias = [{ queue = 'BOOKINGS.IN', topic_object = 'BOOKINGS', def_prty = 3 },
                 { queue = 'SHUT', topic_object = 'BOOKINGS', put = false }]
        subscription = [{ id = 'DESK', topic = 'hotel/bookings' }]",
    );
    let mut built =
        Config::from_toml("subscription = [{ id = 'DESK', topic = 'hotel/+' }]").unwrap();
    built.add_topic(TopicObject::new("BOOKINGS", "hotel/bookings"));
    built.add_alias(Alias::new("BOOKINGS.IN", "BOOKINGS").default_priority(3));
    built.add_alias(Alias::new("SHUT", "BOOKINGS").put(false));
    for engine in [imported.unwrap(), written, Engine::new(built).unwrap()] {
        let (md, text) = copy_of(&engine, r#"{"queue":"BOOKINGS.IN"}"#);
        assert!(md.priority() == 3 && text.contains("<Top>hotel/bookings</Top>"), "{text}");
        let kept = Message::from_envelope(r#"{"queue":"BOOKINGS.IN","retain":true}"#).unwrap();
        engine.retain(&kept, engine.process(&kept, &mut Scratch::new())).unwrap();
        let replay = engine.replay(engine.subscribe(Subscription::new("late")).unwrap()).unwrap();
        assert!(replay.puts().map(|put| put.md().priority()).eq([3]));
        let refused = Message::from_envelope(r#"{"queue":"SHUT"}"#).unwrap();
        assert_eq!(engine.process(&refused, &mut Scratch::new()).reason().code(), 2051);
    }
    assert_eq!(codes("DEFINE QALIAS(A) TARGET(ELSEWHERE) TARGTYPE(TOPIC)"), ["unknown-target"]);
}

#[test]
fn delete_deletes() {
    let engine = import(
        "DELETE SUB(S)
        DEFINE TOPIC(T) TOPICSTR('t') PUB(DISABLED)
        DEFINE SUB(S) TOPICSTR('a') DEST(Q)
        DEFINE SUB(GONE) TOPICSTR('#') DEST(Q)
        DEFINE SUB(KEPT) TOPICOBJ(T) DEST(Q)
        DELETE SUB(S)
        DELETE SUB(GONE)
        DELETE TOPIC(T)
        DEFINE SUB(S) TOPICSTR('b') DEST(Q)",
    )
    .unwrap();
    assert_eq!(engine.warnings(), []);
    assert_eq!(
        ["a", "b", "t"].map(|topic| listed(&process(&engine, topic, ""))),
        ["", "S", "KEPT"]
    );
}

#[test]
fn what_a_queue_manager_runs_is_accepted() {
    for script in [
        "DEFINE SUB(S) TOPICOBJ(SYSTEM.BROKER.DEFAULT.STREAM) TOPICSTR('a') DEST(Q)",
        "ALTER TOPIC(SYSTEM.ADMIN.TOPIC) DESCR('ours')",
        "DEFINE QALIAS(A) TARGET(Q)",
        "DEFINE SUB(S) TOPICOBJ(SYSTEM.DEFAULT.TOPIC) TOPICSTR('a') DEST(Q)",
    ] {
        assert_eq!(codes(script), [""; 0], "{script}");
    }
    let folder = tempfile::tempdir().unwrap();
    let load = |script: &[u8]| Config::new().include(write(&folder, "a.mqsc", script)).map(drop);
    load(b"* \xC4nderung\nDEFINE QLOCAL(Q) DESCR('\xC4')\nDEFINE TOPIC(T) TOPICSTR('a') DESCR('\xC4')").unwrap();
    assert_eq!(load(b"\nDEFINE TOPIC(T) TOPICSTR('\xC4')").unwrap_err().line(), Some(2));
}

#[test]
fn likely_mistakes_are_warned_of() {
    for (script, code) in [
        ("DEFINE TOPIC(T) TOPICSTR(prices)", "unquoted"),
        ("DEFINE SUB(S) TOPICSTR('a')", "no-destination"),
        ("DEFINE SUB(S) TOPICSTR('a') DESTCLAS(MANAGED)", "no-destination"),
        ("DEFINE SUB(S) TOPICSTR('a') DEST('has blank-and!')", "invalid-name"),
        ("ALTER QMGR PSMODE(DISABLED) PSCLUS(ENABLED)", "skipped-attribute"),
    ] {
        assert_eq!(codes(script), [code], "{script}");
    }
    let altered =
        import("DEFINE TOPIC(T) TOPICSTR('a') CLUSTER(C)\nALTER TOPIC(T) CLROUTE(TOPICHOST)");
    assert!(altered.err().unwrap().text().contains("clear CLUSTER first"));
}

const PUBLISHED: &str = r#"{"topic":"a","body":"<a/>","md":{"CorrelId":"AA","AccountingToken":"FF",
    "ApplIdentityData":"pub","Report":256,"ReplyToQ":"R"}}"#;

#[test]
fn a_subscriptions_attributes_shape_its_copy() {
    let copy = |attributes: &str| {
        let script = format!("DEFINE SUB(S) TOPICSTR('a') DEST(Q) {attributes}");
        let (md, text) = copy_of(&import(&script).unwrap(), PUBLISHED);
        (md.correl_id()[0], md.accounting_token()[0], md.appl_identity_data().to_vec(), text)
    };
    let shaped = copy("DESTCORL(0102) PUBACCT(03) PUBAPPID('app') PSPROP(NONE)");
    assert_eq!(shaped, (1, 3, b"app".into(), "<a/>".into()));
    let (id, token, identity, text) =
        copy("DESTCORL(0000) PUBACCT(00) PUBAPPID(' ') USERDATA('u')");
    assert_eq!((id, token, identity), (0xAA, 0xFF, b"pub".into()));
    assert!(text.contains("<Top>a</Top>") && text.contains("<Sud>u</Sud>"), "{text}");
}

#[test]
fn report_options_stay_only_if_asked_for() {
    for (keeps, report) in [(false, 0), (true, 256)] {
        let engine =
            engine(&format!("messages.keep_reports = {keeps}\nsubscription = [{{ id = 'S' }}]"));
        assert_eq!(copy_of(&engine, PUBLISHED).0.report(), report);
    }
}

#[test]
fn a_psc_publication_is_delivered_as_a_datagram() {
    let engine = engine("messages.keep_reports = true\nsubscription = [{ id = 'S' }]");
    let (mut md, mut header) = (Mqmd::new(), trommel_message::Rfh2::new());
    md.set_msg_type(1);
    md.set_report(256);
    md.set_reply_to_q("R").unwrap();
    header.add("psc.Command", "Publish").unwrap().add("psc.Topic", "a").unwrap();
    let buffer = header.prepend(&mut md, b"");
    let (md, _) = copy_of(&engine, &Message::from_mq(md, buffer).to_envelope());
    assert_eq!((md.msg_type(), md.report(), md.reply_to_q()), (8, 0, &b""[..]));
}

#[test]
fn a_copy_that_is_published_again_loses_what_was_said_of_its_first_delivery() {
    let engine = engine("subscription = [{ id = 'S', topic = 'a' }]");
    let beside = r#"{"properties":{"mqps.Top":"a","mqps.Ret":true,"mqps.Sud":"old","n":"kept"}}"#;
    let (message, mut md) = (Message::from_envelope(beside).unwrap(), Mqmd::new());
    let buffer = message.to_mq(&mut md).unwrap();
    for envelope in [beside, &Message::from_mq(md, buffer).to_envelope()] {
        let (_, text) = copy_of(&engine, envelope);
        let has = ["<Top>a<", "kept", "<Ret", "<Sud"].map(|part| text.contains(part));
        assert_eq!(has, [true, true, false, false], "{text}");
    }
}
