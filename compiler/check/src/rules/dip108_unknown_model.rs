use dip_models::Lookup;
use dip_syntax::nearest;
use rustc_hash::FxHashMap;

use super::prelude::*;
use super::support::models::Choice;

pub static RULE: Rule = Rule {
    code: "DIP108",
    name: "unknown-model",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A model or provider is not in the catalog",
    explanation: "The name may be misspelt, or newer than the catalog. A run still sends it, but \
        cannot price it. Any name passes under the provider `openai-compat`.",
    remedy: "Correct the name, or add the model to `dip.toml`.",
    bad: "
agent Build
  provider: anthropic
  model: claude-sonet-4-6
  prompt: Build it.",
    good: "
agent Build
  provider: anthropic
  model: claude-sonnet-4-6
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let (catalog, mut meant) = (document.catalog(), FxHashMap::default());
    for Choice { agent, provider: (provider, at), model: (model, range), found } in
        document.choices()
    {
        // Many agents take one name from `defaults`, and it is looked for once.
        let (id, meant) = (quoted(&agent.id), meant.entry((provider, model)));
        let finding = match found {
            Lookup::UnknownProvider => {
                let meant = meant.or_insert_with(|| nearest(provider, catalog.providers()));
                findings
                    .at(at, format!("{id} uses the unknown provider {}", quoted(provider)))
                    .nearest(provider, *meant)
            }
            Lookup::UnknownModel => {
                let names = || catalog.models_of(provider).flat_map(|known| known.names());
                let meant = meant.or_insert_with(|| nearest(model, names()));
                let (name, owner) = (quoted(model), quoted(provider));
                findings
                    .at(range, format!("{id} uses {name}, which the catalog lacks for {owner}"))
                    .nearest(model, *meant)
            }
            _ => continue,
        };
        finding
            .inherited_by(agent)
            .help("If the name is right, add it under `[[models]]` in `dip.toml`.");
    }
}
