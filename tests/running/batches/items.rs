//! The file of items, and the secrets in it.

use super::*;

const INPUTS: &str = "inputs\n  count: number\n    max: 3\n  token: secret\n  notes: file";

#[test]
fn every_bad_line_is_named_before_anything_runs() {
    let sandbox = project(&[INPUTS, &tool("Work", "touch ~/ran")], 0);
    assert!(batch(&sandbox, &[]).exits(1).stderr.contains("`items.jsonl` has no items"));
    sandbox.write(
        "items.jsonl",
        r#"{"id": "a"}
{"id": "a"}

{"parms": {}}
{"params": {"m": 1}, "inputs": {"count": 4, "cuont": 1}}
{"inputs": {"notes": "gone.txt"}}
{"params": {"n": [1]}}
{"params": {"n": 1, "n": 2}}
["token"]
{"inputs": {"token": s3cr3t}}
{"repo": "https://me:s3cr3t@127.0.0.1/a.git"}
{
"#,
    );
    let refusal = batch(&sandbox, &[]).exits(1).stderr;
    insta::assert_snapshot!(&refusal[refusal.find("error: the batch").unwrap()..], @r"
    error: the batch cannot start:
      - items.jsonl, line 2: line 1 has the id `a` already
      - items.jsonl, line 4: an item has no key `parms`: its keys are id, params, inputs, repo and ref
      - items.jsonl, line 5: the workflow has no param `m`: its `vars` are api_key, n
      - items.jsonl, line 5: the workflow has no input `cuont`
      - items.jsonl, line 5: input `count` must be at most 3, not `4`
      - items.jsonl, line 6: input `notes`: `gone.txt` cannot be read: No such file or directory (os error 2)
      - items.jsonl, line 7: the param `n` must be a string, a number, `true` or `false`
      - items.jsonl, line 8: `params` has `n` twice
      - items.jsonl, line 9: an item must be a JSON object
      - items.jsonl, line 10: it is not JSON, from column 22
      - items.jsonl, line 11: `repo` has a credential in it, which git would store; use a credential helper or an ssh key
      - items.jsonl, line 12: it ends too soon; an item is one JSON object, on one line
    ");

    write_items(&sandbox, [json!({}), json!({ "ref": "gone" }), json!({ "repo": "nowhere" })]);
    let refusal = batch(&sandbox, &[]).exits(1).stderr;
    insta::assert_snapshot!(&refusal[refusal.find("error: the batch").unwrap()..], @r"
    error: the batch cannot start:
      - items.jsonl, line 2: the repository has no commit `gone`
      - items.jsonl, line 3: `nowhere` is neither a URL nor a path that exists
    ");
    assert!(!store(&sandbox).exists() && !sandbox.home().join("ran").exists());
    assert!(
        batch(&sandbox, &["--webhook-url", "http://127.0.0.1:9"])
            .exits(2)
            .stderr
            .contains("--notify")
    );
}

#[test]
fn an_item_has_its_own_values_as_they_are_written_and_else_the_flags() {
    let work = tool("Work", "echo ${params.n} $(cat .tracker/inputs/notes) >> ~/seen");
    let sandbox = project(&[INPUTS, &work], 0);
    sandbox.write("all.txt", "all").write("own.txt", "own");
    let items = "\u{feff}{\"params\": {\"n\": 1.10}}\r\n\r\n{\"id\": 7, \"ref\": null, \"inputs\": {\"notes\": \"own.txt\"}}\r\n\r\n";
    let flags = ["--parallel", "1", "--param", "n=flag", "--input", "notes=all.txt", "--json"];
    let args = [&["batch", "flow.dip", "--each", "-"][..], &flags].concat();
    let events = sandbox.dip_with_input(&args, items).exits(0).json_lines();
    let told = |it: &Value| format!("{} {}", text(&it["id"]), text(&it["status"]));
    assert_eq!(
        Vec::from_iter(events.iter().map(told)),
        ["1 running", "1 success", "7 running", "7 success"]
    );
    assert_eq!(sh(&sandbox, "cat ~/seen"), "1.10 all\nflag own\n");
}

#[test]
fn secrets_are_stored_nowhere_and_a_resume_reads_them_again() {
    let model =
        ScriptedModel::start([Turn::out_of_credit(), Turn::text("Done."), Turn::text("Done.")]);
    let work = tool("Use", "echo ${params.api_key} $(cat .tracker/inputs/token) >> ~/seen");
    let sandbox = with_model(project(&[INPUTS, AGENT, &work], 0), &model);
    let second =
        json!({ "inputs": { "token": "hush-token-2" }, "params": { "api_key": "hush-key-2" } });
    write_items(&sandbox, [json!({ "inputs": { "token": "hush-token-1" } }), second]);
    let key = ["--param", "api_key=hush-key-0"];
    let paused = batch(&sandbox, &[&["--parallel", "1"][..], &key].concat()).exits(1).json();
    assert_eq!(paused["status"], "paused_billing");
    // The run that has begun keeps its own input, as any run does.
    let leaks = "grep -rlE 'hush-(key|token-2)' ~/.local .tracker || true; git log --all -p | grep hush || true";
    assert_eq!(sh(&sandbox, leaks), "");

    assert!(sandbox.dip(&["resume"]).exits(1).stderr.contains("`--param api_key` was not stored"));
    sh(&sandbox, "mv items.jsonl ~; sed 's/\"params\":{/&\"n\":9,/' ~/items.jsonl > items.jsonl");
    let resume = |more: &[&str]| sandbox.dip(&[&["resume"][..], &key, more].concat());
    assert!(resume(&[]).exits(1).stderr.contains("of the item `2` was not stored"));
    resume(&["--each", "../home/items.jsonl"]).exits(0);
    assert_eq!(sh(&sandbox, "cat ~/seen"), "hush-key-0 hush-token-1\nhush-key-2 hush-token-2\n");
    assert_eq!(sh(&sandbox, "grep -rl hush ~/.local .tracker || true"), "");
}
