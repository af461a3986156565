//! The native addresses that a pausable program can come by.
//!
//! It can take those of a few of the C library's variables, so a snapshot says where it holds them.
//! C++ also reaches its runtime's type information, which must not be held at a pause.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

use perigord_engine::{PausedFrame, snapshot};
use serde::{Deserialize, Serialize};

use super::space::{self, Extents};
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
}

fn address_of(name: &str) -> usize {
    match name {
        // SAFETY: it only gives an address.
        "errno" => unsafe { libc::__errno_location() as usize },
        _ => system_symbol(name).expect("the C library has this variable"),
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Place {
    Memory(usize),
    /// A frame, and one of its values.
    Frame(usize, usize),
}

/// Where a program holds an address in a variable: its index, plus eight times the offset in it.
#[derive(Serialize, Deserialize)]
pub(super) struct Relocations(Vec<(Place, usize)>);

pub(super) struct Pointers {
    variables: [usize; VARIABLES.len()],
    /// What the program must hold no address in.
    forbidden: Vec<(&'static str, Range<usize>)>,
    pub has_cxx_runtime: bool,
}

impl Pointers {
    /// For a program that imports these names.
    pub fn of(imports: &[&str]) -> Pointers {
        let has_cxx_runtime =
            imports.iter().any(|it| it.starts_with("_Z") || it.starts_with("__gxx"));
        let maps = has_cxx_runtime.then(|| std::fs::read_to_string("/proc/self/maps").ok());
        let range = |line: &str| {
            let mut bounds = line.split(['-', ' ']).map(|it| usize::from_str_radix(it, 16).ok());
            Some(("the C++ library", bounds.next()??..bounds.next()??))
        };
        let lines = maps.iter().flatten().flat_map(|maps| maps.lines());
        let mut forbidden: Vec<_> =
            lines.filter(|it| it.contains("c++")).filter_map(range).collect();
        let flag = system_symbol("__libc_single_threaded");
        forbidden.extend(flag.map(|flag| ("the C library", flag..flag + 1)));
        Pointers { variables: VARIABLES.map(|it| address_of(it.0)), forbidden, has_cxx_runtime }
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
        let bounds = self.forbidden.iter().flat_map(|it| [it.1.start, it.1.end]);
        let bounds = bounds.chain(self.variables);
        let span = bounds.clone().min().unwrap_or(0)..bounds.max().unwrap_or(0) + 8;
        let in_memory = memory.words_in(span).into_iter().map(|(at, it)| (Place::Memory(at), it));
        let in_frames = frames.iter().enumerate().flat_map(|(index, frame)| {
            (0..).zip(&frame.values).map(move |(at, it)| (Place::Frame(index, at), it.1 as usize))
        });
        let mut found = Vec::new();
        for (place, value) in in_memory.chain(in_frames) {
            if let Some((library, _)) = self.forbidden.iter().find(|it| it.1.contains(&value)) {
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

    /// Writes this process's addresses in their places, or else zeroes.
    ///
    /// # Safety
    /// The places are in the memory of a program that is not running, and in its frames.
    pub unsafe fn relocate(
        &self,
        places: &Relocations,
        frames: &mut [PausedFrame],
        is_erasing: bool,
    ) {
        for &(place, number) in &places.0 {
            let (variable, offset) = (number % VARIABLES.len(), number / VARIABLES.len());
            let address = if is_erasing { 0 } else { self.variables[variable] + offset };
            match place {
                // SAFETY: the caller's promise.
                Place::Memory(at) => unsafe { (at as *mut usize).write_unaligned(address) },
                Place::Frame(frame, index) => frames[frame].values[index].1 = address as u64,
            }
        }
    }
}
