//! `%TypedArray%`, which all typed arrays inherit from.

use super::element::{self, encode, from_sort_key, is_big, sort_key};
use super::typed_array::items_of;
use super::{CONSTRUCTORS, Typed};
use crate::builtins::array::{self, ARRAY_TO_STRING, ArrayLike, callbacks, search, sort};
use crate::builtins::iterator::{Part, iterate_array};
use crate::builtins::support::{relative_index, relative_range, species, species_constructor};
use crate::objects::array::element;
use crate::prelude::*;

pub(super) static TYPED_ARRAY: Intrinsic =
    Intrinsic::class("TypedArray", 0, &TYPED_ARRAY_PROTOTYPE, |cx, _| {
        cx.type_error("Abstract class TypedArray not directly constructable")
    })
    .with(&[Member::method("of", 0, of), Member::method("from", 1, from), species()]);

pub(crate) static TYPED_ARRAY_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&TYPED_ARRAY).with(&[
    Member::getter("buffer", |cx, args| Ok(Typed::require(cx, args.this)?.buffer.into())),
    Member::getter("byteLength", |cx, args| {
        let this = Typed::require(cx, args.this)?;
        Ok((this.length * this.element.bytes()).into())
    }),
    Member::getter("byteOffset", |cx, args| {
        let this = Typed::require(cx, args.this)?;
        Ok(if this.is_outside { 0 } else { this.byte_range(0..0).start }.into())
    }),
    Member::getter("length", |cx, args| Ok(Typed::require(cx, args.this)?.length.into())),
    Member::method("entries", 0, |cx, args| iterate(cx, args, Part::Entries)),
    Member::method("keys", 0, |cx, args| iterate(cx, args, Part::Keys)),
    Member::method("values", 0, |cx, args| iterate(cx, args, Part::Values)),
    Member::method("at", 1, |cx, args| search::at(cx, args, array_like(cx, args)?)),
    Member::method("copyWithin", 2, copy_within),
    Member::script("every", 1, callbacks::TYPED.every),
    Member::method("fill", 1, fill),
    Member::script("find", 1, callbacks::TYPED.find),
    Member::script("findIndex", 1, callbacks::TYPED.find_index),
    Member::script("findLast", 1, callbacks::TYPED.find_last),
    Member::script("findLastIndex", 1, callbacks::TYPED.find_last_index),
    Member::method("includes", 1, |cx, args| search::includes(cx, args, array_like(cx, args)?)),
    Member::method("indexOf", 1, |cx, args| search::index_of(cx, args, array_like(cx, args)?)),
    Member::method("join", 1, |cx, args| array::join(cx, args, array_like(cx, args)?)),
    Member::method("lastIndexOf", 1, |cx, args| {
        search::last_index_of(cx, args, array_like(cx, args)?)
    }),
    Member::method("reverse", 0, |cx, args| Ok(reverse(this(cx, args)?))),
    Member::method("set", 1, set),
    Member::method("slice", 2, slice),
    Member::script("some", 1, callbacks::TYPED.some),
    Member::script("sort", 1, sort::TYPED_SORT),
    Member::method("subarray", 2, subarray),
    Member::method("toReversed", 0, |cx, args| Ok(reverse(this(cx, args)?.duplicate(cx)?))),
    Member::script("toSorted", 1, sort::TYPED_TO_SORTED),
    Member::method("with", 2, with),
    Member::script("filter", 1, callbacks::TYPED_FILTER),
    Member::script("forEach", 1, callbacks::TYPED.for_each),
    Member::script("map", 1, callbacks::TYPED_MAP),
    Member::script("reduce", 1, callbacks::TYPED.reduce),
    Member::script("reduceRight", 1, callbacks::TYPED.reduce_right),
    Member::method("toLocaleString", 0, |cx, args| {
        array::to_locale_string(cx, args, array_like(cx, args)?)
    }),
    Member::intrinsic("toString", &ARRAY_TO_STRING),
    Member::getter("", |cx, args| {
        let name = Typed::of(args.this).map(|this| element::name(this.element));
        Ok(name.map_or(Value::UNDEFINED, |name| cx.string(name)))
    })
    .under(&symbols::TO_STRING_TAG),
    Member::alias("", "values").under(&symbols::ITERATOR),
]);

fn this(cx: Cx, args: &Args) -> Res<Typed> {
    Typed::attached(cx, args.this)
}

fn array_like(cx: Cx, args: &Args) -> Res<ArrayLike> {
    this(cx, args).map(|this| (this.object, this.length as u64))
}

fn iterate(cx: Cx, args: &Args, part: Part) -> Res {
    Ok(iterate_array(cx, this(cx, args)?.object, part, 0).into())
}

