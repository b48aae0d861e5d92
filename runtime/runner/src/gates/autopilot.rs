//! Has a model answer a gate.

mod call;

use dip_engine::{Actor, Answer, Question, Reply, Return, find_object};
use dip_history::{Options, Persona};
use dip_ir::HumanMode;
use dip_llm::{Client, Message, Request, Target};

use self::call::call;
use crate::handlers::agent;
use crate::{Job, NodeError};

const REMINDER: &str = "\n\nYour last reply could not be used. Send only the JSON object, and copy the option letter for letter.";

/// With no `--provider`, the first of these that has a key answers.
const MODELS: [(&str, &str); 3] = [
    ("anthropic", "claude-sonnet-4-6"),
    ("openai", "gpt-5.2"),
    ("gemini", "gemini-3.1-pro-preview"),
];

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

pub async fn ask(job: &Job, question: &Question, persona: Persona) -> Result<Return, NodeError> {
    match answer(job, question, persona).await {
        Ok(Some(answer)) => Ok(Return::Done(question.outcome(&answer, Actor::Autopilot)?)),
        // Not even the default is taken, since the model may have been refusing just that.
        Ok(None) => Ok(super::unanswered(job, "the autopilot chose none of the options")),
        Err(error) => Ok(match agent::obstacle(error.class) {
            Some(obstacle) => Return::NotReady(obstacle, error.message),
            None => super::unanswered(job, &format!("the autopilot gave no answer ({error})")),
        }),
    }
}

async fn answer(
    job: &Job,
    question: &Question,
    persona: Persona,
) -> Result<Option<Answer>, dip_llm::Error> {
    if question.mode == HumanMode::Interview {
        let mut replies = Vec::new();
        for item in &question.items {
            let text = format!("{}\n\n{}\n{}", question.text, item.text, item.context);
            let read = |decision: Decision| {
                let mut options = item.options.iter();
                match options.find(|it| it.to_lowercase() == decision.choice.to_lowercase()) {
                    Some(it) => Some(Reply { answer: it.clone(), elaboration: decision.reasoning }),
                    // Its options are only suggestions.
                    None => decision.in_words().map(|answer| Reply { answer, ..Reply::default() }),
                }
            };
            let Some(reply) = decide(job, persona, &text, &item.options, read).await? else {
                return Ok(None);
            };
            replies.push(reply);
        }
        return Ok(Some(Answer::Interview { replies, canceled: false }));
    }

    let labels: Vec<String> = question.choices.iter().map(|choice| choice.label.clone()).collect();
    let read = |decision: Decision| match labels.is_empty() {
        true => decision.in_words(),
        false => question.option(&decision.choice).map(|choice| choice.key.to_string()),
    };
    Ok(decide(job, persona, &question.text, &labels, read).await?.map(Answer::Text))
}

/// A reply that `read` cannot use is asked for once more.
async fn decide<T>(
    job: &Job,
    persona: Persona,
    text: &str,
    options: &[String],
    read: impl Fn(Decision) -> Option<T>,
) -> Result<Option<T>, dip_llm::Error> {
    let offer = match options {
        [] => "There are no options. Give your answer as `reasoning`.".to_owned(),
        _ => format!("The options are:\n- {}", options.join("\n- ")),
    };
    for reminder in ["", REMINDER] {
        let text = job.context.secrets.redact(format!("{text}\n\n{offer}{reminder}"));
        let request = Request {
            target: target(&job.context.manifest.options, &job.context.client),
            system: format!(
                "You stand in for the person who answers the gates of an automated workflow. {} Reply with one \
                 JSON object and nothing else: {{\"choice\": one option, exactly as written, \"reasoning\": why}}.",
                attitude(persona)
            ),
            messages: vec![Message::user(text)],
            cost_limit: job.task.cost_limit,
            ..Request::default()
        };
        if let Some(answer) = read(Decision::of(call(job, &request).await?)) {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}

impl Decision {
    /// A reply that is not JSON is all choice.
    fn of(reply: String) -> Self {
        let Some(object) = find_object(&reply) else {
            return Self { choice: reply.trim().to_owned(), reasoning: String::new() };
        };
        let field = |name| object.get(name).and_then(|it| it.as_str()).unwrap_or_default().trim();
        Self { choice: field("choice").to_owned(), reasoning: field("reasoning").to_owned() }
    }

    fn in_words(self) -> Option<String> {
        [self.reasoning, self.choice].into_iter().find(|words| !words.is_empty())
    }
}

fn attitude(persona: Persona) -> &'static str {
    match persona {
        Persona::Lax => "Keep the work moving: approve unless something is plainly broken.",
        Persona::Mid => {
            "Judge as a sensible colleague would: approve sound work, and send back real gaps."
        }
        Persona::Hard => "Hold a high bar: approve only what is complete and shown to work.",
        Persona::Mentor => "Approve what can go forward, and say in detail how it could be better.",
    }
}
