//! The protocols without a connection, for `tests/fuzz`.

use crate::protocol::{self, Answer, Call, Sink};
use crate::stream::Stream;
use crate::{Error, Provider, Reply, Request};

pub fn body(provider: Provider, request: &Request) -> serde_json::Value {
    protocol::of(provider).body(&Call::new(request, provider, &request.target.model))
}

pub fn reply<'b>(
    provider: Provider,
    request: &Request,
    mut chunks: impl Iterator<Item = &'b [u8]>,
    sink: Sink<'_>,
) -> Result<Reply, Error> {
    let call = Call::new(request, provider, &request.target.model);
    let mut stream = Stream::new(protocol::of(provider).decoder(&call));
    let early = chunks.find_map(|chunk| stream.feed(chunk, sink).transpose());
    let answer = early.unwrap_or_else(|| stream.finish(sink));
    let Answer { blocks, finish, usage } = answer.map_err(|it| it.into_error("", str::to_owned))?;
    Ok(Reply { target: request.target.clone(), blocks, finish, usage, cost_usd: None })
}
