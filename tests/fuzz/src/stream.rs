//! A stream reads alike in any pieces, and its reply can be stored, priced and sent again. The first byte names the provider.

use std::sync::LazyLock;

use dip_llm::{Catalog, Finish, Message, Provider, Reply, Request, fuzzing};

use crate::seeds;

const PROVIDERS: [Provider; 4] =
    [Provider::Anthropic, Provider::OpenAi, Provider::Gemini, Provider::OpenAiCompat];

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::default);

pub fn check(bytes: &[u8]) {
    let Some((&choice, stream)) = bytes.split_first() else { return };
    let provider = PROVIDERS[usize::from(choice) % 4];
    let request = Request { messages: vec![Message::user("Go.")], ..Request::default() };
    let read = |size: usize| {
        let mut events = Vec::new();
        let reply =
            fuzzing::reply(provider, &request, stream.chunks(size), &mut |it| events.push(it));
        (reply, events)
    };
    let whole = read(usize::MAX);
    assert_eq!(read(bytes.len() % 7 + 1), whole);
    let Ok(reply) = whole.0 else { return };

    let has_calls = reply.tool_calls().next().is_some();
    assert!(reply.finish == Finish::Length || has_calls == (reply.finish == Finish::ToolCalls));
    let cost = CATALOG.cost(dip_llm::DEFAULT_PROVIDER, dip_llm::DEFAULT_MODEL, &reply.usage);
    assert!(cost.is_some_and(|cost| cost.is_finite() && cost >= 0.0));

    let stored: Reply = serde_json::from_str(&serde_json::to_string(&reply).unwrap()).unwrap();
    let next = |reply: &Reply| {
        let messages = vec![Message::user("Go."), reply.message()];
        fuzzing::body(provider, &Request { messages, ..Request::default() })
    };
    assert_eq!(next(&stored), next(&reply));
}

pub fn seeds() -> seeds::Seeds {
    let streams = [ANTHROPIC, RESPONSES, GEMINI, CHAT].into_iter().enumerate();
    let events = |lines: &str| lines.lines().map(|line| format!("data: {line}\n\n")).collect();
    streams.map(|(choice, lines)| [choice.to_string(), events(lines)].concat().into()).collect()
}

const ANTHROPIC: &str = r#"{"type":"message_start","message":{"usage":{"input_tokens":9,"cache_read_input_tokens":18446744073709551615}}}
{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}
{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"é"}}
{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"read","input":{}}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{}"}}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":3}}
{"type":"message_stop"}"#;

const RESPONSES: &str = r#"{"type":"response.output_text.delta","delta":"é"}
{"type":"response.output_item.done","item":{"type":"reasoning","encrypted_content":"e","summary":[{"text":"t"}]}}
{"type":"response.output_item.done","item":{"type":"message","content":[{"type":"output_text","text":"é"}]}}
{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"read","arguments":"{}"}}
{"type":"response.completed","response":{"output":[],"usage":{"input_tokens":9,"output_tokens":3}}}"#;

const GEMINI: &str = r#"{"candidates":[{"content":{"parts":[{"text":"t","thought":true},{"text":"é"}]}}]}
{"candidates":[{"content":{"parts":[{"functionCall":{"name":"read","args":{"n":1.5}},"thoughtSignature":"s"}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":3,"thoughtsTokenCount":1844674407370955161}}"#;

const CHAT: &str = r#"{"choices":[{"delta":{"reasoning_content":"t","content":"é"}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{"}}]}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]},"finish_reason":"tool_calls"}]}
{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":3}}
[DONE]"#;
