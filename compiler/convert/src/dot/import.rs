//! From a DOT graph to a workflow.

mod values;

use std::collections::BTreeSet;

use dip_ir::params;
use dip_syntax::fields::{self, Key, Scope};
use dip_syntax::summary::{Edge, Entry, Fields, Input, Node, Spans, Summary, Value};
use dip_syntax::value::is_identifier;
use dip_syntax::{NodeKind, TextRange, did_you_mean, nearest, quoted};

use super::origins::{Origin, Origins};
use super::syntax::{self, Attribute, Graph};
use super::{EXIT_SHAPE, Notes, Remark, START_SHAPE};
use super::{condition, dialect, fans, field_name, is_drawing, kind_of, loops, stylesheet};

#[derive(Debug, Default)]
pub struct Migration {
    pub summary: Summary,
    pub notes: Notes,
    /// The attributes left out because they affect only how the graph is drawn.
    pub drawing: BTreeSet<String>,
    origins: Origins,
}

/// Gives the text of a file that a prompt names, or the end of a sentence on why not.
pub type Include<'i> = &'i dyn Fn(&str) -> Result<String, String>;

pub fn migrate(dot: &str, include: Include) -> Result<Migration, Remark> {
    let mut migration = Migration::default();
    let graph = dialect::standardise(syntax::parse(dot)?, include, &mut migration.notes);
    migration.graph(&graph)?;
    for node in &graph.nodes {
        migration.node(node)?;
    }
    for edge in &graph.edges {
        migration.edge(&graph, edge)?;
    }
    for edge in loops::unmarked(&migration.summary) {
        migration.summary.edges[edge].is_loop = true;
    }
    migration.fans()?;
    values::expand_graph_attributes(&mut migration.summary, &graph.attributes);
    migration.notes.tidy();
    Ok(migration)
}

impl Migration {
    /// Where in the DOT text a range of the `.dip` text, whose spans these are, came from.
    pub(super) fn locate(&self, spans: &Spans, range: TextRange) -> TextRange {
        self.origins.locate(spans, range)
    }

    fn graph(&mut self, graph: &Graph) -> Result<(), Remark> {
        let name = if graph.name.is_empty() { "Workflow" } else { &graph.name };
        self.summary.name = values::one_line(name, graph.range)?;
        (self.summary.version, self.origins.graph) = (1, Origin::new(graph.range));
        graph.group_attributes.iter().for_each(|it| self.leave_out(it, "a group of nodes"));
        graph.attributes.iter().try_for_each(|attribute| self.graph_attribute(attribute))
    }

    fn graph_attribute(&mut self, attribute: &Attribute) -> Result<(), Remark> {
        let (summary, origin) = (&mut self.summary, &mut self.origins.graph);
        let Attribute { name, value, range } = attribute;
        let var = name.strip_prefix("params.").unwrap_or(name);
        let field = if name == "fallback_target" { "on_failure" } else { field_name(name) };
        let mut set =
            |scope, name, fields: &mut _| values::set(scope, name, attribute, fields, origin);
        if name == "model_stylesheet" || name == "stylesheet" {
            summary.stylesheet = stylesheet::read(value, *range)?;
        } else if name == "else" {
            summary.otherwise = Some(values::one_line(value, *range)?);
        } else if let Some(input) = name.strip_prefix("inputs.") {
            match (input.split_once(':'), summary.inputs.last_mut()) {
                (None, _) if is_identifier(input) => {
                    let (name, ty) = (input.to_owned(), values::one_line(value, *range)?);
                    summary.inputs.push(Input { name, ty, fields: Fields::default() });
                }
                (Some((input, field)), Some(last)) if last.name == input => {
                    if !set(Scope::Input, field, &mut last.fields)? {
                        self.leave_out(attribute, "an input");
                    }
                }
                _ => self.leave_out(attribute, "a workflow"),
            }
        } else if set(Scope::Workflow, field, &mut summary.header)?
            || set(Scope::Defaults, field, &mut summary.defaults)?
        {
        } else if is_drawing(name)
            || !is_identifier(var)
            || var.contains('.') && bears_meaning(name) && var == name
        {
            self.leave_out(attribute, "a workflow");
        } else {
            summary.vars.retain(|earlier| earlier.key != var);
            summary.vars.push(Entry { key: var.to_owned(), value: value.clone() });
        }
        Ok(())
    }