/// The range given by the argument `first` and the next.
fn range(cx: Cx, args: &Args, first: usize, array: Typed) -> Res<Range<usize>> {
    let range = relative_range(cx, args.at(first), args.at(first + 1), array.length as u64)?;
    Ok(range.start as usize..range.end as usize)
}

/// TypedArrayCreate.
fn create(cx: Cx, constructor: Value, arguments: &[Value]) -> Res<Typed> {
    let array = Typed::attached(cx, constructor.construct(cx, arguments, constructor)?.into())?;
    match arguments {
        [length] if array.length < length.to_length(cx)? as usize => {
            cx.type_error("Derived TypedArray constructor created an array which was too small")
        }
        _ => Ok(array),
    }
}

/// TypedArraySpeciesCreate.
fn create_like(cx: Cx, original: Typed, arguments: &[Value]) -> Res<Typed> {
    create_by_species(cx, original, species_of(cx, original)?, arguments)
}

fn species_of(cx: Cx, original: Typed) -> Res {
    species_constructor(cx, original.object, &CONSTRUCTORS[original.element as usize])
}

fn create_by_species(
    cx: Cx,
    original: Typed,
    constructor: Value,
    arguments: &[Value],
) -> Res<Typed> {
    if let [length] = arguments
        && constructor == CONSTRUCTORS[original.element as usize].get(cx).value()
    {
        return Typed::new(cx, original.element, length.to_length(cx)? as usize, None);
    }
    match create(cx, constructor, arguments)? {
        array if is_big(array.element) == is_big(original.element) => Ok(array),
        _ => cx.type_error("Content type mismatch"),
    }
}

fn of(cx: Cx, args: &Args) -> Res {
    let array = create(cx, args.this, &[args.values.len().into()])?;
    args.values.iter().enumerate().try_for_each(|(index, &item)| array.set(cx, index, item))?;
    Ok(array.object.into())
}

fn from(cx: Cx, args: &Args) -> Res {
    if !args.this.is_constructor() {
        return cx.type_error(format!("{} is not a constructor", args.this.describe(cx)));
    }
    let map = (!args.at(1).is_undefined()).then(|| args.at(1).require_callable(cx)).transpose()?;
    let source = items_of(cx, args.at(0))?;
    let length = source.length(cx)?;
    let array = create(cx, args.this, &[length.into()])?;
    for index in 0..length {
        let item = element(cx, source, index)?;
        let item = map.map_or(Ok(item), |map| map.call(cx, args.at(2), &[item, index.into()]))?;
        array.set(cx, index as usize, item)?;
    }
    Ok(array.object.into())
}

fn copy_within(cx: Cx, args: &Args) -> Res {
    let array = this(cx, args)?;
    let target = relative_index(cx, args.at(0), array.length as u64, 0)? as usize;
    let source = range(cx, args, 1, array)?;
    let count = source.len().min(array.length - target);
    if count > 0 {
        let now = this(cx, args)?;
        let count = count.min(now.length.saturating_sub(target.max(source.start)));
        if count > 0 {
            now.copy_from(cx, target, now, source.start..source.start + count)?;
        }
    }
    Ok(args.this)
}

fn fill(cx: Cx, args: &Args) -> Res {
    let array = this(cx, args)?;
    let (bits, range) = (encode(cx, array.element, args.at(0))?, range(cx, args, 1, array)?);
    let now = this(cx, args)?;
    now.fill(range.start.min(now.length)..range.end.min(now.length), bits);
    Ok(args.this)
}

fn reverse(array: Typed) -> Value {
    for (lower, upper) in paced(0..array.length / 2).zip((0..array.length).rev()) {
        let first = array.bits(lower);
        array.fill(lower..lower + 1, array.bits(upper));
        array.fill(upper..upper + 1, first);
    }
    array.object.into()
}

fn set(cx: Cx, args: &Args) -> Res {
    Typed::require(cx, args.this)?;
    let offset = args.at(1).to_integer(cx)?;
    let check =
        |holds: bool| if holds { Ok(()) } else { cx.range_error("offset is out of bounds") };
    check(offset >= 0.0)?;
    let (target, source) = (this(cx, args)?, args.at(0).to_object(cx)?);
    let typed = source.element_type().map(|_| Typed::attached(cx, source.into())).transpose()?;
    let length = typed.map_or_else(|| source.length(cx), |typed| Ok(typed.length as u64))?;
    check(offset + length as f64 <= target.length as f64)?;
    match typed {
        Some(source) => target.copy_from(cx, offset as usize, source, 0..source.length)?,
        None => {
            // Until a script may have run, the target stays as it is.
            let is_number = |index: &usize| {
                source.kind() == Kind::Array && source.element(*index).is_some_and(Value::is_number)
            };
            let plain = paced(0..length as usize).take_while(is_number).count();
            for (index, item) in (offset as usize..).zip(&source.elements()[..plain]) {
                target.fill(index..index + 1, encode(cx, target.element, item.get())?);
            }
            (plain as u64..length).try_for_each(|index| {
                target.set(cx, offset as usize + index as usize, element(cx, source, index)?)
            })?
        }
    }
    Ok(Value::UNDEFINED)
}

