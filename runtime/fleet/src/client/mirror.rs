//! A fleet's run as it would look if it were running here, so that every view and control of a run works on it.
//!
//! The copy is an ordinary run's directory. While the run is live its journal grows and is locked, and what is said
//! at its socket goes to the run's inbox.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use dip::fleet::Remarks;
use dip::{Actor, NodeKind, Question, Update};
use dip_engine::{Id, RunStatus};
use dip_history::batch::Stage;
use dip_history::disk::write_json;
use dip_history::view::View;
use dip_history::{History, Manifest, Store};
use dip_runner::ControlError;
use dip_runner::remote::{Reply, Request, Served, Server};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::Mutex;

use crate::batch::{Spent, post};
use crate::bucket::Bucket;
use crate::files::JOURNAL;
use crate::inbox::{Inbox, Message};
use crate::leg::end_wait;
use crate::log::{Ending, Log};
use crate::temporal::{Presence, Temporal};

const GLANCE: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Mirror {
    copy: Arc<Mutex<Copy>>,
    runtime: Handle,
}

struct Copy {
    bucket: Bucket,
    temporal: Temporal,
    inbox: Inbox,
    log: Log,
    presence: Presence,
    /// Why it has stopped, if its journal does not say.
    refusal: Option<String>,
    history: History,
    journal: File,
    /// A last record that ends a leg but not the run, and would make the copy look stopped.
    withheld: Vec<u8>,
    watchers: Vec<mpsc::Sender<Update>>,
    announced: BTreeSet<Id>,
    server: Option<Server>,
}

impl Mirror {
    /// The copy works in `here`, which is where its report goes.
    pub async fn open(
        bucket: &Bucket,
        temporal: &Temporal,
        id: &str,
        store: &Store,
        here: &Path,
    ) -> Result<Self> {
        let inbox = Inbox::read(bucket, id).await?;
        let (options, directory) = (inbox.terms().0.options, here.to_owned());
        let run = inbox
            .store_in(store, Manifest { options, directory, ..inbox.order.manifest.clone() })?;
        let (journal, path) = (File::options().append(true).open(run.journal())?, run.path.clone());
        journal.lock()?;
        let mut copy = Copy {
            bucket: bucket.clone(),
            temporal: temporal.clone(),
            inbox,
            log: Log::of(bucket, id),
            presence: Presence::Closed,
            refusal: None,
            history: History {
                run,
                journal: Default::default(),
                view: View::recent(),
                is_live: true,
            },
            journal,
            withheld: Vec::new(),
            watchers: Vec::new(),
            announced: BTreeSet::new(),
            server: None,
        };
        copy.refresh().await?;
        let mirror = Self { copy: Arc::new(copy.into()), runtime: Handle::current() };
        mirror.copy.lock().await.server = Some(Server::listen(&path, mirror.clone())?);
        let copy = mirror.copy.clone();
        tokio::spawn(async move {
            while copy.lock().await.history.is_live {
                tokio::time::sleep(GLANCE).await;
                // A watcher waits out an outage, as the run does.
                let _ = copy.lock().await.refresh().await;
            }
        });
        Ok(mirror)
    }

    pub async fn remarks(&self) -> Remarks {
        let copy = self.copy.lock().await;
        Remarks { warnings: copy.log.state.warnings.clone(), refusal: copy.refusal.clone() }
    }

    pub async fn spent(&self) -> Spent {
        self.copy.lock().await.log.state.spend.into()
    }
}

impl Served for Mirror {
    fn updates(&self) -> impl Iterator<Item = Update> {
        let (mut copy, (sender, updates)) = (self.copy.blocking_lock(), mpsc::channel());
        let open = copy
            .questions()
            .into_iter()
            .filter(|_| copy.history.is_live)
            .map(asked)
            .collect::<Vec<_>>();
        if copy.history.is_live {
            copy.watchers.push(sender);
        }
        open.into_iter().chain(updates)
    }

    fn reply(&self, request: Request) -> Reply {
        let mut copy = self.copy.blocking_lock();
        loop {
            let (message, reply) = copy.consider(&request)?;
            let Some(message) = message else { return Ok(reply) };
            match self.runtime.block_on(copy.send(message)) {
                Ok(true) => return Ok(reply),
                Ok(false) => {}
                Err(error) => return Err(ControlError::Undelivered(format!("{error:#}"))),
            }
        }
    }
}

type Gate = (Id, Arc<str>, Question);

impl Copy {
    async fn refresh(&mut self) -> Result<()> {
        // In this order, a run that ends meanwhile is not taken for a crashed one.
        let mut presence = self.temporal.presence(self.inbox.id()).await?;
        if let Some(item) = self.inbox.order.item.as_ref().filter(|_| presence == Presence::Closed)
        {
            // It may be waiting for its turn.
            let is_queued = self.temporal.presence(&item.batch).await? != Presence::Closed;
            presence = if is_queued { Presence::Open } else { Presence::Closed };
        }
        self.inbox.catch_up().await?;
        for entry in self.log.catch_up().await? {
            for write in entry.writes.iter().filter(|write| write.path == JOURNAL) {
                self.withheld.extend(write.content(&entry.data)?);
            }
        }
        let is_stopping = presence == Presence::Held && self.log.state.ending.is_none();
        let goes_on =
            presence != Presence::Closed && (is_stopping || self.inbox.is_due(&self.log.state));
        self.set_refusal(self.refusal_now(goes_on).await?)?;
        let is_live = goes_on && self.refusal.is_none();
        let shown = match last_end(&self.withheld) {
            Some((start, _)) if is_live => start,
            // It no longer waits there. Any other end may still say what is to be put right.
            Some((start, RunStatus::PausedGate)) if self.refusal.is_some() => start,
            _ => self.withheld.len(),
        };
        self.journal.write_all(self.withheld.drain(..shown).as_slice())?;
        (self.presence, self.history.is_live) = (presence, is_live);

        let (History { run, journal, view, .. }, mut updates) = (&mut self.history, Vec::new());
        let is_watched = !self.watchers.is_empty();
        journal.stream(&run.journal(), |record| {
            view.apply(&record);
            updates.extend(is_watched.then(|| Update::Record(Arc::new(record))));
        })?;
        let open =
            self.questions().into_iter().filter(|gate| self.announced.insert(gate.0) && is_live);
        updates.extend(open.map(asked));
        self.watchers.retain(|watcher| updates.iter().all(|it| watcher.send(it.clone()).is_ok()));
        if !is_live {
            self.journal.unlock()?;
            self.watchers.clear();
        }
        Ok(())
    }

