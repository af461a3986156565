//! The functions that a portable program cannot call as they are.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{LazyLock, Mutex};

use perigord_engine::keeping_errno;
use perigord_engine::raw::Signature;
use perigord_engine::raw::abi::{Convention, Kind, Parameter, Part, VaList, classify};

use super::arguments::Arguments;
use super::formats::{self, Family};
use crate::basics::locked;
use crate::native::address::Address;
use crate::native::libraries::system_symbol;
use crate::native::stubs::{self, Leave};
use crate::native::{Region, call, signatures};
use crate::processor::{FLOAT_EXCEPTIONS, LONG_DOUBLE_IS_QUAD, ROUNDING_MODES};
use crate::runtime::process::set_errno;
use crate::runtime::stateless::is_stateless;

/// Portable bitcode's numbers for what `processor` lists.
const PORTABLE_ROUNDING: [u32; 4] = [0xc00, 0, 0x800, 0x400];
const PORTABLE_EXCEPTIONS: [u32; 5] = [0x01, 0x04, 0x08, 0x10, 0x20];
const PORTABLE_OPEN_FLAGS: [u32; 4] = [0o40000, 0o100000, 0o200000, 0o400000];
const OPEN_FLAGS: [u32; 4] =
    [libc::O_DIRECT as u32, 0, libc::O_DIRECTORY as u32, libc::O_NOFOLLOW as u32];

type Adapter = Box<dyn Fn(&[u64]) -> u64 + Send + Sync>;

/// What a portable program is to call for a name, given what another would call.
pub(crate) fn adapt(name: &str, found: Option<usize>) -> Option<usize> {
    static MADE: Mutex<BTreeMap<(String, usize), usize>> = Mutex::new(BTreeMap::new());
    let has_long_double = |stem: &&str| is_stateless(stem) && is_stateless(&format!("{stem}f"));
    let stem = if name == "strtold" {
        Some("strto")
    } else {
        name.strip_suffix('l').filter(has_long_double)
    };
    if let Some(stem) = stem.filter(|_| !LONG_DOUBLE_IS_QUAD) {
        return system_symbol(&format!("{stem}f128"));
    }
    let (target, mut made) = (found?, locked(&MADE));
    let key = (name.to_owned(), target);
    if !made.contains_key(&key) {
        let Some((signature, adapter)) = adapter(name, target) else { return found };
        made.insert(key.clone(), address_of(signature, adapter)?);
    }
    Some(made[&key])
}

fn address_of(signature: &'static Signature, adapter: Adapter) -> Option<usize> {
    /// More than there are names to adapt, with both of their targets.
    const MOST: usize = 256;
    static STUBS: LazyLock<Option<Region>> = LazyLock::new(|| Region::reserve(0, MOST, None).ok());
    static USED: Mutex<std::ops::Range<usize>> = Mutex::new(0..MOST);
    unsafe fn run(adapter: usize, arguments: &[u64], results: &mut [u64]) -> Leave {
        // SAFETY: the payload is an adapter, which is never freed.
        results[0] = unsafe { (*(adapter as *const Adapter))(arguments) };
        Leave::Return
    }
    let place = STUBS.as_ref()?.stub(locked(&USED).next()?);
    // SAFETY: the place is this stub's for good, and the payload is what `run` expects.
    Some(unsafe {
        stubs::write_closure(place, Box::into_raw(Box::new(adapter)) as usize, signature, run)
    })
}

/// Calls a function of up to four words.
fn call_words(target: usize, arguments: &[u64]) -> u64 {
    let [a, b, c, d] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    // SAFETY: each adapter passes what its target takes, and the guest vouches for the values.
    unsafe {
        std::mem::transmute::<usize, unsafe extern "C-unwind" fn(u64, ...) -> u64>(target)(
            a, b, c, d,
        )
    }
}

/// Gives each of the flags in `from` as the one at its place in `to`.
fn translated(flags: u64, from: &[u32], to: &[u32]) -> u64 {
    from.iter().zip(to).filter(|it| flags as u32 & it.0 != 0).map(|it| u64::from(*it.1)).sum()
}

fn renumbered(number: u64, from: [u32; 4], to: [u32; 4]) -> u64 {
    from.iter().position(|&it| it == number as u32).map_or(u64::MAX, |at| to[at].into())
}

