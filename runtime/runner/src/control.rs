//! How a run is watched and acted on from outside.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use dip_engine::{Actor, Answer, BadAnswer, Id, Outcome, Question, Record, Task};
use dip_ir::Text;
use tokio::sync::{Notify, oneshot};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    /// It is in the journal.
    Record(Arc<Record>),
    /// What an agent is in the middle of. It is not stored.
    Live { task: Id, node: Text, progress: dip_agent::Progress },
    /// A person is to answer through [`Control::answer`], until the node finishes or the run ends.
    Asked { task: Id, node: Text, question: Box<Question> },
    /// The run is over, and nothing follows.
    Closed,
}

/// Why a run did not do as it was asked.
#[derive(Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum ControlError {
    #[error("that gate is not open")]
    GateNotOpen,
    #[error(transparent)]
    Answer(#[from] BadAnswer),
    #[error("no native agent is running{}, and only those can be steered", .0.iter().map(|it| format!(" at `{it}`")).collect::<String>())]
    NoAgent(Option<String>),
    #[error("run {0} is not running")]
    NotRunning(String),
    #[error("run {id} does not answer: {cause}")]
    Silent { id: String, cause: String },
    #[error("the run was not told: {0}")]
    Undelivered(String),
    /// The two ends are different releases of dip.
    #[error("a message to or from the run was not understood: {0}")]
    Garbled(String),
}

/// Cheap to clone, and usable from any thread.
#[derive(Clone, Default)]
pub struct Control(Arc<Shared>);

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    interrupted: Notify,
}

#[derive(Default)]
struct Board {
    watchers: Vec<mpsc::Sender<Update>>,
    questions: BTreeMap<Id, Open>,
    /// The gates that have yet to be announced, which they are in this order, and whether each is ready for it.
    line: BTreeMap<Id, bool>,
    /// How many tasks the run has in flight, gates included.
    in_flight: usize,
    /// The running agents, and what has been said to each.
    agents: BTreeMap<Id, (Text, Vec<String>)>,
    interruption: Option<String>,
}

struct Open {
    node: Text,
    question: Question,
    has_nobody: bool,
    reply: oneshot::Sender<Outcome>,
}

impl Control {
    /// Everything from now on. The channel has no bound, so the run never waits for it.
    pub fn watch(&self) -> mpsc::Receiver<Update> {
        let (sender, receiver) = mpsc::channel();
        self.board().watchers.push(sender);
        receiver
    }

    /// Stops the run cleanly, so that it can be resumed.
    pub fn interrupt(&self, reason: &str) {
        self.board().interruption = Some(reason.to_owned());
        self.0.interrupted.notify_one();
    }

    /// The gates that wait for a person, oldest first.
    pub fn questions(&self) -> Vec<(Id, Text, Question)> {
        self.board()
            .questions
            .iter()
            .map(|(&task, open)| (task, open.node.clone(), open.question.clone()))
            .collect()
    }

    /// After an error that is about the answer, the gate is still open.
    pub fn answer(&self, task: Id, answer: &Answer) -> Result<(), ControlError> {
        let question = self.board().questions.get(&task).map(|open| open.question.clone());
        let outcome = question.ok_or(ControlError::GateNotOpen)?.outcome(answer, Actor::Human)?;
        self.board().settle(task, outcome);
        Ok(())
    }

    /// Says that there is nobody here to ask. The gate takes its default. With none, it stays open to others for as
    /// long as the run has other work, and then parks it.
    pub fn give_up(&self, task: Id) {
        let mut board = self.board();
        let Some(open) = board.questions.get(&task) else { return };
        match open.question.outcome(&Answer::Nobody, Actor::Unknown) {
            Ok(outcome) => board.settle(task, outcome),
            Err(_) => board.leave(task),
        }
    }

    /// As [`Self::give_up`], but a person is to answer later, so the default is not taken.
    pub fn leave(&self, task: Id) {
        self.board().leave(task);
    }

    /// Queues a message for the next turn of the agent at `node`, or of every agent. Gives the nodes that got it.
    pub fn steer(&self, node: Option<&str>, message: &str) -> Vec<Text> {
        let mut board = self.board();
        let agents =
            board.agents.values_mut().filter(|(name, _)| node.is_none_or(|node| **name == *node));
        let queue = |(name, messages): &mut (Text, Vec<String>)| {
            messages.push(message.to_owned());
            name.clone()
        };
        agents.map(queue).collect()
    }

    pub(crate) fn publish(&self, update: Update) {
        self.board().publish(update);
    }

    pub(crate) async fn interruption(&self) -> String {
        self.0.interrupted.notified().await;
        self.board().interruption.clone().unwrap_or_default()
    }

    /// Keeps a gate's place, since handlers start in no order.
    pub(crate) fn line_up(&self, task: Id) {
        self.board().line.insert(task, false);
    }

    pub(crate) fn set_in_flight(&self, tasks: usize) {
        let mut board = self.board();
        board.in_flight = tasks;
        board.park_if_idle();
    }

    /// From now on the gate can be answered. The channel closes if nobody will.
    pub(crate) fn open(&self, task: &Task, question: &Question) -> oneshot::Receiver<Outcome> {
        let (reply, replied) = oneshot::channel();
        let (node, question) = (task.node.clone(), question.clone());
        self.board().questions.insert(task.id, Open { node, question, has_nobody: false, reply });
        replied
    }

    /// Tells the watchers of an open gate, once they have been told of those before it.
    pub(crate) fn announce(&self, task: Id) {
        let mut board = self.board();
        board.line.insert(task, true);
        board.move_up();
    }

    pub(crate) fn listen(&self, task: &Task) {
        self.board().agents.insert(task.id, (task.node.clone(), Vec::new()));
    }

    pub(crate) fn steering(&self, task: Id) -> Vec<String> {
        self.board()
            .agents
            .get_mut(&task)
            .map(|(_, messages)| std::mem::take(messages))
            .unwrap_or_default()
    }

    pub(crate) fn forget(&self, task: Id) {
        let mut board = self.board();
        board.questions.remove(&task);
        board.agents.remove(&task);
        board.line.remove(&task);
        board.move_up();
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.0.board.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Board {
    fn publish(&mut self, update: Update) {
        self.watchers.retain(|watcher| watcher.send(update.clone()).is_ok());
    }

    fn move_up(&mut self) {
        while let Some(first) = self.line.first_entry().filter(|first| *first.get()) {
            let (task, _) = first.remove_entry();
            // It may have been answered from elsewhere meanwhile.
            if let Some(open) = self.questions.get(&task) {
                let (node, question) = (open.node.clone(), Box::new(open.question.clone()));
                self.publish(Update::Asked { task, node, question });
            }
        }
    }

    fn settle(&mut self, task: Id, outcome: Outcome) {
        if let Some(open) = self.questions.remove(&task) {
            let _ = open.reply.send(outcome);
        }
    }

    fn leave(&mut self, task: Id) {
        self.questions.entry(task).and_modify(|open| open.has_nobody = true);
        self.park_if_idle();
    }

    fn park_if_idle(&mut self) {
        if self.questions.len() >= self.in_flight && self.questions.values().all(|it| it.has_nobody)
        {
            self.questions.clear();
        }
    }
}
