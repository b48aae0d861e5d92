//! Which model an agent will call.

use dip_check::{Document, NodeView};
use dip_ir::ModelSource;
use dip_models::{Catalog, Model};
use dip_syntax::fields::Key;

pub struct Choice<'a> {
    /// With a family resolved.
    pub id: &'a str,
    pub known: Option<&'a Model>,
    /// Where it is set, if not in the agent's own field.
    pub origin: Option<&'static str>,
}

impl<'a> Choice<'a> {
    /// `None` unless the node is an agent with a prompt, and the workflow names its model.
    pub fn of(document: &Document<'a>, node: NodeView, catalog: &'a Catalog) -> Option<Self> {
        let agent = document.workflow()?.nodes[node.index].prompted_agent()?;
        let written = agent.model.as_ref()?.text();
        let provider = agent.provider.as_ref().map(|provider| provider.text());
        let known = find(catalog, provider, written);
        let origin = match agent.model_source {
            ModelSource::Defaults => Some("`defaults`"),
            _ if node.fields.is_set(Key::Model) => None,
            _ => Some("`params` or the stylesheet"),
        };
        let id = known.filter(|_| written.contains('@')).map_or(written, |model| &model.id);
        Some(Self { id, known, origin })
    }
}

pub fn find<'a>(catalog: &'a Catalog, provider: Option<&str>, name: &str) -> Option<&'a Model> {
    match provider {
        Some(provider) => catalog.find(provider, name),
        None => catalog.providers().into_iter().find_map(|provider| catalog.find(provider, name)),
    }
}