    fn node(&mut self, written: &syntax::Node) -> Result<(), Remark> {
        let (id, attributes) = (values::one_line(&written.id, written.range)?, &written.attributes);
        let (kind, shape) = (kind_of(attributes)?, attributes.text("shape"));
        let (members, branches) = (Vec::new(), Vec::new());
        let mut node = Node { id, kind, fields: Fields::default(), members, branches };
        let mut origin = Origin::new(written.range);

        for (end_shape, end) in [(START_SHAPE, Key::Start), (EXIT_SHAPE, Key::Exit)] {
            if shape != end_shape {
                continue;
            }
            if let Some(first) = self.summary.header.some(end).filter(|first| *first != node.id) {
                let message =
                    format!("only one node may be an `{shape}`, and {} is", quoted(first));
                return Err(Remark::at(written.range, message));
            }
            self.summary.header.set(end, Value::Text(node.id.clone()));
        }
        // A diamond with a prompt is there to decide, so its reply gives the outcome.
        if shape == "diamond" && kind == NodeKind::Agent {
            node.fields.set(Key::AutoStatus, Value::Bool(true));
        }
        let list = if kind == NodeKind::Parallel { "targets" } else { "sources" };
        let is_fan = matches!(kind, NodeKind::Parallel | NodeKind::FanIn);
        if is_fan {
            node.members = values::items(&values::one_line(attributes.text(list), written.range)?);
        }
        let is_read = |name: &str| matches!(name, "shape" | "type") || (is_fan && name == list);
        // Graphviz writes `\N` for a label that is the node's name.
        let is_unset = |it: &Attribute| matches!(&*it.value, "" | "\\N") && !it.name.contains('.');
        for attribute in attributes.iter().filter(|it| !is_read(&it.name) && !is_unset(it)) {
            self.node_attribute(&mut node, attribute, &mut origin)?;
        }
        self.summary.nodes.push(node);
        self.origins.nodes.push(origin);
        Ok(())
    }

    fn node_attribute(
        &mut self,
        node: &mut Node,
        attribute: &Attribute,
        origin: &mut Origin,
    ) -> Result<(), Remark> {
        let (scope, name) = (Scope::Node(node.kind), attribute.name.as_str());
        let field = match (node.kind, name) {
            (NodeKind::Subgraph, "subgraph_ref") => "ref",
            _ => field_name(name),
        };
        if let Some((index, field)) = branch_setting(name).filter(|it| it.0 < node.members.len())
            && node.kind == NodeKind::Parallel
        {
            node.branches.resize(node.members.len(), Fields::default());
            if values::set(Scope::Branch, field, attribute, &mut node.branches[index], origin)? {
                return Ok(());
            }
        }
        if values::set(scope, field, attribute, &mut node.fields, origin)? {
            return Ok(());
        }
        // A runner reads these kinds' `params` as it reads their attributes.
        let has_settings =
            node.kind != NodeKind::Subgraph && fields::find(scope, "params").is_some();
        let entry = Entry { key: name.to_owned(), value: attribute.value.clone() };
        let is_param = params::find(params::of(node.kind), name).is_some();
        // No runner of the family reads one there either.
        if matches!(node.kind, NodeKind::Tool | NodeKind::Parallel) && name == "prompt" {
            let message =
                format!("a {} node has no use for a `prompt`, so it is left out", node.kind);
            self.notes.remark(attribute.range, message);
        } else if has_settings
            && (is_param || !is_drawing(name) && !bears_meaning(name))
            && values::fits_a_map(&entry)
        {
            values::insert(&mut node.fields, Key::Params, [entry]);
            origin.fields.push((Key::Params, attribute.range));
            if !is_param {
                let message =
                    format!("{} is not a Dippin field; it is kept under `params`", quoted(name));
                self.notes.remark(attribute.range, message);
            }
        } else {
            self.leave_out(attribute, &format!("this {} node", node.kind));
        }
        Ok(())
    }

