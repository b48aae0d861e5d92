use dip_models::{Catalog, Lookup, ModelEntry, Usage};
use serde_json::json;

fn verdict(catalog: &Catalog, provider: &str, model: &str) -> String {
    match catalog.lookup(provider, model) {
        Lookup::Known(model) | Lookup::Family(model) => format!("{}/{}", model.provider, model.id),
        other => format!("{other:?}"),
    }
}

#[test]
fn names_resolve() {
    for (provider, model, expected) in [
        ("anthropic", "claude-sonnet-4.6", "anthropic/claude-sonnet-4-6"),
        ("anthropic", "claude-haiku-4-5-20251001", "anthropic/claude-haiku-4-5"),
        ("openai", "gpt-4o-2024-08-06", "openai/gpt-4o"),
        ("google", "gemini-2-5-pro", "gemini/gemini-2.5-pro"),
        ("xai", "grok-4.20", "grok/grok-4.20-0309-reasoning"),
        ("anthropic", "opus@latest", "anthropic/claude-opus-5-6"),
        ("anthropic", "opus@stable", "anthropic/claude-opus-5-5"),
        ("openai", "anthropic/haiku@sota", "anthropic/claude-haiku-5-5"),
        ("meta", "muse-wonder@latest", "EmptyFamily"),
        ("nobody", "opus@latest", "EmptyFamily"),
        ("anthropic", "opus@newest", "UnknownModel"),
        ("anthropic", "Claude-Opus-5", "UnknownModel"),
        ("anthropic", "anthropic/claude-opus-5", "UnknownModel"),
        ("anthropic", "modèle-été-là", "UnknownModel"),
        ("nobody", "gpt-4o", "UnknownProvider"),
        ("openai-compatible", "opus@latest", "Open"),
    ] {
        assert_eq!(verdict(Catalog::builtin(), provider, model), expected, "{provider} {model}");
    }
}

#[test]
fn every_row_is_dated_and_owns_its_names() {
    let catalog = Catalog::builtin();
    for model in catalog.models() {
        assert_eq!(model.as_of.as_ref().map(String::len), Some(10), "{}", model.id);
        for name in model.names() {
            assert_eq!(catalog.find(&model.provider, name), Some(model));
        }
    }
}

#[test]
fn each_bucket_has_its_own_price() {
    let entries = json!([
        {"provider": "anthropic", "id": "next", "input": 4, "output": 20},
        {"provider": "openai-compat", "id": "local", "input": 4, "output": 20},
    ]);
    let catalog = Catalog::builtin().with(&serde_json::from_value::<Vec<_>>(entries).unwrap());
    let usage =
        Usage { input: 1_000_000, output: 100_000, cache_read: 10_000_000, cache_write: 2_000_000 };
    assert_eq!(catalog.cost("anthropic", "claude-sonnet-4-6", &usage), Some(3.0 + 1.5 + 3.0 + 7.5));
    assert_eq!(catalog.cost("anthropic", "next", &usage), Some(4.0 + 2.0 + 4.0 + 10.0));
    assert_eq!(catalog.cost("openai-compat", "local", &usage), Some(4.0 + 2.0 + 4.0 + 8.0));
    assert_eq!(catalog.cost("anthropic", "claude-mythos-preview", &usage), None);
}

#[test]
fn a_long_prompt_is_priced_at_its_tier() {
    let cost = |input, cache_read| {
        let usage = Usage { input, output: 10_000, cache_read, cache_write: 0 };
        Catalog::builtin().cost("anthropic", "claude-haiku-5-5", &usage)
    };
    assert_eq!(cost(100_000, 0), Some(0.015));
    assert_eq!(cost(900_000, 0), Some(0.475));
    assert_eq!(cost(0, 900_000), Some(0.07));
}

#[test]
fn the_cheapest_model_has_not_been_retired() {
    assert_eq!(Catalog::builtin().cheapest("openai").unwrap().id, "gpt-6-luna");
}

#[test]
fn an_override_changes_only_what_it_gives() {
    let entry =
        json!({"provider": "google", "id": "gemini-2.5-pro", "output": 7, "aliases": ["pro"]});
    let catalog = Catalog::builtin().with([&serde_json::from_value(entry).unwrap()]);
    let prices = catalog.find("gemini", "pro").unwrap().prices.unwrap();
    assert_eq!((prices.input, prices.output), (1.25, 7.0));
    assert_eq!(catalog.context_window("gemini", "pro"), 1_048_576);
}

#[test]
fn bad_entries_are_refused() {
    for (key, value) in [("input", -1), ("context_window", 0), ("inptu", 1)] {
        let entry = json!({"provider": "p", "id": "m", key: value});
        assert!(serde_json::from_value::<ModelEntry>(entry).is_err(), "{key}");
    }
}

#[test]
fn extra_models_add_providers_and_models() {
    let entries = ModelEntry::parse_list("acme: a.1 ,b:7b;;broken;:x;openai:");
    assert_eq!(entries.len(), 2);
    let catalog = Catalog::builtin().with(&entries);
    assert_eq!(verdict(&catalog, "acme", "a-1"), "acme/a.1");
    assert_eq!(verdict(&catalog, "acme", "b:7b"), "acme/b:7b");
    assert_eq!(verdict(&catalog, "acme", "c"), "UnknownModel");
}
