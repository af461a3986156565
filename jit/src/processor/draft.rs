//! Cranelift's output with what the lowering knows of it, and what a processor makes of that.

use cranelift_codegen::{Final, MachSrcLoc};

/// The low bits of a source location index the origins. The others are for a mark of the processor's own.
pub(crate) const ORIGIN_BITS: u32 = 26;

/// What a stretch of machine code was made from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Origin {
    /// An index into the graph's places.
    pub place: u32,
    /// Expected runs for each entry into the code.
    pub frequency: f32,
    /// Whether it belongs out of line.
    pub is_cold: bool,
    pub role: Role,
}

/// What instructions do not show of themselves.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// Its instructions on vectors stand for the same on wide ones.
    Wide,
    /// A call with this many arguments in general registers, and in those of floats.
    Call(u8, u8),
    /// One of a guest's function, with this many arguments.
    GuestCall(u8),
    /// A call that takes no arguments and preserves every register.
    Poll,
}

pub(crate) struct Draft<'a> {
    pub bytes: &'a [u8],
    /// In order.
    pub locations: &'a [MachSrcLoc<Final>],
    pub origins: &'a [Origin],
    /// The offset of each hole for an address, in order, and the index of its symbol.
    pub relocations: Vec<(u32, u32)>,
    /// Whether it always returns, and calls nothing that needs the thread.
    #[cfg_attr(target_arch = "aarch64", expect(dead_code))]
    pub calls_only_leaves: bool,
}

#[derive(Default)]
pub(crate) struct Finished {
    pub bytes: Vec<u8>,
    pub relocations: Vec<(u32, u32)>,
    /// The offsets of the words to which the code's own address is still to be added.
    pub own_addresses: Vec<u32>,
    /// Where each stretch starts, with its index into the graph's places.
    pub places: Vec<(u32, u32)>,
    /// The instructions as text, if that was asked for and they are no longer Cranelift's.
    pub text: Option<String>,
}
