//! A kill, and a failed call, at every write and sync of the state file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::tempdir;
use trommel_engine::internal::stored_subscriptions;
use trommel_engine::{Config, Engine, Error, Message, Reason, Scratch, Subscription};

const VICTIM: &str = "TROMMEL_TEST_FAULTY_FILE";
const TEST: &str = "faults::the_next_start_works_and_has_all_that_was_acknowledged";
/// The subscriptions and the retained topics that the file holds after each step of [`work`].
const STEPS: [&str; 6] = ["", "a", "a b c", "a b c kept", "b c kept", "b c"];
/// No file, and one of format 1 with its subscriptions, which the first write upgrades.
const BEGINNINGS: [(&[u8], usize); 2] = [(&[], 0), (include_bytes!("../data/format-1.redb"), 3)];

fn start(path: &Path) -> Result<Engine, Error> {
    let mut config = Config::new();
    config.set_state_file(Some(path));
    Engine::new(config)
}

fn durable(name: &str) -> Subscription {
    Subscription::new(name).durable(true)
}

fn work(path: &Path) -> Result<(), Error> {
    let acknowledge = || println!("\nacknowledged");
    let engine = start(path)?;
    let first = engine.subscribe(durable("a")).inspect(|_| acknowledge())?;
    drop(engine);
    let engine = start(path)?;
    engine.subscribe_all(["b", "c"].map(durable)).remove(0).inspect(|_| acknowledge())?;
    let mut message = Message::new();
    message.set_topic("kept").set_retain(true).md_mut().set_persistence(1);
    engine
        .retain(&message, engine.process(&message, &mut Scratch::new()))
        .inspect(|()| acknowledge())?;
    engine.unsubscribe(first).inspect(|()| acknowledge())?;
    engine.topics().clear_retained("kept").map(|_| acknowledge())
}

/// A change that fails is tried again, or given up.
fn persevere(path: &Path) {
    let Ok(engine) = start(path) else { return };
    let mut message = Message::new();
    message.set_topic("kept").set_retain(true).md_mut().set_persistence(1);
    let retain = || engine.retain(&message, engine.process(&message, &mut Scratch::new()));
    engine.subscribe(durable("a")).or_else(|_| engine.subscribe(durable("a"))).unwrap();
    let has_b = engine.subscribe(durable("b")).is_ok();
    retain().or_else(|_| retain()).unwrap();
    println!("\nhas {}", if has_b { "a b kept" } else { "a kept" });
}

/// What the steps have left, behind the subscriptions that the file began with.
fn content(engine: &Engine, earlier: usize) -> String {
    let all = engine.topics().subscriptions();
    let replay = engine.replay(engine.subscribe(Subscription::new("")).unwrap()).unwrap();
    let retained = replay.copies().map(|(copy, _)| copy.topic().unwrap());
    all[earlier..].iter().map(|one| one.name()).chain(retained).collect::<Vec<_>>().join(" ")
}

fn build_shim(folder: &Path) -> PathBuf {
    let (shim, source) = (folder.join("fault.so"), "tests/data/fault.c");
    let built =
        Command::new("cc").args(["-shared", "-fPIC", source, "-ldl", "-o"]).arg(&shim).status();
    assert!(built.unwrap().success());
    shim
}

/// Runs one test again in another process. `None` if that did not come as far as its fault.
fn run_victim(test: &str, path: &Path, shim: &Path, fault: &str, at: usize) -> Option<String> {
    let mut victim = Command::new(std::env::current_exe().unwrap());
    victim.args(["--exact", test, "--nocapture"]).env(VICTIM, path);
    victim.env("LD_PRELOAD", shim).env("FAULT", fault).env("FAULT_AT", at.to_string());
    let output = victim.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    printed.lines().find(|line| *line == "fault")?;
    assert_eq!(output.status.code(), (fault != "kill").then_some(0), "{at}: {output:?}");
    Some(printed.into())
}

