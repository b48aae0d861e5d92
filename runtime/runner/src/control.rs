//! How a run is watched and acted on from outside.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use dip_engine::{Actor, Answer, Id, Outcome, Question, Record, Task};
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
    /// The running agents, and what has been said to each.
    agents: BTreeMap<Id, (Text, Vec<String>)>,
    interruption: Option<String>,
}

struct Open {
    node: Text,
    question: Question,
    reply: oneshot::Sender<Result<Outcome, String>>,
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
    pub fn answer(&self, task: Id, answer: &Answer) -> Result<(), String> {
        let question = self.board().questions.get(&task).map(|open| open.question.clone());
        let outcome = question.ok_or("that gate is not open")?.outcome(answer, Actor::Human)?;
        self.settle(task, Ok(outcome));
        Ok(())
    }

    /// Says that no answer will come, which is fatal to the gate's node.
    pub fn give_up(&self, task: Id, reason: &str) {
        self.settle(task, Err(reason.to_owned()));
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
        self.board().watchers.retain(|watcher| watcher.send(update.clone()).is_ok());
    }

    pub(crate) async fn interruption(&self) -> String {
        self.0.interrupted.notified().await;
        self.board().interruption.clone().unwrap_or_default()
    }

    pub(crate) async fn ask(&self, task: &Task, question: &Question) -> Result<Outcome, String> {
        let (reply, replied) = oneshot::channel();
        let node = task.node.clone();
        self.board()
            .questions
            .insert(task.id, Open { node: node.clone(), question: question.clone(), reply });
        self.publish(Update::Asked { task: task.id, node, question: Box::new(question.clone()) });
        replied.await.unwrap_or_else(|_| Err("the gate was closed".to_owned()))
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
    }

    fn settle(&self, task: Id, result: Result<Outcome, String>) {
        if let Some(open) = self.board().questions.remove(&task) {
            let _ = open.reply.send(result);
        }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.0.board.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
