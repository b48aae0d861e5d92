//! One attempt: a POST, and its stream read to the end.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, Url, redirect};

use crate::failure::{Failure, Source, wait};
use crate::meter::Tap;
use crate::protocol::{self, Answer, Call};
use crate::stream::Stream;
use crate::{Endpoint, Error, ErrorClass};

const LONGEST_ERROR_BODY: usize = 64 * 1024;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A client that is safe to send a credential to `base` with.
pub fn http_client(base: &Url) -> Result<reqwest::Client, Error> {
    // Fails only when a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("dip/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect would carry the key to an address that the user never gave.
        .redirect(redirect::Policy::none());
    if base.scheme() == "http" {
        // A local model must work on a machine that has no root certificates.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(base) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| {
        Error::new(ErrorClass::Transient, format!("cannot set up HTTPS: {}", cause_of(error)))
    })
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub(crate) async fn exchange(
    http: &reqwest::Client,
    endpoint: &Endpoint,
    call: &Call<'_>,
    idle: Duration,
    tap: &mut Tap<'_>,
) -> Result<Answer, Failure> {
    let protocol = protocol::of(endpoint.provider);
    let mut post = http
        .post(protocol.url(&endpoint.base, &call.model))
        .header(CONTENT_TYPE, "application/json")
        .body(serde_json::to_vec(&protocol.body(call)).expect("a JSON value can be written"));
    for (name, value) in endpoint.key.iter().flat_map(|key| protocol.headers(key)) {
        post = post.header(name, value);
    }
    // A service may work on a prompt for minutes before it sends a status.
    tap.meter.is_billable = true;
    let sent = within(idle, post.send()).await?;
    let status = sent.as_ref().ok().map(|response| response.status().as_u16());
    tracing::debug!(model = %call.model, status, "request");
    tap.meter.is_billable = sent.as_ref().is_ok_and(is_stream);
    let mut response = sent.map_err(|error| {
        let source = if error.is_connect() { Source::Connecting } else { Source::Client };
        let detail = format!("cannot reach {}: {}", endpoint.address(), cause_of(error));
        Failure { source, ..Failure::transient(detail) }
    })?;
    if !is_stream(&response) {
        return Err(refusal(response, idle).await);
    }

    let mut stream = Stream::new(protocol.decoder(call));
    let broken = |error| Failure::transient(format!("the stream broke: {}", cause_of(error)));
    while let Some(bytes) = within(idle, response.chunk()).await?.map_err(broken)? {
        if let Some(answer) = stream.feed(&bytes, tap)? {
            return Ok(answer);
        }
    }
    stream.finish(tap)
}

async fn within<T>(idle: Duration, step: impl Future<Output = T>) -> Result<T, Failure> {
    let result = tokio::time::timeout(idle, step).await;
    result.map_err(|_| Failure::transient(format!("nothing arrived for {idle:?}")))
}

/// A wrong base URL often answers 200, with a page or with JSON.
fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let kind = kind.unwrap_or_default();
    response.status().is_success() && !kind.contains("html") && !kind.contains("json")
}

async fn refusal(mut response: Response, idle: Duration) -> Failure {
    let mut body = Vec::new();
    while body.len() < LONGEST_ERROR_BODY
        && let Ok(Ok(Some(bytes))) = within(idle, response.chunk()).await
    {
        body.extend_from_slice(&bytes);
    }
    let status = response.status();
    let mut failure = Failure::from_response(status.as_u16(), &String::from_utf8_lossy(&body));
    if status.is_success() {
        failure.detail.insert_str(0, "the answer is not an event stream: ");
        if failure.class == ErrorClass::Fatal {
            failure.class = ErrorClass::Model;
        }
    } else if status.is_redirection() {
        failure.detail.insert_str(0, "redirects are not followed, so correct the base URL: ");
    }
    failure.retry_after = wait::in_headers(response.headers()).or(failure.retry_after);
    failure
}

/// The innermost cause, which is the one that says what to fix. The URL may hold a password.
pub fn cause_of(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
