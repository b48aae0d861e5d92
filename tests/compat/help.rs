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
