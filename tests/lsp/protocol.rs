use std::ops::Range;

use dip_sandbox::sandbox;
use serde_json::{Value, json};

use crate::client::Client;
use crate::fixture::{Editor, FLOW, list, strings};

const VALID: &str = "workflow W\n  start: A\n  exit: B\n  agent A\n    prompt: Go.\n  agent B\n    label: B\n  edges\n    A -> B\n";

fn columns(range: &Value) -> (u64, Range<u64>) {
    let number = |end: &str, key: &str| range[end][key].as_u64().unwrap();
    (number("start", "line"), number("start", "character")..number("end", "character"))
}

fn with_code<'a>(found: &'a [Value], code: &str) -> &'a Value {
    found.iter().find(|it| it["code"] == code).unwrap_or_else(|| panic!("no {code} in {found:?}"))
}

#[test]
fn columns_after_an_emoji_are_in_the_agreed_encoding() {
    let text = VALID.replace("A -> B", "A -> B  label: \"🦀é\"  weight: x").replace('\n', "\r\n");
    let offers =
        [(json!(null), 34), (json!(["utf-8", "utf-16"]), 37), (json!(["utf-7", "utf-32"]), 33)];
    for (encodings, column) in offers {
        let mut editor = Editor::with_capabilities(
            &text,
            json!({ "general": { "positionEncodings": encodings } }),
        );
        assert_eq!(
            columns(&with_code(&editor.diagnostics(FLOW), "DIP000")["range"]),
            (8, column..column + 1)
        );
    }
}

#[test]
fn an_edit_after_an_emoji_in_a_crlf_file_lands_in_its_place() {
    let text = VALID.replace("A -> B", "A -> B  label: \"🦀\"  weight: x").replace('\n', "\r\n");
    let mut editor = Editor::new(&text);
    editor.expect_code(FLOW, "DIP000", true);
    editor.replace(FLOW, "weight: x", "\r\n    A -> C");
    let found = editor.diagnostics(FLOW);
    assert_eq!(columns(&with_code(&found, "DIP003")["range"]), (9, 9..10));
}

#[test]
fn a_request_sees_every_edit_that_was_sent_before_it() {
    let mut editor = Editor::new(VALID);
    let (mut name, mut asked) = (String::from("W"), Vec::new());
    for (index, letter) in ('a'..='z').cycle().take(2000).enumerate() {
        let end = "workflow ".len() + name.len();
        editor.edit(FLOW, end..end, &letter.to_string());
        name.push(letter);
        if index % 200 == 199 {
            asked.push((
                editor.client.send("textDocument/documentSymbol", editor.params()),
                name.clone(),
            ));
        }
    }
    for _ in 0..asked.len() {
        let answer = editor.client.next(|message| message["id"].is_u64());
        let (_, name) = asked.iter().find(|(id, _)| answer["id"] == *id).unwrap();
        assert_eq!(answer["result"][0]["name"], *name);
    }
}

#[test]
fn changes_in_one_message_apply_in_order_and_may_replace_everything() {
    let mut editor = Editor::new(VALID);
    let at = |column| json!({ "line": 0, "character": column });
    let changes = json!([
        { "text": "workflow One" },
        { "range": { "start": at(9), "end": at(99) }, "text": "Two" },
        { "range": { "start": at(12), "end": at(12) }, "text": "Three" },
    ]);
    let file = json!({ "uri": editor.uri(FLOW), "version": 2 });
    editor.client.notify(
        "textDocument/didChange",
        json!({ "textDocument": file, "contentChanges": changes }),
    );
    assert_eq!(strings(list(&editor.ask("documentSymbol")), "name"), ["TwoThree"]);
}

#[test]
#[cfg(unix)]
fn a_waiting_request_can_be_cancelled() {
    let mut editor = Editor::new(VALID);
    editor.diagnostics(FLOW);
    // Reading this pipe holds the next request up until the test opens its other end.
    assert!(editor.sandbox.program("mkfifo").arg(".ignore").status().unwrap().success());
    editor.client.send("workspace/symbol", json!({ "query": "" }));
    let waiting = editor.client.send("textDocument/documentSymbol", editor.params());
    editor.client.notify("$/cancelRequest", json!({ "id": waiting }));
    assert_eq!(editor.client.next(|message| message["id"] == waiting)["error"]["code"], -32800);

    drop(std::fs::File::create(editor.sandbox.path(".ignore")).unwrap());
    assert_eq!(editor.ask("documentSymbol")[0]["name"], "W");
}

#[test]
fn bad_messages_get_errors_and_the_server_goes_on() {
    let mut editor = Editor::new(VALID);
    assert_eq!(editor.client.try_request("no/such", json!({})).unwrap_err()["code"], -32601);
    assert_eq!(
        editor.client.try_request("textDocument/hover", json!({})).unwrap_err()["code"],
        -32602
    );
    let far = json!({ "position": { "line": 999, "character": 999 } });
    assert_eq!(editor.ask_with("hover", far), Ok(Value::Null));
    let absent = json!({ "textDocument": { "uri": editor.uri("absent.dip") } });
    assert_eq!(editor.ask_with("hover", absent), Ok(Value::Null));
    assert_eq!(editor.ask("documentSymbol")[0]["name"], "W");
}

#[test]
fn exit_ends_the_server_with_zero_only_after_a_shutdown() {
    for (shuts_down, code) in [(true, 0), (false, 1)] {
        let sandbox = sandbox!();
        let mut client = Client::spawn(sandbox.command(&["lsp", "--stdio"]));
        client.initialize(json!({ "capabilities": {} }));
        if shuts_down {
            client.request("shutdown", Value::Null);
        }
        client.notify("exit", Value::Null);
        assert_eq!(client.process.wait().unwrap().code(), Some(code));
    }
}

#[test]
fn the_server_ends_when_its_input_does() {
    sandbox!().dip(&["lsp"]).exits(1);
}

#[test]
fn a_buffer_that_is_not_a_file_is_linted() {
    let mut editor = Editor::new(VALID);
    let item = json!({ "uri": "untitled:New-1", "languageId": "dippin", "version": 1, "text": "workflow" });
    editor.client.notify("textDocument/didOpen", json!({ "textDocument": item }));
    with_code(&editor.client.report("untitled:New-1", |_| true), "DIP000");
}

#[test]
fn an_unknown_dollar_request_is_refused_and_such_a_notification_ignored() {
    let mut editor = Editor::new(VALID);
    editor.client.notify("$/unknown", json!({}));
    let id = editor.client.send("$/unknown", json!({}));
    let answer = editor.client.next(|message| message["method"].is_null());
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(id), &json!(-32601)));
}

#[test]
fn a_uri_may_hold_characters_that_should_have_been_escaped() {
    let mut editor = Editor::new(VALID);
    editor.sandbox.write("[é] 100%/a b/prompt.md", "Go.");
    let inside =
        |directory: &str| editor.uri(FLOW).replace(FLOW, &format!("{directory}/a%20b/{FLOW}"));
    let (raw, escaped) = (inside("[é] 100%"), inside("%5B%C3%A9%5D%20100%25"));
    let text = VALID.replace("prompt: Go.", "prompt_file: prompt.md");
    let item = json!({ "uri": raw, "languageId": "dippin", "version": 1, "text": text });
    editor.client.notify("textDocument/didOpen", json!({ "textDocument": item }));
    // Only a file whose prompt was found is linted this far.
    with_code(&editor.client.report(&escaped, |_| true), "DIP144");
    let file = json!({ "textDocument": { "uri": raw } });
    assert_eq!(editor.client.request("textDocument/documentSymbol", file)[0]["name"], "W");
}
