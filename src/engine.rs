//! Languages and tiers, wired together as the cargo features say.

use std::sync::Arc;

use perigord_engine::{Language, host};

use crate::{Cache, Context, ContextBuilder};

/// How an [`Engine`] runs code. Traces go to standard error.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whether to compile hot code. This needs the feature `jit`.
    pub jit: bool,
    /// How many calls or loop iterations make code hot, if not the default.
    pub threshold: Option<u32>,
    /// How many give a function its baseline code. There is none if only `threshold` is set.
    pub baseline_threshold: Option<u32>,
    /// Whether guests wait for each compilation, which makes runs repeatable.
    pub sync: bool,
    /// Where to keep the profiles and machine code of bitcode, and the outlines of scripts, for later contexts and processes.
    pub cache: Option<Cache>,
    /// Whether to trace compilations, inlining, and deoptimisations with their reasons.
    pub trace: bool,
    /// The compiler's pass after which to print its IR.
    pub print_ir: Option<String>,
    /// Whether to write the map through which Linux `perf` names compiled code.
    pub perf_map: bool,
    /// Whether to check the hints that interpreters give, instead of using them.
    pub check_hints: bool,
    /// For tests: the seed that picks guards to fail for no reason.
    pub fail_guards: Option<u64>,
    /// For tests: whether a failed compilation ends the process.
    pub strict: bool,
    /// For tests: whether to collect garbage at every chance.
    pub gc_stress: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            jit: true,
            threshold: None,
            baseline_threshold: None,
            sync: false,
            cache: None,
            trace: false,
            print_ir: None,
            perf_map: false,
            check_hints: false,
            fail_guards: None,
            strict: false,
            gc_stress: false,
        }
    }
}

/// Languages, and the compiler that they share. Clones are the same engine, and any thread can make
/// contexts from one.
#[derive(Clone)]
pub struct Engine {
    pub(crate) inner: host::Engine,
    pub(crate) tiering: Arc<host::Tiering>,
    pub(crate) gc_stress: bool,
}

#[cfg(feature = "jit")]
fn compiler() -> Option<Box<dyn host::Compiler>> {
    Some(Box::new(perigord_jit::Jit::default()))
}

#[cfg(not(feature = "jit"))]
fn compiler() -> Option<Box<dyn host::Compiler>> {
    None
}

impl Engine {
    /// An engine with every language that is built in.
    pub fn new() -> Engine {
        Engine::with_options(Options::default())
    }

    /// Like [`new`](Self::new), with other options.
    pub fn with_options(options: Options) -> Engine {
        let Options { jit, threshold, sync, trace, print_ir, perf_map, check_hints, .. } = options;
        let Options { baseline_threshold, fail_guards, strict, gc_stress, cache, .. } = options;
        let options = host::TieringOptions {
            threshold,
            baseline_threshold,
            sync,
            trace,
            print_ir,
            fail_guards,
            strict,
            perf_map,
            check_hints,
            cache: cache.clone(),
        };
        let tiering = host::Tiering::new(options, (jit || check_hints).then(compiler).flatten());
        let engine =
            Engine { inner: host::Engine::new(tiering.runtime(), cache), tiering, gc_stress };
        #[cfg(feature = "js")]
        let engine = engine.with_unchecked_language(perigord_frontend_js::JavaScript);
        #[cfg(feature = "llvm")]
        let engine = engine.with_unchecked_language(perigord_frontend_llvm::Llvm);
        #[cfg(feature = "simplic")]
        let engine = engine.with_language(perigord_frontend_simplic::SimpliC);
        engine
    }

    /// Adds a language, in place of any that has the same id.
    #[must_use]
    pub fn with_language(self, language: impl perigord_language::Language) -> Engine {
        self.with_unchecked_language(perigord_language::Checked(language))
    }

    /// As [`with_language`](Self::with_language), for one that is written against
    /// [the unchecked API](crate::language::unchecked).
    #[must_use]
    pub fn with_unchecked_language(mut self, language: impl Language) -> Engine {
        self.inner = self.inner.with_language(language);
        self
    }

    /// The ids of its languages.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        self.inner.languages().map(Language::id)
    }

    /// What its compiler has done so far.
    pub fn stats(&self) -> host::Stats {
        self.tiering.stats()
    }

    /// Compiles all the bitcode that its live contexts have run, and writes that to its
    /// [cache](Options::cache). Without this, only hot code is kept.
    pub fn optimize(&self) {
        self.tiering.optimise(false);
    }

    /// A context with the defaults of a [`ContextBuilder`].
    pub fn context(&self) -> Context {
        self.context_builder().build()
    }

    /// Starts to set up a context.
    pub fn context_builder(&self) -> ContextBuilder {
        ContextBuilder::new(self)
    }
}

impl Default for Engine {
    fn default() -> Engine {
        Engine::new()
    }
}
