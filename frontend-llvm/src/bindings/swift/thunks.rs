//! Writes, compiles and plans the thunks for the [ways](super::forms) of one call.
//!
//! A thunk takes each argument and gives its result by an address. Asked for its types instead, it gives
//! the metadata of those that Swift has inferred.

use std::sync::LazyLock;

use perigord_engine::interop::Settler;

use self::abi::{Convention, Kind as Cell, Parameter, Signature};
use super::declarations::Declarations;
use super::forms::{Passed, Way};
use super::metadata::Metadata;
use super::signatures::NOWHERE;
use super::support::{self, HOOKS};
use super::types::{Form, Type};
use crate::basics::demangle::demangle;
use crate::bindings::model::on_demand::Memo;
use crate::bindings::model::prelude::*;
use crate::image::instance;
use crate::load::program;
use crate::toolchain::swift::compile_thunk;

pub(super) const NO_SOURCE: &str =
    "Load the library by its source or its package, so that this call can be compiled";

/// A way that has compiled.
#[derive(Clone)]
pub(super) struct Compiled {
    pub routine: Arc<Routine>,
    pub result: &'static Type,
    pub arguments: Vec<&'static Type>,
}

/// Each way has the expression that makes its call, in which the receiver's address is `this`.
/// `home` is the library whose modules count first.
pub(super) fn compile(
    home: Option<&'static Declarations>,
    title: &str,
    ways: &[(&Way, String)],
) -> Result<Arc<[Option<Compiled>]>, String> {
    let mut libraries: Vec<&Declarations> = Vec::new();
    for library in home.into_iter().chain(locked(Declarations::loaded()).iter().copied()) {
        let names = |it: &&Declarations| it.modules.map_or(&[][..], |it| &it.names);
        if library.modules.is_some()
            && !libraries.iter().flat_map(names).any(|it| names(&library).contains(it))
        {
            libraries.push(library);
        }
    }
    if libraries.is_empty() || home.is_some_and(|it| it.modules.is_none()) {
        return Err(format!("{NO_SOURCE}."));
    }
    let lines = Vec::from_iter(
        ways.iter()
            .enumerate()
            .map(|(index, (way, expression))| definition(index, way, expression)),
    );
    let key = format!("{:p}\n{}", libraries[0], lines.join("\n"));
    instance::once(Memo::default).get(&key, || {
        let mut helpers =
            Vec::from_iter(ways.iter().map(|it| helper(it.0.arguments.len(), it.0.is_async)));
        helpers.sort();
        helpers.dedup();
        let modules = Vec::from_iter(libraries.iter().filter_map(|it| it.modules));
        let bitcode = compile_thunk(&modules, &helpers.concat(), &lines)?;
        errors::describing(|thread| {
            let image = program::load_thunk(
                thread,
                bitcode,
                &Vec::from_iter(libraries.iter().filter_map(|it| it.image)),
            )?;
            let plan = |(index, (way, _)): (usize, &(&Way, String))| {
                let code = image
                    .find(&format!("__perigord_{index}"))
                    .map(|(unit, id)| Address(unit.address(id)));
                code.map(|code| plan(thread, title, way, code)).transpose()
            };
            ways.iter().enumerate().map(plan).collect()
        })
    })
}

fn helper(count: usize, is_async: bool) -> String {
    let each = |write: &dyn Fn(usize) -> String| String::from_iter((0..count).map(write));
    let list = |write: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(write)).join(", ");
    let (generics, types, loaded) = (
        each(&|it| format!(", A{it}")),
        list(&|it| format!("A{it}")),
        list(&|it| format!("a{it}")),
    );
    let parameters =
        each(&|it| format!("_ p{it}: Place?, _ example{it}: @autoclosure () -> A{it}, "));
    let (describe, load) = (
        each(&|it| format!("types[{}] = A{it}.self; ", it + 1)),
        each(&|it| format!("let a{it}: A{it} = load(p{it}); ")),
    );
    let (name, more, effects, run) = match is_async {
        true => (
            "start",
            "_ begin: Begin?, _ end: End?, ",
            "@escaping ",
            format!("launch(out, begin!, end!) {{ try await body({loaded}) }}"),
        ),
        false => ("call", "", "", format!("give(try body({loaded}), out)")),
    };
    format!(
        "@inline(__always) func {name}<R{generics}>(_ out: Place?, _ types: Types?, {more}{parameters}_ body: {effects}({types}) {}throws -> R) throws {{\n\
         if let types {{ types[0] = R.self; {describe}return }}\n{load}{run}\n}}\n",
        if is_async { "async " } else { "" }
    )
}

