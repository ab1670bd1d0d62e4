//! The program that libFuzzer drives. `.ci/fuzz` builds and starts it.

#![no_main]

use std::{env, path::Path, sync::LazyLock};

use git_delta_team::fuzz::Target;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    Target::named(&name).expect("FUZZ_TARGET is a target that docs/fuzzing.md lists")
});

libfuzzer_sys::fuzz_target!(
    init: TARGET.write_seeds(Path::new(".")).expect("the current folder is writable"),
    |input: &[u8]| (TARGET.check)(input)
);
