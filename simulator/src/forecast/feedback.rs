//! How an estimate compares with what a run really cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Forecast, NodeCost};

#[derive(Debug, Serialize)]
pub struct Report {
    /// Those that ran, and cost something or were expected to.
    pub nodes: Vec<Comparison>,
    pub accuracy_pct: f64,
    pub outliers: Vec<Outlier>,
    /// Spenders that the workflow does not declare.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown_nodes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub node_id: String,
    pub predicted_cost: f64,
    pub actual_cost: f64,
    /// Predicted over actual; 0 if either is 0.
    pub ratio: f64,
}

#[derive(Debug, Serialize)]
pub struct Outlier {
    pub node_id: String,
    pub ratio: f64,
    pub message: &'static str,
}

/// `spent` has nodes' names with dollars. A name may repeat, and `Parent/Child` counts as `Parent`.
pub fn of(estimate: &Forecast, spent: impl IntoIterator<Item = (String, f64)>) -> Report {
    let mut actual: BTreeMap<&str, Option<f64>> =
        estimate.nodes.iter().map(|node| (node.node_id.as_str(), None)).collect();
    let mut unknown_nodes = Vec::new();
    for (name, dollars) in spent {
        // A node's own name may hold a slash too, so the longest match wins.
        let mut callers = name.rmatch_indices('/').map(|(at, _)| &name[..at]);
        let caller = || callers.find(|caller| actual.contains_key(caller));
        let node = actual.contains_key(name.as_str()).then_some(name.as_str()).or_else(caller);
        match node.and_then(|node| actual.get_mut(node)) {
            Some(sum) => *sum.get_or_insert(0.0) += dollars,
            None => unknown_nodes.push(name),
        }
    }
    unknown_nodes.sort_unstable();
    unknown_nodes.dedup();

    let compare = |node: &NodeCost| {
        let (predicted_cost, actual_cost) = (node.cost.expected, actual[node.node_id.as_str()]?);
        let ratio = if actual_cost > 0.0 { predicted_cost / actual_cost } else { 0.0 };
        let comparison =
            Comparison { node_id: node.node_id.clone(), predicted_cost, actual_cost, ratio };
        (predicted_cost + actual_cost > 0.0).then_some(comparison)
    };
    let nodes: Vec<_> = estimate.nodes.iter().filter_map(compare).collect();
    let closeness = nodes.iter().fold(0.0, |sum, node| sum + node.ratio.min(node.ratio.recip()));
    let accuracy_pct = 100.0 * closeness / nodes.len().max(1) as f64;
    Report {
        accuracy_pct,
        outliers: nodes.iter().filter_map(outlier).collect(),
        nodes,
        unknown_nodes,
    }
}

fn outlier(node: &Comparison) -> Option<Outlier> {
    let message = match node.ratio {
        _ if node.actual_cost == 0.0 => return None,
        ratio if ratio > 2.0 => "cost less than half of its estimate",
        ratio if ratio < 0.5 => "cost more than twice its estimate",
        _ => return None,
    };
    Some(Outlier {
        node_id: node.node_id.clone(),
        ratio: (node.ratio * 100.0).round() / 100.0,
        message,
    })
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadTelemetry {
    line: usize,
    problem: String,
}

/// The `node` and `actual_cost` of each line of JSON that has both.
pub fn read_telemetry(text: &str) -> Result<Vec<(String, f64)>, BadTelemetry> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with `node` and `actual_cost`")]
    struct Record {
        node: Option<String>,
        actual_cost: Option<f64>,
    }

    let mut spent = Vec::new();
    for (line, json) in (1..).zip(text.lines()).filter(|(_, json)| !json.trim().is_empty()) {
        let bad = |problem: String| BadTelemetry { line, problem };
        let record: Record = serde_json::from_str(json)
            .map_err(|error| bad(error.to_string().replace("at line 1 column", "at column")))?;
        if record.actual_cost.is_some_and(|dollars| dollars < 0.0) {
            return Err(bad("`actual_cost` is negative".to_owned()));
        }
        spent.extend(record.node.filter(|node| !node.is_empty()).zip(record.actual_cost));
    }
    Ok(spent)
}
