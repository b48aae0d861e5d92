//! The one path that every request takes: fallbacks, around retries, around one exchange.

use std::mem;
use std::time::{Duration, Instant};

use crate::backoff::{Backoff, jittered};
use crate::exchange::exchange;
use crate::failure::{Failure, Source};
use crate::meter::{Meter, Sink, Tap};
use crate::protocol::{Answer, Call, Concession, Continuation};
use crate::{Charge, Client, Endpoint, Error, ErrorClass, Event, Reply, Request, Target, Trouble};

/// After this many, a reply that the service would go on with counts as cut.
const MOST_CONTINUATIONS: u32 = 16;

/// A request on its way to a reply.
pub struct Completion<'a> {
    client: &'a Client,
    request: &'a Request,
    fallbacks: std::slice::Iter<'a, Target>,
    route: Route,
    /// Of the attempt under way. It lives here so that it outlasts a dropped future.
    meter: Meter,
    /// What follows the last attempt, once its charge has been handed over.
    recovery: Option<Recovery>,
    /// Why the first target was given up, and each fallback after it.
    given_up: Option<Error>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Reply(Reply),
    /// An attempt that may be billed gave no whole reply. Ask for the next outcome to go on.
    Charged(Charge),
}

/// The attempts at one target.
#[derive(Default)]
struct Route {
    target: Target,
    backoff: Backoff,
    conceded: Vec<Concession>,
    /// What to remember of the concessions. Only a reply shows that they were the trouble.
    lasting: Vec<Concession>,
    refused: Vec<u64>,
    continuation: Option<Continuation>,
    continuations: u32,
}

enum Recovery {
    /// With a concession.
    Resend,
    Retry(Duration, Error),
    GiveUp(Error),
}

impl<'a> Completion<'a> {
    pub(crate) fn new(client: &'a Client, request: &'a Request) -> Self {
        let route = Route { target: client.resolve(&request.target), ..Route::default() };
        let (fallbacks, meter) = (request.fallbacks.iter(), Meter::default());
        Self { client, request, fallbacks, route, meter, recovery: None, given_up: None }
    }

    /// Goes on to the reply, or to the next charge. A charge comes before any wait or further
    /// request, so a budget can stop there. To cancel, drop the future and call [`Self::abandon`].
    pub async fn next(&mut self, on_event: Sink<'_>) -> Result<Outcome, Error> {
        loop {
            match self.recovery.take() {
                None | Some(Recovery::Resend) => {}
                Some(Recovery::Retry(delay, error)) => self.wait(delay, error, on_event).await,
                Some(Recovery::GiveUp(error)) => self.fail_over(error, on_event)?,
            }
            while let Some((delay, error)) = self.hold() {
                self.wait(jittered(delay), error, on_event).await;
            }
            match self.attempt(on_event).await {
                Ok(answer) => return Ok(self.accept(answer, on_event)),
                Err(recovery) => self.recovery = Some(recovery),
            }
            if self.meter.is_billable {
                return Ok(Outcome::Charged(self.charge(on_event)));
            }
        }
    }

    /// What the attempt that was cancelled may be billed, if one was under way.
    pub fn abandon(&mut self) -> Option<Charge> {
        self.meter.is_billable.then(|| self.read_meter())
    }

