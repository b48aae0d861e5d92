//! The run's end of its socket.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinHandle;

use super::{KEY, Reply, Request, SOCKET, at_socket, receive, send};
use crate::{Control, ControlError, Error, Update, random_hex};

/// What stands behind the socket: the run itself, or something that speaks for one on another machine.
pub trait Served: Clone + Send + 'static {
    /// Everything from now on, after the gates that are open.
    fn updates(&self) -> impl Iterator<Item = Update>;

    fn reply(&self, request: Request) -> Reply;
}

/// Listens until it is dropped.
pub struct Server {
    path: PathBuf,
    accepting: JoinHandle<()>,
}

impl Server {
    /// The caller holds the run's lock, so a socket that is already there is a dead process's.
    pub fn listen(run: &Path, control: impl Served) -> Result<Self, Error> {
        let path = run.join(SOCKET);
        let _ = std::fs::remove_file(&path);
        let key = format!("{}\n", random_hex(32));
        std::fs::write(run.join(KEY), &key).map_err(Error::at("write", &run.join(KEY)))?;
        let listener = at_socket(run, UnixListener::bind).map_err(Error::at("listen at", &path))?;
        let accepting = tokio::spawn(async move {
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // Most likely the process is out of descriptors, for now.
                    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                    continue;
                };
                if let Some(stream) = from_this_user(stream) {
                    let (control, key) = (control.clone(), key.clone());
                    std::thread::spawn(move || serve(stream, &key, &control));
                }
            }
        });
        Ok(Self { path, accepting })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.accepting.abort();
        let _ = std::fs::remove_file(&self.path);
        let _ = std::fs::remove_file(self.path.with_file_name(KEY));
    }
}

/// The directory's mode keeps others out already, unless someone has loosened it.
fn from_this_user(stream: UnixStream) -> Option<std::os::unix::net::UnixStream> {
    let is_own = stream.peer_cred().ok()?.uid() == rustix::process::geteuid().as_raw();
    stream.into_std().ok().filter(|_| is_own)
}

fn serve(
    stream: std::os::unix::net::UnixStream,
    key: &str,
    control: &impl Served,
) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    let mut reader = BufReader::new(stream);
    let mut offered = String::new();
    reader.by_ref().take(key.len() as u64).read_line(&mut offered)?;
    if offered != key {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let (request, mut stream) = (receive(&mut reader), reader.into_inner());
    match request {
        Ok(Request::Watch) => {
            let updates = control.updates();
            send(&mut stream, &control.reply(Request::Watch))?;
            updates
                .take_while(|update| !matches!(update, Update::Closed))
                .try_for_each(|update| send(&mut stream, &update))
        }
        Ok(request) => send(&mut stream, &control.reply(request)),
        Err(error) => send(&mut stream, &Reply::Err(ControlError::Garbled(error.to_string()))),
    }
}

impl Served for Control {
    fn updates(&self) -> impl Iterator<Item = Update> {
        let (updates, open) = (self.watch(), self.questions().into_iter());
        open.map(|(task, node, it)| Update::Asked { task, node, question: it.into() })
            .chain(updates)
    }

    fn reply(&self, request: Request) -> Reply {
        match request {
            Request::Watch => {}
            Request::Questions => return Ok(json!(self.questions())),
            Request::Answer { task, answer } => self.answer(task, &answer)?,
            Request::Interrupt { reason } => self.interrupt(&reason),
            Request::Steer { node, message } => {
                let reached = self.steer(node.as_deref(), &message);
                if !reached.is_empty() {
                    return Ok(json!(reached));
                }
                return Err(ControlError::NoAgent(node));
            }
        }
        Ok(json!(null))
    }
}
