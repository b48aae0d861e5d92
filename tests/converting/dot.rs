use crate::with_fixtures;

#[test]
fn migrating_says_what_it_leaves_out_and_passes_the_parity_check() {
    let sandbox = with_fixtures();
    let migrated = sandbox.dip(&["migrate", "check.dot"]).exits(0);
    insta::assert_snapshot!(migrated.stdout);
    for said in ["`thread_id` has no Dippin form", "check.dot:9:5", "only affects drawing: rankdir"]
    {
        assert!(migrated.stderr.contains(said), "{}", migrated.stderr);
    }
    sandbox.dip(&["migrate", "check.dot", "--output", "check.dip"]).exits(0);
    assert_eq!(sandbox.read("check.dip"), migrated.stdout);
    let parity = ["validate-migration", "check.dot", "check.dip"];
    assert_eq!(sandbox.dip(&parity).exits(0).stdout, "migration parity check passed\n");

    sandbox.write("check.dip", migrated.stdout.replace("1m", "2m").replace("= fail", "= retry"));
    insta::assert_snapshot!(sandbox.dip(&parity).exits(1).stderr);
    let json = sandbox.dip(&[&parity[..], &["--format", "json"]].concat()).exits(1).json();
    assert_eq!(
        (&json[0]["Kind"], &json[0]["PathA"]),
        (&"config_mismatch".into(), &"node:Test.timeout".into())
    );
}

#[test]
fn dot_reads_the_same_however_it_was_saved() {
    let sandbox = with_fixtures();
    let text = sandbox.read("check.dot").replace("\\n[", "\n[");
    let expected = sandbox.dip(&["migrate", "check.dot"]).stdout;
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()]
    {
        assert_eq!(sandbox.dip_with_input(&["migrate", "-"], bytes).exits(0).stdout, expected);
    }
}

#[test]
fn diagnostics_point_into_the_dot_file_which_is_never_rewritten() {
    let sandbox = with_fixtures();
    let text = sandbox.read("check.dot").replace("thread_id=main", "fallback_target=Fixx");
    let text = text.replace("  Fix -> Test;", "  Fix -> Test;\n  Exit -> Fix;");
    let lint = ["lint", "--format", "concise", "check.dot"];
    let found = sandbox.write("check.dot", &text).dip(&lint).exits(1).stdout;
    assert!(found.contains("check.dot:9:5: ") && found.contains("`Fixx`"), "{found}");
    assert!(found.contains("check.dot:17:3: error[DIP006]"), "{found}");
    sandbox.dip(&["lint", "--unsafe-fixes", "check.dot"]).exits(2);
    assert_eq!(sandbox.read("check.dot"), text);

    let found = sandbox.write("check.dot", "digraph {\n  a -> ;\n}").dip(&lint).exits(1).stdout;
    assert_eq!(found, "check.dot:2:8: error[DIP000]: expected a node, found `;`\n");
    assert!(
        sandbox.dip(&["graph", "check.dot"]).exits(1).stderr.contains("line 2: expected a node")
    );
}

#[test]
fn an_export_has_commands_only_when_asked_and_then_has_parity() {
    let sandbox = with_fixtures();
    let plain = sandbox.dip(&["export-dot", "--rankdir", "LR", "release/release.dip"]).exits(0);
    insta::assert_snapshot!(plain.stdout);
    let full = sandbox.dip(&["export-dot", "--prompts", "release/release.dip"]).exits(0);
    sandbox.write("release/release.dot", full.stdout);
    sandbox.dip(&["validate-migration", "release/release.dot", "release/release.dip"]).exits(0);
}
