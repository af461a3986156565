//! A syntax tree with its scopes. Nothing in it belongs to a context, so those of one thread share it.

use super::analysis::{self, Scopes};
use super::scope::{Scope, ScopeKind};
use super::{Outline, Problem, SCOPE_BYTES, StandIns, early_errors, with_stack_for};
use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, Function, FunctionBody, Program, Statement};
use oxc_ast_visit::VisitMut;
use oxc_span::{SourceType, Span};
use perigord_engine::Env;
use perigord_engine::cache::{digest, digest_for_this_build};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// A shorter source is parsed as fast as its outline is found.
const SHORTEST_OUTLINED: usize = 16 << 10;
/// What a thread keeps for the contexts to come. A shorter source is soon parsed, and often made for one use.
const SHORTEST_SHARED: usize = 2 << 10;
const MOST_SHARED_BYTES: usize = 32 << 20;

thread_local! {
    /// The most recently used is last. The syntax tree has cells, so it cannot go to another thread.
    static SHARED: RefCell<Vec<(ScopeKind, Rc<Parsed>)>> = const { RefCell::new(Vec::new()) };
}

/// Every `'static` reference into its tree lives only as long as it does.
pub(crate) struct Parsed {
    pub program: &'static Program<'static>,
    pub text: &'static str,
    /// Whether any of its functions reads its own `caller`.
    pub reads_caller: bool,
    scopes: RefCell<Scopes>,
    /// Empty if it has been parsed whole.
    outline: Outline,
    /// The bodies that have been parsed in place of their stubs, by their starts.
    bodies: RefCell<FxHashMap<u32, &'static FunctionBody<'static>>>,
    arena: Arena,
}

#[derive(Default)]
struct Arena(Box<Allocator>);

impl Arena {
    #[allow(unsafe_code)]
    fn allocator(&self) -> &'static Allocator {
        // SAFETY: it goes into a `Parsed`, and whatever refers into the arena keeps that.
        unsafe { &*std::ptr::from_ref(&*self.0) }
    }
}

/// How much of a text is parsed at first.
enum Extent<'a> {
    /// All of it, and its outline goes here if that is wanted.
    Whole(StandIns, Option<&'a mut Outline>),
    Outlined(Outline),
}

/// An outline as a snapshot has it. Only the build that made it takes it, and only for the same text.
pub(crate) struct Hint {
    pub seal: u128,
    pub outline: Vec<u8>,
}

impl Hint {
    fn seal(text: [&str; 4], kind: ScopeKind, outline: &[u8]) -> u128 {
        digest_for_this_build((digest(Joined(text)), kind, outline))
    }

    fn open(&self, text: [&str; 4], kind: ScopeKind) -> Option<Outline> {
        (self.seal == Hint::seal(text, kind, &self.outline))
            .then(|| Outline::decode(&self.outline))?
    }
}

/// Hashes as one text, however it is cut.
struct Joined<'a>([&'a str; 4]);

impl Hash for Joined<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|part| hasher.write(part.as_bytes()));
    }
}

impl Parsed {
    /// Parses the parts of a text as a program of this kind. A direct `eval` has the scope of its caller.
    pub fn new(
        text: [&str; 4],
        goal: (ScopeKind, Option<Rc<Scope>>),
        stand_ins: StandIns,
    ) -> Result<Parsed, Problem> {
        Parsed::to_extent(text, goal, Extent::Whole(stand_ins, None))
    }

    fn to_extent(
        text: [&str; 4],
        (kind, caller): (ScopeKind, Option<Rc<Scope>>),
        extent: Extent,
    ) -> Result<Parsed, Problem> {
        let (arena, is_module) = (Arena::default(), kind == ScopeKind::Module);
        let (allocator, is_direct_eval) = (arena.allocator(), caller.is_some());
        let text = allocator.alloc_concat_strs_array(text);
        let source_type = if is_module { SourceType::mjs() } else { SourceType::script() };
        let parse = |text| super::parse(allocator, text, source_type, is_direct_eval);
        let root = |program: &Program| {
            Rc::new(Scope::new(caller, kind, is_module || program.has_use_strict_directive()))
        };
        let (program, scopes, outline) = with_stack_for(text, || match extent {
            Extent::Whole(stand_ins, outline) => {
                let program = &*parse(text)?;
                let root = root(program);
                let scopes = analysis::analyse(allocator, program, &root, outline)?;
                // The analysis has limited the depth of this walk.
                early_errors::check(program, root.strict, stand_ins)?;
                Ok((program, scopes, Outline::default()))
            }
            Extent::Outlined(outline) => {
                let mut skeleton =
                    outline.skeleton(text, Span::new(0, text.len() as u32), ("", ""));
                let program = parse(allocator.alloc_str(&skeleton.text))?;
                skeleton.visit_program(program);
                let scopes = analysis::analyse(allocator, program, &root(program), None)?;
                Ok::<_, Problem>((&*program, scopes, outline))
            }
        })?;
        let reads_caller = scopes.values().any(|scope| scope.reads_caller.get());
        let (scopes, bodies) = (RefCell::new(scopes), RefCell::default());
        Ok(Parsed { program, text, reads_caller, scopes, outline, bodies, arena })
    }

    /// As [`new`](Self::new), with the outline that an earlier run has left, or else leaving one.
    fn outlined(text: [&str; 4], kind: ScopeKind, env: &Env) -> Result<Parsed, Problem> {
        let key = digest((text, kind));
        if let Some(outline) = env.recall(key).and_then(|bytes| Outline::decode(&bytes)) {
            return Parsed::to_extent(text, (kind, None), Extent::Outlined(outline));
        }
        let mut outline = Outline::default();
        Parsed::to_extent(
            text,
            (kind, None),
            Extent::Whole(StandIns::default(), Some(&mut outline)),
        )
        .inspect(|_| env.remember(key, &outline.encode()))
    }