fn slice(cx: Cx, args: &Args) -> Res {
    let array = this(cx, args)?;
    let range = range(cx, args, 0, array)?;
    let copy = create_like(cx, array, &[range.len().into()])?;
    let array = if range.is_empty() { array } else { this(cx, args)? };
    let range = range.start..range.end.min(array.length);
    if !range.is_empty() && array.bytes != copy.bytes {
        copy.copy_from(cx, 0, array, range)?;
    } else {
        // A species that shares the buffer sees the elements copied one at a time.
        paced(range)
            .enumerate()
            .try_for_each(|(to, from)| copy.copy_from(cx, to, array, from..from + 1))?;
    }
    Ok(copy.object.into())
}

fn subarray(cx: Cx, args: &Args) -> Res {
    let array = Typed::require(cx, args.this)?;
    let range = range(cx, args, 0, array)?;
    let constructor = species_of(cx, array)?;
    let now = array.now();
    if constructor == CONSTRUCTORS[array.element as usize].get(cx).value()
        && !array.object.has_trait(traits::RESIZABLE)
        && !now.is_outside
    {
        return Ok(now.part(cx, range).into());
    }
    let offset = array.byte_range(range.clone()).start;
    let arguments = [array.buffer.into(), offset.into(), range.len().into()];
    let count = if array.tracks_length() && args.at(1).is_undefined() { 2 } else { 3 };
    Ok(create_by_species(cx, array, constructor, &arguments[..count])?.object.into())
}

fn with(cx: Cx, args: &Args) -> Res {
    let array = this(cx, args)?;
    let index = args.at(0).to_integer(cx)?;
    let index = if index < 0.0 { array.length as f64 + index } else { index };
    let (bits, now) = (encode(cx, array.element, args.at(1))?, array.now());
    if !(0.0..now.length as f64).contains(&index) {
        return cx.range_error("Invalid typed array index");
    }
    let (copy, index) = (Typed::new(cx, array.element, array.length, None)?, index as usize);
    copy.copy_from(cx, 0, now, 0..now.length.min(copy.length))?;
    (now.length..copy.length).try_for_each(|lost| copy.set(cx, lost, Value::UNDEFINED))?;
    copy.fill(index.min(copy.length)..(index + 1).min(copy.length), bits);
    Ok(copy.object.into())
}

/// `$createTypedLike(array, length)`.
pub(crate) fn create_typed_like(cx: Cx, args: &Args) -> Res {
    Ok(create_like(cx, Typed::require(cx, args.at(0))?, args.from(1))?.object.into())
}

/// `$sortNumerically(array)`, which gives the array.
pub(crate) fn sort_numerically(cx: Cx, args: &Args) -> Res {
    let array = Typed::require(cx, args.at(0))?;
    match array.element.bytes() {
        1 => sort_by_keys(array, |key| key as u8),
        2 => sort_by_keys(array, |key| key as u16),
        4 => sort_by_keys(array, |key| key as u32),
        _ => sort_by_keys(array, |key| key),
    }
    Ok(args.at(0))
}

fn sort_by_keys<K: Ord + Into<u64>>(array: Typed, narrow: impl Fn(u64) -> K) {
    let _scratch = Scratch::of(array.length * size_of::<K>());
    let mut keys = Vec::with_capacity(array.length);
    keys.extend(paced(0..array.length).map(|at| narrow(sort_key(array.element, array.bits(at)))));
    sort_in_pieces(&mut keys);
    // A stop from here on would lose elements.
    for (index, key) in keys.into_iter().enumerate() {
        array.fill(index..index + 1, from_sort_key(array.element, key.into()));
    }
}

fn sort_in_pieces<K: Ord>(keys: &mut [K]) {
    if keys.len() <= 1 << 22 {
        return keys.sort_unstable();
    }
    let mut comparisons = paced(0u64..);
    let (lower, _, upper) = keys.select_nth_unstable_by(keys.len() / 2, |a, b| {
        comparisons.next();
        a.cmp(b)
    });
    for half in [lower, upper] {
        checkpoint();
        sort_in_pieces(half);
    }
}
