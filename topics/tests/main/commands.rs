//! `psc` commands and their `pscr` replies.

use trommel_message::Rfh2;
use trommel_topics::{Completion, Message, Mqmd, Reply, Scratch, TopicObject, Topics};

use crate::support::*;

/// Elements are written `Name=text`, with `|` between them.
fn command(user: &str, elements: &str) -> Message<'static> {
    let (mut md, mut header) = (Mqmd::new(), Rfh2::new());
    md.set_reply_to_q("REPLY.Q").unwrap();
    md.set_user_identifier(user).unwrap();
    md.set_msg_id(b"request").unwrap();
    md.set_correl_id(b"client-1").unwrap();
    for (name, text) in elements.split('|').map(|element| element.split_once('=').unwrap()) {
        header.add(&format!("psc.{name}"), text).unwrap();
    }
    let buffer = header.prepend(&mut md, b"<Order><Qty>2</Qty></Order>");
    Message::from_mq(md, buffer)
}

fn send_as(topics: &Topics, user: &str, elements: &str) -> Reply {
    let message = command(user, elements);
    topics.command(&message, || topics.publish(&message, &mut Scratch::new()).settle(&[]))
}

fn send(topics: &Topics, elements: &str) -> i32 {
    send_as(topics, "anna", elements).reason().code()
}

fn text_of(reply: &Reply) -> String {
    String::from_utf8_lossy(reply.to_message().buffer()).into()
}

#[test]
fn topic_and_filter_alone_register() {
    let topics = filtering();
    let elements = "Topic= orders/# |Filter=\n  Body.Order.Qty < 3\n";
    let reply = send_as(&topics, "anna", elements);
    assert!(text_of(&reply).contains("<pscr><Completion>ok</Completion></pscr>"));
    assert!(reply.to_message().md().correl_id().starts_with(b"request"));
    assert_eq!(send_as(&topics, "anna", elements).subscriptions(), reply.subscriptions());
    let publication =
        publish(&topics, &command("bob", "Command=Publish|Topic=orders/eu|Topic=orders/us"));
    let found: Vec<_> = publication.subscribers().map(|to| (to.id(), to.destination())).collect();
    assert_eq!(found, [(reply.subscriptions()[0], "REPLY.Q")]);
}

#[test]
fn commands_retain_request_and_delete() {
    let topics = Topics::new();
    let run = |elements| {
        let message = command("anna", elements);
        let reply =
            topics.command(&message, || topics.retain(&message, &publish(&topics, &message)));
        (reply.reason().code(), reply.replay().copies().len())
    };
    assert_eq!(run("Command=Publish|Topic=a/x|Topic=a/y|PubOpt=RetainPub"), (0, 0));
    assert_eq!(
        [run("Topic=a/x"), run("Topic=a/x"), run("Topic=a/y|RegOpt=NewPubsOnly")],
        [(0, 1), (0, 0), (0, 0)]
    );
    assert_eq!(
        [run("Topic=a/#|RegOpt=PubOnReqOnly"), run("Command=ReqUpdate|Topic=a/#")],
        [(0, 0), (0, 2)]
    );
    assert_eq!(
        [run("Command=DeletePub|Topic=a/#"), run("Command=ReqUpdate|Topic=a/#")],
        [(0, 0), (3077, 0)]
    );
}

#[test]
fn a_refusal_has_its_reason_and_repeats_the_command() {
    let topics = filtering();
    assert_eq!(send(&topics, "Topic=a|SubName=taken"), 0);
    for (elements, reason) in [
        ("Topic=a|Filter=x < < 1", 3150),
        ("Topic=b|Topic=", 3072),
        ("Command=RegSub", 2339),
        ("Topic=a|Filtre=x = 1", 2337),
        ("Topic=a|QName=A|QName=B", 2338),
        ("Topic=a|RegOpt=JoinExcl", 3083),
        ("Topic=a|RegOpt=Pers|RegOpt=NonPers", 3083),
        ("Topic=b|SubName=taken", 3152),
        ("Topic=a|SubPoint=nowhere", 3309),
        ("Command=DeregSub|Topic=b", 3073),
        ("Command=Publish|Topic=a|PubOpt=Loud", 3084),
        ("Command=Publish|Topic=$SYS/MQ/x", 2598),
        ("Command=ReqUpdate|Topic=a", 3077),
        ("Command=Ping|Topic=a", 2336),
    ] {
        assert_eq!(
            (send(&topics, elements), topics.subscription_count()),
            (reason, 1),
            "{elements}"
        );
    }
    let text = text_of(&send_as(&Topics::new(), "anna", "Topic=a|Filter=Body.A < 1"));
    assert!(
        text.contains("<Completion>error</Completion><Response><Reason>2551</Reason></Response>")
    );
    assert!(text.contains("<psc><Topic>a</Topic><Filter>Body.A &lt; 1</Filter></psc>"));
    assert_eq!(topics.command(&Message::new(), || Ok(())).reason().code(), 2336);
    let retained = send_as(&topics, "anna", "Command=Publish|Topic=a|PubOpt=RetainPub");
    assert_eq!(retained.completion(), Completion::Ok);
}

#[test]
fn deregistering_needs_the_same_subscriber_and_user() {
    let topics = Topics::new();
    for elements in [
        "Topic=a|Topic=b",
        "Topic=a|Filter=n = 1",
        "Topic=a|QName=OTHER|RegOpt=VariableUserId",
        "Topic=c|SubName=named",
    ] {
        assert_eq!(send(&topics, elements), 0);
    }
    topics.subscribe(to("not-a-registration", "a").destination("REPLY.Q")).unwrap();
    assert_eq!(send_as(&topics, "bob", "Command=DeregSub|Topic=a").reason().code(), 3081);
    assert_eq!(send(&topics, "Command=DeregSub|Topic=a|RegOpt=CorrelAsId"), 3073);
    for (user, elements, left) in [
        ("anna", "Command=DeregSub|Topic=a", 5),
        ("anna", "Command=DeregSub|Topic=c", 4),
        ("anna", "Command=DeregSub|RegOpt=DeregAll", 2),
        ("bob", "Command=DeregSub|Topic=a|QName=OTHER", 1),
    ] {
        assert_eq!(send_as(&topics, user, elements).completion(), Completion::Ok, "{elements}");
        assert_eq!(topics.subscription_count(), left, "{elements}");
    }
}

#[test]
fn options_and_subscription_points_take_effect() {
    let topics = Topics::new();
    topics.define([TopicObject::new("POINT", "euro")]).unwrap();
    assert_eq!(
        send(&topics, "Topic=fx|SubPoint=euro|SubName=own|RegOpt=CorrelAsId|RegOpt=Pers"),
        0
    );
    assert_eq!(send(&topics, "Topic=euro/#|SubName=other|QName=OTHER"), 0);
    let plain = publish(&topics, &command("anna", "Command=Publish|Topic=fx|SubPoint=POINT"));
    assert_eq!(names(&plain), ["own", "other"]);
    let md = plain.subscriber(0).unwrap().md(&Mqmd::new());
    assert!(md.persistence() == 1 && md.correl_id().starts_with(b"client-1"));
    let shy =
        command("anna", "Command=Publish|Topic=euro/fx|PubOpt=OtherSubsOnly|PubOpt=CorrelAsId");
    assert_eq!(names(&publish(&topics, &shy)), ["other"]);
}
