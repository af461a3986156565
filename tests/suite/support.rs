//! Runs programs and compares what they did.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use libtest_mimic::{Failed, Trial};

/// The root of the repository.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Whether the tests are built for x86-64, rather than aarch64.
pub const IS_X86: bool = cfg!(target_arch = "x86_64");

/// The ways to run a program, which must all give the same result.
pub const MODES: [&[&str]; 4] = [&["--interp"], &["--jit"], EAGER, FAILING_GUARDS];
/// Compiles nearly everything, and at the same moment in every run.
pub const EAGER: &[&str] = &["--jit-threshold", "2", "--jit-sync"];
const FAILING_GUARDS: &[&str] = &["--jit-threshold", "2", "--jit-sync", "--fail-guards", "1"];

/// Those for bitcode. A mode with the cache comes twice, so that it runs what it has kept.
pub const BITCODE_MODES: [&[&str]; 8] = [
    &["--interp"],
    &["--jit"],
    BASELINE_MODES[0],
    EAGER,
    CACHED_FAILING_GUARDS,
    CACHED_FAILING_GUARDS,
    CACHED,
    CACHED,
];
const CACHED: &[&str] = &["--cache", "--jit-sync"];
const CACHED_FAILING_GUARDS: &[&str] =
    &["--cache", "--jit-threshold", "2", "--jit-sync", "--fail-guards", "1"];

/// Those that show the baseline tier.
pub const BASELINE_MODES: [&[&str]; 2] = [
    &["--baseline-threshold", "1"],
    &["--baseline-threshold", "2", "--jit-threshold", "9", "--jit-sync"],
];

/// A program that takes longer than this hangs.
/// aarch64 is tested under an emulator.
const PATIENCE: Duration = Duration::from_secs(if IS_X86 { 120 } else { 900 });

const STRESS_SEED: u64 = 7;

/// Whether every guest is to run with constant collection and failing guards.
pub fn is_stressed() -> bool {
    std::env::var_os("PERIGORD_STRESS").is_some()
}

/// `perigord run` with these arguments, in which a failed compilation ends the process.
pub fn perigord(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    subcommand("run", args)
}

/// As [`perigord`], for `run` or `resume`.
pub fn subcommand(name: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_perigord"));
    command.args([name, "--jit-strict"]);
    if is_stressed() {
        command.args(["--gc-stress", "--fail-guards", &STRESS_SEED.to_string()]);
    }
    command.args(args).stdin(Stdio::null());
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

/// What a process did.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The exit status, or minus the signal that ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs a command to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Outcome {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let run = RUNS.fetch_add(1, Ordering::Relaxed);
        let folder = scratch(&format!("run-{}-{run}", std::process::id()));
        command.stdout(File::create(folder.join("out")).unwrap());
        command.stderr(File::create(folder.join("err")).unwrap());
        let mut child = command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {command:?}: {error}; tools/test installs what the tests need")
        });
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait().unwrap() {
                break status;
            }
            if start.elapsed() > PATIENCE {
                child.kill().unwrap();
            }
            std::thread::sleep((start.elapsed() / 16).max(Duration::from_millis(1)));
        };
        let read = |name| String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap()).into();
        let status = status.code().unwrap_or_else(|| -status.signal().unwrap());
        let outcome = Outcome { status, stdout: read("out"), stderr: read("err") };
        fs::remove_dir_all(&folder).unwrap();
        outcome
    }

    /// Asserts that the process succeeded.
    #[track_caller]
    pub fn succeeded(self) -> Outcome {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the status, and that standard error holds each of the `words`.
    #[track_caller]
    pub fn says(self, status: i32, words: &[&str]) -> Outcome {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in:\n{}", self.stderr);
        }
        self
    }
}

/// Checks that `perigord run` with these arguments gives the expected output and status in every
/// mode.
pub fn agree_in_all_modes(
    expected: &Outcome,
    args: impl IntoIterator<Item = impl AsRef<OsStr>> + Clone,
) -> Result<(), Failed> {
    agree_in_all_modes_with(expected, |command| command.args(args.clone()))
}

/// Like [`agree_in_all_modes`], for a command that needs input or an environment as well.
pub fn agree_in_all_modes_with(
    expected: &Outcome,
    finish: impl Fn(&mut Command) -> &mut Command,
) -> Result<(), Failed> {
    agree_in(&MODES, expected, finish)
}

/// Like [`agree_in_all_modes`], for a program that is bitcode.
pub fn bitcode_agrees(
    expected: &Outcome,
    args: impl IntoIterator<Item = impl AsRef<OsStr>> + Clone,
) -> Result<(), Failed> {
    agree_in(&BITCODE_MODES, expected, |command| command.args(args.clone()))
}

/// Like [`agree_in_all_modes_with`], for these modes.
pub fn agree_in(
    modes: &[&[&str]],
    expected: &Outcome,
    finish: impl Fn(&mut Command) -> &mut Command,
) -> Result<(), Failed> {
    for &mode in modes {
        let mut command = perigord(mode);
        let actual = Outcome::of(finish(&mut command));
        if (actual.status, &actual.stdout) != (expected.status, &expected.stdout) {
            let lines = |outcome: &Outcome| outcome.stdout.split('\n').map(str::to_owned).collect();
            let (wanted, got): (Vec<_>, Vec<_>) = (lines(expected), lines(&actual));
            let at = wanted.iter().zip(&got).take_while(|(wanted, got)| wanted == got).count();
            return Err(format!(
                "{command:?}\nexpected status {}, line {}: {:?}\n     got status {}, line {1}: {:?}\n{}",
                expected.status,
                at + 1,
                wanted.get(at),
                actual.status,
                got.get(at),
                actual.stderr,
            )
            .into());
        }
    }
    Ok(())
}

/// The files of `tests/programs/FOLDER` that have this extension, in order.
pub fn programs(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join("tests/programs").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    paths
}

/// A trial named `FOLDER::STEM` for each of the [`programs`].
pub fn program_trials(
    folder: &str,
    extension: &str,
    test: fn(&Path) -> Result<(), Failed>,
) -> Vec<Trial> {
    let trial = |path: PathBuf| {
        let name = format!("{folder}::{}", path.file_stem().unwrap().display());
        Trial::test(name, move || test(&path))
    };
    programs(folder, extension).into_iter().map(trial).collect()
}

/// An empty folder for one test.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("suite").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A file of this name, which no other test uses, alone in a folder.
pub fn file(name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch(&format!("file-{name}")).join(name);
    fs::write(&path, content).unwrap();
    path
}

/// A trial for each of these functions, which fail by panicking.
macro_rules! trials_of {
    ($($test:ident),* $(,)?) => {
        vec![$({
            let module = module_path!().trim_start_matches("suite::");
            libtest_mimic::Trial::test(format!("{module}::{}", stringify!($test)), || {
                $test();
                Ok(())
            })
        }),*]
    };
}
pub(crate) use trials_of;

/// An engine in this process.
pub fn engine() -> perigord::Engine {
    if is_stressed() { eager_engine() } else { perigord::Engine::new() }
}

/// An engine in this process that runs as [`EAGER`] does.
pub fn eager_engine() -> perigord::Engine {
    let mut options = perigord::Options::default();
    (options.gc_stress, options.fail_guards) =
        (is_stressed(), is_stressed().then_some(STRESS_SEED));
    (options.threshold, options.sync, options.strict) = (Some(2), true, true);
    perigord::Engine::with_options(options)
}
