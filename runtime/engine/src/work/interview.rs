//! Interviews: questions found in an earlier node's text, and the record of their answers.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text::fenced_lines;
use crate::{Outcome, Question, find_object};

const MAX_ITEMS: usize = 100;
const ASKING_WORDS: [&str; 10] = [
    "describe", "explain", "list", "specify", "provide", "choose", "select", "confirm", "rate",
    "rank",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    pub id: String,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// In a question that is being asked, the reply from the last visit.
    #[serde(flatten)]
    pub reply: Reply,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub answer: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub elaboration: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Sheet {
    questions: Vec<Item>,
    incomplete: bool,
    canceled: bool,
}

impl Item {
    pub(super) fn approval(&self) -> Reply {
        let yes = self.options.iter().find(|option| option.eq_ignore_ascii_case("yes"));
        let answer = yes.or(self.options.first()).map_or("auto-approved", String::as_str);
        Reply { answer: answer.to_owned(), ..Reply::default() }
    }
}

pub fn items(asked: &str, earlier_answers: &str) -> Vec<Item> {
    let listed = sheet(asked).questions;
    let is_usable = (1..=MAX_ITEMS).contains(&listed.len())
        && listed.iter().all(|item| !item.text.trim().is_empty());
    let mut items = if is_usable { listed } else { in_markdown(asked) };
    let earlier = sheet(earlier_answers).questions;
    for (index, item) in items.iter_mut().enumerate() {
        item.id = format!("q{}", index + 1);
        item.options.retain(|option| !is_other(option));
        item.reply = earlier
            .iter()
            .find(|it| it.text == item.text)
            .map(|it| it.reply.clone())
            .unwrap_or_default();
    }
    items
}

pub fn outcome(question: &Question, replies: &[Reply], canceled: bool) -> Outcome {
    let replies = replies.iter().cloned().chain(std::iter::repeat(Reply::default()));
    let questions: Vec<Item> = question
        .items
        .iter()
        .zip(replies)
        .map(|(item, reply)| Item { reply, ..item.clone() })
        .collect();

    let mut outcome = Outcome::default();
    question.respond(&digest(&questions), &mut outcome);
    if canceled {
        outcome.fail("the interview was cancelled");
    } else {
        let named = questions
            .iter()
            .flat_map(|item| [item.id.clone(), snake_case(&item.text)].map(|name| (name, item)));
        let answers: Map<_, _> =
            named.map(|(name, item)| (name, item.reply.answer.as_str().into())).collect();
        question.writes.apply_object(&answers, &mut outcome);
    }
    let incomplete = questions.iter().any(|item| item.reply.answer.is_empty());
    if let Some(key) = &question.answers_key {
        outcome.set(
            key.as_str(),
            serde_json::json!(Sheet { questions, incomplete, canceled }).to_string(),
        );
    }
    outcome
}

fn sheet(text: &str) -> Sheet {
    find_object(text)
        .and_then(|object| serde_json::from_value(Value::Object(object)).ok())
        .unwrap_or_default()
}

fn in_markdown(text: &str) -> Vec<Item> {
    let lines = fenced_lines(text).filter(|(_, is_fenced)| !is_fenced);
    lines.filter_map(|(line, _)| item_in(line)).take(MAX_ITEMS).collect()
}

fn item_in(line: &str) -> Option<Item> {
    let line = line.trim();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = [". ", ") "]
        .iter()
        .find_map(|it| unnumbered.strip_prefix(it))
        .filter(|_| unnumbered != line);
    let line =
        numbered.or(line.strip_prefix("- ")).or(line.strip_prefix("* ")).unwrap_or(line).trim();
    let (text, options) = match line.strip_suffix(')').and_then(|it| it.rsplit_once('(')) {
        Some((text, options)) if options.contains(',') => (text.trim_end(), options),
        _ => (line, ""),
    };
    let first_word = text.split(|c: char| !c.is_alphabetic()).next()?.to_lowercase();
    let options =
        options.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    let asks =
        numbered.is_some() || text.ends_with('?') || ASKING_WORDS.contains(&first_word.as_str());
    (asks && !text.is_empty()).then(|| Item { text: text.to_owned(), options, ..Item::default() })
}

/// Any question can be answered in one's own words, so this option says nothing.
fn is_other(option: &str) -> bool {
    let option = option.trim().to_lowercase();
    option
        .strip_prefix("other")
        .is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphanumeric))
}

fn digest(items: &[Item]) -> String {
    let entry = |Item { text, reply, .. }: &Item| {
        let answer = if reply.answer.is_empty() { "(not answered)" } else { &reply.answer };
        format!("**{text}**\n{answer}\n{}", reply.elaboration).trim_end().to_owned()
    };
    format!("## Interview Answers\n\n{}", items.iter().map(entry).collect::<Vec<_>>().join("\n\n"))
}

fn snake_case(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect::<Vec<_>>().join("_")
}
