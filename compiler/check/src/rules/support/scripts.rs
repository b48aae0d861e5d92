//! Commands, parsed once however many rules read them and however often the file changes.

use dip_policy::shell::{self, Script, SyntaxError};

use crate::db::{Db, File};
use crate::{Document, Passage};

impl<'db> Document<'db> {
    pub(crate) fn script(&self, command: &Passage) -> &'db Result<Script, SyntaxError> {
        script(self.db, self.file, command.text.to_owned())
    }
}

#[salsa::tracked(no_eq)]
fn script(_db: &dyn Db, _file: File, text: String) -> Result<Script, SyntaxError> {
    shell::parse(&text)
}
