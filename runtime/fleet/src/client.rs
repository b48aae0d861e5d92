//! Answers the requests of one `dip`.

mod batches;
mod mirror;

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use dip::fleet::{Copies, Named, NewRun, Pulled, RELEASE, Repository, Request};
use dip_engine::Allowance;
use dip_exec::{Environment, Reaper, Secrets};
use dip_history::Store;
use dip_runner::Terms;
use dip_workspace::{Base, Git, Worktree};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};

use self::mirror::Mirror;
use crate::batch::{Board, Plan, Spent};
use crate::bucket::{Bucket, PACK_BYTES, Unreachable};
use crate::inbox::{Inbox, Membership, Message, Order, Origin};
use crate::log::Log;
use crate::restore::{Purpose, Restored, restore};
use crate::temporal::{self, Temporal};

const ID_DIGITS: usize = 12;
const MIRRORS_AT_ONCE: usize = 8;

struct Client {
    environment: Environment,
    bucket: Bucket,
    temporal: Temporal,
    /// Holds the copies.
    scratch: TempDir,
    mirrors: HashMap<String, Mirror>,
    boards: HashMap<String, Board>,
    /// Each repository is packed or refused once, however many items name it.
    packed: HashMap<(PathBuf, Option<String>), Result<Origin, String>>,
    /// The items that have been added, and are not stored yet.
    items: Vec<Order>,
}

/// Until stdin closes.
pub async fn serve() -> Result<()> {
    let (mut lines, mut client) = (BufReader::new(tokio::io::stdin()).lines(), None);
    while let Some(line) = lines.next_line().await? {
        let answer = async {
            let request = serde_json::from_str(&line);
            match (request.context("`dip` and `dip-fleet` are of different releases")?, &mut client)
            {
                (Request::Greet { release }, client) => {
                    ensure!(release == RELEASE, "`dip` is {release}, and `dip-fleet` is {RELEASE}");
                    *client = Some(Client::connect().await?);
                    Ok(Value::Null)
                }
                (request, client) => client.as_mut().context("no greeting")?.answer(request).await,
            }
        };
        let reply = answer.await.map_err(|error| format!("{error:#}"));
        if writeln!(std::io::stdout(), "{}", json!(reply)).is_err() {
            break;
        }
    }
    Ok(())
}

impl Client {
    async fn connect() -> Result<Self> {
        let environment = Environment::inherited();
        let (bucket, temporal) =
            (Bucket::of(&environment)?, Temporal::connect(&environment, temporal::name()).await?);
        // A bucket that is not there would otherwise look like an empty one.
        bucket.list("").await?;
        Ok(Self {
            environment,
            bucket,
            temporal,
            scratch: tempfile::Builder::new().prefix("dip-fleet").tempdir()?,
            mirrors: HashMap::new(),
            boards: HashMap::new(),
            packed: HashMap::new(),
            items: Vec::new(),
        })
    }

