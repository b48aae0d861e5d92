//! Small workflows with edges drawn at random, so that they have shapes which nobody would write.

use std::sync::Arc;

use dip_engine::Plan;
use fastrand::Rng;

/// Every text that a guard asks for, and one that none does.
pub const TEXTS: [&str; 3] = ["a", "b", "other"];

/// The tool of this name has a timeout that a test can wait for.
pub const HANGS: &str = "N1";

pub struct Generated {
    /// `flow.dip` and `child.dip`.
    pub files: [(&'static str, String); 2],
    pub plan: Arc<Plan>,
    /// Scoped. At its nth visit, each reads its outcome and its output from line n of `NAME.lines`.
    pub tools: Vec<String>,
}

/// Without `with_people`, it has no agents and no gates.
pub fn generate(rng: &mut Rng, with_people: bool) -> Generated {
    generate_with(rng, with_people, false)
}

/// With `is_wild`, it may have a `restart_target`, a fork in a branch, and an `else` to anywhere.
pub fn generate_with(rng: &mut Rng, with_people: bool, is_wild: bool) -> Generated {
    loop {
        let mut tools = Vec::new();
        let mut make = |prefix, size| {
            let (body, edges) = Default::default();
            Maker { rng, with_people, is_wild, prefix, tools: &mut tools, body, edges }
                .workflow(size)
        };
        let files = [("flow.dip", make("", 4)), ("child.dip", make("Call/", 1))];
        let texts = files.each_ref().map(|(name, text)| (*name, text.as_str()));
        if dip_check::compile_texts(&texts[1..]).is_ok()
            && let Ok(compiled) = dip_check::compile_texts(&texts)
        {
            tools.retain(|it| !it.starts_with("Call/") || !compiled.program.children.is_empty());
            return Generated { plan: Plan::new(compiled.program), files, tools };
        }
    }
}

struct Maker<'m> {
    rng: &'m mut Rng,
    with_people: bool,
    is_wild: bool,
    prefix: &'static str,
    tools: &'m mut Vec<String>,
    body: String,
    edges: String,
}

impl Maker<'_> {
    fn workflow(mut self, most: usize) -> String {
        let count = self.rng.usize(most.div_ceil(2)..=most);
        let mut names: Vec<String> = (1..=count).map(|it| format!("N{it}")).collect();
        for (special, odds) in [("Call", 5), ("Fork", 3)] {
            if self.prefix.is_empty() && self.one_in(odds) {
                names[self.rng.usize(..count)] = special.to_owned();
            }
        }
        names.push("Done".to_owned());

        self.body += &format!("defaults\n  max_restarts: {}\n", self.rng.usize(1..=2));
        if self.one_in(5) {
            let target = self.pick(&names);
            self.body += &format!("  on_failure: {target}\n");
        }
        if self.is_wild && self.one_in(5) {
            let target = self.pick(&names);
            self.body += &format!("  restart_target: {target}\n");
        }
        self.edges += &format!("  Start -> {}\n", names[0]);
        for at in 0..count {
            let from = self.stage(&names[at], &names);
            self.leave(&from, &names, at);
        }
        if self.one_in(5) {
            self.edges += "  else -> Done\n";
        } else if self.is_wild && self.one_in(3) {
            let target = self.pick(&names);
            self.edges += &format!("  else -> {target}\n");
        }
        crate::workflow(&format!("{}edges\n{}", self.body, self.edges))
    }

    /// Gives the node that the stage is left from.
    fn stage(&mut self, name: &str, names: &[String]) -> String {
        match name {
            "Call" => self.body += "subgraph Call\n  ref: child.dip\n",
            "Fork" => return self.fork(names),
            _ if self.one_in(5) => self.body += &format!("conditional {name}\n  label: x\n"),
            _ => self.worker(name, names),
        }
        name.to_owned()
    }

    fn worker(&mut self, name: &str, names: &[String]) {
        match if self.with_people { self.rng.usize(..6) } else { 0 } {
            0..3 => {
                let file = format!("{}{name}", self.prefix).replace('/', "-");
                self.tools.push(format!("{}{name}", self.prefix));
                let timeout = if name == HANGS { 2 } else { 60 };
                self.body += &format!(
                    "tool {name}\n  timeout: {timeout}s\n  command:\n    echo >> {file}.visits\n    \
                     set -- $(sed -n \"$(wc -l < {file}.visits)p\" {file}.lines)\n    \
                     echo \"$2\"\n    [ $1 != timeout ] || sleep 60\n    [ $1 = success ]\n"
                );
            }
            3 => return self.body += &format!("human {name}\n  mode: yes_no\n"),
            _ => {
                self.body += &format!("agent {name}\n  prompt: x\n  max_retries: 1\n");
                if self.one_in(2) {
                    let target = self.pick(names);
                    self.body += &format!("  goal_gate: true\n  retry_target: {target}\n");
                }
            }
        }
        if self.one_in(5) {
            let target = self.pick(names);
            self.body += &format!("  fallback_target: {target}\n");
        }
    }

    fn fork(&mut self, names: &[String]) -> String {
        let policy = self.pick(&["any", "all"]);
        self.body += &format!("parallel Fork -> B1, B2\n  params:\n    fan_in_policy: {policy}\n");
        self.body += "fan_in Join <- B1, B2\n";
        for branch in ["B1", "B2"] {
            if self.is_wild && branch == "B2" && self.one_in(2) {
                self.body += "parallel B2 -> C1, C2\nfan_in Inner <- C1, C2\n";
                let targets = [names, &["B1", "C1", "C2"].map(String::from)].concat();
                ["C1", "C2"].into_iter().for_each(|inner| self.worker(inner, &targets));
                let (to, guard) = (self.pick(&targets), self.guard());
                self.edges += &format!("  C1 -> {to} when {guard} loop\n  Inner -> Join\n");
                continue;
            }
            self.worker(branch, names);
            if self.one_in(3) {
                let (to, guard) = (self.pick(&[branch, "Done"]), self.guard());
                let mark = if to == branch { " loop" } else { "" };
                self.edges += &format!("  {branch} -> {to} when {guard}{mark}\n");
            }
            self.edges += &format!("  {branch} -> Join\n");
        }
        if self.one_in(4) {
            let guard = self.guard();
            self.edges += &format!("  Join -> B1 when {guard} loop\n");
        }
        "Join".to_owned()
    }

    fn leave(&mut self, from: &str, names: &[String], at: usize) {
        for _ in 0..self.rng.usize(..3) {
            let (to, guard) = (self.rng.usize(..names.len()), self.guard());
            let mark = if to <= at { " loop" } else { "" };
            self.edges += &format!("  {from} -> {} when {guard}{mark}\n", names[to]);
        }
        let guard = if self.one_in(2) { format!(" when {}", self.guard()) } else { String::new() };
        self.edges += &format!("  {from} -> {}{guard}\n", names[at + 1]);
    }

    fn guard(&mut self) -> String {
        let test = |maker: &mut Self| match maker.rng.usize(..6) {
            0..3 => format!("ctx.outcome = {}", maker.pick(&["success", "fail"])),
            choice => {
                let key = if choice == 3 { "node.N1.tool_stdout" } else { "tool_stdout" };
                format!("ctx.{key} {} {}", maker.pick(&["=", "!="]), maker.pick(&TEXTS[..2]))
            }
        };
        let first = test(self);
        if self.one_in(4) {
            format!("{first} {} {}", self.pick(&["and", "or"]), test(self))
        } else {
            first
        }
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    fn pick(&mut self, choices: &[impl ToString]) -> String {
        choices[self.rng.usize(..choices.len())].to_string()
    }
}
