//! A real run, on threads of its own: the runner waits for the disk, which an async caller's threads must not.

use std::path::Path;
use std::thread;

use dip_check::Compiled;
use dip_history::{Options, Store, StoredRun};
use dip_runner::{Control, Ended, Launch};
use tokio::sync::oneshot;

use crate::{Error, Result, settings};

/// A run that has passed its checks, and is stored and locked. Nothing runs until [`Run::finish`].
///
/// It is the same as one that `dip run` starts, so `dip status`, `dip diagnose` and the rest work on it.
pub struct Run {
    pub stored: StoredRun,
    /// What `dip run` would print before the first node.
    pub warnings: Vec<String>,
    /// Watches, steers and interrupts it, from any thread.
    pub control: Control,
    start: oneshot::Sender<()>,
    ended: oneshot::Receiver<Result<Ended>>,
}

/// What `dip run` starts from with no flags: this process's environment, the user's settings for the sandbox, and the
/// keys of the user and of `directory`. [`Launch::default`] has none of these.
pub fn launch(directory: &Path) -> Result<Launch> {
    let (environment, providers) = (settings::environment(), dip_llm::Settings::load(directory));
    let (sandbox, sandbox_write) =
        (settings::sandbox(&environment)?, settings::writable(&environment, &[]));
    let options = Options { sandbox, sandbox_write, ..Options::default() };
    Ok(Launch { options, environment, providers, ..Launch::default() })
}

impl Run {
    /// Prepares a new run that works in `directory`. [`Store::locate`] gives the store that the command line uses.
    pub async fn begin(
        store: &Store,
        workflow: Compiled,
        directory: &Path,
        launch: Launch,
    ) -> Result<Self> {
        let (store, directory) = (store.clone(), directory.to_owned());
        Self::open(async move || {
            let absolute = directory.canonicalize();
            let absolute = absolute.map_err(dip_runner::Error::at("work in", &directory))?;
            dip_runner::Run::begin(&store, workflow, absolute, launch).await
        })
        .await
    }

    /// Prepares to go on with a run that has stopped, with its stored workflow or with an `edited` one.
    pub async fn resume(
        stored: StoredRun,
        edited: Option<Compiled>,
        launch: Launch,
    ) -> Result<Self> {
        Self::open(async || dip_runner::Run::resume(stored, edited, launch).await).await
    }

    /// Runs it until it ends or stops. A workflow that fails is no error: see [`Ended::end`].
    ///
    /// Dropping the future interrupts the run, which can then be resumed.
    pub async fn finish(self) -> Result<Ended> {
        let _interrupts = InterruptOnDrop(self.control);
        let _ = self.start.send(());
        self.ended.await.unwrap_or(Err(Error::Panicked))
    }

    async fn open<F>(opening: F) -> Result<Self>
    where
        F: AsyncFnOnce() -> std::result::Result<dip_runner::Run, dip_runner::Error>
            + Send
            + 'static,
    {
        let (tell_opened, opened) = oneshot::channel();
        let work = move || {
            let open = || {
                let runtime = tokio::runtime::Runtime::new().map_err(Error::Threads)?;
                Ok((runtime.block_on(opening())?, runtime))
            };
            let (run, runtime) = match open() {
                Ok(opened) => opened,
                Err(error) => return drop(tell_opened.send(Err(error))),
            };
            let ((start, started), (tell_ended, ended)) = (oneshot::channel(), oneshot::channel());
            let (stored, warnings, control) =
                (run.stored.clone(), run.warnings.clone(), run.control());
            drop(tell_opened.send(Ok(Self { stored, warnings, control, start, ended })));
            if started.blocking_recv().is_ok() {
                let result = runtime.block_on(run.drive());
                // Whatever the run was listening on is free before its caller hears of the end.
                drop(runtime);
                drop(tell_ended.send(result.map_err(Error::from)));
            }
        };
        thread::Builder::new().name("dip-run".to_owned()).spawn(work).map_err(Error::Threads)?;
        opened.await.unwrap_or(Err(Error::Panicked))
    }
}

/// A run that has ended takes no notice.
struct InterruptOnDrop(Control);

impl Drop for InterruptOnDrop {
    fn drop(&mut self) {
        self.0.interrupt("interrupted, as nothing waits for the run");
    }
}
