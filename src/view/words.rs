//! Times and sizes, worded alike in every report.

use std::time::Duration;

use crate::base::{Timestamp, text::or_unknown};

/// To two units at most: `42s`, `3m 05s`, `1h 12m`.
pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {:02}m", seconds / 3_600, seconds / 60 % 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds / 3_600 % 24),
    }
}

pub fn millis(count: Option<u64>) -> String {
    or_unknown(count.map(Duration::from_millis).map(span))
}

pub fn as_millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// `2026-07-22`
pub fn day(at: Timestamp) -> String {
    at.to_string().chars().take(10).collect()
}

/// `2026-07-22 10:00 UTC`
pub fn minute(at: Timestamp) -> String {
    at.to_string().replace('T', " ").chars().take(16).chain(" UTC".chars()).collect()
}

pub fn bytes(count: u64) -> String {
    match count {
        ..1_024 => format!("{count} bytes"),
        1_024..1_048_576 => format!("{} KiB", count >> 10),
        _ => format!("{:.1} MiB", count as f64 / 1_048_576.),
    }
}

pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Takes `bytes` from `room`, if they fit.
pub fn take_room(room: &mut usize, bytes: usize) -> bool {
    let fits = bytes <= *room;
    if fits {
        *room -= bytes;
    }
    fits
}
