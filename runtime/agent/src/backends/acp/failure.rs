//! The ways in which ACP agents say that their model's service has failed.

use agent_client_protocol::Error;
use dip_llm::ErrorClass;
use serde_json::Value;

use crate::backends::external::class_of_claude_error;
use crate::text;

pub const LOG_IN_FIRST: i32 = -32000;
const QUOTA_EXCEEDED: i32 = -32003;
/// Gemini CLI gives the HTTP status as the code, so that is how a missing model is said here too.
pub const UNKNOWN_MODEL: i32 = 404;

/// `None` if the fault is the program's own. `limit` is Claude's last news of a subscription's.
pub fn of_error(error: &Error, limit: &Value) -> Option<dip_llm::Error> {
    let data = error.data.as_ref().unwrap_or(&Value::Null);
    let mut message = error.message.clone();
    let class = match (i32::from(error.code), data["errorKind"].as_str()) {
        (LOG_IN_FIRST, _) => {
            message += "; set its API key, or run it once by hand and log in";
            ErrorClass::Key
        }
        (_, Some(kind)) => class_of_claude_error(kind, limit).unwrap_or(ErrorClass::Fatal),
        (QUOTA_EXCEEDED, _) => ErrorClass::Billing,
        (status @ 400..600, _) => ErrorClass::of_response(status as u16, &message),
        _ => return None,
    };
    Some(dip_llm::Error::new(class, message))
}

/// The `sessionFailure` extension, in the `_meta` of an answer or of an update.
pub fn of_meta(meta: &Value) -> Option<dip_llm::Error> {
    let failure = meta.pointer("/jetbrains/air/sessionFailure").filter(|it| it.is_object())?;
    let [title, details] =
        ["title", "details"].map(|key| failure[key].as_str().unwrap_or_default());
    let offers =
        |action: &str| failure["actions"].as_array().is_some_and(|it| it.contains(&action.into()));
    let class = match failure["category"].as_str().unwrap_or_default() {
        "access" => ErrorClass::Key,
        "limit" if offers("retry") => ErrorClass::RateLimit,
        "limit" if !offers("new_session") => ErrorClass::Billing,
        // Codex quotes the body of a request that was refused, and offers to send it again.
        "service" if serde_json::from_str::<Value>(title).is_ok() => {
            ErrorClass::of_response(400, title)
        }
        "connection" | "service" => ErrorClass::Transient,
        _ => ErrorClass::Fatal,
    };
    Some(dip_llm::Error::new(class, text::lines([title, details])))
}
