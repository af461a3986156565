//! Deoptimisation: makes the interpreter's frames from the raw values that compiled code has left in
//! the transfer cells and in its frame, and runs them.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use perigord_ast::Thread;
use perigord_ast::tier::{self, Pair, evaluate, shared};
use perigord_engine::Catalogue;
use perigord_engine::host::{Effort, Unit};
use perigord_interp::{Program, SuspendedFrame, resume};
use serde::{Deserialize, Serialize};

use crate::graph::{Deopt, Reason, Source, Sunk};

/// Where a raw value is when its guard has failed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Place {
    /// From this transfer cell on.
    Transferred(u16),
    /// At this offset among the spilled values.
    Spilled(u32),
}

pub(crate) struct Recipe {
    pub deopt: Deopt,
    pub sources: Arc<[Source]>,
    pub places: Arc<[Place]>,
    /// How often specialised code has taken it.
    pub taken: AtomicU32,
}

/// One compilation's deopts.
pub(crate) struct Deopts {
    pub unit: Arc<Unit>,
    pub recipes: OnceLock<Vec<Recipe>>,
    /// For restored code, what makes the recipes when one is first needed.
    pub decode: Option<Box<dyn Fn() -> Vec<Recipe> + Send + Sync>>,
    /// When guards are made to fail for a test, how many may still pass.
    pub until_failure: AtomicI64,
    /// The calls and iterations that provisional code has left.
    pub until_hot: AtomicI64,
}

impl Deopts {
    /// `seed` varies the guards that are made to fail.
    pub fn new(unit: &Arc<Unit>, seed: usize) -> Box<Deopts> {
        let seed = unit.options().fail_guards.unwrap_or(0).wrapping_add(seed as u64);
        let count = if let Effort::Provisional { count, .. } = unit.effort() { count } else { 0 };
        Box::new(Deopts {
            unit: unit.clone(),
            recipes: OnceLock::new(),
            decode: None,
            until_failure: next_countdown(seed).into(),
            until_hot: i64::from(count).into(),
        })
    }

    /// Restored code has run without the trees that it now leaves for.
    fn recipe(&self, index: usize) -> &Recipe {
        let Some(decode) = &self.decode else {
            return &self.recipes.get().expect("they are set before the code runs")[index];
        };
        let recipe = &tier::keeping_errno(|| self.recipes.get_or_init(decode))[index];
        for frame in recipe.deopt.frames.iter().chain([&recipe.deopt.origin]) {
            Catalogue::program_of_restored(&frame.function);
        }
        recipe
    }
}

/// How many guards are to pass before one is made to fail: mostly few, sometimes thousands.
fn next_countdown(seed: u64) -> i64 {
    let random = (seed ^ (seed >> 31)).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let random = (random ^ (random >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 16;
    1 + ((random >> 8) % (2 << (random % 14))) as i64
}

impl fmt::Display for Deopt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.reason {
            Reason::Guard(reason) => reason,
            Reason::NewBranch(..) | Reason::NewCase => "a branch that had not been taken",
            Reason::NewOperation => "an operation that had not run",
            Reason::NewException => "an exception where there had been none",
            Reason::NewTarget => "another call target",
            Reason::Divisor => "a negative operand of a division",
            Reason::NewDivisor => "another divisor",
            Reason::NewKey => "another key",
            Reason::RegisterChanged => "a store that may change one of the guest's registers",
            Reason::Overlap => "two of the interpreter's structures may overlap",
            Reason::NewConstant => "another value of a constant",
            Reason::Invalidated => "an assumption failed",
            Reason::ChangedType => "a variable changed its type",
            Reason::Hot => "it has become hot",
        })?;
        let frame = &self.origin;
        let Some(tree) = tier::record(&frame.function).tree() else { return Ok(()) };
        let block = &tree.blocks[frame.block as usize];
        let position =
            block.statements.get(frame.statement as usize).map_or(block.position, |it| it.position);
        write!(f, ", in {}", tree.name)?;
        let location =
            tree.source_map.as_ref().and_then(|map| map.locate(position).into_iter().next());
        location.iter().try_for_each(|location| write!(f, " at {location}"))
    }
}

