//! Text as editors and shells really save it.

/// `bytes` as text with `\n` line ends, whether they are UTF-8 or UTF-16, with or without a BOM.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, _, ..] => utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    // Text that was copied from a terminal brings its colours along.
    let text = if text.contains("\u{1b}[") { anstream::adapter::strip_str(&text).to_string() } else { text };
    // DOS tools end a file with Ctrl-Z.
    text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n")
}
