use dip_scripted_model::Turn;

use super::*;

const MARKUP: &str = "</pre></details><script>alert(1)</script><img src=x onerror=alert(2)>";

fn between<'p>(page: &'p str, id: &str) -> &'p str {
    let (_, rest) = page.split_once(&format!("<section id=\"{id}\">")).expect(id);
    rest.split_once("</section>").unwrap().0
}

#[test]
fn holds_the_route_timeline_lineage_cost_and_conversation() {
    let model = ScriptedModel::answering(|_| Turn::text("It looks sound.").usage(1_000_000, 0));
    let fork = "parallel Fork -> Review, Call\nsubgraph Call\n  ref: child.dip\nfan_in Join <- Review, Call\n\
                edges\n  Start -> Fork\n  Join -> Done";
    let sandbox = with_model(flow(&(agent("Review", "Review the change.") + fork)), &model);
    sandbox.write("child.dip", source(&chain(&[tool("Lint", "echo no findings")])));
    let id = run(&sandbox, 0);
    let path = sandbox.dip(&["report"]).exits(0).stdout;
    assert!(path.ends_with(&format!(".tracker/runs/{id}/report.html\n")), "{path}");
    let page = fs::read_to_string(path.trim_end()).unwrap();

    let expected = [
        ("route", vec!["data-node=\"Review\" data-taken", "data-node=\"Lint\" data-taken"]),
        ("timeline", vec!["title=\"Review: success", "title=\"Call/Lint: success"]),
        (
            "lineage",
            vec!["branch Review", "agent anthropic/claude-sonnet-4-6", "subgraph child.dip"],
        ),
        ("cost", vec![">Review</a>", "1.00M", "$3.00"]),
        ("steps", vec!["Review the change.", "It looks sound.", "no findings"]),
    ];
    for (id, texts) in expected {
        texts
            .iter()
            .for_each(|text| assert!(between(&page, id).contains(text), "{id} lacks {text}"));
    }
    let addresses = page.replace("http://www.w3.org/2000/svg", "");
    assert!(!addresses.contains("://") && !page.contains(" src="));
}

#[test]
fn recorded_text_stays_text() {
    let model = ScriptedModel::start([
        Turn::call("bash", serde_json::json!({ "command": format!("echo '{MARKUP}'") }))
            .thinking(MARKUP),
        Turn::text(MARKUP),
    ]);
    let say = tool("Say", &format!("echo '{MARKUP}'; echo '{MARKUP}' >&2"));
    let edges = format!(
        "edges\n  Start -> Ask\n  Ask -> Say\n  Say -> Done when ctx.tool_stdout = \"x{MARKUP}\""
    );
    let nodes = agent("Ask", MARKUP) + &format!("  label: \"{MARKUP}\"\n") + &say;
    let sandbox = with_model(flow(&(nodes + &edges)), &model);
    run(&sandbox, 1);
    sandbox.dip(&["report", "-o", "out.html"]).exits(0);
    let page = sandbox.read("out.html");
    assert!(page.matches("&lt;script&gt;alert(1)").count() > 8);
    assert_eq!((page.matches("<script").count(), page.matches("<img").count()), (1, 0));
    assert!(page.contains("default-src 'none'"));
}

#[test]
fn is_written_without_the_stored_workflow_and_refuses_a_bad_place() {
    let sandbox = flow(&chain(&[tool("Say", "echo hello")]));
    let id = run(&sandbox, 0);
    fs::remove_file(stored(&sandbox, &id).join("sources.json")).unwrap();
    let page = sandbox.dip(&["report", "-o", "-"]).exits(0).stdout;
    assert!(
        between(&page, "route").contains("cannot be drawn")
            && between(&page, "steps").contains("hello")
    );
    assert!(
        sandbox
            .dip(&["report", "-o", "no/such.html"])
            .exits(1)
            .stderr
            .contains("cannot write `no/such.html`")
    );
}
