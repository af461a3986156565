//! The native addresses that a pausable program can come by.
//!
//! It can take those of a few of the C library's variables, so a snapshot says where it holds them.
//! C++ also holds addresses in its library, which a snapshot has by their names.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use perigord_engine::{PausedFrame, snapshot};
use serde::{Deserialize, Serialize};

use super::cxx::{self, Landmarks};
use super::space::{self, Extents};
use crate::native::addresses_around;
use crate::native::libraries::system_symbol;

/// Each variable with its size. A snapshot refers to them by their places here.
const VARIABLES: [(&str, usize); 8] = [
    ("errno", 4),
    ("stdin", 8),
    ("stdout", 8),
    ("stderr", 8),
    ("optarg", 8),
    ("optind", 4),
    ("opterr", 4),
    ("optopt", 4),
];

/// Whether a pausable program may import this variable.
pub(super) fn can_move(name: &str) -> bool {
    // The last only ever turns false in a program that is pinned.
    VARIABLES.iter().any(|it| it.0 == name) || is_cxx_data(name) || name == "__libc_single_threaded"
}

fn is_cxx_data(name: &str) -> bool {
    ["_ZTI", "_ZTVN10__cxxabiv1", "_ZSt7nothrow"].iter().any(|prefix| name.starts_with(prefix))
        || cxx::is_listed(name)
}

fn address_of(name: &str) -> usize {
    match name {
        // SAFETY: it only gives an address.
        "errno" => unsafe { libc::__errno_location() as usize },
        _ => system_symbol(name).expect("the C library has this variable"),
    }
}

#[derive(Clone, Serialize, Deserialize)]
enum Place {
    Memory(usize),
    /// A frame, and one of its values.
    Frame(usize, usize),
    /// One of those, which holds an address in the part of libstdc++ with this name.
    Naming(Box<Place>, String),
}

/// Where a program holds an address in a variable: its index, plus eight times the offset in it.
/// For an address that has a name, the number is the offset.
#[derive(Serialize, Deserialize)]
pub(super) struct Relocations(Vec<(Place, usize)>);

pub(super) struct Pointers {
    variables: [usize; VARIABLES.len()],
    /// What the program must hold no address in.
    forbidden: Vec<(&'static str, Range<usize>)>,
    pub has_cxx_runtime: bool,
    /// Present if libstdc++ is to serve the program.
    pub cxx_library: Option<Landmarks>,
}

impl Pointers {
    /// For a program that imports these names.
    pub fn of(imports: &[&str]) -> Pointers {
        let has_cxx_runtime =
            imports.iter().any(|it| it.starts_with("_Z") || it.starts_with("__gxx"));
        let cxx_library = imports.iter().any(|it| cxx::is_listed(it)).then(Landmarks::find);
        let runtime = has_cxx_runtime.then(|| system_symbol("__cxa_begin_catch")).flatten();
        let mut forbidden =
            Vec::from_iter(runtime.map(|it| ("the C++ library", addresses_around(it))));
        let flag = perigord_native::solitude::flag();
        forbidden.push(("the C library", flag..flag + 1));
        Pointers {
            variables: VARIABLES.map(|it| address_of(it.0)),
            forbidden,
            has_cxx_runtime,
            cxx_library,
        }
    }

    /// What the variables hold.
    pub fn values(&self) -> [u64; VARIABLES.len()] {
        std::array::from_fn(|index| {
            let mut value = 0_u64;
            let (from, to) = (self.variables[index] as *const u8, &raw mut value);
            // SAFETY: the variable has that size, which is no more than a word's.
            unsafe { from.copy_to_nonoverlapping(to.cast(), VARIABLES[index].1) };
            // The host may have left a pointer of its own in `optarg`.
            if VARIABLES[index].1 == 4 || space::contains(value as usize) { value } else { 0 }
        })
    }

