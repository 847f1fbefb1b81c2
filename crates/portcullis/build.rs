//! Has the linker put the functions that a server runs side by side, those of a review first.
//!
//! Linux maps a program in large pieces, so functions that are scattered over it keep nearly all of it
//! resident. And after a pause, each page that a review touches has to be looked up anew.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=link-order.ld");
    let value = |name| var(name).unwrap_or_default();
    // Some linkers that a user may have chosen, such as mold, cannot read the script.
    let has_usual_linker = value("RUSTC_LINKER").is_empty()
        && !["fuse-ld", "ld-path", "linker"]
            .iter()
            .any(|it| value("CARGO_ENCODED_RUSTFLAGS").contains(it));
    if value("CARGO_CFG_TARGET_OS") == "linux" && value("OPT_LEVEL") != "0" && has_usual_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/link-order.ld", value("CARGO_MANIFEST_DIR"));
    }
}
