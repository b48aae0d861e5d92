//! What Claude Code says of its model's service, in the classes of the native client's errors.

use dip_llm::ErrorClass;
use serde_json::Value;

/// `kind` is Claude Code's word for an error, and `limit` its last news of a subscription's limit.
pub fn class_of_claude_error(kind: &str, limit: &Value) -> Option<ErrorClass> {
    Some(match kind {
        "authentication_failed"
        | "cloud_credential_error"
        | "oauth_org_not_allowed"
        | "verification_required" => ErrorClass::Key,
        "billing_error" | "account_on_hold" => ErrorClass::Billing,
        "rate_limit" if reset_of(limit).is_some() => ErrorClass::Billing,
        "rate_limit" => ErrorClass::RateLimit,
        "overloaded" | "server_error" => ErrorClass::Transient,
        "model_not_found" => ErrorClass::Model,
        _ => return None,
    })
}

/// When a subscription that is used up can be used again. A passing 429 is `rejected` too, with no time.
pub fn reset_of(limit: &Value) -> Option<jiff::Timestamp> {
    let second = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected")?;
    jiff::Timestamp::from_second(second).ok()
}
