//! How well a batch did: its success rate, the spread of cost and time, and its failures by node and cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dip_engine::{Cause, Millis};
use dip_ir::Text;
use serde::Serialize;

use super::{BatchSummary, ItemSummary, Stage};
use crate::text::glimpse;
use crate::units;

/// Of a group, in a table.
const MOST_NAMED: usize = 5;

/// The rate and the spreads are of the items that have ended, and `None` while none has.
#[derive(Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub batch: BatchSummary,
    pub models: BTreeSet<String>,
    pub success_rate: Option<f64>,
    pub cost_usd: Option<Spread>,
    pub tokens: Option<Spread>,
    pub elapsed_ms: Option<Spread>,
    /// The largest first.
    pub failures: Vec<FailureGroup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Box<Comparison>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub min: f64,
    pub median: f64,
    pub mean: f64,
    pub p90: f64,
    pub max: f64,
}

#[derive(Debug, Serialize)]
pub struct FailureGroup {
    pub node: Option<Text>,
    pub cause: Option<Cause>,
    /// The first item's.
    pub message: Option<String>,
    pub items: Vec<String>,
}

/// Another batch, whose items are matched with this one's by id.
#[derive(Debug, Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub report: Report,
    /// How many items have ended in both.
    pub shared: usize,
    /// Those of them that succeeded in this batch and failed in the other, and the reverse.
    pub better: Vec<String>,
    pub worse: Vec<String>,
}

/// A part of the report, for a terminal or a page. A heading that starts with `>` is of numbers.
pub struct Table {
    pub title: String,
    pub headings: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

impl Report {
    pub fn of(batch: BatchSummary) -> Self {
        let ended: Vec<_> = batch.items.iter().filter(|item| item.stage.has_ended()).collect();
        let spread = |of: fn(&ItemSummary) -> f64| Spread::of(ended.iter().map(|item| of(item)));
        let mut groups = BTreeMap::new();
        for item in ended.iter().filter(|item| item.stage == Stage::Failed) {
            let group = groups.entry((&item.node, item.cause)).or_insert_with(|| FailureGroup {
                node: item.node.clone(),
                cause: item.cause,
                message: item.message.clone(),
                items: Vec::new(),
            });
            group.items.push(item.id.clone());
        }
        let mut failures: Vec<_> = groups.into_values().collect();
        failures.sort_by_key(|group| Reverse(group.items.len()));
        Self {
            models: batch.items.iter().flat_map(|item| item.models.clone()).collect(),
            success_rate: (!ended.is_empty())
                .then(|| batch.counts.succeeded as f64 / ended.len() as f64),
            cost_usd: spread(|item| item.cost_usd),
            tokens: spread(|item| item.spend.tokens() as f64),
            elapsed_ms: spread(|item| item.elapsed_ms as f64),
            failures,
            against: None,
            batch,
        }
    }

    pub fn against(self, other: Self) -> Self {
        let theirs = other.batch.items.iter().filter(|item| item.stage.has_ended());
        let theirs: BTreeMap<_, _> = theirs.map(|item| (&item.id, item.stage)).collect();
        let ours = self.batch.items.iter().filter(|item| item.stage.has_ended());
        let shared: Vec<_> = ours.filter(|item| theirs.contains_key(&item.id)).collect();
        let only_here = |stage| {
            let differing = shared.iter().filter(|it| it.stage == stage && theirs[&it.id] != stage);
            differing.map(|item| item.id.clone()).collect()
        };
        let (better, worse) = (only_here(Stage::Succeeded), only_here(Stage::Failed));
        let comparison = Comparison { shared: shared.len(), better, worse, report: other };
        Self { against: Some(Box::new(comparison)), ..self }
    }

    /// Those that have a row.
    pub fn tables(&self) -> Vec<Table> {
        let other = self.against.as_ref().map(|it| &it.report);
        let reports: Vec<_> = [self].into_iter().chain(other).collect();
        // One batch need not be named on each row.
        let name = |it: &Report| other.map(|_| it.batch.batch_id.clone()).unwrap_or_default();
        let mut tables = vec![
            Table {
                title: "Results".to_owned(),
                headings: &["Batch", "Workflow", "Models", "Items", ">Success", ">Cost"],
                rows: reports.iter().map(|report| report.overview()).collect(),
            },
            Table {
                title: "For each item that has ended".to_owned(),
                headings: &["", "Batch", ">Min", ">Median", ">Mean", ">90%", ">Max"],
                rows: (0..3)
                    .flat_map(|measure| reports.iter().map(move |report| (measure, report)))
                    .filter_map(|(measure, report)| report.spread_row(measure, name(report)))
                    .collect(),
            },
            Table {
                title: "Failures".to_owned(),
                headings: &["Batch", "Node", "Cause", ">Count", "Items", "First message"],
                rows: (reports.iter())
                    .flat_map(|report| report.failures.iter().map(|it| it.row(name(report))))
                    .collect(),
            },
        ];
        tables.extend(self.against.as_ref().map(|other| {
            let only = [(name(self), &other.better), (name(&other.report), &other.worse)];
            Table {
                title: format!("Of the {} that ended in both", other.shared),
                headings: &["Succeeded only in", ">Count", "Items"],
                rows: only.map(|(id, items)| vec![id, items.len().to_string(), few(items)]).into(),
            }
        }));
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    fn overview(&self) -> Vec<String> {
        let batch = &self.batch;
        vec![
            batch.batch_id.clone(),
            batch.workflow.clone(),
            Vec::from_iter(self.models.iter().cloned()).join(", "),
            batch.counts.to_string(),
            self.success_rate.map(|rate| format!("{:.1}%", rate * 100.0)).unwrap_or_default(),
            units::dollars(batch.spend.cost_usd),
        ]
    }

    fn spread_row(&self, measure: usize, batch: String) -> Option<Vec<String>> {
        let (name, spread, show): (_, _, fn(f64) -> String) = match measure {
            0 => ("Cost", self.cost_usd?, units::dollars),
            1 => ("Tokens", self.tokens?, |count| units::tokens(count.round() as u64)),
            _ => ("Time", self.elapsed_ms?, |span| units::time(span.round() as Millis)),
        };
        let Spread { min, median, mean, p90, max } = spread;
        let figures = [min, median, mean, p90, max].map(show);
        (max > 0.0).then(|| [name.to_owned(), batch].into_iter().chain(figures).collect())
    }
}

impl Spread {
    /// The percentiles are by nearest rank, so each is some item's own.
    pub fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let rank = |percent: usize| values[(values.len() * percent).div_ceil(100) - 1];
        Some(Self {
            min: *values.first()?,
            median: rank(50),
            mean: values.iter().sum::<f64>() / values.len() as f64,
            p90: rank(90),
            max: rank(100),
        })
    }
}

impl FailureGroup {
    fn row(&self, batch: String) -> Vec<String> {
        vec![
            batch,
            self.node.as_deref().unwrap_or_default().to_owned(),
            serde_json::json!(self.cause).as_str().unwrap_or_default().to_owned(),
            self.items.len().to_string(),
            few(&self.items),
            glimpse(self.message.as_deref().unwrap_or_default(), 80),
        ]
    }
}

fn few(ids: &[String]) -> String {
    let named: Vec<_> = ids.iter().take(MOST_NAMED).map(|id| glimpse(id, 32)).collect();
    named.join(", ") + if ids.len() > MOST_NAMED { ", …" } else { "" }
}
