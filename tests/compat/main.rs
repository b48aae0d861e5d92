//! The binary under the names `dippin` and `tracker`.

mod dippin;
mod help;
mod scripts;
mod tracker;

use std::os::unix::fs::symlink;

use dip_sandbox::{Output, Sandbox, sandbox};

/// One tool with no timeout, which is a warning.
const WARNS: &str = "workflow Warns
  goal: \"Say a word\"
  start: Say
  exit: Done

  vars
    word: hello

  tool Say
    command:
      echo \"${params.word}\" >> said.txt

  agent Done
    label: Done

  edges
    Say -> Done
";

const BROKEN: &str =
    "workflow Broken\n  start: Gone\n  exit: Done\n  agent Done\n    label: Done\n";

/// A sandbox with all three names on its `PATH`, and three workflows.
struct Machine(Sandbox);

impl Machine {
    fn new() -> Self {
        let sandbox = sandbox!();
        let home = sandbox.home();
        for name in ["dip", "dippin", "tracker"] {
            symlink(env!("CARGO_BIN_EXE_dip"), home.join(name)).unwrap();
        }
        sandbox.write("clean.dip", include_str!("review_loop.dip"));
        sandbox.write("warns.dip", WARNS).write("broken.dip", BROKEN);
        Self(sandbox.env("PATH", format!("{}:/usr/bin:/bin", home.display())))
    }

    fn sh(&self, script: &str) -> Output {
        self.0.program("sh").args(["-ec", script]).output().unwrap().into()
    }
}
