//! `Map` and `Set`.

mod algebra;
mod cases;
mod table;
pub(crate) mod weak;
mod weak_table;

pub(crate) use cases::{specialise_keyed, specialise_step};
pub(crate) use table::Table;

use super::iterator::{ITERATOR_PROTOTYPE, Part, state};
use super::support::{for_each_entry, incompatible, require_new, species, this_data};
use crate::objects::function::{StepFn, is_original};
use crate::prelude::*;
use perigord_engine::interop::Contents;
use table::Cursor;

/// A `Map`, or a `Set`, whose values are its keys.
#[derive(Default)]
pub(crate) struct Keyed<const IS_SET: bool>(pub Table);

impl<const IS_SET: bool> AsRef<Table> for Keyed<IS_SET> {
    fn as_ref(&self) -> &Table {
        &self.0
    }
}

pub(crate) type Map = Keyed<false>;
pub(crate) type Set = Keyed<true>;

heap_type!(
    #[write_barriers]
    Map,
    "map",
    [0]
);
heap_type!(
    #[write_barriers]
    Set,
    "set",
    [0]
);

pub(crate) struct KeyedIterator<const IS_SET: bool> {
    /// `None` once it is done.
    pub source: Slot<Option<Gc<Keyed<IS_SET>>>>,
    pub cursor: Cell<Cursor>,
    pub part: Part,
}

heap_type!(#[write_barriers] KeyedIterator<false>, "map iterator", [source]);
heap_type!(#[write_barriers] KeyedIterator<true>, "set iterator", [source]);

saved!(Map, "map");
saved!(Set, "set");
saved!(KeyedIterator<false>, "map iterator", { source, cursor, part });
saved!(KeyedIterator<true>, "set iterator", { source, cursor, part });
root!("%MapIteratorPrototype%", MAP_ITERATOR_PROTOTYPE);
root!("%SetIteratorPrototype%", SET_ITERATOR_PROTOTYPE);

impl<const IS_SET: bool> Saved for Keyed<IS_SET>
where
    Self: HeapType,
{
    fn write(&self, _: &mut Saver) -> Saving {
        Ok(())
    }

    fn make(input: &mut Loader) -> Loading {
        Ok(input.cx.alloc(Self::default()).into())
    }

    fn write_rest(&self, out: &mut Saver) -> Saving {
        self.0.write_entries(out)
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        self.0.read_entries(input)
    }
}

pub(super) static MAP: Intrinsic = Intrinsic::class("Map", 0, &MAP_PROTOTYPE, |cx, args| {
    fill_entries(cx, args, construct(cx, args, &MAP_PROTOTYPE, Map::default())?)
})
.with(&[Member::method("groupBy", 2, group_by), species()]);

pub(crate) static MAP_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&MAP).with(&[
    Member::method("get", 1, |cx, args| {
        Ok(this_data::<Map>(cx, args)?.0.get(args.at(0)).unwrap_or_default())
    }),
    Member::method("set", 2, |cx, args| {
        this_data::<Map>(cx, args)?.0.insert(cx, args.at(0), args.at(1)).map(|()| args.this)
    }),
    Member::method("has", 1, has::<Map>),
    Member::method("delete", 1, delete::<Map>),
    Member::method("clear", 0, clear::<Map>),
    Member::method("entries", 0, |cx, args| iterate::<false>(cx, args, Part::Entries)),
    Member::script(
        "forEach",
        1,
        r#"function (callback, self) {
                var cursor = $mapCursor(this);
                if (typeof callback !== "function") $notCallable(callback);
                while ($advance(cursor)) $call(callback, self, cursor[1], cursor[0], this);
            }"#,
    ),
    Member::method("keys", 0, |cx, args| iterate::<false>(cx, args, Part::Keys)),
    Member::getter("size", size::<Map>),
    Member::method("values", 0, |cx, args| iterate::<false>(cx, args, Part::Values)),
    Member::tag("Map"),
    Member::alias("", "entries").under(&symbols::ITERATOR),
]);

pub(super) static SET: Intrinsic = Intrinsic::class("Set", 0, &SET_PROTOTYPE, |cx, args| {
    fill_items(cx, args, construct(cx, args, &SET_PROTOTYPE, Set::default())?)
})
.with(&[species()]);

