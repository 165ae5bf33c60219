//! Building the library, compiling against it, and comparing with checked-in files.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The folder of `libtrommel.so` and `libtrommel.a`, which `cargo test` does not build by itself.
/// The `trommel` command is there too.
pub static LIBRARY_DIR: LazyLock<PathBuf> = LazyLock::new(|| {
    // This selects the same features as `cargo test --workspace`, whose build is then reused.
    let build = ["build", "--workspace", "--lib", "--bins", "--examples"];
    let mut cargo = Command::new(env!("CARGO"));
    let report = run(cargo.args(build).arg("--message-format=json-render-diagnostics"));
    let artifacts = report.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let library = artifacts.into_iter().find(|one| one["target"]["kind"][0] == "cdylib").unwrap();
    Path::new(library["filenames"][0].as_str().unwrap()).parent().unwrap().to_owned()
});

/// Runs a command in the repository's root, and gives its output. It must succeed.
pub fn run(command: &mut Command) -> String {
    let output = command.current_dir(repository()).output();
    let output = output.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into_owned()
}

/// A command given by a variable such as `CC`, which may carry arguments.
fn command_from(variable: &str, default: &str) -> Command {
    let line = env::var(variable).unwrap_or(default.to_owned());
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or(default));
    command.args(words);
    command
}

/// The compiler for a standard such as `c99` or `c++17`, with every warning an error.
pub fn compiler(standard: &str) -> Command {
    let is_cpp = standard.contains("++");
    let mut command = if is_cpp { command_from("CXX", "c++") } else { command_from("CC", "cc") };
    command.arg(format!("-std={standard}"));
    command.args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-g", "-Iinclude", "-Iffi/tests/c"]);
    command
}

/// Compiles a program and runs it, with a temporary folder in `TMPDIR`. It runs under
/// `TROMMEL_TEST_WRAPPER` if that is set. `link` replaces the flags for the shared library.
pub fn compile_and_run(source: &Path, link: Option<&[&str]>) -> String {
    let folder = tempfile::tempdir().unwrap();
    run(compile(source, link, folder.path())().env("TMPDIR", folder.path()))
}

/// Compiles a program into `folder`, and gives a way to start it.
pub fn compile(
    source: &Path,
    link: Option<&[&str]>,
    folder: &Path,
) -> impl Fn() -> Command + use<> {
    let program = folder.join("program");
    let mut compile = compiler(if source.extension().unwrap() == "c" { "c11" } else { "c++17" });
    compile.arg(source).arg("-o").arg(&program).arg("-L").arg(&*LIBRARY_DIR).arg("-pthread");
    run(compile.args(link.unwrap_or(&["-ltrommel"])));
    move || {
        let mut command = command_from("TROMMEL_TEST_WRAPPER", "env");
        command.arg(&program).env("LD_LIBRARY_PATH", &*LIBRARY_DIR);
        command
    }
}

/// As [`compile_and_run`], for a C program that a test wrote.
pub fn run_generated(text: &str) -> String {
    let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&source, text).unwrap();
    compile_and_run(source.path(), None)
}

/// Compares with a checked-in file, which `make bless` rewrites instead.
pub fn assert_checked_in(path: &str, actual: &str) {
    let expected = fs::read_to_string(repository().join(path)).unwrap_or_default();
    if expected == actual {
        return;
    }
    if env::var_os("TROMMEL_BLESS").is_some() {
        return fs::write(repository().join(path), actual).unwrap();
    }
    let same = expected.lines().zip(actual.lines()).take_while(|(old, new)| old == new).count();
    let [old, new] = [&expected, actual].map(|text| text.lines().nth(same).unwrap_or("(the end)"));
    panic!("{path}:{}: has\n  {old}\nnot\n  {new}\nIf that is meant, run `make bless`.", same + 1);
}

/// A checked-in list to which `make bless` adds, and from which it never takes.
pub fn assert_listed<'a>(path: &str, lines: impl IntoIterator<Item = &'a str>) {
    let mut listed = read(path);
    for line in lines {
        if !listed.lines().any(|known| known == line) {
            listed.extend([line, "\n"]);
        }
    }
    assert_checked_in(path, &listed);
}

pub fn files(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let all = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let wanted =
        |path: &PathBuf| extensions.iter().any(|one| path.extension() == Some(one.as_ref()));
    let mut found: Vec<_> = all.filter(wanted).collect();
    found.sort();
    assert!(!found.is_empty(), "nothing in {folder}");
    found
}
