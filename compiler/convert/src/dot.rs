//! Workflows to and from Graphviz's DOT.
//!
//! A field is the attribute of the same name, but for the few in [`ALIASES`]. An entry of a map is
//! `params.KEY`, a branch's setting `branch.N.FIELD`, and an input `inputs.NAME` with
//! `inputs.NAME:FIELD`.

pub(crate) mod condition;
mod dialect;
mod export;
mod fans;
mod files;
mod import;
mod labels;
mod loops;
mod notes;
mod origins;
mod stylesheet;
mod syntax;
mod variables;

use dip_syntax::value::parse_duration;
use dip_syntax::{NodeKind, quoted};

pub use self::export::{Options, export};
pub use self::files::{Translating, Translation, is_dot, translate};
pub use self::import::{Include, Migration, migrate};
pub use self::notes::{Notes, Remark};
use self::syntax::{Attribute, Attributes};

/// The graph attribute which says that a file means just what it says, in Dippin's terms.
const DIALECT: (&str, &str) = ("dialect", "dippin");
/// How the inputs begin that carry the goal into a command. An input is data there; the goal itself would be code.
const GOAL_INPUT: &str = "goal_text";
const START_SHAPE: &str = "Mdiamond";
const EXIT_SHAPE: &str = "Msquare";

/// Each kind's shape, and the `type` that says the same of a node with another shape.
const KINDS: [(NodeKind, &str, &str); 8] = [
    (NodeKind::Agent, "box", "codergen"),
    (NodeKind::Human, "hexagon", "wait.human"),
    (NodeKind::Tool, "parallelogram", "tool"),
    (NodeKind::Subgraph, "tab", "subgraph"),
    (NodeKind::Conditional, "diamond", "conditional"),
    (NodeKind::ManagerLoop, "house", "stack.manager_loop"),
    (NodeKind::Parallel, "component", "parallel"),
    (NodeKind::FanIn, "tripleoctagon", "parallel.fan_in"),
];

/// Attributes, and the fields that they set.
const ALIASES: [(&str, &str); 10] = [
    ("llm_model", "model"),
    ("llm_provider", "provider"),
    ("tool_command", "command"),
    ("default_choice", "default"),
    ("human.default_choice", "default"),
    ("default_fidelity", "fidelity"),
    ("default_max_retry", "max_retries"),
    ("default_retry_policy", "retry_policy"),
    ("loop_restart", "restart"),
    ("subgraph_params", "params"),
];

fn kind_of(attributes: &Attributes) -> Result<NodeKind, Remark> {
    let written = attributes.get("type").filter(|it| !matches!(&*it.value, "" | "start" | "exit"));
    if let Some(Attribute { value, range, .. }) = written {
        let kind = KINDS.iter().find(|(.., name)| name == value).map(|(kind, ..)| *kind);
        return kind.ok_or_else(|| {
            let known = dip_syntax::one_of(KINDS.map(|(.., name)| name));
            Remark::at(*range, format!("a node's `type` is {known}, not {}", quoted(value)))
        });
    }
    let has = |name| attributes.has(name);
    Ok(match attributes.text("shape") {
        "diamond" | START_SHAPE | EXIT_SHAPE if has("tool_command") => NodeKind::Tool,
        "diamond" if has("prompt") => NodeKind::Agent,
        START_SHAPE | EXIT_SHAPE if has("subgraph_ref") => NodeKind::ManagerLoop,
        shape => kind_of_shape(shape).unwrap_or(NodeKind::Agent),
    })
}

fn kind_of_shape(shape: &str) -> Option<NodeKind> {
    KINDS.iter().find(|(_, own, _)| *own == shape).map(|(kind, ..)| *kind)
}

fn field_name(attribute: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == attribute).map_or(attribute, |(_, field)| field)
}

/// In nanoseconds. DOT also has bare seconds, and days.
fn duration(text: &str) -> Option<i64> {
    let days = || parse_duration(&format!("{}h", text.strip_suffix('d')?))?.checked_mul(24);
    let seconds = || text.parse::<f64>().ok().and_then(|_| parse_duration(&format!("{text}s")));
    parse_duration(text).or_else(seconds).or_else(days)
}

/// Whether the attribute only tells Graphviz how to draw.
fn is_drawing(attribute: &str) -> bool {
    const DRAWING: &str = "arrowhead arrowsize arrowtail bgcolor center charset color colorscheme \
        comment compound concentrate constraint dir dpi fillcolor fixedsize fontcolor fontname \
        fontsize group headlabel headport height href id image label labeljust labelloc layout \
        lhead ltail margin minlen newrank nodesep ordering orientation overlap pad pencolor \
        penwidth peripheries pos rank rankdir ranksep ratio size splines style taillabel tailport \
        tooltip URL width xlabel";
    DRAWING.split(' ').any(|name| name == attribute)
}
