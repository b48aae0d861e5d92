//! Error classes, stop reasons, the idle deadline and what a request gives up when it is refused.

use std::time::Duration;

use dip_llm::ErrorClass::{
    Billing, ContextLength, Fatal, Garbled, Key, Model, RateLimit, Transient,
};
use dip_llm::{Effort, Error, Event, Provider, Request, ResponseFormat, RetryPolicy};
use dip_scripted_model::{KEY, ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{ONCE, ask, client, http, reply, request};

async fn error_of(provider: Provider, turn: Turn) -> Error {
    let model = ScriptedModel::answering(move |_| turn.clone());
    let client = client(&model).with_policy(ONCE);
    ask(&client, &request(provider)).await.0.unwrap_err()
}

#[tokio::test]
async fn an_error_has_one_class_as_a_status_and_inside_a_stream() {
    let quota = "You exceeded your current quota";
    for (status, error, class) in [
        (402, json!({"code": 402, "message": "Insufficient Balance"}), Billing),
        (400, json!({"type": "billing_error"}), Billing),
        (
            400,
            json!({"type": "invalid_request_error", "message": "Your credit balance is too low"}),
            Billing,
        ),
        (429, json!({"type": "insufficient_quota", "message": quota}), Billing),
        (400, json!({"message": "You have reached your specified API usage limits."}), Billing),
        (403, json!({"code": 403, "message": "Quota exceeded for this project"}), Billing),
        (429, json!({"code": 429, "status": "RESOURCE_EXHAUSTED", "message": quota}), RateLimit),
        (429, json!({"type": "rate_limit_error"}), RateLimit),
        (429, json!({"code": "rate_limit_exceeded"}), RateLimit),
        (529, json!({"type": "overloaded_error"}), Transient),
        (500, json!({"type": "api_error"}), Transient),
        (500, json!({"code": "server_error"}), Transient),
        (502, json!({"code": "502"}), Transient),
        (408, json!({"code": 408}), Transient),
        (413, json!({"code": 413}), ContextLength),
        (400, json!({"code": "context_length_exceeded"}), ContextLength),
        (400, json!({"code": 400, "type": "exceed_context_size_error"}), ContextLength),
        (400, json!({"message": "prompt is too long: 210000 tokens"}), ContextLength),
        (401, json!({"type": "authentication_error"}), Key),
        (400, json!("Incorrect API key provided"), Key),
        (404, json!("model not found"), Model),
        (400, json!({"type": "invalid_model", "message": "Invalid model: x"}), Model),
        (403, json!({"code": 403, "message": "Your input was flagged for violence"}), Fatal),
        (400, json!({"code": "tool_use_failed", "failed_generation": "billing_error"}), Garbled),
        (
            429,
            json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            Billing,
        ),
        (
            429,
            json!({"code": 429, "message": quota, "details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]}),
            Billing,
        ),
        (
            429,
            json!({"code": "rate_limit_exceeded", "message": "on tokens per day (TPD)"}),
            Billing,
        ),
        (429, json!({"code": "1113", "message": "Insufficient balance"}), Billing),
        (
            429,
            json!({"code": "rate_limit_exceeded", "message": "Request too large for m"}),
            ContextLength,
        ),
        (400, json!("This model's maximum prompt length is 131072"), ContextLength),
        (400, json!("tokens to keep is greater than the context length"), ContextLength),
        (400, json!("prompt too long; exceeded by 100 tokens"), ContextLength),
        (400, json!("Your request exceeded model token limit: 262144"), ContextLength),
        (400, json!("invalid params, context window exceeds limit"), ContextLength),
        (400, json!({"code": "1261", "message": "Prompt exceeds max length"}), ContextLength),
        (400, json!("Range of input length should be [1, 129024]"), ContextLength),
        (
            400,
            json!({"message": "Upstream", "metadata": {"raw": "maximum context length is 9"}}),
            ContextLength,
        ),
        (400, json!({"code": 400, "message": "the tool `overloaded` is invalid"}), Fatal),
    ] {
        for provider in Provider::MAIN {
            for turn in [http(status, error.clone()), Turn::events([json!({"error": error})])] {
                assert_eq!(error_of(provider, turn).await.class, class, "{provider}: {error}");
            }
        }
    }
}

#[tokio::test]
async fn each_protocol_has_failures_of_its_own() {
    let failed = |error| json!({"type": "response.failed", "response": {"error": error}});
    let finished = |reason| json!({"candidates": [{"finishReason": reason}]});
    for (provider, event, class) in [
        (Provider::OpenAi, json!({"type": "error", "code": "insufficient_quota"}), Billing),
        (Provider::OpenAi, failed(json!({"code": "rate_limit_exceeded"})), RateLimit),
        (Provider::OpenAi, failed(json!({"code": "invalid_prompt"})), Fatal),
        (Provider::OpenAi, failed(Value::Null), Transient),
        (Provider::Gemini, finished("MALFORMED_FUNCTION_CALL"), Garbled),
        (Provider::Gemini, finished("RECITATION"), Fatal),
        (Provider::Gemini, json!({"promptFeedback": {"blockReason": "OTHER"}}), Fatal),
        (Provider::OpenAiCompat, json!("{\"choices\": ["), Transient),
    ] {
        assert_eq!(error_of(provider, Turn::events([event.clone()])).await.class, class, "{event}");
    }
}

#[tokio::test]
async fn a_stop_reason_that_is_not_an_ending_gives_no_reply() {
    for (reason, class) in [
        ("schema_enforcement_failed", Garbled),
        ("insufficient_system_resource", Transient),
        ("model_context_window_exceeded", ContextLength),
        ("refusal", Fatal),
        ("not_yet_invented", Fatal),
    ] {
        for provider in Provider::MAIN {
            let error = error_of(provider, Turn::call("read", json!({})).stopping(reason)).await;
            assert!(error.class == class && error.message.contains(reason), "{error:?}");
        }
    }
}

#[tokio::test]
async fn a_refusal_comes_with_its_reasons() {
    let details = json!({"category": "cyber", "explanation": "Not this."});
    let delta = json!({"stop_reason": "refusal", "stop_details": details});
    let message =
        json!({"type": "message", "content": [{"type": "refusal", "refusal": "Not this."}]});
    for (provider, events) in [
        (
            Provider::Anthropic,
            vec![json!({"type": "message_delta", "delta": delta}), json!({"type": "message_stop"})],
        ),
        (
            Provider::OpenAi,
            vec![json!({"type": "response.completed", "response": {"output": [message]}})],
        ),
        (
            Provider::Gemini,
            vec![json!({"candidates": [{"finishReason": "SAFETY", "finishMessage": "Not this."}]})],
        ),
        (
            Provider::OpenAiCompat,
            vec![
                json!({"choices": [{"delta": {"refusal": "Not this."}, "finish_reason": "stop"}]}),
            ],
        ),
    ] {
        let error = error_of(provider, Turn::events(events)).await;
        assert!(error.class == Fatal && error.message.ends_with(": Not this."), "{error:?}");
    }
}

#[tokio::test]
async fn messages_name_the_cause_and_never_the_key() {
    let mut messages = String::new();
    for turn in [
        Turn::out_of_credit(),
        Turn::error(401, "authentication_error", &format!("Incorrect key: {KEY}")),
        http(400, json!({"status": "INVALID_ARGUMENT", "message": "API key not valid."})),
        Turn::raw(200, "text/html", "<html>\n  <h1>Welcome</h1>\n</html>"),
        Turn::raw(308, "text/plain", "").header("location", "/elsewhere/v1/messages"),
        Turn::raw(503, "text/plain", ""),
        Turn::text("Half").ended_at(0.0),
    ] {
        messages += &format!("{}\n", error_of(Provider::Anthropic, turn).await);
    }
    insta::assert_snapshot!(messages);

    let page = format!("{}{KEY}{}", "é".repeat(290), "x".repeat(1 << 20));
    let message = error_of(Provider::Anthropic, Turn::raw(500, "text/plain", page)).await.message;
    assert!(message.len() < 700 && !message.contains(&KEY[..5]), "{message}");
}

#[tokio::test]
async fn no_part_of_a_stream_passes_for_the_whole() {
    let turn = Turn::text("Hello").thinking("Hm.").and_call("read", json!({"path": "a"}));
    for provider in Provider::MAIN {
        for fraction in (0..49).map(|step| f64::from(step) / 50.0) {
            for broken in [turn.clone().dropped_at(fraction), turn.clone().ended_at(fraction)] {
                let model = ScriptedModel::start([broken]);
                match ask(&client(&model).with_policy(ONCE), &request(provider)).await.0 {
                    Err(error) => assert_eq!(error.class, Transient, "{provider} at {fraction}"),
                    // A chat reply is whole from its finish reason on.
                    Ok(reply) => assert!(
                        provider == Provider::OpenAiCompat
                            && reply.tool_calls().all(|call| call.arguments == r#"{"path":"a"}"#)
                            && reply.blocks.len() == 3,
                        "{provider} at {fraction}: {reply:?}"
                    ),
                }
            }
        }
    }
}

#[tokio::test]
async fn a_retry_sends_the_same_request_and_keeps_nothing_of_the_failure() {
    for provider in Provider::MAIN {
        let lost = Turn::text("Lost words").usage(7, 7).dropped_at(0.8);
        let model = ScriptedModel::start([lost, Turn::text("Kept.")]);
        let reply = reply(&client(&model), &request(provider)).await;
        assert_eq!((reply.text(), reply.usage.billed()), ("Kept.".into(), 110), "{provider}");
        let requests = model.requests();
        assert_eq!(requests[0].body, requests[1].body);
    }
}

#[tokio::test]
async fn silence_ends_an_attempt_before_the_answer_or_during_it() {
    let patience = RetryPolicy { idle: Duration::from_millis(50), ..ONCE };
    for provider in Provider::MAIN {
        for turn in [Turn::hang(), Turn::text("Hello").stalled_at(0.5)] {
            let model = ScriptedModel::start([turn]);
            let client = client(&model).with_policy(patience);
            let error = ask(&client, &request(provider)).await.0.unwrap_err();
            assert_eq!(error.class, Transient);
            assert!(error.message.ends_with("nothing arrived for 50ms"), "{error}");
        }
    }
}

#[tokio::test]
async fn keep_alives_let_a_reply_outlast_the_idle_deadline() {
    let model =
        ScriptedModel::start([Turn::text("Late.").keep_alives(50, Duration::from_millis(50))]);
    let patience = RetryPolicy { idle: Duration::from_secs(2), ..ONCE };
    let client = client(&model).with_policy(patience);
    assert_eq!(reply(&client, &request(Provider::Anthropic)).await.text(), "Late.");
}

#[tokio::test]
async fn a_refused_extra_is_left_out_from_then_on() {
    let model = ScriptedModel::answering(|seen| {
        let extras = ["reasoning_effort", "response_format", "max_tokens"];
        match extras.iter().find(|name| !seen.body[name].is_null()) {
            Some(name) => {
                Turn::error(400, "invalid_request_error", &format!("Unsupported: {name}"))
            }
            None => Turn::text("{}"),
        }
    });
    let format = ResponseFormat::JsonSchema(json!({"required": ["verdict"]}));
    let (effort, max_output_tokens, tools) = (Some(Effort::High), Some(9000), Vec::new());
    let request =
        Request { effort, format, max_output_tokens, tools, ..request(Provider::OpenAiCompat) };
    let client = client(&model);
    let (result, events) = ask(&client, &request).await;
    assert_eq!(result.unwrap().text(), "{}");
    let refusal =
        |event: &&Event| matches!(event, Event::Warning { message } if message.contains("refused"));
    assert_eq!(events.iter().filter(refusal).count(), 3);

    reply(&client, &request).await;
    let requests = model.requests();
    assert_eq!(requests.len(), 5);
    assert!(
        !requests[0].mentions("verdict") && requests[4].mentions(r#"{"required":["verdict"]}"#)
    );
}

#[tokio::test]
async fn an_extra_that_was_blamed_wrongly_is_sent_again_next_time() {
    let bad_tool = Turn::error(400, "invalid_request_error", "tools.0.input_schema is invalid");
    let model = ScriptedModel::start([bad_tool.clone(), bad_tool, Turn::text("{}")]);
    let format = ResponseFormat::JsonSchema(json!({"type": "object"}));
    let (client, request) = (client(&model), Request { format, ..request(Provider::Anthropic) });
    assert_eq!(ask(&client, &request).await.0.unwrap_err().class, Fatal);
    reply(&client, &request).await;
    assert!(model.requests()[2].body["output_config"]["format"].is_object());
}

#[tokio::test]
async fn an_effort_that_is_too_high_is_lowered_and_thinking_stays_on() {
    let model =
        ScriptedModel::answering(|seen| match seen.body["output_config"]["effort"].as_str() {
            Some("xhigh") => Turn::error(400, "invalid_request_error", "No such effort level."),
            _ => Turn::text("Done."),
        });
    let request = Request { effort: Some(Effort::Xhigh), ..request(Provider::Anthropic) };
    reply(&client(&model), &request).await;
    let body = &model.requests()[1].body;
    assert_eq!(body["output_config"]["effort"], "high");
    assert_eq!(body["thinking"]["type"], "adaptive");
}
