use dip_models::Lookup;

use super::prelude::*;
use super::support::models::Choice;

pub static RULE: Rule = Rule {
    code: "DIP108",
    name: "unknown-model",
    severity: Severity::Warning,
    stage: Stage::Lint,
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
    let catalog = document.catalog();
    for Choice { agent, provider: (provider, at), model: (model, range), found } in
        document.choices()
    {
        let id = quoted(&agent.id);
        let finding = match found {
            Lookup::UnknownProvider => findings
                .at(at, format!("{id} uses the unknown provider {}", quoted(provider)))
                .nearest(provider, catalog.providers()),
            Lookup::UnknownModel => findings
                .at(
                    range,
                    format!(
                        "{id} uses {}, which the catalog lacks for {}",
                        quoted(model),
                        quoted(provider)
                    ),
                )
                .nearest(model, catalog.models_of(provider).flat_map(|known| known.names())),
            _ => continue,
        };
        finding
            .inherited_by(agent)
            .help("If the name is right, add it under `[[models]]` in `dip.toml`.");
    }
}
