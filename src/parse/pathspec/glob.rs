//! Git's wildcards, as a row of steps that each take some bytes of a path.

/// Which way to err about a pattern whose meaning is in doubt.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    /// All paths that it might match.
    Upper,
    /// Only those that it surely matches.
    Lower,
}

impl Bound {
    pub fn opposite(self) -> Self {
        if self == Self::Upper { Self::Lower } else { Self::Upper }
    }
}

/// The magic that changes what a wildcard matches.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// `:(glob)`
    pub stops_at_slash: bool,
    /// `:(icase)`
    pub ignores_case: bool,
}

/// One part of a pattern.
#[derive(Clone, Copy)]
pub enum Step {
    One(ByteSet),
    ZeroOrMore(ByteSet),
    /// `**/`: any number of whole folders.
    Folders,
}

impl Step {
    pub fn bytes(self) -> ByteSet {
        match self {
            Self::One(bytes) | Self::ZeroOrMore(bytes) => bytes,
            Self::Folders => ByteSet::ALL,
        }
    }
}

/// A pattern for whole paths.
pub struct Glob(pub Vec<Step>);

impl Glob {
    pub fn everything() -> Self {
        Self(vec![Step::ZeroOrMore(ByteSet::ALL)])
    }

    pub fn exactly(path: &str, ignores_case: bool) -> Self {
        Self(path.bytes().map(|byte| Step::One(ByteSet::letter(byte, ignores_case))).collect())
    }

    /// All that is in `folder`.
    pub fn below(folder: &str, ignores_case: bool) -> Self {
        let mut glob = Self::exactly(&format!("{folder}/"), ignores_case);
        glob.0.push(Step::ZeroOrMore(ByteSet::ALL));
        glob
    }

    /// From a doubtful part on, the upper bound matches anything. There is then no lower bound.
    pub fn parse(pattern: &str, options: Options, bound: Bound) -> Option<Self> {
        let mut steps = Vec::new();
        let mut rest = pattern.as_bytes();
        while !rest.is_empty() {
            let before = &pattern.as_bytes()[..pattern.len() - rest.len()];
            let starts_name = before.is_empty() || before.ends_with(b"/");
            let Some((step, after)) = read_step(rest, starts_name, options) else {
                steps.push(Step::ZeroOrMore(ByteSet::ALL));
                return (bound == Bound::Upper).then_some(Self(steps));
            };
            steps.push(step);
            rest = after;
        }
        Some(Self(steps))
    }
}

/// The first step of `pattern`, and what follows it.
fn read_step(pattern: &[u8], starts_name: bool, options: Options) -> Option<(Step, &[u8])> {
    let any = if options.stops_at_slash { ByteSet::ALL.without(ByteSet::of(b'/')) } else { ByteSet::ALL };
    match pattern {
        [b'*', ..] => {
            let stars = pattern.iter().take_while(|byte| **byte == b'*').count();
            let spans_folders = options.stops_at_slash && starts_name && stars > 1;
            match &pattern[stars..] {
                [] if spans_folders => Some((Step::ZeroOrMore(ByteSet::ALL), &[])),
                [b'/', rest @ ..] if spans_folders => Some((Step::Folders, rest)),
                [b'\\', b'/', ..] if spans_folders => None,
                rest => Some((Step::ZeroOrMore(any), rest)),
            }
        }
        [b'?', rest @ ..] => Some((Step::One(any), rest)),
        [b'[', b'!' | b'^', class @ ..] => {
            let (members, rest) = read_class(class, options.ignores_case)?;
            Some((Step::One(any.without(members)), rest))
        }
        [b'[', class @ ..] => {
            let (members, rest) = read_class(class, options.ignores_case)?;
            Some((Step::One(any.and(members)), rest))
        }
        [] | [b'\\'] => None,
        [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
            Some((Step::One(ByteSet::letter(*byte, options.ignores_case)), rest))
        }
    }
}

/// The members of a class, and what follows its `]`. None if it is malformed, or gix and git may read it differently.
fn read_class(class: &[u8], ignores_case: bool) -> Option<(ByteSet, &[u8])> {
    let mut members = Vec::new();
    let mut rest = class;
    loop {
        rest = match rest {
            [b']', after @ ..] if !members.is_empty() => {
                let is_member = |byte| members.iter().any(|member| is_same_letter(byte, *member, ignores_case));
                return Some((ByteSet::matching(is_member), after));
            }
            [b'[', b':', named @ ..] => {
                let end = named.windows(2).position(|pair| pair == b":]")?;
                members.extend((0..=u8::MAX).filter(named_class(&named[..end])?));
                &named[end + 2..]
            }
            [] | [b'\\', ..] | [_, b'-', b'\\', ..] => return None,
            [first, b'-', last, after @ ..] if *last != b']' => {
                let kind = |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase(), *byte < b'A');
                if first > last || ignores_case && !(first.is_ascii_alphanumeric() && kind(first) == kind(last)) {
                    return None;
                }
                members.extend(*first..=*last);
                after
            }
            [byte, after @ ..] => {
                members.push(*byte);
                after
            }
        };
    }
}

fn named_class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| b" \t".contains(byte),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| (b' '..=b'~').contains(byte),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| b" \t\n\r".contains(byte),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}

fn is_same_letter(one: u8, other: u8, ignores_case: bool) -> bool {
    one == other || ignores_case && one.eq_ignore_ascii_case(&other)
}

/// A bit for each value of a byte.
#[derive(Clone, Copy)]
pub struct ByteSet([u128; 2]);

impl ByteSet {
    /// All that a path can hold, which is all but NUL.
    pub const ALL: Self = Self([!1, !0]);
    pub const EMPTY: Self = Self([0, 0]);

    pub fn of(byte: u8) -> Self {
        let mut set = Self::EMPTY;
        set.0[usize::from(byte / 128)] = 1 << (byte % 128);
        set
    }

    fn letter(byte: u8, ignores_case: bool) -> Self {
        if ignores_case {
            Self::of(byte.to_ascii_lowercase()).or(Self::of(byte.to_ascii_uppercase()))
        } else {
            Self::of(byte)
        }
    }

    fn matching(is_member: impl Fn(u8) -> bool) -> Self {
        (0..=u8::MAX).filter(|byte| is_member(*byte)).map(Self::of).fold(Self::EMPTY, Self::or)
    }

    pub fn or(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }

    pub fn and(self, other: Self) -> Self {
        Self([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }

    pub fn without(self, other: Self) -> Self {
        self.and(Self([!other.0[0], !other.0[1]]))
    }

    pub fn contains(self, byte: u8) -> bool {
        self.0[usize::from(byte / 128)] >> (byte % 128) & 1 == 1
    }

    pub fn lowest(self) -> Option<u8> {
        match self.0 {
            [0, 0] => None,
            [0, high] => Some(128 + high.trailing_zeros() as u8),
            [low, _] => Some(low.trailing_zeros() as u8),
        }
    }
}
