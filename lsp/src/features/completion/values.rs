//! What can follow a field's colon.

use std::collections::BTreeSet;

use dip_models::Model;
use dip_syntax::NodeKind;
use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::summary::{Input, Selector};
use tower_lsp_server::ls_types::CompletionItemKind;

use super::{Cursor, Offer, Offers, last_word};
use crate::features::hover;

impl<'a> Cursor<'a> {
    pub(super) fn value(&self, scope: Scope, key: &str, written: &'a str) -> Offers<'a> {
        if (scope, key) == (Scope::Node(NodeKind::Parallel), "branch") {
            return Some((written, self.node_ids()));
        }
        let field = fields::find(scope, key)?;
        let typed = written.trim_start_matches(['"', '\'']);
        let offers = match (field.key, field.ty) {
            (_, Type::NodeId) => return Some((written, self.node_ids())),
            (_, Type::Path) => return Some(self.paths(field.key, typed)),
            (_, Type::Condition) => return self.condition(self.node()?, typed, Vec::new()),
            (Key::Reads | Key::QuestionsKey, _) => return self.readable_keys(last_word(typed)),
            (Key::Class, _) => return Some((last_word(typed), Offer::values(self.classes()))),
            (Key::Model, _) => self.models(),
            (Key::Provider, _) => Offer::values(self.workspace.catalog(self.document).providers()),
            (_, Type::Bool) => Offer::values(["true", "false"]),
            _ if scope == Scope::Defaults && field.words == ["none"] => return None,
            _ => Offer::values(field.words.iter().copied()),
        };
        Some((typed, offers))
    }

    pub(super) fn input_types(&self, typed: &'a str) -> Offers<'a> {
        Some((typed, Offer::values(dip_ir::InputType::WORDS.iter().copied())))
    }

    /// The classes that nodes have or the stylesheet selects.
    pub(super) fn classes(&self) -> BTreeSet<&'a str> {
        let summary = self.document.summary();
        let given = summary.nodes.iter().flat_map(|node| node.fields.list(Key::Class));
        let selected = summary.stylesheet.iter().filter_map(|rule| match &rule.selector {
            Selector::Class(class) => Some(class),
            _ => None,
        });
        let typed = last_word(self.line).trim_start_matches('.');
        given
            .chain(selected)
            .map(String::as_str)
            .filter(|it| !it.is_empty() && *it != typed)
            .collect()
    }

    /// Those of the provider in force, or all if there is none.
    fn models(&self) -> Vec<Offer> {
        let catalog = self.workspace.catalog(self.document);
        let own = self.node().and_then(|node| node.fields.some(Key::Provider));
        let provider = own.or(self.document.summary().defaults.some(Key::Provider));
        let mut models: Vec<&Model> = match provider {
            Some(provider) => catalog.models_of(provider).collect(),
            None => catalog.models().iter().collect(),
        };
        models.retain(|model| !model.deprecated);
        let offer = |name: String, model: &Model| {
            let offer = Offer::new(name, CompletionItemKind::CONSTANT);
            offer.detail(hover::prices(model)).doc(format!(
                "{} from {}",
                hover::code(&model.id),
                hover::code(&model.provider)
            ))
        };
        let families: BTreeSet<_> =
            models.iter().filter_map(|it| Some((&it.provider, it.family.as_ref()?))).collect();
        let latest = families.into_iter().filter_map(|(provider, family)| {
            let name = format!("{family}@latest");
            catalog.find(provider, &name).map(|model| offer(name, model))
        });
        models.iter().map(|model| offer(model.id.clone(), model)).chain(latest).collect()
    }

    fn paths(&self, key: Key, typed: &'a str) -> (&'a str, Vec<Offer>) {
        let (directory, name) = typed.rsplit_once('/').unwrap_or(("", typed));
        let listing = std::fs::read_dir(self.document.directory().join(directory));
        let offer = |entry: std::fs::DirEntry| {
            let file = entry.file_name().into_string().ok()?;
            let wants_workflow = matches!(key, Key::Ref | Key::SubgraphRef);
            if file.starts_with('.') && !name.starts_with('.') {
                None
            } else if entry.path().is_dir() {
                Some(Offer::new(file + "/", CompletionItemKind::FOLDER))
            } else {
                (file.ends_with(".dip") == wants_workflow && entry.path() != self.document.path)
                    .then(|| Offer::new(file, CompletionItemKind::FILE))
            }
        };
        let mut offers: Vec<_> =
            listing.into_iter().flatten().flatten().filter_map(offer).collect();
        offers.sort_by(|a, b| a.label.cmp(&b.label));
        (name, offers)
    }
}

/// The values that an input can have, if they can be listed.
pub(super) fn of_input(input: &Input) -> Vec<String> {
    match input.ty.as_str() {
        "bool" => vec!["true".into(), "false".into()],
        _ => input.fields.list(Key::Options).to_vec(),
    }
}