pub(crate) static SET_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&SET).with(&[
    Member::method("has", 1, has::<Set>),
    Member::method("add", 1, |cx, args| {
        let set = this_data::<Set>(cx, args)?;
        set.0.insert(cx, args.at(0), Value::UNDEFINED).map(|()| args.this)
    }),
    Member::method("delete", 1, delete::<Set>),
    Member::method("clear", 0, clear::<Set>),
    Member::method("entries", 0, |cx, args| iterate::<true>(cx, args, Part::Entries)),
    Member::script(
        "forEach",
        1,
        r#"function (callback, self) {
                var cursor = $setCursor(this);
                if (typeof callback !== "function") $notCallable(callback);
                while ($advance(cursor)) $call(callback, self, cursor[0], cursor[0], this);
            }"#,
    ),
    Member::getter("size", size::<Set>),
    Member::method("values", 0, |cx, args| iterate::<true>(cx, args, Part::Values)),
    Member::alias("keys", "values"),
    Member::method("union", 1, algebra::union),
    Member::method("intersection", 1, algebra::intersection),
    Member::method("difference", 1, algebra::difference),
    Member::method("symmetricDifference", 1, algebra::symmetric_difference),
    Member::method("isSubsetOf", 1, algebra::is_subset_of),
    Member::method("isSupersetOf", 1, algebra::is_superset_of),
    Member::method("isDisjointFrom", 1, algebra::is_disjoint_from),
    Member::tag("Set"),
    Member::alias("", "values").under(&symbols::ITERATOR),
]);

static MAP_ITERATOR_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE)
    .with(&[Member::next(step::<false>), Member::tag("Map Iterator")]);

static SET_ITERATOR_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE)
    .with(&[Member::next(step::<true>), Member::tag("Set Iterator")]);

/// What a `Map` or a `Set` holds, for another language.
pub(crate) fn keyed_contents(cx: Cx, object: Obj) -> Option<Contents> {
    if let Some(map) = object.data::<Map>() {
        let entries = map.0.iter().map(|(key, value)| cx.array(&[key, value]));
        return Some(Contents::Entries(cx.array_of(entries).into()));
    }
    Some(Contents::Items(cx.array_of(object.data::<Set>()?.0.iter().map(|it| it.0)).into()))
}

fn construct<T: HeapType>(cx: Cx, args: &Args, default: &'static Intrinsic, data: T) -> Res<Obj> {
    require_new(cx, args)?;
    Ok(cx.data_object(cx.prototype_for(args.new_target, default)?, data))
}

fn fill_entries(cx: Cx, args: &Args, map: Obj) -> Res {
    if !args.at(0).is_nullish() {
        let set = map.get(cx, &names::SET)?.require_callable(cx)?;
        let table = map.data::<Map>().filter(|_| is_original(cx, set, &MAP_PROTOTYPE, "set"));
        for_each_entry(cx, args.at(0), |key, value| match table {
            Some(table) => table.0.insert(cx, key, value),
            None => set.call(cx, map.into(), &[key, value]).map(drop),
        })?;
    }
    Ok(map.into())
}

fn fill_items(cx: Cx, args: &Args, set: Obj) -> Res {
    if !args.at(0).is_nullish() {
        let add = set.get(cx, &names::ADD)?.require_callable(cx)?;
        let table = set.data::<Set>().filter(|_| is_original(cx, add, &SET_PROTOTYPE, "add"));
        let items = Iter::new(cx, args.at(0))?;
        table
            .zip(args.at(0).as_object())
            .inspect(|(set, it)| set.0.expect(cx, it.dense_length(cx).unwrap_or(0)));
        items.for_each(cx, |item| match table {
            Some(table) => table.0.insert(cx, item, Value::UNDEFINED),
            None => add.call(cx, set.into(), &[item]).map(drop),
        })?;
    }
    Ok(set.into())
}

fn group_by(cx: Cx, args: &Args) -> Res {
    let (callback, map) = (args.at(1).require_callable(cx)?, cx.alloc(Map::default()));
    let mut index = 0u64;
    Iter::new(cx, args.at(0))?.for_each(cx, |item| {
        let key = callback.call(cx, Value::UNDEFINED, &[item, index.into()])?;
        index += 1;
        match map.0.get(key).and_then(Value::as_object) {
            Some(group) => group.push(cx, item),
            None => map.0.insert(cx, key, cx.array(&[item]).into()),
        }
    })?;
    Ok(cx.object_of_kind(Kind::Data, Some(MAP_PROTOTYPE.get(cx)), map.into()).into())
}

fn has<T: HeapType + AsRef<Table>>(cx: Cx, args: &Args) -> Res {
    Ok(this_data::<T>(cx, args)?.as_ref().get(args.at(0)).is_some().into())
}

fn delete<T: HeapType + AsRef<Table>>(cx: Cx, args: &Args) -> Res {
    Ok(this_data::<T>(cx, args)?.as_ref().remove(args.at(0)).into())
}

fn clear<T: HeapType + AsRef<Table>>(cx: Cx, args: &Args) -> Res {
    this_data::<T>(cx, args)?.as_ref().clear();
    Ok(Value::UNDEFINED)
}

