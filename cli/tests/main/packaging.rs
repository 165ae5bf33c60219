//! Help, the manual page and completions.

use crate::support::*;

#[test]
fn every_command_has_examples_a_manual_section_and_completions() {
    let (help, page) = (trommel(&["--help"]).exits(0).out, trommel(&["manpage"]).exits(0).out);
    let scripts =
        ["bash", "zsh", "fish"].map(|shell| trommel(&["completions", shell]).exits(0).out);
    let manual = std::fs::read_to_string(root().join("docs/commands.md")).unwrap();
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names: Vec<_> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(names.contains(&"eval"), "{help}");
    for name in names {
        trommel(&[name, "--help"]).exits(0).shows(&format!("Examples:\n  trommel {name}"));
        assert!(page.contains(&format!(".SH \"TROMMEL {}\"", name.to_uppercase())), "{name}");
        assert!(scripts.iter().all(|script| script.contains(name)), "{name}");
        assert!(manual.contains(&format!("`trommel {name}")), "docs/commands.md lacks {name}");
    }
    trommel(&["--version"]).prints(&[concat!("trommel ", env!("CARGO_PKG_VERSION"))]);
    trommel(&[]).exits(2).complains("Usage:");
}
