//! Error classes, retries, the idle deadline and failover.

use std::time::{Duration, SystemTime};

use dip_llm::ErrorClass::{Billing, ContextLength, Fatal, RateLimit, Transient};
use dip_llm::{Catalog, Effort, Error, Event, Patience, Provider, Request, ResponseFormat};
use dip_llm::{Settings, Target};
use dip_scripted_model::{Item, KEY, ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{QUICK, answer, ask, client, reply, request, target};

async fn error_of(provider: Provider, turn: Turn) -> Error {
    let model = ScriptedModel::answering(move |_| turn.clone());
    let client = client(&model).with_patience(Patience { retries: 0, ..QUICK });
    ask(&client, &request(provider)).await.0.unwrap_err()
}

fn http(status: u16, error: Value) -> Turn {
    Turn::raw(status, "application/json", json!({"error": error}).to_string())
}

/// The delay announced after `turn`. The request is then dropped, so that nothing waits it out.
async fn first_delay(turn: Turn) -> u64 {
    let model = ScriptedModel::answering(move |_| turn.clone());
    let client = client(&model).with_patience(Patience::default());
    let request = request(Provider::Gemini);
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let mut on_event = |event| sender.send(event).unwrap();
    tokio::select! {
        result = client.complete(&request, &mut on_event) => panic!("no retry: {result:?}"),
        Some(Event::Retry { delay_ms, .. }) = events.recv() => delay_ms,
    }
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
        (401, json!({"type": "authentication_error"}), Fatal),
        (404, json!("model not found"), Fatal),
        (400, json!({"code": 400, "message": "the tool `overloaded` is invalid"}), Fatal),
    ] {
        for provider in Provider::ALL {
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
        (Provider::Gemini, finished("MALFORMED_FUNCTION_CALL"), Transient),
        (Provider::Gemini, finished("RECITATION"), Fatal),
        (Provider::Gemini, json!({"promptFeedback": {"blockReason": "OTHER"}}), Fatal),
        (Provider::OpenAiCompat, json!("{\"choices\": ["), Transient),
    ] {
        assert_eq!(error_of(provider, Turn::events([event.clone()])).await.class, class, "{event}");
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
    for provider in Provider::ALL {
        for fraction in (0..49).map(|step| f64::from(step) / 50.0) {
            for broken in [turn.clone().dropped_at(fraction), turn.clone().ended_at(fraction)] {
                let error = error_of(provider, broken).await;
                assert_eq!(error.class, Transient, "{provider} at {fraction}: {error}");
            }
        }
    }
}

#[tokio::test]
async fn a_retry_sends_the_same_request_and_keeps_nothing_of_the_failure() {
    for provider in Provider::ALL {
        let lost = Turn::text("Lost words").usage(7, 7).dropped_at(0.8);
        let model = ScriptedModel::start([lost, Turn::text("Kept.")]);
        let reply = reply(&client(&model), &request(provider)).await;
        assert_eq!((reply.text(), reply.usage.billed()), ("Kept.".into(), 110), "{provider}");
        let requests = model.requests();
        assert_eq!(requests[0].body, requests[1].body);
    }
}

#[tokio::test]
async fn three_retries_double_their_delay_and_only_some_classes_get_them() {
    for (status, delays) in [(503, &[1, 2, 4][..]), (429, &[1, 2, 4]), (402, &[]), (400, &[])] {
        let model = ScriptedModel::answering(move |_| http(status, json!("No.")));
        let (result, events) = ask(&client(&model), &request(Provider::Anthropic)).await;
        let announced = events.iter().map(|event| match event {
            Event::Retry { delay_ms, .. } => *delay_ms,
            other => panic!("{other:?}"),
        });
        assert_eq!(announced.collect::<Vec<_>>(), delays);
        assert_eq!(result.unwrap_err().status, Some(status));
        assert_eq!(model.requests().len(), delays.len() + 1);
    }
}

#[tokio::test]
async fn the_server_may_choose_the_delay_up_to_two_minutes() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    for (retry_after, delay) in [
        ("7", 7000),
        ("0.5", 500),
        ("86400", 120_000),
        (&in_an_hour, 120_000),
        ("Wed, 21 Oct 2015 07:28:00 GMT", 0),
        ("-1", 2000),
        ("soon", 2000),
    ] {
        let turn = http(429, json!("Slow down.")).header("retry-after", retry_after);
        assert_eq!(first_delay(turn).await, delay, "{retry_after}");
    }
    let details = json!({"details": [{"violations": []}, {"retryDelay": "33s"}]});
    assert_eq!(first_delay(http(429, details)).await, 33_000);
}

#[tokio::test]
async fn silence_ends_an_attempt_before_the_answer_or_during_it() {
    let patience = Patience { retries: 0, idle: Duration::from_millis(50), ..QUICK };
    for provider in Provider::ALL {
        for turn in [Turn::hang(), Turn::text("Hello").stalled_at(0.5)] {
            let model = ScriptedModel::start([turn]);
            let client = client(&model).with_patience(patience);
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
    let patience = Patience { retries: 0, idle: Duration::from_secs(2), ..QUICK };
    let client = client(&model).with_patience(patience);
    assert_eq!(reply(&client, &request(Provider::Anthropic)).await.text(), "Late.");
}

#[tokio::test]
async fn a_conversation_fails_over_between_any_two_providers() {
    for (from, to) in Provider::ALL.into_iter().flat_map(|a| Provider::ALL.map(|b| (a, b))) {
        let call = Turn::call("read", json!({"path": "a"})).thinking("Private.");
        let model = ScriptedModel::start([call, Turn::out_of_credit(), Turn::text("Done.")]);
        let client = client(&model);
        let mut request = Request { fallbacks: vec![target(to)], ..request(from) };
        let first = reply(&client, &request).await;
        answer(&mut request, &first);
        let (second, events) = ask(&client, &request).await;

        assert_eq!(second.unwrap().target, target(to));
        assert!(matches!(&events[0], Event::Failover { error, .. } if error.class == Billing));
        let seen = &model.requests()[2];
        assert_eq!(seen.results(), ["result 0"]);
        assert_eq!(seen.items.contains(&Item::Thinking("Private.".into())), from == to);
    }
}

#[tokio::test]
async fn when_no_fallback_serves_the_error_is_billing_and_tells_of_each() {
    let model =
        ScriptedModel::start([Turn::out_of_credit(), Turn::error(404, "not_found", "Gone.")]);
    let without_gemini = model.env().into_iter().filter(|(name, _)| name != "GEMINI_API_KEY");
    let client = Settings::from_iter(without_gemini).client(Catalog::default());
    let fallbacks = vec![target(Provider::Gemini), Target::new("anthropic", "haiku@latest")];
    let (result, events) = ask(&client, &Request { fallbacks, ..request(Provider::OpenAi) }).await;
    let error = result.unwrap_err();
    assert_eq!((error.class, events.len()), (Billing, 2));
    insta::assert_snapshot!(error);
}

#[tokio::test]
async fn only_billing_fails_over() {
    let model = ScriptedModel::start([Turn::too_long()]);
    let request =
        Request { fallbacks: vec![target(Provider::OpenAi)], ..request(Provider::Anthropic) };
    assert_eq!(ask(&client(&model), &request).await.0.unwrap_err().class, ContextLength);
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
    let request = Request { effort: Some(Effort::High), format, ..request(Provider::OpenAiCompat) };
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
