//! What libFuzzer calls. `.ci/fuzz` builds the unit tests with libFuzzer's `main` in place of their own.

use std::{env, fs, io, sync::LazyLock};

use super::{Target, envelopes, hook_input, plans, policies, records, reports, test_answers};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let targets = [
        envelopes::TARGET,
        hook_input::TARGET,
        plans::TARGET,
        policies::TARGET,
        records::TARGET,
        reports::TARGET,
        test_answers::TARGET,
    ];
    targets.into_iter().find(|target| target.name == name).expect("FUZZ_TARGET is one that docs/fuzzing.md lists")
});

libfuzzer_sys::fuzz_target!(
    init: write_seeds().expect("the current folder is writable"),
    |input: &[u8]| (TARGET.check)(input)
);

/// Writes `corpus/` and `dictionary` into the current folder, before libFuzzer reads them.
fn write_seeds() -> io::Result<()> {
    fs::create_dir_all("corpus")?;
    for (number, seed) in TARGET.corpus().iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed)?;
    }
    let mut dictionary = String::new();
    for word in TARGET.words() {
        let escaped: String = word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        dictionary += &format!("\"{escaped}\"\n");
    }
    fs::write("dictionary", dictionary)
}
