//! Files and calls that are not what the user thinks.

use crate::support::*;

#[test]
fn an_empty_file_of_any_kind_gets_a_warning() {
    let folder = Folder::new();
    for name in ["e.jsonl", "e.dmpmqmsg", "e.xml", "e.json"] {
        trommel(&["eval", "a = 1", &folder.file(name, "")]).complains("warning: ");
    }
    for name in ["e.toml", "e.mqsc", "e.ini", "e.jsonl"] {
        trommel(&["check", "--config", &folder.file(name, "\u{FEFF}\r\n")])
            .shows("[empty-file]")
            .exits(0);
    }
}

#[test]
fn unknown_bytes_are_never_quietly_one_message() {
    let folder = Folder::new();
    for name in ["archive", "record.bin"] {
        let file = folder.file(name, b"BZh9\0\x01\x02");
        trommel(&["eval", "a = 1", &file]).complains("has no known format");
        assert_eq!(trommel(&["eval", "--format", "buffer", "a = 1", &file]).err, "");
    }
    let swift = piped(&["eval", "a = 1", "-"], "{1:F01BANKBEBB}{2:I103BANKDEFF}{4:\n:20:X\n-}");
    swift.prints(&["content-error"]).complains("name its model");
}

#[test]
fn a_misspelt_option_is_named_with_the_likely_one() {
    let ran = trommel(&["explain", "--config", DESKS, "--subscriptoin", "x", PAYMENTS]);
    ran.prints(&[]).complains("'--subscription'").exits(2);
}

#[test]
fn colour_is_for_those_who_want_it() {
    let has_colour = |variables: &[(&str, &str)]| {
        let mut command = command(&["check", "a == 1"]);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().copied());
        command.output().unwrap().stdout.contains(&0x1B)
    };
    let force = ("CLICOLOR_FORCE", "1");
    assert_eq!(
        [&[][..], &[force], &[force, ("NO_COLOR", "1")]].map(has_colour),
        [false, true, false]
    );
}
