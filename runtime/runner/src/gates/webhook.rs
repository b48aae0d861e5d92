//! Posts a gate to a URL, and takes its answer on loopback.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, StatusCode};
use dip_engine::{Actor, Answer, Obstacle, Outcome, Question, Return, digest};
use dip_ir::HumanMode;
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::oneshot;

use crate::{Error, Job, NodeError, random_hex};

const TOKEN_HEADER: &str = "X-Tracker-Gate-Token";
const MAX_BODY_BYTES: usize = 64 * 1024;
const POST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Webhook {
    pub url: Url,
    /// The value of the `Authorization` header.
    pub authorization: Option<String>,
    pub callback: SocketAddr,
    pub timeout: Duration,
    /// When nobody answers in time, approve rather than fail.
    pub approves_on_timeout: bool,
}

/// A webhook whose callback is listening.
pub struct Listening {
    webhook: Webhook,
    client: reqwest::Client,
    open: Open,
    server: tokio::task::AbortHandle,
}

#[derive(Clone, Default)]
struct Open(Arc<Mutex<HashMap<String, Gate>>>);

struct Gate {
    /// Compared by digest, so that the time taken tells nothing of the token.
    token_digest: String,
    question: Question,
    reply: oneshot::Sender<Outcome>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Callback {
    choice: String,
    freeform: String,
}

impl Webhook {
    pub(super) async fn open(mut self) -> Result<Listening, Error> {
        let address = self.callback;
        if !address.ip().is_loopback() {
            return Err(Error::ExposedCallback(address));
        }
        let failed = |error| Error::Callback(address, error);
        let listener = tokio::net::TcpListener::bind(address).await.map_err(failed)?;
        self.callback = listener.local_addr().map_err(failed)?;
        let open = Open::default();
        let routes = axum::Router::new()
            .route("/gate/{id}", axum::routing::post(receive))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(open.clone());
        let client =
            dip_llm::http_client(&self.url).map_err(|error| Error::Webhook(error.into()))?;
        let server = tokio::spawn(axum::serve(listener, routes).into_future()).abort_handle();
        Ok(Listening { webhook: self, client, open, server })
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Listening {
    pub async fn ask(&self, job: &Job, question: &Question) -> Result<Return, NodeError> {
        let (webhook, run) = (&self.webhook, &job.context.manifest.id);
        // The same after a resume, so that the receiver can tell that it has seen the gate.
        let (id, token) = (format!("{run}-{}", job.task.id), random_hex(32));
        let (reply, replied) = oneshot::channel();
        self.open.gates().insert(
            id.clone(),
            Gate { token_digest: digest(&token), question: question.clone(), reply },
        );

        let choices = question
            .choices
            .iter()
            .map(|it| serde_json::json!({ "label": it.label, "value": it.key }));
        let body = serde_json::json!({
            "gate_id": id,
            "run_id": run,
            "node_id": job.task.node,
            "prompt": job.context.secrets.redact(&question.text),
            "choices": choices.collect::<Vec<_>>(),
            "callback_url": format!("http://{}/gate/{id}", webhook.callback),
            "timeout_seconds": webhook.timeout.as_secs(),
            "gate_token": token,
        });
        let mut request = self.client.post(webhook.url.clone()).timeout(POST_TIMEOUT);
        if let Some(authorization) = &webhook.authorization {
            request = request.header("Authorization", authorization);
        }
        let sent =
            request.header("Content-Type", "application/json").body(body.to_string()).send().await;
        // A webhook's URL is often its secret.
        if let Err(error) = sent.and_then(reqwest::Response::error_for_status) {
            let message = format!("the webhook did not take the gate: {}", error.without_url());
            return Ok(Return::NotReady(Obstacle::Outage, message));
        }

        let outcome = match tokio::time::timeout(webhook.timeout, replied).await {
            Ok(Ok(outcome)) => Ok(outcome),
            _ if webhook.approves_on_timeout => {
                question.outcome(&question.approval(), Actor::Unknown)
            }
            _ => {
                let unanswered =
                    Question { timeout_action: dip_ir::TimeoutAction::Fail, ..question.clone() };
                unanswered.outcome(&Answer::TimedOut, Actor::Unknown)
            }
        };
        Ok(Return::Done(outcome?))
    }
}

impl Open {
    fn gates(&self) -> MutexGuard<'_, HashMap<String, Gate>> {
        let mut gates = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        gates.retain(|_, gate| !gate.reply.is_closed());
        gates
    }
}

async fn receive(
    State(open): State<Open>,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, String) {
    let mut gates = open.gates();
    let Some(gate) = gates.get(&id) else {
        return (StatusCode::NOT_FOUND, "no such gate is open\n".to_owned());
    };
    if headers.get(TOKEN_HEADER).is_none_or(|token| digest(token) != gate.token_digest) {
        return (StatusCode::UNAUTHORIZED, format!("{TOKEN_HEADER} is missing or wrong\n"));
    }
    let refuse =
        |problem: &dyn std::fmt::Display| (StatusCode::BAD_REQUEST, format!("{problem}\n"));
    let Callback { choice, freeform } = match serde_json::from_slice(&body) {
        Ok(callback) => callback,
        Err(problem) => return refuse(&problem),
    };
    let takes_text = gate.question.mode == HumanMode::Freeform && !freeform.is_empty();
    let answer = Answer::Text(if takes_text { freeform } else { choice.clone() });
    let mut outcome = match gate.question.outcome(&answer, Actor::Webhook) {
        Ok(outcome) => outcome,
        Err(problem) => return refuse(&problem),
    };
    // A freeform answer may name an edge and say more.
    outcome.label = gate.question.find(&choice).map(|it| it.key.clone()).or(outcome.label);
    if let Some(gate) = gates.remove(&id) {
        _ = gate.reply.send(outcome);
    }
    (StatusCode::OK, "answered\n".to_owned())
}
