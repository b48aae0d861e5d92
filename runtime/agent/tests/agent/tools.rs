use std::fs;
use std::os::unix::fs::symlink;

use dip_agent::Record;
use dip_scripted_model::Turn;
use dip_words::ToolAccess;
use serde_json::json;

use crate::bench::{Bench, bash, done, read, write};

#[test]
fn what_a_model_is_told() {
    let bench = Bench::new().set("spawn_agent", "true");
    let run = bench.env("DIP_CODEGEN_MODEL", "a").env("DIP_SPRINT_WRITER_MODEL", "b").run([done()]);
    let tools =
        run.last().body["tools"].as_array().unwrap().iter().map(|tool| {
            format!("{}: {}\n{}", tool["name"], tool["description"], tool["input_schema"])
        });
    insta::assert_snapshot!(tools.fold(run.last().system.clone(), |all, it| all + "\n\n" + &it));
}

#[test]
fn unknown_tools_and_bad_arguments_are_errors_for_the_model() {
    let turn =
        Turn::call("fly", json!({})).and_call("read", json!({"path": 1})).and_raw_call("bash", "{");
    let run = Bench::new().run([turn, done()]);
    assert!(run.tool_ends().iter().all(|end| end.result.is_error));
    insta::assert_snapshot!(run.last().results().join("\n"));
}

#[test]
fn a_number_is_read_however_it_is_written() {
    let bench = Bench::new().file("7", "1\n2\n3\n");
    let read = |offset| bench.call("read", json!({"path": "7", "offset": offset, "limit": null}));
    for offset in [json!(3), json!(3.0), json!("3"), json!(" 3.0")] {
        assert_eq!(read(offset).unwrap(), "[lines 3-3 of 3]\n3\n");
    }
    assert!([json!(2.5), json!("two"), json!(-1)].into_iter().all(|offset| read(offset).is_err()));
}

#[test]
fn tool_access_limits_what_is_offered_and_what_is_run() {
    let offered = |access| {
        let bench = Bench::new().with(|config| config.tool_access = access).file("AGENTS.md", "Hi");
        let bench = bench.set("spawn_agent", "true").set("mcp_servers", "a=touch served");
        let run = bench.run([bash("touch a"), write("a", ""), done()]);
        assert!(run.tool_ends().iter().all(|end| end.result.is_error));
        assert!(!bench.path("a").exists() && !bench.path("served").exists());
        (run.last().tools.join(" "), run.last().system.clone())
    };
    assert_eq!(offered(ToolAccess::None), (String::new(), String::new()));
    let (tools, system) = offered(ToolAccess::ReadOnly);
    assert!(tools == "read glob grep_search" && system.ends_with("AGENTS.md\n\nHi"));
}

#[test]
fn only_calls_that_change_nothing_run_side_by_side() {
    let turn = read("a")
        .and_call("glob", json!({"pattern": "*"}))
        .and_call("write", json!({"path": "a", "content": "2"}))
        .and_call("read", json!({"path": "a"}));
    let bench = Bench::new().file("a", "1");
    let run = bench.run([turn, done()]);
    assert_eq!(run.last().results(), ["1", "a", "Wrote 1 bytes to a.", "2"]);
    let steps = |records: &[Record]| {
        let step = |record: &Record| match record {
            Record::ToolStarted { .. } => Some('('),
            Record::ToolEnded(_) => Some(if record.may_have_changed_files() { '!' } else { ')' }),
            _ => None,
        };
        records.iter().filter_map(step).collect::<String>()
    };
    assert_eq!(steps(&run.records), "(())(!()");

    // Reads that were under way are simply made again.
    for cut in 3..=5 {
        fs::write(bench.path("a"), "1").unwrap();
        let resumed = bench.resume(run.records[..cut].to_vec(), [done()]);
        assert_eq!(resumed.last().results(), run.last().results());
        assert_eq!(steps(&resumed.records), "(())(!()");
    }
}

#[test]
fn the_cache_serves_a_repeated_read_until_another_tool_runs() {
    let bench = Bench::new().file("a", "1").with(|config| config.settings.cache_tools = true);
    let path = bench.path("a");
    let turns =
        std::sync::Mutex::new([read("a"), read("a"), bash("true"), read("a"), done()].into_iter());
    let model = dip_scripted_model::ScriptedModel::answering(move |seen| {
        // Behind the session's back.
        fs::write(&path, seen.results().len().to_string()).unwrap();
        turns.lock().unwrap().next().unwrap()
    });
    assert_eq!(bench.against(model, Vec::new()).last().results(), ["0", "0", "[no output]", "3"]);
}

#[test]
fn instructions_come_from_the_top_of_the_repository_down() {
    let bench = Bench::new()
        .file("../AGENTS.md", "OUTSIDE")
        .file(".git", "gitdir: elsewhere")
        .file("AGENTS.md", "\u{feff}TOP\r\n")
        .file("CLAUDE.md", "SECOND CHOICE")
        .file("a/CLAUDE.md", "MIDDLE")
        .file("a/b/c/AGENTS.md", "BELOW");
    symlink(bench.path("../AGENTS.md"), bench.path("a/b/AGENTS.md")).unwrap();
    let run = bench.with(|config| config.shell.directory.push("a/b")).run([done()]);
    let shouted = run.last().system.lines().filter(|line| line.chars().all(char::is_uppercase));
    assert_eq!(shouted.collect::<String>(), "TOPMIDDLE");
    assert!(!run.last().mentions("SECOND") && run.warnings()[0].contains("not shown AGENTS.md"));
}

#[test]
fn skills_are_listed_and_read_on_demand() {
    let bench = Bench::new()
        .file(".git/HEAD", "")
        .file(".claude/skills/pdf/SKILL.md", "---\r\nname: 'forms'\r\ndescription: >\r\n  Fill in\r\n  PDFs.\r\nlicense: MIT\r\n---\r\nBODY")
        .file(".claude/skills/pdf/fields.txt", "FIELDS")
        .file("app/.agents/skills/plain/SKILL.md", "BODY")
        .file("app/.agents/skills/README.md", "");
    let folder = bench.path(".claude/skills/pdf").display().to_string();
    let bench = bench.with(|config| config.shell.directory.push("app"));
    let fields = format!("{folder}/fields.txt");
    let run = bench.run([read(&fields), write(&fields, ""), read("../.git/HEAD"), done()]);
    let listed = format!(
        "\n- forms ({folder}/SKILL.md): Fill in PDFs.\n- plain (.agents/skills/plain/SKILL.md): "
    );
    assert!(run.last().system.ends_with(&listed), "{}", run.last().system);
    assert!(!run.last().mentions("BODY") && run.last().results()[0] == "FIELDS");
    assert!(run.tool_ends()[1..].iter().all(|end| end.result.is_error));
}
