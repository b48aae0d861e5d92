//! The knobs of a session.

use std::ops::Deref;
use std::time::Duration;

use dip_words::AgentParams;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub max_turns: u32,
    /// For a `bash` call that names none.
    pub cmd_timeout: Duration,
    pub compaction: bool,
    /// The share of the context window at which compaction begins.
    pub compaction_threshold: f64,
    pub cache_tools: bool,
    /// The rest, whose fields can be read as if they were these settings' own.
    pub params: AgentParams,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_turns: dip_words::DEFAULT_MAX_TURNS,
            cmd_timeout: Duration::from_secs(120),
            compaction: true,
            compaction_threshold: dip_words::DEFAULT_COMPACTION_THRESHOLD,
            cache_tools: false,
            params: AgentParams::default(),
        }
    }
}

impl Deref for Settings {
    type Target = AgentParams;

    fn deref(&self) -> &AgentParams {
        &self.params
    }
}