#[test]
fn after_a_failed_write_the_next_one_works_and_the_failed_one_has_left_nothing() {
    if let Some(path) = std::env::var_os(VICTIM) {
        return persevere(Path::new(&path));
    }
    let test =
        "faults::after_a_failed_write_the_next_one_works_and_the_failed_one_has_left_nothing";
    let (folder, mut seen) = (tempdir().unwrap(), BTreeSet::new());
    let shim = build_shim(folder.path());
    for at in 1.. {
        let path = folder.path().join(format!("{at}.redb"));
        let Some(printed) = run_victim(test, &path, &shim, "fail", at) else { break };
        if let Some(expected) = printed.lines().find_map(|line| line.strip_prefix("has ")) {
            assert_eq!(content(&start(&path).unwrap(), 0), expected, "{at}");
            seen.insert(expected.to_owned());
        }
    }
    assert_eq!(seen.len(), 2);
}

#[test]
fn a_file_that_is_being_written_can_be_listed() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("state.redb");
    let (engine, body) = (start(&path).unwrap(), vec![b'x'; 20_000]);
    engine.subscribe(durable("a")).unwrap();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            (0..30).for_each(|_| assert_eq!(stored_subscriptions(&path).unwrap().len(), 1))
        });
        for n in (0..20).cycle().take_while(|_| !reader.is_finished()) {
            let mut message = Message::new();
            message
                .set_topic(&n.to_string())
                .set_buffer(&body[..])
                .set_retain(true)
                .md_mut()
                .set_persistence(1);
            engine.retain(&message, engine.process(&message, &mut Scratch::new())).unwrap();
        }
    });
}

/// The test runs copies of itself, with `data/fault.c` preloaded.
#[test]
fn the_next_start_works_and_has_all_that_was_acknowledged() {
    if let Some(path) = std::env::var_os(VICTIM) {
        let reason = work(Path::new(&path)).map_err(|cause| cause.reason());
        return assert!(matches!(reason, Ok(()) | Err(Reason::RESOURCE_PROBLEM)), "{reason:?}");
    }
    let folder = tempdir().unwrap();
    let shim = build_shim(folder.path());
    let sweeps =
        ["kill", "fail", "full"].into_iter().flat_map(|it| BEGINNINGS.map(|file| (it, file)));
    for (fault, (bytes, earlier)) in sweeps {
        let mut steps_spoiled = BTreeSet::new();
        for at in 1.. {
            let path = folder.path().join(format!("{fault}-{earlier}-{at}.redb"));
            if !bytes.is_empty() {
                std::fs::write(&path, bytes).unwrap();
            }
            let Some(printed) = run_victim(TEST, &path, &shim, fault, at) else { break };
            let done = printed.lines().filter(|line| *line == "acknowledged").count();
            steps_spoiled.insert(done);

            let engine = start(&path).unwrap_or_else(|cause| panic!("{fault} at {at}: {cause}"));
            let found = content(&engine, earlier);
            // The step that was under way may be there too, but only whole.
            assert!(
                STEPS[done..].iter().take(2).any(|step| *step == found),
                "{fault} at {at}: {found}"
            );
            engine.subscribe(durable("later")).unwrap();
        }
        assert!(steps_spoiled.into_iter().eq(0..STEPS.len()), "the faults missed a step");
    }
}

#[test]
fn zeros_that_no_creation_left_are_damage() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("state.redb");
    let running = start(&path).unwrap();
    running.subscribe(durable("a")).unwrap();
    let mut beheaded = std::fs::read(&path).unwrap();
    drop(running);
    beheaded[..4096].fill(0);
    for damaged in [beheaded, vec![0; 1 << 16]] {
        std::fs::write(&path, &damaged).unwrap();
        assert_eq!(start(&path).err().unwrap().reason(), Reason::OBJECT_DAMAGED);
        assert!(std::fs::read(&path).unwrap() == damaged);
    }
}