    async fn answer(&mut self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::Greet { .. } | Request::Ready => Value::Null,
            Request::Pack { repository, reference } => {
                json!(self.origin(repository, reference).await.map(drop)?)
            }
            Request::Find { prefix } => json!(self.find(&prefix).await?),
            Request::Mirror { ids, here } => json!(self.mirror(ids, &here).await?),
            Request::List { most, only_open } => json!(self.temporal.runs(most, only_open).await?),
            Request::Remarks { id } => {
                json!(self.mirrors.get(&id).context("no copy")?.remarks().await)
            }
            Request::Start(run) => json!(self.start(*run).await?),
            Request::Resume { id, terms } => json!(self.resume(&id, terms).await?),
            Request::Fetch { id, directory } => {
                json!(self.fetch(&id, &directory).await?.run.path.parent())
            }
            Request::Pull { id, here } => json!(self.pull(&id, &here).await?),
            Request::AddItem { index, run } => json!(self.add_item(index, *run).await?),
            Request::StartBatch { plan, budget } => json!(self.start_batch(plan, budget).await?),
            Request::Batch { id } => json!(self.batch(&id).await?),
            Request::ResumeBatch { id, budget, parallel, retries_failed, terms } => {
                json!(self.resume_batch(&id, (budget, parallel), retries_failed, terms).await?)
            }
            Request::CancelBatch { id } => json!(self.cancel_batch(&id).await?),
            Request::HasWorkers { batch } => {
                let queue = Plan::read(&self.bucket, &batch).await?.routing.queue;
                json!(self.temporal.has_workers(&queue).await?)
            }
        })
    }

    async fn find(&self, prefix: &str) -> Result<Vec<Named>> {
        let (bucket, id) = (&self.bucket, prefix.to_owned());
        if prefix.len() > ID_DIGITS || !prefix.bytes().all(|it| it.is_ascii_hexdigit()) {
            return Ok(Vec::new());
        } else if prefix.len() == ID_DIGITS && Inbox::exists(bucket, prefix).await? {
            return Ok(vec![Named::Run(id)]);
        } else if prefix.len() == ID_DIGITS {
            return Ok(Vec::from_iter(Plan::find(bucket, prefix).await?.map(|_| Named::Batch(id))));
        }
        let (runs, batches) = tokio::try_join!(bucket.list("runs"), bucket.list("batches"))?;
        let runs = runs.into_iter().filter(|id| id.starts_with(prefix)).map(Named::Run);
        let batches = batches.into_iter().filter(|id| id.starts_with(prefix)).map(Named::Batch);
        Ok(runs.chain(batches).collect())
    }

    async fn mirror(&mut self, ids: Vec<String>, here: &Path) -> Result<Copies> {
        let base = TempDir::new_in(&self.scratch)?.keep();
        let (store, bucket, temporal) = (&Store::at(&base), &self.bucket, &self.temporal);
        let made = stream::iter(ids)
            .map(|id| async move { (Mirror::open(bucket, temporal, &id, store, here).await, id) });
        let (mut made, mut problems) = (made.buffer_unordered(MIRRORS_AT_ONCE), Vec::new());
        while let Some((mirror, id)) = made.next().await {
            match mirror {
                Ok(mirror) => _ = self.mirrors.insert(id, mirror),
                Err(error) if error.is::<Unreachable>() => return Err(error),
                // One run that has been deleted or damaged must not hide the others.
                Err(error) => {
                    let _ = std::fs::remove_dir_all(store.path_of(&id));
                    problems.push(format!("{error:#}"));
                }
            }
        }
        Ok(Copies { store: base, problems })
    }

    async fn start(&mut self, run: NewRun) -> Result<Vec<String>> {
        self.ensure_shared(&self.temporal.routing.queue).await?;
        let order = self.order(run, None).await?;
        Inbox::create(&self.bucket, &order).await?;
        let inbox = Inbox::read(&self.bucket, &order.manifest.id).await?;
        self.temporal.wake(&inbox, Spent::default()).await?;
        self.warnings(&order.routing.queue).await
    }

    async fn order(&mut self, run: NewRun, item: Option<Membership>) -> Result<Order> {
        let NewRun { manifest, terms, repository, reference } = run;
        let origin = self.origin(repository, reference).await?;
        Ok(Order { manifest, terms, origin, routing: self.temporal.routing.clone(), item })
    }

    async fn origin(
        &mut self,
        repository: Repository,
        reference: Option<String>,
    ) -> Result<Origin> {
        let wanted = match repository {
            Repository::Url(url) => return Ok(Origin::Remote { url, reference }),
            Repository::Path(directory) => (directory, reference),
        };
        if !self.packed.contains_key(&wanted) {
            let origin = self.pack(&wanted.0, wanted.1.as_deref()).await;
            self.packed.insert(wanted.clone(), origin.map_err(|error| format!("{error:#}")));
        }
        self.packed[&wanted].clone().map_err(|why| anyhow!(why))
    }

    async fn pack(&self, directory: &Path, reference: Option<&str>) -> Result<Origin> {
        let own = dip::launch(directory)?;
        let secrets = Secrets::of(&own.environment).with(own.providers.secrets());
        let git = Git::new(directory, &self.environment, Reaper::default());
        let (base, pack) = Base::pack(&git, directory, reference, secrets)?;
        let parts =
            stream::iter(pack.chunks(PACK_BYTES)).map(|it| self.bucket.put_pack(it.to_vec()));
        Ok(Origin::Packed { base, packs: parts.buffered(4).try_collect().await? })
    }

    async fn resume(&self, id: &str, terms: Box<Terms>) -> Result<Vec<String>> {
        let mut inbox = Inbox::read(&self.bucket, id).await?;
        self.ensure_shared(&inbox.order.routing.queue).await?;
        let spent = self.mirrors.get(id).context("no copy")?.spent().await;
        let has_own_budget = Allowance::of(terms.budget) != Allowance::default();
        while !inbox.send(Message::Resume { terms: terms.clone(), has_own_budget }).await? {}
        self.temporal.wake(&inbox, spent).await?;
        self.warnings(&inbox.order.routing.queue).await
    }

    async fn fetch(&self, id: &str, directory: &Path) -> Result<Restored> {
        let (bucket, inbox) = (&self.bucket, Inbox::read(&self.bucket, id).await?);
        let entries = Log::of(bucket, id).catch_up().await?;
        ensure!(entries.iter().any(|it| !it.writes.is_empty()), "run {id} has not begun");
        restore(bucket, (&inbox, &entries), directory, &self.environment, Purpose::Look).await
    }

    async fn pull(&self, id: &str, here: &Path) -> Result<Pulled> {
        dip_workspace::top_of(here)
            .context("`dip pull` makes a branch, and this is no git repository")?;
        let place = TempDir::new_in(&self.scratch)?;
        let Restored { run, repository, losses, .. } =
            self.fetch(id, &place.path().canonicalize()?).await?;
        let (branch, root) = run.manifest.worktree().context("the run has no branch")?;
        let commit =
            repository.hand_over(&Worktree { branch: branch.clone(), root }, &run.path, here)?;
        Ok(Pulled { branch, commit, missing: losses })
    }

    /// Fails if the queue's workers would never find what is stored here.
    async fn ensure_shared(&self, queue: &str) -> Result<()> {
        let mismatch = self.temporal.store_mismatch(queue, &self.bucket).await?;
        mismatch.map_or(Ok(()), |why| Err(anyhow!(why)))
    }

    async fn warnings(&self, queue: &str) -> Result<Vec<String>> {
        let none = || {
            format!("no worker takes work from the queue `{queue}`; this waits for `dip worker`")
        };
        Ok(Vec::from_iter((!self.temporal.has_workers(queue).await?).then(none)))
    }
}
