use rustc_hash::FxHashMap;

use super::prelude::*;
use super::support::children::{first_error, interface};
use crate::db::{Db, File};
use crate::link::{MAX_DEPTH, locate};

pub static RULE: Rule = Rule {
    code: "DPX007",
    name: "broken-child",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A child workflow cannot be loaded",
    explanation: "A `subgraph` has no `ref`, or a child does not compile, or the calls come back \
        to a workflow that is already running. A run refuses to start, and the simulator takes \
        the call as one step.",
    remedy: "Lint the child and correct it, or break the cycle.",
    bad: "
subgraph Review
  ref: review.dip

# file: review.dip
subgraph Again
  ref: flow.dip",
    good: "
subgraph Review
  ref: review.dip

# file: review.dip
agent Read
  prompt: Review the change.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let mut walk = Walk { db: document.db, faults: FxHashMap::default() };
    walk.faults.insert(document.db.file(&document.source.path), Some(CYCLE.into()));
    for node in document.nodes() {
        let Some(reference) = node.reference() else {
            if node.kind == NodeKind::Subgraph {
                findings
                    .at(node.name(), format!("{} has no `ref`", quoted(&node.id)))
                    .help(REFUSED);
            }
            continue;
        };
        // DIP126 and DIP135 report a child that is not there at all.
        let child = locate(document.db, document.file, reference);
        if let Some(fault) = child.and_then(|child| walk.fault(child, 1)) {
            findings
                .at(node.reference_range(), format!("{} {fault}", quoted(reference)))
                .help(REFUSED);
        } else if child.is_none() && document.has_path(reference) {
            findings
                .at(node.reference_range(), format!("{} is not a file", quoted(reference)))
                .help(REFUSED);
        }
    }
}

const REFUSED: &str = "A run refuses to start.";
const CYCLE: &str = "is part of a cycle of calls";

struct Walk<'db> {
    db: &'db dyn Db,
    /// A file that is still being walked counts as a cycle.
    faults: FxHashMap<File, Option<String>>,
}

impl Walk<'_> {
    fn fault(&mut self, file: File, depth: usize) -> Option<String> {
        if let Some(known) = self.faults.get(&file) {
            return known.clone();
        } else if depth > MAX_DEPTH {
            return Some(format!("nests deeper than the limit of {MAX_DEPTH} workflows"));
        }
        self.faults.insert(file, Some(CYCLE.into()));
        let own =
            first_error(self.db, file).as_ref().map(|error| format!("does not compile: {error}"));
        let fault = own.or_else(|| {
            interface(self.db, file).as_ref()?.calls.iter().find_map(|(_, reference)| {
                let fault = match locate(self.db, file, reference) {
                    Some(child) => self.fault(child, depth + 1)?,
                    None => "does not exist".to_owned(),
                };
                // Only the deepest call is named.
                let is_whole =
                    fault.starts_with("leads") || fault.starts_with("nests") || fault == CYCLE;
                Some(if is_whole {
                    fault
                } else {
                    format!("leads to {}, which {fault}", quoted(reference))
                })
            })
        });
        self.faults.insert(file, fault.clone());
        fault
    }
}
