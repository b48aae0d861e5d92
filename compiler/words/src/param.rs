//! How a table of params is declared and read.

use crate::Backend;

/// A row of a table, for lint, editors and the reference.
#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub doc: &'static str,
    /// As it would be written. Empty if the param is unset, zero or false.
    pub default: &'static str,
    /// Completes "must be".
    pub takes: fn() -> String,
    /// The values to offer.
    pub words: &'static [&'static str],
    /// The backends that heed it; empty if all do.
    pub backends: &'static [Backend],
}

impl Param {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.alias)
    }

    pub fn is_heeded_by(&self, backend: Backend) -> bool {
        self.backends.is_empty() || self.backends.contains(&backend)
    }
}

pub fn find(table: &'static [Param], name: &str) -> Option<&'static Param> {
    table.iter().find(|param| param.names().any(|known| known == name))
}

/// The struct that [`params!`](crate::params) declares, with a typed field for each row.
pub trait Params: Default {
    const TABLE: &'static [Param];

    /// Reads one param. A blank value, or a name that is not in the table, changes nothing.
    fn set(&mut self, name: &str, value: &str) -> Result<(), BadParam>;

    /// The params that do not have their default.
    fn changed(&self) -> Vec<&'static Param>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` must be {expected}, not `{}`", value.escape_debug())]
pub struct BadParam {
    pub name: String,
    pub value: String,
    pub expected: String,
}

/// Declares a table of params, and the struct that holds their values. A row is
///
/// ```text
/// /// The description.
/// name | alias: FieldType = READER, default "text", on Backend | Backend, unless other_param;
/// ```
///
/// where `READER` is a [`Type`](crate::value::Type). The alias and all after the reader are optional.
#[macro_export]
macro_rules! params {
    ($(#[$meta:meta])* $table:ident { $(
        $(#[doc = $doc:literal])+
        $name:ident $(| $alias:ident)?: $field:ty = $reader:expr
            $(, default $default:literal)? $(, on $($backend:ident)|+)? $(, unless $other:ident)?;
    )+ }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub struct $table {
            $($(#[doc = $doc])+ pub $name: $field,)+
        }

        impl Default for $table {
            fn default() -> Self {
                Self { $($name: $reader.initial(concat!($($default)?)),)+ }
            }
        }

        impl $crate::Params for $table {
            const TABLE: &[$crate::Param] = &[$($crate::Param {
                name: stringify!($name),
                alias: [$(Some(stringify!($alias)),)? None][0],
                doc: concat!($($doc),+).trim_ascii(),
                default: concat!($($default)?),
                takes: $reader.takes,
                words: $reader.words,
                backends: &[$($($crate::Backend::$backend),+)?],
            }),+];

            fn set(&mut self, name: &str, value: &str) -> Result<(), $crate::BadParam> {
                let value = value.trim();
                let bad = |expected| $crate::BadParam { name: name.into(), value: value.into(), expected };
                match name {
                    _ if value.is_empty() => {}
                    $(stringify!($name) $(| stringify!($alias))? => {
                        $(if self.$other != Self::default().$other {
                            return Err(bad(format!("left out beside `{}`", stringify!($other))));
                        })?
                        self.$name = ($reader.read)(value).ok_or_else(|| bad(($reader.takes)()))?.into();
                    })+
                    _ => {}
                }
                Ok(())
            }

            fn changed(&self) -> Vec<&'static $crate::Param> {
                let default = Self::default();
                let rows = Self::TABLE.iter().zip([$(self.$name != default.$name),+]);
                rows.filter_map(|(param, differs)| differs.then_some(param)).collect()
            }
        }
    };
}
