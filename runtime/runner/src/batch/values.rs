//! The params and inputs of each item. The secret ones are held only in memory.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dip_history::batch::{BatchManifest, Item, Shared, StoredItem, Withheld, parse};
use dip_ir::{InputType, Workflow};

use super::items::text_of;
use super::{BatchError, member};
use crate::secret_params::SecretParams;
use crate::{Launch, Supplied};

/// The items as their file has them, secrets and all, by id.
pub struct Values(BTreeMap<String, Item>);

impl Values {
    pub fn of(items: Vec<Item>) -> Self {
        Self(items.into_iter().map(|item| (item.id.clone(), item)).collect())
    }

    /// A line that now says anything else is another item's, and so is its secret.
    pub fn recall(manifest: &BatchManifest, stored: &[StoredItem], workflow: &Workflow) -> Self {
        let has_secrets = stored.iter().any(|item| item.withheld != Withheld::default());
        // It may have been a pipe, and then its name means something else now.
        let can_be_read = has_secrets && manifest.items_file.is_file();
        let text = can_be_read.then(|| text_of(&manifest.items_file).ok()).flatten();
        let Self(mut found) = Self::of(parse(&text.unwrap_or_default()).0);
        let is_file = |name: &str| kind_of(workflow, name) == Some(InputType::File);
        let identity = |item: &Item| {
            let mut item = Item { line: 0, ..item.clone() };
            withhold_secrets(&mut item, workflow);
            item.inputs.retain(|name, _| !is_file(name));
            item
        };
        let same = stored.iter().filter_map(|StoredItem { item, .. }| {
            found.remove(&item.id).filter(|now| identity(now) == identity(item))
        });
        Self::of(same.collect())
    }

    /// A run that has begun has its own copy of its inputs, and takes only those that `each` gives anew.
    pub fn launch(
        &self,
        manifest: &BatchManifest,
        each: &Launch,
        stored: &StoredItem,
        has_begun: bool,
    ) -> Result<Launch, BatchError> {
        let (shared, item, whole) = (&manifest.shared, &stored.item, self.0.get(&stored.item.id));
        let secrets = |names: &[String], of: fn(&Item) -> &BTreeMap<String, String>| {
            let secret = |name: &String| match whole.and_then(|whole| of(whole).get(name)) {
                Some(value) => Ok((name.clone(), value.clone())),
                None => Err(BatchError::NotInFile {
                    item: item.id.clone(),
                    name: name.clone(),
                    file: manifest.items_file.clone(),
                }),
            };
            names.iter().map(secret).collect::<Result<Vec<_>, _>>()
        };
        let lacks = |flag, name: &String| BatchError::NotGiven {
            batch: manifest.id.clone(),
            flag,
            name: name.clone(),
        };
        let text = |(name, value)| (name, Supplied::Text(value));

        let mut params = shared.params.clone();
        params.extend(each.params.clone().into_iter().chain(item.params.clone()));
        params.extend(secrets(&stored.withheld.params, |whole| &whole.params)?);
        if let Some(name) = shared.withheld.params.iter().find(|it| !params.contains_key(*it)) {
            return Err(lacks("param", name));
        }

        let mut inputs = each.inputs.clone();
        inputs.retain(|name, _| {
            !item.inputs.contains_key(name) && !stored.withheld.inputs.contains(name)
        });
        if !has_begun {
            let files = shared.input_files.clone().into_iter();
            inputs.extend(files.map(|(name, path)| (name, Supplied::ContentOf(path))));
            inputs.extend(shared.inputs.clone().into_iter().chain(item.inputs.clone()).map(text));
            inputs.extend(
                secrets(&stored.withheld.inputs, |whole| &whole.inputs)?.into_iter().map(text),
            );
            if let Some(name) = shared.withheld.inputs.iter().find(|it| !inputs.contains_key(*it)) {
                return Err(lacks("input", name));
            }
        }
        Ok(Launch {
            id: Some(stored.run_id.clone()),
            member: Some(member(manifest, stored)),
            start: stored.start.clone(),
            worktree: true,
            pauses_quietly: true,
            options: manifest.options.clone(),
            budget: manifest.item_budget,
            inputs,
            params,
            answerer: each.answerer.clone(),
            registry: each.registry.clone(),
            environment: each.environment.clone(),
            providers: each.providers.clone(),
            ..Launch::default()
        })
    }
}

