//! Standard output, written by one thread so that messages from several never mix, and none waits.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll};
use std::thread::JoinHandle;

use serde::Serialize;
use tokio::io::AsyncWrite;
use tower_lsp_server::ls_types::notification::Notification;

/// Each piece is one or more whole messages. `None` ends the thread.
#[derive(Clone)]
pub struct Output(mpsc::Sender<Option<Vec<u8>>>);

impl Output {
    pub fn spawn() -> (Self, JoinHandle<io::Result<()>>) {
        let (sender, pieces) = mpsc::channel::<Option<Vec<u8>>>();
        let write = move || {
            let mut stdout = io::stdout().lock();
            let mut pieces = pieces.into_iter().map_while(|piece| piece);
            pieces.try_for_each(|piece| stdout.write_all(&piece).and_then(|()| stdout.flush()))
        };
        (Self(sender), std::thread::spawn(write))
    }

    /// The library's own way builds a tree of JSON first, which for a thousand diagnostics takes
    /// longer than finding them.
    pub fn notify<N: Notification>(&self, params: N::Params) {
        #[derive(Serialize)]
        struct Message<Params> {
            jsonrpc: &'static str,
            method: &'static str,
            params: Params,
        }
        let message = Message { jsonrpc: "2.0", method: N::METHOD, params };
        let body = serde_json::to_vec(&message).expect("the protocol's types are JSON");
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        _ = self.0.send(Some([header.as_bytes(), &body].concat()));
    }

    /// The thread ends once it has written what was sent before.
    pub fn close(&self) {
        _ = self.0.send(None);
    }
}

/// The library offers whole messages, and all that it offers is taken.
impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let sent = self.0.send(Some(bytes.to_vec()));
        Poll::Ready(sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
