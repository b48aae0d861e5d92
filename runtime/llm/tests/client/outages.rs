//! Waiting, slowing down together, and failover.

use std::time::{Duration, SystemTime};

use dip_llm::ErrorClass::{Billing, ContextLength, Garbled, Transient};
use dip_llm::{Catalog, Client, Event, Provider, Request, RetryPolicy, Settings, Target};
use dip_scripted_model::{Item, ScriptedModel, Turn};
use serde_json::json;

use crate::{ONCE, QUICK, answer, ask, client, http, reply, request, target};

/// The first delay announced, if any. The request is then dropped, so that nothing waits it out.
async fn first_delay(client: &Client, provider: Provider) -> Option<u64> {
    let request = request(provider);
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let mut on_event = |event| {
        if let Event::Retry { delay_ms, .. } = event {
            sender.send(delay_ms).unwrap();
        }
    };
    tokio::select! {
        _ = client.complete(&request, &mut on_event) => None,
        delay = events.recv() => delay,
    }
}

fn overloaded() -> Turn {
    Turn::error(529, "overloaded_error", "Overloaded")
}

#[tokio::test]
async fn an_outage_is_waited_out_for_ten_minutes_of_backoff_and_then_fails_over() {
    for provider in Provider::MAIN {
        let turns = vec![overloaded(); 14].into_iter().chain([Turn::text("Done.")]);
        let model = ScriptedModel::start(turns);
        let client = client(&model).with_policy(RetryPolicy::default());
        let fallback = Target::new("openai", "gpt-5.4");
        let request = Request { fallbacks: vec![fallback.clone()], ..request(provider) };
        let (result, events) = ask(&client, &request).await;
        assert_eq!(result.unwrap().target, fallback);
        assert!(matches!(events[12], Event::Retry { attempt: 13, .. }), "{events:?}");
        assert!(matches!(&events[13], Event::Failover { error, .. } if error.class == Transient));
    }
}

#[tokio::test]
async fn delays_double_with_jitter() {
    let down = http(503, json!("No."));
    let model = ScriptedModel::start([down.clone(), down.clone(), down, Turn::text("Up.")]);
    let client =
        client(&model).with_policy(RetryPolicy { first_delay: Duration::from_millis(8), ..QUICK });
    let events = ask(&client, &request(Provider::Anthropic)).await.1;
    for (event, least) in events.iter().zip([8, 16, 32]) {
        let Event::Retry { delay_ms, .. } = event else { panic!("{event:?}") };
        assert!((least..=least * 5 / 4).contains(delay_ms), "{events:?}");
    }
}

#[tokio::test]
async fn what_costs_a_reply_each_time_is_retried_only_three_times() {
    let garbled = http(400, json!({"code": "tool_use_failed"}));
    for (turn, class) in [(Turn::text("Half").failing(), Transient), (garbled, Garbled)] {
        let model = ScriptedModel::start(vec![turn; 4]);
        let error = ask(&client(&model), &request(Provider::OpenAiCompat)).await.0.unwrap_err();
        assert_eq!((error.class, model.requests().len()), (class, 4));
    }
}

#[tokio::test]
async fn an_address_that_has_never_answered_is_not_waited_for() {
    // The connection's own end of a socket pair holds the port, and nothing listens on it.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}", held.local_addr().unwrap());
    let client = Settings::from_iter([("OPENAI_COMPAT_BASE_URL", url)]).client(Catalog::default());
    let (result, events) = ask(&client.with_policy(QUICK), &request(Provider::OpenAiCompat)).await;
    assert_eq!((result.unwrap_err().class, events.len()), (Transient, 3));
}

#[tokio::test]
async fn a_wait_that_the_service_names_is_honoured_unless_it_is_too_long() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let header = |name, value: &str| http(429, json!("Slow down.")).header(name, value);
    let saying = |text| Turn::events([json!({"error": {"code": 429, "message": text}})]);
    for (turn, least) in [
        (header("retry-after", "7"), Some(7000)),
        (header("retry-after-ms", "500"), Some(500)),
        (header("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(0)),
        (header("retry-after", "-1"), Some(2000)),
        (header("retry-after", "soon"), Some(2000)),
        (header("retry-after", "86400"), None),
        (header("retry-after", &in_an_hour), None),
        (http(429, json!({"details": [{"violations": []}, {"retryDelay": "33s"}]})), Some(33_000)),
        (saying("Please try again in 3m20.5s. Visit"), Some(200_500)),
        (saying("Please try again in 250ms."), Some(250)),
        (saying("Please retry after 60 seconds."), Some(60_000)),
        (saying("Please try again in a while."), Some(2000)),
        (saying("Please try again in 2h."), None),
    ] {
        let model = ScriptedModel::answering(move |_| turn.clone());
        let client = client(&model).with_policy(RetryPolicy::default());
        match (first_delay(&client, Provider::Gemini).await, least) {
            (Some(delay), Some(least)) => {
                assert!((least..=least * 5 / 4).contains(&delay), "{delay}")
            }
            (delay, least) => assert_eq!(delay, least),
        }
    }
}

#[test]
fn short_named_waits_do_not_use_up_the_ten_minutes() {
    let (mut backoff, policy) = (dip_llm::Backoff::default(), RetryPolicy::default());
    let delays = std::iter::from_fn(|| backoff.delay(&policy, Some(Duration::from_millis(120))));
    assert!(delays.sum::<Duration>() > Duration::from_secs(500));
}

#[tokio::test]
async fn requests_that_share_a_provider_slow_down_together() {
    let limited = http(429, json!("Slow down.")).header("retry-after", "300");
    let model = ScriptedModel::start([limited, Turn::text("Another provider.")]);
    let client = client(&model).with_policy(RetryPolicy::default());
    first_delay(&client, Provider::Anthropic).await.unwrap();
    assert!(first_delay(&client.clone(), Provider::Anthropic).await > Some(200_000));
    assert_eq!(first_delay(&client, Provider::OpenAi).await, None);
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn a_rejected_key_fails_over_and_a_refusal_does_not() {
    let rejected = Turn::error(401, "authentication_error", "No.");
    let model = ScriptedModel::start([rejected, Turn::text("Yes."), Turn::text("").filtered()]);
    let client = client(&model).with_policy(ONCE);
    let request =
        Request { fallbacks: vec![target(Provider::OpenAi)], ..request(Provider::Anthropic) };
    assert_eq!(reply(&client, &request).await.text(), "Yes.");
    assert!(ask(&client, &request).await.0.is_err());
}

#[tokio::test]
async fn a_conversation_fails_over_between_any_two_providers() {
    for (from, to) in Provider::MAIN.into_iter().flat_map(|a| Provider::MAIN.map(|b| (a, b))) {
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
async fn a_full_window_does_not_fail_over() {
    let model = ScriptedModel::start([Turn::too_long()]);
    let request =
        Request { fallbacks: vec![target(Provider::OpenAi)], ..request(Provider::Anthropic) };
    assert_eq!(ask(&client(&model), &request).await.0.unwrap_err().class, ContextLength);
}
