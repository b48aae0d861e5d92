//! What a tool is, and what it is given to work with.

use std::marker::PhantomData;
use std::sync::Arc;

use dip_exec::CancellationToken;
use dip_llm::{Image, ResponseFormat, Target, ToolDefinition};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::commands::Commands;
use super::workspace::Workspace;
use super::{ToolError, arguments};
use crate::Config;

pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    fn definition(&self) -> ToolDefinition;

    fn effect(&self) -> Effect;

    /// Whether its work is done by children, whose records let an interrupted call go on.
    fn delegates(&self) -> bool {
        false
    }

    fn call<'a>(&'a self, input: Value, context: &'a Context<'a>) -> BoxFuture<'a, Answer>;
}

/// The most that a call can do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It reads the project's files, and nothing else.
    Reads,
    /// It changes nothing, but talks to someone outside.
    Talks,
    /// It might change anything.
    Runs,
    /// Its purpose is to change files.
    Edits,
}

impl Effect {
    pub fn may_change(self) -> bool {
        self >= Self::Runs
    }
}

pub type Answer = Result<Output, ToolError>;

#[derive(Clone, Default)]
pub struct Output {
    pub text: String,
    pub images: Vec<Image>,
    pub exit_code: Option<i32>,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

pub struct Context<'a> {
    pub config: &'a Config,
    pub workspace: &'a Arc<Workspace>,
    pub commands: &'a Commands,
    pub caller: &'a dyn Caller,
    pub cancel: &'a CancellationToken,
}

impl Context<'_> {
    /// Works on files without holding up the runtime.
    pub async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workspace) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let workspace = Arc::clone(self.workspace);
        tokio::task::spawn_blocking(move || work(&workspace)).await?
    }
}

/// The session that made a call.
pub trait Caller: Sync {
    fn show_status(&self, status: String);

    fn warn(&self, message: String);

    /// Runs a child to its end, for its response. A call that goes on after an interruption must ask
    /// for the same children in the same order.
    fn delegate(&self, task: Task) -> BoxFuture<'_, Result<String, ToolError>>;
}

/// The work of a child, which shares its parent's limits.
#[derive(Default)]
pub struct Task {
    pub prompt: String,
    pub system_prompt: String,
    pub max_turns: Option<u32>,
    /// A model that only writes an answer. Without one, the child has its parent's model and tools.
    pub writer: Option<Target>,
    pub format: ResponseFormat,
}

/// A built-in tool, as the type of its arguments. Its doc comments are what the model reads.
pub trait Builtin: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const EFFECT: Effect;
    const DELEGATES: bool = false;

    fn is_offered(_: &Config) -> bool {
        true
    }

    fn run(self, context: &Context<'_>) -> impl Future<Output = Answer> + Send;
}

/// Makes a [`Tool`] of a [`Builtin`].
pub struct Typed<T>(PhantomData<fn() -> T>);

impl<T> Typed<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T: Builtin> Tool for Typed<T> {
    fn name(&self) -> &str {
        T::NAME
    }

    fn definition(&self) -> ToolDefinition {
        arguments::definition::<T>(T::NAME)
    }

    fn effect(&self) -> Effect {
        T::EFFECT
    }

    fn delegates(&self) -> bool {
        T::DELEGATES
    }

    fn call<'a>(&'a self, input: Value, context: &'a Context<'a>) -> BoxFuture<'a, Answer> {
        Box::pin(async move {
            let call = serde_json::from_value::<T>(input);
            call.map_err(|error| ToolError::Arguments(T::NAME.into(), error))?.run(context).await
        })
    }
}
