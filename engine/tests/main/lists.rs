//! Lists from files as people save them, and replacing them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tempfile::TempDir;
use trommel_engine::{Config, Engine, Error, List, ListType, Subscription};

use crate::support::{engine, queues, write};

const LISTED: &str = "[[subscription]]\nid = 'in'\nselector = 'a IN $l'\n";

fn open(
    folder: &TempDir,
    name: &str,
    content: impl AsRef<[u8]>,
    keys: &str,
) -> Result<Config, Error> {
    write(folder, name, content);
    let text = format!("[[list]]\nname = 'l'\nfile = '{name}'\n{keys}\n{LISTED}");
    Config::load(write(folder, "main.toml", text))
}

fn takes(engine: &Engine, value: &str) -> bool {
    queues(engine, &format!(r#"{{"properties":{{"a":"{value}"}}}}"#)).contains("in")
}

#[test]
fn files_as_people_save_them_give_the_same_entries() {
    let utf16: Vec<u8> =
        "\u{FEFF}007\r\nB, C\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let column = "column = 'iban'";
    let files: [(&str, &[u8], &str); 12] = [
        ("l.txt", b"007\nB, C", ""),
        ("l.txt", "\u{FEFF}# watched\r\n 007\u{A0}\r\n\r\nB, C\t\r\n007\r\n\u{1A}".as_bytes(), ""),
        ("l.txt", b"007\rB, C\r", ""),
        ("l.txt", &utf16, ""),
        ("l.csv", b"=\"007\",,\n\"B, C\",,\n", ""),
        ("l.csv", b"n,iban\n1,007\n2,\"B, C\"\n,\n", column),
        ("l.csv", b"IBAN ;n\r\n007;1,5\r\nB, C;2\r\n;\r\n", column),
        ("l.csv", b"sep=;\nWatched, March\n\nn;iban\n1;007\n\"two\nlines\";B, C\n", column),
        ("l.tsv", b"n\tiban\n1\t007\nn\tiban\n2\tB, C\n", column),
        ("l.csv", b"iban\n007\nB, C\n", column),
        ("l.csv", b"n, iban\n1, 007\n2,\"B, C\"\n", column),
        ("l.csv", b"IBAN\nn|iban\n1|\"=\"\"007\"\"\"\n2|B, C\n", column),
    ];
    let expected = List::new(ListType::Character, ["007", "B, C"]).unwrap();
    for (name, content, keys) in files {
        let engine =
            Engine::new(open(&TempDir::new().unwrap(), name, content, keys).unwrap()).unwrap();
        let list = engine.lists().get("l").unwrap();
        let shown = String::from_utf8_lossy(content);
        assert_eq!((list.count(), list.count_not_in(&expected)), (2, 0), "{shown}");
    }
}

#[test]
fn a_doubtful_file_is_refused_with_its_place_and_without_its_entries() {
    let column = "column = 'iban'";
    for (name, content, keys, line, cause) in [
        ("l.txt", "", "", None, "no entries"),
        ("l.txt", "# none\n\n", "", None, "no entries"),
        ("l.csv", "n,iban\n", column, None, "no entries"),
        ("l.txt", "1\r\nSECRET\r\n", "type = 'integer'", Some(2), "no integer"),
        ("l.txt", "1\n1.5\n", "type = 'integer'", Some(2), "no integer"),
        ("l.txt", "1,5\n", "type = 'decimal'", Some(1), "no number"),
        ("l.txt", "a\n1,23457E+15\n", "", Some(2), "rounded"),
        ("l.txt", "SECRET\tname\n", "", Some(1), "a tab"),
        ("l.csv", "SECRET;name\n", "", Some(1), "several columns"),
        ("l.csv", "n,ibna\n1,SECRET\n", column, Some(1), "did you mean"),
        ("l.csv", "iban,IBAN\n1,2\n", column, Some(1), "two columns"),
        ("l.csv", "n,iban\r\nx,a\r\nDoe, J,SECRET\r\n", column, Some(3), "more values"),
        ("l.csv", "iban,n\na,\"open\nSECRET,x\n", column, Some(2), "not closed"),
    ] {
        let error = open(&TempDir::new().unwrap(), name, content, keys).unwrap_err();
        assert!(error.file().unwrap().ends_with(name) && error.line() == line, "{error}");
        assert!(error.text().contains(cause) && !error.text().contains("SECRET"), "{error}");
    }
}

#[test]
fn a_faulty_table_or_an_unknown_list_names_its_line() {
    for (text, cause) in [
        ("[[list]]\nname = 'l'\nfile = 'none.txt'", "cannot read"),
        ("[[list]]\nname = 'l'", "either `file` or `values`"),
        ("[[list]]\nname = 'l'\nvalues = []", "no entries"),
        ("[[list]]\nname = 'a-b'\nvalues = [1]", "letters, digits"),
        ("[[list]]\nname = 'l'\ntype = 'integer'\nvalues = [1, 'x']", "entry 2"),
        (LISTED, "there is no list `l`"),
        ("[[router]]\nsource = 'Q'\nroutes = [{selector = 'a IN $l', queue = 'R'}]", "no list"),
        ("[[priority.filter]]\nname = 'f'\nprefix = 'XBT1'\nselector = 'a IN $l'", "no list"),
        ("[[replication]]\nsource = 'Q'\ntargets = ['R']\nselector = 'a IN $l'", "no list"),
    ] {
        let error = Config::from_toml(&format!("\n{text}")).and_then(Engine::new).err().unwrap();
        assert!(error.text().contains(cause) && error.line() == Some(2), "{error}");
    }
}

#[test]
fn a_reload_of_a_list_alone_compiles_nothing_and_a_bad_one_changes_nothing() {
    let folder = TempDir::new().unwrap();
    let router = "[[router]]\nsource = 'Q'\nroutes = [{selector = 'a IN $l', queue = 'R'}]";
    let engine = Engine::new(open(&folder, "l.txt", "x", router).unwrap()).unwrap();
    let compiled = || engine.routers().iter().next().map(std::ptr::from_ref);
    let (hash, before) = (engine.config_hash(), (engine.routers(), compiled()));
    engine.reload(open(&folder, "l.txt", "y", router).unwrap()).unwrap();
    assert!(takes(&engine, "y") && !takes(&engine, "x"));
    assert!(compiled() == before.1 && engine.config_hash() != hash);
    assert!(engine.replace_list("l", [""; 0]).is_err() && engine.replace_list("m", ["x"]).is_err());
    assert!(takes(&engine, "y"));

    // What was changed at run time is still undone.
    engine.unsubscribe(engine.topics().subscription_named("in").unwrap().id()).unwrap();
    engine.reload(open(&folder, "l.txt", "x", router).unwrap()).unwrap();
    assert!(takes(&engine, "x") && engine.config_hash() == hash);
}

#[test]
fn two_engines_of_one_configuration_have_their_own_lists() {
    let config =
        Config::from_toml(&format!("[[list]]\nname = 'l'\nvalues = ['x']\n{LISTED}")).unwrap();
    let [first, second] = [config.clone(), config].map(|it| Engine::new(it).unwrap());
    first.replace_list("l", ["y"]).unwrap();
    assert!(takes(&first, "y") && takes(&second, "x"));
}

#[test]
fn every_part_judges_a_message_by_the_same_entries() {
    let engine = engine(&format!(
        "[[list]]\nname = 'l'\nvalues = ['x']\n{LISTED}\
         [[router]]\nsource = 'Q'\nroutes = [{{selector = 'a IN $l', queue = 'HOLD'}}]\notherwise = 'PAY'\n\
         [[replication]]\nsource = 'Q'\ntargets = ['CLEAN']\nselector = 'a NOT IN $l'"
    ));
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..300).for_each(|turn| engine.replace_list("l", [["y", "x"][turn % 2]]).unwrap());
            is_over.store(true, Relaxed);
        });
        while !is_over.load(Relaxed) {
            let found = queues(&engine, r#"{"queue":"Q","properties":{"a":"x"}}"#);
            assert!(found == "in HOLD" || found == "PAY CLEAN", "{found}");
        }
    });
}

#[test]
fn a_list_cannot_go_while_a_subscription_made_at_run_time_uses_it() {
    let folder = TempDir::new().unwrap();
    let store = if cfg!(feature = "durable") { "state_file = 's'" } else { "in_memory = true" };
    let config = |list| {
        Config::load(write(&folder, "c.toml", format!("{list}\n[durable]\n{store}"))).unwrap()
    };
    let list = "[[list]]\nname = 'l'\nvalues = ['x']";
    let engine = Engine::new(config(list)).unwrap();
    engine.subscribe(Subscription::new("in").selector("a IN $l").durable(true)).unwrap();
    let refusal = engine.reload(config("")).unwrap_err();
    assert!(refusal.text().starts_with("subscription `in`: there is no list `l`"), "{refusal}");
    drop(engine);
    if cfg!(feature = "durable") {
        assert!(Engine::new(config("")).err().unwrap().text().contains("`in`: there is no list"));
        assert!(takes(&Engine::new(config(list)).unwrap(), "x"));
    }
}