    async fn refusal_now(&self, goes_on: bool) -> Result<Option<String>> {
        let ending = self.log.state.ending.as_ref();
        if !goes_on {
            Ok(ending.and_then(|ending| ending.refusal.clone()))
        } else if self.is_between_legs() {
            // A worker with another store cannot say so in this one.
            self.temporal.store_mismatch(&self.inbox.order.routing.queue, &self.bucket).await
        } else {
            Ok(None)
        }
    }

    fn set_refusal(&mut self, refusal: Option<String>) -> Result<()> {
        let run = &mut self.history.run;
        if run.manifest.is_stopped != refusal.is_some() {
            run.manifest.is_stopped = refusal.is_some();
            write_json(&run.path.join("manifest.json"), &run.manifest)?;
        }
        self.refusal = refusal;
        Ok(())
    }

    fn is_between_legs(&self) -> bool {
        self.log.length() == 0 || self.log.state.ending.is_some()
    }

    /// Whether a cancel has anything to stop. An item that has ended is present for as long as its batch is.
    fn is_under_way(&self) -> bool {
        let state = &self.log.state;
        self.presence != Presence::Closed
            && (self.inbox.is_due(state) || state.ending.as_ref().is_none_or(Ending::waits))
    }

    /// The gates that can still be answered, oldest first.
    fn questions(&self) -> Vec<Gate> {
        if self.refusal.is_some() {
            return Vec::new();
        }
        let gates =
            self.history.waiting_gates().into_iter().chain(self.history.view.parked_gates());
        let gates: BTreeMap<_, _> = gates.map(|gate| (gate.0.task, gate)).collect();
        let open = gates.into_values().filter(|(visit, question)| {
            self.inbox.answer_to(visit.task).is_none()
                && question.deadline.is_none_or(|deadline| deadline > dip_history::now())
        });
        open.map(|(visit, question)| (visit.task, visit.node.clone(), question.clone())).collect()
    }

    /// Checks a request as the run itself would. Gives what to send the run, and what to reply once that is sent.
    fn consider(&self, request: &Request) -> Result<(Option<Message>, Value), ControlError> {
        let not_running = || ControlError::NotRunning(self.inbox.id().to_owned());
        Ok(match request {
            Request::Watch => (None, Value::Null),
            Request::Questions => (None, json!(self.questions())),
            Request::Answer { task, answer } => {
                let gate = self.questions().into_iter().find(|gate| gate.0 == *task);
                gate.ok_or(ControlError::GateNotOpen)?.2.outcome(answer, Actor::Human)?;
                (Some(Message::Answer { task: *task, answer: answer.clone() }), Value::Null)
            }
            Request::Steer { .. } if !self.history.is_live => return Err(not_running()),
            Request::Steer { node, message } => {
                let agents = self.history.view.running().filter(|it| it.kind == NodeKind::Agent);
                let agents = agents.map(|visit| &*visit.node);
                let nodes: Vec<_> =
                    agents.filter(|it| node.as_ref().is_none_or(|node| node == it)).collect();
                if nodes.is_empty() {
                    return Err(ControlError::NoAgent(node.clone()));
                }
                (Some(Message::Steer { node: node.clone(), text: message.clone() }), json!(nodes))
            }
            Request::Interrupt { .. } if !self.is_under_way() => return Err(not_running()),
            Request::Interrupt { reason } => {
                (Some(Message::Cancel { reason: reason.clone() }), Value::Null)
            }
        })
    }

    /// `false` if another message came first.
    async fn send(&mut self, message: Message) -> Result<bool> {
        let wakes = !matches!(message, Message::Steer { .. });
        let is_sent = self.inbox.send(message).await?;
        if is_sent && wakes {
            // So that every view has it at once, with or without a worker. After a failure the next leg does this.
            if self.is_between_legs() && end_wait(&self.inbox, &mut self.log).await.is_ok() {
                let _ = post(&self.bucket, &self.inbox.order, &self.log, Stage::Stopped).await;
            }
            self.temporal.wake(&self.inbox, self.log.state.spend.into()).await?;
        }
        Ok(is_sent)
    }
}

fn asked((task, node, question): Gate) -> Update {
    Update::Asked { task, node, question: question.into() }
}

/// If the last of these lines of a journal is the run's end: where that starts, and its status.
fn last_end(lines: &[u8]) -> Option<(usize, RunStatus)> {
    let start =
        lines.trim_ascii_end().iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let json = start + lines[start..].iter().position(|&byte| byte == b'{')?;
    let last: Value = serde_json::from_slice(&lines[json..]).ok()?;
    let status = serde_json::from_value(last["status"].clone()).ok()?;
    (last["type"] == "run_ended").then_some((start, status))
}
