//! A session goes on after a resume only while its node still says what the session was opened with.

use dip_agent::Record;
use dip_engine::{AgentWork, Detail, digest};
use serde::Deserialize;
use serde_json::{Value, json};

const KEY: &str = "wording";
const OWNER: &str = "owner";

/// The record as it is stored. One that opens a session also tells how the node was worded.
pub fn detail(record: &Record, work: &AgentWork, run: &str) -> Detail {
    let mut detail = json!(record);
    if matches!(record, Record::Opened { .. }) {
        detail[KEY] = work.wording().into();
    } else if matches!(record, Record::Attached { .. }) {
        // A digest, since a rewind replaces the run's id wherever it stands.
        detail[OWNER] = digest(run).into();
    }
    Detail::Own(detail)
}

/// An external program's conversation has gone on past the point that a rewind returns to.
fn is_another_runs(detail: &Value, run: &str) -> bool {
    detail.get(OWNER).is_some_and(|owner| *owner != digest(run))
}

/// What the task has stored since its prompt was last edited: nothing, if that was just now.
pub fn still_valid(
    past: &[Detail],
    work: &AgentWork,
    run: &str,
) -> serde_json::Result<Vec<Record>> {
    let past = Vec::from_iter(past.iter().filter_map(|detail| match detail {
        Detail::Own(turn) => Some(turn),
        _ => None,
    }));
    let wording = work.wording();
    let stale = past.iter().rposition(|turn| turn.get(KEY).is_some_and(|it| *it != wording));
    let later = past[stale.map_or(0, |stale| stale + 1)..].iter().copied();
    later
        .skip_while(|turn| stale.is_some() && turn.get(KEY).is_none())
        .filter(|turn| !is_another_runs(turn, run))
        .map(Record::deserialize)
        .collect()
}
