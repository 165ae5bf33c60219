//! Each limit just below, at and above, on a stack as small as a C host may give.

use trommel_message::internal::{Storage, View};
use trommel_message::{ContentError, Domain, Limits, Message, ReadOptions, Reason};

use crate::support::*;

fn check(message: &Message<'_>, limits: &Limits) -> Result<(), ContentError> {
    let mut options = ReadOptions::DEFAULT;
    options.limits = limits.clone();
    let parse = || {
        View::admit(message, &options)?;
        View::new(message, &options, &mut Storage::default())
            .check(&everything())
            .map_err(Clone::clone)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        thread.spawn_scoped(scope, parse).unwrap().join().unwrap()
    })
}

fn assert_limit(
    limits: &Limits,
    name: &str,
    most: usize,
    of_size: impl Fn(usize) -> Message<'static>,
) {
    assert_eq!(check(&of_size(most - 1), limits), Ok(()), "below {name}");
    assert_eq!(check(&of_size(most), limits), Ok(()), "at {name}");
    let error = check(&of_size(most + 1), limits).expect_err(name);
    assert!(error.text().contains(&format!("(limit `{name}`)")), "{error}");
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + &close.repeat(depth)
}

fn with_dtd(declarations: &str, content: &str) -> Message<'static> {
    body(Domain::Xml, format!("<!DOCTYPE a [{declarations}]>{content}"))
}

#[test]
fn message_bytes() {
    let of_size = |size: usize| {
        let mut message = Message::new();
        message.set_buffer(vec![0; size]).set_domain(Domain::Blob);
        message
    };
    assert_limit(&Limits::DEFAULT, "message_bytes", 100 << 20, of_size);
    let error = check(&of_size(101 << 20), &Limits::DEFAULT).unwrap_err();
    assert_eq!(error.reason(), Reason::MSG_TOO_BIG_FOR_Q_MGR);
}

#[test]
fn depth() {
    let mut raised = Limits::DEFAULT;
    raised.depth = 100_000;
    for (limits, most) in [(&Limits::DEFAULT, 256), (&raised, 100_000)] {
        assert_limit(limits, "depth", most, |n| body(Domain::Xml, nested("<a>", "</a>", n)));
        assert_limit(limits, "depth", most, |n| body(Domain::Json, nested("[", "]", n)));
        assert_limit(limits, "depth", most, |n| {
            with_folders(&[format!("<f>{}</f>", nested("<g>", "</g>", n))])
        });
    }
}

#[test]
fn nodes() {
    let array = |n: usize| body(Domain::Json, format!("[{}0]", "0,".repeat(n - 2)));
    assert_limit(&Limits::DEFAULT, "nodes", 16_000_000, array);
    let mut limits = Limits::DEFAULT;
    limits.nodes = 1000;
    assert_limit(&limits, "nodes", 1000, |n| {
        body(Domain::Xml, format!("<a k=''>{}</a>", "<b/>".repeat(n - 2)))
    });
    // The header, its six fields and the folder are nodes too.
    assert_limit(&limits, "nodes", 1000, |n| {
        with_folders(&[format!("<usr>{}</usr>", "<p/>".repeat(n - 8))])
    });
    assert!(check(&array(1001), &limits).unwrap_err().text().contains("more than 1000 nodes"));
}

#[test]
fn headers() {
    let chain = |n: usize| RFH2.message(&[&RFH2.header(RFH2).repeat(n - 1), &RFH2.header(TEXT)]);
    assert_limit(&Limits::DEFAULT, "headers", 64, chain);
}

#[test]
fn entity_bytes() {
    assert_limit(&Limits::DEFAULT, "entity_bytes", 1 << 20, |n| {
        let declarations = format!("<!ENTITY k '{}'><!ENTITY one 'x'>", "x".repeat(1024));
        with_dtd(
            &declarations,
            &format!("<a>{}{}</a>", "&k;".repeat(n / 1024), "&one;".repeat(n % 1024)),
        )
    });
}

#[test]
fn entity_expansions() {
    let limit = |declaration: &str, usage: &str| {
        assert_limit(&Limits::DEFAULT, "entity_expansions", 100_000, |n| {
            with_dtd(declaration, &format!("<a>{}</a>", usage.repeat(n)))
        });
    };
    limit("<!ENTITY e ''>", "&e;");
    limit("<!ENTITY e ''>", "<b k='&e;'/>");
    limit("<!ATTLIST b k CDATA ''>", "<b/>");
}

#[test]
fn entity_depth() {
    let mut raised = Limits::DEFAULT;
    raised.entity_depth = usize::MAX;
    for (limits, most) in [(&Limits::DEFAULT, 16), (&raised, 64)] {
        for content in ["<a>&e1;</a>", "<a k='&e1;'/>"] {
            assert_limit(limits, "entity_depth", most, |n| {
                let links: String =
                    (1..n).map(|at| format!("<!ENTITY e{at} '&e{};'>", at + 1)).collect();
                with_dtd(&format!("{links}<!ENTITY e{n} 'x'>"), content)
            });
        }
    }
}

#[test]
fn entities_that_multiply_are_stopped() {
    let links: String = (1..12)
        .map(|at| format!("<!ENTITY e{at} '{}'>", format!("&e{};", at - 1).repeat(10)))
        .collect();
    let message = with_dtd(&format!("<!ENTITY e0 'ha'>{links}"), "<a>&e11;</a>");
    assert!(check(&message, &Limits::DEFAULT).unwrap_err().text().contains("(limit `entity_"));
}

/// Quadratic work on any of these would not finish.
#[test]
fn wide_messages_are_accepted() {
    let many = |item: fn(usize) -> String| (0..100_000).map(item).collect::<String>();
    for message in [
        body(Domain::Xml, format!("<a>{}</a>", "<b>1</b>".repeat(1_000_000))),
        body(Domain::Xml, format!("<a>{}</a>", "x&amp;\r\n".repeat(1_000_000))),
        body(Domain::Xml, format!("<a{}/>", many(|n| format!(" k{n}=''")))),
        body(Domain::Xml, format!("<a{}/>", many(|n| format!(" p{n}:k='' xmlns:p{n}='u{n}'")))),
        with_folders(&[format!("<usr>{}</usr>", many(|n| format!("<p{n} dt='i4'>{n}</p{n}>")))]),
    ] {
        assert_eq!(check(&message, &Limits::DEFAULT), Ok(()));
    }
}
