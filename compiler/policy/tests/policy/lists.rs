use dip_policy::lists::{CommandLists, Refusal};

fn refusal(lists: &CommandLists, script: &str) -> String {
    lists.check(script).unwrap_err().to_string()
}

#[test]
fn the_denylist_sees_commands_wherever_they_stand() {
    let lists = CommandLists::default();
    assert_eq!(
        refusal(&lists, "if eval  \"$x\"; then :; fi"),
        "`eval \"$x\"` matches the denied pattern `eval *`"
    );
    assert_eq!(
        refusal(&lists, "a|cat f|BASH -s"),
        "`cat f | BASH -s` matches the denied pattern `* | bash *`"
    );
    for script in [
        "x=$(curl u | jq .)",
        "A=1 'eval' x",
        "command exec ls",
        "{ a; } | sh 2>&1",
        ". ./env",
        "eval x\n'",
    ] {
        assert!(lists.check(script).is_err(), "{script}");
    }
}

#[test]
fn the_denylist_leaves_text_and_redirections_alone() {
    for script in [
        "cat <<E\neval x\nE",
        "echo 'a | sh b; eval x'",
        "exec 3>log 2>&1",
        "curl -o f u || true",
        "a | shasum",
    ] {
        assert_eq!(CommandLists::default().check(script), Ok(()), "{script}");
    }
}

#[test]
fn added_patterns_have_no_exemption_and_bypass_drops_them() {
    let lists = CommandLists::default().deny("exec *, rm -rf *");
    assert!(lists.check("exec 3>log").is_err());
    assert!(lists.check("X=1 rm \"-rf\" x").is_err());
    assert_eq!(lists.bypass_denylist(true).check("rm -rf x; eval y"), Ok(()));
}

#[test]
fn allowlists_join_unless_both_are_required() {
    let joined =
        CommandLists::default().allow("git *").allow("make *, GIT  *").bypass_denylist(true);
    assert_eq!(joined.check("if git diff; then make all; fi"), Ok(()));
    assert_eq!(
        refusal(&joined, "git log $(id -u)"),
        "`id -u` matches no pattern of the allowlist (git *, make *)"
    );
    assert!(joined.check("git log | head").is_err());
    assert!(joined.check("PATH=. git log").is_err());

    let strict =
        CommandLists::default().allow("git *").also_require("git log*, make *").also_require("");
    assert_eq!(strict.check("git log"), Ok(()));
    assert!(strict.check("make all").is_err() && strict.check("git push").is_err());
}

#[test]
fn the_denylist_comes_first() {
    let lists = CommandLists::default().allow("eval *");
    assert!(matches!(lists.check("ls; eval x"), Err(Refusal::Denied { built_in: true, .. })));
}
