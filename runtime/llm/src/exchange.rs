//! One attempt: a POST, and its stream read to the end.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Response, Url, redirect};

use crate::Endpoint;
use crate::failure::{Failure, seconds};
use crate::protocol::{self, Answer, Call, Sink};
use crate::stream::Stream;

const LONGEST_ERROR_BODY: usize = 64 * 1024;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A client that is safe to send a credential to `base` with.
pub fn http_client(base: &Url) -> Result<reqwest::Client, String> {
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
    let host = base.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| format!("cannot set up HTTPS: {}", causes(error)))
}

pub(crate) async fn exchange(
    http: &reqwest::Client,
    endpoint: &Endpoint,
    call: &Call<'_>,
    idle: Duration,
    sink: Sink<'_>,
) -> Result<Answer, Failure> {
    let protocol = protocol::of(endpoint.provider);
    let mut post = http
        .post(protocol.url(&endpoint.base, call.model))
        .header(CONTENT_TYPE, "application/json")
        .body(protocol.body(call).to_string());
    for (name, value) in endpoint.key.iter().flat_map(|key| protocol.headers(key)) {
        post = post.header(name, value);
    }
    let reaching = format!("cannot reach {}", endpoint.address());
    let mut response = within(idle, &reaching, post.send()).await?;
    if !is_stream(&response) {
        return Err(refusal(response, idle).await);
    }

    let mut stream = Stream::new(protocol.decoder(call));
    while let Some(bytes) = within(idle, "the stream broke", response.chunk()).await? {
        if let Some(answer) = stream.feed(&bytes, sink)? {
            return Ok(answer);
        }
    }
    stream.finish(sink)
}

async fn within<T>(
    idle: Duration,
    trouble: &str,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Failure> {
    let result = tokio::time::timeout(idle, step).await;
    let result = result.map_err(|_| Failure::transient(format!("nothing arrived for {idle:?}")))?;
    result.map_err(|error| Failure::transient(format!("{trouble}: {}", causes(error))))
}

/// A wrong base URL often answers 200, with a page or with JSON.
fn is_stream(response: &Response) -> bool {
    let kind = header(response, CONTENT_TYPE).unwrap_or_default();
    response.status().is_success() && !kind.contains("html") && !kind.contains("json")
}

async fn refusal(mut response: Response, idle: Duration) -> Failure {
    let mut body = Vec::new();
    while body.len() < LONGEST_ERROR_BODY
        && let Ok(Some(bytes)) = within(idle, "", response.chunk()).await
    {
        body.extend_from_slice(&bytes);
    }
    let status = response.status();
    let mut failure = Failure::from_response(status.as_u16(), &String::from_utf8_lossy(&body));
    if status.is_success() {
        failure.detail.insert_str(0, "the answer is not an event stream: ");
    } else if status.is_redirection() {
        failure.detail.insert_str(0, "redirects are not followed, so correct the base URL: ");
    }
    failure.retry_after = retry_after(&response).or(failure.retry_after);
    failure
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = header(response, RETRY_AFTER)?;
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    seconds(text).or_else(|| httpdate::parse_http_date(text).ok().map(until))
}

fn header(response: &Response, name: reqwest::header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// The innermost cause, which is the one that says what to fix. The URL may hold a password.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
