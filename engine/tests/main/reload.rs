//! Loading a new configuration into a running engine.

use trommel_engine::topics::Provider;
use trommel_engine::{Config, Engine, Error, Message, Scratch, Subscription, TopicObject};

use crate::support::*;

fn reload(engine: &Engine, toml: &str) -> Result<(), Error> {
    engine.reload(Config::from_toml(toml)?)
}

const FIRST: &str = r#"
topic = [{ name = "OLD", string = "old", pub = false }]
subscription = [{ id = "kept" }, { id = "changed", topic = "a" }, { id = "dropped" }]
"#;

#[test]
fn only_what_the_configuration_defined_is_replaced() {
    let (engine, mut scratch) = (engine(FIRST), Scratch::new());
    engine.subscribe(Subscription::new("run-time")).unwrap();
    engine.topics().define([TopicObject::new("OWN", "own")]).unwrap();
    let id_of = |name: &str| engine.topics().subscription_named(name).map(|info| info.id());
    let (ids, hash) = (["kept", "changed", "run-time"].map(id_of), engine.config_hash());
    let earlier = engine.process(&Message::new(), &mut scratch);

    reload(
        &engine,
        "subscription = [{ id = 'new' }, { id = 'changed', topic = 'old' }, { id = 'kept' }]",
    )
    .unwrap();
    assert_eq!(listed(earlier), "kept dropped run-time");
    assert_eq!(listed(&process(&engine, "old", "")), "kept changed run-time new");
    assert_eq!(["kept", "changed", "run-time"].map(id_of), ids);
    assert!(engine.topics().object("OWN").is_some() && engine.config_hash() != hash);
    assert_eq!(engine.counters().messages, 2);
    reload(&engine, FIRST).unwrap();
    assert_eq!(engine.config_hash(), hash);
}

#[test]
fn a_bad_configuration_leaves_the_old_one_in_force() {
    let engine = engine(FIRST);
    engine.subscribe(Subscription::new("run-time")).unwrap();
    let hash = engine.config_hash();
    for (toml, reason) in [
        ("subscription = [{ id = 'new' }, { id = 'kept', selector = '1 = 2' }]", 2504),
        ("subscription = [{ id = 'run-time' }]", 2432),
        ("subscription = [{ id = 'kept' }, { id = 'kept' }]", 2432),
        ("durable.state_file = 'state.redb'", 2046),
    ] {
        assert_eq!(reload(&engine, toml).unwrap_err().reason().code(), reason);
        assert_eq!(listed(&process(&engine, "a", "")), "kept changed dropped run-time");
        assert_eq!(
            (process(&engine, "old", "").reason().code(), engine.config_hash()),
            (2051, hash)
        );
    }
}

#[test]
fn the_configured_provider_follows_the_setting() {
    let engine = engine("content_filtering.enabled = true");
    engine.topics().attach(&Provider::new("standby", 1, 1).unwrap()).unwrap();
    let providers = || {
        let all = engine.topics().providers();
        all.iter().map(|p| format!("{}:{}", p.name(), p.evaluation_threads())).collect::<Vec<_>>()
    };
    reload(&engine, "content_filtering = { enabled = true, evaluation_threads = 2 }").unwrap();
    assert_eq!(providers(), ["configured:2", "standby:1"]);
    reload(&engine, "# nothing").unwrap();
    assert_eq!(providers(), ["standby:1"]);
}

#[test]
fn a_message_sees_one_configuration_or_the_other() {
    let both = ["xml", "json"].map(|domain| {
        format!(
            "content_filtering.enabled = true\nmessages.default_domain = '{domain}'\n\
             subscription = [{{ id = '{domain}-1', selector = 'Body.A IS NULL' }}, {{ id = '{domain}-2' }}]"
        )
    });
    let engine = engine(&both[0]);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            both.iter().cycle().take(300).for_each(|toml| reload(&engine, toml).unwrap())
        });
        while !writer.is_finished() {
            let outcome = process(&engine, "t", "{}");
            let failed = outcome.error(0).map(|problem| problem.id());
            assert!(matches!(
                (&*listed(&outcome), failed),
                ("json-1 json-2", None) | ("", Some("xml-1"))
            ));
        }
    });
}
