//! Saves strings, symbols and big integers. Strings that share their text go on sharing it.

use super::key::{is_own_symbol, own_symbol};
use crate::prelude::*;

#[derive(Clone, Copy)]
enum Form {
    Text,
    Key,
    Joined,
    Part,
}

variants!(Form { Text, Key, Joined, Part });

/// A shorter string is copied, so that it does not bring a long text with it.
const SHORTEST_PART: usize = 256;

/// Stands for all the text of which a string is part.
struct Whole(Gc<Str>);

heap_type!(Whole, "whole text", [0]);
saved!(Whole, "shared text");

impl Saved for Whole {
    fn write(&self, out: &mut Saver) -> Saving {
        write_units(self.0.whole().0, out);
        Ok(())
    }

    fn make(input: &mut Loader) -> Loading {
        read_units(input, Str::from_units)
    }
}

fn write_units(units: Units, out: &mut Saver) {
    out.data(&matches!(units, Units::Utf16(_)));
    match units {
        Units::Latin1(units) => out.bytes(units.iter().copied()),
        Units::Utf16(units) => {
            out.bytes((0..2 * units.len()).map(|at| units[at / 2].to_le_bytes()[at % 2]))
        }
    }
}

fn read_units(input: &mut Loader, make: fn(&Heap, Units) -> Gc<Str>) -> Loading {
    let ((is_wide, bytes), heap) = (input.data::<(bool, &[u8])>()?, input.cx.heap());
    Flaw::unless(bytes.len() >> u8::from(is_wide) <= Str::MAX_LENGTH)?;
    if !is_wide {
        return Ok(make(heap, Units::Latin1(bytes)).into());
    }
    let units = Vec::from_iter(bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)));
    Ok(make(heap, Units::Utf16(&units)).into())
}

/// Writes all the ropes in a rope, the innermost first, so that nothing recurses.
fn write_inner_ropes(halves: [Gc<Str>; 2], out: &mut Saver) -> Saving {
    let mut pending = Vec::from(halves);
    while let Some(&next) = pending.last() {
        let halves =
            next.halves().filter(|_| next.len() >= SHORTEST_PART && !out.has_written(next));
        match halves.into_iter().flatten().find(|&half| !out.has_written(half)) {
            Some(half) => pending.push(half),
            None => _ = (out.number_of(next.into())?, pending.pop()),
        }
    }
    Ok(())
}

saved!(Str, "string");

impl Saved for Str {
    fn write(&self, out: &mut Saver) -> Saving {
        let is_long = self.len() >= SHORTEST_PART && !self.is_interned();
        if let Some(halves) = self.halves().filter(|_| is_long) {
            write_inner_ropes(halves, out)?;
            return (Form::Joined, halves).save(out);
        }
        let (whole, start) = self.whole();
        if !is_long {
            if self.is_interned() { Form::Key } else { Form::Text }.save(out)?;
            write_units(self.units(), out);
            return Ok(());
        }
        let address = match whole {
            Units::Latin1(units) => units.as_ptr().addr(),
            Units::Utf16(units) => units.as_ptr().addr(),
        };
        let this = self.substring(out.cx.heap(), 0..self.len());
        (Form::Part, out.stand_in(address, || Whole(this)), start, self.len()).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        match input.take()? {
            Form::Text => read_units(input, Str::from_units),
            Form::Key => read_units(input, Str::intern_units),
            Form::Joined => {
                let joined = Str::concat(input.cx.heap(), input.take()?, input.take()?);
                joined.map(Value::from).ok_or(Flaw::Damaged)
            }
            Form::Part => {
                let (whole, start, length): (Gc<Str>, usize, usize) = input.take()?;
                Flaw::unless(start <= whole.len() && length <= whole.len() - start)?;
                Ok(whole.substring(input.cx.heap(), start..start + length).into())
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Sort {
    Plain,
    Private,
    Registered,
    BuiltIn,
}

variants!(Sort { Plain, Private, Registered, BuiltIn });
saved!(Symbol, "symbol");

impl Saved for Symbol {
    fn write(&self, out: &mut Saver) -> Saving {
        let sort = match self {
            _ if is_own_symbol(out.cx, self) => Sort::BuiltIn,
            Symbol { registered: true, .. } => Sort::Registered,
            Symbol { private: true, .. } => Sort::Private,
            _ => Sort::Plain,
        };
        (sort, self.description).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let cx = input.cx;
        Ok(match input.take::<(Sort, Option<Gc<Str>>)>()? {
            (Sort::BuiltIn, Some(name)) => own_symbol(cx, &name.to_string()).into(),
            (Sort::Registered, Some(name)) => (cx.library().registered_symbol)(cx, name)?,
            (sort, description) => {
                let private = matches!(sort, Sort::Private);
                cx.alloc(Symbol { description, registered: false, private }).into()
            }
        })
    }
}

saved!(BigInt, "bigint");

impl Saved for BigInt {
    fn write(&self, out: &mut Saver) -> Saving {
        out.bytes(self.0.to_signed_bytes_le().into_iter());
        Ok(())
    }

    fn make(input: &mut Loader) -> Loading {
        Ok(BigInt::value(input.cx, num_bigint::BigInt::from_signed_bytes_le(input.data()?)))
    }
}
