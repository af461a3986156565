//! Stored snapshots still open, and files that are not whole do not.

use std::fs;

use libtest_mimic::Trial;
use perigord::{Captured, Engine, ErrorKind};

use super::{PAUSED, folder, own, resume};
use crate::support::{MODES, program_trials, trials_of};

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        any_damage_is_noticed,
        the_command_names_file_and_cause,
        a_frame_that_does_not_fit_is_refused,
        an_old_program_keeps_its_layout_through_further_pauses,
    ];
    // Beside each is the rest of what its program's native build prints, and then its status.
    // A release that fails here would strand users' snapshots: never make these files anew.
    trials.extend(program_trials("snapshots/stored", "snapshot", |path| {
        let folder = folder(&path.file_name().unwrap().to_string_lossy(), &[]);
        for mode in MODES {
            let outcome = resume(&folder, &[mode, &[path.to_str().unwrap()]].concat());
            let whole = format!("{}{}status {}\n", outcome.stdout, outcome.stderr, outcome.status);
            assert_eq!(whole, fs::read_to_string(path.with_extension("out"))?);
        }
        Ok(())
    }));
    trials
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
    let (whole, folder) = (stored("1-library"), folder("damage", &[]));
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
fn rewritten(whole: &[u8], change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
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
