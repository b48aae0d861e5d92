//! What a tool can print, as far as its fields and its script tell.

use dip_check::{Document, NodeView};
use dip_ir::keys::TOOL_MARKER;
use dip_syntax::fields::Key;

pub fn outputs<'db>(document: &Document<'db>, tool: NodeView<'db>) -> Vec<String> {
    let script = document.command(tool).and_then(|it| dip_policy::shell::parse(it.text).ok());
    let printed = script.map(|script| script.printed_literals());
    [tool.fields.list(Key::Outputs).to_vec(), printed.unwrap_or_default()].concat()
}

pub fn routes<'db>(document: &Document<'db>, tool: NodeView<'db>) -> Vec<String> {
    let route = |line: &String| Some(line.strip_prefix("_TRACKER_ROUTE=")?.to_owned());
    outputs(document, tool).iter().filter_map(route).collect()
}

/// All that `marker_grep` can match, or if that has no end, what it takes from the known outputs.
pub fn markers<'db>(document: &Document<'db>, tool: NodeView<'db>) -> Vec<String> {
    let matched = || {
        let regex = regex::Regex::new(tool.fields.some(Key::MarkerGrep)?).ok()?;
        let marker = |line: &str| dip_ir::Tool::marker(&regex, line).map(str::to_owned);
        Some(outputs(document, tool).iter().flat_map(|it| it.lines()).filter_map(marker).collect())
    };
    document.values_of(tool, TOOL_MARKER).or_else(matched).unwrap_or_default()
}
