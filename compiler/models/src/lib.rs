//! The model catalog and its prices.
//!
//! Lint and the runtime both judge a model name and price its tokens here, so they cannot
//! disagree. The catalog is compiled in: this crate touches no file, clock or environment.

mod entry;
mod price;
mod table;

use std::borrow::Cow;
use std::sync::LazyLock;

pub use entry::ModelEntry;
pub use price::{LongPrompt, Prices, Usage};

/// The provider that stands for any server speaking OpenAI's chat protocol. Every model name
/// under it is accepted.
pub const OPEN_PROVIDER: &str = "openai-compat";

/// What an agent uses when nothing names a provider or a model.
pub const DEFAULT_PROVIDER: &str = "anthropic";
pub const DEFAULT_MODEL: &str = "claude-sonnet-4-6";

/// The context window assumed for a model whose own is not known.
pub const DEFAULT_CONTEXT_WINDOW: u64 = 200_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Catalog {
    models: Vec<Model>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// The canonical name, never a provider alias.
    pub provider: String,
    pub id: String,
    pub aliases: Vec<String>,
    /// `None` for a model that is known but unpriced.
    pub prices: Option<Prices>,
    /// For the prompt and the reply together.
    pub context_window: Option<u64>,
    /// Where a prompt may not fill the window.
    pub input_limit: Option<u64>,
    pub output_limit: Option<u32>,
    pub takes_images: bool,
    pub deprecated: bool,
    /// The day the prices were checked, as `YYYY-MM-DD`. A user's own entry has none.
    pub as_of: Option<String>,
    pub family: Option<String>,
    /// Higher is newer, within a family.
    pub rank: u32,
    pub preview: bool,
}

/// What the catalog makes of a provider and a model name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup<'a> {
    Known(&'a Model),
    /// A `family@selector` reference, and the model that it stands for today.
    Family(&'a Model),
    /// A name under [`OPEN_PROVIDER`] that has no entry: accepted and unpriced.
    Open,
    /// A `family@selector` reference with no eligible model.
    EmptyFamily,
    UnknownProvider,
    UnknownModel,
}

impl Catalog {
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Catalog> = LazyLock::new(|| Catalog { models: table::models() });
        &BUILTIN
    }

    /// A copy with the user's entries applied in order.
    pub fn with<'a>(&self, entries: impl IntoIterator<Item = &'a ModelEntry>) -> Self {
        let mut catalog = self.clone();
        for entry in entries {
            let provider = canonical_provider(&entry.provider);
            let index = catalog.position(provider, &entry.id).unwrap_or_else(|| {
                let (provider, id) = (provider.to_owned(), entry.id.clone());
                catalog.models.push(Model { provider, id, ..Model::default() });
                catalog.models.len() - 1
            });
            entry.apply(&mut catalog.models[index]);
        }
        catalog
    }

    pub fn lookup(&self, provider: &str, model: &str) -> Lookup<'_> {
        let provider = canonical_provider(provider);
        let listed = self.position(provider, model);
        let listed = listed.or_else(|| self.position(provider, without_date(model)?));
        if let Some(index) = listed {
            Lookup::Known(&self.models[index])
        } else if provider == OPEN_PROVIDER {
            Lookup::Open
        } else if let Some(reference) = FamilyReference::parse(model) {
            self.member(provider, &reference).map_or(Lookup::EmptyFamily, Lookup::Family)
        } else if self.models_of(provider).next().is_some() {
            Lookup::UnknownModel
        } else {
            Lookup::UnknownProvider
        }
    }

    /// The entry for an id, an alias or a family reference.
    pub fn find(&self, provider: &str, model: &str) -> Option<&Model> {
        match self.lookup(provider, model) {
            Lookup::Known(model) | Lookup::Family(model) => Some(model),
            _ => None,
        }
    }

    /// The provider and model to send: a family reference is resolved, any other name is kept.
    pub fn resolve<'a>(&'a self, provider: &'a str, model: &'a str) -> (&'a str, &'a str) {
        match self.lookup(provider, model) {
            Lookup::Family(member) => (&member.provider, &member.id),
            _ => (canonical_provider(provider), model),
        }
    }

    /// The name that the vendor's service takes for a resolved model: the id, for an alias or
    /// another spelling. A date that pins a version is kept.
    pub fn wire_name<'a>(&'a self, provider: &str, model: &'a str) -> Cow<'a, str> {
        let id = |name| Some(&self.models[self.position(canonical_provider(provider), name)?].id);
        let dated = || {
            let stem = without_date(model)?;
            Some(format!("{}{}", id(stem)?, &model[stem.len()..]).into())
        };
        id(model).map(Cow::from).or_else(dated).unwrap_or(model.into())
    }

    /// What one request costs in US dollars, or `None` if the model has no price.
    pub fn cost(&self, provider: &str, model: &str, usage: &Usage) -> Option<f64> {
        self.find(provider, model)?.cost(usage)
    }

    /// What a request would cost at the provider's dearest model. Any model may be behind
    /// [`OPEN_PROVIDER`], so there it is the dearest of all.
    pub fn dearest_cost(&self, provider: &str, usage: &Usage) -> f64 {
        let provider = canonical_provider(provider);
        let costs = |all: bool| {
            let models = self.models.iter().filter(move |model| all || model.provider == provider);
            models.filter_map(|model| model.cost(usage)).reduce(f64::max)
        };
        costs(provider == OPEN_PROVIDER).or_else(|| costs(true)).unwrap_or_default()
    }

    /// The most tokens that a prompt may hold.
    pub fn context_window(&self, provider: &str, model: &str) -> u64 {
        let model = self.find(provider, model);
        let known = model.and_then(|model| model.input_limit.or(model.context_window));
        known.unwrap_or(DEFAULT_CONTEXT_WINDOW)
    }

    pub fn takes_images(&self, provider: &str, model: &str) -> bool {
        self.find(provider, model).is_some_and(|model| model.takes_images)
    }

    pub fn models(&self) -> &[Model] {
        &self.models
    }

    pub fn models_of<'a>(&'a self, provider: &str) -> impl Iterator<Item = &'a Model> {
        let provider = canonical_provider(provider);
        self.models.iter().filter(move |model| model.provider == provider)
    }

    /// Among a provider's current, priced models, the one whose input costs least.
    pub fn cheapest(&self, provider: &str) -> Option<&Model> {
        let current = self.models_of(provider).filter(|model| !model.deprecated && !model.preview);
        let priced = current.filter_map(|model| Some((model.prices?.input, model)));
        priced.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, model)| model)
    }

    /// Canonical names, sorted.
    pub fn providers(&self) -> Vec<&str> {
        let listed = self.models.iter().map(|model| model.provider.as_str());
        let mut names: Vec<_> = listed.chain([OPEN_PROVIDER]).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// An exact match wins over one that reads `.` as `-`.
    fn position(&self, provider: &str, name: &str) -> Option<usize> {
        let by = |same: fn(&str, &str) -> bool| {
            self.models.iter().position(|model| {
                model.provider == provider && model.names().any(|known| same(known, name))
            })
        };
        let fold = |a: &str, b: &str| {
            let dashed = |byte| if byte == b'.' { b'-' } else { byte };
            a.bytes().map(dashed).eq(b.bytes().map(dashed))
        };
        by(|a, b| a == b).or_else(|| by(fold))
    }

    fn member(&self, provider: &str, reference: &FamilyReference<'_>) -> Option<&Model> {
        let mut eligible: Vec<_> = self
            .models_of(reference.provider.unwrap_or(provider))
            .filter(|model| model.family.as_deref() == Some(reference.family))
            .filter(|model| model.prices.is_some() && !model.deprecated && !model.preview)
            .collect();
        eligible.sort_by_key(|model| model.rank);
        let newest = eligible.pop();
        if reference.stable { eligible.pop().or(newest) } else { newest }
    }
}

