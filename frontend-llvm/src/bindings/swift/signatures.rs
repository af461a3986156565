//! The declarations that a name may mean: a type's own, its protocols', and those of extensions.
//!
//! They are read from symbols: the bitcode's, and those that Swift's own shared libraries export.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use object::{Object, ObjectSymbol};

use super::declarations::{Declarations, Parts, labels, owner};
use super::members::superclass;
use super::metadata::Descriptor;
use super::support;
use super::types::{Mangled, Type};
use crate::basics::demangle::{Kind, Tree, demangle};
use crate::bindings::model::prelude::{Address, Arc, errors, locked};
use crate::native::libraries::{file_of, system_symbol};

#[derive(Clone)]
pub(super) struct Signature {
    pub within: &'static Declarations,
    /// Its children are the context, the name, the labels and the type.
    pub entity: Tree,
    pub role: String,
    pub is_static: bool,
}

/// For the declarations of native libraries, whose types go by their names alone.
pub(super) static NOWHERE: LazyLock<Declarations> = LazyLock::new(Declarations::default);

impl Signature {
    pub fn labels(&self) -> Vec<String> {
        labels(&self.entity)
    }

    pub fn parameters(&self) -> &[Tree] {
        self.entity.children[3]
            .parameters()
            .filter(|_| self.entity.kind != Kind::Variable)
            .unwrap_or_default()
    }

    pub fn is_generic(&self) -> bool {
        self.entity.children[3].kind == Kind::Generic
            || owner(&self.entity.children[0]).is_some_and(|it| it.kind == Kind::Protocol)
    }

    pub fn is_async(&self) -> bool {
        let ty = &self.entity.children[3];
        let function = if ty.kind == Kind::Generic { &ty.children[0] } else { ty };
        self.entity.kind != Kind::Variable
            && function.children.iter().any(|it| it.kind == Kind::Annotation && it.text == "async")
    }

    fn is_named(&self, name: &str) -> bool {
        self.entity.children[1].text.split(' ').next() == Some(name)
            && self.entity.kind != Kind::Initializer
    }
}

/// Those of a library with this name, that `is_owner` takes for members.
pub(super) fn declared(
    within: &'static Declarations,
    name: &str,
    is_owner: impl Fn(Option<&Tree>) -> bool,
) -> Vec<Signature> {
    let all = within.all().filter(|it| it.1.name().starts_with(name));
    let signatures = all.map(|(owner, it)| {
        (
            owner,
            Signature {
                within,
                entity: it.entity.clone(),
                role: it.role.clone(),
                is_static: it.is_static,
            },
        )
    });
    let mut found = Vec::from_iter(
        signatures.filter(|it| it.1.is_named(name) && is_owner(it.0.as_ref())).map(|it| it.1),
    );
    // The order of a hash table must not decide what is compiled.
    found.sort_by_cached_key(|it| (it.entity.to_string(), it.role.clone()));
    found
}

/// All that a type has under a name.
pub(super) fn members(ty: &'static Type, name: &str) -> Vec<Signature> {
    let loaded = locked(Declarations::loaded()).clone();
    let mut found = Vec::from_iter(loaded.iter().flat_map(|&within| {
        declared(within, name, |it| it.is_some_and(|it| is_member_of(within, ty, it)))
    }));
    let core = support::symbol("swift_conformsToProtocol").ok().and_then(|it| file_of(it.0));
    let own = ty
        .metadata
        .and_then(|it| it.descriptor())
        .filter(|_| ty.home().is_none())
        .and_then(|it| file_of(it.0.0));
    for file in own.filter(|it| Some(it) != core.as_ref()).into_iter().chain(core) {
        let is_ours = |it: &Signature| {
            it.is_named(name)
                && owner(&it.entity.children[0]).is_some_and(|it| is_member_of(&NOWHERE, ty, &it))
        };
        found.extend(exported(file, name).into_iter().filter(is_ours));
    }
    found
}

fn is_member_of(within: &Declarations, ty: &'static Type, owner: &Tree) -> bool {
    let (Some(metadata), Some(descriptor)) = (ty.metadata, descriptor_of(within, owner)) else {
        return false;
    };
    if owner.kind != Kind::Protocol {
        return std::iter::successors(Some(ty), |&it| superclass(it))
            .any(|it| it.metadata.and_then(|it| it.descriptor()) == Some(descriptor));
    }
    errors::describing(|thread| support::conformance(thread, metadata, descriptor))
        .is_ok_and(|it| it.is_some())
}

/// A native library's is found by its symbol. The commonest have short names there.
fn descriptor_of(within: &Declarations, node: &Tree) -> Option<Descriptor> {
    const SHORT: &str = "aArray bBool DDictionary dDouble fFloat hSet IDefaultIndices iInt JCharacter NClosedRange nRange qOptional \
        SString sSubstring uUInt BBinaryFloatingPoint EEncodable eDecodable FFloatingPoint GRandomNumberGenerator HHashable jNumeric \
        KBidirectionalCollection kRandomAccessCollection LComparable lCollection MMutableCollection mRangeReplaceableCollection \
        QEquatable TSequence tIteratorProtocol UUnsignedInteger XRangeExpression xStrideable YRawRepresentable yStringProtocol \
        ZSignedInteger zBinaryInteger";
    within.descriptor(node).or_else(|| {
        let short = node
            .standard_name()
            .and_then(|name| SHORT.split_whitespace().find(|it| it[1..] == *name));
        let name = short.map(|it| format!("S{}", &it[..1])).or_else(|| Mangled::text_of(node))?;
        let symbol = match node.kind {
            Kind::Protocol => {
                format!("$s{}Mp", if short.is_some() { &name } else { name.strip_suffix('P')? })
            }
            _ => format!("$s{name}Mn"),
        };
        system_symbol(&symbol).map(|it| Descriptor(Address(it)))
    })
}

/// Those among a shared library's symbols that may have a name.
fn exported(file: PathBuf, name: &str) -> Vec<Signature> {
    type Symbols = Arc<[String]>;
    static SYMBOLS: LazyLock<Mutex<HashMap<PathBuf, Symbols>>> = LazyLock::new(Mutex::default);
    let read = |file: &PathBuf| {
        let bytes = std::fs::read(file).unwrap_or_default();
        let library = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes).ok();
        let symbols =
            library.iter().flat_map(|it| it.dynamic_symbols()).filter(|it| it.is_definition());
        let mut names = Vec::from_iter(
            symbols
                .filter_map(|it| it.name().ok())
                .filter(|it| it.starts_with("$s"))
                .map(String::from),
        );
        names.sort_unstable();
        names.into()
    };
    let symbols = locked(&SYMBOLS).entry(file).or_insert_with_key(read).clone();
    // A mangled name may refer back to a word, but then that word is in it.
    let word = name.split(|it: char| !it.is_ascii_lowercase()).next().unwrap_or_default();
    let may_have = |symbol: &&String| match name {
        "init" => symbol.contains("fC"),
        "subscript" => ["ig", "is", "igTj", "isTj"].iter().any(|it| symbol.ends_with(it)),
        _ if !name.starts_with(|it: char| it.is_alphabetic() || it == '_') => {
            symbol.contains("oi") || symbol.contains("op")
        }
        _ => symbol.contains(word),
    };
    let signature = |Parts { entity, role, is_static, .. }| Signature {
        within: &NOWHERE,
        entity,
        role,
        is_static,
    };
    symbols
        .iter()
        .filter(may_have)
        .filter_map(|it| Parts::of(&demangle(it)?))
        .map(signature)
        .collect()
}
