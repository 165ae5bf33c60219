//! Awkward messages at two sizes: time and memory must grow no faster than the message.

use anyhow::{Result, ensure};
use trommel_engine::{Message, Scheme, Scratch, Subscription};

use super::Run;
use crate::report::Figure::{Bytes, Seconds};
use crate::subject::{load, side};
use crate::workload::payments;
use crate::workload::properties::in_mqrfh2;
use crate::workload::spelling::join;

/// Its subscription must match the message, so that nothing is quick by failing.
struct Case {
    name: &'static str,
    /// The larger size, in the unit of `message`.
    size: usize,
    subscription: fn() -> Subscription,
    message: fn(usize) -> Result<Message<'static>>,
}

fn selecting(selector: &str) -> Subscription {
    Subscription::new("s").selector(selector)
}

fn body(text: impl Into<Vec<u8>>) -> Result<Message<'static>> {
    let mut message = Message::new();
    message.set_buffer(text.into());
    Ok(message)
}

fn properties(count: usize) -> Result<Message<'static>> {
    let mut message = Message::new();
    (0..count).try_for_each(|at| message.set_property(&format!("p{at}"), 1).map(drop))?;
    Ok(message)
}

fn published(topic: String) -> Result<Message<'static>> {
    let mut message = Message::new();
    message.set_topic(&topic);
    Ok(message)
}

const CASES: [Case; 10] = [
    Case {
        name: "XML of 100 MB",
        size: 325_000,
        subscription: || selecting(payments::SELECTOR),
        message: |transactions| body(payments::file(transactions, 1)),
    },
    Case {
        name: "JSON of 100 MB",
        size: 2_500_000,
        subscription: || selecting("Root.JSON.Data.Item[<].amount = 12.5"),
        message: |items| {
            let item = r#"{"id":"0123456789abcdef","amount":12.5}"#;
            let mut message = body(format!("[{}]", join(0..items, ",", |_| item.to_owned())))?;
            message.set_domain(trommel_message::Domain::Json);
            Ok(message)
        },
    },
    Case {
        name: "a million siblings",
        size: 1_000_000,
        subscription: || selecting("FOR ALL Body.a.b[] AS b (b < Body.a.total)"),
        message: |count| body(format!("<a>{}<total>2</total></a>", "<b>1</b>".repeat(count))),
    },
    Case {
        name: "100,000 attributes",
        size: 100_000,
        subscription: || selecting("Body.a.n7 = 'x'"),
        message: |count| body(format!("<a {}/>", join(0..count, " ", |at| format!("n{at}='x'")))),
    },
    Case {
        name: "100,000 namespaces",
        size: 100_000,
        subscription: || selecting("Body.a.*:b = 'x'"),
        message: |count| {
            let declared = join(0..count, " ", |at| format!("xmlns:p{at}='u{at}' p{at}:b='x'"));
            body(format!("<a {declared}/>"))
        },
    },
    Case {
        name: "100,000 properties",
        size: 100_000,
        subscription: || selecting("p7 = 1 AND absent IS NULL"),
        message: properties,
    },
    Case {
        name: "100,000 in an MQRFH2",
        size: 100_000,
        subscription: || selecting("p7 = 1 AND absent IS NULL"),
        message: |count| in_mqrfh2(&properties(count)?, b""),
    },
    Case {
        name: "LIKE, 1,000 `%`, 10 MB",
        size: 10_000_000,
        subscription: || selecting(&format!("Body.a LIKE '{}%b_'", "%a_".repeat(1_000))),
        message: |length| body(format!("<a>{}bc</a>", "a".repeat(length))),
    },
    Case {
        name: "100 `#`, 5,000 levels",
        size: 5_000,
        subscription: || Subscription::new("s").topic(format!("{}b", "#/a/".repeat(100))),
        message: |levels| published(format!("{}b", "a/".repeat(levels))),
    },
    Case {
        name: "100 `*`, 10,000 characters",
        size: 10_000,
        subscription: || {
            Subscription::new("s").topic(format!("{}*b", "*a?".repeat(100))).scheme(Scheme::Char)
        },
        message: |length| published(format!("{}b", "a".repeat(length))),
    },
];

fn allocated_bytes() -> f64 {
    // SAFETY: it only reads the allocator's figures.
    let figures = unsafe { libc::mallinfo2() };
    (figures.uordblks + figures.hblkhd) as f64
}

impl Run<'_> {
    pub(super) fn scaling(&mut self) -> Result<()> {
        self.report.table(
            "Large and awkward messages",
            "Each against a tenth of its size, so linear growth is a ratio of 10. Memory is what \
             the scratch has reserved; its buffers double, so that ratio can reach 16.",
        );
        for Case { name, size, subscription, message } in CASES {
            let engine = load([subscription()])?;
            let (large, small) = ([message(size)?], [message(size / 10)?]);
            let memory = |message: &Message<'_>| {
                let (before, mut scratch) = (allocated_bytes(), Scratch::new());
                let outcome = engine.process(message, &mut scratch);
                ensure!(outcome.subscribers().len() == 1, "{name}: {:?}", outcome.error(0));
                let held = allocated_bytes() - before;
                (0..3).for_each(|_| _ = engine.process(&Message::new(), &mut scratch));
                Ok((held, allocated_bytes() - before))
            };
            let ((held, kept), (held_for_small, _)) = (memory(&large[0])?, memory(&small[0])?);
            let rates = self.rates(&mut [side(&engine, &large), side(&engine, &small)]);
            let (ours, tenth) = (Seconds(1.0 / rates[0]), ("a tenth", Seconds(1.0 / rates[1])));
            self.report.compare(&format!("{name}: time"), ours, tenth);
            if held > 1e6 {
                let tenth = ("a tenth", Bytes(held_for_small));
                self.report.compare(&format!("{name}: memory"), Bytes(held), tenth);
                self.report.figure(&format!("{name}: kept afterwards"), Bytes(kept));
            }
        }
        Ok(())
    }
}
