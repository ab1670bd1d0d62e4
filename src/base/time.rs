use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use super::serde_as_text;

/// A UTC time, to the millisecond, between 1970 and 9999.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Timestamp(Duration);

impl Timestamp {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// The time that has passed since `earlier`, or zero if the clock went back.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }

    pub fn unix_seconds(self) -> u64 {
        self.0.as_secs()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        const END_OF_9999: u64 = 253_402_300_799_999;
        let millis = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        Self(Duration::from_millis(millis.try_into().unwrap_or(END_OF_9999).min(END_OF_9999)))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + time.0
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis(UNIX_EPOCH + self.0).fmt(f)
    }
}

impl FromStr for Timestamp {
    type Err = humantime::TimestampError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        humantime::parse_rfc3339(text).map(Self::from)
    }
}

serde_as_text!(Timestamp);

/// Seconds, or a span such as `10m` or `1h 30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse::<f64>().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    // No clock can be asked about a time that far off.
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
    let span = seconds.or_else(|| humantime::parse_duration(text).ok());
    span.map(|span| span.min(CENTURY)).ok_or_else(|| "expected seconds, or a span such as 10m".into())
}
