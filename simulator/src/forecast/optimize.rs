//! Agents whose model looks too strong or too weak for their prompt.

use dip_check::analysis::{Dollars, Subject};
use dip_models::{Catalog, Model};
use serde::Serialize;

use super::{Forecast, NodeCost};

#[derive(Debug, Serialize)]
pub struct Report {
    /// At most one for each agent.
    pub suggestions: Vec<Suggestion>,
    pub current_cost: Dollars,
    /// With the cheaper models, and without the stronger ones.
    pub optimized_cost: Dollars,
    pub savings: Dollars,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub node_id: String,
    pub rule: &'static str,
    pub message: &'static str,
    pub current_model: String,
    pub suggest_model: &'static str,
    pub savings: Dollars,
    #[serde(skip)]
    mean_savings: f64,
}

/// By provider: a small model, and a capable one.
const ALTERNATIVES: [(&str, &str, &str); 3] = [
    ("anthropic", "claude-haiku-4-5", "claude-sonnet-4-6"),
    ("openai", "gpt-5.4-mini", "gpt-5.4"),
    ("gemini", "gemini-3.5-flash-lite", "gemini-3.1-pro-preview"),
];

const SMALL_MODELS: &[&str] = &["haiku", "mini", "nano", "flash", "luna"];
const LARGE_MODELS: &[&str] = &["opus", "gpt-5.2", "gpt-5.4"];
/// Dollars per million output tokens, above which a model is large whatever its name.
const LARGE_PRICE: f64 = 20.0;
const CHORES: &[&str] =
    &["commit", "summary", "summarize", "cleanup", "clean up", "log", "record", "archive"];

const COMPLEX: usize = 30;
const SIGNS_OF_COMPLEXITY: [(usize, &[&str]); 4] = [
    (5, &["analyze", "evaluate", "compare", "reason", "trade-off"]),
    (4, &["code", "implement", "refactor", "debug", "architect"]),
    (3, &["json", "xml", "schema", "format", "structured"]),
    (3, &["step 1", "step 2", "first", "then", "finally"]),
];

pub fn of(subject: &Subject, cost: &Forecast) -> Report {
    let workflow = &subject.program.workflow;
    let looped: Vec<_> = workflow.edges.iter().filter(|it| it.is_loop).map(|it| it.to).collect();
    let suggestions: Vec<_> = (workflow.node_ids().zip(&cost.nodes))
        .filter_map(|(id, cost)| {
            let prompt = workflow[id].prompted_agent()?.prompt.as_ref()?.text();
            suggest(prompt, cost, looped.contains(&id), subject.catalog())
        })
        .collect();
    let saved = suggestions.iter().fold(0.0, |sum, it| sum + it.mean_savings);
    let spent: f64 = cost.nodes.iter().map(|node| node.mean_usd).sum();
    let savings = cost.total.times(if spent > 0.0 { saved / spent } else { 0.0 });
    Report { suggestions, current_cost: cost.total, optimized_cost: cost.total - savings, savings }
}

fn suggest(
    prompt: &str,
    node: &NodeCost,
    is_looped: bool,
    catalog: &Catalog,
) -> Option<Suggestion> {
    let model = catalog.find(&node.session.provider, &node.session.model)?;
    let &(_, small, capable) =
        ALTERNATIVES.iter().find(|(provider, ..)| *provider == model.provider)?;
    let prompt = prompt.to_lowercase();
    let is_small = SMALL_MODELS.iter().any(|word| has_word(&model.id, word));
    let (rule, message) = match (is_small, complexity(&prompt) >= COMPLEX) {
        (true, true) => ("complex-prompt-cheap-model", "a demanding prompt runs on a small model"),
        (true, false) | (false, true) => return None,
        _ if is_large(model) => {
            ("simple-prompt-expensive-model", "a simple prompt runs on a large model")
        }
        _ if is_looped => ("high-iteration-retry", "a loop repeats this simple prompt"),
        _ if CHORES.iter().any(|chore| has_word(&prompt, chore)) => {
            ("bookkeeping-node", "the prompt reads like a chore")
        }
        _ => return None,
    };

    let suggest_model = if is_small { capable } else { small };
    let mut other = node.session.clone();
    other.model = suggest_model.to_owned();
    let [now, then] = [&node.session, &other].map(|it| Some(it.cost(catalog)?.expected));
    let share = (1.0 - then? / now?).max(0.0);
    (is_small || share > 0.0).then(|| Suggestion {
        node_id: node.node_id.clone(),
        rule,
        message,
        current_model: node.session.model.clone(),
        suggest_model,
        savings: node.cost.times(share),
        mean_savings: node.mean_usd * share,
    })
}

fn is_large(model: &Model) -> bool {
    LARGE_MODELS.iter().any(|name| model.id.contains(name))
        || model.prices.is_some_and(|prices| prices.output >= LARGE_PRICE)
}

fn complexity(prompt: &str) -> usize {
    let signs = SIGNS_OF_COMPLEXITY.iter().map(|(points, words)| {
        points * words.iter().filter(|word| prompt.contains(**word)).count()
    });
    prompt.len() / 100 + prompt.matches('\n').count() + signs.sum::<usize>()
}

/// `gemini` is no `mini`, and `logic` no `log`.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphabetic)
            && !text[at + word.len()..].starts_with(char::is_alphabetic)
    })
}
