//! One failed attempt, classed alike whether it came as an HTTP status or inside a stream.

use std::time::Duration;

use serde_json::Value;

use crate::{Error, ErrorClass};

/// An error page can be of any length, and ends up in journals and prompts.
const LONGEST_MESSAGE: usize = 600;

const UNPAID: &[&str] = &["billing_error", "insufficient_quota", "credit balance"];
/// Weaker than [`UNPAID`]: Gemini says this in a 429 that passes within the minute.
const OVER_QUOTA: &[&str] = &["quota exceeded", "exceeded your current quota", "api usage limits"];
const TOO_FAST: &[&str] = &["rate_limit_error", "rate_limit_exceeded"];
const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "prompt is too long",
    "maximum context length",
    "exceeds the maximum number of tokens",
];
const PASSING: &[&str] = &["overloaded", "api_error", "server_error", "timeout_error"];

#[derive(Debug)]
pub(crate) struct Failure {
    pub class: ErrorClass,
    /// What happened, without naming the provider.
    pub detail: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn transient(detail: impl Into<String>) -> Self {
        Self {
            class: ErrorClass::Transient,
            detail: detail.into(),
            status: None,
            retry_after: None,
        }
    }

    pub fn fatal(detail: impl Into<String>) -> Self {
        Self { class: ErrorClass::Fatal, ..Self::transient(detail) }
    }

    pub fn filtered(reason: &str) -> Self {
        Self::fatal(format!("the content filter withheld the reply ({reason})"))
    }

    pub fn from_response(status: u16, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.trim()));
        // Gemini's streaming route wraps its error in an array.
        Self::reported(Some(status), json.get(0).unwrap_or(&json))
    }

    pub fn from_event(event: &Value) -> Self {
        Self::reported(None, event)
    }

    fn reported(status: Option<u16>, body: &Value) -> Self {
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let message = error["message"].as_str().or(error.as_str());
        let message = message.map_or_else(|| error.to_string(), str::to_owned);
        let words = ["type", "code", "status", "param"].map(|key| error[key].as_str());
        let words = words.into_iter().flatten().filter(|word| *word != "error");
        let labels: Vec<_> = (status.map(|status| format!("HTTP {status}")).into_iter())
            .chain(words.map(str::to_owned))
            .collect();
        let detail = match labels.join(", ") {
            labels if labels.is_empty() || message.is_empty() => message + &labels,
            labels => format!("{labels}: {message}"),
        };
        let code = &error["code"];
        let code = code.as_u64().or_else(|| code.as_str()?.parse().ok());
        let code = status.map(u64::from).filter(|status| *status != 200).or(code);
        let class = classify(code, &detail.to_lowercase());
        Self { class, detail, status, retry_after: gemini_retry_delay(error) }
    }

    /// `redact` runs before the message is shortened, which could leave half a key behind.
    pub fn into_error(self, subject: &str, redact: impl Fn(&str) -> String) -> Error {
        let detail = redact(&self.detail).split_whitespace().collect::<Vec<_>>().join(" ");
        let shown = &detail[..detail.floor_char_boundary(LONGEST_MESSAGE)];
        let more = if shown.len() < detail.len() { "..." } else { "" };
        let message = format!("{subject}: {shown}{more}");
        Error { class: self.class, message, status: self.status }
    }
}

fn classify(code: Option<u64>, text: &str) -> ErrorClass {
    let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    match code {
        Some(402) => ErrorClass::Billing,
        _ if says(UNPAID) => ErrorClass::Billing,
        Some(429) => ErrorClass::RateLimit,
        _ if says(TOO_FAST) => ErrorClass::RateLimit,
        Some(413) => ErrorClass::ContextLength,
        _ if says(TOO_LONG) => ErrorClass::ContextLength,
        Some(408 | 500..=599) => ErrorClass::Transient,
        _ if says(OVER_QUOTA) => ErrorClass::Billing,
        Some(400..=499) => ErrorClass::Fatal,
        _ if says(PASSING) => ErrorClass::Transient,
        _ => ErrorClass::Fatal,
    }
}

/// Gemini sends no `Retry-After`, but a `RetryInfo` among the details.
fn gemini_retry_delay(error: &Value) -> Option<Duration> {
    let details = error["details"].as_array()?;
    seconds(details.iter().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'))?)
}

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}