fn adapter(name: &str, target: usize) -> Option<(&'static Signature, Adapter)> {
    if let Some(family) = Family::of(name) {
        return formatted(family);
    }
    let own = move |arguments: &[u64]| call_words(target, arguments);
    let exceptions =
        move |it: &[u64]| own(&[translated(it[0], &PORTABLE_EXCEPTIONS, &FLOAT_EXCEPTIONS)]);
    let adapter: Adapter = match name.trim_end_matches("64") {
        "open" => Box::new(move |it| {
            let alike = it[1] & !u64::from(PORTABLE_OPEN_FLAGS.iter().sum::<u32>());
            own(&[it[0], alike | translated(it[1], &PORTABLE_OPEN_FLAGS, &OPEN_FLAGS), it[2]])
        }),
        "stat" | "lstat" | "fstat" => Box::new(move |it| {
            // SAFETY: zeroes are a valid `stat`.
            let mut status: libc::stat = unsafe { std::mem::zeroed() };
            let result = own(&[it[0], &raw mut status as u64]);
            if result as c_int == 0 {
                write_status(&status, Address(it[1] as usize));
            }
            result
        }),
        "localeconv" => Box::new(move |_| {
            // Ten strings come first. A `char` that says nothing is the greatest.
            let conventions = own(&[]);
            let chars = (80..94).map(|at| Address(conventions as usize + at));
            chars.for_each(|it| it.write(1, it.read(1).min(127)));
            conventions
        }),
        "fegetround" => Box::new(move |_| renumbered(own(&[]), ROUNDING_MODES, PORTABLE_ROUNDING)),
        "fesetround" => {
            Box::new(move |it| own(&[renumbered(it[0], PORTABLE_ROUNDING, ROUNDING_MODES)]))
        }
        "feclearexcept" | "feraiseexcept" => Box::new(exceptions),
        "fetestexcept" => {
            Box::new(move |it| translated(exceptions(it), &FLOAT_EXCEPTIONS, &PORTABLE_EXCEPTIONS))
        }
        _ => return None,
    };
    Some((Signature::c(&[Kind::I64; 3], Some(Kind::I64)), adapter))
}

// Some of the casts do nothing on one processor.
#[allow(clippy::unnecessary_cast)]
fn write_status(it: &libc::stat, to: Address) {
    let owner = u64::from(it.st_uid) << 32 | u64::from(it.st_mode);
    let first = [it.st_dev, it.st_ino, it.st_nlink as u64, owner, it.st_gid.into(), it.st_rdev];
    let sizes = [it.st_size, it.st_blksize as i64, it.st_blocks];
    let times = [
        it.st_atime,
        it.st_atime_nsec,
        it.st_mtime,
        it.st_mtime_nsec,
        it.st_ctime,
        it.st_ctime_nsec,
    ];
    let words =
        first.into_iter().chain(sizes.into_iter().chain(times).chain([0; 3]).map(|it| it as u64));
    (0..).step_by(8).zip(words).for_each(|(at, word)| (to + at).write(8, word));
}

fn formatted(family: Family) -> Option<(&'static Signature, Adapter)> {
    let (target, named) = (system_symbol(&family.listed)?, family.format + 1);
    let signature = match family.takes_list {
        true => Signature::c(&vec![Kind::I64; named + 1], Some(Kind::I32)),
        false => signatures::variadic(Convention::Portable, named),
    };
    let adapter = move |cells: &[u64]| {
        let arguments = match cells[named..] {
            [registers, stack] => Arguments::of(VaList::after_words(
                Convention::Portable,
                named as u64,
                registers,
                stack,
            )),
            _ => Arguments::at(Address(cells[named] as usize)),
        };
        let format = Address(cells[family.format] as usize).terminated();
        if family.scans && formats::scans_long_double(format) {
            eprintln!("perigord: portable bitcode cannot make {}", formats::UNSCANNABLE);
            std::process::abort()
        }
        let rewritten = keeping_errno(|| match family.scans {
            true => Some(([format, b"\0"].concat(), formats::scanned(format, arguments))),
            false => formats::printed(format, arguments, &quad_as_text),
        });
        let Some((format, words)) = rewritten else {
            set_errno(libc::EOVERFLOW);
            return u64::MAX;
        };
        let mut list = VaList::in_memory(words.as_ptr() as u64);
        let mut cells: [u64; 4] = std::array::from_fn(|at| cells.get(at).copied().unwrap_or(0));
        (cells[family.format], cells[named]) = (format.as_ptr() as u64, &raw mut list as u64);
        call_words(target, &cells)
    };
    Some((signature, Box::new(adapter)))
}

fn quad_as_text(format: &str, bits: u128) -> String {
    static STRFROM: LazyLock<(usize, &Signature)> = LazyLock::new(|| {
        let word = Parameter::Value(Part::Scalar(Kind::I64));
        let params = [word, word, word, Parameter::Value(Part::V128)];
        let signature = classify(Convention::C, &params, &[Part::Scalar(Kind::I32)], false);
        system_symbol("strfromf128").zip(signature).expect("the C library has it")
    });
    let (format, mut text, mut length) = (format!("{format}\0"), vec![0_u8; 64], [0]);
    loop {
        let arguments = [
            text.as_mut_ptr() as u64,
            text.len() as u64,
            format.as_ptr() as u64,
            bits as u64,
            (bits >> 64) as u64,
        ];
        // SAFETY: these are its arguments, and it never unwinds.
        _ = unsafe { call(STRFROM.0, STRFROM.1, &arguments, &mut length) };
        let length = (length[0] as c_int).max(0) as usize;
        if length < text.len() {
            return String::from_utf8_lossy(&text[..length]).into();
        }
        text.resize(length + 1, 0);
    }
}
