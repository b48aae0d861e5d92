//! What the requests of a process share: settings, connections, and what has been learned.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::failure::Failure;
use crate::protocol::Concession;
use crate::{Catalog, Completion, Endpoint, Error, ErrorClass, Event, Outcome, Provider};
use crate::{Reply, Request, RetryPolicy, Settings, Target, http_client};

/// Cheap to clone; clones share their connections, and slow down together.
#[derive(Clone, Debug, Default)]
pub struct Client {
    settings: Arc<Settings>,
    catalog: Arc<Catalog>,
    policy: RetryPolicy,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Debug, Default)]
pub(crate) struct Memory {
    connections: HashMap<Provider, reqwest::Client>,
    /// The providers to which a connection has ever been made.
    pub reached: HashSet<String>,
    /// Until when each provider is left alone, and why.
    pub holds: HashMap<String, (Instant, Error)>,
    /// So that a long session meets a refusal once.
    pub conceded: HashSet<(Target, Concession)>,
    /// See [`Call::refused`](crate::protocol::Call::refused).
    pub refused: HashSet<u64>,
    pub warnings_given: HashSet<String>,
}

impl Client {
    pub fn new(settings: Settings, catalog: Catalog) -> Self {
        let (settings, catalog) = (Arc::new(settings), Arc::new(catalog));
        Self { settings, catalog, policy: RetryPolicy::default(), memory: Arc::default() }
    }

    pub fn with_policy(self, policy: RetryPolicy) -> Self {
        Self { policy, ..self }
    }

    pub fn policy(&self) -> &RetryPolicy {
        &self.policy
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Nothing is sent until [`Completion::next`] is awaited.
    pub fn start<'a>(&'a self, request: &'a Request) -> Completion<'a> {
        Completion::new(self, request)
    }

    /// The reply alone, for a caller that keeps no account of what is spent.
    pub async fn complete(
        &self,
        request: &Request,
        on_event: &mut (dyn FnMut(Event) + Send),
    ) -> Result<Reply, Error> {
        let mut completion = self.start(request);
        loop {
            if let Outcome::Reply(reply) = completion.next(on_event).await? {
                return Ok(reply);
            }
        }
    }

    pub(crate) fn endpoint(&self, target: &Target) -> Result<Endpoint, Error> {
        self.settings.endpoint(target.provider.parse()?)
    }

    pub(crate) fn connection(&self, endpoint: &Endpoint) -> Result<reqwest::Client, Error> {
        let open = self.memory().connections.get(&endpoint.provider).cloned();
        let http = open.map_or_else(|| http_client(&endpoint.base), Ok);
        let http = http?;
        self.memory().connections.insert(endpoint.provider, http.clone());
        Ok(http)
    }

    pub(crate) fn describe(
        &self,
        failure: &Failure,
        target: &Target,
        endpoint: &Endpoint,
    ) -> Error {
        let mut error = failure.to_error(&target.to_string(), |text| self.settings.redact(text));
        if matches!(error.class, ErrorClass::Key | ErrorClass::Billing) {
            error.message += &match &endpoint.key_source {
                Some((name, origin)) => format!(" (the key is {name}, from {origin})"),
                None => format!(" (no {} was sent)", endpoint.provider.key_variables()[0]),
            };
        }
        error
    }

    pub(crate) fn resolve(&self, target: &Target) -> Target {
        let (provider, model) = self.catalog.resolve(&target.provider, &target.model);
        Target::new(provider, model)
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
