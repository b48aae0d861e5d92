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
    /// The key is missing or was rejected.
    Key,
    /// The model does not exist, or the address is not that of a model service.
    Model,
    /// No credit, a spend cap, or a quota for the day.
    Billing,
    RateLimit,
    /// The service is overloaded, failing or out of reach.
    Transient,
    ContextLength,
    /// The model wrote something that its service could not turn into a reply.
    Garbled,
    /// A refusal, a stop reason that we do not know, or a bad request.
    Fatal,
}

/// What an error means for the work that asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// Waiting and the fallbacks did not help. The same request may succeed later.
    NotReady,
    /// The conversation no longer fits: shorten it and ask again.
    WindowFull,
    Failed,
}

impl Error {
    pub fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), status: None }
    }
}

impl ErrorClass {
    pub fn trouble(self) -> Trouble {
        match self {
            Self::Key | Self::Model | Self::Billing | Self::RateLimit | Self::Transient => {
                Trouble::NotReady
            }
            Self::ContextLength => Trouble::WindowFull,
            Self::Garbled | Self::Fatal => Trouble::Failed,
        }
    }
}
