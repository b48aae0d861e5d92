//! The keys and values that a frame's nodes share.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use dip_ir::keys::{GOAL, WORKFLOW_DIR};
use dip_ir::{Namespace, Reference, Template, Text};
use serde::{Deserialize, Serialize};

use crate::{Map, Plan, Setup};

#[derive(Clone, Debug, Default)]
pub struct Context {
    /// `graph.*` and `inputs.*`, which no node can write and no child hands back.
    pub(super) fixed: Arc<BTreeMap<String, Fixed>>,
    values: Map<Text, Text>,
    written: Map<Text, ()>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fixed {
    pub value: Text,
    pub trust: Trust,
}

/// What a command may do with a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// Written by the workflow's author or its operator, and pasted in as shell text.
    Code,
    /// From a model, a command, a person or an input. It reaches the shell only as data.
    #[serde(alias = "unsafe")]
    Data,
}

impl Context {
    /// As it is before any node has run.
    pub(crate) fn at_start(
        plan: &Plan,
        arguments: impl IntoIterator<Item = (String, Fixed)>,
    ) -> Self {
        Self { fixed: fixed(plan, arguments), ..Self::default() }
    }

    pub fn get(&self, key: &str) -> Option<&Text> {
        self.fixed.get(key).map(|fixed| &fixed.value).or_else(|| self.values.get(key))
    }

    /// An unset key reads as empty.
    pub fn read(&self, key: &str) -> &str {
        self.get(key).map_or("", |value| value)
    }

    pub fn is_fixed(&self, key: &str) -> bool {
        self.fixed.contains_key(key)
    }

    /// The params and inputs, in order.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&String, &Text)> {
        let given = self
            .fixed
            .iter()
            .filter(|(key, _)| key.starts_with("graph.params.") || key.starts_with("inputs."));
        given.map(|(key, fixed)| (key, &fixed.value))
    }

    /// Every key, in order.
    pub fn entries(&self) -> BTreeMap<&str, &Text> {
        let values = self.values.iter().map(|(key, value)| (&**key, value));
        values.chain(self.fixed.iter().map(|(key, it)| (key.as_str(), &it.value))).collect()
    }

    /// What this frame's own nodes wrote, in no order.
    pub fn written(&self) -> impl Iterator<Item = (Text, Text)> {
        self.written.keys().map(|key| (key.clone(), self.values[key].clone()))
    }

    /// The value, if one of this frame's own nodes wrote it.
    pub fn own(&self, key: &str) -> Option<&Text> {
        self.values.get(key).filter(|_| self.written.contains_key(key))
    }

    pub fn expand(&self, template: &Template) -> String {
        template.expand(|reference| self.value_of(reference).map(Cow::Borrowed)).into_owned()
    }

    /// `None` for an unset `$name`, which stays as written.
    pub(crate) fn value_of(&self, reference: &Reference) -> Option<&str> {
        let is_bare = reference.namespace == Namespace::Bare;
        (!is_bare || self.get(&reference.key).is_some()).then(|| self.read(&reference.key))
    }

    pub(crate) fn trust(&self, key: &str) -> Trust {
        match self.fixed.get(key) {
            Some(fixed) => fixed.trust,
            None if key.starts_with("graph.") && !self.values.contains_key(key) => Trust::Code,
            None => Trust::Data,
        }
    }

    pub(crate) fn write(&mut self, key: Text, value: Text) {
        self.written.insert_mut(key.clone(), ());
        self.values.insert_mut(key, value);
    }

    /// Sets a key that is nobody's result, so is neither scoped nor handed back.
    pub(super) fn put(&mut self, key: &str, value: &str) {
        if self.values.get(key).is_none_or(|old| **old != *value) {
            self.values.insert_mut(key.into(), value.into());
        }
    }

    pub(super) fn seed(&mut self, values: &BTreeMap<String, String>) {
        values.iter().for_each(|(key, value)| self.put(key, value));
    }

    pub(super) fn copy(&self) -> Self {
        Self { written: Map::default(), ..self.clone() }
    }
}

pub fn fixed(
    plan: &Plan,
    arguments: impl IntoIterator<Item = (String, Fixed)>,
) -> Arc<BTreeMap<String, Fixed>> {
    let workflow = plan.workflow();
    let directory = plan.program.directory.iter().map(|it| (WORKFLOW_DIR.to_owned(), it));
    let vars = workflow.vars.iter().map(|(name, value)| (format!("graph.params.{name}"), value));
    let own = [(GOAL.to_owned(), &workflow.goal)].into_iter().chain(directory).chain(vars);
    Arc::new(trusted(own, Trust::Code).chain(arguments).collect())
}

pub fn arguments_of(setup: &Setup) -> impl Iterator<Item = (String, Fixed)> {
    let params = setup.params.iter().map(|(name, value)| (format!("graph.params.{name}"), value));
    let inputs = setup.inputs.iter().map(|(name, value)| (format!("inputs.{name}"), value));
    trusted(params, Trust::Code).chain(trusted(inputs, Trust::Data))
}

fn trusted<'v>(
    values: impl Iterator<Item = (String, &'v String)>,
    trust: Trust,
) -> impl Iterator<Item = (String, Fixed)> {
    values.map(move |(key, value)| (key, Fixed { value: value.as_str().into(), trust }))
}
