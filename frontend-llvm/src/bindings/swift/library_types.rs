//! The members of types that are not in bitcode, such as those of the standard library.

use self::abi::{Convention, Parameter, Part};
use super::metadata::Metadata;
use super::support;
use super::types::{Form, Type};
use crate::bindings::model::prelude::*;

pub(super) fn members(ty: &'static Type) -> Box<dyn DynamicMembers> {
    let generic = ty.metadata.filter(|it| it.standard_name().as_deref() == Some("Dictionary"));
    let argument =
        |at: Address| errors::describing(|thread| Type::of(thread, Metadata(at.pointer()))).ok();
    let dictionary = generic.map(|it| it.generic_arguments()).and_then(|arguments| {
        let key = argument(arguments).filter(|key| matches!(*key.form, Form::String))?;
        Some(Dictionary { arguments, key: key.shared(), value: argument(arguments + 8)?.shared() })
    });
    dictionary.map_or_else(|| Box::new(Unknown(ty)) as _, |it| Box::new(it) as _)
}

/// One whose keys are strings, and so are its members.
struct Dictionary {
    /// The metadata of the key and of the value, and the key's conformance to `Hashable`.
    arguments: Address,
    key: Ty,
    value: Ty,
}

/// Offsets in a dictionary's storage, whose layout is frozen.
const COUNT: usize = 16;
const LOG_BUCKETS: usize = 32;
const KEYS: usize = 48;

const OCCUPIED: usize = 64;

impl DynamicMembers for Dictionary {
    fn get(&self, thread: &Thread, object: Address, name: &str) -> Outcome<Option<Value>> {
        const SUBSCRIPT: &str = "$sSDyq_Sgxcig";
        let [key_type, value_type, hashable] = [0, 8, 16].map(|at| (self.arguments + at).pointer());
        let optional =
            support::run(thread, "$sSqMa", &[0, value_type.0]).map(|[it, _]| Metadata(it))?;
        let word = Parameter::Value(Part::Scalar(abi::Kind::I64));
        let parameters = [Parameter::StructReturn, word, word, word, word, word];
        let signature =
            abi::classify(Convention::Swift, &parameters, &[], false).expect("it has no results");
        let subscript = support::symbol(SUBSCRIPT).map_err(|advice| type_error(thread, advice))?;
        Scope::run(thread, |scope| {
            let (key, (size, align)) =
                (scope.converted(&self.key, values::text(thread, name))?, optional.layout());
            let found = scope.temporary(size, align);
            let words = [found, key, object.pointer(), key_type, value_type, hashable];
            calls::call(thread, subscript, signature, &words.map(Address::cell))?;
            (optional.tag(thread, found)? == 0)
                .then(|| self.value.consume(thread, found))
                .transpose()
        })
    }

    fn names(&self, thread: &Thread, object: Address) -> Outcome<Vec<String>> {
        let storage = object.pointer();
        let is_occupied =
            |bucket: &usize| (storage + OCCUPIED + bucket / 8).read(1) >> (bucket % 8) & 1 != 0;
        let buckets = (0..1 << (storage + LOG_BUCKETS).read(1)).filter(is_occupied);
        let keys = buckets
            .take((storage + COUNT).word())
            .map(|it| (storage + KEYS).pointer() + it * self.key.stride());
        keys.map(|at| support::read_string(thread, [at.pointer(), (at + 8).pointer()])).collect()
    }
}

/// Nothing says which members it has, so to ask for one is an error, and not a miss.
struct Unknown(&'static Type);

impl DynamicMembers for Unknown {
    fn get(&self, thread: &Thread, _: Address, name: &str) -> Outcome<Option<Value>> {
        /// What scripts' own built-ins ask of any object.
        const PROBES: [&str; 6] =
            ["then", "toJSON", "toString", "valueOf", "constructor", "hasOwnProperty"];
        if PROBES.contains(&name) {
            return Ok(None);
        }
        let reason = "The type is not in bitcode, so a script can only hold it and pass it back";
        refuse!(thread, "`{name}` of {} cannot be used. {reason}", self.0.name)
    }

    fn names(&self, _: &Thread, _: Address) -> Outcome<Vec<String>> {
        Ok(Vec::new())
    }
}
