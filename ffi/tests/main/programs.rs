//! The examples, the tests written in C, and the C quoted in the manual.

use std::fs;
use std::path::Path;

use crate::support::{assert_checked_in, compile_and_run, files, read, repository};

#[test]
fn each_example_prints_what_it_should() {
    for example in files("examples-c", &["c", "cpp"]) {
        let expected = format!("ffi/tests/expected/{}.txt", example.file_stem().unwrap().display());
        assert_checked_in(&expected, &compile_and_run(&example, None));
    }
}

#[test]
fn each_test_in_c_passes() {
    for test in files("ffi/tests/c", &["c", "cpp"]) {
        assert_eq!(compile_and_run(&test, None), "ok\n", "{}", test.display());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_static_library_allocates_nothing_for_a_message_in_steady_state() {
    let wrap = "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign";
    let link = ["-l:libtrommel.a", "-lm", "-ldl", "-Wl,--gc-sections,--strip-debug", wrap];
    assert_eq!(compile_and_run(Path::new("ffi/tests/c/static/allocations.c"), Some(&link)), "ok\n");
}

#[test]
fn c_in_the_manual_is_quoted_from_the_examples() {
    // An excerpt from inside a function loses its indentation.
    let plain = |text: &str| text.lines().flat_map(|line| [line.trim(), "\n"]).collect::<String>();
    let sources = ["examples-c", "examples-c/mq"].map(|folder| files(folder, &["c", "cpp", "h"]));
    let examples: Vec<_> = sources.iter().flatten().map(|path| plain(&read(path))).collect();
    let mut excerpts = 0;
    for page in
        [files("docs", &["md"]), files("ffi", &["md"]), vec![repository().join("README.md")]]
            .concat()
    {
        let text = fs::read_to_string(&page).unwrap_or_default();
        for block in text.split("```").skip(1).step_by(2) {
            if let Some(code) = block.strip_prefix("c\n").or(block.strip_prefix("cpp\n")) {
                let is_quoted = examples.iter().any(|example| example.contains(&plain(code)));
                assert!(is_quoted, "{} has C that no example has:\n{code}", page.display());
                excerpts += 1;
            }
        }
    }
    assert!(excerpts > 0);
}
