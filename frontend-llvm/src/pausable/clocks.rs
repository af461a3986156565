//! Clocks that do not go back when a program moves, and sleep that a request to pause cannot cut short.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::library::address;
use crate::runtime::pins;
use crate::runtime::signals::is_any_handled;

const BILLION: i64 = 1_000_000_000;
/// Those that count from the start of a process or a machine.
const CLOCKS: [libc::clockid_t; 6] = [
    libc::CLOCK_MONOTONIC,
    libc::CLOCK_PROCESS_CPUTIME_ID,
    libc::CLOCK_THREAD_CPUTIME_ID,
    libc::CLOCK_MONOTONIC_RAW,
    libc::CLOCK_MONOTONIC_COARSE,
    libc::CLOCK_BOOTTIME,
];

/// Nanoseconds, for each of those.
pub(super) type Readings = [i64; CLOCKS.len()];

static OFFSETS: [AtomicI64; CLOCKS.len()] = [const { AtomicI64::new(0) }; CLOCKS.len()];

fn system_time(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills the structure.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * BILLION + time.tv_nsec
}

fn reading(index: usize) -> i64 {
    system_time(CLOCKS[index]) + OFFSETS[index].load(Relaxed)
}

pub(super) fn saved() -> Readings {
    std::array::from_fn(reading)
}

pub(super) fn restore(readings: Readings) {
    for ((offset, clock), reading) in OFFSETS.iter().zip(CLOCKS).zip(readings) {
        offset.store((reading - system_time(clock)).max(0), Relaxed);
    }
}

unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        let Some(now) = CLOCKS.iter().position(|&it| it == clock).map(reading) else {
            return libc::clock_gettime(clock, time);
        };
        *time = libc::timespec { tv_sec: now / BILLION, tv_nsec: now % BILLION };
        0
    }
}

extern "C" fn clock() -> i64 {
    reading(1) / 1000
}

unsafe extern "C-unwind" fn nanosleep(time: &libc::timespec, rest: *mut libc::timespec) -> c_int {
    let mut left = *time;
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        let errno = *libc::__errno_location();
        while super::library::native!("nanosleep")(
            &raw const left as _,
            &raw mut left as _,
            0,
            0,
            0,
            0,
        ) as c_int
            != 0
        {
            if *libc::__errno_location() != libc::EINTR {
                return -1;
            } else if is_any_handled() || pins::is_pinned() {
                rest.as_mut().into_iter().for_each(|rest| *rest = left);
                return -1;
            }
            crate::runtime::process::set_errno(errno);
        }
    }
    0
}

extern "C-unwind" fn usleep(microseconds: u32) -> c_int {
    let time = i64::from(microseconds) * 1000;
    let time = libc::timespec { tv_sec: time / BILLION, tv_nsec: time % BILLION };
    // SAFETY: null asks for no remainder.
    unsafe { nanosleep(&time, std::ptr::null_mut()) }
}

extern "C-unwind" fn sleep(seconds: u32) -> u32 {
    let mut rest = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both are live.
    unsafe { nanosleep(&libc::timespec { tv_sec: seconds.into(), tv_nsec: 0 }, &mut rest) };
    rest.tv_sec as u32
}

pub(super) fn find(name: &str) -> Option<usize> {
    Some(match name {
        "clock" => address!(clock),
        "clock_gettime" => address!(clock_gettime),
        "nanosleep" => address!(nanosleep),
        "usleep" => address!(usleep),
        "sleep" => address!(sleep),
        _ => return None,
    })
}
