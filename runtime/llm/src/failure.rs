//! One failed attempt, classed alike whether it came as an HTTP status or inside a stream.

mod signs;
pub(crate) mod wait;

use std::time::Duration;

use serde_json::Value;

use crate::{Error, ErrorClass};

/// An error page can be of any length, and ends up in journals and prompts.
const LONGEST_MESSAGE: usize = 600;

#[derive(Debug)]
pub(crate) struct Failure {
    pub class: ErrorClass,
    /// What happened, without naming the provider.
    pub detail: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// No connection could be made.
    Connecting,
    /// The service sent an error.
    Service,
    /// Anything that we concluded ourselves.
    Client,
}

impl ErrorClass {
    /// For an error that another program received, and passed on.
    pub fn of_response(status: u16, body: &str) -> Self {
        Failure::from_response(status, body).class
    }
}

impl Failure {
    pub fn new(class: ErrorClass, detail: impl Into<String>) -> Self {
        let (detail, source) = (detail.into(), Source::Client);
        Self { class, detail, status: None, retry_after: None, source }
    }

    pub fn transient(detail: impl Into<String>) -> Self {
        Self::new(ErrorClass::Transient, detail)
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
        let mut message = message.map_or_else(|| error.to_string(), str::to_owned);
        // OpenRouter passes on what the service behind it said.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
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
        let text = format!("{detail} {}", error["details"]).to_lowercase();
        let (class, retry_after) = (signs::classify(code, &text), wait::in_error(error, &text));
        Self { class, detail, status, retry_after, source: Source::Service }
    }

    /// `redact` runs before the message is shortened, which could leave half a key behind.
    pub fn to_error(&self, subject: &str, redact: impl Fn(&str) -> String) -> Error {
        let detail = redact(&self.detail).split_whitespace().collect::<Vec<_>>().join(" ");
        let shown = &detail[..detail.floor_char_boundary(LONGEST_MESSAGE)];
        let more = if shown.len() < detail.len() { "..." } else { "" };
        let message = format!("{subject}: {shown}{more}");
        Error { class: self.class, message, status: self.status }
    }
}
