//! The checked-in headers.

use crate::support::{assert_checked_in, compiler, read, repository, run};

#[test]
fn the_header_is_what_cbindgen_generates() {
    let mut config = cbindgen::Config::from_file(repository().join("ffi/cbindgen.toml")).unwrap();
    config.header = Some(read("ffi/src/header_top.h").trim_end().to_owned());
    config.trailer = Some(read("ffi/src/header_bottom.h"));
    let builder = cbindgen::Builder::new().with_config(config);
    let mut header = Vec::new();
    let bindings = builder.with_src(repository().join("ffi/src/lib.rs")).generate().unwrap();
    bindings.write(&mut header);
    assert_checked_in("include/trommel.h", &regrouped(str::from_utf8(&header).unwrap(), &bindings));
}

/// cbindgen prints constants after all the types. Each reads better beside its own.
fn regrouped(header: &str, bindings: &cbindgen::Bindings) -> String {
    let mut items: Vec<_> = header.split("\n\n").collect();
    for constant in bindings.constants.iter().rev() {
        let Some(kind) = constant.ty.get_root_path() else { continue };
        let definition = format!("#define {} ", constant.export_name);
        let moved = items.remove(items.iter().position(|item| item.contains(&definition)).unwrap());
        let end = format!("_t {};", kind.name());
        items.insert(items.iter().position(|item| item.ends_with(&end)).unwrap() + 1, moved);
    }
    items.join("\n\n")
}

#[test]
fn the_headers_compile_alone_and_without_warnings() {
    for (standard, language, header) in [
        ("c99", "c", "include/trommel.h"),
        ("c++11", "c++", "include/trommel.h"),
        ("c++17", "c++", "include/trommel.hpp"),
    ] {
        let check =
            ["-fsyntax-only", "-Wshadow", "-Wconversion", "-include", header, "-x", language];
        // Padding would let a later field hide in bytes that an older caller never zeroed.
        let padding = (language == "c").then_some("-Wpadded");
        run(compiler(standard).args(padding).args(check).arg("/dev/null"));
    }
}