/// # Safety
/// The code to which `deopts` belongs has just stored this deopt's values, and spills to `frame`.
pub(crate) unsafe extern "C" fn deoptimise(
    thread: &Thread,
    deopts: &Deopts,
    index: usize,
    frame: u64,
) -> Pair {
    let Recipe { deopt, sources, places, taken } = deopts.recipe(index);
    // SAFETY: the trees were about to make these objects, and nothing collects before they are filled.
    let allocate =
        |object: &Sunk| unsafe { thread.heap().alloc_raw(object.header, object.bytes as usize) }
            as u64;
    let objects: Vec<_> = deopt.objects.iter().map(allocate).collect();
    tier::with_cells(sources.len(), |cells| {
        for (index, source) in sources.iter().enumerate() {
            // SAFETY: the caller's promise, and there is a cell for each source.
            unsafe {
                *cells.add(index) = match *source {
                    Source::Constant(bits) => bits,
                    Source::Object(index) => objects[index as usize],
                    Source::Raw { index, offset, width, boxing, addend } => {
                        let start = match places[usize::from(index)] {
                            Place::Transferred(cell) => {
                                shared(thread).transfer().add(cell.into()) as u64
                            }
                            Place::Spilled(offset) => frame + u64::from(offset),
                        };
                        let raw = evaluate::load(width, start + u64::from(offset))
                            .wrapping_add_signed(addend.into());
                        boxing.map_or(raw, |boxing| evaluate::unary(boxing, width.ty(), raw))
                    }
                };
            }
        }
        let fields = deopt
            .objects
            .iter()
            .zip(&objects)
            .flat_map(|(sunk, object)| sunk.fields.iter().map(move |it| (object, it)));
        let variables = deopt.frames.iter().map(|frame| frame.live.len()).sum();
        for (index, (object, field)) in (variables..).zip(fields) {
            // SAFETY: the trees were about to make these stores.
            unsafe {
                evaluate::store(
                    field.width,
                    object.wrapping_add_signed(field.offset.into()),
                    *cells.add(index),
                )
            };
        }
        for (index, store) in
            (sources.len() - 2 * deopt.stores.len()..).step_by(2).zip(&deopt.stores)
        {
            // SAFETY: the trees have made this store by now.
            unsafe {
                evaluate::store(
                    store.width,
                    store.address(&[*cells.add(index)]),
                    *cells.add(index + 1),
                )
            };
        }
        tier::keeping_errno(|| record(thread, deopts, deopt, index));
        let frames: Vec<&SuspendedFrame> = deopt.frames.iter().map(|frame| &**frame).collect();
        // SAFETY: the values are those that the frames name, and running code keeps its functions.
        unsafe {
            let values = std::slice::from_raw_parts(cells, variables);
            match deopt.origin.variant {
                Some(_) => deopts.unit.resume(
                    thread,
                    &frames,
                    deopt.how,
                    values,
                    taken.fetch_add(1, Relaxed),
                ),
                None => {
                    resume(thread, &frames, deopt.how, values, deopts.unit.osr_entry().is_some())
                }
            }
        }
    })
}

fn record(thread: &Thread, deopts: &Deopts, deopt: &Deopt, index: usize) {
    if let Some(variant) = &deopt.origin.variant {
        match deopt.reason {
            Reason::NewBranch(block, edge) => variant.count_edge(block, edge.into()),
            // Its handlers are never compiled.
            Reason::NewException => return deopts.unit.count_exit(deopt),
            _ => {}
        }
    } else if let Reason::NewBranch(..) | Reason::NewCase = deopt.reason
        && let Some(program) = Program::of(&deopt.origin.function)
    {
        let edge = match deopt.reason {
            Reason::NewBranch(block, edge) => Some(&program.profile.edges(block)[edge as usize]),
            _ => None,
        };
        if edge.is_none_or(|edge| edge.get() == 0) {
            program.profile.surprises.bump();
        }
        edge.inspect(|edge| edge.bump());
    }
    if let Some(seed) =
        deopts.unit.options().fail_guards.filter(|_| deopts.until_failure.load(Relaxed) <= 0)
    {
        deopts.until_failure.store(
            next_countdown(seed.wrapping_add(deopts.unit.deopts() << 20 | index as u64)),
            Relaxed,
        );
        deopts.unit.deoptimised(thread, &"a guard that was made to fail", false);
    } else if deopts.unit.effort().is_provisional() && deopts.until_hot.load(Relaxed) < 0 {
        deopts.unit.expire(deopt, true);
    } else if !thread.is_terminating() {
        deopts.unit.deoptimised(
            thread,
            deopt,
            matches!(deopt.reason, Reason::ChangedType | Reason::Overlap),
        );
    }
}
