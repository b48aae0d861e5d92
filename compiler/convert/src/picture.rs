//! Draws a workflow, with or without the route of a run.
//!
//! Every drawing starts from one [`Picture`], so they agree on what is an arrow and what a loop.

mod layers;
mod layout;
mod links;
mod mermaid;
mod svg;
mod terminal;

use dip_ir::{Action, NodeId, Workflow};
use rustc_hash::FxHashMap;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use self::links::{Link, Role};
pub use self::mermaid::mermaid;
pub use self::svg::svg;
pub use self::terminal::{compact, terminal};

/// Where a run went, by node name. Names that the workflow lacks are passed over.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    /// One entry for each visit.
    pub visits: Vec<String>,
    /// Each move from one node to another. Those into and out of a branch may be left out.
    pub steps: Vec<(String, String)>,
    /// The nodes whose last visit failed.
    pub failed: Vec<String>,
}

/// The names of the nodes, by distance from the start.
pub fn layers(workflow: &Workflow) -> Vec<Vec<&str>> {
    let picture = Picture::new(workflow, None);
    let mut layers = vec![Vec::new(); picture.layer.iter().max().map_or(0, |last| last + 1)];
    for &node in &picture.order {
        layers[picture.layer[node.index()]].push(&*workflow[node].name);
    }
    layers.retain(|layer| !layer.is_empty());
    layers
}

struct Picture<'w> {
    workflow: &'w Workflow,
    /// At most one from any node to any other.
    links: Vec<Link>,
    /// By node, the positions of the links that leave it.
    links_from: Vec<Vec<usize>>,
    /// Every node, each before those that follow it.
    order: Vec<NodeId>,
    layer: Vec<usize>,
    /// By node. Empty without a route.
    visits: Vec<Visits>,
}

#[derive(Clone, Copy, Default)]
struct Visits {
    count: usize,
    failed: bool,
}

/// How a node or a link stands to the route.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Emphasis {
    Normal,
    Taken,
    Missed,
}

impl<'w> Picture<'w> {
    fn new(workflow: &'w Workflow, route: Option<&Route>) -> Self {
        let mut links = links::of(workflow);
        let visits = route.map(|route| follow(workflow, route, &mut links)).unwrap_or_default();
        let mut links_from = vec![Vec::new(); workflow.nodes.len()];
        for (index, link) in links.iter().enumerate() {
            links_from[link.from.index()].push(index);
        }
        let (order, layer) = layers::assign(workflow, &links, &links_from);
        Self { workflow, links, links_from, order, layer, visits }
    }

    fn goes_back(&self, link: &Link) -> bool {
        link.is_loop || self.layer[link.to.index()] < self.layer[link.from.index()]
    }

    fn visits(&self, node: NodeId) -> Visits {
        self.visits.get(node.index()).copied().unwrap_or_default()
    }

    fn emphasis(&self, is_taken: bool) -> Emphasis {
        match (self.visits.is_empty(), is_taken) {
            (true, _) => Emphasis::Normal,
            (false, true) => Emphasis::Taken,
            (false, false) => Emphasis::Missed,
        }
    }

    /// The node's label, if it says more than its name.
    fn label(&self, id: NodeId) -> Option<&'w str> {
        let node = &self.workflow[id];
        let label = node.label.as_ref()?.text();
        let letters = |text: &str| text.replace([' ', '_', '-'], "").to_lowercase();
        (!label.is_empty() && letters(label) != letters(&node.name)).then_some(label)
    }

    /// The node's kind, and the few facts that tell it from others of that kind.
    fn caption(&self, id: NodeId) -> String {
        let (workflow, node) = (self.workflow, &self.workflow[id]);
        let is_marker = matches!(&node.action, Action::Agent(agent) if agent.prompt.is_none())
            && (id == workflow.start || id == workflow.exit);
        let detail = match &node.action {
            Action::Human(human) => Some(human.mode.word()),
            _ => node
                .child_reference()
                .or_else(|| Some(node.prompted_agent()?.model.as_ref()?.text())),
        };
        let facts = [
            (id == workflow.start).then_some("start"),
            (id == workflow.exit).then_some("exit"),
            (!is_marker).then_some(node.kind().word()),
            detail,
            node.is_goal_gate().then_some("goal gate"),
            (workflow.on_failure == Some(id)).then_some("on failure"),
            (workflow.restart_target == Some(id)).then_some("restart target"),
        ];
        facts.into_iter().flatten().map(|fact| clip(fact, 28)).collect::<Vec<_>>().join(" · ")
    }
}

/// Marks the links that `route` took, adds those that only a run reveals, and counts its visits.
fn follow(workflow: &Workflow, route: &Route, links: &mut Vec<Link>) -> Vec<Visits> {
    let ids: FxHashMap<&str, _> = workflow.node_ids().map(|id| (&*workflow[id].name, id)).collect();
    let find = |name: &String| ids.get(name.as_str()).copied();
    let mut visits = vec![Visits::default(); workflow.nodes.len()];
    route.visits.iter().filter_map(find).for_each(|id| visits[id.index()].count += 1);
    route.failed.iter().filter_map(find).for_each(|id| visits[id.index()].failed = true);

    let mut known: FxHashMap<_, _> =
        links.iter().enumerate().map(|(index, link)| ((link.from, link.to), index)).collect();
    for (from, to) in route.steps.iter().filter_map(|(from, to)| find(from).zip(find(to))) {
        let is_jump = [workflow.on_failure, workflow.restart_target].contains(&Some(to));
        if let Some(&index) = known.get(&(from, to)) {
            links[index].is_taken = true;
        } else if is_jump {
            let text = if workflow.on_failure == Some(to) { "on failure" } else { "restart" };
            known.insert((from, to), links.len());
            links.push(Link { is_taken: true, ..Link::new(from, to, Role::Recovery, text) });
        }
    }
    let was_visited = |node: NodeId| visits[node.index()].count > 0;
    for link in links.iter_mut().filter(|link| link.role == Role::Branch) {
        link.is_taken |= was_visited(link.from) && was_visited(link.to);
    }
    visits
}

/// `text` on one line of at most `columns`, with no control character.
fn clip(text: &str, columns: usize) -> String {
    let is_unprintable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let line = text.replace(is_unprintable, " ");
    if line.width() <= columns {
        return line;
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < columns
    };
    line.chars().take_while(fits).chain(['…']).collect()
}
