//! What is particular to each protocol: the bytes sent, and the streams of real servers.

use dip_llm::{Block, Effort, Finish, Message, Provider, Request, ResponseFormat, Target};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{answer, client, reply, request};

async fn body_of(request: Request) -> Value {
    let model = ScriptedModel::start([Turn::text("{}")]);
    reply(&client(&model), &request).await;
    model.requests().remove(0).body
}

/// The reply to a stream of these events, and the body of the request that follows it.
async fn replay(provider: Provider, events: Vec<Value>) -> (dip_llm::Reply, Value) {
    let model = ScriptedModel::start([Turn::events(events), Turn::text("Done.")]);
    let (client, mut request) = (client(&model), request(provider));
    let first = reply(&client, &request).await;
    answer(&mut request, &first);
    request.messages.push(Message::user("Go on."));
    reply(&client, &request).await;
    (first, model.requests().remove(1).body)
}

#[tokio::test]
async fn a_request_with_everything_in_it() {
    for provider in Provider::MAIN {
        let calls = Turn::text("Reading.").thinking("Hm.").and_call("read", json!({"path": "a"}));
        let model = ScriptedModel::start([calls.and_call("read", json!({})), Turn::text("{}")]);
        let format = ResponseFormat::JsonSchema(json!({"type": "object"}));
        let mut request = Request { effort: Some(Effort::High), format, ..request(provider) };
        let first = reply(&client(&model), &request).await;
        answer(&mut request, &first);
        reply(&client(&model), &request).await;
        let seen = model.requests().remove(1);
        insta::assert_snapshot!(provider.name(), format!("POST {}\n{:#}", seen.path, seen.body));
    }
}

#[tokio::test]
async fn effort_is_brought_within_what_the_provider_has() {
    let (claude, gemini) =
        ("/output_config/effort", "/generationConfig/thinkingConfig/thinkingLevel");
    for (target, effort, pointer, sent) in [
        ("anthropic/claude-opus-5", Effort::None, claude, Some("low")),
        ("anthropic/claude-opus-5", Effort::Max, claude, Some("max")),
        ("anthropic/claude-sonnet-4-6", Effort::Low, "/thinking/type", Some("adaptive")),
        ("anthropic/claude-sonnet-4-6", Effort::None, "/thinking/type", None),
        ("anthropic/claude-haiku-4-5-20251001", Effort::Max, "/thinking/type", Some("enabled")),
        ("anthropic/claude-haiku-4-5", Effort::Max, claude, None),
        ("openai/gpt-5.5", Effort::Xhigh, "/reasoning/effort", Some("xhigh")),
        ("google/gemini-3.8-flash", Effort::None, gemini, Some("MINIMAL")),
        ("gemini/models/gemini-4-argon", Effort::Max, gemini, Some("HIGH")),
        ("gemini/gemini-2.5-pro", Effort::High, gemini, None),
    ] {
        let target: Target = target.parse().unwrap();
        let request = Request { target, effort: Some(effort), ..request(Provider::Anthropic) };
        assert_eq!(body_of(request).await.pointer(pointer).and_then(Value::as_str), sent);
    }
}

#[tokio::test]
async fn the_output_limit_is_the_models_own_within_what_the_window_leaves() {
    for (target, prompt_tokens, asked, sent) in [
        ("anthropic/claude-sonnet-4-6", 1, None, Some(128_000)),
        ("anthropic/claude-sonnet-4-6", 1, Some(500), Some(500)),
        ("anthropic/claude-haiku-4-5", 100_000, None, Some(50_000)),
        ("anthropic/claude-haiku-4-5", 190_000, None, Some(16_384)),
        ("anthropic/claude-next", 1, None, Some(64_000)),
        ("openai/gpt-5.5", 1, None, Some(128_000)),
        ("openai/gpt-next", 1, None, None),
        ("deepseek/deepseek-flash", 1, None, Some(393_216)),
        ("openai-compat/local", 1, None, None),
        ("openai-compat/local", 1, Some(500), Some(500)),
        ("gemini/gemini-3.8-flash", 1, None, None),
        ("gemini/gemini-3.8-flash", 1, Some(500), Some(500)),
    ] {
        let body = body_of(Request {
            target: target.parse().unwrap(),
            messages: vec![Message::user("word".repeat(prompt_tokens))],
            max_output_tokens: asked,
            ..Request::default()
        })
        .await;
        let places = ["/max_tokens", "/max_output_tokens", "/generationConfig/maxOutputTokens"];
        assert_eq!(places.iter().find_map(|place| body.pointer(place)?.as_u64()), sent, "{target}");
    }
}

