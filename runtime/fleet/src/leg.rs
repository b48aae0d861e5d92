//! One stretch of a run on one worker: from wherever its log ends, until it ends or waits only for people.

mod attend;
mod place;
mod replica;
mod stop;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use dip_engine::{Allowance, Millis};
use dip_exec::{CancellationToken, Environment};
use dip_history::Manifest;
use dip_history::batch::Stage;
use dip_runner::{Notifier, Occasion, Terms};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::place::Place;
use self::replica::{Shared, Writer};
pub(crate) use self::stop::end_wait;
use crate::batch::{self, Spent};
use crate::bucket::{Bucket, Unreachable};
use crate::files::SecretInGit;
use crate::inbox::{Inbox, Message};
use crate::log::{Entry, Epoch, Fenced, Log};
use crate::restore::{Purpose, Restored, restore};

/// Temporal would try for ever. A run is given up after this many legs in a row that finished no step: few if they
/// said why, and more if their workers just died.
const MOST_FAILURES: u32 = 3;
const MOST_STALLS: u32 = 8;

/// A worker's machine.
pub struct Host {
    pub bucket: Bucket,
    /// Holds a folder for each run that is here.
    pub directory: PathBuf,
    /// Its host and process, for people.
    pub name: String,
    /// Its keys and settings, read afresh for each leg.
    pub launch: Box<dyn Fn() -> dip::Result<dip::Launch> + Send + Sync>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leg {
    pub run: String,
    pub number: u32,
    /// What its batch has lent it.
    pub allowance: Option<Allowance>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Report {
    pub next: Next,
    pub spent: Spent,
    /// The number of the last message that it has taken into account.
    pub read: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    /// It has ended, or needs a resume.
    Nothing,
    /// As `Nothing`, for a reason that would stop every other item of its batch too.
    StopBatch,
    /// For an answer, until a gate times out.
    Wait(Option<Millis>),
    Leg,
    /// The log has a leg of this number or later, so this one had no right to it.
    Outranked(u32),
}

/// It would fail in the same way on any attempt.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

impl Host {
    /// Blocks its thread at times. After an error, another attempt is to be made, here or elsewhere.
    ///
    /// `stop` hands the run over.
    pub async fn work(&self, leg: &Leg, attempt: u32, stop: CancellationToken) -> Result<Report> {
        let mut inbox = Inbox::read(&self.bucket, &leg.run).await?;
        let (mut log, mut entries) = (Log::of(&self.bucket, &leg.run), Vec::new());
        let epoch = Epoch { leg: leg.number, attempt };
        let outranked =
            |by: Epoch| Report { next: Next::Outranked(by.leg), spent: Spent::default(), read: 0 };
        let before = loop {
            entries.extend(log.catch_up().await?);
            if !inbox.is_due(&log.state) {
                if log.state.epoch < epoch {
                    end_wait(&inbox, &mut log).await?;
                }
                return self.report(&inbox, &log).await;
            } else if log.state.epoch >= epoch {
                return Ok(outranked(log.state.epoch));
            }
            let before = log.state.ending.clone();
            let claim = log.amend(|state| {
                let stalls = if state.ending.take().is_some() { 0 } else { state.stalls };
                (state.epoch, state.worker) = (epoch, self.name.clone());
                (state.stalls, state.terms) = (stalls + 1, inbox.terms().1);
            });
            match claim.await {
                Err(error) if error.is::<Fenced>() => {}
                claimed => break claimed.map(|()| before)?,
            }
        };
        batch::post(&self.bucket, &inbox.order, &log, Stage::Running).await?;
        log.write_to(self.bucket.patient_until(stop.clone()));

        let log = Arc::new(tokio::sync::Mutex::new(log));
        let driven = self.drive(leg, &mut inbox, entries, &log, &stop).await;
        let mut log = log.lock().await;
        match driven {
            Err(error) if error.is::<Fenced>() => return Ok(outranked(epoch)),
            Err(error) if is_hopeless(&error, log.state.stalls) && !stop.is_cancelled() => {
                let why = format!("{error:#}");
                stop::record(&inbox.order, before, why.clone(), &mut log).await?;
                // A batch tells of its items, which may all be refused for one reason.
                if leg.allowance.is_none() {
                    self.notify_refusal(&inbox, &why).await;
                }
            }
            driven => driven?,
        }
        end_wait(&inbox, &mut log).await?;
        let report = self.report(&inbox, &log).await?;
        if stop.is_cancelled() && report.next == Next::Leg {
            bail!("the worker has handed the run over");
        }
        Ok(report)
    }

    async fn drive(
        &self,
        leg: &Leg,
        inbox: &mut Inbox,
        entries: Vec<Entry>,
        log: &Arc<tokio::sync::Mutex<Log>>,
        stop: &CancellationToken,
    ) -> Result<()> {
        let (stalls, steered) = log.try_lock().map(|it| (it.state.stalls, it.state.steered))?;
        if stalls > MOST_STALLS {
            bail!(Refusal(format!("{MOST_STALLS} workers in a row have died at the same step")));
        }
        let (terms, number) = inbox.terms();
        let has_own_limit = inbox
            .after(number.saturating_sub(1))
            .take(1)
            .any(|(_, resume)| matches!(resume, Message::Resume { has_own_budget: true, .. }));
        if let Some(item) = inbox.order.item.as_ref().filter(|_| leg.allowance.is_none())
            && !has_own_limit
            && batch::Plan::read(&self.bucket, &item.batch).await?.budget != Allowance::default()
        {
            bail!(Refusal(format!(
                "it spends the budget of a batch that has stopped; continue with `dip resume {}`, or resume it \
                 alone with a `--max-cost`",
                item.batch
            )));
        }

        let mut own = (self.launch)()?;
        let is_the_fleets = |name: &str| self.is_the_fleets(name);
        let secrets =
            secrets_among(&own.environment, |it| is_the_fleets(it) || Terms::names_secret(it));
        own.environment = own.environment.without(is_the_fleets);

        let place = Place::take(&self.directory, &leg.run)?;
        let from = (&*inbox, &entries[..]);
        let Restored { run, repository, tracker, losses } =
            restore(&self.bucket, from, &place.path, &own.environment, Purpose::Work).await?;
        drop(entries);
        if !losses.is_empty() && !terms.allow_missing {
            bail!(Refusal(format!(
                "it wrote files that cannot follow it to another worker:\n  - {}\n`dip resume {} --allow-missing` \
                 goes on without them. With `keep` in dip.toml, later runs save a path whatever its size.",
                losses.join("\n  - "),
                leg.run
            )));
        }
        if let Some(path) =
            terms.workflow_dirs.values().find(|it| !repository.root().join(it).is_dir())
        {
            bail!(Refusal(format!(
                "its workflow reads `${{graph.workflow_dir}}`, and its repository has no `{}`: git may ignore \
                 that, or its commit lack it",
                path.display()
            )));
        }
        let compiled = run.compile().map_err(|error| Refusal(error.to_string()))?;
        let shared = Arc::new(Shared::new(steered, stop.clone()));
        let bucket = self.bucket.patient_until(stop.clone());
        let writer =
            Writer::new(bucket, log.clone(), (&run, repository, tracker), secrets, shared.clone());
        let writer = Arc::new(writer);
        let launch = dip::Launch {
            answerer: dip::Answerer::of(terms.options.stand_in),
            allowance: leg.allowance.unwrap_or_default(),
            pauses_quietly: leg.allowance.is_some(),
            replica: Some(writer.clone()),
            ..terms.launch(&compiled.program, own, &place.path).map_err(refusal)?
        };
        let run = dip::Run::resume(run, None, launch).await.map_err(|it| match it {
            dip::Error::Run(error) => refusal(error),
            other => other.into(),
        })?;
        let losses = losses.iter().map(|what| format!("not restored: {what}"));
        log.lock().await.state.warnings = run.warnings.iter().cloned().chain(losses).collect();

        let ended = attend::attend(run, inbox, &shared).await;
        let ended = ended.map_err(|error| writer.failure().unwrap_or(error.into()))?;
        if !ended.unwritten.is_empty() {
            let late = ended.unwritten.iter().map(ToString::to_string);
            log.lock().await.amend(|state| state.warnings.extend(late)).await?;
        }
        Ok(())
    }

    async fn report(&self, inbox: &Inbox, log: &Log) -> Result<Report> {
        batch::post(&self.bucket, &inbox.order, log, Stage::Stopped).await?;
        let next = match &log.state.ending {
            _ if inbox.cancellation().is_some() => Next::Nothing,
            Some(ending) if ending.refusal.is_some() => Next::Nothing,
            _ if inbox.is_due(&log.state) => Next::Leg,
            Some(ending) if ending.summary.stage == Stage::Waiting => Next::Wait(ending.deadline()),
            Some(ending) if ending.summary.stops_the_batch() => Next::StopBatch,
            _ => Next::Nothing,
        };
        Ok(Report { next, spent: log.state.spend.into(), read: inbox.last() })
    }

    /// Whether a variable says how to reach Temporal or the store. No command is given those.
    fn is_the_fleets(&self, name: &str) -> bool {
        self.bucket.is_set_by(name) || name.starts_with("TEMPORAL_")
    }

    /// For a `--notify` command that no live run starts.
    pub(crate) fn environment_to_notify(&self) -> Environment {
        // Settings that cannot be read may be just what is to be told.
        let own = (self.launch)().map_or_else(|_| Environment::inherited(), |own| own.environment);
        own.without(|name| self.is_the_fleets(name) || Terms::names_secret(name))
    }

    async fn notify_refusal(&self, inbox: &Inbox, why: &str) {
        let Manifest { id, workflow, .. } = &inbox.order.manifest;
        let (command, environment) = (inbox.terms().0.options.notify, self.environment_to_notify());
        let notifier = Notifier::start(command.as_deref(), &self.directory, &environment);
        let text = format!("{workflow} (run {id}) has paused: its worker cannot go on with it");
        let fields = json!({ "run_id": id, "workflow": workflow, "error": why });
        notifier.send(Occasion::Paused, dip_history::text::one_line(&text), fields);
        notifier.finish().await.iter().for_each(|error| crate::note(format!("run {id}: {error}")));
    }

    /// Deletes what workers that died here have left.
    pub fn tidy(&self) {
        place::sweep(&self.directory);
    }
}

fn is_hopeless(error: &anyhow::Error, stalls: u32) -> bool {
    let is_certain = error.is::<Refusal>()
        || error.is::<SecretInGit>()
        || matches!(error.downcast_ref(), Some(dip_workspace::Error::NotPortable(_)));
    is_certain || (stalls >= MOST_FAILURES && !error.is::<Unreachable>())
}

fn refusal(error: dip_runner::Error) -> anyhow::Error {
    match error {
        dip_runner::Error::CannotStart(_) | dip_runner::Error::Unresumable { .. } => {
            Refusal(error.to_string()).into()
        }
        other => other.into(),
    }
}

/// The values of those chosen variables that are named like credentials.
fn secrets_among(environment: &Environment, is_chosen: impl Fn(&str) -> bool) -> Vec<String> {
    let chosen = environment.clone().without(|name| !is_chosen(name));
    let found = dip_exec::Secrets::of(&chosen);
    let values = chosen.iter().filter_map(|(_, value)| value.to_str());
    values.filter(|value| found.appear_in(value.as_bytes())).map(str::to_owned).collect()
}
