//! The handlers that do a node's work, and the registry in which any of them can be replaced.

pub mod agent;
mod tool;
mod worktrees;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use dip_engine::{Input, Notice, Progress, Return, Task, Work};
use dip_exec::CancellationToken;
use dip_ir::NodeKind;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};

use crate::RunContext;
use crate::driver::Message;
use crate::gates::Gates;

pub trait Handler: Send + Sync {
    fn handle<'a>(&'a self, job: &'a Job) -> BoxFuture<'a, Return>;
}

/// A function is a handler that answers at once.
impl<F: Fn(&Task) -> Return + Send + Sync> Handler for F {
    fn handle<'a>(&'a self, job: &'a Job) -> BoxFuture<'a, Return> {
        async { self(&job.task) }.boxed()
    }
}

/// A task, with all that its handler may use.
pub struct Job {
    pub task: Task,
    /// The details that the task recorded before a resume.
    pub past: Vec<serde_json::Value>,
    pub cancel: CancellationToken,
    pub context: Arc<RunContext>,
    pub(crate) sender: mpsc::UnboundedSender<Message>,
}

impl Job {
    /// Returns once the progress is on disk. If it breached a budget, the job has by then been cancelled.
    pub async fn record(&self, progress: Progress) {
        let (waiter, stored) = oneshot::channel();
        let _ = self.sender.send((Input::Progress { task: self.task.id, progress }, Some(waiter)));
        let _ = stored.await;
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.notice("warning", message);
    }

    pub fn notice(&self, kind: &str, message: impl Into<String>) {
        let notice =
            Notice { kind: kind.to_owned(), message: self.context.secrets.redact(message) };
        let _ = self.sender.send((
            Input::Progress { task: self.task.id, progress: Progress::Notice(notice) },
            None,
        ));
    }

    /// Where the task works: the run's directory, or its branch's worktree, which is made when first needed.
    pub async fn directory(&self) -> Result<PathBuf, String> {
        worktrees::directory(self).await.map_err(|error| error.to_string())
    }
}

#[derive(Clone, Default)]
pub struct Registry {
    by_kind: BTreeMap<NodeKind, Arc<dyn Handler>>,
    by_node: BTreeMap<String, Arc<dyn Handler>>,
    real: Option<Arc<dyn Handler>>,
}

impl Registry {
    pub fn with_kind(mut self, kind: NodeKind, handler: impl Handler + 'static) -> Self {
        self.by_kind.insert(kind, Arc::new(handler));
        self
    }

    /// `node` is scoped, as in `Child/Node`.
    pub fn with_node(mut self, node: &str, handler: impl Handler + 'static) -> Self {
        self.by_node.insert(node.to_owned(), Arc::new(handler));
        self
    }

    pub(crate) fn replaces(&self, kind: NodeKind) -> bool {
        self.by_kind.contains_key(&kind)
    }

    pub(crate) fn over_real_handlers(self, gates: Gates) -> Self {
        Self { real: Some(Arc::new(Real { gates })), ..self }
    }

    pub(crate) fn handler_for(&self, task: &Task) -> Option<Arc<dyn Handler>> {
        self.by_node
            .get(&*task.node)
            .or(self.by_kind.get(&task.kind))
            .or(self.real.as_ref())
            .cloned()
    }
}

struct Real {
    gates: Gates,
}

impl Handler for Real {
    fn handle<'a>(&'a self, job: &'a Job) -> BoxFuture<'a, Return> {
        let work = async {
            match &job.task.work {
                Work::Tool(work) => Ok(job.with_fingerprint(tool::run(job, work).await?).await),
                Work::Agent(work) => Ok(job.with_fingerprint(agent::run(job, work).await?).await),
                Work::Ask(question) => self.gates.ask(job, question).await,
                Work::Seal(branches) => {
                    worktrees::seal(job, branches).await.map_err(|it| it.to_string())
                }
                Work::Merge(branches) => {
                    worktrees::merge(job, branches).await.map_err(|it| it.to_string())
                }
                Work::Assumed => Err("only a simulation can assume what it returns".to_owned()),
            }
        };
        work.map(|result| result.unwrap_or_else(Return::Fatal)).boxed()
    }
}
