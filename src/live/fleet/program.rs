//! Finds `dip-fleet`, and talks to it. One is started at the first request, and ends when this process does.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, anyhow};
use dip::fleet::{RELEASE, Request};
use serde::de::DeserializeOwned;

const NAME: &str = "dip-fleet";

struct Program {
    child: Child,
    replies: BufReader<ChildStdout>,
}

pub fn ask<T: DeserializeOwned>(request: Request) -> anyhow::Result<T> {
    static STARTED: Mutex<Option<Program>> = Mutex::new(None);
    match &mut *STARTED.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(program) => program.ask(&request),
        none => none.insert(Program::start()?).ask(&request),
    }
}

pub fn locate() -> anyhow::Result<PathBuf> {
    let beside = std::env::current_exe()?.canonicalize()?.with_file_name(NAME);
    let found = Some(beside).filter(|path| path.is_file()).or_else(|| which::which(NAME).ok());
    found.context(
        "a fleet needs the program `dip-fleet`, which is neither beside `dip` nor on PATH; \
         install its wheel, or in dip's source run `cargo install --locked --path runtime/fleet`",
    )
}

impl Program {
    fn start() -> anyhow::Result<Self> {
        let path = locate()?;
        let mut command = Command::new(&path);
        // Ctrl-C does not reach it, so it lives to delete its copies.
        command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut child =
            command.spawn().with_context(|| format!("cannot run `{}`", path.display()))?;
        let replies = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut program = Self { child, replies };
        program.ask(&Request::Greet { release: RELEASE.to_owned() }).map(|()| program)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> anyhow::Result<T> {
        let (requests, mut line) = (self.child.stdin.as_mut().expect("it is piped"), String::new());
        let sent = requests.write_all((serde_json::to_string(request)? + "\n").as_bytes());
        let heard = sent.and_then(|()| self.replies.read_line(&mut line));
        anyhow::ensure!(heard.is_ok_and(|length| length > 0), "`{NAME}` has ended without a reply");
        let reply: Result<T, String> = serde_json::from_str(&line)
            .with_context(|| format!("`dip` and `{NAME}` are of different releases"))?;
        reply.map_err(|message| anyhow!(message))
    }
}
