//! Reads a file of items, and checks each against the workflow.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use dip_check::{Compiled, ReadError, Source};
use dip_engine::{Plan, refusals};
use dip_exec::Secrets;
use dip_history::batch::{BadLine, BadLines, Item, parse};

use super::BatchError;
use super::values::with_absolute_paths;
use crate::run::elsewhere::is_secret;
use crate::secret_params::SecretParams;
use crate::{Check, Error, Launch, Supplied, inputs, preflight};

const MAX_BYTES: usize = 64 << 20;

/// There is at least one, and the paths of their `file` inputs are absolute. It needs no git and no key.
///
/// `each` has the values that an item need not give.
pub fn read_items(
    file: &Path,
    compiled: &Compiled,
    directory: &Path,
    each: &Launch,
) -> Result<Vec<Item>, Error> {
    read_with(file, compiled, directory, each, &compiled.program.workflow.inputs)
}

/// As [`read_items`], for another machine, which has the secrets and the files that inputs have as defaults.
pub fn read_items_to_send(
    file: &Path,
    compiled: &Compiled,
    directory: &Path,
    each: &Launch,
) -> Result<Vec<Item>, Error> {
    let mut ours = compiled.program.workflow.inputs.clone();
    ours.retain(|input| input.required && !is_secret(input));
    read_with(file, compiled, directory, each, &ours)
}

fn read_with(
    file: &Path,
    compiled: &Compiled,
    directory: &Path,
    each: &Launch,
    checked: &[dip_ir::Input],
) -> Result<Vec<Item>, Error> {
    let (program, plan) = (&compiled.program, Plan::new(compiled.program.clone()));
    Error::unless_empty(Check::Params.found(preflight::params(program, &each.params)))?;
    let refused = |params: &BTreeMap<_, _>| {
        let secrets = Secrets::of(&each.environment).with(SecretParams::of(params).values());
        let found = refusals(&plan, params, |own| each.options.command_lists(own));
        BTreeSet::from_iter(found.iter().map(|refusal| secrets.redact(refusal.to_string())))
    };
    let declared = &program.workflow.inputs;

    let (mut items, mut lines) = parse(&text_of(file)?);
    for item in &mut items {
        let mut problems = Check::Params.found(preflight::params(program, &item.params));
        let unknown =
            item.inputs.keys().filter(|name| !declared.iter().any(|it| it.name == **name));
        let unknown = unknown.map(|name| format!("the workflow has no input `{name}`"));
        problems.extend(Check::Inputs.found(unknown));

        let own = item.inputs.iter().map(|(name, it)| (name.clone(), Supplied::Text(it.clone())));
        let supplied = each.inputs.clone().into_iter().chain(own).collect();
        inputs::bind(checked, &supplied, &BTreeMap::new(), None, directory, &mut problems);
        with_absolute_paths(&mut item.inputs, &program.workflow);

        // Without params of its own, an item is refused only for what the workflow is.
        if !item.params.is_empty() {
            let params = each.params.clone().into_iter().chain(item.params.clone()).collect();
            problems.extend(Check::Nodes.found(refused(&params)));
        }
        lines.extend(
            problems.into_iter().map(|it| BadLine { line: item.line, problem: it.message }),
        );
    }
    if items.iter().any(|item| item.params.is_empty()) {
        Error::unless_empty(Check::Nodes.found(refused(&each.params)))?;
    }
    if lines.is_empty() && !items.is_empty() {
        return Ok(items);
    }
    lines.sort_by_key(|bad| bad.line);
    Err(BatchError::from(BadLines { file: file.to_owned(), lines }).into())
}

pub(super) fn text_of(file: &Path) -> Result<String, BatchError> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(file)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        match bytes.len() {
            ..=MAX_BYTES => Ok(Source::decode(file, &bytes)?.text),
            _ => Err(ReadError::TooLarge(MAX_BYTES)),
        }
    };
    read().map_err(|error| BatchError::Unreadable(file.to_owned(), error))
}
