//! The examples in README.md, cli/README.md and docs/.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::support::*;

struct Block {
    /// The page and the line.
    place: String,
    text: String,
}

fn blocks(language: &str) -> Vec<Block> {
    let readmes = ["README.md", "cli/README.md"].map(|name| root().join(name));
    let pages =
        readmes.into_iter().filter(|page| page.exists()).chain(files_in(root().join("docs"), "md"));
    let mut blocks = Vec::new();
    for page in pages {
        let text = std::fs::read_to_string(&page).unwrap();
        let mut lines = text.lines().zip(1..);
        while let Some((opening, number)) =
            lines.find(|(line, _)| line.trim_start().starts_with("```"))
        {
            let (indent, kind) = opening.split_once("```").unwrap();
            let inside = lines.by_ref().map(|(line, _)| line.strip_prefix(indent).unwrap_or(line));
            let text: String =
                inside.take_while(|line| *line != "```").map(|line| format!("{line}\n")).collect();
            if kind == language {
                blocks.push(Block { place: format!("{}:{number}", page.display()), text });
            }
        }
    }
    assert!(!blocks.is_empty(), "no {language} block was found");
    blocks
}

/// What a terminal would show: standard output and standard error, in the order written.
fn shown_by(line: &str) -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let folder = Path::new(env!("CARGO_BIN_EXE_trommel")).parent().unwrap();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = [PathBuf::from(folder)].into_iter().chain(std::env::split_paths(&inherited));
    let mut child = std::process::Command::new("sh")
        .args(["-c", line])
        .env("PATH", std::env::join_paths(path).unwrap())
        .current_dir(root())
        .stdin(std::process::Stdio::null())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut shown = String::new();
    reader.read_to_string(&mut shown).unwrap();
    child.wait().unwrap();
    shown
}

fn trimmed(text: &str) -> Vec<&str> {
    text.trim_end().lines().map(str::trim_end).collect()
}

#[test]
fn console_blocks_show_what_the_commands_print() {
    let mut failures = String::new();
    for Block { place, text } in blocks("console") {
        let text = text.strip_prefix("$ ").unwrap_or_else(|| panic!("{place} starts without `$ `"));
        for example in text.split("\n$ ") {
            let example = example.replace("\\\n", "");
            let (line, expected) = example.split_once('\n').unwrap_or((&example, ""));
            assert!(line.contains("trommel "), "{place}: `{line}` does not run trommel");
            let shown = shown_by(line);
            if trimmed(&shown) != trimmed(expected) {
                failures +=
                    &format!("\n{place}\n$ {line}\n{shown}--- but the page says\n{expected}\n");
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn toml_blocks_are_valid_configurations() {
    for Block { place, text } in blocks("toml") {
        // The published schemas' licences keep them out of this project.
        let is_schema = |line: &&str| line.starts_with("file = ") && line.ends_with(".xsd\"");
        let text = text.lines().filter(|line| !is_schema(line)).collect::<Vec<_>>().join("\n");
        let text = text.replace("kind = \"dfdl\"", "kind = \"host\"");
        // What a block includes is found among the sample files.
        let folder = Folder::new();
        for sample in root().join("examples-c/data").read_dir().unwrap().map(Result::unwrap) {
            if let (Ok(bytes), Some(name)) =
                (std::fs::read(sample.path()), sample.file_name().to_str())
            {
                folder.file(name, bytes);
            }
        }
        let mut check = command(&["check", "--config", &folder.file("block.toml", text)]);
        let ran = check.envs([("MQ_PASSWORD", "x"), ("RABBITMQ_PASSWORD", "x")]).output().unwrap();
        assert!(ran.status.success(), "{place}\n{}", String::from_utf8_lossy(&ran.stdout));
    }
}
