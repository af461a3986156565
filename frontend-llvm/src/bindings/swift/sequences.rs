//! Iterates over any `Sequence`, through its conformance.

use self::abi::{Convention, Parameter, Part};
use super::metadata::{Descriptor, Metadata};
use super::support;
use super::types::Type;
use crate::bindings::model::prelude::*;

/// A type, with its table of witnesses for a protocol.
#[derive(Clone, Copy)]
struct Conforming(Metadata, Address);

fn symbol(thread: &Thread, name: &'static str) -> Outcome<Address> {
    support::symbol(name).map_err(|advice| type_error(thread, advice))
}

impl Conforming {
    fn find(thread: &Thread, ty: Metadata, protocol: &'static str) -> Outcome<Option<Conforming>> {
        let Ok(protocol) = support::symbol(protocol) else { return Ok(None) };
        Ok(support::conformance(thread, ty, Descriptor(protocol))?
            .map(|table| Conforming(ty, table)))
    }

    /// `symbols` are those of the protocol's first requirement, and of the associated type.
    fn associated(self, thread: &Thread, symbols: [&'static str; 2]) -> Outcome<Metadata> {
        let words =
            [0, self.1.0, self.0.0.0, symbol(thread, symbols[0])?.0, symbol(thread, symbols[1])?.0];
        support::run(thread, "swift_getAssociatedTypeWitness", &words)
            .map(|[found, _]| Metadata(found))
    }

    /// Calls a requirement that has no parameters, by its dispatch thunk.
    fn call(
        self,
        thread: &Thread,
        requirement: &'static str,
        this: Address,
        result: Address,
    ) -> Outcome<()> {
        let word = Parameter::Value(Part::Scalar(abi::Kind::I64));
        let parameters = [Parameter::StructReturn, Parameter::SwiftSelf, word, word];
        let signature =
            abi::classify(Convention::Swift, &parameters, &[], false).expect("it has no results");
        calls::call(
            thread,
            symbol(thread, requirement)?,
            signature,
            &[result, this, self.0.0, self.1].map(Address::cell),
        )
        .map(drop)
    }
}

/// Gives a type's instances their iterator, if it is a sequence.
pub(super) fn add_iteration(table: &mut Table, ty: &'static Type) {
    let found = ty
        .metadata
        .map(|metadata| errors::describing(|thread| Conforming::find(thread, metadata, "$sSTMp")));
    let Some(Ok(Some(sequence))) = found else { return };
    let iterators = lazy(move || errors::describing(|thread| iterators(thread, sequence)));
    table.iterate = Some(Box::new(move |Call { thread, this, .. }| {
        let (iterator, kind) = (*iterators).clone().map_err(|reason| type_error(thread, reason))?;
        Scope::run(thread, |scope| {
            // Making an iterator consumes the sequence.
            let (copy, at) = (scope.temporary(ty.size, ty.align), iterator.allocate());
            ty.shared().store(scope, this, copy)?;
            sequence
                .call(thread, "$sST12makeIterator0B0QzyFTj", copy, at)
                .inspect_err(|_| at.free())?;
            Native::owned(thread, kind, at, Finalizer::Destroy(iterator))
        })
    }));
}

/// The type of a sequence's iterators, and their kind.
fn iterators(thread: &Thread, sequence: Conforming) -> Outcome<(Ty, Arc<Kind>)> {
    let metadata = sequence.associated(thread, ["$sSTTL", "$s8IteratorSTTl"])?;
    let iterator = Conforming::find(thread, metadata, "$sStMp")?.expect("a sequence requires it");
    let element = iterator.associated(thread, ["$sStTL", "$s7ElementStTl"])?;
    let optional = support::run(thread, "$sSqMa", &[0, element.0.0]).map(|[it, _]| Metadata(it))?;
    let element = Type::of(thread, element)?.shared();
    let next = move |Call { thread, receiver, .. }: Call| {
        Scope::run(thread, |scope| {
            let item = scope.temporary(optional.layout().0, optional.layout().1);
            iterator.call(thread, "$sSt4next7ElementQzSgyFTj", receiver, item)?;
            (optional.tag(thread, item)? == 0).then(|| element.consume(thread, item)).transpose()
        })
    };
    let kind =
        Kind::new("iterator".into(), || Table { next: Some(Box::new(next)), ..Table::default() });
    Ok((Type::of(thread, metadata)?.shared(), kind))
}
