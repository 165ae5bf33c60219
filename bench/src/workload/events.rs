//! `json`: ESQL selectors on events of about 0.9 KB.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::json;
use trommel_message::{Domain, Message};

use super::Workload;
use super::filter::{Field, Fields, Mix, Record, Term, Test, field, pick};
use super::spelling::{Spelling, join};
use super::values::{Value, Zipf, codes, integers, scattered, words};
use super::vocabulary::{CHANNELS, COUNTRIES, NOUNS, STATUSES, event_types, hex, prose, timestamp};

const GROUP_SIZE: usize = 8;

/// Names such as `stock/0417/3`: a noun, one of `groups` groups, and a member.
fn hierarchy(root: &str, width: usize, groups: usize) -> Zipf {
    let nouns: Vec<&str> = NOUNS.split(' ').collect();
    let members = |group: usize| {
        let noun = nouns[group % nouns.len()];
        (0..GROUP_SIZE).map(move |member| format!("{root}{noun}/{group:0width$}/{member}").into())
    };
    Zipf::new(scattered(groups).into_iter().flat_map(members), 0.8)
}

pub fn workload() -> Workload {
    let fields = Fields::new([
        field("event.type", event_types()),
        field("actor.tenant", codes("t-", 5, 5_000, 0.9)),
        field("resource.name", hierarchy("", 5, 2_000)),
        field("origin.country", words(COUNTRIES)),
        field("event.source", codes("svc-", 4, 150, 1.0)),
        field("actor.id", codes("u-", 6, 20_000, 0.8)),
        field("request.path", hierarchy("/api/", 4, 300)),
        field("event.severity", words("info notice debug warning error critical")),
        field("origin.channel", words(CHANNELS)),
        field("response.status", integers([200, 201, 204, 404, 400, 403, 500, 409, 429, 503], 1.0)),
        field("request.method", words("GET POST PUT PATCH DELETE HEAD")),
        field("resource.state", words(STATUSES)),
    ]);
    let traffic = fields.clone();
    let filter = move |rng: &mut Rng| {
        let count = pick(rng, &[2, 2, 3, 3, 4]);
        fields.distinct(rng, count).into_iter().map(|field| term(field, rng)).collect::<Vec<_>>()
    };
    let spelling = Spelling::esql("Root.JSON.Data.");
    Workload::new(spelling, filter, move |rng| message(&traffic.draw(rng), rng))
}

/// No field gets both prefix and exact tests, on which quamina matches too much.
fn term(field: &Field, rng: &mut Rng) -> Term {
    if !matches!(field.path, "resource.name" | "request.path") {
        return field.predicate(rng, Mix { lists: 0.25, negations: 0.0 });
    }
    let names = field.discrete();
    let first = names.pick(rng) / GROUP_SIZE * GROUP_SIZE;
    let mut group = names.values[first].to_string();
    group.pop();
    let chance = (first..first + GROUP_SIZE).map(|at| names.chance(at)).sum();
    Term { path: field.path, test: Test::Prefix(group.into()), chance }
}

pub fn json_value(value: &Value) -> serde_json::Value {
    match *value {
        Value::Text(ref text) => json!(**text),
        Value::Integer(number) => json!(number),
        Value::Hundredths(number) => json!(number as f64 / 100.0),
        Value::Flag(flag) => json!(flag),
    }
}

/// Not through a map, so that the fields that filters name come last in their objects.
fn message(record: &Record, rng: &mut Rng) -> Message<'static> {
    let mut named: HashMap<&str, String> = HashMap::new();
    for (path, value) in record {
        let (group, leaf) = path.split_once('.').expect("a nested field");
        *named.entry(group).or_default() += &format!(r#","{leaf}":{}"#, json_value(value));
    }
    let object = |group: &str, rest: String| format!(r#""{group}":{{{rest}{}}}"#, named[group]);
    let changes = join(0..rng.u8(2..=5), ",", |_| {
        let [field, old, new] = [1, 2, 2].map(|count| prose(rng, count));
        format!(r#"{{"field":"{field}","old":"{old}","new":"{new}"}}"#)
    });
    let tags = json!([(); 4].map(|()| prose(rng, 1)));
    let (host, bytes, millis) =
        (rng.u8(..), rng.u16(..9_000), Value::Hundredths(rng.i64(100..90_000)));
    let members = [
        format!(r#""id":"{}""#, hex(rng, 32)),
        object("event", format!(r#""time":"{}","version":2"#, timestamp(rng))),
        object(
            "actor",
            format!(r#""email":"{}@example.com","mfa":{}"#, hex(rng, 8), rng.f64() < 0.7),
        ),
        object("origin", format!(r#""ip":"192.0.2.{host}","client":"shop/4.2 (linux; x86_64)""#)),
        object("request", format!(r#""trace":"{}","bytes":{bytes},"query":null"#, hex(rng, 32))),
        format!(r#""changes":[{changes}]"#),
        object("resource", format!(r#""tags":{tags},"title":"\"{}\"""#, prose(rng, 4))),
        object("response", format!(r#""millis":{millis},"message":"{}""#, prose(rng, 10))),
    ];
    let mut message = Message::new();
    message.set_domain(Domain::Json).set_buffer(format!("{{{}}}", members.join(",")).into_bytes());
    message
}
