//! Each kind of node has an outline as well as a colour, so that none is told by colour alone.

use dip_ir::{NodeId, NodeKind, Workflow};

use crate::picture::layout::Item;

/// The node's outline as path data, its fill and its line colour.
pub fn of(workflow: &Workflow, id: NodeId, item: &Item) -> (String, &'static str, &'static str) {
    let node = &workflow[id];
    let is_end = id == workflow.start || id == workflow.exit;
    let framed = || {
        let (left, top, height) =
            (item.x - item.width / 2.0, item.y - item.height / 2.0, item.height);
        let right = left + item.width;
        let bars = format!(
            "M{:.0} {top:.0}v{height:.0}M{:.0} {top:.0}v{height:.0}",
            left + 7.0,
            right - 7.0
        );
        rounded(item, 0.0) + &bars
    };
    match node.kind() {
        NodeKind::Agent if is_end && node.prompted_agent().is_none() => {
            (rounded(item, item.height / 2.0), "#e5e7eb", "#374151")
        }
        NodeKind::Agent => (rounded(item, 9.0), "#dbeafe", "#2563eb"),
        NodeKind::Tool => (rounded(item, 0.0), "#f1f5f9", "#475569"),
        NodeKind::Human => {
            (polygon(item, [12.0, 6.0, 0.0], [0.0, 6.0, 12.0]), "#fef3c7", "#b45309")
        }
        NodeKind::Conditional => {
            (polygon(item, [16.0, 0.0, 16.0], [16.0, 0.0, 16.0]), "#fce7f3", "#be185d")
        }
        NodeKind::Parallel => {
            (polygon(item, [14.0, 7.0, 0.0], [14.0, 7.0, 0.0]), "#ede9fe", "#6d28d9")
        }
        NodeKind::FanIn => {
            (polygon(item, [0.0, 7.0, 14.0], [0.0, 7.0, 14.0]), "#ede9fe", "#6d28d9")
        }
        NodeKind::Subgraph => (framed(), "#ccfbf1", "#0f766e"),
        NodeKind::ManagerLoop => (framed(), "#ffedd5", "#c2410c"),
    }
}

pub fn rounded(item: &Item, radius: f64) -> String {
    let (left, top) = (item.x - item.width / 2.0, item.y - item.height / 2.0);
    let (across, down, r) = (item.width - 2.0 * radius, item.height - 2.0 * radius, radius);
    format!(
        "M{:.0} {top:.0}h{across:.0}q{r} 0 {r} {r}v{down:.0}q0 {r} -{r} {r}\
         h-{across:.0}q-{r} 0 -{r} -{r}v-{down:.0}q0 -{r} {r} -{r}z",
        left + radius
    )
}

/// The item's box, with each side moved inwards at its top, middle and bottom.
fn polygon(item: &Item, left: [f64; 3], right: [f64; 3]) -> String {
    let corner = |side: f64, inset: f64, level: usize| {
        let y = item.y + (level as f64 - 1.0) * item.height / 2.0;
        format!("{:.0} {y:.0}", item.x + side * (item.width / 2.0 - inset))
    };
    let down = (0..3).map(|level| corner(1.0, right[level], level));
    let up = (0..3).rev().map(|level| corner(-1.0, left[level], level));
    format!("M{}z", down.chain(up).collect::<Vec<_>>().join(" "))
}