/// Takes out its `secret` inputs, and the params that are named like credentials.
pub fn withhold_secrets(item: &mut Item, workflow: &Workflow) -> Withheld {
    let is_secret = |name: &str| kind_of(workflow, name) == Some(InputType::Secret);
    let params = item.params.extract_if(.., |name, value| SecretParams::is_secret(name, value));
    let inputs = item.inputs.extract_if(.., |name, _| is_secret(name));
    Withheld {
        params: params.map(|(name, _)| name).collect(),
        inputs: inputs.map(|(name, _)| name).collect(),
    }
}

/// The values of `each` as they are stored, over those that were stored `earlier`.
pub fn shared_of(
    each: &Launch,
    workflow: &Workflow,
    earlier: Shared,
) -> Result<Shared, BatchError> {
    let (mut given, mut shared) =
        (Item { params: each.params.clone(), ..Item::default() }, earlier);
    shared.params.retain(|name, _| !each.params.contains_key(name));
    shared.withheld.params.retain(|name| !each.params.contains_key(name));
    shared.inputs.retain(|name, _| !each.inputs.contains_key(name));
    shared.input_files.retain(|name, _| !each.inputs.contains_key(name));
    shared.withheld.inputs.retain(|name| !each.inputs.contains_key(name));
    for (name, supplied) in &each.inputs {
        let path = match (supplied, kind_of(workflow, name)) {
            // It is ignored, and may be a secret under a wrong name.
            (_, None) => continue,
            (Supplied::Text(path), Some(InputType::File)) => PathBuf::from(path),
            (Supplied::ContentOf(path), _) => path.clone(),
            (Supplied::Text(text), _) => {
                given.inputs.insert(name.clone(), text.clone());
                continue;
            }
        };
        let real = path.canonicalize().ok().filter(|path| path.is_file());
        shared
            .input_files
            .insert(name.clone(), real.ok_or(BatchError::NotAFile(name.clone(), path))?);
    }
    let withheld = withhold_secrets(&mut given, workflow);
    shared.withheld.params.extend(withheld.params);
    shared.withheld.inputs.extend(withheld.inputs);
    shared.params.extend(given.params);
    shared.inputs.extend(given.inputs);
    Ok(shared)
}

/// The files that no worktree may get a copy of.
pub fn secret_files(
    manifest: &BatchManifest,
    items: &[StoredItem],
    workflow: &Workflow,
) -> Vec<PathBuf> {
    let inputs = manifest.shared.input_files.iter();
    let inputs = inputs.filter(|(name, _)| kind_of(workflow, name) == Some(InputType::Secret));
    let has_secrets = items.iter().any(|item| item.withheld != Withheld::default());
    let own = manifest.items_file.canonicalize().ok().filter(|_| has_secrets);
    inputs.map(|(_, path)| path.clone()).chain(own).collect()
}

/// So that a resume finds them from any directory.
pub fn with_absolute_paths(inputs: &mut BTreeMap<String, String>, workflow: &Workflow) {
    for (name, value) in inputs {
        if kind_of(workflow, name) == Some(InputType::File)
            && let Ok(path) = std::path::absolute(&*value)
        {
            *value = path.to_string_lossy().into_owned();
        }
    }
}

fn kind_of(workflow: &Workflow, name: &str) -> Option<InputType> {
    workflow.inputs.iter().find(|input| input.name == name)?.kind
}