impl Default for Catalog {
    fn default() -> Self {
        Self::builtin().clone()
    }
}

impl Model {
    /// The id, then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.id).chain(&self.aliases).map(String::as_str)
    }

    /// US dollars, or `None` if the model has no price.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        Some(self.prices?.cost(&self.provider, usage))
    }
}

/// The name that the catalog uses for a provider. An unknown name is returned as it is.
pub fn canonical_provider(name: &str) -> &str {
    match name {
        "google" => "gemini",
        "xai" => "grok",
        "kimi" => "moonshot",
        "openai-compatible" => OPEN_PROVIDER,
        name => name,
    }
}

/// `[provider/]family@latest`, `@sota` or `@stable`.
struct FamilyReference<'a> {
    provider: Option<&'a str>,
    family: &'a str,
    stable: bool,
}

impl<'a> FamilyReference<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (name, selector) = text.split_once('@')?;
        let (provider, family) = name.split_once('/').map_or((None, name), |(p, f)| (Some(p), f));
        let is_word = |word: &str, extra: &str| {
            let allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9') || extra.contains(c);
            !word.is_empty() && word.chars().all(allowed)
        };
        let valid = matches!(selector, "latest" | "sota" | "stable")
            && is_word(family, ".-")
            && provider.is_none_or(|provider| is_word(provider, ""));
        valid.then_some(Self { provider, family, stable: selector == "stable" })
    }
}

/// The name without a final `-YYYYMMDD` or `-YYYY-MM-DD`.
fn without_date(name: &str) -> Option<&str> {
    ["-00000000", "-0000-00-00"].iter().find_map(|shape| {
        let (stem, tail) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
        let zeroed = tail.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
        zeroed.eq(shape.bytes()).then_some(stem)
    })
}
