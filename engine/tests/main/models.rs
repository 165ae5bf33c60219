//! The `[[model]]` tables of a configuration.

use tempfile::TempDir;
use trommel_engine::{Config, Engine, Message, Scratch, Subscription};

use crate::support::*;

const CONFIG: &str = "content_filtering.enabled = true
    model = [{ name = 'm', kind = 'copybook', file = 'r.cpy', topics = ['a'], queues = ['IN'] }]
    subscription = [{ id = 'configured', selector = 'Body.R.B = 2' }]
    router = [{ source = 'IN', routes = [{ selector = 'Body.R.B = 2', queue = 'TWO' }] }]";

#[test]
fn a_reload_reads_the_copybook_again_for_every_subscription() {
    let folder = TempDir::new().unwrap();
    let path = write(&folder, "c.toml", CONFIG);
    let config = |copybook: &str| {
        write(&folder, "r.cpy", copybook);
        Config::load(&path)
    };
    let engine = Engine::new(config("01 R. 05 A PIC 9. 05 B PIC 9.").unwrap()).unwrap();
    engine.subscribe(Subscription::new("run-time").selector("Body.R.A = 1")).unwrap();
    let seen = || ["12", "21"].map(|body| listed(&process(&engine, "a", body)));
    let hash = engine.config_hash();
    assert_eq!(seen(), ["configured run-time", ""]);

    let refusal =
        config("01 R.\n05 B PIC 9.\n05 A PIC Q.").and_then(|bad| engine.reload(bad)).unwrap_err();
    assert!(refusal.to_string().contains("r.cpy") && refusal.line() == Some(3), "{refusal}");
    assert_eq!((&*seen()[0], engine.config_hash()), ("configured run-time", hash));

    engine.reload(config("01 R. 05 B PIC 9. 05 A PIC 9.").unwrap()).unwrap();
    assert_eq!(seen(), ["", "configured run-time"]);
    assert_ne!(engine.config_hash(), hash);

    let (mut message, mut scratch) = (Message::new(), Scratch::new());
    let outcome = engine.process(message.set_queue("IN").set_buffer(b"21"), &mut scratch);
    assert_eq!(outcome.queues().iter().collect::<Vec<_>>(), ["TWO"]);
}

#[test]
fn a_faulty_table_is_refused_with_its_line() {
    for (keys, cause) in [
        ("name = 'a'\nkind = 'fix'", "an earlier model has this name"),
        ("name = 'b'\nkind = 'fix'\nheader = true", "`header` is no key of the kind `fix`"),
        ("name = 'b'\nkind = 'dfdl'\nfile = 'absent.xsd'", "absent.xsd"),
        ("name = 'b'\nkind = 'swift'", "swift-mt"),
        ("name = 'b'\nkind = 'delimited'\nseperator = ';'", "did you mean `separator`"),
    ] {
        let toml = format!("[[model]]\nname = 'a'\nkind = 'fix'\n[[model]]\n{keys}");
        let refusal = Config::from_toml(&toml).and_then(Engine::new).map(drop).unwrap_err();
        assert!(refusal.to_string().contains(cause) && refusal.line() >= Some(4), "{refusal}");
    }
}