#[tokio::test]
async fn an_alias_is_sent_as_the_real_id_and_a_date_is_kept() {
    for (target, sent) in [
        ("anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
        ("anthropic/claude-haiku-4.5-20251001", "claude-haiku-4-5-20251001"),
        ("mistral/mistral-large-3", "mistral-large-2512"),
        ("openai-compat/llama3.1", "llama3.1"),
    ] {
        let request = Request { target: target.parse().unwrap(), ..request(Provider::Anthropic) };
        assert_eq!(body_of(request).await["model"], sent);
    }
}

#[tokio::test]
async fn json_without_a_schema_is_also_asked_for_in_words() {
    for provider in Provider::MAIN {
        let body =
            body_of(Request { format: ResponseFormat::JsonObject, ..request(provider) }).await;
        assert!(
            body.to_string().contains(r"Be brief.\n\nGive your final answer as one JSON"),
            "{body}"
        );
    }
}

#[tokio::test]
async fn only_reasoning_models_are_asked_for_encrypted_reasoning() {
    for (model, asked) in
        [("o3", true), ("gpt-6.1-sol", true), ("gpt-4o", false), ("gpt-5-chat-latest", false)]
    {
        let request = Request { target: Target::new("openai", model), ..request(Provider::OpenAi) };
        assert_eq!(body_of(request).await["include"].is_array(), asked, "{model}");
    }
}

#[tokio::test]
async fn anthropic_gets_each_thinking_block_back_in_its_place() {
    let blocks = [
        json!({"type": "thinking", "thinking": "", "signature": "signed:"}),
        json!({"type": "text", "text": "First."}),
        json!({"type": "redacted_thinking", "data": "c2VjcmV0"}),
        json!({"type": "thinking", "thinking": "b", "signature": "signed:b"}),
        json!({"type": "tool_use", "id": "t1", "name": "read", "input": {}}),
    ];
    let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
    let mut events: Vec<_> = blocks.iter().enumerate().map(start).collect();
    events.extend([json!({"type": "not_yet_invented"}), json!({"type": "message_stop"})]);
    let (_, body) = replay(Provider::Anthropic, events).await;
    assert_eq!(body["messages"][1]["content"], json!(blocks));
}

#[tokio::test]
async fn thinking_that_was_cut_off_is_not_sent_back() {
    for provider in Provider::MAIN {
        let model =
            ScriptedModel::start([Turn::text("").thinking("Well").cut(), Turn::text("So.")]);
        let (client, mut request) = (client(&model), request(provider));
        let first = reply(&client, &request).await;
        request.messages.extend([first.message(), Message::user("Go on.")]);
        reply(&client, &request).await;
        assert!(!model.requests()[1].body.to_string().contains("Well"), "{provider}");
    }
}

#[tokio::test]
async fn gemini_gets_each_signature_back_on_its_own_part() {
    let call = json!({
        "functionCall": {"id": "g1", "name": "read", "args": {}}, "thoughtSignature": "signed:read",
    });
    let signed_text = json!({"text": "lo", "thoughtSignature": "a"});
    let parts = [json!({"text": "H"}), json!({"text": "el"}), signed_text.clone(), call.clone()];
    let mut events =
        parts.map(|part| json!({"candidates": [{"content": {"parts": [part]}}]})).to_vec();
    events.push(json!({"candidates": [{"finishReason": "STOP"}]}));
    events.push(json!({"usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 3}}));
    let (reply, body) = replay(Provider::Gemini, events).await;
    assert_eq!((reply.text(), reply.usage.billed()), ("Hello".into(), 8));
    assert_eq!(body["contents"][1]["parts"], json!([{"text": "Hel"}, signed_text, call]));
    assert_eq!(body["contents"][2]["parts"][0]["functionResponse"]["id"], "g1");

    let target = Target::new("gemini", "gemini-4-argon");
    let mut elsewhere = Request { target, ..request(Provider::Gemini) };
    answer(&mut elsewhere, &reply);
    let parts = &body_of(elsewhere).await["contents"][1]["parts"];
    assert_eq!(parts[0], json!({"text": "Hello"}));
    assert_eq!(parts[1]["thoughtSignature"], "skip_thought_signature_validator");
}

#[tokio::test]
async fn responses_keeps_a_phase_and_drops_reasoning_that_it_cannot_replay() {
    let content = json!([{"type": "output_text", "text": "Looking."}]);
    let message =
        json!({"type": "message", "role": "assistant", "content": content, "phase": "commentary"});
    let output = json!([{"type": "reasoning", "id": "rs_1", "summary": []}, message]);
    let response = json!({"output": output, "usage": {"output_tokens": 128_000}});
    let (reply, body) =
        replay(Provider::OpenAi, vec![json!({"type": "response.completed", "response": response})])
            .await;
    let replayed = json!({"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"});
    assert_eq!(body["input"][1], replayed);
    assert_eq!(reply.finish, Finish::Length, "a reply as long as the limit was cut");
}

#[tokio::test]
async fn chat_calls_are_told_apart_without_an_index_or_without_an_id() {
    let function = |arguments| json!({"name": "read", "arguments": arguments});
    let (a, b) = (function(json!(r#"{"path":"a"}"#)), function(json!({"path": "b"})));
    for calls in [
        [json!({"id": "fn.read:0", "function": a}), json!({"id": "fn.read:1", "function": b})],
        [json!({"index": 0, "function": a}), json!({"index": 1, "function": b})],
        [json!({"index": 0, "function": a}), json!({"index": 0, "function": b})],
    ] {
        let mut events =
            calls.map(|call| json!({"choices": [{"delta": {"tool_calls": [call]}}]})).to_vec();
        events.extend([json!({"choices": [{"finish_reason": "stop"}]}), json!("[DONE]")]);
        let (reply, _) = replay(Provider::OpenAiCompat, events).await;
        let paths =
            reply.blocks.iter().filter_map(Block::as_tool_call).map(|call| call.input().unwrap());
        assert_eq!(paths.collect::<Vec<_>>(), [json!({"path": "a"}), json!({"path": "b"})]);
        assert_eq!(reply.finish, Finish::ToolCalls);

        let mut elsewhere = request(Provider::Anthropic);
        answer(&mut elsewhere, &reply);
        assert_eq!(body_of(elsewhere).await["messages"][2]["content"].as_array().unwrap().len(), 2);
    }
}
