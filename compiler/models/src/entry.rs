//! A user's additions and corrections to the catalog.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Model;

/// One `[[models]]` table of `dip.toml`. It adds a model, or changes only the fields that it
/// gives of a model that is already listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelEntry {
    pub provider: String,
    pub id: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// US dollars per million tokens, like the next three.
    #[serde(default, deserialize_with = "price")]
    pub input: Option<f64>,
    #[serde(default, deserialize_with = "price")]
    pub output: Option<f64>,
    #[serde(default, deserialize_with = "price")]
    pub cache_read: Option<f64>,
    #[serde(default, deserialize_with = "price")]
    pub cache_write: Option<f64>,
    pub context_window: Option<std::num::NonZeroU64>,
    pub output_limit: Option<std::num::NonZeroU32>,
    pub images: Option<bool>,
    pub deprecated: Option<bool>,
    pub family: Option<String>,
    pub rank: Option<u32>,
}

impl ModelEntry {
    /// Reads `--extra-models "provider:m1,m2;other:m3"`. Like `dippin`, it skips a part that has
    /// no provider or no model.
    pub fn parse_list(list: &str) -> Vec<Self> {
        let groups = list.split(';').filter_map(|group| group.split_once(':'));
        groups
            .flat_map(|(provider, ids)| ids.split(',').map(move |id| (provider.trim(), id.trim())))
            .filter(|(provider, id)| !provider.is_empty() && !id.is_empty())
            .map(|(provider, id)| Self {
                provider: provider.into(),
                id: id.into(),
                ..Self::default()
            })
            .collect()
    }

    pub(crate) fn apply(&self, model: &mut Model) {
        model.aliases.extend(self.aliases.iter().cloned());
        if [self.input, self.output, self.cache_read, self.cache_write].iter().any(Option::is_some)
        {
            let prices = model.prices.get_or_insert_default();
            prices.input = self.input.unwrap_or(prices.input);
            prices.output = self.output.unwrap_or(prices.output);
            prices.cache_read = self.cache_read.or(prices.cache_read);
            prices.cache_write = self.cache_write.or(prices.cache_write);
            model.as_of = None;
        }
        if let Some(window) = self.context_window {
            (model.context_window, model.input_limit) = (Some(window.into()), None);
        }
        model.output_limit = self.output_limit.map(u32::from).or(model.output_limit);
        model.takes_images = self.images.unwrap_or(model.takes_images);
        model.deprecated = self.deprecated.unwrap_or(model.deprecated);
        model.family = self.family.clone().or(model.family.take());
        model.rank = self.rank.unwrap_or(model.rank);
    }
}

/// A negative price or a NaN would keep every cost limit from ever binding.
fn price<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(price) if !price.is_finite() || price < 0.0 => {
            Err(D::Error::custom("a price is a number of dollars, zero or more"))
        }
        price => Ok(price),
    }
}