    async fn attempt(&mut self, sink: Sink<'_>) -> Result<Answer, Recovery> {
        let (client, target) = (self.client, self.route.target.clone());
        let endpoint = client.endpoint(&target).map_err(Recovery::GiveUp)?;
        let http = client.connection(&endpoint).map_err(Recovery::GiveUp)?;
        let call = self.route.call(client, self.request, &endpoint);
        self.meter = Meter::default();
        let mut tap = Tap { sink: &mut *sink, meter: &mut self.meter };
        let result = exchange(&http, &endpoint, &call, client.policy().idle, &mut tap).await;
        if !result.as_ref().is_err_and(|failure| failure.source == Source::Connecting) {
            client.memory().reached.insert(target.provider.clone());
        }
        let failure = match result {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        // Groq sends a call that it cannot parse as a 400, after the model has written it.
        self.meter.is_billable |= failure.class == ErrorClass::Garbled;
        let error = client.describe(&failure, &target, &endpoint);
        let asked = call.concessions().into_iter().find(|each| each.is_asked_by(&failure));
        let Some(concession) = asked else { return Err(self.back_off(&failure, error)) };
        let content = call.content(&concession);
        // A full window and refused content are facts about this conversation, not the model.
        if content.is_empty() && error.class != ErrorClass::ContextLength {
            self.route.lasting.push(concession.clone());
        }
        self.route.refused.extend(content);
        if let Some(consequence) = concession.consequence() {
            let subject = format!("{target} {consequence}");
            self.warn_once(subject, format!("{consequence}. {error}"), sink);
        }
        self.route.conceded.push(concession);
        Err(Recovery::Resend)
    }

    fn back_off(&mut self, failure: &Failure, error: Error) -> Recovery {
        let (provider, mut memory) = (&self.route.target.provider, self.client.memory());
        // An address that has never answered is more likely wrong than down.
        let few = self.meter.has_output() || !memory.reached.contains(provider);
        let Some(delay) = self.route.backoff.after(self.client.policy(), failure, few) else {
            return Recovery::GiveUp(error);
        };
        let until = Instant::now() + delay;
        let is_later = memory.holds.get(provider).is_none_or(|(held, _)| *held < until);
        if is_later && failure.source == Source::Service {
            memory.holds.insert(provider.clone(), (until, error.clone()));
        }
        Recovery::Retry(delay, error)
    }

    /// What is left of a wait that the provider has asked of any request.
    fn hold(&self) -> Option<(Duration, Error)> {
        let memory = self.client.memory();
        let (until, error) = memory.holds.get(&self.route.target.provider)?;
        Some((until.checked_duration_since(Instant::now())?, error.clone()))
    }

    async fn wait(&self, delay: Duration, error: Error, sink: Sink<'_>) {
        let (attempt, delay_ms) = (self.route.backoff.retries, delay.as_millis() as u64);
        sink(Event::Retry { attempt, delay_ms, error });
        tokio::time::sleep(delay).await;
    }

    fn fail_over(&mut self, error: Error, sink: Sink<'_>) -> Result<(), Error> {
        // Whatever else stops a fallback, the cure is to make the first target ready.
        let given_up = match (self.given_up.take(), error.class.trouble()) {
            (_, Trouble::WindowFull) | (None, Trouble::Failed) => return Err(error),
            (None, Trouble::NotReady) => error.clone(),
            (Some(first), _) => Error { message: format!("{first}; then {error}"), ..first },
        };
        let Some(fallback) = self.fallbacks.next() else { return Err(given_up) };
        self.given_up = Some(given_up);
        let to = self.client.resolve(fallback);
        let left = mem::replace(&mut self.route, Route { target: to.clone(), ..Route::default() });
        sink(Event::Failover { from: left.target, to, error });
        Ok(())
    }

    fn accept(&mut self, answer: Answer, sink: Sink<'_>) -> Outcome {
        let (charge, route) = (self.charge(sink), &mut self.route);
        let mut memory = self.client.memory();
        memory.conceded.extend(route.lasting.drain(..).map(|each| (route.target.clone(), each)));
        memory.refused.extend(route.refused.drain(..));
        let Answer { blocks, finish, continuation } = answer;
        if continuation.is_some() && route.continuations < MOST_CONTINUATIONS {
            route.continuations += 1;
            (route.continuation, route.backoff) = (continuation, Backoff::default());
            return Outcome::Charged(charge);
        }
        let Charge { target, usage, cost_usd, estimated } = charge;
        Outcome::Reply(Reply { target, blocks, finish, usage, cost_usd, estimated })
    }

    fn charge(&mut self, sink: Sink<'_>) -> Charge {
        if let Some(warning) =
            self.client.price_warning(&self.route.target, self.request.cost_limit)
        {
            self.warn_once(warning.clone(), warning, sink);
        }
        self.read_meter()
    }

    /// Resets it too, so that an attempt is charged once.
    fn read_meter(&mut self) -> Charge {
        let (usage, is_guessed) = mem::take(&mut self.meter).usage(self.request);
        let charge = self.client.charge(&self.route.target, usage, self.request.cost_limit);
        Charge { estimated: charge.estimated || is_guessed, ..charge }
    }

    fn warn_once(&self, subject: String, message: String, sink: Sink<'_>) {
        let is_new = self.client.memory().warnings_given.insert(subject);
        if is_new {
            sink(Event::Warning { message });
        }
    }
}

impl Route {
    fn call<'c>(
        &'c self,
        client: &'c Client,
        request: &'c Request,
        endpoint: &Endpoint,
    ) -> Call<'c> {
        let mut call = Call::new(request, endpoint.provider, &self.target.model, client.catalog());
        let memory = client.memory();
        call.continuation = self.continuation.as_ref();
        call.refused.clone_from(&memory.refused);
        let is_settled = |each: &Concession| {
            self.conceded.contains(each)
                || memory.conceded.contains(&(self.target.clone(), each.clone()))
        };
        while let Some(concession) = call.concessions().into_iter().find(is_settled) {
            call.concede(concession);
        }
        call
    }
}
