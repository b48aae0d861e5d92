//! The protocols without a connection, for `tests/fuzz`.

use crate::meter::{Meter, Sink, Tap};
use crate::protocol::{self, Answer, Call};
use crate::stream::Stream;
use crate::{Catalog, Error, Provider, Reply, Request};

pub fn body(provider: Provider, request: &Request) -> serde_json::Value {
    protocol::of(provider).body(&call(provider, request))
}

pub fn reply<'b>(
    provider: Provider,
    request: &Request,
    mut chunks: impl Iterator<Item = &'b [u8]>,
    sink: Sink<'_>,
) -> Result<Reply, Error> {
    let mut stream = Stream::new(protocol::of(provider).decoder(&call(provider, request)));
    let mut meter = Meter::default();
    let mut tap = Tap { sink, meter: &mut meter };
    let early = chunks.find_map(|chunk| stream.feed(chunk, &mut tap).transpose());
    let answer = early.unwrap_or_else(|| stream.finish(&mut tap));
    let Answer { blocks, finish, .. } = answer.map_err(|it| it.to_error("", str::to_owned))?;
    let (usage, estimated) = meter.usage(request);
    Ok(Reply { target: request.target.clone(), blocks, finish, usage, cost_usd: None, estimated })
}

fn call(provider: Provider, request: &Request) -> Call<'_> {
    Call::new(request, provider, &request.target.model, Catalog::builtin())
}
