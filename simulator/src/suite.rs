//! `.test.json` files: scenarios, and what is expected of each.

mod coverage;
mod divergence;

use std::collections::BTreeMap;
use std::sync::Arc;

use dip_engine::Plan;
use dip_models::Catalog;
use dip_syntax::{did_you_mean, nearest, quoted};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

pub use self::coverage::Coverage;
use crate::{Scenario, Simulated, Simulation, Trace, Verdict, names};

/// The JSON Schema of a test file.
pub const SCHEMA: &str = include_str!("../test-file.schema.json");

/// Unless a case says otherwise, a node leaves its loop after this many visits.
pub const MAX_NODE_VISITS: usize = 3;

/// To the Go tools, `success` means only that the run came to its exit.
const ABANDONED: &str = "the run comes to its exit by `abandon` or `reject`, which passes as `success` here, \
                         but which `dip run` reports as `fail`";

type Unknown = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(expecting = "an object with a list of `tests`")]
pub struct Suite {
    #[serde(default, deserialize_with = "or_empty")]
    pub tests: Vec<Case>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a test case")]
pub struct Case {
    pub name: String,
    #[serde(deserialize_with = "or_empty")]
    pub scenario: Scenario,
    #[serde(deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    pub branch: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deep: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_node_visits: Option<usize>,
    #[serde(deserialize_with = "or_empty")]
    pub expect: Expectation,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object of expectations")]
pub struct Expectation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Vec<String>>,
    #[serde(deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    pub visited: Vec<String>,
    #[serde(deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    pub not_visited: Vec<String>,
    #[serde(deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    pub path_contains: Vec<String>,
    #[serde(deserialize_with = "or_empty", skip_serializing_if = "BTreeMap::is_empty")]
    pub immediately_after: BTreeMap<String, String>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Debug)]
pub struct Tested {
    pub name: String,
    pub failures: Vec<Failure>,
    pub run: Simulated,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    /// Where the run parted from what was expected, and why.
    pub reasons: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("it has no `tests`")]
    NoTests,
}

impl Suite {
    pub fn parse(text: &str) -> Result<Self, SuiteError> {
        let suite: Self = serde_json::from_str(text)?;
        if suite.tests.is_empty() { Err(SuiteError::NoTests) } else { Ok(suite) }
    }

    pub fn warnings(&self) -> Vec<String> {
        unknown_keys(&self.unknown, &["tests", "$schema"])
    }
}

