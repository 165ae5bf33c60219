//! Builds the shims for pugixml and simdjson, which come from the system.

fn main() {
    let sources = ["src/parsers.cpp", "src/peers/pugixml.cpp", "rules/by_hand.cpp"];
    sources.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    cc::Build::new().cpp(true).std("c++20").files(sources).compile("shims");
    println!("cargo::rustc-link-lib=pugixml\ncargo::rustc-link-lib=simdjson");
}
