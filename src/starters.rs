//! The workflows inside the binary: templates to fill in, and built-ins that run as they are.

use dip_syntax::{did_you_mean, nearest, one_of, quoted, summary};

use crate::{Error, Result};

pub struct Starter {
    pub name: &'static str,
    pub text: &'static str,
    /// What its `.test.json` file holds.
    pub tests: Option<&'static str>,
}

pub struct Collection {
    noun: &'static str,
    pub starters: &'static [Starter],
}

macro_rules! template {
    ($name:literal) => {
        Starter {
            name: $name,
            text: include_str!(concat!("starters/templates/", $name, ".dip")),
            tests: None,
        }
    };
}

macro_rules! builtin {
    ($name:literal) => {
        Starter {
            name: $name,
            text: include_str!(concat!("starters/builtin/", $name, ".dip")),
            tests: Some(include_str!(concat!("starters/builtin/", $name, ".test.json"))),
        }
    };
}

pub const TEMPLATES: Collection = Collection {
    noun: "template",
    starters: &[
        template!("minimal"),
        template!("conditional"),
        template!("review-loop"),
        template!("human-gate"),
        template!("parallel"),
        template!("manager-loop"),
    ],
};

pub const BUILTIN: Collection = Collection {
    noun: "built-in workflow",
    starters: &[
        builtin!("ask"),
        builtin!("make-change"),
        builtin!("fix-tests"),
        builtin!("review-change"),
        builtin!("compete"),
        builtin!("build-from-spec"),
    ],
};

/// Teaches a coding agent to write and run workflows.
pub const SKILL: &str = include_str!("starters/SKILL.md");

impl Collection {
    pub fn find(&self, wanted: &str) -> Result<&'static Starter> {
        let found = self.starters.iter().find(|it| it.name == wanted.replace('_', "-"));
        found.ok_or_else(|| {
            let names = || self.starters.iter().map(|it| it.name);
            let hint = nearest(wanted, names())
                .map_or_else(|| format!("; try {}", one_of(names())), did_you_mean);
            Error::UnknownStarter { noun: self.noun, name: quoted(wanted), hint }
        })
    }
}

impl Starter {
    pub fn read(&self) -> summary::Reading {
        summary::read(&dip_syntax::parse(self.text), self.text)
    }
}