/// The text of a test file with the cases that it lacked, and how many those were. Its own stay as written.
pub fn add(text: Option<&str>, cases: &[Case]) -> Result<(String, usize), SuiteError> {
    let text = text.unwrap_or(r#"{"tests": []}"#);
    let known = serde_json::from_str::<Suite>(text)?.tests;
    let content = |case: &Case| json!(Case { name: String::new(), ..case.clone() });
    let known: Vec<Value> = known.iter().map(content).collect();
    let new: Vec<&Case> = cases.iter().filter(|case| !known.contains(&content(case))).collect();

    let mut file: Value = serde_json::from_str(text)?;
    let tests = file.get_mut("tests").and_then(Value::as_array_mut).ok_or(SuiteError::NoTests)?;
    tests.extend(new.iter().map(|case| json!(case)));
    Ok((format!("{file:#}\n"), new.len()))
}

impl Case {
    /// A case that expects this route of the simulation. If the route breaks off, anything may follow it.
    pub fn recording(name: String, simulation: &Simulation, trace: &Trace) -> Self {
        let path: Vec<String> = trace.path().into_iter().map(str::to_owned).collect();
        let mut visits = BTreeMap::<&str, usize>::new();
        path.iter().for_each(|node| *visits.entry(node).or_default() += 1);
        let loops_long = visits.values().any(|&count| count > MAX_NODE_VISITS);
        let expect = match trace.end {
            Some(_) => Expectation {
                status: Some(trace.verdict()),
                path: Some(path),
                ..Default::default()
            },
            None => Expectation { path_contains: path, ..Default::default() },
        };
        Self {
            name,
            scenario: simulation.scenario.clone(),
            deep: simulation.deep,
            max_node_visits: loops_long.then_some(0),
            expect,
            ..Self::default()
        }
    }

    pub fn run(&self, plan: &Arc<Plan>, catalog: &Catalog) -> Tested {
        let simulation = Simulation {
            scenario: self.scenario.clone(),
            branches: self.branch.iter().cloned().collect(),
            deep: self.deep,
            entered: self.expect.nodes().flat_map(names::callers).map(str::to_owned).collect(),
            max_node_visits: self.max_node_visits.unwrap_or(MAX_NODE_VISITS),
            ..Simulation::new(plan, catalog)
        };
        let mut run = simulation.run();
        let keys =
            ["name", "description", "scenario", "branch", "deep", "max_node_visits", "expect"];
        run.warnings.extend(unknown_keys(&self.unknown, &keys));
        let keys =
            ["status", "path", "visited", "not_visited", "path_contains", "immediately_after"];
        run.warnings.extend(unknown_keys(&self.expect.unknown, &keys));
        let absent =
            self.expect.not_visited.iter().filter(|name| names::node(plan, name).is_none());
        run.warnings.extend(absent.map(|name| names::unknown(plan, name)));
        if self.expect.status == Some(Verdict::Success) && run.trace.is_abandoned() {
            run.warnings.push(ABANDONED.to_owned());
        }
        Tested { name: self.name.clone(), failures: self.expect.check(plan, &run.trace), run }
    }
}

impl Expectation {
    fn nodes(&self) -> impl Iterator<Item = &str> {
        let pairs = self.immediately_after.iter().flat_map(|(first, next)| [first, next]);
        let lists =
            [&self.visited, &self.not_visited, &self.path_contains].into_iter().chain(&self.path);
        lists.flatten().chain(pairs).map(String::as_str)
    }

    fn check(&self, plan: &Plan, trace: &Trace) -> Vec<Failure> {
        let (path, walk) = (trace.path(), divergence::Walk::new(plan, trace));
        let position =
            |node: &str, from: usize| Some(from + path[from..].iter().position(|it| *it == node)?);
        let shown =
            |at: usize| path.get(at).map_or("the end of the run".to_owned(), |it| quoted(it));
        let mut failures = Vec::new();
        let mut fail = |message, reasons| failures.push(Failure { message, reasons });

        let actual = trace.verdict();
        let came_to_exit = actual.is_success() || trace.is_abandoned();
        let is_met = |wanted| wanted == actual || wanted == Verdict::Success && came_to_exit;
        if let Some(wanted) = self.status.filter(|&wanted| !is_met(wanted)) {
            fail(format!("expected the status `{wanted}`, but it is `{actual}`"), walk.ending());
        }
        if let Some(wanted) = self.path.as_ref().filter(|wanted| **wanted != path) {
            let at = wanted.iter().zip(&path).take_while(|(a, b)| a == b).count();
            let node = wanted.get(at).map_or("the end of the run".to_owned(), |it| quoted(it));
            let message = format!("expected {node} at step {}, but found {}", at + 1, shown(at));
            fail(message, walk.arrival(at, wanted.get(at).map(String::as_str)));
        }
        for node in self.visited.iter().filter(|node| position(node, 0).is_none()) {
            fail(format!("{} was not visited", quoted(node)), walk.nearest_miss(node, 0));
        }
        for at in self.not_visited.iter().filter_map(|node| position(node, 0)) {
            fail(format!("{} was visited", shown(at)), walk.arrival(at, None));
        }
        let mut from = 0;
        for node in &self.path_contains {
            let Some(at) = position(node, from) else {
                let after = from.checked_sub(1).map(|at| format!(" after {}", shown(at)));
                let message =
                    format!("the path has no {}{}", quoted(node), after.unwrap_or_default());
                fail(message, walk.nearest_miss(node, from.saturating_sub(1)));
                break;
            };
            from = at + 1;
        }
        for (first, next) in &self.immediately_after {
            let expected = format!("expected {} right after {}", quoted(next), quoted(first));
            match position(first, 0).map(|at| at + 1) {
                None => {
                    fail(format!("{expected}, which was not visited"), walk.nearest_miss(first, 0))
                }
                Some(at) if path.get(at) == Some(&next.as_str()) => {}
                Some(at) => fail(
                    format!("{expected}, but found {}", shown(at)),
                    walk.arrival(at, Some(next)),
                ),
            }
        }
        failures
    }
}

fn unknown_keys(found: &Unknown, known: &[&str]) -> Vec<String> {
    let warning = |key: &String| {
        let hint = nearest(key, known.iter().copied()).map(did_you_mean).unwrap_or_default();
        format!("a test file has no key {}{hint}", quoted(key))
    };
    found.keys().filter(|key| !known.contains(&key.as_str())).map(warning).collect()
}

/// Go writes an empty list or map as `null`.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
