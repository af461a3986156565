//! A syntax tree with its scopes. Nothing in it belongs to a context, so those of one thread share it.

use super::scope::{Scope, ScopeKind};
use super::{Problem, SCOPE_BYTES, StandIns};
use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// The parser recurses without a limit, so it gets this much stack for each byte of source.
const STACK_PER_BYTE: usize = 4096;
/// What a thread keeps for the contexts to come.
const MOST_SHARED: usize = 1024;
const MOST_SHARED_BYTES: usize = 32 << 20;

thread_local! {
    /// The most recently used is last. The syntax tree has cells, so it cannot go to another thread.
    static SHARED: RefCell<Vec<(ScopeKind, Rc<Parsed>)>> = const { RefCell::new(Vec::new()) };
}

/// Every `'static` reference into its tree lives only as long as it does.
pub(crate) struct Parsed {
    pub program: &'static Program<'static>,
    pub scopes: FxHashMap<(u32, ScopeKind), Rc<Scope>>,
    /// Whether any of its functions reads its own `caller`.
    pub reads_caller: bool,
    arena: Box<Allocator>,
}

impl Parsed {
    /// Parses the parts of a text as a program of this kind. A direct `eval` has the scope of its caller.
    pub fn new(
        text: [&str; 4],
        goal: (ScopeKind, Option<Rc<Scope>>),
        stand_ins: StandIns,
    ) -> Result<Parsed, Problem> {
        let arena = Box::new(Allocator::default());
        #[allow(unsafe_code)]
        // SAFETY: the box goes into the result, and whatever refers into the arena keeps that.
        let allocator: &'static Allocator = unsafe { &*std::ptr::from_ref(&*arena) };
        let whole = allocator.alloc_concat_strs_array(text);
        let stack = (whole.len() * STACK_PER_BYTE + (256 << 10)).min(4 << 30);
        let (program, scopes) = perigord_engine::with_stack_of(stack, || {
            super::parse(allocator, whole, goal, stand_ins)
        })?;
        let reads_caller = scopes.values().any(|scope| scope.reads_caller.get());
        Ok(Parsed { program, scopes, reads_caller, arena })
    }

    /// As [`new`](Self::new), unless this thread has lately parsed the same.
    pub fn shared(text: [&str; 4], kind: ScopeKind) -> Result<Rc<Parsed>, Problem> {
        let take = |shared: &RefCell<Vec<(ScopeKind, Rc<Parsed>)>>| {
            let mut shared = shared.borrow_mut();
            let index = shared.iter().rposition(|it| it.0 == kind && it.1.is_of(text))?;
            Some(shared.remove(index).1)
        };
        let parsed = match SHARED.try_with(take) {
            Ok(Some(known)) => known,
            _ => Rc::new(Parsed::new(text, (kind, None), StandIns::default())?),
        };
        _ = SHARED.try_with(|shared| {
            let (mut shared, mut bytes) = (shared.borrow_mut(), 0);
            shared.extend((parsed.bytes() <= MOST_SHARED_BYTES).then(|| (kind, parsed.clone())));
            let fits =
                |it: &&(_, Rc<Parsed>)| (bytes += it.1.bytes(), bytes <= MOST_SHARED_BYTES).1;
            let old = shared.len() - shared.iter().rev().take(MOST_SHARED).take_while(fits).count();
            shared.drain(..old);
        });
        Ok(parsed)
    }

    fn is_of(&self, text: [&str; 4]) -> bool {
        let whole = self.program.source_text;
        whole.len() == text.iter().map(|part| part.len()).sum::<usize>()
            && text.iter().try_fold(whole, |rest, part| rest.strip_prefix(part)).is_some()
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.arena.capacity() + self.scopes.len() * SCOPE_BYTES
    }
}
