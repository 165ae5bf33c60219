//! The state file.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::tempdir;
use trommel_engine::topics::{OpenMode, Persistence, Priority, Scope};
use trommel_engine::{
    Clock, Config, Dialect, Engine, Error, Message, Mqmd, Scheme, Scratch, Subscription,
};
use trommel_message::Rfh2;

use crate::support::*;

const FILTERING: &str = "content_filtering.enabled = true\nnamespaces.p = 'urn:prices'";

fn start(path: &Path, toml: &str) -> Result<Engine, Error> {
    let mut config = Config::from_toml(toml)?;
    let clock = Clock::fixed(UNIX_EPOCH + Duration::from_secs(1_800_000_000));
    config.set_state_file(Some(path)).set_clock(clock);
    Engine::new(config)
}

fn durable(name: &str) -> Subscription {
    Subscription::new(name).durable(true)
}

fn command(engine: &Engine, command: &str, user: &str) -> i32 {
    let (mut md, mut header) = (Mqmd::new(), Rfh2::new());
    md.set_user_identifier(user).unwrap();
    for (name, text) in [("psc.Command", command), ("psc.Topic", "news"), ("psc.QName", "NEWS.IN")]
    {
        header.add(name, text).unwrap();
    }
    let buffer = header.prepend(&mut md, b"");
    engine.command(&Message::from_mq(md, buffer), &mut Scratch::new()).0.reason().code()
}

fn with_every_attribute() -> Subscription {
    (durable("full").topic("prices/*").scheme(Scheme::Char).dialect(Dialect::Esql))
        .selector("Body.p:Price = 5")
        .destination("DESK.IN")
        .queue_manager("QM2")
        .scope(Scope::Qmgr)
        .priority(Priority::Fixed(7))
        .persistence(Persistence::Persistent)
        .correl_id(&[7; 24])
        .sub_user_data("note")
        .expiry(Duration::from_secs(3600))
        .user_data(u64::MAX)
}

/// `tests/data/format-1.redb` is what this wrote in the first release.
fn fill(path: &Path) {
    let engine = start(path, FILTERING).unwrap();
    engine.subscribe(with_every_attribute()).unwrap();
    assert_eq!(command(&engine, "RegSub", "anna"), 0);
    engine.subscribe_all([durable("plain"), Subscription::new("fleeting")]);
    engine.topics().open(durable("plain").destination("ALTERED"), OpenMode::Alter).unwrap();
    engine.unsubscribe(engine.subscribe(durable("removed")).unwrap()).unwrap();
}

fn check_filled(path: &Path) {
    let engine = start(path, "subscription = [{ id = 'configured' }]").unwrap();
    let all = engine.topics().subscriptions();
    assert!(all.iter().map(|info| info.id().get()).eq([1, 2, 3, 6]));
    assert_eq!((all[0].definition(), all[2].destination()), (with_every_attribute(), "ALTERED"));
    let resumed = engine.topics().open(durable("full"), OpenMode::Resume).unwrap();
    assert_eq!(
        (resumed.warning().code(), process(&engine, "prices/fx", "").reason().code()),
        (2551, 2551)
    );
    assert_eq!(
        [command(&engine, "DeregSub", "bob"), command(&engine, "DeregSub", "anna")],
        [3081, 0]
    );
    drop(engine);

    // The selector keeps the namespaces that it was compiled with.
    let engine = start(path, &FILTERING.replace("prices", "other")).unwrap();
    assert_eq!(
        listed(&process(&engine, "prices/fx", "<Price xmlns='urn:prices'>5</Price>")),
        "full plain"
    );
    assert_eq!(engine.topics().subscription_count(), 2);
}

#[test]
fn durable_subscriptions_outlive_a_restart() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("state.redb");
    fill(&path);
    check_filled(&path);
}

#[test]
fn a_file_of_format_1_keeps_opening() {
    let folder = tempdir().unwrap();
    check_filled(&write(&folder, "state.redb", include_bytes!("../data/format-1.redb")));
}

#[test]
#[cfg(unix)]
fn only_its_owner_can_read_a_new_file() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempdir().unwrap();
    let path = folder.path().join("state.redb");
    start(&path, "").unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn what_must_outlive_a_restart_needs_a_place() {
    let reasons = |toml: &str| {
        let engine = engine(toml);
        let retain = |persistence| {
            let mut message = Message::new();
            message.set_topic("kept").set_retain(true).md_mut().set_persistence(persistence);
            engine.process(&message, &mut Scratch::new()).reason().code()
        };
        let subscribe = |it| engine.subscribe(it).map_or_else(|cause| cause.reason().code(), |_| 0);
        let passing = [subscribe(Subscription::new("fleeting")), retain(0)];
        (
            passing,
            [subscribe(durable("d")), command(&engine, "RegSub", "anna"), retain(1), retain(2)],
        )
    };
    let topic = "topic = [{ name = 'T', string = 'kept', def_psist = true }]\n\
        subscription = [{ id = 'configured', durable = true }]";
    assert_eq!(reasons(topic), ([0; 2], [2436, 2436, 2479, 2479]));
    assert_eq!(reasons(&format!("{topic}\ndurable.in_memory = true")), ([0; 2], [0; 4]));
    let both = Config::from_toml("[durable]\nstate_file = 'a'\nin_memory = true").unwrap_err();
    assert_eq!(both.to_string(), "line 3: `in_memory`: it excludes `state_file`");
}

