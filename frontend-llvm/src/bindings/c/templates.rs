//! Has clang resolve a call: of a template, a macro or an operator, or one that needs C++'s conversions.
//!
//! Each argument can be passed in several [ways](super::forms). The thunk has an overload for each
//! combination, which substitution removes if it does not compile.

use std::sync::LazyLock;

use super::catalogue::Catalogue;
use super::forms::{Form, Former};
use super::thunks::{Thunk, head};
use super::types::{Form as TypeForm, Type};
use crate::bindings::model::on_demand::Memo;
use crate::bindings::model::prelude::*;

const MOST_COMBINATIONS: usize = 48;
/// C++ would change a number that does not fit without a sign. `int` is left out, since most of its values do fit.
const LOSSES: [&str; 2] = ["-Wfloat-conversion", "-Wshorten-64-to-32"];
/// For a number that is known not to fit.
const ALL_LOSSES: [&str; 2] = ["-Wconversion", "-Wsign-conversion"];
const OPERATORS: &str = "+ - * / % ^ & | ~ ! = < > += -= *= /= %= ^= &= |= << >> <<= >>= == != <= >= <=> && || ++ -- () []";

pub(super) enum Callee {
    /// A function, a macro, or a type that is called to make one.
    Named(String),
    /// A variable or a macro that is read.
    Value(String),
    Constructor(Arc<Type>),
    Method(Arc<Type>, String),
    /// Its symbol. `[]` with a second argument assigns.
    Operator(Arc<Type>, &'static str),
    /// The text that the receiver writes to a stream.
    Printed(Arc<Type>),
}

pub(super) struct Template {
    catalogue: Arc<Catalogue>,
    callee: Callee,
    /// Whether it has overloads that no candidate describes. `None` if that is not known.
    is_generic: Option<bool>,
    routines: Memo<Arc<Routine>>,
}

/// The symbol of an operator, given a name such as `operator+`.
pub(super) fn operator(name: &str) -> Option<&'static str> {
    let symbol = name.strip_prefix("operator")?;
    OPERATORS.split(' ').find(|it| *it == symbol)
}

impl Template {
    pub fn new(
        catalogue: &Arc<Catalogue>,
        callee: Callee,
        is_generic: Option<bool>,
    ) -> Arc<Template> {
        Arc::new(Template {
            catalogue: catalogue.clone(),
            callee,
            is_generic,
            routines: Memo::default(),
        })
    }

    fn title(&self) -> String {
        match &self.callee {
            Callee::Named(name) | Callee::Value(name) => name.trim_start_matches(':').into(),
            Callee::Constructor(ty) | Callee::Printed(ty) => ty.name.clone(),
            Callee::Method(ty, name) => format!("{}::{name}", ty.name),
            Callee::Operator(ty, symbol) => format!("{}::operator{symbol}", ty.name),
        }
    }

    fn receiver(&self) -> Option<&Arc<Type>> {
        if let Callee::Method(ty, _) | Callee::Operator(ty, _) | Callee::Printed(ty) = &self.callee
        {
            Some(ty)
        } else {
            None
        }
    }

    /// The expressions for one way to pass the arguments. The receiver is `self`.
    fn expressions(&self, arguments: &[&str]) -> Vec<String> {
        let list = arguments.join(", ");
        vec![match (&self.callee, arguments) {
            (Callee::Value(name), _) => format!("({name})"),
            (Callee::Printed(_), _) => "__perigord::printed(self)".into(),
            (Callee::Named(name), _) => format!("{name}({list})"),
            (Callee::Constructor(_), []) => "Made()".into(),
            (Callee::Constructor(_), _) => {
                return vec![format!("Made({list})"), format!("Made{{{list}}}")];
            }
            (Callee::Method(_, name), _) => {
                format!("self.{}{name}({list})", if name.contains('<') { "template " } else { "" })
            }
            (Callee::Operator(_, "()"), _) => format!("self({list})"),
            (Callee::Operator(_, "[]"), [key, value]) => format!("void(self[{key}] = {value})"),
            (Callee::Operator(_, "[]"), _) => format!("self[{list}]"),
            (Callee::Operator(_, symbol), []) => format!("({symbol}self)"),
            (Callee::Operator(_, symbol), [right]) => format!("(self {symbol} {right})"),
            (Callee::Operator(_, symbol), _) => format!("self.operator{symbol}({list})"),
        }]
    }

