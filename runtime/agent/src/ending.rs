//! How a session ends.

use dip_llm::{ErrorClass, Trouble};

use crate::{Spend, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub ending: Ending,
    pub response: String,
    /// What the agent's `STATUS:` line says, if it gave a clean one.
    pub verdict: Option<Verdict>,
    pub turns: u32,
    /// The sum over every record, those from before a resume and those of children too.
    pub spend: Spend,
    /// A digest of the tool calls, for a later attempt.
    pub episode: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// `verified`: the author's `verify_command` passed all the same.
    TurnLimit {
        verified: bool,
    },
    /// These calls kept being made, and kept giving the same results.
    Loop {
        calls: String,
    },
    NoProgress,
    CostCeiling,
    /// The session cannot be run as asked. No model was called.
    Refused(String),
    /// The agent declined, or gave no answer that could be used.
    Failed(String),
    /// An error that another attempt may not meet.
    Transient(String),
    Fatal(String),
    /// No model could be used, for now. The records can be resumed.
    NotReady(ErrorClass, String),
    /// The records can be resumed.
    Cancelled,
}

impl From<dip_llm::Error> for Ending {
    fn from(error: dip_llm::Error) -> Self {
        match error.class.trouble() {
            Trouble::NotReady => Self::NotReady(error.class, error.message),
            Trouble::WindowFull | Trouble::Failed => Self::Failed(error.message),
        }
    }
}
