//! What linked and running code needs from the bindings for scripts, which install these hooks.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use perigord_engine::{Thread, Unwind};

use crate::image::Image;
use crate::native::address::Address;

type Outcome<T> = Result<T, Unwind>;
/// Takes a call's cells, and gives its result's.
pub(crate) type ApiFunction = Box<dyn Fn(&Thread, &[u64]) -> Outcome<u64> + Send + Sync>;

pub(crate) struct Hooks {
    /// Whether a symbol is a function of the polyglot API.
    pub is_api: fn(&str) -> bool,
    /// The function of that API with this name; without one, a call of the first argument.
    pub api: fn(Option<&str>, ApiCall) -> ApiFunction,
    /// Where some bytes behind a handle can be read, given whether they are loaded as one pointer.
    pub read: fn(&Thread, &'static Image, Address, usize, bool) -> Outcome<Address>,
    /// Where some bytes for a handle are to be put, before `write` is given that place.
    pub room: fn(&Thread, &Image, Address, usize) -> Outcome<Address>,
    pub write: fn(&Thread, &'static Image, Address, usize, Address) -> Outcome<()>,
    /// Keeps the value of a handle that leaves the guest's frames. Any other word is ignored.
    pub keep: fn(&Thread, Address),
    /// Throws a native exception as an error that a script or host can catch.
    pub throw: fn(&Thread, Address) -> Unwind,
    /// What stands for an imported function, where it may be given memory that scripts own.
    pub deallocator: fn(&str) -> Option<usize>,
}

static HOOKS: OnceLock<&Hooks> = OnceLock::new();

pub(crate) fn install(hooks: &'static Hooks) {
    HOOKS.get_or_init(|| hooks);
}

pub(crate) fn hooks() -> &'static Hooks {
    HOOKS.get().expect("they are installed before anything is loaded")
}

/// The types at one call of the API.
pub(crate) struct ApiCall {
    pub image: &'static Image,
    pub parameters: Vec<Passed>,
    pub result: Option<Passed>,
}

#[derive(Clone, Copy)]
pub(crate) enum Passed {
    Pointer,
    Integer { bits: u8 },
    Float,
    Double,
}

/// The jump out of all guest frames of a thread that cannot go on without a script's answer.
pub(crate) struct Abandonment;

/// Whether a pointer stands for a script's value: bit 62 is set and bit 63 clear, as in no address.
pub(crate) fn is_handle(pointer: Address) -> bool {
    pointer.0 >> 62 == 1
}

/// Whether any code that uses the API has been lowered.
static IS_API_USED: AtomicBool = AtomicBool::new(false);

pub(crate) fn note_api_use() {
    if !IS_API_USED.swap(true, Ordering::Relaxed) {
        perigord_native::shortcut::forbid();
    }
}

/// Keeps the handles among what a guest function gives to native code.
#[inline(always)]
pub(super) fn keep_results(thread: &Thread, results: &[u64]) {
    if IS_API_USED.load(Ordering::Relaxed) {
        let words = results.iter().map(|&cell| Address(cell as usize));
        words.filter(|&word| is_handle(word)).for_each(|handle| (hooks().keep)(thread, handle));
    }
}
