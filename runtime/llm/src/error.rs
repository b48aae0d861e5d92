//! Why a request failed, classed by what the caller should do about it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub class: ErrorClass,
    /// Names the provider, and for a billing or key problem the key's variable.
    pub message: String,
    /// The HTTP status, if the failure came as one.
    pub status: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorClass {
    /// The account cannot pay, and no fallback served: pause the run.
    Billing,
    /// Still limited after the client's own retries.
    RateLimit,
    /// Still failing after the client's own retries.
    Transient,
    /// The conversation no longer fits: shorten it and ask again.
    ContextLength,
    /// Asking again cannot help: a bad key, model or request, or a filtered reply.
    Fatal,
}

impl Error {
    pub fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), status: None }
    }

    pub fn is_retryable(&self) -> bool {
        matches!(self.class, ErrorClass::RateLimit | ErrorClass::Transient)
    }
}
