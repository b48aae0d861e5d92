//! Puts the files that a workflow names into the workflow itself.

use std::convert::Infallible;

use dip_check::Document;
use dip_syntax::NodeKind;
use dip_syntax::fields::Key;
use dip_syntax::summary::{Fields, Summary, Value};
use rustc_hash::FxHashMap;

/// A field that names a file, and the field that its text belongs in.
const DIRECTIVES: [(Key, Key); 6] = [
    (Key::PromptPrefixFile, Key::PromptPrefix),
    (Key::PromptSuffixFile, Key::PromptSuffix),
    (Key::SystemPromptFile, Key::SystemPrompt),
    (Key::CommandFile, Key::Command),
    (Key::PromptFile, Key::Prompt),
    (Key::PromptInclude, Key::Prompt),
];

/// The workflow of a document that [`Document::is_readable`].
pub fn document(document: &Document) -> Summary {
    let nodes = document.nodes().map(|it| (&it.node.fields, &it.spans.body));
    let mut texts = FxHashMap::default();
    for (fields, spans) in nodes.chain([(&document.summary.defaults, &document.spans.defaults)]) {
        for (file, _) in DIRECTIVES {
            texts.extend(
                document.passage(fields, spans, file).map(|it| (fields.text(file), it.text)),
            );
        }
    }
    let mut summary = document.summary.clone();
    let read = |path: &str| Ok::<_, Infallible>(texts.get(path).map_or("", |it| it).to_owned());
    let Ok(()) = files(&mut summary, read);
    summary
}

/// The paths of those files, as written.
pub(crate) fn paths(summary: &Summary) -> impl Iterator<Item = &str> {
    let bodies = [&summary.defaults].into_iter().chain(summary.nodes.iter().map(|it| &it.fields));
    bodies.flat_map(|fields| DIRECTIVES.iter().filter_map(|(file, _)| fields.some(*file)))
}

/// `read` gives the text of a path as it is written.
pub(crate) fn files<E>(
    summary: &mut Summary,
    mut read: impl FnMut(&str) -> Result<String, E>,
) -> Result<(), E> {
    let mut inline = |fields: &mut Fields| {
        for (file, key) in DIRECTIVES {
            if let Some(path) = fields.some(file) {
                let text = joined([fields.text(key), read(path)?.trim()]);
                fields.set(key, Value::Text(text));
            }
            fields.remove(file);
        }
        Ok(())
    };
    inline(&mut summary.defaults)?;
    // `defaults` has no such field, so each agent gets a copy.
    let system_prompt = summary.defaults.remove(Key::SystemPrompt);
    for node in &mut summary.nodes {
        inline(&mut node.fields)?;
        if node.kind == NodeKind::Agent && !node.fields.is_set(Key::SystemPrompt) {
            system_prompt.iter().for_each(|it| node.fields.set(Key::SystemPrompt, it.clone()));
        }
    }
    Ok(())
}

/// The parts of a prompt, joined as a run joins them.
pub(crate) fn joined<const N: usize>(parts: [&str; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
