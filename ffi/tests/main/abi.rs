//! What was released stays: symbols, prototypes, layouts and constants.

use std::collections::BTreeSet;
use std::process::Command;

use crate::api::Api;
use crate::support::{LIBRARY_DIR, assert_listed, compiler, read, run, run_generated};

#[test]
#[cfg(target_os = "linux")]
fn the_library_exports_the_listed_symbols_and_no_others() {
    let library = LIBRARY_DIR.join("libtrommel.so");
    let table = run(Command::new("nm").args(["-D", "--defined-only"]).arg(library));
    let exported: BTreeSet<_> =
        table.lines().filter_map(|line| line.split(' ').next_back()).collect();
    let api = Api::read();
    assert_eq!(exported, api.functions.iter().map(|one| one.head.name.as_str()).collect());
    assert_listed("ffi/abi/symbols.txt", exported.iter().copied());
    assert_eq!(exported, read("ffi/abi/symbols.txt").lines().collect(), "a symbol is gone");
}

#[test]
#[cfg(target_pointer_width = "64")]
fn the_header_keeps_every_promise_and_each_is_recorded() {
    run(compiler("c11").args(["-fsyntax-only", "ffi/abi/promises.c"]));

    let api = Api::read();
    let constants = api.constants.iter().filter(|name| !name.starts_with("TROMMEL_VERSION_"));
    let mut numbers: Vec<_> = constants.cloned().collect();
    for one in &api.structs {
        if !api.is_sized(&one.name) {
            numbers.push(format!("sizeof({})", one.name));
        }
        numbers
            .extend(one.fields.iter().map(|field| format!("PLACE({}, {})", one.name, field.name)));
    }
    let printed: String = numbers
        .iter()
        .map(|number| format!("printf(\"KEEP({number} == %lld);\\n\", (long long)({number}));\n"))
        .collect();
    let promises = read("ffi/abi/promises.c");
    let macros =
        promises.lines().filter(|line| line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let mut lines =
        run_generated(&format!("#include <stdio.h>\n{macros}\nint main(void) {{ {printed} }}"));

    // A second declaration compiles only if it agrees with the header's.
    lines.extend(api.typedefs.iter().map(|typedef| format!("{typedef}\n")));
    for function in &api.functions {
        let kinds: Vec<_> = function.parameters.iter().map(|one| one.kind.as_str()).collect();
        let kinds = if kinds.is_empty() { "void".to_owned() } else { kinds.join(", ") };
        lines += &format!("{} {}({kinds});\n", function.head.kind, function.head.name);
    }
    assert_listed("ffi/abi/promises.c", lines.lines());
}
