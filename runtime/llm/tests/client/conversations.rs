//! What holds for every protocol alike.

use dip_llm::{Block, ErrorClass, Event, Finish, Image, Message, Provider, Request, Role, Usage};
use dip_scripted_model::{Item, ScriptedModel, Turn};
use serde_json::json;

use crate::{answer, ask, client, reply, request, target};

fn busy_turn() -> Turn {
    Turn::text("Voilà, 世界.")
        .thinking("Two files.")
        .and_call("read", json!({"path": "é.txt"}))
        .and_call("read", json!({"path": "b.txt"}))
        .interleaved()
}

#[tokio::test]
async fn thinking_calls_and_results_come_back_in_order() {
    for provider in Provider::MAIN {
        let model = ScriptedModel::start([busy_turn(), busy_turn(), Turn::text("Done.")]);
        let (client, mut request) = (client(&model), request(provider));
        for _ in 0..2 {
            let calls = reply(&client, &request).await;
            assert_eq!((calls.finish, calls.text()), (Finish::ToolCalls, "Voilà, 世界.".into()));
            answer(&mut request, &calls);
        }
        let last = reply(&client, &request).await;
        assert_eq!((last.finish, last.text()), (Finish::Stop, "Done.".into()));

        let seen = &model.requests()[1];
        assert_eq!((seen.system.as_str(), &seen.tools), ("Be brief.", &vec!["read".to_owned()]));
        let items = seen.items.iter().map(|item| match item {
            Item::User(text) | Item::Assistant(text) | Item::Thinking(text) => text.clone(),
            Item::Call { arguments, .. } => arguments["path"].as_str().unwrap().into(),
            Item::Result { content, .. } => content.clone(),
        });
        let expected = "Go.|Two files.|Voilà, 世界.|é.txt|b.txt|result 0|result 1";
        assert_eq!(items.collect::<Vec<_>>().join("|"), expected, "{provider}");
    }
}

#[tokio::test]
async fn a_stream_split_at_every_byte_reads_the_same() {
    for provider in Provider::MAIN {
        let model = ScriptedModel::start([busy_turn(), busy_turn().bytewise()]);
        let whole = ask(&client(&model), &request(provider)).await;
        let split = ask(&client(&model), &request(provider)).await;
        assert_eq!(whole, split);

        let shown = split.1.iter().map(|event| match event {
            Event::Text { delta } | Event::Reasoning { delta } => delta.clone(),
            Event::ToolCall { name } => format!(" {name}"),
            _ => String::new(),
        });
        assert_eq!(shown.collect::<String>(), "Two files.Voilà, 世界. read read", "{provider}");
    }
}

#[tokio::test]
async fn usage_is_counted_once_and_priced_in_four_buckets() {
    for (provider, cache_write, cost) in [
        (Provider::Anthropic, 4000, Some(0.003 + 0.003 + 0.009 + 0.015)),
        (Provider::OpenAi, 4000, Some(0.002 + 0.0024 + 0.006 + 0.01)),
        (Provider::Gemini, 0, Some(0.0015 + 0.0015 + 0.0045)),
        (Provider::OpenAiCompat, 0, None),
    ] {
        let model =
            ScriptedModel::start([busy_turn().usage(1000, 200).cached(30_000, cache_write)]);
        let reply = reply(&client(&model), &request(provider)).await;
        assert_eq!(
            reply.usage,
            Usage { input: 1000, output: 200, cache_read: 30_000, cache_write }
        );
        let micro = |dollars: f64| (dollars * 1e6).round();
        assert_eq!(reply.cost_usd.map(micro), cost.map(micro), "{provider}");
    }
}

#[tokio::test]
async fn a_leading_think_block_is_reasoning() {
    for provider in Provider::MAIN {
        for (said, answer) in [
            ("\n<think>\nPerhaps no.\n</think>\n\nYes.", "Yes."),
            ("<think>Perhaps no.", ""),
            ("Use <think>\nthis\n</think>\n tag.", "Use <think>\nthis\n</think>\n tag."),
        ] {
            let model = ScriptedModel::start([Turn::text(said), Turn::text("Done.")]);
            let (client, mut request) = (client(&model), request(provider));
            let first = reply(&client, &request).await;
            assert_eq!(first.text(), answer, "{provider}");
            request.messages.extend([first.message(), Message::user("Go on.")]);
            reply(&client, &request).await;
            let is_sent_back = model.requests()[1].body.to_string().contains("Perhaps");
            assert_eq!(is_sent_back, provider == Provider::OpenAiCompat && answer == "Yes.");
        }
    }
}

fn add_image(request: &mut Request, data: &str) {
    let Block::ToolResult(result) = &mut request.messages.last_mut().unwrap().blocks[0] else {
        panic!()
    };
    result.images.push(Image { media_type: "image/png".into(), data: data.into() });
}

#[tokio::test]
async fn a_damaged_image_is_left_out_and_later_ones_are_sent() {
    let model = ScriptedModel::answering(|seen| match seen.images.concat().contains("BAD") {
        true => Turn::error(400, "invalid_request_error", "Could not process image"),
        false => Turn::call("read", json!({})),
    });
    let (client, mut request) = (client(&model), request(Provider::Anthropic));
    for data in ["BAD", "GOOD", "UNSENT"] {
        let call = reply(&client, &request).await;
        answer(&mut request, &call);
        add_image(&mut request, data);
    }
    let requests = model.requests();
    assert_eq!((requests.len(), &*requests[3].images.concat()), (4, "data:image/png;base64,GOOD"));
}

