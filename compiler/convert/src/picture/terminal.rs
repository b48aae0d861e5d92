//! The picture for a terminal: a node to a line, joined by rails as in a commit graph.
//!
//! A rail leads to one node, and every edge to that node joins it, so the picture stays narrow.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use dip_ir::{NodeId, NodeKind, Workflow};
use unicode_width::UnicodeWidthStr;

use super::links::{Link, Role};
use super::{Emphasis, Picture, Route, clip};

/// An edge that would need one more rail is only named.
const MOST_RAILS: usize = 16;
const DIM: Style = Style::new().dimmed();
const TAKEN: Style = AnsiColor::Green.on_default();
const FAILED: Style = AnsiColor::Red.on_default();
const LOOP: Style = AnsiColor::Yellow.on_default();

/// The text holds ANSI styles, and reads the same with them stripped.
pub fn terminal(workflow: &Workflow, route: Option<&Route>) -> String {
    let picture = Picture::new(workflow, route);
    let mut position = vec![0; workflow.nodes.len()];
    picture.order.iter().enumerate().for_each(|(at, id)| position[id.index()] = at);
    let mut rails = Rails::default();
    let mut rows = Vec::new();
    for (at, &id) in picture.order.iter().enumerate() {
        let own = rails.leading_to(id).unwrap_or_else(|| rails.open(id));
        rows.push((rails.row(own, symbol(workflow, id), None), node_text(&picture, id)));

        let is_onward = |link: &Link| position[link.to.index()] > at && link.role != Role::Recovery;
        let links = picture.links_from[id.index()].iter().map(|&index| &picture.links[index]);
        let mut links: Vec<_> = links.collect();
        // The last edge inherits this node's rail, so it should be the one to the nearest node.
        links.sort_by_key(|link| (is_onward(link), std::cmp::Reverse(position[link.to.index()])));
        for (index, link) in links.iter().enumerate() {
            let is_last = index + 1 == links.len();
            let rail = match rails.leading_to(link.to).filter(|_| is_onward(link)) {
                None if is_onward(link) && is_last => Some(own),
                None if is_onward(link) && rails.count() < MOST_RAILS => Some(rails.open(link.to)),
                rail => rail,
            };
            let is_obvious = link.text.is_empty() && links.len() == 1;
            let row = match rail {
                Some(rail) if rail == own => rails.row(own, '│', None),
                Some(rail) => rails.row(own, turn(own < rail, is_last), Some(rail)),
                None => rails.row(own, if is_last { '╰' } else { '├' }, None),
            };
            if !(is_obvious && rail == Some(own) && position[link.to.index()] == at + 1) {
                rows.push((
                    row,
                    link_text(&picture, link, link.is_loop || position[link.to.index()] < at),
                ));
            }
            rails.0[own] = Some(if rail == Some(own) { link.to } else { id });
        }
        rails.0[own].take_if(|target| *target == id);
    }

    let width = rows.iter().map(|(rails, _)| rails.width()).max().unwrap_or(0);
    let mut out = String::new();
    for (rails, text) in rows {
        let _ = writeln!(out, "{rails:width$}  {text}");
    }
    out
}

/// The layers on one line.
pub fn compact(workflow: &Workflow) -> String {
    let layer = |names: &Vec<&str>| format!("[{}]", clip(&names.join(" | "), usize::MAX));
    super::layers(workflow).iter().map(layer).collect::<Vec<_>>().join(" → ") + "\n"
}

fn symbol(workflow: &Workflow, id: NodeId) -> char {
    match workflow[id].kind() {
        NodeKind::Agent if workflow[id].prompted_agent().is_none() => '○',
        NodeKind::Agent => '●',
        NodeKind::Human => '?',
        NodeKind::Tool => '$',
        NodeKind::Subgraph | NodeKind::ManagerLoop => '▣',
        NodeKind::Conditional => '◇',
        NodeKind::Parallel => '▲',
        NodeKind::FanIn => '▼',
    }
}

fn node_text(picture: &Picture, id: NodeId) -> String {
    let visits = picture.visits(id);
    let (style, sign) = match picture.emphasis(visits.count > 0) {
        Emphasis::Normal => (Style::new().bold(), ""),
        Emphasis::Missed => (DIM, ""),
        Emphasis::Taken if visits.failed => (FAILED.bold(), " ✗"),
        Emphasis::Taken => (TAKEN.bold(), " ✓"),
    };
    let times = if visits.count > 1 { format!(" ×{}", visits.count) } else { String::new() };
    let name = clip(&picture.workflow[id].name, 60);
    format!("{style}{name}{sign}{times}{style:#}  {DIM}{}{DIM:#}", picture.caption(id))
}

fn link_text(picture: &Picture, link: &Link, goes_back: bool) -> String {
    let (style, sign) = match picture.emphasis(link.is_taken) {
        Emphasis::Taken => (TAKEN, " ✓"),
        Emphasis::Missed => (DIM, ""),
        Emphasis::Normal if goes_back => (LOOP, ""),
        Emphasis::Normal if matches!(link.role, Role::Failure | Role::Recovery) => (FAILED, ""),
        Emphasis::Normal => (Style::new(), ""),
    };
    let arrow = if goes_back { '↺' } else { '→' };
    let target = clip(&picture.workflow[link.to].name, 60);
    let reasons = clip(&link.text.join("; "), 100);
    let reason = if reasons.is_empty() { reasons } else { format!("  [{reasons}]") };
    format!("  {style}{arrow} {target}{reason}{sign}{style:#}")
}

fn turn(is_rightwards: bool, is_last: bool) -> char {
    match (is_rightwards, is_last) {
        (true, false) => '├',
        (true, true) => '╰',
        (false, false) => '┤',
        (false, true) => '╯',
    }
}

/// The node that each rail leads to, and the rail that has been opened but not yet drawn.
#[derive(Default)]
struct Rails(Vec<Option<NodeId>>, Option<usize>);

impl Rails {
    fn count(&self) -> usize {
        self.0.iter().flatten().count()
    }

    fn leading_to(&self, node: NodeId) -> Option<usize> {
        self.0.iter().position(|&target| target == Some(node))
    }

    fn open(&mut self, node: NodeId) -> usize {
        let rail = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(rail + 1), None);
        (self.0[rail], self.1) = (Some(node), Some(rail));
        rail
    }

    /// One line, with `symbol` on the rail `own` and a line from there to the rail `joined`.
    fn row(&mut self, own: usize, symbol: char, joined: Option<usize>) -> String {
        let is_new = self.1.take() == joined;
        let other = joined.unwrap_or(own);
        let crossed = own.min(other)..own.max(other);
        let mut row = String::new();
        for (rail, target) in self.0.iter().enumerate() {
            row.push(match (rail == other, own < other, is_new) {
                _ if rail == own => symbol,
                (true, true, true) => '╮',
                (true, false, true) => '╭',
                (true, true, false) => '┤',
                (true, false, false) => '├',
                _ if target.is_some() => '│',
                _ if crossed.contains(&rail) => '─',
                _ => ' ',
            });
            row.push(if crossed.contains(&rail) { '─' } else { ' ' });
        }
        row.trim_end().to_owned()
    }
}
