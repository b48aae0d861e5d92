//! The client against the scripted model, over real connections.

mod conversations;
mod failures;
mod settings;
mod wire;

use std::time::Duration;

use dip_llm::{Catalog, Client, Error, Event, Message, Patience, Provider, Reply, Request};
use dip_llm::{Settings, Target, ToolDefinition, ToolResult};
use dip_scripted_model::ScriptedModel;
use serde_json::json;

const QUICK: Patience =
    Patience { retries: 3, first_delay: Duration::from_millis(1), idle: Duration::from_secs(60) };

fn client(model: &ScriptedModel) -> Client {
    Settings::from_iter(model.env()).client(Catalog::default()).with_patience(QUICK)
}

fn target(provider: Provider) -> Target {
    let model = match provider {
        Provider::Anthropic => "claude-sonnet-4-6",
        Provider::OpenAi => "gpt-5.6-terra",
        Provider::Gemini => "gemini-3.8-flash",
        Provider::OpenAiCompat => "local",
    };
    Target::new(provider.name(), model)
}

fn request(provider: Provider) -> Request {
    let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    let read = ToolDefinition { name: "read".into(), description: "Reads.".into(), parameters };
    Request {
        target: target(provider),
        system: "Be brief.".into(),
        messages: vec![Message::user("Go.")],
        tools: vec![read],
        ..Request::default()
    }
}

async fn ask(client: &Client, request: &Request) -> (Result<Reply, Error>, Vec<Event>) {
    let mut events = Vec::new();
    (client.complete(request, &mut |event| events.push(event)).await, events)
}

async fn reply(client: &Client, request: &Request) -> Reply {
    ask(client, request).await.0.unwrap()
}

/// Adds the reply, by way of JSON as a journal would, and a result for each of its calls.
fn answer(request: &mut Request, reply: &Reply) {
    let stored: Reply = serde_json::from_str(&serde_json::to_string(reply).unwrap()).unwrap();
    let results = stored.tool_calls().enumerate().map(|(position, call)| ToolResult {
        call_id: call.id.clone(),
        content: format!("result {position}"),
        is_error: position == 1,
    });
    request.messages.extend([stored.message(), Message::tool_results(results)]);
}
