//! Comparing pathspecs with each other. Where that cannot be decided, two are taken to overlap.

struct Spec {
    is_exclusion: bool,
    /// What every match begins and ends with. A plain path has no `tail`.
    head: String,
    tail: Option<String>,
}

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

impl Spec {
    fn of(spec: &str) -> Self {
        let (magic, path) = spec.strip_prefix(":(").and_then(|rest| rest.split_once(')')).unwrap_or(("", spec));
        let path = if magic.contains("icase") { "*" } else { path.trim_end_matches('/') };
        let wild = path.find(WILDCARDS).zip(path.rfind(WILDCARDS)).filter(|_| !magic.contains("literal"));
        let (head, tail) = match wild {
            Some((first, last)) => (&path[..first], Some(&path[last + 1..])),
            None if path == "." || path.is_empty() => ("", Some("")),
            None => (path, None),
        };
        Self { is_exclusion: magic.contains("exclude"), head: head.into(), tail: tail.map(String::from) }
    }

    fn is_under(&self, folder: &str) -> bool {
        self.head
            .strip_prefix(folder)
            .is_some_and(|rest| rest.starts_with('/') || rest.is_empty() && self.tail.is_none())
    }

    fn is_file_name(&self) -> bool {
        self.head.rsplit('/').next().is_some_and(|name| name.trim_start_matches('.').contains('.'))
    }

    fn overlaps(&self, other: &Self) -> bool {
        match (&self.tail, &other.tail) {
            (None, None) => self.is_under(&other.head) || other.is_under(&self.head),
            (Some(tail), None) if other.is_file_name() => {
                other.head.starts_with(&self.head) && other.head.ends_with(tail)
            }
            (Some(_), None) => other.head.starts_with(&self.head) || self.is_under(&other.head),
            (None, Some(_)) => other.overlaps(self),
            (Some(one), Some(two)) => {
                (self.head.starts_with(&other.head) || other.head.starts_with(&self.head))
                    && (one.ends_with(two) || two.ends_with(one))
            }
        }
    }

    fn contains(&self, inner: &Self) -> bool {
        match &self.tail {
            None => inner.is_under(&self.head),
            Some(tail) => {
                inner.head.starts_with(&self.head) && inner.tail.as_ref().unwrap_or(&inner.head).ends_with(tail)
            }
        }
    }
}

/// Each list as what it takes in and what it leaves out. A list of exclusions alone takes in everything.
fn parts(list: &[String]) -> (Vec<Spec>, Vec<Spec>) {
    let (out, mut taken): (Vec<_>, Vec<_>) = list.iter().map(|spec| Spec::of(spec)).partition(|spec| spec.is_exclusion);
    taken.extend(taken.is_empty().then(|| Spec::of(".")));
    (taken, out)
}

pub fn overlap(one: &[Vec<String>], other: &[Vec<String>]) -> bool {
    let pairs = one.iter().flat_map(|a| other.iter().map(move |b| (parts(a), parts(b))));
    let is_left_out = |spec: &Spec, out: &[Spec]| out.iter().any(|hole| hole.tail.is_none() && hole.contains(spec));
    pairs.into_iter().any(|((ours, our_holes), (theirs, their_holes))| {
        ours.iter().any(|a| {
            theirs.iter().any(|b| a.overlaps(b) && !is_left_out(a, &their_holes) && !is_left_out(b, &our_holes))
        })
    })
}

pub fn within(inner: &[Vec<String>], outer: &[Vec<String>]) -> bool {
    let is_inside = |spec: &Spec| {
        outer.iter().map(|list| parts(list)).any(|(taken, holes)| {
            taken.iter().any(|it| it.contains(spec)) && !holes.iter().any(|hole| hole.overlaps(spec))
        })
    };
    inner.iter().all(|list| parts(list).0.iter().all(is_inside))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(specs: &str) -> Vec<Vec<String>> {
        vec![specs.split(' ').map(String::from).collect()]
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
        ] {
            assert!(overlap(&scope(one), &scope(other)) && overlap(&scope(other), &scope(one)), "{one} {other}");
        }
        for (one, other) in [
            ("src/a", "src/ab"),
            ("*.md", "*.rs"),
            ("*.md", "Cargo.toml"),
            ("src/*", "srcs"),
            ("a/*", "b/*"),
            ("src :(exclude)src/a", "src/a"),
        ] {
            assert!(!overlap(&scope(one), &scope(other)) && !overlap(&scope(other), &scope(one)), "{one} {other}");
        }
    }

    #[test]
    fn a_childs_scope_must_lie_wholly_inside() {
        assert!(within(&scope("src/a src/b/*.rs"), &scope("src")) && within(&scope("docs/a.md"), &scope("*.md")));
        assert!(
            !within(&scope("src"), &scope("src/a"))
                && !within(&scope("src*"), &scope("src"))
                && !within(&scope("src"), &[])
        );
    }
}
