//! A request that the model received, in the same terms for every protocol.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::Protocol;

#[derive(Clone, Debug)]
pub struct Seen {
    pub protocol: Protocol,
    pub model: String,
    pub system: String,
    /// The conversation, flattened.
    pub items: Vec<Item>,
    /// The names of the tools offered.
    pub tools: Vec<String>,
    /// Each image of a tool result, as a `data:` URL.
    pub images: Vec<String>,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    User(String),
    Assistant(String),
    Thinking(String),
    Call {
        id: String,
        name: String,
        arguments: Value,
    },
    /// The OpenAI protocols have no error flag, so there `is_error` is always false.
    Result {
        id: String,
        content: String,
        is_error: bool,
    },
}

impl Seen {
    pub fn user_texts(&self) -> Vec<&str> {
        let texts = self.items.iter().filter_map(|item| match item {
            Item::User(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// The content of every tool result.
    pub fn results(&self) -> Vec<&str> {
        let contents = self.items.iter().filter_map(|item| match item {
            Item::Result { content, .. } => Some(content.as_str()),
            _ => None,
        });
        contents.collect()
    }

    /// Whether the system prompt, a user text or a tool result contains `text`.
    pub fn mentions(&self, text: &str) -> bool {
        let said = [vec![self.system.as_str()], self.user_texts(), self.results()].concat();
        said.iter().any(|each| each.contains(text))
    }
}
