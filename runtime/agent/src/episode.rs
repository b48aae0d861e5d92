//! Episodic memory: what an attempt did, kept short enough to show to the next.

use std::collections::HashMap;

use crate::{Record, text};

const ENTRIES: usize = 24;
const EPISODE_CHARACTERS: usize = 2_000;
const EPISODES: usize = 8;
const MEMORY_CHARACTERS: usize = 4_000;

/// A session's tool calls, one numbered line each.
#[derive(Default)]
pub struct Episode {
    /// The name and arguments of each call that has not ended, by id.
    started: HashMap<String, String>,
    entries: Vec<String>,
}

impl Episode {
    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::ToolStarted { call_id, name, arguments, .. } => {
                let call = format!("{} {arguments}", text::brief(name, 80));
                self.started.insert(call_id.clone(), call);
            }
            Record::ToolEnded(end) => {
                let Some(call) = self.started.remove(&end.result.call_id) else { return };
                let verdict = if end.failed() { "fail" } else { "success" };
                let output = text::brief(&end.result.content, 160);
                let number = self.entries.len() + 1;
                self.entries.push(format!("{number}. {call} -> {verdict}: {output}"));
            }
            _ => {}
        }
    }

    /// The last of the lines.
    pub fn digest(&self) -> String {
        newest(&self.entries, ENTRIES, EPISODE_CHARACTERS).join("\n")
    }
}

/// The episodes worth keeping after one more, as a JSON array.
pub fn remember(earlier: &[String], episode: &str) -> String {
    let mut episodes = earlier.to_vec();
    episodes.extend((!episode.is_empty()).then(|| episode.to_owned()));
    serde_json::json!(newest(&episodes, EPISODES, MEMORY_CHARACTERS)).to_string()
}

/// The episodes as part of a prompt.
pub fn recall(episodes: &[String]) -> String {
    if episodes.is_empty() {
        return String::new();
    }
    let heading = "# Earlier attempts\n\nThis step of the workflow has run before, perhaps on other \
        work, with the tool calls below. Do not repeat what failed.";
    let attempts = (1..).zip(episodes).map(|(n, episode)| format!("## Attempt {n}\n{episode}"));
    text::paragraphs([heading.into()].into_iter().chain(attempts))
}

fn newest(items: &[String], count: usize, characters: usize) -> &[String] {
    let mut used = 0;
    let fitting = items.iter().rev().take(count).take_while(|item| {
        used += item.chars().count() + 1;
        used <= characters + 1
    });
    &items[items.len() - fitting.count()..]
}
