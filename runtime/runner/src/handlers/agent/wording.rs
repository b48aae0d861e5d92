//! A session goes on after a resume only while its node still says what the session was opened with.

use dip_agent::Record;
use dip_engine::{AgentWork, digest};
use serde_json::{Value, json};

const KEY: &str = "wording";
const OWNER: &str = "owner";

/// The record as it is stored. One that opens a session also tells how the node was worded.
pub fn detail(record: &Record, work: &AgentWork, run: &str) -> Value {
    let mut detail = json!(record);
    if matches!(record, Record::Opened { .. }) {
        detail[KEY] = work.wording().into();
    } else if matches!(record, Record::Attached { .. }) {
        // A digest, since a rewind replaces the run's id wherever it stands.
        detail[OWNER] = digest(run).into();
    }
    detail
}

/// An external program's conversation has gone on past the point that a rewind returns to.
pub fn is_another_runs(detail: &Value, run: &str) -> bool {
    detail.get(OWNER).is_some_and(|owner| *owner != digest(run))
}

/// What the task has stored since its prompt was last edited: nothing, if that was just now.
pub fn still_valid<'p>(past: &'p [Value], work: &AgentWork) -> &'p [Value] {
    let wording = work.wording();
    let is_stale = |detail: &Value| detail.get(KEY).is_some_and(|it| *it != wording);
    let Some(stale) = past.iter().rposition(is_stale) else { return past };
    let later = &past[stale + 1..];
    &later[later.iter().position(|detail| detail.get(KEY).is_some()).unwrap_or(later.len())..]
}
