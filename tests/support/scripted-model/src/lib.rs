//! A scripted model service on loopback.
//!
//! It speaks all four protocols, records each request, and refuses a malformed conversation as the
//! real service would. A chat model with `stral` or `deepseek` in its name has that vendor's rules
//! too. It shares no code with the client, so a mistake there is not repeated here.
//!
//! ```ignore
//! let model = ScriptedModel::start([
//!     Turn::call("read", json!({"path": "a.txt"})),
//!     Turn::text("It says hello."),
//! ]);
//! let client = Settings::from_iter(model.env()).client(Catalog::default());
//! // ... run the agent ...
//! assert_eq!(model.requests()[1].results(), ["hello"]);
//! ```
//!
//! A refused request, or one past the end of the script, fails the test when the model is dropped.

mod http;
mod inbox;
mod protocol;
mod seen;
mod turn;

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, thread};

pub use http::Request;
pub use inbox::Inbox;
pub use protocol::Protocol;
pub use seen::{Item, Seen};
pub use turn::{Tokens, Turn};

/// The key in [`ScriptedModel::env`]. A hosted protocol answers 401 to any other.
pub const KEY: &str = "scripted-model-key";

type Script = dyn Fn(&Seen) -> Option<Turn> + Send + Sync;

pub struct ScriptedModel {
    address: SocketAddr,
    service: Arc<Service>,
}

struct Service {
    script: Box<Script>,
    requests: Mutex<Vec<Seen>>,
    refusals: Mutex<Vec<String>>,
    billed: Mutex<Tokens>,
    stopped: AtomicBool,
}

impl ScriptedModel {
    /// Answers each request with the next turn.
    pub fn start(turns: impl IntoIterator<Item = Turn>) -> Self {
        let turns = Mutex::new(Vec::from_iter(turns).into_iter());
        Self::serve(Box::new(move |_| lock(&turns).next()))
    }

    /// Chooses each answer from the request, for when their order is not known. It may block.
    pub fn answering(answer: impl Fn(&Seen) -> Turn + Send + Sync + 'static) -> Self {
        Self::serve(Box::new(move |seen| Some(answer(seen))))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The variables that point every provider here.
    pub fn env(&self) -> Vec<(String, String)> {
        let pair = |provider| {
            [
                (format!("{provider}_BASE_URL"), self.url()),
                (format!("{provider}_API_KEY"), KEY.into()),
            ]
        };
        ["ANTHROPIC", "OPENAI", "GEMINI", "OPENAI_COMPAT"].into_iter().flat_map(pair).collect()
    }

    /// The well-formed requests so far, in order of arrival.
    pub fn requests(&self) -> Vec<Seen> {
        lock(&self.service.requests).clone()
    }

    /// The tokens of every reply that was begun, in full even if it broke off.
    pub fn billed(&self) -> Tokens {
        *lock(&self.service.billed)
    }

    /// Why requests were refused. Taking them marks them as expected.
    pub fn take_refusals(&self) -> Vec<String> {
        mem::take(&mut lock(&self.service.refusals))
    }

    fn serve(script: Box<Script>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port on loopback");
        let address = listener.local_addr().expect("a bound address");
        let (requests, refusals, billed, stopped) = Default::default();
        let service = Arc::new(Service { script, requests, refusals, billed, stopped });
        let shared = Arc::clone(&service);
        thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !shared.stopped.load(Ordering::SeqCst)) {
                let service = Arc::clone(&shared);
                // A client that hangs up is an ordinary part of many tests.
                thread::spawn(move || service.answer(stream).ok());
            }
        });
        Self { address, service }
    }
}

impl Service {
    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = http::read(&mut stream)?;
        let response = self.respond(request).unwrap_or_else(|(status, reason)| {
            let response = http::Response::error(status, "invalid_request_error", &reason);
            lock(&self.refusals).push(reason);
            response
        });
        response.send(stream)
    }

    fn respond(&self, request: http::Request) -> Result<http::Response, (u16, String)> {
        let seen = protocol::read(request)?;
        lock(&self.requests).push(seen.clone());
        let turn = (self.script)(&seen);
        let last = seen.items.last();
        let turn =
            turn.ok_or_else(|| (400, format!("the script has no turn to follow {last:?}")))?;
        lock(&self.billed).add(turn.billed());
        Ok(turn.response(&seen))
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.service.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
        let refusals = self.take_refusals();
        assert!(thread::panicking() || refusals.is_empty(), "the model refused: {refusals:#?}");
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
