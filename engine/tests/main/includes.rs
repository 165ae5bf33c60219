//! TOML files that include others.

use tempfile::TempDir;
use trommel_engine::{Config, Engine, Error};

use crate::support::{queues, write};

fn open(files: &[(&str, &str)]) -> Result<Engine, Error> {
    let folder = TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("team")).unwrap();
    let paths: Vec<_> = files.iter().map(|(name, text)| write(&folder, name, text)).collect();
    Engine::new(Config::load(&paths[0])?)
}

#[test]
fn a_file_that_two_teams_include_counts_once_and_paths_are_relative_to_each() {
    let engine = open(&[
        ("main.toml", "include = ['team/a.toml', 'b.toml']\n[[subscription]]\nid = 'main'"),
        (
            "team/a.toml",
            "include = ['common.toml']\n[[subscription]]\nid = 'a'\nselector = 'x IN $l'",
        ),
        (
            "b.toml",
            "include = ['team/common.toml']\n[[priority.filter]]\nname = 'f'\ndestination = 'F'",
        ),
        (
            "team/common.toml",
            "[[list]]\nname = 'l'\nfile = 'l.txt'\n[[replication]]\nsource = 'Q'\ntargets = ['COPY']",
        ),
        ("team/l.txt", "v"),
    ]);
    assert_eq!(
        queues(&engine.unwrap(), r#"{"queue":"Q","properties":{"x":"v"}}"#),
        "a main F COPY"
    );
}

#[test]
fn an_error_names_the_file_that_has_it() {
    for (text, cause) in [
        ("[[subscriptoin]]", "did you mean"),
        ("[[subscription]]\nid = 's'\nselector = 'a =='", "in its selector"),
        ("[[router]]\nsource = ''", "`source` is empty"),
        ("[[binding]]\nexchange = 'none'\nqueue = 'Q'", "no exchange"),
        ("[[priority.filter]]\nname = 'f'\nprefix = 'XBT1'\nselector = '('", "in its selector"),
        ("[messages]\ntime_zone = 'UTC'", "belongs in the main file"),
        ("priority.large_message_kb = 5", "belongs in the main file"),
        ("include = ['../main.toml']", "cycle"),
        ("include = ['none.toml']", "cannot read"),
    ] {
        let files =
            [("main.toml", "include = ['team/a.toml']"), ("team/a.toml", &format!("\n\n{text}"))];
        let error = open(&files).err().unwrap();
        assert!(error.file().unwrap().ends_with("a.toml") && error.line() == Some(3), "{error}");
        assert!(error.text().contains(cause), "{error}");
    }
}

#[test]
fn a_teams_allow_and_prefixes_do_not_overrule_another_files() {
    let faulty = |id| format!("[[subscription]]\nid = '{id}'\nselector = 'ship-to = 1'");
    let team = format!("allow = ['hyphenated-name']\n{}", faulty("team"));
    assert!(open(&[("main.toml", "include = ['a.toml']"), ("a.toml", &team)]).is_ok());
    let main = format!("include = ['a.toml']\n{}", faulty("main"));
    assert!(
        open(&[("main.toml", &main), ("a.toml", &team)]).err().unwrap().text().contains("`main`")
    );
    let files = [
        ("main.toml", "include = ['a.toml']\nnamespaces.p = 'urn:1'"),
        ("a.toml", "namespaces.p = 'urn:2'"),
    ];
    assert!(open(&files).err().unwrap().text().contains("another URI"));
}
