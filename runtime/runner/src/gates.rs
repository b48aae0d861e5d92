//! Gets a human node its answer.

mod autopilot;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use dip_engine::{
    Actor, Answer, BadAnswer, Detail, Id, Millis, Obstacle, Outcome, Progress, Question, Return,
};
use dip_history::{Options, Persona, StandIn, now};
use dip_ir::{Action, HumanMode, Program};
use dip_llm::Client;
use futures_util::future::{BoxFuture, OptionFuture};
use tokio::sync::oneshot;

use crate::{Error, Job, NodeError};
pub use webhook::Webhook;

/// A gate that a default or a pipe answers within this time has not waited for a person.
const AT_ONCE: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub enum Answerer {
    /// Through the run's [`crate::Control`].
    #[default]
    People,
    AutoApprove,
    Autopilot(Persona),
    Webhook(Webhook),
    /// See [`Answerer::own`].
    Own(Actor, Ask),
}

type Ask = Arc<dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync>;

/// An [`Answerer`] that is ready to be asked.
pub struct Gates {
    asked: Asked,
    /// What a person has answered to the gate that the run was parked at.
    given: Option<(Id, Answer)>,
}

enum Asked {
    People,
    AutoApprove,
    Autopilot(Persona),
    Webhook(webhook::Listening),
    Own(Actor, Ask),
}

impl Answerer {
    /// The one that a stored run has. A webhook's address is not stored, so people take its place.
    pub fn of(stand_in: Option<StandIn>) -> Self {
        match stand_in {
            Some(StandIn::AutoApprove) => Self::AutoApprove,
            Some(StandIn::Autopilot(persona)) => Self::Autopilot(persona),
            Some(StandIn::Webhook) | None => Self::People,
        }
    }

    /// Has this function answer every gate, in the name of `actor`.
    pub fn own<F>(actor: Actor, ask: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        Self::Own(actor, Arc::new(move |question| Box::pin(ask(question))))
    }

    pub(crate) fn problems(
        &self,
        program: &Program,
        options: &Options,
        client: &Client,
    ) -> Vec<String> {
        let nodes =
            program.with_descendants().into_iter().flat_map(|program| &program.workflow.nodes);
        let mut gates = nodes.filter_map(|node| match &node.action {
            Action::Human(human) => Some((&node.name, human.mode)),
            _ => None,
        });
        match self {
            Self::Autopilot(_) if gates.next().is_some() => {
                let usable = client.settings().check(&autopilot::target(options, client).provider);
                usable
                    .err()
                    .map(|error| format!("`--autopilot` needs a model, but {error}"))
                    .into_iter()
                    .collect()
            }
            Self::Webhook(_) => {
                let interviews = gates.filter(|(_, mode)| *mode == HumanMode::Interview);
                interviews
                    .map(|(name, _)| {
                        format!("`{name}` is an interview, which a webhook cannot answer")
                    })
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn secret(&self) -> Option<&String> {
        if let Self::Webhook(webhook) = self { webhook.authorization.as_ref() } else { None }
    }

    pub(crate) async fn open(&self, given: Option<(Id, Answer)>) -> Result<Gates, Error> {
        let asked = match self {
            Self::People => Asked::People,
            Self::Own(actor, ask) => Asked::Own(*actor, ask.clone()),
            Self::AutoApprove => Asked::AutoApprove,
            Self::Autopilot(persona) => Asked::Autopilot(*persona),
            Self::Webhook(webhook) => Asked::Webhook(webhook.clone().open().await?),
        };
        Ok(Gates { asked, given })
    }
}

impl Gates {
    pub async fn ask(&self, job: &Job, question: &Question) -> Result<Return, NodeError> {
        let question = &Question { deadline: deadline(job, question), ..question.clone() };
        // Before its record, so that whoever reads of the gate in the journal can answer it.
        let replied = matches!(self.asked, Asked::People)
            .then(|| job.context.control.open(&job.task, question));
        note(job, Detail::Asked { question: question.clone().into() }).await;
        let left = question.deadline.map(|deadline| deadline.saturating_sub(now()));
        let timed_out = || done(question, &Answer::TimedOut, Actor::Unknown);
        let result = match &self.given {
            Some((task, answer)) if *task == job.task.id => done(question, answer, Actor::Human),
            _ if left == Some(0) => timed_out(),
            _ => tokio::select! {
                biased;
                result = self.answer(job, question, replied) => result,
                () = job.cancel.cancelled() => Ok(Return::Cancelled),
                () = tokio::time::sleep(Duration::from_millis(left.unwrap_or_default())), if left.is_some() => timed_out(),
            },
        };
        if let Ok(Return::NotReady(Obstacle::Answer, _)) = result {
            note(job, Detail::Parked { deadline: question.deadline }).await;
        }
        result
    }

    async fn answer(
        &self,
        job: &Job,
        question: &Question,
        replied: Option<oneshot::Receiver<Outcome>>,
    ) -> Result<Return, NodeError> {
        match &self.asked {
            Asked::People => {
                job.context.control.announce(job.task.id);
                let tell = async {
                    tokio::time::sleep(AT_ONCE).await;
                    job.context.events.waits(job.task.id, &job.task.node, question);
                    std::future::pending().await
                };
                let outcome = tokio::select! {
                    replied = OptionFuture::from(replied) => replied.and_then(Result::ok),
                    never = tell => never,
                };
                Ok(outcome.map_or_else(|| unanswered(job, "there is nobody to ask"), Return::Done))
            }
            Asked::AutoApprove => done(question, &question.approval(), Actor::Autopilot),
            Asked::Autopilot(persona) => autopilot::ask(job, question, *persona).await,
            Asked::Webhook(webhook) => webhook.ask(job, question).await,
            Asked::Own(actor, ask) => {
                match question.outcome(&ask(question.clone()).await, *actor) {
                    Err(BadAnswer::Nobody) => Ok(unanswered(job, "its answerer had none")),
                    outcome => Ok(Return::Done(outcome?)),
                }
            }
        }
    }
}

/// A parked gate's time runs on. One that was interrupted could not be answered meanwhile, and begins again.
fn deadline(job: &Job, question: &Question) -> Option<Millis> {
    let timeout = question.timeout?.as_millis().try_into().unwrap_or(Millis::MAX);
    match job.past.last() {
        Some(Detail::Parked { deadline: Some(deadline) }) => Some(*deadline),
        _ => Some(now().saturating_add(timeout)),
    }
}

fn done(question: &Question, answer: &Answer, actor: Actor) -> Result<Return, NodeError> {
    Ok(Return::Done(question.outcome(answer, actor)?))
}

fn unanswered(job: &Job, why: &str) -> Return {
    Return::NotReady(Obstacle::Answer, format!("`{}` waits for an answer, as {why}", job.task.node))
}

async fn note(job: &Job, detail: Detail) {
    let (session, spend) = Default::default();
    job.record(Progress::Worked { session, model: None, spend, detail }).await;
}
