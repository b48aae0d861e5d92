//! Two kinds of message that the library would drop without a word.

use std::pin::Pin;
use std::task::{Context, Poll};

use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Request, Response};
use tower_lsp_server::ls_types::Uri;
use tower_service::Service;

pub struct Lenient<S>(pub S);

impl<S> Service<Request> for Lenient<S>
where
    S: Service<Request, Response = Option<Response>, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<S::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (method, id, params) = request.into_parts();
        let mut request = Request::build(method);
        if let Some(id) = id.clone() {
            request = request.id(id);
        }
        if let Some(mut params) = params {
            escape_uris(&mut params);
            request = request.params(params);
        }
        let response = self.0.call(request.finish());
        // Only a notification that starts with `$/` may be ignored, not a request.
        let unknown = || Some(Response::from_error(id?, Error::method_not_found()));
        Box::pin(async move { Ok(response.await?.or_else(unknown)) })
    }
}

/// Some editors leave a `[`, a space or a letter outside ASCII as it is in the file's name.
fn escape_uris(params: &mut Value) {
    match params {
        Value::Array(items) => items.iter_mut().for_each(escape_uris),
        Value::Object(members) => {
            for (key, member) in members {
                match member {
                    Value::String(uri) if matches!(&**key, "uri" | "rootUri") => escape(uri),
                    other => escape_uris(other),
                }
            }
        }
        _ => {}
    }
}

fn escape(uri: &mut String) {
    if uri.parse::<Uri>().is_ok() {
        return;
    }
    let bytes = uri.as_bytes();
    let starts_escape = |at: usize| {
        bytes.get(at + 1..at + 3).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
    };
    let escaped = bytes.iter().enumerate().map(|(at, &byte)| match byte {
        b'%' if starts_escape(at) => "%".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@/".contains(&byte) => {
            char::from(byte).into()
        }
        _ => format!("%{byte:02X}"),
    });
    *uri = escaped.collect();
}
