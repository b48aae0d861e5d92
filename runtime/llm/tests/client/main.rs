//! The client against the scripted model, over real connections.

mod charges;
mod conversations;
mod dialects;
mod failures;
mod outages;
mod settings;
mod wire;

use std::time::Duration;

use dip_llm::{Catalog, Client, Error, Event, Message, Provider, Reply, Request, RetryPolicy};
use dip_llm::{Settings, Target, ToolDefinition, ToolResult};
use dip_scripted_model::{KEY, ScriptedModel, Turn};
use serde_json::{Value, json};

const QUICK: RetryPolicy = RetryPolicy {
    outage: Duration::from_secs(60),
    first_delay: Duration::from_millis(1),
    idle: Duration::from_secs(60),
};
const ONCE: RetryPolicy = RetryPolicy { outage: Duration::ZERO, ..QUICK };

fn client(model: &ScriptedModel) -> Client {
    let vendors = ["MISTRAL", "DEEPSEEK"].into_iter().flat_map(|vendor| {
        [(format!("{vendor}_BASE_URL"), model.url()), (format!("{vendor}_API_KEY"), KEY.into())]
    });
    Settings::from_iter(model.env().into_iter().chain(vendors))
        .client(Catalog::default())
        .with_policy(QUICK)
}

fn target(provider: Provider) -> Target {
    let model = match provider {
        Provider::Anthropic => "claude-sonnet-4-6",
        Provider::OpenAi => "gpt-5.6-terra",
        Provider::Gemini => "gemini-3.8-flash",
        _ => "local",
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

fn http(status: u16, error: Value) -> Turn {
    Turn::raw(status, "application/json", json!({"error": error}).to_string())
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
        images: Vec::new(),
    });
    request.messages.extend([stored.message(), Message::tool_results(results)]);
}
