use dip_check::{Compiler, Sources, compile_texts};
use dip_convert::{flatten::flatten, source};

const PARENT: &str = "workflow Parent
  start: Plan
  exit: Done
  defaults
    prompt_prefix: Be brief.
  subgraph Plan
    ref: sub/child.dip
    params:
      topic: plans
  parallel Fork -> Left, Right
  subgraph Left
    ref: sub/child.dip
    max_retries: 1
  subgraph Right
    ref: gone.dip
  fan_in Join <- Left, Right
  agent Done
    label: Done
  edges
    Plan -> Fork
    Join -> Done
";

const CHILD: &str = "workflow Child
  start: Begin
  exit: End
  defaults
    model: small-1
    on_failure: End
    max_restarts: 2
    prompt_suffix: Cite sources.
  vars
    topic: anything
  agent Begin
    label: Begin
  agent Write
    prompt_file: write.md
  agent End
    label: End
  stylesheet:
    #Write
      model: large-2
  edges
    Begin -> Write
    Write -> Write  when ctx.node.Write.draft = yes  loop
    else -> End
";

fn flat(parent: &str) -> Result<(String, Vec<String>), Box<dyn std::error::Error>> {
    let files =
        [("a.dip", parent), ("sub/child.dip", CHILD), ("sub/write.md", "On ${params.topic}.\n")];
    let compiler = Compiler::new(Sources::of(&files));
    let program = compiler.compile("a.dip".as_ref()).unwrap().program;
    let mut warnings = Vec::new();
    Ok((source::of(&flatten(&compiler, &program, &mut warnings)?)?, warnings))
}

#[test]
fn children_keep_their_settings_and_what_is_lost_is_said() {
    let (text, warnings) = flat(PARENT).unwrap();
    compile_texts(&[("flat.dip", &text)]).unwrap();
    insta::assert_snapshot!(text + &warnings.join("\n"));
}

#[test]
fn a_clash_of_names_is_refused() {
    assert!(
        flat(&PARENT.replace("Done", "Plan_End")).unwrap_err().to_string().contains("`Plan_End`")
    );
}

#[test]
fn a_childs_nodes_keep_all_that_its_stylesheet_sets() {
    let parent = "workflow P\n  start: Call\n  exit: Call\n  subgraph Call\n    ref: c.dip\n";
    let child = "workflow C\n  start: A\n  exit: T\n  agent A\n    prompt: Go.\n  tool T\n    command: ls\n  \
        stylesheet:\n    *\n      max_cost_usd: 2\n      timeout: 9m\n  edges\n    A -> T\n";
    let compiler = Compiler::new(Sources::of(&[("p.dip", parent), ("c.dip", child)]));
    let program = compiler.compile("p.dip".as_ref()).unwrap().program;
    let text = source::of(&flatten(&compiler, &program, &mut Vec::new()).unwrap()).unwrap();
    assert!(text.contains("max_cost_usd: 2") && text.contains("timeout: 9m"), "{text}");
}
