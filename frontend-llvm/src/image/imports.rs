//! The names under which code that is kept between runs finds what lies outside its image.

use std::fmt;

use perigord_bitcode::GlobalId;

pub(crate) enum Import<'a> {
    /// What a global of the unit with this index is bound to.
    Global(usize, GlobalId),
    /// A function of the system's libraries.
    System(&'a str),
    /// The thunk for a Swift method, by whether that can throw.
    Thunk(bool),
    /// A function of Swift's runtime.
    Swift(&'a str),
    /// The flag that says whether the process has one thread.
    Solitude,
    /// A function that is made of [instructions](crate::runtime::instructions), by its name there.
    Instructions(&'a str),
}

impl Import<'_> {
    pub fn parse(text: &str) -> Option<Import<'_>> {
        Some(match text.split_once(' ')? {
            ("global", ids) => {
                let (unit, id) = ids.split_once('.')?;
                Import::Global(unit.parse().ok()?, GlobalId(id.parse().ok()?))
            }
            ("system", name) => Import::System(name),
            ("swift", name) => Import::Swift(name),
            ("flag", "solitude") => Import::Solitude,
            ("thunk", throws) => Import::Thunk(throws.parse().ok()?),
            ("instructions", name) => Import::Instructions(name),
            _ => return None,
        })
    }
}

impl fmt::Display for Import<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Import::Global(unit, id) => write!(f, "global {unit}.{}", id.0),
            Import::System(name) => write!(f, "system {name}"),
            Import::Swift(name) => write!(f, "swift {name}"),
            Import::Solitude => f.write_str("flag solitude"),
            Import::Thunk(throws) => write!(f, "thunk {throws}"),
            Import::Instructions(name) => write!(f, "instructions {name}"),
        }
    }
}
