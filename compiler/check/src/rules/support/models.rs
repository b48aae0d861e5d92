//! The model that each agent names, looked up in the catalog.

use dip_models::{Catalog, Lookup};
use dip_syntax::fields::Key;
use dip_syntax::{NodeKind, TextRange};
use rustc_hash::FxHashMap;

use crate::{Document, NodeView, settings};

pub struct Choice<'db> {
    pub agent: NodeView<'db>,
    pub provider: (&'db str, TextRange),
    pub model: (&'db str, TextRange),
    pub found: Lookup<'db>,
}

impl<'db> Document<'db> {
    pub(crate) fn catalog(&self) -> &'db Catalog {
        settings::of(self.db, self.file).as_ref().map_or(Catalog::builtin(), |it| it.catalog())
    }

    /// For each agent that has both a model and a provider, of its own or from `defaults`.
    pub(crate) fn choices(&self) -> impl Iterator<Item = Choice<'db>> + use<'db> {
        let (document, catalog) = (*self, self.catalog());
        let mut known = FxHashMap::default();
        self.nodes_of(NodeKind::Agent).filter_map(move |agent| {
            let setting = |key| {
                let passage = document.own(agent, &[key]).or_else(|| document.inherited(&[key]))?;
                Some((passage.text, passage.field))
            };
            let (provider, model) = (setting(Key::Provider)?, setting(Key::Model)?);
            let found = *known
                .entry((provider.0, model.0))
                .or_insert_with(|| catalog.lookup(provider.0, model.0));
            Some(Choice { agent, provider, model, found })
        })
    }
}
