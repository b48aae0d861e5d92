//! `runs/ID/inbox/N`: what people have asked of a run, beginning with the run itself.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use dip_engine::{Answer, Id};
use dip_history::Manifest;
use dip_runner::Terms;
use dip_workspace::Base;
use serde::{Deserialize, Serialize};

use crate::bucket::{Bucket, numbered};
use crate::log::{Ending, State};

pub struct Inbox {
    bucket: Bucket,
    pub order: Order,
    /// Those after the order, which is number 0.
    messages: Vec<Message>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub manifest: Manifest,
    pub terms: Terms,
    pub origin: Origin,
    pub routing: Routing,
    pub item: Option<Membership>,
}

/// Where the run's repository comes from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Remote {
        url: String,
        reference: Option<String>,
    },
    /// The packs are the parts of one git pack.
    Packed {
        base: Base,
        packs: Vec<String>,
    },
}

/// How Temporal is to hand the run out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Routing {
    pub queue: String,
    /// How long a worker may be silent before another takes over.
    pub failover: Duration,
}

/// A run's place in a batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Membership {
    pub batch: String,
    pub index: u32,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    /// It names the task, so it can never reach a later gate.
    Answer {
        task: Id,
        answer: Answer,
    },
    Steer {
        node: Option<String>,
        text: String,
    },
    Cancel {
        reason: String,
    },
    /// With `has_own_budget`, an item may go on without its batch.
    Resume {
        terms: Box<Terms>,
        has_own_budget: bool,
    },
}

impl Inbox {
    pub async fn create(bucket: &Bucket, order: &Order) -> Result<()> {
        let id = &order.manifest.id;
        let is_new = bucket.create(&numbered(&folder(id), 0), crate::encode(order)?).await?;
        if is_new { Ok(()) } else { bail!("the store has a run {id} already") }
    }

    pub async fn exists(bucket: &Bucket, id: &str) -> Result<bool> {
        Ok(bucket.get(&numbered(&folder(id), 0)).await?.is_some())
    }

    pub async fn read(bucket: &Bucket, id: &str) -> Result<Self> {
        let objects = bucket.sequence(&folder(id), 0).await?;
        let first = objects.first().with_context(|| format!("the store has no run {id}"))?;
        let order: Order = crate::decode(first).with_context(|| format!("cannot read run {id}"))?;
        anyhow::ensure!(order.manifest.id == id, "the store has another run in the place of {id}");
        let mut inbox = Self { bucket: bucket.clone(), order, messages: Vec::new() };
        inbox.take_in(&objects[1..]).map(|()| inbox)
    }

    pub async fn catch_up(&mut self) -> Result<()> {
        let objects = self.bucket.sequence(&folder(self.id()), self.last() + 1).await?;
        self.take_in(&objects)
    }

    /// `false` if someone else's message came first. It has then been read, and this one may no longer make sense.
    pub async fn send(&mut self, message: Message) -> Result<bool> {
        let key = numbered(&folder(self.id()), self.last() + 1);
        if self.bucket.create(&key, crate::encode(&message)?).await? {
            self.messages.push(message);
            return Ok(true);
        }
        self.catch_up().await.map(|()| false)
    }

    pub fn id(&self) -> &str {
        &self.order.manifest.id
    }

    /// The number of the last message.
    pub fn last(&self) -> usize {
        self.messages.len()
    }

    /// With their numbers.
    pub fn after(&self, number: usize) -> impl Iterator<Item = (usize, &Message)> {
        (1..).zip(&self.messages).skip(number)
    }

    /// As the latest resume has left them, and the number of that.
    pub fn terms(&self) -> (Terms, usize) {
        self.after(0).fold((self.order.terms.clone(), 0), |so_far, (number, message)| match message
        {
            Message::Resume { terms, .. } => (so_far.0.amended(Terms::clone(terms)), number),
            _ => so_far,
        })
    }

    pub fn answer_to(&self, gate: Id) -> Option<&Answer> {
        self.messages.iter().find_map(|message| match message {
            Message::Answer { task, answer } if *task == gate => Some(answer),
            _ => None,
        })
    }

    /// Why the run is to stop, unless someone has since asked it to go on.
    pub fn cancellation(&self) -> Option<&str> {
        match self.messages.iter().rfind(|message| !matches!(message, Message::Steer { .. }))? {
            Message::Cancel { reason } => Some(reason),
            _ => None,
        }
    }

    /// Whether a run that has got as far as `state` has work for a worker.
    pub fn is_due(&self, state: &State) -> bool {
        let is_resumed =
            || self.after(state.terms).any(|(_, it)| matches!(it, Message::Resume { .. }));
        let goes_on = |ending: &Ending| {
            ending.goes_on
                || is_resumed()
                || ending.gates.iter().any(|&gate| self.answer_to(gate).is_some())
                || ending.deadline().is_some_and(|deadline| deadline <= dip_history::now())
        };
        self.cancellation().is_none()
            && state.ending.as_ref().is_none_or(|ending| !ending.is_final && goes_on(ending))
    }

    fn take_in(&mut self, objects: &[Vec<u8>]) -> Result<()> {
        for object in objects {
            let place = || format!("cannot read message {} to run {}", self.last() + 1, self.id());
            let message = crate::decode(object).with_context(place)?;
            self.messages.push(message);
        }
        Ok(())
    }
}

fn folder(id: &str) -> String {
    format!("runs/{id}/inbox")
}