/// Returns the reason, having checked that the file is as it was.
fn refusal(path: &Path, toml: &str) -> i32 {
    let before = fs::read(path).unwrap();
    let cause = start(path, toml).err().expect("it is refused");
    assert!(fs::read(path).unwrap() == before, "{cause}");
    cause.reason().code()
}

#[test]
fn a_file_that_cannot_be_used_is_refused_and_left_untouched() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("state.redb");
    fill(&path);
    assert_eq!(refusal(&path, "subscription = [{ id = 'plain' }]"), 2432);
    let running = start(&path, "").unwrap();
    assert_eq!(refusal(&path, ""), 2042);
    // A copy of an open file is what a crash leaves.
    let crashed = fs::read(&path).unwrap();
    drop(running);

    for good in [fs::read(&path).unwrap(), crashed] {
        let mut altered = good.clone();
        for at in (0..good.len()).filter(|&at| good[at..].starts_with(b"DESK.IN")) {
            altered[at] = b'R';
        }
        for bad in [&altered[..], &good[..good.len() / 2], &good[..100], b"not a database"] {
            assert_eq!(refusal(&write(&folder, "bad.redb", bad), ""), 2101);
        }
    }

    let database = redb::Database::open(&path).unwrap();
    let transaction = database.begin_write().unwrap();
    let numbers = redb::TableDefinition::<&str, u64>::new("trommel");
    transaction.open_table(numbers).unwrap().insert("format", 3).unwrap();
    transaction.commit().unwrap();
    drop(database);
    assert_eq!(refusal(&path, ""), 2298);
    assert!(
        start(&path, "")
            .err()
            .unwrap()
            .to_string()
            .contains("state.redb: the state file has format 3")
    );
}

fn retain(engine: &Engine, topic: &str, persistence: i32) {
    let mut message = Message::new();
    message.set_topic(topic).set_retain(true).set_buffer(&b"\xFF\0"[..]);
    message.set_property("n", 1.5).unwrap().md_mut().set_persistence(persistence);
    engine.retain(&message, engine.process(&message, &mut Scratch::new())).unwrap();
}

fn replayed(engine: &Engine, subscription: Subscription) -> Result<Vec<String>, Error> {
    let replay = engine.replay(engine.subscribe(subscription)?)?;
    assert!(replay.copies().all(|(copy, _)| copy.buffer() == b"\xFF\0"));
    Ok(replay.copies().map(|(copy, _)| copy.topic().unwrap().into()).collect())
}

#[test]
fn only_persistent_retained_publications_outlive_a_restart() {
    let folder = tempdir().unwrap();
    let path = write(&folder, "state.redb", include_bytes!("../data/format-1.redb"));
    let engine = start(&path, FILTERING).unwrap();
    for (topic, persistence) in [("a", 1), ("b", 0), ("c", 1), ("c", 0), ("d", 1)] {
        retain(&engine, topic, persistence);
    }
    engine.topics().clear_retained("d").unwrap();
    drop(engine);
    let engine = start(&path, FILTERING).unwrap();
    assert_eq!(engine.topics().subscription_count(), 3);
    assert_eq!(replayed(&engine, Subscription::new("").selector("n = 1.5")).unwrap(), ["a"]);
}

#[test]
fn a_retained_publication_that_cannot_be_read_fails_only_its_replay() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("state.redb");
    retain(&start(&path, "").unwrap(), "good", 1);
    let database = redb::Database::open(&path).unwrap();
    let transaction = database.begin_write().unwrap();
    let table = redb::TableDefinition::<&str, &[u8]>::new("retained");
    transaction.open_table(table).unwrap().insert("bad", &b"{"[..]).unwrap();
    transaction.commit().unwrap();
    drop(database);

    let (engine, all) = (start(&path, "").unwrap(), Subscription::new(""));
    assert_eq!(replayed(&engine, all.clone()).unwrap_err().reason().code(), 2525);
    assert_eq!(replayed(&engine, all.clone().topic("good")).unwrap(), ["good"]);
    assert_eq!(replayed(&engine, all.new_publications_only(true)).unwrap(), [""; 0]);
}

const VICTIM: &str = "TROMMEL_TEST_STATE_FILE";

/// The test runs a copy of itself, which subscribes until it is killed.
#[test]
fn an_acknowledged_subscribe_survives_kill_9() {
    if let Some(path) = std::env::var_os(VICTIM) {
        let engine = start(Path::new(&path), "").unwrap();
        for number in engine.topics().subscription_count().. {
            engine.subscribe(durable(&number.to_string())).unwrap();
            println!("\nacknowledged {number}");
        }
    }
    let folder = tempdir().unwrap();
    let path = folder.path().join("state.redb");
    for count in [1, 7, 20] {
        let mut victim = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "store::an_acknowledged_subscribe_survives_kill_9", "--nocapture"])
            .env(VICTIM, &path)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(victim.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut numbers = lines.filter_map(|line| line.strip_prefix("acknowledged ")?.parse().ok());
        let seen: usize = numbers.nth(count - 1).unwrap();
        victim.kill().unwrap();
        assert!(!victim.wait().unwrap().success());
        let (last, engine) = (numbers.last().unwrap_or(seen), start(&path, "").unwrap());
        assert!((0..=last).all(|n| engine.topics().subscription_named(&n.to_string()).is_some()));
    }
}
