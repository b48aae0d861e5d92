//! What a human node asks, and the outcome of each answer.

use std::time::Duration;

use dip_ir::keys::{HUMAN_RESPONSE, INTERVIEW_ANSWERS, LAST_RESPONSE};
use dip_ir::{Edge, Human, HumanMode, Template, Text, TimeoutAction, Workflow};
use serde::{Deserialize, Serialize};

use super::agent::prose;
use super::interview::{self, Item, Reply};
use crate::{Actor, Frame, Millis, NoticeKind, Outcome, Writes};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// The node's name, not scoped.
    pub name: Text,
    pub text: String,
    /// An interview with nothing to ask is `Freeform`.
    pub mode: HumanMode,
    /// For a freeform question, shortcuts.
    pub choices: Vec<Choice>,
    pub default: Option<String>,
    /// An interview's questions.
    pub items: Vec<Item>,
    pub timeout: Option<Duration>,
    /// When the timeout passes. Whoever asks the question sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Millis>,
    pub timeout_action: TimeoutAction,
    /// Set for an interview, even one that became freeform.
    pub answers_key: Option<String>,
    pub writes: Writes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    /// What the node prefers if this is chosen.
    pub key: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// A choice's label, key or number, or free text. Blank text takes the default.
    Text(String),
    /// One reply for each item, in order. Those not given are unanswered.
    Interview {
        replies: Vec<Reply>,
        canceled: bool,
    },
    TimedOut,
    /// There is nobody to ask, so only a default will do.
    Nobody,
}

/// What a preferred label must equal for the edge to be chosen.
pub fn edge_key<'w>(workflow: &'w Workflow, edge: &'w Edge) -> &'w Text {
    edge.choice.as_ref().or(edge.label.as_ref()).unwrap_or(&workflow[edge.to].name)
}

/// Why an answer will not do.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum BadAnswer {
    #[error("an answer is needed, as there is no default")]
    Empty,
    #[error("there is nobody to ask, and no default")]
    Nobody,
    #[error("this gate is not an interview")]
    NoInterview,
    #[error("`{given}` is not one of: {}", labels.join(", "))]
    NoChoice { given: String, labels: Vec<String> },
}

impl Question {
    pub(crate) fn new(frame: &Frame, human: &Human) -> Self {
        let (node, context) = (frame.current(), &frame.context);
        let previous = context.read(LAST_RESPONSE);
        let expand = |template: &Template| prose(frame, template, previous);
        let mut text =
            node.label.as_ref().map_or_else(|| format!("Human gate: {}", node.name), expand);
        text.extend(human.prompt.as_ref().map(|prompt| format!("\n\n{}", expand(prompt))));

        let answers_key = (human.mode == HumanMode::Interview)
            .then(|| human.answers_key.clone().unwrap_or_else(|| INTERVIEW_ANSWERS.to_owned()));
        let items = answers_key.as_ref().map_or_else(Vec::new, |answers_key| {
            let asked =
                context.read(human.questions_key.as_deref().unwrap_or("interview_questions"));
            interview::items(
                if asked.is_empty() { previous } else { asked },
                context.read(answers_key),
            )
        });
        if !previous.is_empty() && items.is_empty() {
            text += &format!("\n\n---\n{previous}");
        }
        let mode = if human.mode == HumanMode::Interview && items.is_empty() {
            HumanMode::Freeform
        } else {
            human.mode
        };
        Self {
            name: node.name.clone(),
            text,
            mode,
            choices: choices(frame, mode),
            default: human.default.clone(),
            items,
            timeout: human.timeout,
            deadline: None,
            timeout_action: human.timeout_action,
            writes: Writes(
                node.writes
                    .iter()
                    .filter(|key| Some(*key) != answers_key.as_ref())
                    .cloned()
                    .collect(),
            ),
            answers_key,
        }
    }

    /// The choice whose key or label the text is, in any case.
    pub fn option(&self, text: &str) -> Option<&Choice> {
        let lowered = text.trim().to_lowercase();
        let is_it = |it: &str| match it.is_ascii() {
            true => it.eq_ignore_ascii_case(&lowered),
            false => it.to_lowercase() == lowered,
        };
        let by_key = self.choices.iter().find(|choice| is_it(&choice.key));
        by_key.or_else(|| self.choices.iter().find(|choice| is_it(&choice.label)))
    }

    /// The choice that a person's text names. A number counts only where nothing but a choice will do.
    pub fn find(&self, text: &str) -> Option<&Choice> {
        let text = text.trim().to_lowercase();
        let is_named = |choice: &&Choice| {
            let label = choice.label.to_lowercase();
            match accelerator(&label) {
                Some((letter, rest)) => text == letter || text == rest,
                None => self.mode == HumanMode::YesNo && text == label[..1],
            }
        };
        let numbered = || match self.mode {
            HumanMode::YesNo | HumanMode::Choice => {
                self.choices.get(text.parse::<usize>().ok()?.checked_sub(1)?)
            }
            _ => None,
        };
        self.option(&text).or_else(|| self.choices.iter().find(is_named)).or_else(numbered)
    }

