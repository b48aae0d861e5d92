//! What some services refuse, and how a request gives way.
//!
//! `openai-compat` may be any server, so a habit is learned from the words of a refusal, which is
//! not billed. Those that a vendor is known to have are conceded from the start.

use serde_json::Value;

use crate::failure::{Failure, Source};
use crate::{Effort, ErrorClass, Provider};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Concession {
    /// The reasoning in the history is left out. Its signatures may be bound to a history that has
    /// changed since, or to another account or model.
    Reasoning,
    Effort(Effort),
    /// With its schema, if it has one: a model may refuse one schema and take another.
    Format(Option<Value>),
    OutputLimit,
    /// The images in the history are left out. One may be damaged or too large.
    Images,
    /// The chat protocol's `max_tokens` goes by its newer name.
    MaxCompletionTokens,
    /// A chat server is not asked for usage. Those that refuse the question send it unasked.
    StreamOptions,
    /// An assistant's message goes between a tool result and a user's message.
    Alternation,
    /// Call ids are nine letters or digits.
    ShortIds,
    /// Every assistant's message has `reasoning_content`, even if it is blank.
    BlankReasoning,
    /// A call that Gemini did not sign gets Google's stand-in signature.
    StandInSignature,
}

impl Concession {
    /// Those that only a chat server asks for, the most particular first.
    pub(super) const CHAT: [Self; 6] = [
        Self::MaxCompletionTokens,
        Self::StreamOptions,
        Self::Alternation,
        Self::ShortIds,
        Self::BlankReasoning,
        Self::StandInSignature,
    ];

    pub fn known_for(provider: Provider) -> &'static [Self] {
        match provider {
            Provider::Mistral => &[Self::StreamOptions, Self::Alternation, Self::ShortIds],
            Provider::DeepSeek | Provider::Moonshot => &[Self::BlankReasoning],
            _ => &[],
        }
    }

    pub fn is_asked_by(&self, failure: &Failure) -> bool {
        let may_ask = match failure.class {
            ErrorClass::Fatal => true,
            // vLLM counts the output limit against the window.
            ErrorClass::ContextLength => *self == Self::OutputLimit,
            // llama.cpp answers 500 when its chat template objects, and OpenRouter 404.
            ErrorClass::Transient | ErrorClass::Model => {
                matches!(self, Self::Alternation | Self::ShortIds | Self::Images)
            }
            _ => false,
        };
        // "For more information" names no field.
        let detail = failure.detail.to_lowercase().replace("information", "");
        let is_named = self.signs().iter().any(|sign| detail.contains(sign));
        may_ask && is_named && failure.source == Source::Service
    }

    fn signs(&self) -> &'static [&'static str] {
        match self {
            Self::Reasoning => &[
                "signature",
                "encrypted",
                "reasoning_content",
                "reasoning_details",
                "'reasoning'",
                "`thinking`",
            ],
            Self::Effort(_) => &["effort", "thinking"],
            Self::Format(_) => &["format", "schema", "mime type"],
            Self::OutputLimit => &[
                "max_tokens",
                "max_completion_tokens",
                "max_output_tokens",
                "maxoutputtokens",
                "output tokens",
                "in the completion",
                "in the output",
                "for the completion",
            ],
            Self::Images => &["image", " vision", "multimodal"],
            Self::MaxCompletionTokens => &["use 'max_completion_tokens'"],
            Self::StreamOptions => &["stream_options"],
            Self::Alternation => &["after role 'tool'", "must alternate"],
            Self::ShortIds => &["length of 9", "length 9"],
            Self::BlankReasoning => &["must be passed back", "reasoning_content is missing"],
            Self::StandInSignature => &["missing a thought_signature"],
        }
    }

    /// What the user is told, where the model gets less than was asked.
    pub fn consequence(&self) -> Option<&'static str> {
        Some(match self {
            Self::Reasoning => "The model's earlier reasoning was refused, and is left out",
            Self::Effort(Effort::Xhigh | Effort::Max) => {
                "The reasoning effort was refused, and is lowered to `high`"
            }
            Self::Effort(_) => "The reasoning effort was refused, and is left out",
            Self::Format(_) => "The response format was refused, and is asked for in words",
            Self::OutputLimit => "The output limit was refused, and gives way to the server's",
            Self::Images => "The images were refused, and are left out",
            _ => return None,
        })
    }
}
