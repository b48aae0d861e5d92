//! What every command shares when it prints.

pub mod diff;
mod table;

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use clap::ValueEnum;

pub use self::table::{table, unstyled};
pub use dip_history::text::{
    clipped, count, glimpse, one_line, plain, plain_json, shell_quoted, shell_word,
};
pub use dip_history::units;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Concise,
    Sarif,
    Github,
    Dot,
    Svg,
}

impl Format {
    /// For the commands that print text or JSON and nothing else.
    pub fn is_json(asked: Option<Self>) -> anyhow::Result<bool> {
        Ok(asked == Some(Self::Json))
    }
}

/// A mistake on the command line, which exits with 2.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

pub fn warn(message: &str) -> io::Result<()> {
    writeln!(anstream::stderr(), "{WARN}warning{WARN:#}: {}", plain(message))
}

pub fn warn_all(messages: impl IntoIterator<Item = impl fmt::Display>) -> io::Result<()> {
    messages.into_iter().try_for_each(|message| warn(&message.to_string()))
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print_json_text(&serde_json::to_string_pretty(value)?)
}

/// A unified diff. Unless a terminal or a CI log shows it, it is exact, so that `patch` can apply it.
pub fn print_diff(path: &std::path::Path, before: &str, after: &str) -> io::Result<()> {
    let diff = diff::unified(&path.to_string_lossy(), before, after);
    if !io::stdout().is_terminal() && !may_be_a_ci_log() {
        return io::stdout().write_all(diff.as_bytes());
    }
    plain(&diff).lines().try_for_each(|line| {
        let style = match line.as_bytes().first() {
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            _ => Style::new(),
        };
        writeln!(anstream::stdout(), "{style}{line}{style:#}")
    })
}

/// A document that is the whole of a command's result.
pub fn print(text: &str) -> anyhow::Result<ExitCode> {
    print_encoded(text, text.as_bytes()).map(|()| ExitCode::SUCCESS)
}

/// A terminal is shown the text without its control codes, and a program is given its exact `bytes`.
pub fn print_encoded(text: &str, bytes: &[u8]) -> anyhow::Result<()> {
    if io::stdout().is_terminal() {
        return Ok(io::stdout().write_all(plain(text).as_bytes())?);
    }
    // A pipe may lead to the log or to a program, so the text can be neither passed on nor changed.
    anyhow::ensure!(
        !may_be_a_ci_log() || plain(text).lines().eq(text.lines()),
        "the result has control codes that a CI log would act on; redirect it to a file"
    );
    Ok(io::stdout().write_all(bytes)?)
}

fn may_be_a_ci_log() -> bool {
    let is_file = |stat: rustix::fs::Stat| {
        rustix::fs::FileType::from_raw_mode(stat.st_mode) == rustix::fs::FileType::RegularFile
    };
    ["CI", "TF_BUILD", "TEAMCITY_VERSION"].iter().any(|name| std::env::var_os(name).is_some())
        && !rustix::fs::fstat(io::stdout()).is_ok_and(is_file)
}

/// One value that is already JSON.
pub fn print_json_text(json: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", plain_json(json))
}

/// What a command has done, as data or as one line.
pub fn print_done(is_json: bool, data: serde_json::Value, text: &str) -> anyhow::Result<ExitCode> {
    if is_json { print_json(&data) } else { writeln!(io::stdout(), "{}", one_line(text)) }?;
    Ok(ExitCode::SUCCESS)
}

/// Of a run or a visit.
pub fn status_style(status: &str) -> Style {
    match status {
        "success" => GOOD,
        "fail" | "crashed" | "damaged" | "unreadable" => BAD,
        _ => WARN,
    }
}