    /// The templates and the functions of a thunk in C++.
    fn cxx(&self, parameters: &[String], forms: &[Form], is_const: bool) -> (String, String) {
        let mut combinations = vec![(0, Vec::new())];
        for form in forms {
            let extended = combinations.iter().flat_map(|(cost, chosen): &(usize, Vec<&str>)| {
                form.ways
                    .iter()
                    .enumerate()
                    .map(move |(index, way)| (cost + index, [&chosen[..], &[way]].concat()))
            });
            combinations = extended.collect();
            combinations.sort_by_key(|it| it.0);
            combinations.truncate(MOST_COMBINATIONS);
        }
        let expressions =
            Vec::from_iter(combinations.iter().flat_map(|it| self.expressions(&it.1)));
        let names = self.receiver().map(|_| "self".to_owned()).into_iter();
        let names =
            Vec::from_iter(names.chain((0..parameters.len()).map(|index| format!("a{index}"))));
        let types = String::from_iter(names.iter().map(|it| format!(", class T{it}")));
        let (declared, passed) = (
            String::from_iter(names.iter().map(|it| format!(", T{it} &{it}"))),
            String::from_iter(names.iter().map(|it| format!(", {it}"))),
        );
        let made =
            if let Callee::Constructor(ty) = &self.callee { ty.spelled() } else { "void".into() };
        let mut templates = String::new();
        let mut attempt = |rank: usize, result: &str, expression: &str| {
            templates += &format!(
                "template <class Made{types}> auto __perigord_attempt(__perigord::Rank<{rank}>{declared}) -> {result} {{ return {expression}; }}\n"
            );
        };
        for (index, expression) in expressions.iter().enumerate() {
            attempt(
                expressions.len() - index,
                &format!("__perigord::Result<decltype({expression})>"),
                expression,
            );
        }
        // If none is left, this one gives the error.
        attempt(0, "decltype(auto)", &expressions[0]);
        let call = format!(
            "__perigord_attempt<{made}>(__perigord::Rank<{}>(){passed})",
            expressions.len()
        );
        let this = self
            .receiver()
            .map(|ty| format!("{}{} &self", if is_const { "const " } else { "" }, ty.spelled()));
        let all = Vec::from_iter(
            this.into_iter()
                .chain(parameters.iter().enumerate().map(|(index, ty)| format!("{ty} a{index}"))),
        )
        .join(", ");
        templates += &format!(
            "auto __perigord_result({all}) -> decltype({call});\ntemplate <class R, class... A> R __perigord_result_of(R (*)(A...));\n"
        );
        let result = "decltype(__perigord_result_of(__perigord_result))";
        let destroy = format!(
            "{} {{ __perigord::destroy<{result}>(a0); }}",
            head("void", "destroy", &["void *".into()])
        );
        (templates, format!("{result} __perigord_call({all}) {{ return {call}; }}\n{destroy}"))
    }

    /// A macro may be an expression or a statement.
    fn c(&self, parameters: &[String], forms: &[Form]) -> Result<Thunk, String> {
        let expression =
            self.expressions(&Vec::from_iter(forms.iter().map(|it| &*it.ways[0]))).remove(0);
        let externs = String::from_iter(
            parameters.iter().enumerate().map(|(index, ty)| format!("extern {ty} a{index};\n")),
        );
        let as_value = format!(
            "{externs}{} {{ return {expression}; }}",
            head(&format!("__typeof__(((void)0, {expression}))"), "call", parameters)
        );
        self.catalogue.thunk("", &as_value).or_else(|error| {
            self.catalogue
                .thunk("", &format!("{} {{ {expression}; }}", head("void", "call", parameters)))
                .or(Err(error))
        })
    }

    fn routine(
        &self,
        parameters: &[String],
        forms: &[Form],
        losses: [&str; 2],
        is_const: bool,
    ) -> Result<Arc<Routine>, String> {
        let key = Vec::from_iter(
            parameters
                .iter()
                .chain(forms.iter().map(|it| &it.ways[0]))
                .map(String::as_str)
                .chain(losses)
                .chain(is_const.then_some("const")),
        )
        .join("\n");
        self.routines.get(&key, || {
            let thunk = match self.catalogue.compiles_cxx() {
                true => {
                    let (templates, functions) = self.cxx(parameters, forms, is_const);
                    let errors = String::from_iter(
                        losses.map(|it| format!("#pragma clang diagnostic error \"{it}\"\n")),
                    );
                    self.catalogue.thunk(&(errors + &templates), &functions)?
                }
                false => self.c(parameters, forms)?,
            };
            for (ty, at) in thunk.hooks(&self.catalogue) {
                errors::describing(|thread| {
                    ty.assign(
                        thread,
                        Native::borrowed(thread, FORWARDER.clone(), Address::NULL),
                        at,
                    )
                })?;
            }
            let routine = thunk.routine(&self.catalogue, "call", self.title())?;
            Ok(Arc::new(if self.receiver().is_some() {
                routine.with_receiver_first()
            } else {
                routine
            }))
        })
    }
}

