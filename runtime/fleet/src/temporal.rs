//! All that the fleet asks of Temporal: a workflow for each run and each batch, and the workers that carry them out.

mod batch;
mod run;
mod worker;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use dip_exec::Environment;
use futures::TryStreamExt;
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{
    Client, ClientOptions, NamespacedClient, UntypedWorkflow, WorkflowExecutionStatus,
    WorkflowIdConflictPolicy, WorkflowListOptions, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::{PendingActivityState, TaskQueueType};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use self::batch::BatchWorkflow;
pub use self::batch::Ledger;
use self::run::{RunWorkflow, Ticket};
pub use self::worker::{name, work};
use crate::batch::Spent;
use crate::bucket::{Bucket, root_of};
use crate::inbox::{Inbox, Routing};

const CONNECTING: Duration = Duration::from_secs(5);
const FAILOVER_SECONDS: u64 = 10;

#[derive(Clone)]
pub struct Temporal {
    client: Client,
    /// For new runs and workers.
    pub routing: Routing,
}

/// What has become of a workflow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    /// It has ended, or Temporal has forgotten it.
    Closed,
    Open,
    /// A batch's, whose items have all ended or wait for people.
    Idle,
    /// A worker holds one of its legs.
    Held,
}

impl Temporal {
    /// `identity` is what Temporal shows of this process.
    pub async fn connect(environment: &Environment, identity: String) -> Result<Self> {
        let setting = |name| environment.get(name).filter(|value| !value.is_empty());
        let queue = setting("DIP_QUEUE").unwrap_or("dip").to_owned();
        ensure!(
            queue.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it)),
            "DIP_QUEUE may have only letters, digits, `-`, `_` and `.`"
        );
        let seconds = setting("DIP_FAILOVER").map_or(Some(FAILOVER_SECONDS), |it| it.parse().ok());
        let seconds = seconds.filter(|seconds| (2..=3600).contains(seconds));
        let seconds =
            seconds.context("DIP_FAILOVER must be a number of seconds, from 2 to 3600")?;
        ensure!(
            setting("TEMPORAL_ADDRESS").or(setting("TEMPORAL_PROFILE")).is_some(),
            "a fleet needs a Temporal server: set TEMPORAL_ADDRESS to its `HOST:PORT`"
        );
        let (mut connection, options) = ClientOptions::load_from_config(Default::default())
            .map_err(|error| anyhow!("cannot read Temporal's settings: {error}"))?;
        let target = &connection.target;
        let address =
            format!("{}:{}", target.host_str().unwrap_or("?"), target.port().unwrap_or(443));
        connection.identity = identity;
        let client = tokio::time::timeout(CONNECTING, Client::connect(connection, options)).await;
        let client = client.map_err(|_| "it does not answer".to_owned());
        let client = client.and_then(|client| client.map_err(|error| root_of(&error)));
        let client = client.map_err(|why| anyhow!("cannot reach Temporal at {address}: {why}"))?;
        Ok(Self { client, routing: Routing { queue, failover: Duration::from_secs(seconds) } })
    }

    /// Tells a run's workflow of the last message in its inbox, and starts one if it has none.
    pub async fn wake(&self, inbox: &Inbox, spent: Spent) -> Result<()> {
        let (run, routing) = (inbox.id().to_owned(), inbox.order.routing.clone());
        let options = WorkflowStartOptions::new(routing.queue.clone(), run.clone()).build();
        let ticket =
            Ticket { run, routing, item: inbox.order.item.clone(), spent, ..Ticket::default() };
        let (start, wake) = (RunWorkflow::run, RunWorkflow::wake);
        let started =
            self.client.signal_with_start_workflow(start, ticket, wake, inbox.last(), options);
        started.await.map(drop).map_err(failed)
    }

    /// In the place of a workflow that only waits.
    pub async fn start_batch(&self, ledger: Ledger) -> Result<()> {
        let options = WorkflowStartOptions::new(ledger.routing.queue.clone(), ledger.batch.clone())
            .id_conflict_policy(WorkflowIdConflictPolicy::TerminateExisting);
        let started = self.client.start_workflow(BatchWorkflow::run, ledger, options.build());
        started.await.map(drop).map_err(failed)
    }

    pub async fn cancel_batch(&self, id: &str) -> Result<()> {
        let workflow = self.client.get_workflow_handle::<BatchWorkflow>(id);
        workflow.signal(BatchWorkflow::cancel, (), Default::default()).await.map_err(failed)
    }

    pub async fn presence(&self, id: &str) -> Result<Presence> {
        let workflow = self.client.get_workflow_handle::<UntypedWorkflow>(id);
        let found = match workflow.describe(Default::default()).await {
            Err(WorkflowInteractionError::NotFound(_)) => return Ok(Presence::Closed),
            found => found.map_err(failed)?,
        };
        let mut legs = found.raw().pending_activities.iter();
        let held = [PendingActivityState::Started, PendingActivityState::CancelRequested];
        Ok(match found.status() {
            WorkflowExecutionStatus::Running if legs.any(|it| held.contains(&it.state())) => {
                Presence::Held
            }
            WorkflowExecutionStatus::Running
                if found.memo().get(batch::IDLE).is_ok_and(|it| it == Some(true)) =>
            {
                Presence::Idle
            }
            WorkflowExecutionStatus::Running => Presence::Open,
            _ => Presence::Closed,
        })
    }

    /// The ids of the queue's latest runs that Temporal remembers, or of those whose workflows are open.
    pub async fn runs(&self, most: Option<usize>, only_open: bool) -> Result<Vec<String>> {
        let open = if only_open { " AND ExecutionStatus = 'Running'" } else { "" };
        let query =
            format!("WorkflowType = 'dip.run' AND TaskQueue = '{}'{open}", self.routing.queue);
        let mut found = self.client.list_workflows(query, WorkflowListOptions::builder().build());
        let mut ids = std::collections::BTreeSet::new();
        // A run has a workflow for each time that it was resumed.
        while most.is_none_or(|most| ids.len() < most)
            && let Some(workflow) = found.try_next().await.map_err(failed)?
        {
            ids.insert(workflow.id().to_owned());
        }
        Ok(ids.into_iter().collect())
    }

    /// Whether any worker has asked for the queue's work in the last minutes.
    pub async fn has_workers(&self, queue: &str) -> Result<bool> {
        Ok(!self.workers(queue).await?.is_empty())
    }

    /// Says so if the queue has workers, and none of them would find a run that is in `bucket`.
    pub async fn store_mismatch(&self, queue: &str, bucket: &Bucket) -> Result<Option<String>> {
        let (workers, id) = (self.workers(queue).await?, bucket.id().await?);
        let is_shared = id.is_some_and(|id| workers.iter().any(|it| it.ends_with(&id)));
        Ok((!workers.is_empty() && !is_shared).then(|| {
            format!(
                "the workers of the queue `{queue}` were started with another store than `{}`; \
                 DIP_STORE must name the same one on every machine",
                bucket.address()
            )
        }))
    }

    /// Whether a run's workflow has asked its leg to stop, which it does when its batch is cancelled.
    async fn is_cancelling(&self, run: &str) -> Result<bool> {
        let workflow = self.client.get_workflow_handle::<UntypedWorkflow>(run);
        let found = workflow.describe(Default::default()).await.map_err(failed)?;
        let mut legs = found.raw().pending_activities.iter();
        Ok(legs.any(|leg| leg.state() == PendingActivityState::CancelRequested))
    }

    /// Their identities, each of which ends with the id of its store.
    async fn workers(&self, queue: &str) -> Result<Vec<String>> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(TaskQueue { name: queue.to_owned(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Workflow.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let described = self.client.clone().describe_task_queue(request.into_request()).await;
        let described = described.map_err(|it| anyhow!("Temporal says: {}", it.message()))?;
        Ok(described.into_inner().pollers.into_iter().map(|worker| worker.identity).collect())
    }
}

fn failed(error: impl std::error::Error + 'static) -> anyhow::Error {
    anyhow!("a request to Temporal failed: {}", root_of(&error))
}
