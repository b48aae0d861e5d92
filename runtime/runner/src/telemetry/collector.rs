//! The collector that the standard `OTEL_*` variables name.

use std::time::Duration;

use dip_exec::Environment;
use dip_history::spans::Span;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;

use super::{TraceId, otlp};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("`OTEL_EXPORTER_OTLP_ENDPOINT` is not an http or https URL")]
    NotHttp,
    #[error("the OTLP protocol is set to gRPC, and dip speaks only http/protobuf")]
    Grpc,
    #[error(transparent)]
    Client(Box<dip_llm::Error>),
    #[error("the collector cannot be reached: {0}")]
    Unreachable(String),
    #[error("the collector answered {0}")]
    Refused(reqwest::StatusCode),
    #[error("the collector is too slow")]
    Slow,
}

pub struct Collector {
    client: reqwest::Client,
    url: Url,
    headers: Vec<(String, String)>,
    resource: Vec<(String, String)>,
}

impl Collector {
    /// `None` unless spans are asked for.
    pub fn of(environment: &Environment) -> Result<Option<Self>, ExportError> {
        let get = |name: &str| environment.get(name).map(str::trim).filter(|it| !it.is_empty());
        let is = |name, value| get(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let general = || Some(get("OTEL_EXPORTER_OTLP_ENDPOINT")?.trim_end_matches('/'));
        let url = (get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").map(String::from))
            .or_else(|| Some(format!("{}/v1/traces", general()?)));
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some(url) = url.filter(|_| !is_off) else { return Ok(None) };
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(ExportError::NotHttp)?;
        if setting(environment, "PROTOCOL") == Some("grpc") {
            return Err(ExportError::Grpc);
        }
        let mut resource = pairs(get("OTEL_RESOURCE_ATTRIBUTES"));
        let named = resource.extract_if(.., |(key, _)| key == "service.name").last();
        let name = get("OTEL_SERVICE_NAME").map(String::from).or(named.map(|(_, name)| name));
        resource.push(("service.name".to_owned(), name.unwrap_or_else(|| "dip".to_owned())));
        let client = dip_llm::http_client(&url).map_err(|it| ExportError::Client(it.into()))?;
        Ok(Some(Self { client, url, headers: pairs(headers(environment)), resource }))
    }

    pub async fn post(&self, spans: &[(TraceId, Span)]) -> Result<(), ExportError> {
        let request = self.client.post(self.url.clone()).timeout(REQUEST_TIMEOUT);
        let request = self.headers.iter().fold(request, |it, (name, value)| it.header(name, value));
        let body = otlp::request(&self.resource, spans);
        let sent = request.header(CONTENT_TYPE, "application/x-protobuf").body(body).send().await;
        match sent.map_err(|error| ExportError::Unreachable(dip_llm::cause_of(error)))?.status() {
            status if status.is_success() => Ok(()),
            status => Err(ExportError::Refused(status)),
        }
    }
}

impl ExportError {
    /// As OTLP has it, the same request may be made again.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refused(status) => matches!(status.as_u16(), 429 | 502..=504),
            _ => true,
        }
    }
}

/// They usually hold the collector's key.
pub fn headers(environment: &Environment) -> Option<&str> {
    setting(environment, "HEADERS")
}

fn setting<'e>(environment: &'e Environment, name: &str) -> Option<&'e str> {
    let get = |signal| environment.get(&format!("OTEL_EXPORTER_OTLP_{signal}{name}"));
    ["TRACES_", ""].into_iter().filter_map(get).find(|value| !value.is_empty())
}

/// Reads `key=value,key=value`.
fn pairs(list: Option<&str>) -> Vec<(String, String)> {
    let decoded = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pairs = list.unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (decoded(key), decoded(value))).collect()
}
