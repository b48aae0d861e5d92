//! A command that an ACP agent has asked us to run.

use std::io;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{TerminalExitStatus, TerminalOutputResponse};
use dip_exec::{CancellationToken, Exit, Shell, Tail};
use tokio::sync::watch;

/// Dropping it kills the command.
pub struct Terminal {
    output: Arc<Tail>,
    status: watch::Receiver<Option<TerminalExitStatus>>,
    stop: CancellationToken,
}

impl Terminal {
    pub fn start(shell: &Shell, script: &str, limit: usize) -> io::Result<Self> {
        let process = shell.start(script)?;
        let (output, stop) = (Arc::new(Tail::new(limit)), CancellationToken::new());
        let (ended, status) = watch::channel(None);
        let terminal = Self { output: Arc::clone(&output), status, stop: stop.clone() };
        tokio::spawn(async move {
            let exit = process.follow([&output; 2].map(Arc::as_ref), None, &stop).await;
            ended.send(Some(match exit {
                Ok(Exit::Code(code)) => TerminalExitStatus::new().exit_code(code.cast_unsigned()),
                _ => TerminalExitStatus::new().signal("SIGKILL".to_owned()),
            }))
        });
        Ok(terminal)
    }

    pub fn output(&self) -> TerminalOutputResponse {
        // The status first: once it is set, the output is whole.
        let status = self.status.borrow().clone();
        let output = self.output.captured();
        TerminalOutputResponse::new(output.text, output.dropped > 0).exit_status(status)
    }

    pub fn exit(&self) -> impl Future<Output = TerminalExitStatus> + use<> {
        let mut status = self.status.clone();
        async move {
            let status = status.wait_for(Option::is_some).await;
            status.ok().and_then(|status| status.clone()).unwrap_or_default()
        }
    }

    pub fn kill(&self) {
        self.stop.cancel();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.kill();
    }
}
