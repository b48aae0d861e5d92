//! The context keys that can hold a value when a node runs.

use std::collections::BTreeMap;

use dip_syntax::fields::Key;
use dip_syntax::summary::Node;
use dip_syntax::{NodeKind, SyntaxKind};
use tower_lsp_server::ls_types::CompletionItemKind;

use super::{Cursor, Offer, Offers};
use crate::features::hover::{self, some_of};
use crate::model::keys;

impl<'a> Cursor<'a> {
    /// After `${`.
    pub(super) fn references(&self, typed: &'a str) -> Offers<'a> {
        let summary = self.document.summary();
        let owner = self.owner.clone()?;
        let mut offers = match self.node() {
            Some(node) => self.context(&self.upstream(node), "ctx.", typed),
            None if owner.kind() == SyntaxKind::Edges => {
                let source = self.document.node(self.line.split("->").next()?.trim())?;
                self.context(&self.up_to(source), "ctx.", typed)
            }
            None => self.context(&summary.nodes.iter().collect::<Vec<_>>(), "ctx.", typed),
        };
        offers.extend(self.settings());

        let rest = &self.document.text[self.at.into()..];
        if !rest
            .trim_start_matches(|c: char| c.is_alphanumeric() || "._-".contains(c))
            .starts_with('}')
        {
            for offer in offers.iter_mut().filter(|offer| !offer.label.ends_with('.')) {
                offer.text = Some(format!("{}}}", offer.label));
            }
        }
        Some((typed, offers))
    }

    /// The left side of a comparison that is judged when `node` has run.
    pub(super) fn variables(&self, node: &Node, typed: &str) -> Vec<Offer> {
        let mut offers = self.context(&self.up_to(node), "ctx.", typed);
        if node.kind == NodeKind::ManagerLoop {
            for offer in offers.iter_mut().filter(|it| it.label.starts_with("ctx.stack.")) {
                offer.label.drain(.."ctx.".len());
            }
        }
        offers.extend(self.settings());
        offers
    }

    /// For `reads:`, which has no `ctx.`.
    pub(super) fn readable_keys(&self, typed: &'a str) -> Offers<'a> {
        let writers = self.upstream(self.node()?);
        Some((typed, self.context(&writers, "", typed)))
    }

    pub(super) fn upstream(&self, node: &Node) -> Vec<&'a Node> {
        self.document.checked.upstream(&node.id).into_iter().map(|it| it.node).collect()
    }

    fn up_to<'n>(&self, node: &'n Node) -> Vec<&'n Node>
    where
        'a: 'n,
    {
        let mut nodes = self.upstream(node);
        nodes.retain(|other| other.id != node.id);
        nodes.push(node);
        nodes
    }

    /// What `writers` write. Each node's own copies would drown the rest, so they wait for `node.`.
    fn context(&self, writers: &[&Node], prefix: &str, typed: &str) -> Vec<Offer> {
        let scoped = format!("{prefix}node.");
        let wants_scoped = typed.starts_with(&scoped);
        let mut written: BTreeMap<(String, &str), Vec<&str>> = BTreeMap::new();
        for node in writers {
            for key in keys::written_by(self.workspace, self.document, node) {
                let path =
                    if wants_scoped { format!("{scoped}{}.", node.id) } else { prefix.into() };
                written.entry((path, key)).or_default().push(&node.id);
            }
        }
        let offers = written.into_iter().map(|((path, key), writers)| {
            let offer = Offer::new(path + key, CompletionItemKind::VARIABLE);
            offer
                .detail(format!("from {}", some_of(&writers)))
                .doc(keys::doc(key).unwrap_or_default())
        });
        let way_in = Offer::new(&scoped, CompletionItemKind::MODULE).detail("one node's own value");
        offers.chain((!wants_scoped && !writers.is_empty()).then_some(way_in)).collect()
    }

    /// The keys that are set before the first node runs.
    fn settings(&self) -> Vec<Offer> {
        let summary = self.document.summary();
        let offer = |name: String| Offer::new(name, CompletionItemKind::CONSTANT);
        let inputs = summary.inputs.iter().map(|input| {
            let offer = offer(format!("inputs.{}", input.name)).detail(&input.ty);
            offer.doc(hover::block(input.fields.text(Key::Description).lines()))
        });
        let vars =
            summary.vars.iter().map(|var| offer(format!("params.{}", var.key)).detail(&var.value));
        let graph = [dip_ir::keys::GOAL, dip_ir::keys::WORKFLOW_DIR]
            .map(|key| offer(key.into()).doc(keys::doc(key).unwrap_or_default()));
        inputs.chain(vars).chain(graph).collect()
    }
}
