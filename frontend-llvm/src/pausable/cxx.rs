//! libstdc++, for a pausable program.
//!
//! The library's own code runs, but it allocates from the program's heap and opens the program's
//! kind of file. So its objects lie in the program's memory, and hold only addresses that have names.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::CString;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use super::library::{Native, address, native};
use super::space::HEAP;
use super::{clocks, heap, streams};
use crate::native::address::Address;
use crate::native::libraries::{self, Library, system_symbol};
use crate::native::{addresses_around, personality};

const NAMES: &str = include_str!("cxx.txt");

fn symbol(name: &str) -> Option<usize> {
    Library::open("libstdc++.so.6".as_ref()).ok()?.own_symbol(&CString::new(name).ok()?)
}

/// Whether it is one of the library's names that a program may use once it is [served](serve).
pub(super) fn is_listed(name: &str) -> bool {
    let mut starts =
        NAMES.lines().filter(|it| !it.starts_with('#')).flat_map(str::split_whitespace);
    name.starts_with("_Z")
        && starts.any(|it| name.starts_with(it))
        && !name.starts_with("_ZTVN10__cxxabiv1")
        && symbol(name).is_some()
}

/// What the library calls that has state.
const REBOUND: [&str; 16] = [
    "_ZdlPv",
    "_ZdaPv",
    "_ZdlPvm",
    "_ZdaPvm",
    "_Znwm",
    "_Znam",
    "_ZnwmRKSt9nothrow_t",
    "_ZnamRKSt9nothrow_t",
    "fopen",
    "fopen64",
    "fdopen",
    "fclose",
    "fileno",
    "fread",
    "read",
    "clock_gettime",
];
/// How many of them free memory.
const DELETES: usize = 4;

/// The system's and the program's function of each of those names.
static TARGETS: OnceLock<[[usize; 2]; REBOUND.len()]> = OnceLock::new();

thread_local! {
    /// Other threads of an embedding program go on using the library as it is.
    static IS_SERVED: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C-unwind" fn dispatch<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> usize {
    let is_programs = if INDEX < DELETES { HEAP.contains(&a) } else { IS_SERVED.get() };
    let target =
        TARGETS.get().expect("they are found before any is bound")[INDEX][usize::from(is_programs)];
    // SAFETY: both are the function that the library means to call.
    unsafe { std::mem::transmute::<usize, Native>(target)(a, b, c, d, 0, 0) }
}

/// Has the library work for the program on this thread, until it is [released](release).
pub(super) fn serve() -> io::Result<()> {
    let own = |name| [heap::find, streams::find, clocks::find].iter().find_map(|find| find(name));
    let both = |name| [system_symbol(name), own(name)].map(|it| it.expect("both have it"));
    TARGETS.get_or_init(|| REBOUND.map(both));
    let replacement = |name: &str| {
        macro_rules! all {
            ($($index:literal)*) => { [$(address!(dispatch::<$index>)),*] };
        }
        let all: [_; REBOUND.len()] = all!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        Some(all[REBOUND.iter().position(|&it| it == name)?])
    };
    // SAFETY: each dispatcher stands for the function of its name. The facet is one of the classic locale,
    // and fills a table on first use, which a program may already have seen to be filled.
    unsafe {
        libraries::interpose_in("libstdc++", replacement)?;
        native!("_ZNKSt5ctypeIcE13_M_widen_initEv")(classic_ctype().0, 0, 0, 0, 0, 0);
    }
    IS_SERVED.set(true);
    Ok(())
}

pub(super) fn release() {
    IS_SERVED.set(false);
}

fn classic_locale() -> Address {
    // SAFETY: it takes nothing.
    Address(unsafe { native!("_ZNSt6locale7classicEv")(0, 0, 0, 0, 0, 0) })
}

fn classic_ctype() -> Address {
    // SAFETY: it takes a locale.
    Address(unsafe {
        native!("_ZSt9use_facetISt5ctypeIcEERKT_RKSt6locale")(classic_locale().0, 0, 0, 0, 0, 0)
    })
}

/// The classes with a virtual base, each with the length of its table of virtual tables.
const STREAM_CLASSES: [(&str, usize); 7] = [
    ("Sd", 7),
    ("St14basic_ifstreamIcSt11char_traitsIcEE", 4),
    ("St14basic_ofstreamIcSt11char_traitsIcEE", 4),
    ("St13basic_fstreamIcSt11char_traitsIcEE", 10),
    ("NSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEEE", 4),
    ("NSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEEE", 4),
    ("NSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEEE", 10),
];

/// The library's memory, and the names under which a snapshot holds addresses in it.
pub(super) struct Landmarks {
    pub addresses: Range<usize>,
    /// What the library does not export.
    hidden: Vec<(String, Range<usize>)>,
}

impl Landmarks {
    pub fn find() -> Landmarks {
        let (locale, ctype) = (classic_locale(), classic_ctype());
        let span = |start: Address, bytes| start.0..start.0 + bytes;
        // The layouts are part of the library's ABI. A locale's facets follow its count of owners.
        let (shared, classes) = (locale.pointer(), (ctype + 48).pointer().offset(-256));
        let (facets, count) = ((shared + 8).pointer(), (shared + 16).word());
        let mut hidden = vec![
            ("classic locale".into(), span(locale, 8)),
            ("classic locale's contents".into(), span(shared, 40)),
            ("classes of characters".into(), span(classes, 768)),
        ];
        for facet in
            (0..count).map(|index| (facets + 8 * index).pointer()).filter(|it| !it.is_null())
        {
            // SAFETY: a class's type information comes just before its virtual functions.
            let name = unsafe { personality::type_name(facet.pointer().offset(-8).word()) };
            // Inline code reaches into the tables of this one.
            hidden.push((
                format!("facet {}", name.to_string_lossy()),
                span(facet, if facet == ctype { 576 } else { 1 }),
            ));
        }
        // A stream's constructors and destructors use tables of their own, which stay behind in its memory.
        for (class, count) in STREAM_CLASSES {
            let Some(tables) = symbol(&format!("_ZTT{class}")).map(Address) else { continue };
            let table = |index: usize| {
                (
                    format!("table {index} of {class}"),
                    span((tables + 8 * index).pointer().offset(-24), 40),
                )
            };
            hidden.extend((0..count).map(table));
        }
        Landmarks { addresses: addresses_around(locale.0), hidden }
    }

    /// The ranges that hold all that has a name.
    pub fn ranges(&self) -> impl Iterator<Item = &Range<usize>> {
        self.hidden.iter().map(|it| &it.1).chain([&self.addresses])
    }

    /// The name of what an address lies in, and its offset there.
    pub fn name_of(&self, address: usize) -> Option<(String, usize)> {
        let hidden = self.hidden.iter().find(|it| it.1.contains(&address));
        let exported =
            || libraries::symbol_at(address).filter(|it| self.address_of(&it.0) == Some(it.1));
        let (name, start) = hidden.map(|it| (it.0.clone(), it.1.start)).or_else(exported)?;
        Some((name, address - start))
    }

    pub fn address_of(&self, name: &str) -> Option<usize> {
        self.hidden.iter().find(|it| it.0 == name).map(|it| it.1.start).or_else(|| symbol(name))
    }
}
