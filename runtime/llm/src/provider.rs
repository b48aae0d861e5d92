//! The providers that `dip` can call, and the names by which each is configured.

use std::fmt;
use std::str::FromStr;

use crate::{Error, ErrorClass};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Provider {
    Anthropic,
    OpenAi,
    Gemini,
    /// Any server that speaks OpenAI's chat protocol.
    OpenAiCompat,
}

impl Provider {
    pub const ALL: [Self; 4] = [Self::Anthropic, Self::OpenAi, Self::Gemini, Self::OpenAiCompat];

    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
            Self::OpenAiCompat => dip_models::OPEN_PROVIDER,
        }
    }

    /// The variables that may hold its key, the preferred one first.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::OpenAiCompat => &["OPENAI_COMPAT_API_KEY"],
        }
    }

    pub fn url_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Gemini => "GEMINI_BASE_URL",
            Self::OpenAiCompat => "OPENAI_COMPAT_BASE_URL",
        }
    }

    /// The vendor's own service. A provider that has one needs a key; the other needs a URL.
    pub fn default_url(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::OpenAi => Some("https://api.openai.com"),
            Self::Gemini => Some("https://generativelanguage.googleapis.com"),
            Self::OpenAiCompat => None,
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let canonical = dip_models::canonical_provider(name);
        Self::ALL.into_iter().find(|provider| provider.name() == canonical).ok_or_else(|| {
            let message = format!(
                "dip cannot call the provider `{name}`: use anthropic, openai or gemini, or \
                 openai-compat with OPENAI_COMPAT_BASE_URL for any other service"
            );
            Error::new(ErrorClass::Fatal, message)
        })
    }
}
