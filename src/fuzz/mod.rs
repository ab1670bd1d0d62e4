//! What must hold of our readers for any input. `docs/fuzzing.md` has the commands that search for an exception.

mod envelopes;
#[cfg(feature = "fuzz")]
mod guided;
mod hook_input;
mod plans;
mod policies;
mod quick;
mod records;
mod reports;
mod scopes;
mod test_answers;

use std::{fs, path::Path};

use crate::parse::{Fault, decode};

/// What any reader of text must cope with: odd blanks, wide letters, and those whose other case has another length.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "\n", "\r", " ", "\t", "\u{a0}", "\u{2028}", "\u{202e}", "\u{feff}", "\0", "\u{1b}[31m", "\u{1b}", "é", "İ", "ß", "修",
    "🦀", "：", ":", ",", ".", "-", "- ", "*", "**", "_", "`", "\"", "\\", "#", "(", "[", "<", "99999999999999999999",
];

/// A reader, and what must hold of it for any input.
struct Target {
    name: &'static str,
    /// Inputs that the reader accepts.
    seeds: fn() -> Vec<Vec<u8>>,
    /// The words and marks that the reader looks for.
    dictionary: &'static [&'static str],
    /// All that the reader makes of an input.
    read: fn(&[u8]) -> Reading,
    /// Panics where a property fails.
    check: fn(&[u8]),
}

impl Target {
    /// The seeds, and each input that once failed.
    fn corpus(&self) -> Vec<Vec<u8>> {
        let mut corpus = (self.seeds)();
        for seed in &corpus {
            assert!((self.read)(seed).is_ok(), "this seed is refused: {}", String::from_utf8_lossy(seed));
        }
        corpus.extend(fixtures(&format!("fuzz/{}", self.name)));
        corpus
    }

    fn words(&self) -> impl Iterator<Item = &'static str> {
        self.dictionary.iter().chain(COMMON_WORDS).copied()
    }
}

/// What was understood, or why the input was refused.
type Reading = Result<String, String>;

/// The files in a folder of `fixtures`, in name order.
fn fixtures(folder: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(folder);
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
    files.sort();
    files.iter().map(|file| fs::read(file).expect("a fixture is readable")).collect()
}

fn listed(faults: &[Fault]) -> String {
    faults.iter().map(|fault| fault.in_file("") + "\n").collect()
}

fn assert_well_refused(faults: &[Fault], text: &str) {
    assert!(!faults.is_empty(), "a refusal has a cause");
    let lines = 1..=text.lines().count();
    for Fault { line, message } in faults {
        assert!(line.is_none_or(|line| lines.contains(&line)), "line {line:?} is not in the file: {message}");
        assert_safe(message);
    }
}

fn assert_safe(line: &str) {
    assert!(!line.contains(crate::base::text::is_unsafe), "{line:?} is not one printable line");
}

/// A BOM, CRLF, UTF-16 and trailing blanks change nothing.
fn assert_same_however_saved(bytes: &[u8], read: fn(&[u8]) -> Reading) {
    let text = format!("\u{feff}{}", decode(bytes).replace('\n', " \t\r\n"));
    let saved = match bytes.len() % 3 {
        0 => text.into_bytes(),
        1 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    };
    assert_eq!(read(&saved), read(bytes), "it reads differently when saved another way");
}
