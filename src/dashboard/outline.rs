//! The list of nodes: branches under their fork, and a child's nodes under the node that called it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use dip_engine::{Millis, Plan, Status};
use dip_history::view::{Standing, View, Visit};
use dip_ir::{Action, NodeId, NodeKind};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::text::{pane, shorten};
use crate::output::{one_line, units};

/// Branches that are nested deeper are listed flat.
const DEEPEST: usize = 64;
const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];

pub struct Outline {
    plan: Arc<Plan>,
    /// The nodes that have started a child or a branch. Only then is a child listed, as there may be very many.
    opened: HashSet<String>,
    rows: Vec<Row>,
    is_stale: bool,
    /// Until a person chooses a node, the list follows the run.
    pub selected: Option<String>,
    top: usize,
}

struct Row {
    /// Scoped, as the journal has it.
    node: String,
    name: String,
    guides: String,
}

impl Outline {
    pub fn new(plan: Arc<Plan>) -> Self {
        let (opened, rows, selected, top) = Default::default();
        Self { plan, opened, rows, is_stale: true, selected, top }
    }

    pub fn open(&mut self, node: &str) {
        self.is_stale |= self.opened.insert(node.to_owned());
    }

    /// The first step only marks the node that the run is at.
    pub fn step(&mut self, by: isize, view: &View) {
        let at =
            self.position(view).saturating_add_signed(self.selected.as_ref().map_or(0, |_| by));
        self.selected = self.rows.get(at).or(self.rows.last()).map(|row| row.node.clone());
    }

    /// The width that would show every name.
    pub fn width(&mut self) -> usize {
        if std::mem::take(&mut self.is_stale) {
            self.rows.clear();
            Lister::new(&self.plan, "", &self.opened).list("", &mut self.rows);
        }
        let width = |row: &Row| row.guides.chars().count() + row.name.len();
        self.rows.iter().map(width).max().unwrap_or_default() + 16
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, view: &View, now: Millis, is_over: bool) {
        let (at, height) = (self.position(view), usize::from(area.height.saturating_sub(2)));
        let margin = height / 4;
        self.top =
            self.top.min(at.saturating_sub(margin)).max((at + margin + 1).saturating_sub(height));
        self.top = self.top.min(self.rows.len().saturating_sub(height));

        let width = usize::from(area.width.saturating_sub(4));
        let line = |row: &Row| {
            let visits = || view.visits_to(&row.node);
            let visit = visits().rfind(|visit| visit.is_running()).or(visits().next_back());
            let note = visit.map(|visit| note(visit, now)).unwrap_or_default();
            let guides = Span::from(row.guides.clone()).dim();
            let room = width.saturating_sub(guides.width() + 3 + note.chars().count());
            let name = Span::from(shorten(&row.name, room));
            let gap = " ".repeat(room.saturating_sub(name.width()) + 1);
            let name = match visit {
                None => name.dim(),
                Some(visit) if visit.is_running() => name.bold(),
                Some(_) => name,
            };
            let mark = mark(visit, now, is_over);
            let spans =
                [" ".into(), guides, mark, " ".into(), name, gap.into(), note.dim(), " ".into()];
            let line = Line::from_iter(spans);
            if self.selected.as_ref() == Some(&row.node) { line.reversed() } else { line }
        };
        let lines: Vec<Line> = self.rows.iter().skip(self.top).take(height).map(line).collect();

        let visited = self.rows.iter().filter(|row| view.visits_to(&row.node).next().is_some());
        let more = |arrow, count| {
            Line::from(if count > 0 { format!(" {arrow} {count} ") } else { String::new() })
                .right_aligned()
        };
        let block = pane(format!(" Nodes {}/{} ", visited.count(), self.rows.len()))
            .title(more('↑', self.top))
            .title_bottom(more('↓', self.rows.len().saturating_sub(self.top + height)));
        frame.render_widget(Paragraph::new(lines).block(block), area);
    }

    /// Of the selected node, or else of the newest one at work, or else of where the run stopped.
    fn position(&self, view: &View) -> usize {
        let visit = view
            .running()
            .max_by_key(|it| it.task)
            .or(view.culprit())
            .or(view.visits().next_back());
        let node = self.selected.as_deref().or(visit.map(|visit| &*visit.node));
        self.rows.iter().position(|row| Some(&*row.node) == node).unwrap_or(self.top)
    }
}

