//! Which model an agent will call.

use dip_check::{Document, NodeView};
use dip_ir::ModelSource;
use dip_models::{Catalog, Model};
use dip_simulator::forecast::Session;
use dip_syntax::fields::Key;

pub struct Choice<'a> {
    /// With a family resolved.
    pub id: String,
    /// Of one visit.
    pub cost: Option<dip_check::analysis::Dollars>,
    pub known: Option<&'a Model>,
    /// Where it is set, if not in the agent's own field.
    pub origin: Option<&'static str>,
}

impl<'a> Choice<'a> {
    /// `None` unless the node is an agent with a prompt.
    pub fn of(document: &Document, node: NodeView, catalog: &'a Catalog) -> Option<Self> {
        let workflow = document.workflow()?;
        let agent = workflow.nodes[node.index].prompted_agent()?;
        let session = Session::as_written(agent, workflow, catalog);
        let (cost, Session { provider, model, .. }) = (session.cost(catalog), session);
        let origin = match agent.model_source {
            ModelSource::Fallback => Some("the built-in default"),
            ModelSource::Defaults => Some("`defaults`"),
            _ if node.fields.is_set(Key::Model) => None,
            _ => Some("`params` or the stylesheet"),
        };
        Some(Self { known: catalog.find(&provider, &model), id: model, cost, origin })
    }
}
