//! What the reports on a run say alike. None of it holds anything that a terminal would act on.

use std::path::Path;

use dip_engine::lineage::Edge;
use dip_engine::{Move, Spend, Tried};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::diagnosis::Repeat;
use crate::text::{one_line, shell_word};
use crate::{Origin, units};

/// A visit, as `dip rewind` takes it.
pub fn visit(node: &str, number: usize) -> String {
    if number > 1 { format!("{}@{number}", one_line(node)) } else { one_line(node) }
}

pub fn date(at: Timestamp) -> String {
    at.to_zoned(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn cost(spend: Spend) -> String {
    if spend == Spend::default() { String::new() } else { units::dollars(spend.cost_usd) }
}

pub fn origin(Origin { run, node, visit: number, .. }: &Origin) -> String {
    one_line(&format!("rewound from {run} to {}", visit(node, *number)))
}

/// Where the run went, and why.
pub fn step(step: &Move) -> String {
    one_line(&format!("{} {}", step.to, step.explanation()))
}

/// The values that a guard read, in quotes, so that a stray space or newline shows.
pub fn saw(tried: &Tried) -> Vec<String> {
    let told = |(key, value): (&String, &Option<String>)| match value {
        Some(value) => format!("{} was {value:?}", one_line(key)),
        None => format!("{} was not set", one_line(key)),
    };
    tried.saw.iter().map(told).collect()
}

/// Relative to the current directory, if it is inside that.
pub fn path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let near = path.strip_prefix(here).ok().filter(|near| !near.as_os_str().is_empty());
    shell_word(&near.unwrap_or(path).to_string_lossy())
}

/// An agent's model, a branch's target or a child's file.
pub fn delegate(Edge { spawned, .. }: &Edge) -> String {
    let model = spawned.fingerprint.as_ref().map(|it| format!("{}/{}", it.provider, it.model));
    model.or(spawned.tag.clone()).unwrap_or_default()
}

pub fn repeated(Repeat { node, times, alike, error, .. }: &Repeat) -> String {
    let what = if error.is_some() { "failed" } else { "sent the run round" };
    let how = match alike {
        1 => "and its output changed the last time".to_owned(),
        _ if alike == times => "each time with the same output".to_owned(),
        _ => format!("the last {alike} with the same output"),
    };
    one_line(&format!("`{node}` {what} {times} times in a row, {how}"))
}
