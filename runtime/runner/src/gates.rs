//! Gets a human node its answer.

mod autopilot;
mod webhook;

use dip_engine::{Actor, Answer, Progress, Question, Return};
use dip_history::Options;
use dip_ir::{Action, HumanMode, Program};
use dip_llm::Client;

use crate::{Error, Job};
pub use autopilot::Persona;
pub use webhook::Webhook;

#[derive(Clone, Default)]
pub enum Answerer {
    /// Through the run's [`crate::Control`].
    #[default]
    People,
    AutoApprove,
    Autopilot(Persona),
    Webhook(Webhook),
}

/// An [`Answerer`] that is ready to be asked.
pub enum Gates {
    People,
    AutoApprove,
    Autopilot(Persona),
    Webhook(webhook::Listening),
}

impl Answerer {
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

    pub(crate) async fn open(&self) -> Result<Gates, Error> {
        Ok(match self {
            Self::People => Gates::People,
            Self::AutoApprove => Gates::AutoApprove,
            Self::Autopilot(persona) => Gates::Autopilot(*persona),
            Self::Webhook(webhook) => {
                Gates::Webhook(webhook.clone().open().await.map_err(Error::Refused)?)
            }
        })
    }
}

impl Gates {
    pub async fn ask(&self, job: &Job, question: &Question) -> Result<Return, String> {
        if job.past.is_empty() {
            let detail = serde_json::json!({ "type": "asked", "question": question });
            job.record(Progress::Worked {
                session: String::new(),
                model: None,
                spend: Default::default(),
                detail,
            })
            .await;
        }
        let answered = async {
            match self {
                Self::People => {
                    job.context.control.ask(&job.task, question).await.map(Return::Done)
                }
                Self::AutoApprove => {
                    question.outcome(&question.approval(), Actor::Autopilot).map(Return::Done)
                }
                Self::Autopilot(persona) => autopilot::ask(job, question, *persona).await,
                Self::Webhook(webhook) => webhook.ask(job, question).await.map(Return::Done),
            }
        };
        tokio::select! {
            biased;
            result = answered => result,
            () = job.cancel.cancelled() => Ok(Return::Cancelled),
            () = tokio::time::sleep(question.timeout.unwrap_or_default()), if question.timeout.is_some() => {
                question.outcome(&Answer::TimedOut, Actor::Unknown).map(Return::Done)
            }
        }
    }
}