fn definition(index: usize, way: &Way, expression: &str) -> String {
    let count = way.arguments.len();
    let parameters = String::from_iter((0..count).map(|it| format!(", _ p{it}: Place?")));
    let examples = String::from_iter(
        way.arguments.iter().enumerate().map(|(index, it)| format!(", p{index}, {}", it.example)),
    );
    let names = Vec::from_iter((0..count).map(|it| format!("v{it}"))).join(", ");
    // A task outlives the call, so it has its own copy of the receiver. An expression that has one starts with it.
    let (captured, expression) = match expression.split_once('\t') {
        Some((receiver, rest)) if way.is_async => {
            (format!("[own = this == nil ? nil : {receiver}] "), format!("own!{rest}"))
        }
        _ => (String::new(), expression.replace('\t', "")),
    };
    let (name, more, passed, effects) = if way.is_async {
        ("start", ", _ begin: Begin?, _ end: End?", ", begin, end", "try await")
    } else {
        ("call", "", "", "try")
    };
    format!(
        "@_silgen_name(\"__perigord_{index}\") public func thunk{index}(_ out: Place?, _ types: Types?, _ this: Place?{more}{parameters}) throws \
         {{ try {name}(out, types{passed}{examples}) {{ {captured}({names}) in {effects} {expression} }} }}"
    )
}

fn plan(thread: &Thread, title: &str, way: &Way, code: Address) -> Outcome<Compiled> {
    let routine = |result: Ty, arguments: Vec<Ty>, types: Address| {
        let mut plan = Plan::new(Convention::Swift, result);
        [Source::Result, Source::Constant(types.cell()), Source::Receiver]
            .into_iter()
            .for_each(|it| plan.push(it));
        way.is_async.then(|| [*BEGIN, *END].map(|it| plan.push(Source::Constant(it.cell()))));
        arguments
            .into_iter()
            .for_each(|ty| plan.push_argument(Argument { ty, is_consumed: false }, None));
        plan.cells.extend(
            [Parameter::SwiftSelf, Parameter::SwiftError].map(|it| (Source::Constant(0), it)),
        );
        Routine { hooks: Some(&HOOKS), ..Routine::new(title.into(), plan, Target::Fixed(code)) }
    };
    let types: Vec<_> = Scope::run(thread, |scope| {
        let (count, void) = (way.arguments.len(), Type::void().shared());
        let found = scope.temporary(8 * (count + 1), 8);
        let asking = routine(void.clone(), vec![void; count], found);
        let cell = |source| if let Source::Constant(constant) = source { constant } else { 0 };
        calls::call(
            thread,
            code,
            asking.signature,
            &Vec::from_iter(asking.plan.cells.iter().map(|it| cell(it.0))),
        )?;
        (0..=count).map(|index| Type::of(thread, Metadata((found + 8 * index).pointer()))).collect()
    })?;
    let argument = |(ty, passed): (&&'static Type, &Passed)| {
        passed.script.map_or_else(|| ty.shared(), |throws| Ty(Arc::new(Special::Script(throws))))
    };
    let result =
        if way.is_async { Ty(Arc::new(Special::Promise(types[0]))) } else { types[0].shared() };
    let routine = routine(
        result,
        types[1..].iter().zip(&way.arguments).map(argument).collect(),
        Address::NULL,
    );
    Ok(Compiled {
        routine: Arc::new(Routine { is_bound_to_thread: way.is_async, ..routine }),
        result: types[0],
        arguments: types[1..].into(),
    })
}

/// What a task needs to settle its promise. Swift reads the first word.
#[repr(C)]
struct Ticket {
    place: Address,
    ty: &'static Type,
    settler: Settler,
}

static BEGIN: LazyLock<Address> = LazyLock::new(|| {
    stubs::permanent_entry(
        "make promise",
        Signature::c(&[Cell::I64; 2], Some(Cell::I64)),
        |thread, cells, results| {
            let (ty, (promise, settler)) = (
                Type::of(thread, Metadata(Address(cells[1] as usize)))?,
                interop::promise(thread)?,
            );
            // It lives while it is pending.
            Address(cells[0] as usize).write(8, promise.to_bits());
            let place = Address::allocate(ty.size.max(8).next_multiple_of(8), ty.align);
            results[0] =
                Box::into_raw(Box::new(Ticket { place, ty, settler })).expose_provenance() as u64;
            Ok(())
        },
    )
});

