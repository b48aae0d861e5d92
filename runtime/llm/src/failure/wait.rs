//! How long a service asks to be left alone.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

const OPENINGS: [&str; 4] = ["try again in ", "try again after ", "retry in ", "retry after "];

pub(crate) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let precise = header("retry-after-ms").and_then(|text| duration(text, 0.001));
    precise.or_else(|| {
        let text = header("retry-after")?;
        let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
        duration(text, 1.0).or_else(|| httpdate::parse_http_date(text).ok().map(until))
    })
}

/// Gemini has a `RetryInfo` among the details. An error inside a stream has only its words.
pub(super) fn in_error(error: &Value, lower_case_text: &str) -> Option<Duration> {
    let details = error["details"].as_array().into_iter().flatten();
    let named = details.filter_map(|detail| detail["retryDelay"].as_str());
    let said = OPENINGS.iter().filter_map(|opening| Some(lower_case_text.split_once(opening)?.1));
    named.chain(said).find_map(leading_duration)
}

/// Reads `20ms`, `1m26.4s` or `60 seconds`, whatever follows.
fn leading_duration(text: &str) -> Option<Duration> {
    let terms = std::iter::successors(term(text), |(_, rest)| term(rest));
    terms.map(|(duration, _)| duration).reduce(Duration::saturating_add)
}

/// A number with its unit, and the text after them.
fn term(text: &str) -> Option<(Duration, &str)> {
    let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let rest = rest.trim_start();
    let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
    let seconds = match unit {
        "ms" | "millisecond" | "milliseconds" => 0.001,
        "s" | "sec" | "second" | "seconds" => 1.0,
        "m" | "min" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => return None,
    };
    Some((duration(number, seconds)?, rest))
}

fn duration(number: &str, seconds_each: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds_each).ok()
}
