//! What a session tells its host: records to keep, and progress to show.

use dip_llm::{Charge, Reply, Target, ToolResult, Usage};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

/// Whoever runs a session.
pub trait Host: Send + Sync {
    /// Resolves once the record would survive a crash. The session waits for that, and a host that
    /// cancels meanwhile is obeyed before any further work.
    fn record(&self, record: Record) -> BoxFuture<'_, ()>;

    fn progress(&self, progress: Progress);

    /// Takes the messages that have been queued for the model. Asked before each native turn.
    fn steering(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A durable event. Given its records again, a session goes on from the last one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    /// How the conversation begins. Kept because a prompt built again may differ.
    Opened {
        system: String,
        prompt: String,
    },
    Note(Note),
    Reply(Reply),
    /// An attempt that gave no whole reply, and may be billed all the same.
    Charged(Charge),
    /// `arguments` is only their beginning; a native reply has them whole. Calls that change nothing may
    /// all start before the first of them ends.
    ToolStarted {
        call_id: String,
        name: String,
        arguments: String,
    },
    ToolEnded(ToolEnd),
    Verified(Verification),
    /// From here on, the calls and results of this many first replies are shrunk.
    Compacted {
        replies: usize,
        /// The results of the reply after those are cut to this many bytes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        clip: Option<usize>,
    },
    /// An external program keeps the conversation, under this id.
    Attached {
        program: String,
        session: String,
    },
    /// One reply of an external agent's model.
    Replied(Spend),
    /// What an external agent said in the end, to the prompt or to the last note.
    Answered {
        text: String,
    },
    /// What an external agent has spent beyond its replies. The cost is negative if they were overestimated.
    Spent(Spend),
    /// Repeated when a child that had not ended is continued.
    ChildStarted {
        brief: String,
        target: Target,
    },
    /// A record of the child that started last. A session has one child at a time.
    Child {
        record: Box<Record>,
    },
    /// A child that is cancelled or paused has no such record.
    ChildEnded {
        succeeded: bool,
        summary: String,
    },
    /// Commands run unconfined, since the kernel has no Landlock and the jail is only preferred.
    JailDegraded,
}

/// A message that the session puts to the model on its own account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub kind: NoteKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    Plan,
    Steering,
    Checkpoint,
    Reflection,
    Repair,
    Correction,
    /// Asks for the `STATUS:` line that an answer lacks.
    Verdict,
    /// Asks for a summary, which then takes the place of every turn so far.
    Summary,
    /// After a plan, a repair, or a reply that was cut or empty.
    Proceed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolEnd {
    #[serde(flatten)]
    pub result: ToolResult,
    /// Of a command. One that is not zero is a failure, though not an error result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The call is known to have changed nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    pub command: String,
    pub result: Verified,
    /// The end of the output, with the exit code.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verified {
    Passed,
    Failed,
    /// There is no command, or it could not start.
    Skipped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub usage: Usage,
    pub cost_usd: f64,
    /// The tokens were guessed from the length of the text, or the price is another model's.
    pub estimated: bool,
    /// Input tokens that earlier estimates counted too many, and that are taken back.
    #[serde(default)]
    pub overcounted_input: u64,
}

/// A live event, for display. Nothing in it is needed to resume.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Text and reasoning as they arrive, retries, failovers and warnings.
    Model(dip_llm::Event),
    /// What the agent says it is doing.
    Status(String),
    Warning(String),
}

impl Record {
    /// Whether a snapshot is due, after the session's own work or its child's.
    pub fn may_have_changed_files(&self) -> bool {
        match self {
            Self::ToolEnded(end) => !end.read_only,
            Self::Verified(_) => true,
            Self::Child { record } => record.may_have_changed_files(),
            _ => false,
        }
    }

    /// What this record adds to the bill, be it the session's own or its child's.
    pub fn spend(&self) -> Option<Spend> {
        match self {
            &(Self::Reply(Reply { usage, cost_usd, estimated, .. })
            | Self::Charged(Charge { usage, cost_usd, estimated, .. })) => Some(Spend {
                usage,
                cost_usd: cost_usd.unwrap_or_default(),
                estimated,
                overcounted_input: 0,
            }),
            Self::Replied(spend) | Self::Spent(spend) => Some(*spend),
            Self::Child { record } => record.spend(),
            _ => None,
        }
    }
}

impl ToolEnd {
    pub fn failed(&self) -> bool {
        self.result.is_error || self.exit_code.is_some_and(|code| code != 0)
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        spends.fold(Self::default(), |total, spend| {
            let mut usage = total.usage + spend.usage;
            usage.input = usage.input.saturating_sub(spend.overcounted_input);
            let estimated = total.estimated || spend.estimated;
            Self {
                usage,
                cost_usd: total.cost_usd + spend.cost_usd,
                estimated,
                overcounted_input: 0,
            }
        })
    }
}
