//! The types that are not in bitcode, such as those of the standard library: how scripts' values become
//! them, and their members.

use self::abi::{Convention, Parameter, Part};
use super::metadata::Metadata;
use super::support;
use super::types::{Form, Type};
use crate::bindings::model::prelude::*;

/// Also says whether the type is a dictionary whose keys those are.
pub(super) fn members(ty: &'static Type) -> (Box<dyn DynamicMembers>, bool) {
    let generic = ty.metadata.filter(|it| it.standard_name().as_deref() == Some("Dictionary"));
    let argument =
        |at: Address| errors::describing(|thread| Type::of(thread, Metadata(at.pointer()))).ok();
    let dictionary = generic.map(|it| it.generic_arguments()).and_then(|arguments| {
        let key = argument(arguments).filter(|key| matches!(*key.form, Form::String))?;
        Some(Dictionary { arguments, key: key.shared(), value: argument(arguments + 8)?.shared() })
    });
    dictionary.map_or_else(|| (Box::new(Unknown(ty)) as _, false), |it| (Box::new(it) as _, true))
}

/// For a dictionary or a set: the type of the array that it is made from, and its initialiser that takes that.
fn literal(thread: &Thread, ty: &Type) -> Outcome<Option<(Ty, &'static str)>> {
    let Some(metadata) = ty.metadata else { return Ok(None) };
    let [first, second] = [0, 8].map(|at| metadata.generic_arguments() + at);
    let (element, initialiser) = match metadata.standard_name().as_deref() {
        Some("Set") => (first.pointer(), "$sSh12arrayLiteralShyxGxd_tcfC"),
        Some("Dictionary") => {
            let [pair, _] = support::run(
                thread,
                "swift_getTupleTypeMetadata2",
                &[0, first.word(), second.word(), 0, 0],
            )?;
            (pair, "$sSD17dictionaryLiteralSDyxq_Gx_q_td_tcfC")
        }
        _ => return Ok(None),
    };
    let [array, _] = support::run(thread, "$sSaMa", &[0, element.0])?;
    Ok(Some((Type::of(thread, Metadata(array))?.shared(), initialiser)))
}

/// The string for a text that is one character, as Swift counts them.
fn character(thread: &Thread, value: Value) -> Outcome<Option<[Address; 2]>> {
    let Some(text) = values::text_of(thread, value)? else { return Ok(None) };
    let string = support::make_string(thread, &text)?;
    let [count] = support::run(thread, "$sSS5countSivg", &string.map(|it| it.0))?;
    if count.0 == 1 {
        Ok(Some(string))
    } else {
        support::run::<0>(thread, "swift_bridgeObjectRelease", &[string[1].0]).map(|_| None)
    }
}

/// As [`NativeType::special_cost`].
pub(super) fn cost(thread: &Thread, ty: &'static Type, value: Value) -> Option<Cost> {
    match *ty.form {
        Form::Character => {
            let string = quietly(thread, character(thread, value))??;
            quietly(thread, support::run::<0>(thread, "swift_bridgeObjectRelease", &[string[1].0]))
                .map(|_| 2)
        }
        Form::Data => interop::buffer(thread, value).map(|_| 0),
        _ if !value.is_cell() || value.is::<Native>() => None,
        _ => {
            let (array, initialiser) = quietly(thread, literal(thread, ty))??;
            let is_entries = quietly(thread, values::entries(thread, value))?.is_some();
            (is_entries == initialiser.starts_with("$sSD")
                || values::length(thread, value) == Some(0))
            .then_some(())?;
            let items = quietly(thread, values::items(thread, value))??;
            let Shape::List(element, _) = array.shape() else { return None };
            let Some(Form::Tuple(parts)) = (&*element.0 as &dyn std::any::Any)
                .downcast_ref::<&'static Type>()
                .map(|it| &*it.form)
                .filter(|_| is_entries)
            else {
                return element.cost_of_elements(thread, items).map(|it| it + 2);
            };
            let entries = quietly(thread, values::elements(thread, items))?;
            let costs =
                entries.items().into_iter().flat_map(|entry| [0, 1].map(|index| (entry, index)));
            costs.into_iter().try_fold(2, |highest, (entry, index)| {
                Some(highest.max(parts[index].field.ty.cost(
                    thread,
                    quietly(thread, interop::read_element(thread, entry, index as u64))?,
                )?))
            })
        }
    }
}

/// As [`NativeType::store_special`].
pub(super) fn store(
    scope: &mut Scope,
    ty: &'static Type,
    value: Value,
    at: Address,
) -> Outcome<()> {
    let thread = scope.thread;
    let words = match *ty.form {
        Form::Character if let Some(string) = character(thread, value)? => Vec::from(string),
        Form::Data if let Some(bytes) = interop::buffer(thread, value) => support::run::<2>(
            thread,
            "$s20FoundationEssentials4DataV5bytes5countACSV_SitcfC",
            &[bytes.address, bytes.len],
        )?
        .into(),
        _ if !value.is::<Native>()
            && let Some((array, initialiser)) = literal(thread, ty)?
            && let Some(items) = values::items(thread, value)? =>
        {
            let (list, arguments) =
                (scope.temporary(8, 8), ty.metadata.expect("it has a literal").generic_arguments());
            array.store(scope, items, list)?;
            // The array, which it consumes, and then the generic arguments with their conformance.
            let count = if initialiser.starts_with("$sSD") { 3 } else { 2 };
            let words = Vec::from_iter(
                [list.word()]
                    .into_iter()
                    .chain((0..count).map(|index| (arguments + 8 * index).word())),
            );
            support::run::<1>(thread, initialiser, &words)?.into()
        }
        _ => return mismatch(thread, value, &ty),
    };
    words.into_iter().enumerate().for_each(|(index, word)| (at + 8 * index).set_pointer(word));
    Ok(())
}

pub(super) fn load_data(thread: &Thread, at: Address) -> Outcome {
    let (first, second) = (at.word(), (at + 8).word());
    let [count] =
        support::run(thread, "$s20FoundationEssentials4DataV5countSivg", &[first, second])?;
    Scope::run(thread, |scope| {
        let copy = scope.temporary(count.0, 1);
        support::run::<0>(
            thread,
            "$s20FoundationEssentials4DataV9copyBytes2to5countySpys5UInt8VG_SitF",
            &[copy.0, count.0, first, second],
        )?;
        values::bytes(thread, copy.bytes(count.0))
    })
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
        if values::is_probe(name) {
            return Ok(None);
        }
        let reason = "The type is not in bitcode, so its members can be used only in a library that is loaded by its source";
        refuse!(thread, "`{name}` of {} cannot be used. {reason}", self.0.name)
    }

    fn names(&self, _: &Thread, _: Address) -> Outcome<Vec<String>> {
        Ok(Vec::new())
    }
}
