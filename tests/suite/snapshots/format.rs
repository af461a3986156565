//! Stored snapshots still open, and files that are not whole do not.

use std::cell::Cell;
use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use perigord::{Captured, Engine, ErrorKind};

use super::files::shell;
use super::{PAUSED, add_up, built, folder, natively, own, resume, run, run_with};
use crate::support::{IS_X86, MODES, program_trials, trials_of};

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        any_damage_is_noticed,
        the_command_names_file_and_cause,
        a_frame_that_does_not_fit_is_refused,
        frames_in_other_forms_are_refitted,
        a_value_that_was_not_saved_is_computed,
        an_old_snapshot_says_that_it_reads_another_pipe,
    ];
    if IS_X86 {
        trials.extend(trials_of![an_old_program_keeps_its_layout_through_further_pauses]);
    }
    // Beside each is the rest of what its program's native build or node prints, and then its status.
    // A release that fails here would strand users' snapshots: never make these files anew.
    trials.extend(program_trials("snapshots/stored", "snapshot", |path| {
        let folder = folder(&path.file_name().unwrap().to_string_lossy(), &[]);
        if is_foreign(&path.file_stem().unwrap().to_string_lossy()) {
            resume(&folder, &[path.to_str().unwrap()]).says(1, &["built for another architecture"]);
            return Ok(());
        }
        for mode in MODES {
            let outcome = resume(&folder, &[mode, &[path.to_str().unwrap()]].concat());
            let whole = format!("{}{}status {}\n", outcome.stdout, outcome.stderr, outcome.status);
            assert_eq!(whole, fs::read_to_string(path.with_extension("out"))?);
        }
        Ok(())
    }));
    trials
}

/// Whether a stored snapshot is of bitcode for x86-64 alone, and this is aarch64.
fn is_foreign(name: &str) -> bool {
    !IS_X86 && (name == "2-streams" || name.starts_with("1-") && name != "1-simplic")
}

fn stored(name: &str) -> Vec<u8> {
    fs::read(own("stored").join(name).with_extension("snapshot")).unwrap()
}

/// Its aligned function lies elsewhere than it would in a new run.
fn an_old_program_keeps_its_layout_through_further_pauses() {
    let folder = folder("old layout", &[]);
    fs::write(folder.join("saved"), stored("1-held-c-O0")).unwrap();
    let again = ["--snapshot", "saved", "--pause-after-polls", "200", "saved"];
    let mut parts = vec![resume(&folder, &again).says(PAUSED, &[])];
    while parts.last().unwrap().status == PAUSED {
        parts.push(resume(&folder, &again));
    }
    let (printed, last) =
        (String::from_iter(parts.iter().map(|it| &*it.stdout)), parts.last().unwrap());
    let expected = fs::read_to_string(own("stored/1-held-c-O0.out")).unwrap();
    assert_eq!(format!("{printed}status {}\n", last.status), expected);
}

fn any_damage_is_noticed() {
    let (whole, output) = (stored("1-simplic"), Captured::default());
    let context = Engine::new().context_builder().stdin(&b""[..]).stdout(output.clone()).build();
    for at in 1..whole.len() {
        let cut = context.resume(&whole[..at]).unwrap_err();
        assert!(cut.message().contains("cut off"), "{at}: {cut}");
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        let error = context.resume(&changed[..]).unwrap_err();
        let cause =
            ["not a snapshot", "version", "damaged"][usize::from(at >= 8) + usize::from(at >= 12)];
        assert!(
            error.kind() == ErrorKind::Load && (at == 8 || error.message().contains(cause)),
            "{at}: {error}"
        );
    }
    assert_eq!(output.take(), "");
    assert_eq!(context.resume(&whole[..]).unwrap(), 5);
}

fn the_command_names_file_and_cause() {
    let (whole, folder) = (stored("2-portable-from-aarch64"), folder("damage", &[]));
    let with = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (&whole[..whole.len() - 1], "it is cut off"),
        (&with(whole.len() - 9, !whole[whole.len() - 9]), "it is damaged"),
        (&with(19, 0x7f), "it is damaged"),
        (&with(8, 3), "its format is version 3, and this release reads up to 2"),
        (b"int main() {}", "it is not a snapshot"),
        (b"", "it is empty"),
    ] {
        fs::write(folder.join("bad é"), bytes).unwrap();
        let outcome =
            resume(&folder, &["bad é"]).says(1, &[&format!("cannot resume bad é: {cause}")]);
        assert_eq!(outcome.stdout, "");
    }
    resume(&folder, &["absent"]).says(1, &["cannot read absent"]);
}

/// Takes a snapshot apart and puts it together, as the manual describes the format.
pub fn rewritten(whole: &[u8], change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let step = |sum: u32, _| (sum >> 1) ^ ((sum & 1) * 0xedb8_8320);
    let (mut rest, mut out, mut sum) = (&whole[12..], Vec::new(), !0);
    let mut put = |bytes: &[u8], is_checked: bool| {
        sum = bytes.iter().fold(sum, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), step));
        out.extend(bytes);
        out.extend((!sum).to_le_bytes().iter().filter(|_| is_checked));
    };
    put(&whole[..12], false);
    while let Some((length, after)) = rest.split_first_chunk() {
        let (part, after) = after[4..].split_at(u64::from_le_bytes(*length) as usize);
        let part = change(part);
        put(&(part.len() as u64).to_le_bytes(), true);
        put(&part, true);
        rest = &after[4..];
    }
    out
}

