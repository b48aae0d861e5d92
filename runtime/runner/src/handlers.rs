//! The handlers that do a node's work, and the registry in which any of them can be replaced.

pub mod agent;
mod tool;
mod worktrees;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use dip_engine::{Detail, Input, Notice, NoticeKind, Progress, Return, Task, Work};
use dip_exec::CancellationToken;
use dip_ir::NodeKind;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};

use crate::driver::Message;
use crate::gates::Gates;
use crate::{NodeError, RunContext};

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
    pub past: Vec<Detail>,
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
        self.notice(NoticeKind::Warning, message);
    }

    pub fn notice(&self, kind: NoticeKind, message: impl Into<String>) {
        let notice = Notice { kind, message: self.context.secrets.redact(message) };
        let _ = self.sender.send((
            Input::Progress { task: self.task.id, progress: Progress::Notice(notice) },
            None,
        ));
    }

    /// Where the task works: the run's directory, or its branch's worktree, which is made when first needed.
    pub async fn directory(&self) -> Result<PathBuf, dip_workspace::Error> {
        worktrees::directory(self).await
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

    /// In any workflow of the run. A namesake that is not replaced meets its trouble only when it runs.
    pub(crate) fn replaces_one_named(&self, name: &str) -> bool {
        self.by_node.keys().any(|scoped| scoped.rsplit('/').next() == Some(name))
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
                Work::Seal(branches) => Ok(worktrees::seal(job, branches).await?),
                Work::Merge(branches) => Ok(worktrees::merge(job, branches).await?),
                Work::Assumed => Err(NodeError::Assumed),
            }
        };
        work.map(|result| result.unwrap_or_else(|error| Return::Fatal(error.to_string()))).boxed()
    }
}
