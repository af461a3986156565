//! The types of C and C++ that a script's arguments have, where no declaration says what they are to be.

use perigord_engine::interop::ElementType;

use super::types::{Form as TypeForm, Type};
use crate::bindings::model::prelude::*;

/// A longer array or object that has items of several types is not written out in braces.
const MOST_LEAVES: usize = 128;
const DEEPEST: usize = 16;

/// One argument, as a thunk takes it and passes it on.
pub(super) struct Form {
    /// The expressions to try, best first.
    pub ways: Vec<String>,
    /// Whether it would be another with `is_second`.
    pub has_second: bool,
}

/// Writes the forms of one call's arguments.
pub(super) struct Former<'a> {
    pub thread: &'a Thread,
    pub is_cxx: bool,
    /// Whether to try the less likely: braces for a list, a vector for a typed array, a value for C's record.
    pub is_second: bool,
    /// The thunk's parameters, and their values.
    pub parameters: Vec<String>,
    pub leaves: ListHandle,
    /// Whether some argument is not one parameter.
    pub is_spread: bool,
}

impl Former<'_> {
    /// `$` in each way stands for the parameter.
    pub fn leaf(&mut self, ty: impl Into<String>, value: Value, ways: &[&str]) -> Form {
        let name = format!("a{}", self.parameters.len());
        self.parameters.push(ty.into());
        self.leaves.push(value);
        let ways = if self.is_cxx { ways } else { &["$"] };
        Form { ways: ways.iter().map(|it| it.replace('$', &name)).collect(), has_second: false }
    }

    /// For a parameter whose type is declared.
    pub fn declared(&mut self, ty: &Type, value: Value) -> Form {
        let is_reference =
            matches!(&ty.form, TypeForm::Pointer(it) if it.is_reference && !it.is_moving);
        self.leaf(ty.spelled(), value, &[if is_reference { "$" } else { "std::move($)" }])
    }

    /// The inner error says what has no form.
    pub fn form(&mut self, value: Value, depth: usize) -> Outcome<Result<Form, String>> {
        const MOVED: &str = "std::move($)";
        // What a callee changed in a copy would be lost.
        const READ: &str = "__perigord::unchanged($)";
        let thread = self.thread;
        let second = |form: Form| Form { has_second: true, ..form };
        Ok(Ok(match self.natural(value, depth)? {
            _ if values::is_null(thread, value) => {
                self.leaf("void *", value, &["__perigord::null($)", "__perigord::nothing($)"])
            }
            Some(ty) if ty == "int" => {
                self.leaf(ty, value, &[MOVED, "__perigord::as<__perigord::AnyEnum>($)"])
            }
            Some(_)
                if values::rough_text(value)
                    .is_some_and(|it| !self.is_cxx || !it.contains('\0')) =>
            {
                self.leaf("const char *", value, &["__perigord::as<std::string>($)", MOVED])
            }
            _ if let Some(ty) = value.cast::<Native>().and_then(|it| Type::of_kind(it.kind())) => {
                match &ty.form {
                    TypeForm::Pointer(it) if matches!(it.target.form, TypeForm::Void) => self.leaf(
                        ty.spelled(),
                        value,
                        &[MOVED, "__perigord::as<__perigord::AnyPointer>($)"],
                    ),
                    TypeForm::Pointer(_) | TypeForm::Scalar(_) => {
                        self.leaf(ty.spelled(), value, &[MOVED])
                    }
                    TypeForm::Array(element, _) => {
                        self.leaf(format!("{} *", element.spelled()), value, &[MOVED])
                    }
                    TypeForm::Function(_) => {
                        self.leaf(format!("{} *", ty.spelled()), value, &[MOVED])
                    }
                    _ if self.is_cxx => self.leaf(
                        format!("{} &", ty.spelled()),
                        value,
                        &["$", "std::addressof($)", MOVED],
                    ),
                    _ => second(self.leaf(
                        format!("{} {}", ty.spelled(), if self.is_second { "" } else { "*" }),
                        value,
                        &[],
                    )),
                }
            }
            _ if let Some(bytes) = interop::buffer(thread, value) => {
                match element_name(bytes.element) {
                    element if self.is_second && self.is_cxx => {
                        self.leaf(format!("std::vector<{element}>"), value, &[MOVED, READ])
                    }
                    element => second(self.leaf(
                        format!("{element} *"),
                        value,
                        &[MOVED, "__perigord::as<__perigord::AnyPointer>($)"],
                    )),
                }
            }
            _ if self.is_cxx && values::is_function(thread, value) => {
                self.leaf("void *", value, &["__perigord::as<__perigord::Script>($)"])
            }
            Some(ty)
                if !value.is_cell()
                    || values::is_numeric(value)
                    || values::is_text(value)
                    || value.is::<interop::Double>() =>
            {
                self.leaf(ty, value, &[MOVED])
            }
            Some(ty) if self.is_cxx && !self.is_second => {
                let ways = if ty.contains("std::vector") && !ty.starts_with("std::map") {
                    &[MOVED, READ, "__perigord::unchanged($).data()"][..]
                } else {
                    &[MOVED, READ]
                };
                second(self.leaf(ty, value, ways))
            }
            Some(ref ty)
                if let Some(element) = ty
                    .strip_prefix("std::vector<")
                    .filter(|it| !self.is_cxx && !it.contains("std::")) =>
            {
                self.leaf(format!("{} *", element.trim_end_matches('>')), value, &[])
            }
            _ if self.is_cxx
                && depth < DEEPEST
                && let Some(items) = values::items(thread, value)? =>
            {
                return self.braces(items, depth);
            }
            _ if values::is_function(thread, value) => {
                let advice = "Give the function its type, as in lib.callback_t(function).";
                return Ok(Err(advice.into()));
            }
            _ => {
                return Ok(Err(format!(
                    "The compiler cannot be given {}.",
                    values::describe(thread, value)
                )));
            }
        }))
    }

    fn braces(&mut self, list: Value, depth: usize) -> Outcome<Result<Form, String>> {
        let (items, mut inner) = (values::elements(self.thread, list)?, Vec::new());
        self.is_spread = true;
        for item in items.items() {
            match self.form(item, depth + 1)? {
                Ok(_) if self.parameters.len() > MOST_LEAVES => {
                    return Ok(Err(format!(
                        "A list of more than {MOST_LEAVES} values must have only one type of them."
                    )));
                }
                Ok(mut form) => inner.push(form.ways.swap_remove(0)),
                failure => return Ok(failure),
            }
        }
        Ok(Ok(Form { ways: vec![format!("{{{}}}", inner.join(", "))], has_second: true }))
    }

    /// The type that would hold a copy of a value. A list has one only if all its items have the same.
    fn natural(&self, value: Value, depth: usize) -> Outcome<Option<String>> {
        let thread = self.thread;
        Ok(Some(match interop::as_i128(value) {
            _ if value.as_bool().is_some() => if self.is_cxx { "bool" } else { "_Bool" }.into(),
            Some(whole) if i32::try_from(whole).is_ok() && !value.is::<interop::BigInt>() => {
                "int".into()
            }
            Some(whole) if i64::try_from(whole).is_ok() => "long".into(),
            Some(_) if value.is::<interop::BigInt>() => "unsigned long".into(),
            _ if value.is_number() || value.is::<interop::Double>() => "double".into(),
            _ if values::is_text(value) => "std::string".into(),
            _ if let Some(native) = value.cast::<Native>() => {
                return Ok(Type::of_kind(native.kind()).map(|it| it.spelled()));
            }
            _ if let Some(ty) = List::type_of(value)
                .as_ref()
                .and_then(Type::of_shared)
                .filter(|it| matches!(it.form, TypeForm::Vector(_))) =>
            {
                ty.spelled()
            }
            _ if depth >= DEEPEST
                || !value.is_cell()
                || interop::buffer(thread, value).is_some()
                || values::is_function(thread, value) =>
            {
                return Ok(None);
            }
            _ if let Some(entries) = values::entries(thread, value)? => {
                let column = |index| {
                    entries
                        .items()
                        .into_iter()
                        .map(move |it| interop::read_element(thread, it, index))
                };
                match (self.common(column(0), depth)?, self.common(column(1), depth)?) {
                    (_, Some(_)) if entries.items().is_empty() => {
                        "std::map<std::string, int>".into()
                    }
                    (Some(key), Some(value)) => format!("std::map<{key}, {value}>"),
                    _ => return Ok(None),
                }
            }
            _ if let Some(length) = values::length(thread, value) => {
                let items =
                    (0..length as u64).map(|index| interop::read_element(thread, value, index));
                return Ok(self
                    .common(items, depth)?
                    .filter(|it| it != "bool")
                    .map(|it| format!("std::vector<{it}>")));
            }
            _ => return Ok(None),
        }))
    }

    fn common(
        &self,
        items: impl Iterator<Item = Outcome>,
        depth: usize,
    ) -> Outcome<Option<String>> {
        const WIDENING: [&str; 3] = ["int", "long", "double"];
        let (mut common, rank) =
            (None::<String>, |name: &str| WIDENING.iter().position(|it| *it == name));
        for item in items {
            let Some(ty) = self.natural(item?, depth + 1)? else { return Ok(None) };
            match common.as_deref().map(|known| (known == ty, rank(known).zip(rank(&ty)))) {
                Some((false, None)) => return Ok(None),
                Some((_, Some((known, own)))) if own <= known => {}
                _ => common = Some(ty),
            }
        }
        Ok(common.or(Some("int".into())))
    }
}

fn element_name(element: ElementType) -> &'static str {
    match element {
        ElementType::I8 => "signed char",
        ElementType::I16 => "short",
        ElementType::U16 => "unsigned short",
        ElementType::I32 => "int",
        ElementType::U32 => "unsigned",
        ElementType::I64 => "long",
        ElementType::U64 => "unsigned long",
        ElementType::F32 => "float",
        ElementType::F64 => "double",
        _ => "unsigned char",
    }
}