/// Moving the text leaves the frames at positions that it no longer has.
fn a_frame_that_does_not_fit_is_refused() {
    let whole = stored("1-simplic");
    assert_eq!(rewritten(&whole, <[u8]>::to_vec), whole);
    let moved = rewritten(&whole, |part| {
        [if part.starts_with(b"int ") { &b" "[..] } else { &[] }, part].concat()
    });
    let context = Engine::new().context_builder().stdin(&b""[..]).build();
    let error = context.resume(&moved[..]).unwrap_err();
    assert!(error.message().contains("a frame of `main` does not fit"), "{error}");
}

/// The names and bits of a frame's values.
type Values = Vec<(u64, u64)>;

/// Writes `changed`: the snapshot `saved` of one module, as a release with another lowering would
/// have written it. Its frames have other sums of their layouts, and other values.
fn save_as_another_release(folder: &Path, change: impl Fn(Values) -> Values) {
    const FRAMES: usize = 5;
    let index = Cell::new(0);
    let changed = rewritten(&fs::read(folder.join("saved")).unwrap(), |part| {
        if index.replace(index.get() + 1) != FRAMES {
            return part.to_vec();
        }
        // The record is nothing but numbers, of seven bits to a byte.
        let decode = |it: &[u8]| it.iter().rfold(0, |sum, it| sum << 7 | u64::from(it & 127));
        let mut numbers = part.split_inclusive(|&it| it < 128).map(decode);
        let mut next = || numbers.next().unwrap();
        let mut out = vec![next()];
        for _ in 0..out[0] {
            let (function, layout, point) = (next(), next(), next());
            out.extend([function, layout ^ 1, point]);
            out.extend((point != 0).then(&mut next));
            let mut values = change((0..next()).map(|_| (next(), next())).collect());
            values.sort();
            out.push(values.len() as u64);
            out.extend(values.into_iter().flat_map(<[u64; 2]>::from));
        }
        let encode = |number: u64| {
            let rests = std::iter::successors(Some(number), |it| (*it > 127).then_some(it >> 7));
            rests.map(|it| it as u8 & 127 | u8::from(it > 127) << 7)
        };
        out.into_iter().flat_map(encode).collect()
    });
    fs::write(folder.join("changed"), changed).unwrap();
}

/// That release has cut every `alloca` into bytes, and held vectors of bytes as words.
fn frames_in_other_forms_are_refitted() {
    let kinds = Cell::new(0);
    let recut = |values: Values| {
        let mut bytes = std::collections::BTreeMap::new();
        let lanes = |index: u64| {
            values.iter().filter(move |it| it.0 & !0x3fff8 == index | 1).map(|it| it.1)
        };
        for &(name, bits) in &values {
            let (kind, index, part) = (name & 7, name & !0x3ffff, name >> 3 & 0x7fff);
            let each = (0..).zip(bits.to_le_bytes().map(u64::from));
            match kind {
                3 => bytes.extend(each.map(|(at, byte)| (name + (at << 3), byte))),
                1 if lanes(index).count() == 16 && lanes(index).all(|it| it < 256) => {
                    *bytes.entry(index | (part / 8) << 3 | 5).or_default() |= bits << (part % 8 * 8)
                }
                _ => bytes.extend([(name, bits)]),
            }
        }
        bytes.keys().for_each(|name| kinds.set(kinds.get() | 1 << (name & 7)));
        Values::from_iter(bytes)
    };
    for level in ["-O0", "-O2"] {
        let folder = folder(&format!("refitted{level}"), &[]);
        let compile = format!("clang-19 {level} -w -c -emit-llvm @ -o guest.bc");
        run_with(&folder, &compile, &own("held.c"));
        run_with(&folder, "clang-19 -Xclang -disable-llvm-passes guest.bc -o native", &folder);
        let (expected, first) = (natively(&folder, &[]), run(&folder, 60, &["guest.bc"]));
        save_as_another_release(&folder, recut);
        for mode in MODES {
            add_up(&[first.clone(), resume(&folder, &[mode, &["changed"]].concat())], &expected);
        }
    }
    assert!(kinds.get() & 1 << 3 != 0 && kinds.get() & 3 << 5 != 0, "{:b}", kinds.get());
}

/// That release has folded `derived`. Without `given`, the frame is refused.
fn a_value_that_was_not_saved_is_computed() {
    let source = r#"#include <stdio.h>
        volatile int seed = 1001;
        __attribute__((noinline)) void work(int n) { while (n--) seed++; }
        int main(void) {
            int given = seed, derived = given * 3;
            work(derived);
            printf("%d %d %d\n", given, derived, seed);
        }"#;
    let folder = built("folded", source);
    let (expected, first) = (natively(&folder, &[]), run(&folder, 20, &["guest.bc"]));
    let without = |bits: u64| {
        let dropped = Cell::new(0);
        save_as_another_release(&folder, |mut values| {
            dropped.set(dropped.get() + values.extract_if(.., |it| it.1 == bits).count());
            values
        });
        assert!(dropped.get() > 0);
        resume(&folder, &["changed"])
    };
    add_up(&[first, without(3003)], &expected);
    without(1001).says(1, &["a frame of `main` does not fit"]);
}

fn an_old_snapshot_says_that_it_reads_another_pipe() {
    let folder = folder("old pipe", &[]);
    for name in ["1-simplic", "1-frames-O2"].into_iter().filter(|it| !is_foreign(it)) {
        fs::write(folder.join("saved"), stored(name)).unwrap();
        let warned = shell(&folder, r#"true | "$0" resume saved"#);
        let meant = shell(&folder, r#"true | "$0" resume --new-stdin saved"#);
        let expected = fs::read_to_string(own("stored").join(name).with_extension("out")).unwrap();
        assert_eq!(format!("{}{}status {}\n", meant.stdout, meant.stderr, meant.status), expected);
        assert_eq!(
            warned.says(meant.status, &["too old to say", "--new-stdin"]).stdout,
            meant.stdout
        );
    }
}
