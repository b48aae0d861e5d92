//! Serves the session of `tests/peers/litellm.dip` until it is killed, and prints its address.

use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

fn main() {
    // No tool is called twice: from Gemini's protocol, LiteLLM gives a call its tool's name as id.
    let model = ScriptedModel::answering(|seen| match seen.results()[..] {
        [] => Turn::text("Writing.")
            .thinking("One file, then the other.")
            .and_call("write", json!({"path": "a.txt", "content": "héllo"}))
            .and_call("bash", json!({"command": "echo 世界 > b.txt"})),
        [_, _] => Turn::call("grep_search", json!({"pattern": "héllo|世界"})).thinking("Check."),
        [.., last] if last.contains("a.txt") && last.contains("b.txt") => {
            Turn::text("Done.\nSTATUS: success")
        }
        _ => Turn::text("The results did not come back.\nSTATUS: fail"),
    });
    println!("{}", model.url());
    loop {
        std::thread::park();
    }
}
