//! Serves the session of `tests/peers/litellm.dip` until it is killed. It prints its address, and
//! then the reason for each request that it refuses.

use std::thread::sleep;
use std::time::Duration;

use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

fn main() {
    let model = ScriptedModel::answering(|seen| match seen.results()[..] {
        [] => Turn::text("Writing.")
            .thinking("One file, then the other.")
            .and_call("write", json!({"path": "a.txt", "content": "héllo"}))
            .and_call("write", json!({"path": "b.txt", "content": "世界"})),
        [_, _] => Turn::call("bash", json!({"command": "cat a.txt b.txt"})).thinking("Check."),
        [.., last] if last.contains("héllo世界") => Turn::text("Done.\nSTATUS: success"),
        _ => Turn::text("The results did not come back.\nSTATUS: fail"),
    });
    println!("{}", model.url());
    loop {
        for reason in model.take_refusals() {
            println!("refused: {reason}");
        }
        sleep(Duration::from_millis(100));
    }
}
