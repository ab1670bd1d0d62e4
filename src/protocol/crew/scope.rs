//! Comparing members' scopes. Where the answer cannot be found, it is the one that refuses.

use crate::parse::pathspec;

/// Whether some path could be in both.
pub fn overlap(one: &[Vec<String>], other: &[Vec<String>]) -> bool {
    pathspec::path_in_both(one, other) != Ok(None)
}

/// Like [`overlap`], where names that differ only in case are one file.
pub fn overlap_in_any_case(one: &[Vec<String>], other: &[Vec<String>]) -> bool {
    // Folding alone would let an exclusion keep out more than the gate does.
    let fold = |scope: &[Vec<String>]| {
        Vec::from_iter(scope.iter().map(|list| Vec::from_iter(list.iter().map(|spec| spec.to_lowercase()))))
    };
    overlap(one, other) || overlap(&fold(one), &fold(other))
}

/// Whether every path in `inner` is surely in `outer`.
pub fn within(inner: &[Vec<String>], outer: &[Vec<String>]) -> bool {
    pathspec::path_outside(inner, outer) == Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A `|` begins another list, as `rule widen` does.
    fn scope(lists: &str) -> Vec<Vec<String>> {
        lists.split('|').map(|list| list.split_whitespace().map(String::from).collect()).collect()
    }

    #[test]
    fn scopes_overlap_where_one_path_could_match_both() {
        for (one, other) in [
            ("src", "src/a"),
            ("src/", "src"),
            (".", "a"),
            ("*.md", "docs"),
            ("src/*", "src/a.rs"),
            ("src/a*", "src"),
            ("*.rs", "src/*"),
            (":(exclude)a", "b"),
            ("*.md", "v1.2"),
            ("*.md", "conf.d"),
            ("*.md", "next.js/"),
            ("next.js", "next.js/a.md"),
            ("app/[id]", "app/*.tsx"),
            ("a?b", "a/b"),
            ("*.rs", ":(literal)*.rs/a"),
            (":(icase)SRC", "src/a"),
            ("src :!src/a | src/a/b", "src/a"),
        ] {
            assert!(overlap(&scope(one), &scope(other)) && overlap(&scope(other), &scope(one)), "{one} {other}");
        }
    }

    #[test]
    fn scopes_that_share_no_path_are_apart() {
        for (one, other) in [
            ("src/a", "src/ab"),
            ("src/a.rs", "src/b.rs"),
            ("src/*.rs", "src/*.md"),
            ("*.md", "Cargo.toml"),
            ("src/*", "srcs"),
            ("src :(exclude)src/a", "src/a"),
            (":!*.md", "docs/*.md"),
            ("src/[a-m]*", "src/[!a-m]*"),
            (":(glob)*.md", "docs"),
            (":(glob)a?b", "a/b"),
            (":(icase)SRC", "docs"),
            (":(literal)a*", "ab"),
        ] {
            assert!(!overlap(&scope(one), &scope(other)) && !overlap(&scope(other), &scope(one)), "{one} {other}");
        }
    }

    #[test]
    fn a_childs_scope_must_lie_wholly_inside() {
        for (inner, outer, is_inside) in [
            ("src/a src/b/*.rs", "src", true),
            ("docs/a.md", "*.md", true),
            ("docs/a.md/", "*.md", false),
            ("src/a_unit.txt", "src/*_unit*.txt", true),
            ("src/a.txt", "src/*_unit*.txt", false),
            ("src/*.[ch]", "*.c | *.h", true),
            ("src :!*.lock", ". :!*.lock", true),
            ("src", ". :!*.lock", false),
            ("src/a", ":(glob)src/*", false),
            ("src/a", ":(glob)src/**", true),
            ("docs", ":(icase)src", false),
            (":(icase)src", "src", false),
            (":(top)src/a", ":/src", true),
            ("src", "src/a", false),
            ("src*", "src", false),
        ] {
            assert_eq!(within(&scope(inner), &scope(outer)), is_inside, "{inner} in {outer}");
        }
        assert!(!within(&scope("src"), &[]) && within(&[], &scope("src")));
    }

    #[test]
    fn doubt_refuses_only_where_it_matters() {
        let odd = scope(r"src/[a\-c]*");
        assert!(overlap(&odd, &scope("src/z")) && !within(&scope("src/a"), &odd));
        assert!(!overlap(&odd, &scope("docs")) && within(&odd, &scope("src")));
        assert!(overlap(&scope(":(attr:x)a"), &scope("b")) && !within(&scope("b"), &scope(":!../a")));
    }

    #[test]
    fn a_pattern_with_too_many_states_is_refused() {
        let huge = scope(&format!("*a{}", "?".repeat(200)));
        assert_eq!(pathspec::path_outside(&huge, &huge), Err(pathspec::TooComplex));
        assert!(!within(&huge, &huge));
    }

    #[test]
    fn long_lists_of_files_are_decided() {
        let files = |from: usize| vec![(from..from + 100).map(|n| format!("src/parts/part_{n}.rs")).collect()];
        assert!(!overlap(&files(0), &files(100)) && overlap(&files(0), &files(99)));
        assert!(!overlap(&scope("*.md"), &files(0)) && within(&files(0), &scope("src/*.rs")));
    }
}