    /// As [`new`](Self::new), for a whole file: by a snapshot's hint, or with an environment by the cache
    /// between runs.
    pub fn of_file(
        text: [&str; 4],
        kind: ScopeKind,
        env: Option<&Env>,
        hint: Option<&Hint>,
    ) -> Result<Parsed, Problem> {
        let is_long = text.iter().map(|part| part.len()).sum::<usize>() >= SHORTEST_OUTLINED;
        match (hint.and_then(|it| it.open(text, kind)), env) {
            (Some(outline), _) => Parsed::to_extent(text, (kind, None), Extent::Outlined(outline)),
            (_, Some(env)) if is_long && env.has_cache() => Parsed::outlined(text, kind, env),
            _ => Parsed::new(text, (kind, None), StandIns::default()),
        }
    }

    /// What lets a restored context parse only the functions that it runs, if that is worth having.
    pub fn hint(&self, kind: ScopeKind) -> Option<Hint> {
        let (text, mut made) = ([self.text, "", "", ""], Outline::default());
        if self.text.len() < SHORTEST_OUTLINED {
            return None;
        } else if self.outline.bytes() == 0 {
            let extent = Extent::Whole(StandIns::default(), Some(&mut made));
            Parsed::to_extent(text, (kind, None), extent).ok()?;
        }
        let outline = if self.outline.bytes() == 0 { &made } else { &self.outline }.encode();
        Some(Hint { seal: Hint::seal(text, kind, &outline), outline })
    }

    /// As [`of_file`](Self::of_file), unless this thread has lately parsed the same.
    pub fn shared(
        text: [&str; 4],
        kind: ScopeKind,
        env: Option<&Env>,
        hint: Option<&Hint>,
    ) -> Result<Rc<Parsed>, Problem> {
        let length: usize = text.iter().map(|part| part.len()).sum();
        if length < SHORTEST_SHARED {
            return Parsed::new(text, (kind, None), StandIns::default()).map(Rc::new);
        }
        let take = |shared: &RefCell<Vec<(ScopeKind, Rc<Parsed>)>>| {
            let mut shared = shared.borrow_mut();
            let index = shared.iter().rposition(|it| it.0 == kind && it.1.is_of(text))?;
            Some(shared.remove(index).1)
        };
        let parsed = match SHARED.try_with(take) {
            Ok(Some(known)) => known,
            _ => Rc::new(Parsed::of_file(text, kind, env, hint)?),
        };
        _ = SHARED.try_with(|shared| {
            let (mut shared, mut bytes) = (shared.borrow_mut(), 0);
            shared.extend((parsed.bytes() <= MOST_SHARED_BYTES).then(|| (kind, parsed.clone())));
            let fits =
                |it: &&(_, Rc<Parsed>)| (bytes += it.1.bytes(), bytes <= MOST_SHARED_BYTES).1;
            let old = shared.len() - shared.iter().rev().take_while(fits).count();
            shared.drain(..old);
        });
        Ok(parsed)
    }

    fn is_of(&self, text: [&str; 4]) -> bool {
        let whole = self.text;
        whole.len() == text.iter().map(|part| part.len()).sum::<usize>()
            && text.iter().try_fold(whole, |rest, part| rest.strip_prefix(part)).is_some()
    }

    pub fn scope(&self, start: u32, kind: ScopeKind) -> Option<Rc<Scope>> {
        self.scopes.borrow().get(&(start, kind)).cloned()
    }

    /// A function's real body. Its scope is complete only after this.
    pub fn body(
        &self,
        function: &'static Function<'static>,
        scope: &Rc<Scope>,
    ) -> Option<&'static FunctionBody<'static>> {
        let stub = function.body.as_deref()?;
        if !self.outline.has_stub_for(stub.span) {
            return Some(stub);
        }
        let known = self.bodies.borrow().get(&stub.span.start).copied();
        known.or_else(|| {
            let (body, scopes) =
                self.parse_body(function, stub.span, scope).expect("it has been checked before");
            self.scopes.borrow_mut().extend(scopes);
            self.bodies.borrow_mut().insert(stub.span.start, body);
            Some(body)
        })
    }

    fn parse_body(
        &self,
        function: &Function<'static>,
        span: Span,
        scope: &Rc<Scope>,
    ) -> Result<(&'static FunctionBody<'static>, Scopes), Problem> {
        const HEADS: [&str; 4] =
            ["(function()", "(function*()", "(async function()", "(async function*()"];
        let head = HEADS[2 * usize::from(function.r#async) + usize::from(function.generator)];
        let (mut skeleton, allocator) =
            (self.outline.skeleton(self.text, span, (head, ")")), self.arena.allocator());
        let text = allocator.alloc_str(&skeleton.text);
        with_stack_for(text, || {
            let program = super::parse(allocator, text, self.program.source_type, false)?;
            skeleton.visit_program(program);
            let program: &'static Program = program;
            let [Statement::ExpressionStatement(statement)] = &program.body[..] else {
                unreachable!("it is one expression")
            };
            let Expression::FunctionExpression(whole) = statement.expression.without_parentheses()
            else {
                unreachable!("it is a function")
            };
            let body = whole.body.as_deref().expect("it has a body");
            Ok((body, analysis::complete(allocator, function, body, scope)?))
        })
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.arena.0.capacity() + self.scopes.borrow().len() * SCOPE_BYTES + self.outline.bytes()
    }
}
