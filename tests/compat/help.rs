use crate::Machine;

#[test]
fn dips_help_fits_a_screen_and_names_each_command() {
    let machine = Machine::new();
    let help = machine.sh("dip --help").exits(0).stdout;
    assert!(help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 100), "{help}");
    assert_eq!(machine.sh("dip").exits(2).stderr, help);

    let words: Vec<_> = help.split([' ', ',', '\n']).collect();
    let completions = machine.sh("dip completions fish").exits(0).stdout;
    let offered =
        completions.lines().filter_map(|line| line.split_once("needs_command\" -f -a \""));
    let names: Vec<_> = offered.filter_map(|(_, rest)| rest.split('"').next()).collect();
    assert!(names.contains(&"lint"));
    for name in names.iter().filter(|name| !["help", "estimate"].contains(name)) {
        assert!(words.contains(name), "{name}");
    }
}

#[test]
fn each_command_lists_and_takes_only_its_own_formats() {
    let machine = Machine::new();
    for (command, formats) in [
        ("run", "text, json"),
        ("estimate", "text, json"),
        ("lint", "text, concise, json, sarif, github"),
        ("graph", "text, svg, json"),
    ] {
        let listed = format!("[possible values: {formats}]");
        assert!(machine.sh(&format!("dip {command} --help")).exits(0).stdout.contains(&listed));
        let after = machine.sh(&format!("dip {command} clean.dip --format dot")).exits(2);
        assert!(after.stderr.contains(&listed), "{after:?}");
        let before = machine.sh(&format!("dip --format dot {command} clean.dip")).exits(2);
        assert!(before.stderr.ends_with(&format!("one of: {formats}\n")), "{before:?}");
    }
    assert!(!machine.sh("dip spec --help").exits(0).stdout.contains("--format"));
    assert!(machine.sh("dip --format json graph clean.dip").exits(0).json()["layers"].is_array());
}
