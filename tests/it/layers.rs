//! The source keeps to the layers that `docs/architecture.md` lists.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use regex_lite::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The modules in the first column of the page's table of layers, lowest first.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.split("## Layers").nth(1).unwrap().split("\n## ").next().unwrap();
    Regex::new(r"(?m)^\| `(\w+)` ").unwrap().captures_iter(table).map(|row| row[1].to_owned()).collect()
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension(path.extension().unwrap_or("rs".as_ref()))],
    }
}

/// Each file of a layer with its text, less its unit tests.
fn sources(layer: &str) -> Vec<(String, String)> {
    let mut files = files_under(&Path::new(ROOT).join("src").join(layer));
    files.retain(|file| file.extension().unwrap() == "rs" && !file.ends_with("tests.rs"));
    let read = |file: PathBuf| {
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (file.strip_prefix(ROOT).unwrap().display().to_string(), code)
    };
    files.into_iter().map(read).collect()
}

/// The top modules that `crate::a` and `crate::{a::x, b}` name.
fn imported(code: &str) -> BTreeSet<String> {
    let first_word =
        |text: &str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap().to_owned();
    let mut modules = BTreeSet::new();
    for rest in code.split("crate::").skip(1) {
        let mut depth = 0;
        modules.insert(first_word(rest));
        for (at, c) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match c {
                '}' if depth == 0 => break,
                '{' | ',' if depth == 1 => _ = modules.insert(first_word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    modules.remove("");
    modules
}

/// Each line of these layers that matches.
fn lines_matching(layers: &[&str], pattern: &str) -> Vec<String> {
    let (pattern, mut found) = (Regex::new(pattern).unwrap(), Vec::new());
    for (file, code) in layers.iter().flat_map(|layer| sources(layer)) {
        found.extend(code.lines().filter(|line| pattern.is_match(line)).map(|line| format!("{file}: {}", line.trim())));
    }
    found
}

#[test]
fn an_import_is_found_however_it_is_nested() {
    let code =
        "use crate::{\n    base::{Oid, text},\n    gate::{write::{self, Work}},\n    policy,\n};\ncrate::view::of()";
    assert_eq!(Vec::from_iter(imported(code)), ["base", "gate", "policy", "view"]);
}

#[test]
fn every_module_is_a_layer_and_imports_only_those_before_it() {
    let layers = layers();
    let lib = fs::read_to_string(Path::new(ROOT).join("src/lib.rs")).unwrap();
    let modules = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    let unlisted = Vec::from_iter(modules.filter(|module| !layers.iter().any(|layer| layer == module)));
    assert_eq!(unlisted, ["fuzz"], "only the fuzz targets stand outside the layers");

    let mut upward = Vec::new();
    for (at, layer) in layers.iter().enumerate() {
        for (file, code) in sources(layer) {
            let wrong = imported(&code).into_iter().filter(|module| !layers[..=at].contains(module));
            upward.extend(wrong.map(|module| format!("{file} imports {module}")));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn the_kernel_the_gate_and_the_engine_name_no_protocol_and_none_of_its_roles() {
    let named = lines_matching(&["kernel", "gate", "engine"], r"(?i:(^|[^\w-])(team|plan|crew)s?\b)|\bRole::");
    assert!(named.is_empty(), "{named:#?}");
    for (file, code) in ["gate", "engine"].into_iter().flat_map(sources) {
        assert!(!imported(&code).contains("protocol"), "{file}");
    }
}

#[test]
fn the_readers_and_the_rules_are_pure() {
    let pure = ["parse", "kernel", "protocol"];
    let impure = lines_matching(&pure, r"\b(fs|process|env|io)::|::now\(\)|\brandom\(\)");
    assert!(impure.is_empty(), "{impure:#?}");
    for (file, code) in pure.into_iter().flat_map(sources) {
        assert!(imported(&code).iter().all(|module| module == "base" || pure.contains(&module.as_str())), "{file}");
    }
}

#[test]
fn no_invariant_asks_a_protocol() {
    let asks = lines_matching(&["kernel/invariants.rs"], r"\.(protocol\b|assignment\(|waiting_slots\(|is_shared\()");
    assert!(asks.is_empty(), "{asks:#?}");
}

#[test]
fn gix_and_the_settings_keys_each_stay_in_one_module() {
    let layers = layers();
    let outside = |module: &str| Vec::from_iter(layers.iter().map(String::as_str).filter(|layer| *layer != module));
    let strays =
        [lines_matching(&outside("git"), r"\bgix::"), lines_matching(&outside("policy"), r#""delta\.\w+""#)].concat();
    assert!(strays.is_empty(), "{strays:#?}");
}

#[test]
fn what_differs_between_systems_stays_in_one_module() {
    let layers = layers();
    let others = Vec::from_iter(layers.iter().map(String::as_str).filter(|layer| *layer != "os"));
    let pattern = r"cfg!?\((not\()?(unix|windows|target_)|std::os::|rustix::|canonicalize\b|\.sync_all\(|fs::rename\(";
    let strays = lines_matching(&others, pattern);
    assert!(strays.is_empty(), "use `os` for these: {strays:#?}");
}
