//! Builds the shim for pugixml, which comes from the system (Debian's libpugixml-dev).

fn main() {
    println!("cargo::rerun-if-changed=src/peers/pugixml.cpp");
    #[cfg(feature = "peers")]
    {
        cc::Build::new().cpp(true).file("src/peers/pugixml.cpp").compile("pugixml_shim");
        println!("cargo::rustc-link-lib=pugixml");
    }
}