    fn edge(&mut self, graph: &Graph, written: &syntax::Edge) -> Result<(), Remark> {
        let (mut fields, mut guard) = (Fields::default(), None);
        let mut origin = Origin::new(written.range);
        let condition = written.attributes.text("condition");
        for attribute @ Attribute { name, value, range } in written.attributes.iter() {
            if name == "condition" {
                let dippin = (!value.trim().is_empty()).then(|| condition::to_dippin(value));
                guard = dippin.transpose().map_err(|why| Remark::at(*range, why))?;
            } else if name == "label" && value == condition {
                // An export shows the condition of an edge that has no label.
            } else if !values::set(
                Scope::Edge,
                field_name(name),
                attribute,
                &mut fields,
                &mut origin,
            )? {
                self.leave_out_of_edge(attribute);
            }
        }
        self.summary.edges.push(Edge {
            from: graph.nodes[written.from].id.clone(),
            to: graph.nodes[written.to].id.clone(),
            guard,
            label: fields.text(Key::Label).replace('\n', " "),
            choice: fields.text(Key::Choice).replace('\n', " "),
            weight: fields.int(Key::Weight).unwrap_or(0),
            is_loop: fields.is_set(Key::Restart),
            is_override: fields.is_set(Key::Override),
        });
        self.origins.edges.push(origin);
        Ok(())
    }

    /// Moves the edges of forks and joins into their lists.
    fn fans(&mut self) -> Result<(), Remark> {
        fans::infer(&mut self.summary);
        for (node, origin) in self.summary.nodes.iter().zip(&self.origins.nodes) {
            if matches!(node.kind, NodeKind::Parallel | NodeKind::FanIn) && node.members.is_empty()
            {
                let message = format!("the {} node {} has no branch", node.kind, quoted(&node.id));
                return Err(Remark::at(origin.statement, message));
            }
        }
        let redundant = self.summary.redundant_edges();
        let edges = self.summary.edges.drain(..).zip(self.origins.edges.drain(..)).enumerate();
        let kept = edges.filter(|(index, _)| redundant.binary_search(index).is_err());
        let (edges, origins) = kept.map(|(_, edge)| edge).unzip();
        (self.summary.edges, self.origins.edges) = (edges, origins);
        Ok(())
    }

    /// Without its guard, its label or its weight, the edge would be taken at other times.
    fn leave_out_of_edge(&mut self, attribute: &Attribute) {
        let name = attribute.name.as_str();
        let meant = match name {
            "when" | "if" | "guard" | "cond" => Some("condition"),
            _ => nearest(name, ["condition", "label", "weight", "loop_restart"]),
        };
        match meant.filter(|_| !is_drawing(name)) {
            Some(meant) => {
                let message = format!("an edge has no {}{}", quoted(name), did_you_mean(meant));
                self.notes.lose(attribute.range, message);
            }
            None => self.leave_out(attribute, "an edge"),
        }
    }

    fn leave_out(&mut self, Attribute { name, range, .. }: &Attribute, owner: &str) {
        if is_drawing(name) {
            self.drawing.insert(name.clone());
        } else if bears_meaning(name) {
            self.notes.lose(*range, format!("{} has no Dippin form on {owner}", quoted(name)));
        } else if let Some(meant) = nearest(name, ["condition", "prompt", "script", "tool_command"])
        {
            let message = format!("{} is unknown on {owner}{}", quoted(name), did_you_mean(meant));
            self.notes.lose(*range, message);
        } else {
            let message =
                format!("{} has no Dippin form on {owner}, and is left out", quoted(name));
            self.notes.remark(*range, message);
        }
    }
}

/// Whether an attribute that we do not know is, by its name, a prompt, a command or a guard.
fn bears_meaning(attribute: &str) -> bool {
    const WORDS: &str = "child cmd command condition cwd dir gate hook hooks import join language \
        prompt script selection until";
    attribute.split(['_', '.']).any(|word| WORDS.split(' ').any(|known| known == word))
}

/// The position and the field in `branch.N.FIELD`.
fn branch_setting(attribute: &str) -> Option<(usize, &str)> {
    let (index, field) = attribute.strip_prefix("branch.")?.split_once('.')?;
    Some((index.parse().ok()?, field_name(field)))
}
