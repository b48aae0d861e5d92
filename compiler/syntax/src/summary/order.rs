//! Forgets the orders that mean nothing, so that two summaries can be compared.

use rustc_hash::FxHashSet;

use super::{Entry, Fields, Summary, Value};

impl Summary {
    /// With its fields, vars, maps and stylesheet properties sorted. Its spans no longer fit it.
    pub fn sorted(mut self) -> Self {
        let inputs = self.inputs.iter_mut().map(|input| &mut input.fields);
        let nodes = self.nodes.iter_mut();
        let bodies = nodes.flat_map(|node| node.branches.iter_mut().chain([&mut node.fields]));
        inputs.chain(bodies).chain([&mut self.header, &mut self.defaults]).for_each(sort_fields);
        self.vars.sort_by(|a, b| a.key.cmp(&b.key));
        self.stylesheet.iter_mut().for_each(|rule| sort_entries(&mut rule.properties));
        self
    }
}

fn sort_fields(fields: &mut Fields) {
    fields.0.sort_by_key(|(key, _)| *key as u8);
    for (_, value) in &mut fields.0 {
        if let Value::Map(entries) = value {
            sort_entries(entries);
        }
    }
}

/// `llm_model` is another name for `model`, and the later of the two wins, so such a pair is left alone.
pub(crate) fn sort_entries(entries: &mut [Entry]) {
    let keys: FxHashSet<_> = entries.iter().map(|it| it.key.trim_start_matches("llm_")).collect();
    if keys.len() == entries.len() {
        entries.sort_by(|a, b| a.key.cmp(&b.key));
    }
}