    pub fn set_values(&self, values: &[u64; VARIABLES.len()]) {
        for ((&address, (_, size)), value) in self.variables.iter().zip(VARIABLES).zip(values) {
            // SAFETY: as in `values`.
            unsafe {
                (address as *mut u8).copy_from_nonoverlapping((&raw const *value).cast(), size)
            };
        }
    }

    /// Finds the variables' addresses, or refuses the pause for another native one.
    pub fn find(&self, memory: &Extents, frames: &[PausedFrame]) -> io::Result<Relocations> {
        let named = || self.cxx_library.iter().flat_map(Landmarks::ranges);
        let bounds =
            self.forbidden.iter().map(|it| &it.1).chain(named()).flat_map(|it| [it.start, it.end]);
        let bounds = Vec::from_iter(bounds.chain(self.variables)).into_iter();
        let span = bounds.clone().min().unwrap_or(0)..bounds.max().unwrap_or(0) + 8;
        let in_memory = memory.words_in(span).into_iter().map(|(at, it)| (Place::Memory(at), it));
        let in_frames = frames.iter().enumerate().flat_map(|(index, frame)| {
            (0..).zip(&frame.values).map(move |(at, it)| (Place::Frame(index, at), it.1 as usize))
        });
        let (mut found, mut names) = (Vec::new(), HashMap::new());
        let mut name_of = |value: usize| {
            let library =
                self.cxx_library.as_ref().filter(|_| named().any(|it| it.contains(&value)))?;
            names.entry(value).or_insert_with(|| library.name_of(value)).clone()
        };
        for (place, value) in in_memory.chain(in_frames) {
            if let Some((name, offset)) = name_of(value) {
                found.push((Place::Naming(place.into(), name), offset));
                continue;
            } else if let Some((library, _)) =
                self.forbidden.iter().find(|it| it.1.contains(&value))
            {
                return Err(snapshot::refusal(format!(
                    "the program holds a pointer into {library}"
                )));
            }
            found.extend(self.number_of(value).map(|it| (place, it)));
        }
        let tops = self.variables.iter().map(|address| address >> 40).collect();
        let packed = memory.unaligned_words_under(&tops);
        found.extend(packed.filter_map(|(at, it)| Some((Place::Memory(at), self.number_of(it)?))));
        Ok(Relocations(found))
    }

    /// See [`Relocations`].
    fn number_of(&self, address: usize) -> Option<usize> {
        (0..).zip(self.variables).zip(VARIABLES).find_map(|((index, start), (_, size))| {
            let offset = address.checked_sub(start).filter(|&it| it < size)?;
            Some(index + VARIABLES.len() * offset)
        })
    }

    /// This process's address for each place, or the name of one that it lacks.
    pub fn resolve(&self, places: &Relocations) -> Result<Vec<usize>, String> {
        let mut starts = HashMap::new();
        let address = |(place, number): &(Place, usize)| match place {
            Place::Naming(_, name) => {
                let start = starts
                    .entry(name.clone())
                    .or_insert_with(|| self.cxx_library.as_ref()?.address_of(name));
                Ok(start.ok_or_else(|| format!("this system's libstdc++ lacks `{name}`"))? + number)
            }
            _ => Ok(self.variables[number % VARIABLES.len()] + number / VARIABLES.len()),
        };
        places.0.iter().map(address).collect()
    }
}

impl Relocations {
    /// Writes these addresses in their places, and zeroes past the last.
    ///
    /// # Safety
    /// The places are in the memory of a program that is not running, and in its frames.
    pub unsafe fn write(&self, addresses: &[usize], frames: &mut [PausedFrame]) {
        for (index, (place, _)) in self.0.iter().enumerate() {
            let address = addresses.get(index).copied().unwrap_or(0);
            let place = if let Place::Naming(inner, _) = place { inner } else { place };
            match *place {
                // SAFETY: the caller's promise.
                Place::Memory(at) => unsafe { (at as *mut usize).write_unaligned(address) },
                Place::Frame(frame, index) => frames[frame].values[index].1 = address as u64,
                Place::Naming(..) => unreachable!("a place has one name"),
            }
        }
    }
}
