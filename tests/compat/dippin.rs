use crate::Machine;

#[test]
fn flags_take_one_dash_or_two_and_a_switch_can_be_turned_off() {
    let machine = Machine::new();
    let expected = machine.sh("dip export-dot --rankdir LR --prompts clean.dip").exits(0).stdout;
    for flags in ["-rankdir LR -prompts", "-rankdir=TB --rankdir=LR -prompts=true"] {
        assert_eq!(
            machine.sh(&format!("dippin export-dot {flags} clean.dip")).exits(0).stdout,
            expected
        );
    }
    assert!(
        !machine
            .sh("dippin export-dot -prompts=false clean.dip")
            .exits(0)
            .stdout
            .contains("prompt=")
    );
    machine
        .sh("dippin pack -o -odd.dipx clean.dip; dippin inspect -no-verify -- -odd.dipx")
        .exits(0);
    machine.sh("dippin fmt -check - < clean.dip; dippin lint -h | grep extra-models").exits(0);
}

#[test]
fn json_diagnostics_go_to_stderr_and_none_is_silence() {
    let machine = Machine::new();
    assert_eq!(
        machine.sh("dippin -format json lint warns.dip 2>&1 >/dev/null").exits(0).json()[0]["code"],
        "DIP111"
    );
    assert_eq!(machine.sh("dippin --format=json validate clean.dip 2>&1").exits(0).stdout, "");
}

#[test]
fn some_commands_ignore_the_global_format() {
    let machine = Machine::new();
    assert_eq!(machine.sh("dippin --format text check clean.dip").exits(0).json()["valid"], true);
    assert_eq!(machine.sh("dippin check -format text clean.dip").exits(0).stdout, "check passed\n");
    assert_eq!(
        machine.sh("dippin --format json fmt clean.dip").exits(0).stdout,
        machine.0.read("clean.dip")
    );
    assert!(machine.sh("dippin --format json cost clean.dip").exits(0).json()["total"].is_object());
}

#[test]
fn usage_errors_exit_as_they_do_there() {
    let machine = Machine::new();
    for (call, code) in [
        ("dippin", 2),
        ("dippin frobnicate", 2),
        ("dippin lint -nonsense clean.dip", 2),
        ("dippin export-dot clean.dip -rankdir", 2),
        ("dippin fmt -check=maybe clean.dip", 2),
        ("dippin inputs", 1),
        ("dippin inspect -format xml a.dipx", 1),
        ("dippin pack", 1),
        ("dip unpack", 1),
    ] {
        assert!(!machine.sh(call).exits(code).stderr.is_empty(), "{call}");
    }
}

#[test]
fn simulate_takes_its_flags_after_the_file_and_always_pipes_events() {
    let call =
        "dippin -format text simulate clean.dip -scenario Pick.tool_stdout=none -scenario a=b";
    let simulated = Machine::new().sh(call).exits(0);
    assert_eq!(simulated.json_lines()[0]["event"], "pipeline_start");
    assert!(simulated.stderr.contains("path: Start → Pick → Exit"), "{}", simulated.stderr);
}
