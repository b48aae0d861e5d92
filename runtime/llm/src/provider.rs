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
    Cohere,
    DeepSeek,
    Grok,
    Meta,
    MiniMax,
    Mistral,
    Moonshot,
    Qwen,
    Zai,
}

impl Provider {
    /// One for each protocol. The others are vendors that speak the chat protocol.
    pub const MAIN: [Self; 4] = [Self::Anthropic, Self::OpenAi, Self::Gemini, Self::OpenAiCompat];

    pub const ALL: [Self; 13] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::OpenAiCompat,
        Self::Cohere,
        Self::DeepSeek,
        Self::Grok,
        Self::Meta,
        Self::MiniMax,
        Self::Mistral,
        Self::Moonshot,
        Self::Qwen,
        Self::Zai,
    ];

    pub fn name(self) -> &'static str {
        self.row().0
    }

    /// The variables that may hold its key, the preferred one first.
    pub fn key_variables(self) -> &'static [&'static str] {
        self.row().1
    }

    pub fn url_variable(self) -> &'static str {
        self.row().2
    }

    /// The vendor's own service. A provider that has one needs a key; the other needs a URL.
    pub fn default_url(self) -> Option<&'static str> {
        Some(self.row().3).filter(|url| !url.is_empty())
    }

    pub(crate) fn speaks_chat(self) -> bool {
        !matches!(self, Self::Anthropic | Self::OpenAi | Self::Gemini)
    }

    #[rustfmt::skip]
    fn row(self) -> (&'static str, &'static [&'static str], &'static str, &'static str) {
        match self {
            Self::Anthropic => ("anthropic", &["ANTHROPIC_API_KEY"], "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
            Self::OpenAi => ("openai", &["OPENAI_API_KEY"], "OPENAI_BASE_URL", "https://api.openai.com"),
            Self::Gemini => ("gemini", &["GEMINI_API_KEY", "GOOGLE_API_KEY"], "GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
            Self::OpenAiCompat => (dip_models::OPEN_PROVIDER, &["OPENAI_COMPAT_API_KEY"], "OPENAI_COMPAT_BASE_URL", ""),
            Self::Cohere => ("cohere", &["COHERE_API_KEY", "CO_API_KEY"], "COHERE_BASE_URL", "https://api.cohere.ai/compatibility/v1"),
            Self::DeepSeek => ("deepseek", &["DEEPSEEK_API_KEY"], "DEEPSEEK_BASE_URL", "https://api.deepseek.com/v1"),
            Self::Grok => ("grok", &["XAI_API_KEY"], "XAI_BASE_URL", "https://api.x.ai/v1"),
            Self::Meta => ("meta", &["META_API_KEY"], "META_BASE_URL", "https://api.meta.ai/v1"),
            Self::MiniMax => ("minimax", &["MINIMAX_API_KEY"], "MINIMAX_BASE_URL", "https://api.minimax.io/v1"),
            Self::Mistral => ("mistral", &["MISTRAL_API_KEY"], "MISTRAL_BASE_URL", "https://api.mistral.ai/v1"),
            Self::Moonshot => ("moonshot", &["MOONSHOT_API_KEY"], "MOONSHOT_BASE_URL", "https://api.moonshot.ai/v1"),
            Self::Qwen => ("qwen", &["DASHSCOPE_API_KEY"], "DASHSCOPE_BASE_URL", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
            Self::Zai => ("zai", &["ZAI_API_KEY"], "ZAI_BASE_URL", "https://api.z.ai/api/paas/v4"),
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
            let known = Self::ALL.map(Self::name).join(", ");
            let message = format!(
                "dip cannot call the provider `{name}`. It knows {known}; use openai-compat with \
                 OPENAI_COMPAT_BASE_URL for any other service"
            );
            Error::new(ErrorClass::Model, message)
        })
    }
}
