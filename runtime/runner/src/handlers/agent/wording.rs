//! A session goes on after a resume only while its node still says what the session was opened with.

use dip_agent::Record;
use dip_engine::AgentWork;
use serde_json::{Value, json};

const KEY: &str = "wording";

/// The record as it is stored. One that opens a session also tells how the node was worded.
pub fn detail(record: &Record, work: &AgentWork) -> Value {
    let mut detail = json!(record);
    if matches!(record, Record::Opened { .. }) {
        detail[KEY] = work.wording().into();
    }
    detail
}

/// What the task has stored since its prompt was last edited: nothing, if that was just now.
pub fn still_valid<'p>(past: &'p [Value], work: &AgentWork) -> &'p [Value] {
    let wording = work.wording();
    let is_stale = |detail: &Value| detail.get(KEY).is_some_and(|it| *it != wording);
    let Some(stale) = past.iter().rposition(is_stale) else { return past };
    let later = &past[stale + 1..];
    &later[later.iter().position(|detail| detail.get(KEY).is_some()).unwrap_or(later.len())..]
}
