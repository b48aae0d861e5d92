//! The one thread that owns the workspace. It takes jobs in order, and lints when there are none.
//! A lint gives way as soon as a job arrives.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use dip_check::Interrupt;
use tokio::sync::oneshot;

/// As much as a main thread has, so that whatever `dip lint` can read fits here too.
pub const STACK_BYTES: usize = 8 << 20;

type Job<State> = Box<dyn FnOnce(&mut State) + Send>;

pub struct Worker<State> {
    jobs: mpsc::Sender<Job<State>>,
    waiting: Arc<AtomicUsize>,
}

impl<State> Clone for Worker<State> {
    fn clone(&self) -> Self {
        Self { jobs: self.jobs.clone(), waiting: self.waiting.clone() }
    }
}

impl<State: 'static> Worker<State> {
    /// `when_idle` does one piece of background work, and says whether there may be more. Its
    /// interrupt says whether a job is waiting.
    pub fn spawn(
        state: impl FnOnce() -> State + Send + 'static,
        mut when_idle: impl FnMut(&mut State, Interrupt) -> bool + Send + 'static,
    ) -> Self {
        let (jobs, queue) = mpsc::channel::<Job<State>>();
        let waiting = Arc::new(AtomicUsize::new(0));
        let worker = Self { jobs, waiting: waiting.clone() };
        let interrupt = worker.interrupt();
        let work = move || {
            let (mut state, mut has_chores) = (state(), false);
            loop {
                let job = if has_chores { queue.try_recv().ok() } else { queue.recv().ok() };
                has_chores = match job {
                    Some(job) => {
                        waiting.fetch_sub(1, Ordering::Relaxed);
                        survive(|| job(&mut state));
                        true
                    }
                    None if has_chores => {
                        survive(|| when_idle(&mut state, interrupt.clone())).unwrap_or(true)
                    }
                    None => return,
                };
            }
        };
        let thread = std::thread::Builder::new().name("worker".into()).stack_size(STACK_BYTES);
        thread.spawn(work).expect("a thread for the language server");
        worker
    }

    /// Says whether a job is waiting.
    pub fn interrupt(&self) -> Interrupt {
        let waiting = self.waiting.clone();
        Arc::new(move || waiting.load(Ordering::Relaxed) > 0)
    }

    pub fn tell(&self, job: impl FnOnce(&mut State) + Send + 'static) {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let _ = self.jobs.send(Box::new(job));
    }

    /// The job is queued at once. It is skipped if its answer has been dropped by its turn, which
    /// is how a request is cancelled. The answer is an error if the job panicked.
    pub fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut State) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(move |state| {
            if !reply.is_closed() {
                let _ = reply.send(job(state));
            }
        });
        answer
    }
}

/// The panic hook has already written the cause to stderr, which editors keep as the server's log.
pub fn survive<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worker() -> Worker<Vec<u8>> {
        Worker::spawn(Vec::new, |_, _| false)
    }

    #[test]
    fn a_panic_fails_only_its_own_job() {
        let worker = worker();
        worker.tell(|done| done.push(1));
        assert!(worker.ask(|done| done[9]).blocking_recv().is_err());
        assert_eq!(worker.ask(|done| done.clone()).blocking_recv(), Ok(vec![1]));
    }

    #[test]
    fn a_job_interrupts_background_work() {
        let (started, has_started) = mpsc::channel();
        let worker = Worker::spawn(Vec::new, move |done: &mut Vec<u8>, interrupt| {
            if done.is_empty() {
                started.send(()).unwrap();
                while !interrupt() {
                    std::thread::yield_now();
                }
                done.push(1);
            }
            false
        });
        worker.tell(|_| ());
        has_started.recv().unwrap();
        assert_eq!(worker.ask(|done| done.clone()).blocking_recv(), Ok(vec![1]));
    }

    #[test]
    fn a_cancelled_job_does_not_run() {
        let worker = worker();
        let (release, held) = mpsc::channel();
        worker.tell(move |done| done.push(held.recv().unwrap()));
        drop(worker.ask(|done| done.push(2)));
        release.send(1).unwrap();
        assert_eq!(worker.ask(|done| done.clone()).blocking_recv(), Ok(vec![1]));
    }
}
