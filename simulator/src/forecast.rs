//! What a run will cost, found by sampling runs through the real engine.
//!
//! A node that has run before costs and returns what it did then ([`Experience`]). Any other is guessed at: its
//! conversation by [`Session`], and its result by [`odds`].

mod ahead;
mod experience;
pub mod feedback;
mod odds;
pub mod optimize;
mod sampler;
mod session;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dip_check::analysis::{Dollars, OfNode, Subject, by_node};
use dip_engine::Plan;
use dip_ir::{NodeKind, Workflow};
use dip_models::Catalog;
use dip_syntax::quoted;
use serde::Serialize;

pub use self::experience::Experience;
use self::sampler::Samples;
pub use self::session::{Count, Session, Tokens};

const TOP_COSTS: usize = 5;

/// It serialises to the JSON of `dippin cost`.
#[derive(Debug, Serialize)]
pub struct Forecast {
    /// Every node, in declared order.
    #[serde(serialize_with = "by_node")]
    pub nodes: Vec<NodeCost>,
    pub total: Dollars,
    pub by_provider: BTreeMap<String, Dollars>,
    pub top_costs: Vec<NodeCost>,
    pub assumptions: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeCost {
    pub node_id: String,
    pub kind: NodeKind,
    /// Of all its visits in a run. A node that calls a workflow costs what that workflow does.
    pub cost: Dollars,
    #[serde(flatten)]
    pub session: Session,
    /// Unlike medians, means add up.
    #[serde(skip)]
    pub mean_usd: f64,
    /// It, or a node of its child, has run before.
    #[serde(skip)]
    pub is_measured: bool,
}

impl Forecast {
    pub fn of(subject: &Subject, experience: &Experience) -> Self {
        let (workflow, catalog) = (&subject.program.workflow, subject.catalog());
        let samples = match subject.is_valid {
            true => Samples::of_runs(&Plan::new(Arc::clone(&subject.program)), catalog, experience),
            false => Samples::of_one_visit_each(workflow, catalog),
        };
        let nodes = nodes(workflow, catalog, experience, &samples);
        let mut dearest: Vec<_> = nodes.iter().filter(|node| node.cost.max > 0.0).collect();
        dearest.sort_by(|a, b| b.cost.max.total_cmp(&a.cost.max));
        let providers = samples.by_provider.iter();
        let mut assumptions = samples.assumptions.clone();
        let children = workflow.nodes.iter().filter_map(|node| node.child_reference());
        assumptions.extend(children.filter(|it| subject.program.child(it).is_none()).map(|it| {
            format!("the workflow {} could not be loaded, and counts as $0", quoted(it))
        }));
        Self {
            top_costs: dearest.into_iter().take(TOP_COSTS).cloned().collect(),
            total: spread(&samples.totals, samples.totals.len()),
            by_provider: providers.map(|(name, it)| (name.clone(), samples.spread(it))).collect(),
            nodes,
            assumptions,
        }
    }
}

fn nodes(
    workflow: &Workflow,
    catalog: &Catalog,
    experience: &Experience,
    samples: &Samples,
) -> Vec<NodeCost> {
    let sessions = Session::of_each_node(workflow, catalog);
    let nodes = workflow.nodes.iter().zip(sessions).zip(&samples.by_node);
    let cost = |((node, session), costs): ((&dip_ir::Node, Option<Session>), &Vec<f64>)| NodeCost {
        node_id: node.name.to_string(),
        kind: node.kind(),
        cost: samples.spread(costs),
        session: session.map(|it| experience.correct(&node.name, it)).unwrap_or_default(),
        mean_usd: costs.iter().sum::<f64>() / samples.totals.len() as f64,
        is_measured: experience.covers(&node.name),
    };
    nodes.map(cost).collect()
}

/// The cost of one run with just these sessions.
pub fn of_sessions(sessions: &[&Session], catalog: &Catalog) -> Dollars {
    let totals = Samples::of_sessions(sessions, catalog);
    spread(&totals, totals.len())
}

/// Of `runs` runs, of which those that are not in `costs` cost nothing.
fn spread(costs: &[f64], runs: usize) -> Dollars {
    let mut costs = costs.to_vec();
    costs.sort_by(f64::total_cmp);
    let at = |share: f64| {
        let rank = (share * runs.saturating_sub(1) as f64).round() as usize;
        rank.checked_sub(runs - costs.len()).and_then(|rank| costs.get(rank)).map_or(0.0, |it| *it)
    };
    Dollars { min: at(0.1), expected: at(0.5), max: at(0.9) }
}

impl OfNode for NodeCost {
    fn node_id(&self) -> &str {
        &self.node_id
    }
}
