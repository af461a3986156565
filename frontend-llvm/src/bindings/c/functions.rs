//! The candidates for functions, methods and constructors: one for each way to leave out default arguments.

use super::catalogue::Catalogue;
use super::info::{Info, qualified};
use super::lowering::Prototype;
use super::records::{Method, Record};
use super::types::Type;
use super::variadic;
use crate::bindings::model::prelude::*;
use crate::toolchain::clang::Function;

pub(crate) const NEVER_EMITTED: &str = "the compiler never emitted it. Load the library by its header or its source, \
                                        or define it outside its class";

pub(crate) fn routine(
    title: String,
    prototype: &Prototype,
    target: Target,
) -> Result<Routine, String> {
    let mut routine = Routine::new(title, prototype.plan()?, target);
    if prototype.is_variadic {
        routine.rest = Rest::Appended(variadic::append_arguments);
    }
    if let Target::Fixed(address) = routine.target {
        routine.check_against(address)?;
    }
    Ok(routine)
}

/// How a thunk makes a call.
#[derive(Clone)]
enum Callee {
    /// By this qualified name.
    Named(String),
    Method(Arc<Type>, String),
    Constructor(Arc<Type>),
}

/// A function as it is declared.
#[derive(Clone)]
struct Declared {
    catalogue: Arc<Catalogue>,
    callee: Callee,
    ty: Option<Info>,
    /// Its code, or why it has none. `None` says that it may be compiled.
    target: Arc<Lazy<Option<Result<Target, String>>>>,
}

impl Declared {
    /// The first has all the parameters.
    fn candidates(
        self,
        title: &str,
        name: &str,
        outlined: Option<&Function>,
        mutates: bool,
    ) -> Vec<Arc<Candidate>> {
        let whole = Prototype::of(&self.catalogue, self.ty);
        let count = whole.parameters.len();
        let least = outlined
            .filter(|it| it.parameters.len() == count && !whole.is_variadic)
            .map_or(count, |it| it.required);
        let candidate = |given: usize| {
            let (this, mut prototype) = (self.clone(), whole.clone());
            prototype.parameters.truncate(given);
            let spelling = prototype.spelling();
            let make = move |title| this.routine(title, given);
            let candidate =
                Candidate::new(format!("{title}{spelling}"), format!("{name}{spelling}"), make);
            let parameters = outlined.map(|it| it.parameters.clone()).unwrap_or_default();
            let rank = prototype.rank().saturating_add((given < count).into());
            Arc::new(Candidate { rank, mutates, parameters, ..candidate })
        };
        (least..=count).rev().map(candidate).collect()
    }

    fn routine(self, title: String, given: usize) -> Result<Routine, String> {
        let mut prototype = Prototype::completed(&self.catalogue, self.ty);
        let target = match (**self.target)
            .clone()
            .filter(|it| given == prototype.parameters.len() || it.is_err())
        {
            Some(target) => target?,
            None if !self.catalogue.compiles_cxx() || prototype.is_variadic => {
                return Err(NEVER_EMITTED.into());
            }
            None => {
                prototype.parameters.truncate(given);
                let (this, prototype) = (self.clone(), prototype.clone());
                Target::Deferred(Arc::new(lazy(move || this.compile(&prototype))))
            }
        };
        let mut routine = routine(title, &prototype, target)?;
        if let Callee::Constructor(ty) = self.callee {
            (routine.plan.cells[0].0, routine.plan.result) = (Source::Result, ty.shared());
        }
        Ok(routine)
    }

    /// A thunk that is called just as a function with this prototype would be.
    fn compile(&self, prototype: &Prototype) -> Result<Address, String> {
        let this = match &self.callee {
            Callee::Named(_) => None,
            Callee::Method(ty, _) | Callee::Constructor(ty) => Some(format!(
                "{}{} *",
                if prototype.is_const { "const " } else { "" },
                ty.spelled()
            )),
        };
        let first = usize::from(this.is_some());
        let parameters = Vec::from_iter(
            this.into_iter().chain(prototype.parameters.iter().map(|it| it.spelled())),
        );
        let forwarded = (first..parameters.len())
            .map(|index| format!("static_cast<decltype(a{index}) &&>(a{index})"));
        let arguments = Vec::from_iter(forwarded).join(", ");
        let body = match &self.callee {
            Callee::Named(name) => format!("return {name}({arguments});"),
            Callee::Method(_, name) => format!("return a0->{name}({arguments});"),
            Callee::Constructor(ty) => format!("::new (a0) {}({arguments});", ty.spelled()),
        };
        self.catalogue.compile(&prototype.result.spelled(), &parameters, &body)
    }
}

pub(super) fn function(
    catalogue: &Arc<Catalogue>,
    (scope, name): (&str, &str),
    ty: Option<Info>,
    address: Address,
    outlined: Option<&Function>,
) -> Vec<Arc<Candidate>> {
    let (path, own) = (qualified(scope, name), catalogue.clone());
    let target = lazy(move || {
        Some(own.missing_symbol(address).map_or(Ok(Target::Fixed(address)), |symbol| {
            Err(format!("nothing defines `{symbol}`. Name the library that does, with --lib or the option `libraries`"))
        }))
    });
    let callee = Callee::Named(format!("::{path}"));
    Declared { catalogue: catalogue.clone(), callee, ty, target: Arc::new(target) }
        .candidates(&path, name, outlined, false)
}

/// Also for a constructor.
pub(super) fn method(
    ty: &Arc<Type>,
    record: &Arc<Record>,
    method: &Arc<Method>,
) -> Vec<Arc<Candidate>> {
    let path = qualified(&record.path, &method.name);
    let (callee, title) = match () {
        () if record.is_special(method) => (Callee::Constructor(ty.clone()), &record.path),
        () if method.is_static => (Callee::Named(format!("::{path}")), &path),
        () => (Callee::Method(ty.clone(), method.name.clone()), &path),
    };
    let (owner, own) = (record.clone(), method.clone());
    let target = lazy(move || match own.slot {
        Some(slot) => Some(Ok(Target::Through(vec![0, slot]))),
        None => owner.code_of(&own).map(|code| Ok(Target::Fixed(code))),
    });
    let mutates = matches!(callee, Callee::Method(..)) && !method.prototype.is_const;
    let declared = Declared {
        catalogue: record.catalogue.clone(),
        callee,
        ty: method.ty,
        target: Arc::new(target),
    };
    declared.candidates(title, &method.name, record.outlined(method), mutates)
}

/// Adds them under their name, and the first under its full name.
pub(super) fn add(table: &mut Table, name: &str, candidates: &[Arc<Candidate>], is_method: bool) {
    table.add_function(name, &candidates[0], is_method);
    candidates[1..].iter().for_each(|it| table.add_overload(name, it, is_method));
    // `max<int>` is also one of the overloads of `max`.
    if let Some((template, _)) = name.split_once('<').filter(|_| !name.starts_with("operator")) {
        table.add_overload(template, &candidates[0], is_method);
    }
}
