//! The part of OTLP's trace messages that spans need. The tags are those of `opentelemetry/proto/trace/v1`.

use dip_history::spans;
use prost::{Message, Oneof};
use serde_json::Value;

use super::TraceId;

const INTERNAL: i32 = 1;
const CLIENT: i32 = 3;
const ERROR: i32 = 2;

/// The body of one export request.
pub fn request(resource: &[(String, String)], spans: &[(TraceId, spans::Span)]) -> Vec<u8> {
    let attributes = resource.iter().map(|(key, value)| attribute(key, &value.as_str().into()));
    let scope = Scope { name: "dip".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() };
    let spans = spans.iter().map(|(trace, it)| span(*trace, it)).collect();
    let resource_spans = vec![ResourceSpans {
        resource: Some(Resource { attributes: attributes.collect() }),
        scope_spans: vec![ScopeSpans { scope: Some(scope), spans }],
    }];
    Request { resource_spans }.encode_to_vec()
}

fn span(trace: TraceId, span: &spans::Span) -> Span {
    Span {
        trace_id: trace.into(),
        span_id: span.id.into(),
        parent_span_id: span.parent.map(Vec::from).unwrap_or_default(),
        name: span.name.clone(),
        kind: if span.is_remote { CLIENT } else { INTERNAL },
        start_time_unix_nano: span.start.saturating_mul(1_000_000),
        end_time_unix_nano: span.end.saturating_mul(1_000_000),
        attributes: span.attributes.iter().map(|(key, value)| attribute(key, value)).collect(),
        status: span.has_failed.then_some(Status { code: ERROR }),
    }
}

fn attribute(key: &str, value: &Value) -> KeyValue {
    KeyValue { key: key.to_owned(), value: Some(any(value)) }
}

fn any(value: &Value) -> AnyValue {
    let value = match value {
        Value::String(text) => Some(Typed::String(text.clone())),
        Value::Bool(flag) => Some(Typed::Bool(*flag)),
        Value::Number(it) => it.as_i64().map(Typed::Int).or(it.as_f64().map(Typed::Double)),
        Value::Array(items) => {
            Some(Typed::Array(Array { values: items.iter().map(any).collect() }))
        }
        Value::Null | Value::Object(_) => None,
    };
    AnyValue { value }
}

#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    resource_spans: Vec<ResourceSpans>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, optional, tag = "1")]
    resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    scope_spans: Vec<ScopeSpans>,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, optional, tag = "1")]
    scope: Option<Scope>,
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
}

#[derive(Message)]
struct Scope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
}

#[derive(Message)]
struct Span {
    #[prost(bytes = "vec", tag = "1")]
    trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")]
    name: String,
    #[prost(int32, tag = "6")]
    kind: i32,
    #[prost(fixed64, tag = "7")]
    start_time_unix_nano: u64,
    #[prost(fixed64, tag = "8")]
    end_time_unix_nano: u64,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
    #[prost(message, optional, tag = "15")]
    status: Option<Status>,
}

#[derive(Message)]
struct Status {
    #[prost(int32, tag = "3")]
    code: i32,
}

#[derive(Message)]
struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, optional, tag = "2")]
    value: Option<AnyValue>,
}

#[derive(Message)]
struct AnyValue {
    #[prost(oneof = "Typed", tags = "1, 2, 3, 4, 5")]
    value: Option<Typed>,
}

#[derive(Oneof)]
enum Typed {
    #[prost(string, tag = "1")]
    String(String),
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(double, tag = "4")]
    Double(f64),
    #[prost(message, tag = "5")]
    Array(Array),
}

#[derive(Message)]
struct Array {
    #[prost(message, repeated, tag = "1")]
    values: Vec<AnyValue>,
}