fn mark(visit: Option<&Visit>, now: Millis, is_over: bool) -> Span<'static> {
    let Some(visit) = visit else { return "·".dim() };
    match &visit.standing {
        Standing::Running if is_over => "■".yellow(),
        Standing::Stopped => "■".yellow(),
        Standing::Running if visit.kind == NodeKind::Human => "?".yellow().bold(),
        Standing::Running => SPINNER[(now / 250) as usize % SPINNER.len()].cyan(),
        Standing::Finished(outcome) if outcome.status == Status::Success => "✓".green(),
        Standing::Finished(outcome) if outcome.status == Status::Retry => "↻".yellow(),
        Standing::Finished(_) | Standing::Halted(_) => "✗".red().bold(),
    }
}

/// How often the node has run, and how long it took last.
fn note(visit: &Visit, now: Millis) -> String {
    let times = (visit.number > 1).then(|| format!("×{}", visit.number));
    let took = Some(visit.elapsed(now)).filter(|&took| took >= 100).map(units::time);
    times.into_iter().chain(took).collect::<Vec<_>>().join(" ")
}

/// Lists one workflow.
struct Lister<'p> {
    plan: &'p Plan,
    scope: &'p str,
    opened: &'p HashSet<String>,
    /// By the innermost branch that each is in: its fork and its position.
    nodes: HashMap<Option<(NodeId, usize)>, Vec<NodeId>>,
}

impl<'p> Lister<'p> {
    /// Nodes come in the order that a run can reach them, and those of one loop as they are declared.
    fn new(plan: &'p Plan, scope: &'p str, opened: &'p HashSet<String>) -> Self {
        let (workflow, graph) = (plan.workflow(), &plan.graph);
        let reached = graph.downstream(workflow.start, u32::MAX);
        let mut order: Vec<NodeId> = workflow.node_ids().collect();
        order.sort_by_key(|&id| {
            (id != workflow.start, id == workflow.exit, !reached.contains(&id), graph.rank(id))
        });
        let mut nodes = HashMap::<_, Vec<_>>::new();
        for id in order {
            let size =
                |&(fork, at): &(NodeId, usize)| graph.fork(fork).map(|it| it.paths[at].len());
            let branch = graph.branches_through(id).iter().copied().min_by_key(size);
            nodes.entry(branch).or_default().push(id);
        }
        Self { plan, scope, opened, nodes }
    }

    fn list(mut self, indent: &str, rows: &mut Vec<Row>) {
        while let Some(&group) = self.nodes.keys().min() {
            for id in self.nodes.remove(&group).unwrap_or_default() {
                self.node(id, indent, indent, rows);
            }
        }
    }

    /// `guides` lead to the node's own row, and `indent` to those beneath it.
    fn node(&mut self, id: NodeId, guides: &str, indent: &str, rows: &mut Vec<Row>) {
        let node = &self.plan.workflow()[id];
        let scoped = format!("{}{}", self.scope, node.name);
        rows.push(Row {
            node: scoped.clone(),
            name: one_line(&node.name),
            guides: guides.to_owned(),
        });
        let reference = match &node.action {
            Action::Subgraph(it) => &it.reference,
            Action::ManagerLoop(it) => &it.reference,
            _ => return self.branches(id, indent, rows),
        };
        if let Some(child) = self.plan.child(reference).filter(|_| self.opened.contains(&scoped)) {
            Lister::new(child, &format!("{scoped}/"), self.opened)
                .list(&format!("{indent}┆ "), rows);
        }
    }

    fn branches(&mut self, id: NodeId, indent: &str, rows: &mut Vec<Row>) {
        let fork = self.plan.graph.fork(id).filter(|_| indent.chars().count() < 2 * DEEPEST);
        let positions = 0..fork.map_or(0, |fork| fork.paths.len());
        let branches: Vec<_> =
            positions.filter_map(|at| self.nodes.remove(&Some((id, at)))).collect();
        for (at, branch) in branches.iter().enumerate() {
            let guides = if at + 1 < branches.len() { ["├ ", "│ "] } else { ["╰ ", "  "] };
            let [first, rest] = guides.map(|guide| format!("{indent}{guide}"));
            for (index, &id) in branch.iter().enumerate() {
                self.node(id, if index == 0 { &first } else { &rest }, &rest, rows);
            }
        }
    }
}
