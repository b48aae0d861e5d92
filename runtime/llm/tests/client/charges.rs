//! Every attempt that may be billed is counted, and has a price under a cost limit.

use dip_llm::{Catalog, Charge, Client, CostLimit, Error, Event, Outcome, Provider, Reply};
use dip_llm::{Request, Settings, Usage};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use crate::{ask, client, reply, request};

async fn outcomes(client: &Client, request: &Request) -> (Vec<Charge>, Result<Reply, Error>) {
    let (mut completion, mut charges) = (client.start(request), Vec::new());
    loop {
        match completion.next(&mut drop).await {
            Ok(Outcome::Charged(charge)) => charges.push(charge),
            Ok(Outcome::Reply(reply)) => return (charges, Ok(reply)),
            Err(error) => return (charges, Err(error)),
        }
    }
}

#[tokio::test]
async fn what_is_counted_is_what_the_service_billed() {
    for provider in Provider::MAIN {
        let model = ScriptedModel::start([
            Turn::text("Lost.").usage(700, 70).failing(),
            Turn::error(529, "overloaded_error", "Not billed."),
            Turn::events([json!({"error": {"code": 529, "message": "Nor this."}})]),
            Turn::text("Garbled.").usage(500, 50).stopping("schema_enforcement_failed"),
            Turn::text("Withheld.").usage(300, 30).filtered(),
        ]);
        let (charges, result) = outcomes(&client(&model), &request(provider)).await;
        let (counted, billed) = (charges.iter().map(|it| it.usage).sum::<Usage>(), model.billed());
        assert!(result.is_err() && charges.iter().all(|charge| !charge.estimated), "{charges:?}");
        assert_eq!(
            (charges.len(), counted.input, counted.output),
            (3, billed.input, billed.output)
        );
    }
}

#[tokio::test]
async fn a_charge_comes_before_the_next_request() {
    let model = ScriptedModel::start([Turn::text("Lost.").failing()]);
    let (client, request) = (client(&model), request(Provider::Anthropic));
    let mut completion = client.start(&request);
    assert!(matches!(completion.next(&mut drop).await, Ok(Outcome::Charged(_))));
    assert_eq!((completion.abandon(), model.requests().len()), (None, 1));
}

#[tokio::test]
async fn a_cancelled_attempt_is_charged_an_estimate() {
    for provider in Provider::MAIN {
        let model = ScriptedModel::start([Turn::text("word".repeat(4000)).stalled_at(0.7)]);
        let (client, request) = (client(&model), request(provider));
        let (sender, mut texts) = tokio::sync::mpsc::unbounded_channel();
        let mut on_event = |event| sender.send(event).unwrap();
        let mut completion = client.start(&request);
        tokio::select! {
            outcome = completion.next(&mut on_event) => panic!("{outcome:?}"),
            _ = texts.recv() => {}
        }
        let Charge { usage, estimated, .. } = completion.abandon().unwrap();
        assert!(estimated && usage.input > 0 && usage.output >= 2000, "{provider}: {usage:?}");
    }
}

#[tokio::test]
async fn a_reply_without_usage_is_estimated() {
    for provider in Provider::MAIN {
        let model = ScriptedModel::start([Turn::text("word".repeat(300)).uncounted()]);
        let request =
            Request { system: "word".repeat(1000), tools: Vec::new(), ..request(provider) };
        let reply = reply(&client(&model), &request).await;
        assert_eq!((reply.usage.input, reply.usage.output, reply.estimated), (1001, 300, true));
    }
}

#[tokio::test]
async fn each_piece_of_a_continued_reply_is_charged() {
    let model = ScriptedModel::start([
        Turn::text("First half,").usage(100, 60).stopping("CONTINUATION"),
        Turn::text(" second half.").usage(160, 40),
    ]);
    let (charges, reply) = outcomes(&client(&model), &request(Provider::Gemini)).await;
    let (reply, requests) = (reply.unwrap(), model.requests());
    assert_eq!(reply.text(), "First half, second half.");
    assert_eq!((charges[0].usage.billed(), reply.usage.billed()), (160, 200));
    assert_eq!(requests[1].body["continuationToken"], "signed:First half,");
    assert_eq!(requests[1].items, requests[0].items);
}

#[test]
fn a_model_with_no_price_counts_at_the_dearest_under_a_cost_limit() {
    let usage = Usage { input: 10_000, output: 1000, ..Usage::default() };
    let (local, hosted) = ("http://localhost:8080", "https://models.example");
    let (flag, workflow) = (Some(CostLimit::Flag), Some(CostLimit::Workflow));
    for (url, target, limit, cost) in [
        (local, "openai-compat/m", None, None),
        (local, "openai-compat/m", workflow, None),
        (local, "openai-compat/m", flag, Some(0.48)),
        (hosted, "openai-compat/m", None, None),
        (hosted, "openai-compat/m", workflow, Some(0.48)),
        (hosted, "anthropic/claude-next", workflow, Some(0.225)),
    ] {
        let client =
            Settings::from_iter([("OPENAI_COMPAT_BASE_URL", url)]).client(Catalog::default());
        let charge = client.charge(&target.parse().unwrap(), usage, limit);
        assert_eq!((charge.cost_usd, charge.estimated), (cost, cost.is_some()), "{url} {target}");
    }
}

#[tokio::test]
async fn a_borrowed_price_is_marked_and_warned_of_once() {
    let model = ScriptedModel::answering(|_| Turn::empty());
    let client = client(&model);
    let request = Request { cost_limit: Some(CostLimit::Flag), ..request(Provider::OpenAiCompat) };
    let (reply, events) = ask(&client, &request).await;
    assert!(reply.unwrap().estimated && matches!(events[..], [Event::Warning { .. }]));
    assert_eq!(ask(&client, &request).await.1, []);
}
