//! The one path that every request takes: failover, around retries, around one exchange.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::exchange::{exchange, http_client};
use crate::failure::Failure;
use crate::protocol::{Answer, Call, Extra, Sink};
use crate::{
    Catalog, Endpoint, Error, ErrorClass, Event, Provider, Reply, Request, Settings, Target,
};

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);

/// Cheap to clone; clones share their connections.
#[derive(Clone, Debug, Default)]
pub struct Client {
    settings: Arc<Settings>,
    catalog: Arc<Catalog>,
    patience: Patience,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub retries: u32,
    /// Doubles with each retry.
    pub first_delay: Duration,
    /// How long to wait for the next byte. A reply as a whole may take any time.
    pub idle: Duration,
}

#[derive(Debug, Default)]
struct Memory {
    connections: HashMap<Provider, reqwest::Client>,
    /// So that a long session pays for a refusal, and hears of it, once.
    refused: HashSet<(Target, Extra)>,
    known_unpriced: HashSet<Target>,
}

impl Client {
    pub fn new(settings: Settings, catalog: Catalog) -> Self {
        let (settings, catalog) = (Arc::new(settings), Arc::new(catalog));
        Self { settings, catalog, patience: Patience::default(), memory: Arc::default() }
    }

    pub fn with_patience(self, patience: Patience) -> Self {
        Self { patience, ..self }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Streams one reply, with retries and failover. Dropping the future cancels the request.
    pub async fn complete(
        &self,
        request: &Request,
        on_event: &mut (dyn FnMut(Event) + Send),
    ) -> Result<Reply, Error> {
        let mut from = self.resolve(&request.target);
        let mut error = match self.ask(&from, request, on_event).await {
            Err(error) if error.class == ErrorClass::Billing => error,
            result => return result,
        };
        // Whatever stops a fallback, the cure is to pay: the run pauses and does not fail.
        let mut unpaid = error.clone();
        for to in request.fallbacks.iter().map(|fallback| self.resolve(fallback)) {
            on_event(Event::Failover { from, to: to.clone(), error });
            error = match self.ask(&to, request, on_event).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            unpaid.message += &format!("; then {error}");
            from = to;
        }
        Err(unpaid)
    }

    async fn ask(
        &self,
        target: &Target,
        request: &Request,
        sink: Sink<'_>,
    ) -> Result<Reply, Error> {
        let endpoint = self.settings.endpoint(target.provider.parse()?)?;
        let mut call = Call::new(request, endpoint.provider, &target.model);
        for extra in call.extras() {
            if self.memory().refused.contains(&(target.clone(), extra.clone())) {
                call.leave_out(&extra);
            }
        }
        let (mut attempt, mut left_out) = (0, Vec::new());
        loop {
            let failure = match self.attempt(&endpoint, &call, sink).await {
                Ok(answer) => {
                    // Only now is it sure that these were the trouble.
                    self.memory().refused.extend(left_out);
                    return Ok(self.priced(target, answer, sink));
                }
                Err(failure) => failure,
            };
            let refused = call.extras().into_iter().find(|extra| extra.is_refused_by(&failure));
            let asked_delay = failure.retry_after.map(|delay| delay.min(LONGEST_RETRY_AFTER));
            let error = self.describe(failure, target, &endpoint);
            if let Some(extra) = refused {
                sink(Event::Warning { message: format!("{}. {error}", extra.consequence()) });
                call.leave_out(&extra);
                left_out.push((target.clone(), extra));
            } else if error.is_retryable() && attempt < self.patience.retries {
                let delay = asked_delay.unwrap_or(self.patience.first_delay * (1 << attempt));
                attempt += 1;
                sink(Event::Retry { attempt, delay_ms: delay.as_millis() as u64, error });
                tokio::time::sleep(delay).await;
            } else {
                return Err(error);
            }
        }
    }

    async fn attempt(
        &self,
        endpoint: &Endpoint,
        call: &Call<'_>,
        sink: Sink<'_>,
    ) -> Result<Answer, Failure> {
        let open = self.memory().connections.get(&endpoint.provider).cloned();
        let http = open.map_or_else(|| http_client(&endpoint.base), Ok).map_err(Failure::fatal)?;
        self.memory().connections.insert(endpoint.provider, http.clone());
        exchange(&http, endpoint, call, self.patience.idle, sink).await
    }

    fn priced(&self, target: &Target, answer: Answer, sink: Sink<'_>) -> Reply {
        let Answer { blocks, finish, usage } = answer;
        let cost_usd = self.catalog.cost(&target.provider, &target.model, &usage);
        if cost_usd.is_none() && self.memory().known_unpriced.insert(target.clone()) {
            let message = format!("{target} has no price, so cost limits cannot stop it");
            sink(Event::Warning { message });
        }
        Reply { target: target.clone(), blocks, finish, usage, cost_usd }
    }

    fn describe(&self, failure: Failure, target: &Target, endpoint: &Endpoint) -> Error {
        let mut error = failure.into_error(&target.to_string(), |text| self.settings.redact(text));
        // Gemini refuses a key with a 400.
        let about_key =
            matches!(error.status, Some(401 | 403)) || error.message.contains("API key");
        if about_key || error.class == ErrorClass::Billing {
            error.message += &match &endpoint.key_source {
                Some((name, origin)) => format!(" (the key is {name}, from {origin})"),
                None => format!(" (no {} was sent)", endpoint.provider.key_variables()[0]),
            };
        }
        error
    }

    fn resolve(&self, target: &Target) -> Target {
        let (provider, model) = self.catalog.resolve(&target.provider, &target.model);
        Target::new(provider, model)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Patience {
    fn default() -> Self {
        Self { retries: 3, first_delay: Duration::from_secs(2), idle: Duration::from_secs(600) }
    }
}