fn size<T: HeapType + AsRef<Table>>(cx: Cx, args: &Args) -> Res {
    Ok(this_data::<T>(cx, args)?.as_ref().len().into())
}

fn iterate<const IS_SET: bool>(cx: Cx, args: &Args, part: Part) -> Res
where
    Keyed<IS_SET>: HeapType,
    KeyedIterator<IS_SET>: HeapType,
{
    let source = Slot::new(Some(this_data::<Keyed<IS_SET>>(cx, args)?));
    let prototype = if IS_SET { &SET_ITERATOR_PROTOTYPE } else { &MAP_ITERATOR_PROTOTYPE };
    let state = KeyedIterator { source, cursor: Cell::default(), part };
    Ok(cx.data_object(prototype.get(cx), state).into())
}

impl<const IS_SET: bool> KeyedIterator<IS_SET> {
    #[inline]
    fn next(&self) -> Option<(Value, Value)> {
        let mut cursor = self.cursor.get();
        let entry = self.source.get()?.0.next(&mut cursor);
        self.cursor.set(cursor);
        if entry.is_none() {
            self.source.set(None);
        }
        entry.map(|(key, value)| (key, if IS_SET { key } else { value }))
    }
}

fn step<const IS_SET: bool>(cx: Cx, this: Value) -> Res<Option<Value>>
where
    KeyedIterator<IS_SET>: HeapType,
{
    let state = state::<KeyedIterator<IS_SET>>(cx, this)?;
    Ok(state.next().map(|(key, value)| state.part.of(cx, key, value)))
}

/// The state of an iterator of this kind, if its `next` is the original.
fn plain_state<const IS_SET: bool>(cx: Cx, items: Iter) -> Option<Gc<KeyedIterator<IS_SET>>>
where
    KeyedIterator<IS_SET>: HeapType,
{
    let is_original = |it: StepFn| std::ptr::fn_addr_eq(it, step::<IS_SET> as StepFn);
    items.iterator.data().filter(|_| Iter::direct(cx, items.next).is_some_and(is_original))
}

pub(crate) fn append_keyed(cx: Cx, items: Iter, array: Obj) -> Res<()> {
    append_rest::<false>(cx, items, array)?;
    append_rest::<true>(cx, items, array)
}

fn append_rest<const IS_SET: bool>(cx: Cx, items: Iter, array: Obj) -> Res<()>
where
    KeyedIterator<IS_SET>: HeapType,
{
    if let Some(state) = plain_state::<IS_SET>(cx, items)
        && let Some(source) = state.source.get()
    {
        let (start, most) = (array.array_length() as usize, source.0.len());
        let _opaque = cx.opaque();
        array.resize_dense(cx, start + most)?;
        let (elements, mut cursor) = (array.elements(), state.cursor.get());
        let end = start
            + match state.part {
                Part::Entries => {
                    source.0.copy_rest(&mut cursor, &elements[start..], |key, value| {
                        Part::Entries.of(cx, key, if IS_SET { key } else { value })
                    })
                }
                Part::Values if !IS_SET => {
                    source.0.copy_rest(&mut cursor, &elements[start..], |_, it| it)
                }
                _ => source.0.copy_rest(&mut cursor, &elements[start..], |it, _| it),
            };
        state.cursor.set(cursor);
        array.resize_dense(cx, end)?;
    }
    Ok(())
}

/// `$mapCursor(map)` and `$setCursor(set)`: an array of a key, a value and the state of `$advance`.
pub(super) fn cursor<const IS_SET: bool>(cx: Cx, args: &Args) -> Res
where
    Keyed<IS_SET>: HeapType,
    KeyedIterator<IS_SET>: HeapType,
{
    let Some(source) = args.at(0).data::<Keyed<IS_SET>>() else {
        let callee = cx.function("forEach", 0, incompatible);
        return incompatible(cx, &Args { callee, this: args.at(0), ..*args });
    };
    let source = Slot::new(Some(source));
    let state = cx.alloc(KeyedIterator { source, cursor: Cell::default(), part: Part::Entries });
    Ok(cx.array(&[Value::UNDEFINED, Value::UNDEFINED, state.into()]).into())
}

/// `$advance(cursor)`, which says whether there was another entry.
pub(super) fn advance(cx: Cx, args: &Args) -> Res {
    let slots = args.at(0).to_object(cx)?.elements();
    let entry = match slots[2].get().cast::<KeyedIterator<false>>() {
        Some(state) => state.next(),
        None => slots[2].get().cast::<KeyedIterator<true>>().and_then(|state| state.next()),
    };
    let Some((key, value)) = entry else { return Ok(Value::FALSE) };
    slots[0].set(key);
    slots[1].set(value);
    Ok(Value::TRUE)
}
