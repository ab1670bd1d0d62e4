//! Text as editors and shells really save it.

/// What word processors, web pages and some keyboards put in place of a space.
pub const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

/// `text` with a plain space for each no-break one, and without the characters that have no width.
pub fn plain_spaces(text: &str) -> String {
    text.replace(NO_BREAK_SPACES, " ").replace(['\u{200b}', '\u{2060}', '\u{feff}'], "")
}

/// `bytes` as text with `\n` line ends. They are UTF-8, or what their BOM says.
pub fn decode(bytes: &[u8]) -> String {
    let (mut text, ..) = encoding_rs::UTF_8.decode(bytes);
    // Text that was copied from a terminal brings its colours along.
    if text.contains("\u{1b}[") {
        text = anstream::adapter::strip_str(&text).to_string().into();
    }
    // DOS tools end a file with Ctrl-Z.
    text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n")
}