#[tokio::test]
async fn images_reach_the_models_that_take_them() {
    let seeing = Provider::MAIN[..3].iter().map(|&provider| (target(provider), true));
    let chatting = [("mistral/mistral-large-4", true), ("openai-compat/local", false)];
    let chatting = chatting.map(|(target, sees)| (target.parse().unwrap(), sees));
    for (target, sees) in seeing.chain(chatting) {
        let model = ScriptedModel::start([Turn::call("read", json!({})), Turn::text("A cat.")]);
        let (client, mut request) =
            (client(&model), Request { target, ..request(Provider::Gemini) });
        let call = reply(&client, &request).await;
        answer(&mut request, &call);
        add_image(&mut request, "AAAA");
        reply(&client, &request).await;
        let seen = &model.requests()[1];
        assert_eq!(seen.images, Vec::from_iter(sees.then_some("data:image/png;base64,AAAA")));
        assert_eq!((seen.mentions("result 0"), seen.mentions("left out")), (true, !sees));
    }
}

#[tokio::test]
async fn thinking_from_before_a_change_is_left_out_once_it_has_been_refused() {
    let turns = ["Old.", "New.", "Newer."].map(|it| Turn::call("read", json!({})).thinking(it));
    let model = ScriptedModel::start(turns);
    let (client, mut request) = (client(&model), request(Provider::Anthropic));
    for _ in 0..3 {
        let call = reply(&client, &request).await;
        answer(&mut request, &call);
        request.system = "Changed.".into();
    }
    assert_eq!(model.take_refusals().len(), 1);
    let items = model.requests().remove(2).items;
    let thoughts: Vec<_> = items.into_iter().filter(|it| matches!(it, Item::Thinking(_))).collect();
    assert_eq!(thoughts, [Item::Thinking("New.".into())]);
}

#[tokio::test]
async fn a_cut_call_is_reported_as_cut_and_can_be_replayed() {
    for provider in Provider::MAIN {
        let cut = Turn::text("").and_raw_call("read", r#"{"path": "a"#).cut();
        let model = ScriptedModel::start([cut, Turn::text("Sorry.")]);
        let (client, mut request) = (client(&model), request(provider));
        let first = reply(&client, &request).await;
        assert_eq!((first.finish, first.tool_calls().count()), (Finish::Length, 1), "{provider}");
        answer(&mut request, &first);
        assert_eq!(reply(&client, &request).await.text(), "Sorry.");
    }
}

#[tokio::test]
async fn empty_messages_are_left_out_and_results_come_first() {
    for provider in Provider::MAIN {
        let turns = [Turn::empty(), Turn::call("read", json!({})), Turn::text("Done.")];
        let model = ScriptedModel::start(turns);
        let (client, mut request) = (client(&model), request(provider));
        let empty = reply(&client, &request).await;
        assert_eq!((empty.blocks.len(), empty.usage.output), (0, 0), "{provider}");
        request.messages.extend([
            empty.message(),
            Message::assistant(" \n"),
            Message::user("Well?"),
        ]);
        let call = reply(&client, &request).await;
        answer(&mut request, &call);
        request.messages.push(Message::user("Hurry."));
        reply(&client, &request).await;

        let items = &model.requests()[2].items;
        assert!(!items.iter().any(|item| matches!(item, Item::Assistant(_))), "{items:?}");
        assert!(matches!(items[..], [.., Item::Result { .. }, Item::User(_)]), "{items:?}");
    }
}

#[tokio::test]
async fn a_filtered_reply_is_fatal() {
    for provider in Provider::MAIN {
        let model = ScriptedModel::start([Turn::text("I").filtered()]);
        let error = ask(&client(&model), &request(provider)).await.0.unwrap_err();
        assert_eq!(error.class, ErrorClass::Fatal);
        let cause = if provider == Provider::Anthropic { "declined" } else { "content filter" };
        assert!(error.message.contains(cause), "{error}");
    }
}

/// The other tests mean something only if the scripted model can say no.
#[tokio::test]
async fn the_scripted_model_refuses_malformed_conversations() {
    type Damage = fn(&mut Vec<Message>);
    let damages: [(&str, Damage); 3] = [
        ("a call without its result", |history| drop(history[2].blocks.pop())),
        ("a result without its call", |history| history[1] = Message::assistant("Hm.")),
        ("the model's own last word", |history| {
            history.push(Message { role: Role::Assistant, blocks: vec![Block::text("So")] });
        }),
    ];
    for (provider, (what, damage)) in
        Provider::MAIN.into_iter().flat_map(|p| damages.map(|d| (p, d)))
    {
        let model = ScriptedModel::start([busy_turn(), Turn::text("Accepted.")]);
        let (client, mut request) = (client(&model), request(provider));
        let first = reply(&client, &request).await;
        answer(&mut request, &first);
        damage(&mut request.messages);
        let status = ask(&client, &request).await.0.err().and_then(|error| error.status);
        assert_eq!((status, model.take_refusals().len()), (Some(400), 1), "{provider}: {what}");
    }
}

#[tokio::test]
#[should_panic = "the script has no turn to follow"]
async fn a_request_past_the_end_of_the_script_fails_the_test() {
    let model = ScriptedModel::start([]);
    let _ = ask(&client(&model), &request(Provider::Anthropic)).await;
}
