//! Which tool this binary stands for.

use std::env;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Dip,
    Dippin,
    Tracker,
}

impl Tool {
    /// By the name that this process was started under.
    pub fn current() -> Self {
        let program = env::args_os().next().unwrap_or_default();
        match Path::new(&program).file_name().and_then(|name| name.to_str()) {
            Some("dippin") => Self::Dippin,
            Some("tracker") => Self::Tracker,
            _ => Self::Dip,
        }
    }
}