/// Calls its first argument with the others, for a template that is given a script's function.
static FORWARDER: LazyLock<Arc<Kind>> = LazyLock::new(|| {
    let calls = Overloads::implied(|Call { thread, arguments, .. }| {
        match interop::execute(thread, arguments[0], &arguments[1..])? {
            result if result.is_number() => Ok(result),
            result if !result.is_cell() => Ok(Value::int((result.as_bool() == Some(true)).into())),
            result => {
                let given = values::describe(thread, result);
                refuse!(
                    thread,
                    "a function that a template takes can return only a number or a boolean, not {given}"
                )
            }
        }
    });
    Kind::new("function".into(), || Table { calls, ..Table::default() })
});

impl OnDemand for Template {
    fn may_overrule(&self, choice: &Choice) -> bool {
        let is_enum = |it: &Argument| Type::of_shared(&it.ty).is_some_and(|it| it.is_enum);
        self.is_generic == Some(true)
            && (choice.cost != Some(0) || choice.routine.plan.arguments.iter().any(is_enum))
    }

    fn covers_defaults(&self) -> bool {
        self.is_generic.is_some()
    }

    fn is_generic(&self) -> bool {
        self.is_generic == Some(true)
    }

    fn prepare(
        &self,
        candidates: &Overloads,
        call: Call,
        is_const: bool,
    ) -> Outcome<Result<Prepared, String>> {
        let (thread, mut failure) = (call.thread, None);
        let fits = numbers_fit(thread, candidates, call.arguments);
        let losses = if fits == Some(false) { ALL_LOSSES } else { LOSSES };
        for is_second in [false, true] {
            let (is_cxx, leaves) =
                (self.catalogue.compiles_cxx(), ListHandle::new(thread, &[], &[]));
            let mut former = Former {
                thread,
                is_cxx,
                is_second,
                parameters: Vec::new(),
                leaves,
                is_spread: false,
            };
            let mut forms = Vec::new();
            for (index, &value) in call.arguments.iter().enumerate() {
                let declared =
                    declared_type(thread, candidates, (index, call.arguments.len()), value);
                match declared.filter(|_| !is_second || values::is_function(thread, value)) {
                    Some(ty) => {
                        forms.push(Form { has_second: true, ..former.declared(&ty, value) })
                    }
                    None => match former.form(value, 0)? {
                        Ok(form) => forms.push(form),
                        Err(reason) => return Ok(Err(failure.unwrap_or(reason))),
                    },
                }
            }
            match self.routine(&former.parameters, &forms, losses, is_const) {
                Ok(routine) => {
                    let arguments = former.is_spread.then_some(former.leaves);
                    return Ok(Ok(Prepared { routine, arguments, is_general: fits.is_none() }));
                }
                Err(reason) => _ = failure.get_or_insert(reason),
            }
            if !forms.iter().any(|it| it.has_second) {
                break;
            }
        }
        Ok(Err(failure.unwrap_or_default()))
    }
}

/// Whether each number fits one of the integers that the candidates have in its place. `None` if they have none.
fn numbers_fit(thread: &Thread, all: &Overloads, arguments: &[Value]) -> Option<bool> {
    let fits = |(index, &value): (usize, &Value)| {
        let types = all
            .callable()
            .filter_map(|it| it.1.plan.arguments.get(index))
            .filter_map(|it| Type::of_shared(&it.ty));
        let referent = |ty: Arc<Type>| {
            if let TypeForm::Pointer(it) = &ty.form
                && it.is_reference
            {
                it.target.shared()
            } else {
                ty.shared()
            }
        };
        let integers = Vec::from_iter(
            types.map(referent).filter(|it| matches!(it.scalar(), Some(Scalar::Int { .. }))),
        );
        (values::is_numeric(value) && !integers.is_empty())
            .then(|| integers.iter().any(|it| it.cost(thread, value).is_some()))
    };
    arguments.iter().enumerate().filter_map(fits).reduce(|all, one| all && one)
}

/// For a script's function or object, or an array that the callee may change, the type that the candidates would make of it, if they agree.
fn declared_type(
    thread: &Thread,
    all: &Overloads,
    (index, count): (usize, usize),
    value: Value,
) -> Option<Arc<Type>> {
    let is_object = values::is_function(thread, value) || values::is_script_object(thread, value);
    (!value.is::<Native>() && (is_object || values::length(thread, value).is_some()))
        .then_some(())?;
    let parameters = all
        .callable()
        .filter(|it| it.1.plan.arguments.len() >= count)
        .map(|it| &it.1.plan.arguments[index].ty);
    let is_untyped = |ty: &Type| matches!(&ty.form, TypeForm::Pointer(it) if matches!(it.target.form, TypeForm::Void));
    let mut types = parameters
        .filter(|ty| ty.cost(thread, value).is_some())
        .filter_map(Type::of_shared)
        .filter(|it| !is_untyped(it));
    let first = types.next()?;
    let is_written = matches!(&first.form, TypeForm::Pointer(it) if !it.is_const && !it.is_moving);
    ((is_object || is_written) && types.all(|it| it.name == first.name)).then_some(first)
}
