//! Links the program at a fixed address, where that has been measured.
//!
//! The loader would otherwise patch 40,000 pointers at every start, which is a fifth of what `next` or `hook host`
//! takes. The stack, the heap and the libraries are still placed at random. `GIT_DELTA_PIE=1` keeps Rust's default.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-env-changed=GIT_DELTA_PIE");
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu")
        && !is_static
        && var("GIT_DELTA_PIE").is_err()
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
