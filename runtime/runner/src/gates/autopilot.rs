//! Has a model answer a gate.

use std::time::Duration;

use dip_engine::{Actor, Answer, Progress, Question, Reply, Return, find_object};
use dip_history::Options;
use dip_ir::HumanMode;
use dip_llm::{Client, ErrorClass, Message, Request, Target};

use crate::Job;
use crate::handlers::agent;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

/// With no `--provider`, the first of these that has a key answers.
const MODELS: [(&str, &str); 3] =
    [("anthropic", "claude-sonnet-4-6"), ("openai", "gpt-5.2"), ("gemini", "gemini-2.5-pro")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persona {
    Lax,
    Mid,
    Hard,
    Mentor,
}

#[derive(Default)]
struct Decision {
    choice: String,
    reasoning: String,
}

pub fn target(options: &Options, client: &Client) -> Target {
    let usable = MODELS.iter().find(|(provider, _)| match &options.provider {
        Some(chosen) => chosen == provider,
        None => client.settings().check(provider).is_ok(),
    });
    agent::target(usable.map(|it| it.0), usable.map(|it| it.1), options, client)
}

pub async fn ask(job: &Job, question: &Question, persona: Persona) -> Result<Return, String> {
    match answer(job, question, persona).await {
        Ok(answer) => question.outcome(&answer, Actor::Autopilot).map(Return::Done),
        Err(error) if error.class == ErrorClass::Billing => {
            Ok(Return::NotReady(dip_engine::Obstacle::Credit, error.message))
        }
        Err(error) => Err(format!("the autopilot gave no answer: {error}")),
    }
}

async fn answer(
    job: &Job,
    question: &Question,
    persona: Persona,
) -> Result<Answer, dip_llm::Error> {
    if question.mode == HumanMode::Interview {
        let mut replies = Vec::new();
        for item in &question.items {
            let text = format!("{}\n\n{}\n{}", question.text, item.text, item.context);
            let decision = decide(job, persona, &text, &item.options).await?;
            replies.push(match chosen(&decision.choice, &item.options) {
                Some(option) => {
                    Reply { answer: item.options[option].clone(), elaboration: decision.reasoning }
                }
                None => Reply { answer: decision.in_words(), ..Reply::default() },
            });
        }
        return Ok(Answer::Interview { replies, canceled: false });
    }

    let labels: Vec<String> = question.choices.iter().map(|choice| choice.label.clone()).collect();
    let decision = decide(job, persona, &question.text, &labels).await?;
    Ok(match (chosen(&decision.choice, &labels), decision.in_words()) {
        (Some(choice), _) => Answer::Text(question.choices[choice].key.to_string()),
        (None, words) if labels.is_empty() && !words.trim().is_empty() => Answer::Text(words),
        (None, _) => {
            job.warn(
                "the autopilot chose none of the options, so the default or the first is taken",
            );
            let default =
                question.default.clone().filter(|default| question.find(default).is_some());
            default.map_or_else(|| question.approval(), Answer::Text)
        }
    })
}

/// A reply that is not the JSON asked for is asked for once more, and then taken as it is.
async fn decide(
    job: &Job,
    persona: Persona,
    text: &str,
    options: &[String],
) -> Result<Decision, dip_llm::Error> {
    let offer = match options {
        [] => "There are no options. Give your answer as `reasoning`.".to_owned(),
        _ => format!("The options are:\n- {}", options.join("\n- ")),
    };
    let request = Request {
        target: target(&job.context.manifest.options, &job.context.client),
        system: format!(
            "You stand in for the person who answers the gates of an automated workflow. {} Reply with one JSON \
             object and nothing else: {{\"choice\": one option, exactly as written, \"reasoning\": why}}.",
            persona.attitude()
        ),
        messages: vec![Message::user(job.context.secrets.redact(format!("{text}\n\n{offer}")))],
        ..Request::default()
    };
    let mut said = String::new();
    for _ in 0..2 {
        said = call(job, &request).await?;
        if let Some(object) = find_object(&said) {
            let field =
                |name| object.get(name).and_then(|it| it.as_str()).unwrap_or_default().to_owned();
            return Ok(Decision { choice: field("choice"), reasoning: field("reasoning") });
        }
    }
    Ok(Decision { choice: said, ..Decision::default() })
}

async fn call(job: &Job, request: &Request) -> Result<String, dip_llm::Error> {
    let reply =
        tokio::time::timeout(REPLY_TIMEOUT, job.context.client.complete(request, &mut |_| {}))
            .await;
    let reply = reply.map_err(|_| {
        dip_llm::Error::new(ErrorClass::Transient, "no reply came within 30 seconds")
    })??;
    let text = job.context.secrets.redact(reply.text());
    job.record(Progress::Worked {
        session: String::new(),
        model: Some(reply.target.to_string()),
        spend: agent::spend(reply.usage, reply.cost_usd.unwrap_or_default()),
        detail: serde_json::json!({ "type": "autopilot", "reply": text }),
    })
    .await;
    Ok(text)
}

/// The option that the text is, or else the longest that it has in it as whole words.
fn chosen(text: &str, options: &[String]) -> Option<usize> {
    let words = |text: &str| {
        format!(" {} ", text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ").trim())
    };
    let exact =
        options.iter().position(|option| option.to_lowercase() == text.trim().to_lowercase());
    let contained = (0..options.len()).filter(|&at| words(text).contains(&words(&options[at])));
    exact.or_else(|| contained.max_by_key(|&at| options[at].len()))
}

impl Decision {
    fn in_words(&self) -> String {
        if self.reasoning.is_empty() { self.choice.clone() } else { self.reasoning.clone() }
    }
}

impl Persona {
    fn attitude(self) -> &'static str {
        match self {
            Self::Lax => "Keep the work moving: approve unless something is plainly broken.",
            Self::Mid => {
                "Judge as a sensible colleague would: approve sound work, and send back real gaps."
            }
            Self::Hard => "Hold a high bar: approve only what is complete and shown to work.",
            Self::Mentor => {
                "Approve what can go forward, and say in detail how it could be better."
            }
        }
    }
}
