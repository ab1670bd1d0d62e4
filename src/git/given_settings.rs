//! The settings of `git -c key=value delta …`, which gix does not read.

/// Each as `key=value`.
pub fn from_environment() -> Vec<Vec<u8>> {
    parse(std::env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default().as_encoded_bytes())
}

/// Git writes `'key'='value'`, or `'key'=` where there is no value, which is true. An older git wrote `'key=value'`.
/// A shell's reading would lose the difference between no value and an empty one.
fn parse(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut settings, mut word) = (Vec::new(), Vec::new());
    let (mut is_quoted, mut is_readable) = (false, true);
    let mut bytes = text.iter().copied().chain([b' ']).peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\'' => is_quoted = !is_quoted,
            _ if is_quoted => word.push(byte),
            b'\\' => word.extend(bytes.next()),
            b'=' => {
                // gix would split such a key, as in `url.https://host/?a=b.insteadOf`. None of ours has one.
                is_readable = !word.contains(&b'=');
                if bytes.peek() == Some(&b'\'') {
                    word.push(b'=');
                }
            }
            _ if byte.is_ascii_whitespace() => {
                let mut setting = std::mem::take(&mut word);
                if !setting.is_empty() && is_readable {
                    if !setting.contains(&b'=') {
                        setting.extend(b"=true");
                    }
                    settings.push(setting);
                }
                is_readable = true;
            }
            _ => word.push(byte),
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_value_is_true_and_an_empty_one_stays_empty() {
        let given = br"'a.bare'= 'a.empty'='' 'a.b'='it'\''s = x'\!'' 'a.old=1' 'a.older' 'url.x?a=b.c'='d' 'a.last'=";
        let read = Vec::from_iter(super::parse(given).into_iter().map(|it| String::from_utf8_lossy(&it).into_owned()));
        assert_eq!(read, ["a.bare=true", "a.empty=", "a.b=it's = x!", "a.old=1", "a.older=true", "a.last=true"]);
        assert_eq!(super::parse(b"'a.b'='\xff' 'c.d'='1'"), [&b"a.b=\xff"[..], b"c.d=1"]);
    }
}
