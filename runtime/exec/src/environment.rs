//! The variables that a command is given.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;

use dip_policy::is_withheld;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    /// This process's own.
    pub fn inherited() -> Self {
        std::env::vars_os().collect()
    }

    pub fn with(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    pub fn without(mut self, unwanted: impl Fn(&str) -> bool) -> Self {
        self.0.retain(|name, _| !unwanted(&name.to_string_lossy()));
        self
    }

    /// Drops the variables that commands do not inherit, but for those that `DIP_PASS_ENV` names. A `1` names all.
    pub fn without_secrets(self) -> Self {
        let passed = self.setting("PASS_ENV").unwrap_or_default().to_owned();
        let is_passed = |name: &str| passed == "1" || passed.split(',').any(|it| it.trim() == name);
        self.without(|name| is_withheld(name) && !is_passed(name))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str()
    }

    /// The value of `DIP_<name>`, else of `TRACKER_<name>`.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.get(&format!("DIP_{name}")).or_else(|| self.get(&format!("TRACKER_{name}")))
    }

    pub fn is_on(&self, setting: &str) -> bool {
        self.setting(setting) == Some("1")
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let mut environment = Self::default();
        environment.extend(variables);
        environment
    }
}

impl<N: Into<OsString>, V: Into<OsString>> Extend<(N, V)> for Environment {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, variables: I) {
        self.0.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    }
}

/// Names only, since values may be keys.
impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
