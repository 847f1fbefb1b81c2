//! Has the linker put the functions that a server runs side by side, those of a review first.
//!
//! They are a fifth of the code. Linux maps a program in large pieces, so scattered over it they would
//! keep nearly all of it resident, and a review would need four times as many pages.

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
