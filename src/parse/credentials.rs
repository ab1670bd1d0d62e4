//! Evident credentials. The ledger is append-only and gets pushed, so it must never take one in.

use super::Fault;
use crate::base::Digest;

/// A credential, known only by its place and its digest.
pub struct Finding {
    pub line: usize,
    kind: &'static str,
    pub digest: Digest,
}

impl Finding {
    /// It never repeats the credential.
    pub fn fault(&self) -> Fault {
        Fault::at(self.line, format!("this looks like {}, and the ledger gets pushed; remove it", self.kind))
    }
}

const AWS_KEY: &str = "an AWS access key";

/// What a token is, how it begins, and how many characters follow at least.
const SHAPES: [(&str, &[&str], usize); 11] = [
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], 30),
    ("a GitHub token", &["github_pat_"], 40),
    ("a GitLab token", &["glpat-"], 20),
    (AWS_KEY, &["AKIA", "ASIA"], 16),
    ("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxs-"], 20),
    ("a model API key", &["sk-ant-", "sk-proj-"], 20),
    ("a model API key", &["sk-"], 45),
    ("a Stripe key", &["sk_live_", "rk_live_"], 20),
    ("a Google API key", &["AIza"], 35),
    ("an npm token", &["npm_"], 36),
    ("a PyPI token", &["pypi-AgE"], 40),
];

pub fn find(text: &str) -> Vec<Finding> {
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut findings = Vec::new();
    let mut lines = text.lines().zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        if line.contains("-----BEGIN ") && line.contains("PRIVATE KEY") {
            let body = lines.peek().map_or("", |(next, _)| next);
            let digest = Digest::of(format!("{line}\n{body}"));
            findings.push(Finding { line: number, kind: "a private key", digest });
        }
        for word in line.split(|c| !is_token_char(c)).filter(|word| word.len() >= 20) {
            if let Some(kind) = token_kind(word) {
                findings.push(Finding { line: number, kind, digest: Digest::of(word) });
            }
        }
    }
    findings
}

fn token_kind(word: &str) -> Option<&'static str> {
    for (kind, prefixes, length) in SHAPES {
        let Some(rest) = prefixes.iter().find_map(|prefix| word.strip_prefix(prefix)) else { continue };
        // Hyphenated prose and long identifiers have no such unbroken run.
        let is_dense = rest.split(['-', '_']).any(|run| run.len() >= 12);
        let has_wrong_case = kind == AWS_KEY && rest.contains(char::is_lowercase);
        if rest.len() >= length && is_dense && !has_wrong_case {
            return Some(kind);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_found_and_lookalikes_are_not() {
        let tail = "a1B2".repeat(12);
        for secret in [format!("token=ghp_{tail}"), format!("\"sk-ant-{tail}\""), format!("AKIA{}", "A1B2".repeat(4))] {
            assert_eq!(
                find(&format!("fine\n{secret}\n")).iter().map(|found| found.line).collect::<Vec<_>>(),
                [2],
                "{secret}"
            );
        }
        for prose in [
            "ghp_ is a prefix",
            "sk-learn-is-a-library-with-a-very-long-hyphenated-name-here",
            "npm_config_registry_and_other_long_variable_names",
            &tail,
        ] {
            assert!(find(prose).is_empty(), "{prose}");
        }
    }
}