    /// What `--auto-approve` says.
    pub fn approval(&self) -> Answer {
        let first = self.choices.first().map(|choice| choice.key.to_string());
        match self.mode {
            HumanMode::Interview => Answer::Interview {
                replies: self.items.iter().map(Item::approval).collect(),
                canceled: false,
            },
            HumanMode::YesNo | HumanMode::Choice => Answer::Text(
                self.default
                    .clone()
                    .filter(|it| self.find(it).is_some())
                    .or(first)
                    .unwrap_or_default(),
            ),
            HumanMode::Freeform => Answer::Text(
                self.default.clone().or(first).unwrap_or_else(|| "auto-approved".to_owned()),
            ),
        }
    }

    pub fn outcome(&self, answer: &Answer, actor: Actor) -> Result<Outcome, BadAnswer> {
        let outcome = match answer {
            Answer::Text(text) if text.trim().is_empty() => {
                self.of_text(self.default.as_ref().ok_or(BadAnswer::Empty)?)?
            }
            Answer::Text(text) => self.of_text(text)?,
            Answer::Interview { replies, canceled } if self.mode == HumanMode::Interview => {
                interview::outcome(self, replies, *canceled)
            }
            Answer::Interview { .. } => return Err(BadAnswer::NoInterview),
            // Nobody chose the default, so it overrides no gate.
            Answer::TimedOut => return Ok(self.of_timeout()),
            Answer::Nobody => {
                let default = self.default.as_ref().filter(|_| self.mode != HumanMode::Interview);
                return self.of_text(default.ok_or(BadAnswer::Nobody)?);
            }
        };
        Ok(Outcome { actor, ..outcome })
    }

    pub(super) fn respond(&self, text: &str, outcome: &mut Outcome) {
        outcome.set(HUMAN_RESPONSE, text);
        outcome.set(format!("response.{}", self.name), text);
    }

    fn of_text(&self, text: &str) -> Result<Outcome, BadAnswer> {
        let chosen = self.find(text);
        let mut outcome =
            Outcome { label: chosen.map(|choice| choice.key.clone()), ..Outcome::default() };
        match (self.mode, chosen) {
            (HumanMode::Choice | HumanMode::YesNo, None) if !self.choices.is_empty() => {
                let labels = self.choices.iter().map(|choice| choice.label.clone()).collect();
                return Err(BadAnswer::NoChoice { given: text.trim().to_owned(), labels });
            }
            (HumanMode::YesNo, Some(choice)) if choice.label == "No" => {
                outcome.fail("the answer was No")
            }
            (HumanMode::Choice | HumanMode::YesNo, _) => {}
            (HumanMode::Freeform | HumanMode::Interview, _) => {
                self.respond(text, &mut outcome);
                if let Some(key) = &self.answers_key {
                    outcome.set(key.as_str(), text);
                }
                if chosen.is_none() && self.choices.len() > 1 {
                    outcome.notice(
                        NoticeKind::Warning,
                        "the answer names none of the edges, so guards and weights decide",
                    );
                }
            }
        }
        Ok(outcome)
    }

    fn of_timeout(&self) -> Outcome {
        let (mut outcome, response) = match (self.timeout_action, &self.default) {
            (TimeoutAction::Fail, _) => (Outcome::failed("nobody answered in time"), "timed out"),
            (_, None) => (Outcome::failed("nobody answered in time"), "timed out (no default)"),
            (_, Some(default)) => {
                let unlisted =
                    || Outcome { label: Some(default.as_str().into()), ..Outcome::default() };
                (self.of_text(default).unwrap_or_else(|_| unlisted()), default.as_str())
            }
        };
        self.respond(response, &mut outcome);
        outcome
    }
}

/// The letter and the rest of a label such as `[Y] Ready`, `Y) Ready` or `Y - Ready`.
fn accelerator(label: &str) -> Option<(&str, &str)> {
    let bracketed = label.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let (letter, rest) = bracketed.or(label.split_once(") ")).or(label.split_once(" - "))?;
    (letter.chars().count() == 1).then_some((letter, rest.trim()))
}

fn choices(frame: &Frame, mode: HumanMode) -> Vec<Choice> {
    let workflow = frame.plan.workflow();
    let edges =
        frame.plan.graph.edges_from(frame.node_id()).iter().map(|&index| &workflow.edges[index]);
    let choice = |edge: &Edge| {
        let label = edge.label.as_ref().or(edge.choice.as_ref()).unwrap_or(&workflow[edge.to].name);
        Choice {
            label: frame.context.expand(&Template::parse(label.clone())),
            key: edge_key(workflow, edge).clone(),
        }
    };
    match mode {
        HumanMode::Choice => edges.map(choice).collect(),
        HumanMode::Freeform => {
            edges.filter(|edge| edge.label.is_some() || edge.choice.is_some()).map(choice).collect()
        }
        HumanMode::YesNo => {
            ["Yes", "No"].map(|word| Choice { label: word.to_owned(), key: word.into() }).into()
        }
        HumanMode::Interview => Vec::new(),
    }
}
