//! Passes what is in a run's inbox on to the run, while a leg drives it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use dip::{Control, Ended, Update};

use super::replica::Shared;
use crate::inbox::{Inbox, Message};

/// How often a leg asks the store for new messages.
const GLANCE: Duration = Duration::from_secs(1);
/// For how many glances a message waits for its agent, which may be starting again on this worker.
const STEERING_TRIES: u32 = 10;

pub async fn attend(run: dip::Run, inbox: &mut Inbox, shared: &Shared) -> dip::Result<Ended> {
    let (control, (tell, mut asked)) =
        (run.control.clone(), tokio::sync::mpsc::unbounded_channel());
    let updates = control.watch();
    std::thread::spawn(move || {
        for update in updates.iter().take_while(|update| !matches!(update, Update::Closed)) {
            if let Update::Asked { task, .. } = update {
                let _ = tell.send(task);
            }
        }
    });
    let listen = async {
        let mut tries = 0;
        loop {
            tokio::select! {
                Some(task) = asked.recv() => {
                    if inbox.answer_to(task).is_none_or(|it| control.answer(task, it).is_err()) {
                        control.leave(task);
                    }
                }
                () = tokio::time::sleep(GLANCE) => {
                    // The next glance will do.
                    let _ = inbox.catch_up().await;
                    deliver(inbox, &control, shared, &mut tries);
                }
            }
        }
    };
    let hand_over = async {
        shared.stop.cancelled().await;
        control.interrupt("interrupted, as its worker was told to stop");
        std::future::pending().await
    };
    tokio::select! {
        ended = run.finish() => ended,
        never = listen => never,
        never = hand_over => never,
    }
}

fn deliver(inbox: &Inbox, control: &Control, shared: &Shared, tries: &mut u32) {
    if let Some(reason) = inbox.cancellation()
        && !shared.is_cancelled.swap(true, Relaxed)
    {
        control.interrupt(reason);
    }
    for (task, ..) in control.questions() {
        if let Some(answer) = inbox.answer_to(task) {
            let _ = control.answer(task, answer);
        }
    }
    for (number, message) in inbox.after(shared.steered.load(Relaxed)) {
        if let Message::Steer { node, text } = message {
            *tries += 1;
            if control.steer(node.as_deref(), text).is_empty() && *tries < STEERING_TRIES {
                return;
            }
            *tries = 0;
        }
        shared.steered.store(number, Relaxed);
    }
}
