//! The words by which services say what went wrong. All are in lower case.

use crate::ErrorClass;

const GARBLED: &[&str] = &[
    // Groq
    "tool_use_failed",
    "json_validate_failed",
    "output_parse_failed",
    // Ollama, llama.cpp
    "error parsing tool call",
    "failed to parse tool call",
];

const UNPAID: &[&str] = &[
    // Anthropic
    "billing_error",
    "credit balance",
    "enforced_spend_limit_reached",
    "api usage limits",
    // OpenAI
    "insufficient_quota",
    "billing_hard_limit_reached",
    "billing_not_active",
    // Gemini
    "spending cap",
    "credits are depleted",
    // xAI, OpenRouter
    "spending limit",
    "key limit exceeded",
    // DeepSeek, MiniMax, Z.ai, Moonshot, Qwen
    "insufficient balance",
    "exceeded_current_quota_error",
    "arrearage",
    // LiteLLM
    "budget_exceeded",
];

/// In a 429. Gemini names a wait of some seconds for these too, which does not help.
const DAILY: &[&str] = &["perday", "per day", "per-day"];

/// Weaker than [`UNPAID`]: Gemini says this in a 429 that passes within the minute.
const OVER_QUOTA: &[&str] = &["quota exceeded", "exceeded your current quota"];

const TOO_FAST: &[&str] = &["rate_limit_error", "rate_limit_exceeded"];

/// OpenAI and Groq send this as a rate limit, but one request alone is over the minute's share.
const NEVER_FITS: &str = "request too large";

const TOO_LONG: &[&str] = &[
    // OpenAI, Azure, Groq
    "context_length_exceeded",
    "reduce the length of the messages",
    // Anthropic, Ollama
    "prompt is too long",
    "prompt too long",
    "exceed context limit",
    "request_too_large",
    // vLLM, SGLang, OpenRouter, Mistral, DeepSeek, LM Studio, Together
    "context length",
    "maximum model length",
    // llama.cpp
    "context size",
    "exceed_context_size_error",
    // MiniMax, OpenAI's Responses, LiteLLM
    "context window",
    "contextwindowexceeded",
    // Gemini
    "exceeds the maximum number of tokens",
    // xAI
    "maximum prompt length",
    // Moonshot
    "exceeded model token limit",
    // Z.ai
    "prompt exceeds max length",
    // Qwen
    "range of input length",
    // Cohere
    "too many tokens",
];

/// OpenRouter sends a 403 for this.
const MODERATED: &str = "was flagged";

/// Gemini and xAI refuse a key with a 400.
const BAD_KEY: &[&str] =
    &["authentication_error", "permission_error", "api key", "api_key_invalid"];

const NO_MODEL: &[&str] = &[
    "not_found_error",
    "model_not_found",
    "model not found",
    "model not exist",
    "model_decommissioned",
    "invalid model",
    "unknown model",
    "not a valid model",
    "deploymentnotfound",
];

const PASSING: &[&str] = &["overloaded", "api_error", "server_error", "timeout", "unavailable"];

/// `code` is the HTTP status, or the one that an error inside a stream gives.
pub(super) fn classify(code: Option<u64>, text: &str) -> ErrorClass {
    let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let is_too_fast = code == Some(429) || says(TOO_FAST);
    match code {
        _ if says(GARBLED) => ErrorClass::Garbled,
        Some(402) => ErrorClass::Billing,
        _ if says(UNPAID) || (is_too_fast && says(DAILY)) => ErrorClass::Billing,
        _ if is_too_fast && !says(&[NEVER_FITS]) => ErrorClass::RateLimit,
        Some(413) => ErrorClass::ContextLength,
        _ if says(TOO_LONG) || says(&[NEVER_FITS]) => ErrorClass::ContextLength,
        // 498 is Groq's word for no capacity.
        Some(408 | 409 | 498 | 500..=599) => ErrorClass::Transient,
        _ if says(OVER_QUOTA) => ErrorClass::Billing,
        _ if says(&[MODERATED]) => ErrorClass::Fatal,
        _ if says(NO_MODEL) => ErrorClass::Model,
        Some(401 | 403) => ErrorClass::Key,
        _ if says(BAD_KEY) => ErrorClass::Key,
        Some(300..=399 | 404 | 405) => ErrorClass::Model,
        Some(400..=499) => ErrorClass::Fatal,
        _ if says(PASSING) => ErrorClass::Transient,
        _ => ErrorClass::Fatal,
    }
}
