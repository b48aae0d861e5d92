//! What a line can start with: keywords, field names and the keys of a map.

use std::collections::BTreeSet;

use dip_ir::params;
use dip_syntax::ast::{self, AstNode};
use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::{NodeKind, SyntaxKind, SyntaxNode, value};
use tower_lsp_server::ls_types::CompletionItemKind;

use super::{Cursor, Offer, Offers, last_word};
use crate::features::hover;
use crate::model::mentions;

const WORKFLOW: &str = "workflow ${1:Name}\n  goal: ${2:What it is for}\n  start: Work\n  exit: Done\n\n  \
    agent Work\n    prompt:\n      $0\n\n  agent Done\n    label: Done\n\n  edges\n    Work -> Done";

/// A rule can set most fields of an agent. These are the ones that it usually does.
const STYLE_PROPERTIES: [&str; 3] = ["model", "provider", "reasoning_effort"];

impl<'a> Cursor<'a> {
    pub(super) fn file_starts(&self) -> Offers<'a> {
        self.first_word(vec![Offer::keyword("workflow").snippet(WORKFLOW), Offer::keyword("dip 2")])
    }

    pub(super) fn workflow_items(&self, workflow: &SyntaxNode) -> Offers<'a> {
        let typed = last_word(self.line);
        let before = self.line[..self.line.len() - typed.len()].trim_end();
        if before.ends_with("->") || before.ends_with("<-") || before.ends_with(',') {
            return Some((typed, self.node_ids()));
        }
        if NodeKind::from_word(before).is_some() {
            return Some((typed, self.undeclared_nodes()));
        }
        let nodes = NodeKind::ALL.map(|kind| {
            let offer = Offer::new(kind.word(), CompletionItemKind::SNIPPET);
            offer.doc(kind.doc()).snippet(node_snippet(kind))
        });
        let sections = ["edges", "inputs", "defaults", "vars"]
            .map(|name| Offer::keyword(name).snippet(format!("{name}\n  $0")));
        let header = self.fields(Scope::Workflow, workflow);
        self.first_word(nodes.into_iter().chain(sections).chain(header).collect())
    }

    /// The fields that `body` does not have yet.
    pub(super) fn fields(&self, scope: Scope, body: &SyntaxNode) -> Vec<Offer> {
        let keys = body.children().filter_map(|child| ast::Field::cast(child)?.key());
        let others = keys.filter(|key| !key.text_range().contains_inclusive(self.at));
        let written: Vec<_> =
            others.filter_map(|key| Some(fields::find(scope, key.text())?.key)).collect();
        let version = self.document.summary().version;
        let missing = fields::of(scope).filter(|field| {
            !written.contains(&field.key)
                && fields::spelling(scope, field.key, version) == Some(field)
        });
        let offers = missing.map(|field| {
            let offer = Offer::key(field.name).doc(field.doc);
            match field.ty {
                Type::Prose | Type::Map | Type::Stylesheet => {
                    offer.snippet(format!("{}:\n  $0", field.name))
                }
                _ => offer,
            }
        });
        let has_arrow = body.children_with_tokens().any(|it| it.kind() == SyntaxKind::Arrow);
        let takes_branches = scope == Scope::Node(NodeKind::Parallel) && !has_arrow;
        takes_branches.then(|| Offer::key("branch")).into_iter().chain(offers).collect()
    }

    pub(super) fn in_block(&self, block: &ast::Field) -> Offers<'a> {
        let entry = self.line.split_once(':').map(|(key, typed)| (key.trim(), typed.trim_start()));
        match (fields::find(block.scope()?, block.key()?.text())?.key, block.scope()?) {
            (Key::Params, Scope::Node(NodeKind::Subgraph)) => self.arguments(entry),
            (Key::Params, Scope::Node(kind)) => match entry {
                Some((key, typed)) => Some((typed, param_values(kind, key)?)),
                None => self.first_word(param_names(kind).collect()),
            },
            (Key::Stylesheet, _) => match entry {
                Some((key, typed)) => self
                    .value(Scope::Node(NodeKind::Agent), key, typed)
                    .or_else(|| Some((typed, param_values(NodeKind::Agent, key)?))),
                None => self.in_stylesheet(block),
            },
            _ => None,
        }
    }

    /// The inputs and vars of the node's child.
    fn arguments(&self, entry: Option<(&str, &'a str)>) -> Offers<'a> {
        let node = self.node()?;
        let child = self.workspace.child(self.document, node)?;
        let (inputs, vars) = (&child.summary().inputs, &child.summary().vars);
        if let Some((name, typed)) = entry {
            let input = inputs.iter().find(|input| input.name == name)?;
            return Some((typed, Offer::values(super::values::of_input(input))));
        }
        let inputs = inputs.iter().map(|input| {
            let need = if input.fields.is_set(Key::Required) { ", required" } else { "" };
            let offer = Offer::key(&input.name).detail(format!("{}{need}", input.ty));
            offer.doc(hover::block(input.fields.text(Key::Description).lines()))
        });
        let vars =
            vars.iter().map(|var| Offer::key(&var.key).detail(format!("var, {}", var.value)));
        let is_given =
            |it: &Offer| node.fields.map(Key::Params).iter().any(|given| given.key == it.label);
        self.first_word(inputs.chain(vars).filter(|offer| !is_given(offer)).collect())
    }

    fn in_stylesheet(&self, block: &ast::Field) -> Offers<'a> {
        let width = value::indent(self.document.line_before(self.at));
        if block.value().is_some_and(|rules| width > value::indent(rules.text())) {
            return self.first_word(STYLE_PROPERTIES.map(Offer::key).into());
        }
        let agents = self.document.summary().nodes.iter().filter(|it| it.kind == NodeKind::Agent);
        let classes = self.classes().into_iter().map(|class| format!(".{class}"));
        let ids = agents.map(|agent| format!("#{}", agent.id));
        let selectors = ["*".into(), "agent".into()].into_iter().chain(classes).chain(ids);
        self.first_word(Offer::values(selectors))
    }

    fn undeclared_nodes(&self) -> Vec<Offer> {
        let missing: BTreeSet<_> =
            mentions::undeclared_nodes(self.document).into_iter().map(|it| it.name).collect();
        let offer =
            |name: &str| Offer::new(name, CompletionItemKind::FUNCTION).text(value::word(name));
        missing.iter().map(|name| offer(name)).collect()
    }
}

fn param_names(kind: NodeKind) -> impl Iterator<Item = Offer> {
    params::of(kind).iter().map(|it| Offer::key(it.name).doc(hover::of_param(it).join("\n\n")))
}

fn param_values(kind: NodeKind, name: &str) -> Option<Vec<Offer>> {
    Some(Offer::values(params::find(params::of(kind), name)?.words.iter().copied()))
}

fn node_snippet(kind: NodeKind) -> String {
    let rest = match kind {
        NodeKind::Agent => "\n  prompt:\n    $0",
        NodeKind::Human => "\n  mode: ${2|choice,yes_no,freeform,interview|}\n  prompt:\n    $0",
        NodeKind::Tool => "\n  timeout: ${2:30s}\n  command:\n    $0",
        NodeKind::Subgraph => "\n  ref: $0",
        NodeKind::Conditional => "\n  label: $0",
        NodeKind::ManagerLoop => "\n  subgraph_ref: $2\n  max_cycles: ${3:20}",
        NodeKind::Parallel => " -> $0",
        NodeKind::FanIn => " <- $0",
    };
    format!("{kind} ${{1:Name}}{rest}")
}