#[allow(unsafe_code)]
static END: LazyLock<Address> = LazyLock::new(|| {
    stubs::permanent_entry("settle promise", Signature::c(&[Cell::I64; 2], None), |_, cells, _| {
        // SAFETY: a task hands back the ticket that it was given, once.
        let Ticket { place, ty, settler } = *unsafe { Box::from_raw(cells[0] as *mut Ticket) };
        let has_thrown = cells[1] != 0;
        settler.settle(move |thread| match has_thrown {
            true => Err((HOOKS.throw)(thread, (place.pointer(), place.free()).0)),
            false => ty.shared().take(thread, place),
        });
        Ok(())
    })
});

/// The types that only thunks have.
enum Special {
    /// A script's function, and whether it may throw.
    Script(bool),
    Promise(&'static Type),
}

/// The closure types that `Script` and `ThrowingScript` hold.
static CLOSURES: LazyLock<[&Type; 2]> = LazyLock::new(|| {
    ["$s1m1fyyySayypG_S2itcF", "$s1m1fyyySayypG_S2itKcF"].map(|symbol| {
        let function = demangle(symbol).expect("it is well formed");
        Type::named(&NOWHERE, &function.children[3].parameters().expect("it has one")[0])
            .expect("the standard library has its types")
    })
});

/// Calls the function that it holds, and converts the result to the type that Swift asks for.
static FORWARDER: LazyLock<Arc<Kind>> = LazyLock::new(|| {
    let calls = Overloads::implied(|Call { thread, this, arguments, .. }| {
        let [place, metadata] =
            [1, 2].map(|index| Address(interop::as_u64(arguments[index]).unwrap_or(0) as usize));
        let given = values::elements(thread, arguments[0])?;
        let (ty, result) = (
            Type::of(thread, Metadata(metadata))?,
            interop::execute(thread, Native::held(this), &given.items())?,
        );
        place.zero(ty.size);
        if matches!(&*ty.form, Form::Existential(it) if it.protocols.is_empty() && !it.is_class)
            && result.is_nullish()
        {
            // `Any` holds nothing, as an empty tuple.
            (place + 24)
                .set_pointer(support::symbol("$sytN").map_err(|it| type_error(thread, it))? + 8);
            return Ok(Value::UNDEFINED);
        }
        let stored = Scope::lasting(thread, |scope| ty.shared().store(scope, result, place));
        stored
            .map(|()| Value::UNDEFINED)
            .map_err(|unwind| errors::explained(thread, unwind, "the result of a function"))
    });
    Kind::new("function".into(), || Table { calls, ..Table::default() })
});

impl NativeType for Special {
    fn name(&self) -> &str {
        if let Special::Script(_) = self { "a function" } else { "a promise" }
    }

    fn size(&self) -> usize {
        16
    }

    fn align(&self) -> usize {
        8
    }

    fn shape(&self) -> Shape<'_> {
        Shape::Special
    }

    fn may_be_zero(&self) -> bool {
        false
    }

    fn copy(&self, thread: &Thread, _: Address, _: Address) -> Outcome<()> {
        refuse!(thread, "{} cannot be copied", self.name())
    }

    fn relocate(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        self.copy(thread, from, to)
    }

    fn destroy(&self, thread: &Thread, at: Address) -> Outcome<()> {
        if let &Special::Script(throws) = self {
            CLOSURES[usize::from(throws)].destroy(thread, at)
        } else {
            Ok(())
        }
    }

    fn special_cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        values::is_function(thread, value).then_some(1)
    }

    fn store_special(&self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()> {
        let &Special::Script(throws) = self else { return mismatch(scope.thread, value, self) };
        CLOSURES[usize::from(throws)].shared().store(
            scope,
            Native::holding(scope.thread, FORWARDER.clone(), value),
            at,
        )
    }

    #[allow(unsafe_code)]
    fn load_special(&self, _: &Thread, at: Address) -> Outcome {
        // SAFETY: only a promise is loaded, whose bits `BEGIN` has just written.
        Ok(unsafe { Value::from_bits(at.read(8)) })
    }

    fn scripted(&self, _: bool) -> Option<Scripted> {
        let &Special::Promise(result) = self else { return None };
        Some(Scripted::Generic("Promise", vec![Scripted::of(&result.shared(), false)]))
    }
}
