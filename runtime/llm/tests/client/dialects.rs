//! The habits of the servers that speak the chat protocol.

use dip_llm::{Message, Provider, Reply, Request, ResponseFormat, Usage};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{answer, client, reply, request};

/// A reply that ends without `[DONE]`.
fn chat(deltas: &[Value], usage: &Value) -> Turn {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let ending = json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage});
    Turn::events(chunks.chain([ending]))
}

async fn reply_to(turn: Turn) -> Reply {
    reply(&client(&ScriptedModel::start([turn])), &request(Provider::OpenAiCompat)).await
}

#[tokio::test]
async fn content_may_be_a_list_of_parts() {
    let text = |text| json!({"type": "text", "text": text});
    let thinking = json!({"type": "thinking", "thinking": [text("Red.")]});
    let deltas = [json!([thinking]), json!([text("STATUS")]), json!(": fail")];
    let reply = reply_to(chat(&deltas.map(|it| json!({"content": it})), &Value::Null)).await;
    assert_eq!(reply.text(), "STATUS: fail");

    let model = ScriptedModel::start([Turn::text("Done.")]);
    let mut request = request(Provider::OpenAiCompat);
    request.messages.extend([reply.message(), Message::user("Go on.")]);
    crate::reply(&client(&model), &request).await;
    let sent = &model.requests()[0].body["messages"][2]["content"];
    assert_eq!(*sent, json!([thinking, text("STATUS: fail")]));
}

#[tokio::test]
async fn thinking_may_lack_its_opening_tag() {
    assert_eq!(reply_to(Turn::text("Perhaps no.\n</think>\n\nYes.")).await.text(), "Yes.");
}

#[tokio::test]
async fn reasoning_is_counted_once_however_it_is_reported() {
    let details = json!({"reasoning_tokens": 500});
    for (completion, total) in [(510, json!(610)), (10, json!(610)), (10, Value::Null)] {
        let usage = json!({
            "prompt_tokens": 100, "prompt_cache_hit_tokens": 60, "completion_tokens": completion,
            "total_tokens": total, "completion_tokens_details": details,
        });
        let reply = reply_to(chat(&[json!({"content": "Done."})], &usage)).await;
        assert_eq!(reply.usage, Usage { input: 40, output: 510, cache_read: 60, cache_write: 0 });
    }
}

#[tokio::test]
async fn signed_reasoning_goes_back_as_it_came() {
    let piece = |text, signature| json!([{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]);
    let extra = json!({"google": {"thought_signature": "g"}});
    let function = json!({"name": "read", "arguments": "{}"});
    let deltas = [
        json!({"reasoning_details": piece("Two ", None)}),
        json!({"reasoning_details": piece("files.", Some("s"))}),
        json!({"tool_calls": [{"id": "c", "function": function, "extra_content": extra}]}),
    ];
    let model = ScriptedModel::start([chat(&deltas, &Value::Null), Turn::text("Done.")]);
    let (client, mut request) = (client(&model), request(Provider::OpenAiCompat));
    let call = reply(&client, &request).await;
    answer(&mut request, &call);
    reply(&client, &request).await;
    let sent = &model.requests()[1].body["messages"][2];
    assert_eq!(sent["reasoning_details"], piece("Two files.", Some("s")));
    assert_eq!(sent["tool_calls"][0]["extra_content"], extra);
}

#[tokio::test]
async fn a_vendors_rules_are_known_or_else_learned_once() {
    for (target, refusals) in [
        ("mistral/mistral-large-4", 0),
        ("openai-compat/devstral", 3),
        ("deepseek/deepseek-flash", 0),
        ("openai-compat/deepseek-flash", 1),
    ] {
        let model = ScriptedModel::start(vec![Turn::call("read", json!({})); 4]);
        let (client, target) = (client(&model), target.parse().unwrap());
        let mut request = Request { target, ..request(Provider::OpenAiCompat) };
        for _ in 0..4 {
            let call = reply(&client, &request).await;
            answer(&mut request, &call);
            request.messages.push(Message::user("Hurry."));
        }
        assert_eq!(model.take_refusals().len(), refusals, "{}", request.target);
        assert_eq!(model.requests()[3].user_texts(), ["Go.", "Hurry.", "Hurry.", "Hurry."]);
    }
}

#[tokio::test]
async fn an_output_limit_gives_way_to_a_full_window_only_for_that_request() {
    let full = "This model's maximum context length is 32768 tokens. However, you requested \
                16384 output tokens";
    let turns = [Turn::error(400, "BadRequestError", full), Turn::text("A"), Turn::text("B")];
    let model = ScriptedModel::start(turns);
    let client = client(&model);
    let request = Request { max_output_tokens: Some(16_384), ..request(Provider::OpenAiCompat) };
    for _ in 0..2 {
        reply(&client, &request).await;
    }
    let limits: Vec<_> = model.requests().iter().map(|it| it.body["max_tokens"].as_u64()).collect();
    assert_eq!(limits, [Some(16_384), None, Some(16_384)]);
}

#[tokio::test]
async fn a_format_is_asked_for_in_words_while_there_are_tools() {
    let model = ScriptedModel::answering(|_| Turn::text("{}"));
    let format = ResponseFormat::JsonSchema(json!({"required": ["verdict"]}));
    let with_tools = Request { format, ..request(Provider::OpenAiCompat) };
    for request in [with_tools.clone(), Request { tools: Vec::new(), ..with_tools }] {
        reply(&client(&model), &request).await;
    }
    let requests = model.requests();
    assert!(requests[0].mentions("verdict") && requests[1].body["response_format"].is_object());
}
