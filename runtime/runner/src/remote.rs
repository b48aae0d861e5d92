//! Watches a run and acts on it from another process, through a socket in the run's private directory.
//!
//! A connection carries the run's key, then one request and its reply, each a line of JSON. After a `watch`, updates follow.

mod server;

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use dip_engine::{Answer, Id, Question, Record};
use dip_history::StoredRun;
use dip_ir::Text;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Control, ControlError, Error, Update};
pub use server::{Served, Server};

const SOCKET: &str = "control";

/// A line that a connection must start with. A sandboxed command can reach the socket, but cannot read this file.
const KEY: &str = "control.key";

/// The way to a run, whichever process drives it.
#[derive(Clone)]
pub enum Link {
    Own(Control),
    Remote(Box<StoredRun>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Watch,
    Questions,
    Answer { task: Id, answer: Answer },
    Steer { node: Option<String>, message: String },
    Interrupt { reason: String },
}

impl Link {
    /// The gates that wait for a person, oldest first.
    pub fn questions(&self) -> Result<Vec<(Id, Text, Question)>, ControlError> {
        self.call(Request::Questions)
    }

    pub fn answer(&self, task: Id, answer: Answer) -> Result<(), ControlError> {
        self.call(Request::Answer { task, answer })
    }

    /// Gives the nodes whose agents will read the message before their next turn.
    pub fn steer(&self, node: Option<&str>, message: &str) -> Result<Vec<Text>, ControlError> {
        self.call(Request::Steer { node: node.map(str::to_owned), message: message.to_owned() })
    }

    pub fn interrupt(&self, reason: &str) -> Result<(), ControlError> {
        self.call(Request::Interrupt { reason: reason.to_owned() })
    }

    fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T, ControlError> {
        let reply = match self {
            Self::Own(control) => control.reply(request)?,
            Self::Remote(run) => exchange(run, &request)?.0,
        };
        serde_json::from_value(reply).map_err(|error| ControlError::Garbled(error.to_string()))
    }
}

/// Hands over a run's records so far, and gives all that follows them until it ends or crashes.
pub fn follow(
    run: &StoredRun,
    mut earlier: impl FnMut(&Record),
) -> Result<mpsc::Receiver<Update>, Error> {
    // Listening begins before the journal is read, so that no record falls between the two.
    let stream = match exchange(run, &Request::Watch) {
        Err(problem) if run.is_live() && run.recent()?.0.end.is_none() => {
            return Err(problem.into());
        }
        watched => watched.ok().map(|(_, stream)| stream),
    };
    let mut seq = 0;
    let mut reader = run.stream(|record| {
        seq = record.seq;
        earlier(&record);
    })?;
    let (journal, (sender, updates)) = (run.journal(), mpsc::channel());
    std::thread::spawn(move || {
        let lines = stream.into_iter().flat_map(BufRead::lines).map_while(Result::ok);
        let heard = lines.filter_map(|line| serde_json::from_str(&line).ok());
        // The run's process does not wait for a watcher to hear its last records.
        let rest = std::iter::once_with(|| {
            let _ = reader.catch_up(&journal);
            reader.records.into_iter().map(|record| Update::Record(Arc::new(record)))
        });
        let heard = heard.take_while(|update| !matches!(update, Update::Closed));
        for update in heard.chain(rest.flatten()).chain([Update::Closed]) {
            match &update {
                Update::Record(record) if record.seq <= seq => continue,
                Update::Record(record) => seq = record.seq,
                _ => {}
            }
            if sender.send(update).is_err() {
                break;
            }
        }
    });
    Ok(updates)
}

/// Waits until the run's files are complete, and it can be resumed. If someone has resumed it already, both are so.
pub fn wait_for_exit(run: &StoredRun) {
    let resumes = || run.recent().map(|(view, _)| view.resumed_at.len()).ok();
    let before = run.is_live().then(resumes);
    while run.is_live() && Some(resumes()) == before {
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub type Reply = Result<serde_json::Value, ControlError>;

fn exchange(
    run: &StoredRun,
    request: &Request,
) -> Result<(serde_json::Value, BufReader<UnixStream>), ControlError> {
    let talk = || -> io::Result<(Reply, _)> {
        let mut stream = BufReader::new(at_socket(&run.path, UnixStream::connect)?);
        stream.get_mut().write_all(&std::fs::read(run.path.join(KEY))?)?;
        send(stream.get_mut(), request)?;
        Ok((receive(&mut stream)?, stream))
    };
    let id = run.manifest.id.clone();
    match talk() {
        Ok((reply, stream)) => Ok((reply?, stream)),
        Err(error) if run.is_live() => Err(ControlError::Silent { id, cause: error.to_string() }),
        Err(_) => Err(ControlError::NotRunning(id)),
    }
}

/// A socket's path is limited to about 100 bytes, so a longer one is reached through a link that lasts for this call.
fn at_socket<T>(run: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let path = run.join(SOCKET);
    if SocketAddr::from_pathname(&path).is_ok() {
        return open(path);
    }
    // `TMPDIR` may be long itself.
    let short = tempfile::TempDir::with_prefix_in("dip-", "/tmp")?;
    let link = short.path().join("run");
    symlink(run.canonicalize()?, &link)?;
    open(link.join(SOCKET))
}

fn send(stream: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

fn receive<T: DeserializeOwned>(stream: &mut BufReader<UnixStream>) -> io::Result<T> {
    let mut line = String::new();
    stream.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
