//! Reads the types in rustdoc's JSON.

use std::cell::Cell;
use std::collections::HashMap;

use serde_json::Value as Json;

use super::api::{Holder, Type};

const DEEPEST: usize = 32;

/// The kind of a value of one of rustdoc's enums, and its contents.
pub(super) fn variant(value: &Json) -> (&str, &Json) {
    let tagged =
        value.as_object().and_then(|it| it.iter().next()).map(|(kind, inner)| (&**kind, inner));
    tagged.unwrap_or((value.as_str().unwrap_or_default(), &Json::Null))
}

pub(super) fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// The key of an item in the document's tables.
pub(super) fn key(id: &Json) -> String {
    id.as_str().map_or_else(|| id.to_string(), Into::into)
}

/// The generic arguments of a path that are of one kind.
fn arguments<'a>(path: &'a Json, kind: &'a str) -> impl Iterator<Item = &'a Json> {
    list(&path["args"]["angle_bracketed"]["args"]).iter().filter_map(move |it| it.get(kind))
}

/// What the names in one item's types mean.
#[derive(Clone)]
pub(super) struct Reader<'a> {
    pub document: &'a Json,
    /// The shim's path for each public item.
    pub paths: &'a HashMap<String, String>,
    /// `Self`, its associated types as `Self::Item`, and the parameters of an alias or a function.
    pub names: HashMap<String, Result<Type, String>>,
    pub is_result: bool,
    pub depth: usize,
    /// Which of the types that have one of the crate's traits stands for it, and the most that there are.
    pub choice: (usize, &'a Cell<usize>),
}

impl Reader<'_> {
    /// The error says what scripts have no form of.
    pub fn read(&self, ty: &Json) -> Result<Type, String> {
        let inner = |ty: &Json| match self.depth < DEEPEST {
            true => Reader { depth: self.depth + 1, ..self.clone() }.read(ty).map(Box::new),
            false => Err("a type that nests too deeply".to_owned()),
        };
        let named = |name: &str| {
            self.names.get(name).cloned().unwrap_or_else(|| Err(format!("the generic type {name}")))
        };
        Ok(match variant(ty) {
            ("", _) => Type::Unit,
            ("primitive", name) => match text(name) {
                "str" => Type::Text("str".into()),
                "never" => Type::Unit,
                name @ ("f16" | "f128") => return Err(name.into()),
                name => Type::Primitive(name.into()),
            },
            ("tuple", items) if list(items).is_empty() => Type::Unit,
            ("tuple", items) => Type::Tuple(
                list(items).iter().map(|it| inner(it).map(|it| *it)).collect::<Result<_, _>>()?,
            ),
            ("slice", element) => Type::List(Holder::Slice, inner(element)?),
            ("array", array) => Type::List(Holder::Array, inner(&array["type"])?),
            ("borrowed_ref", it) => Type::Reference {
                lifetime: it["lifetime"].as_str().unwrap_or("'_").into(),
                is_mutable: it["is_mutable"] == true,
                target: inner(&it["type"])?,
            },
            ("raw_pointer", it) => Type::Pointer {
                is_mutable: it["is_mutable"] == true,
                target: inner(&it["type"])
                    .ok()
                    .filter(|it| matches!(**it, Type::Primitive(_)))
                    .unwrap_or(Type::Unit.into()),
            },
            ("generic", name) => named(text(name))?,
            ("qualified_path", path) => {
                named(&format!("{}::{}", text(&path["self_type"]["generic"]), text(&path["name"])))?
            }
            ("resolved_path", path) => self.read_path(path, &inner)?,
            ("impl_trait", bounds) => self.read_bounds(list(bounds))?,
            ("dyn_trait", it) if let Some(ty) = self.implementor(&it["traits"][0]["trait"]) => ty,
            ("dyn_trait", it) => {
                let path = &it["traits"][0]["trait"];
                let (key, name) =
                    (format!("dyn {}", key(&path["id"])), format!("dyn {}", self.name_of(path)));
                Type::Object { key, name, path: String::new(), lifetimes: vec!["'_".into()] }
            }
            ("function_pointer", _) => return Err("a function pointer".into()),
            (other, _) => return Err(format!("a type of the kind {other}")),
        })
    }

    /// The last part of the path by which an item is defined, and whether that is in the standard library.
    fn definition(&self, path: &Json) -> (&str, bool) {
        let parts = list(&self.document["paths"][key(&path["id"])]["path"]);
        (
            parts.last().map_or("", text),
            parts.first().is_some_and(|it| ["std", "core", "alloc"].contains(&text(it))),
        )
    }

    pub fn name_of(&self, path: &Json) -> String {
        self.definition(path).0.into()
    }

    pub fn is_standard(&self, path: &Json) -> bool {
        self.definition(path).1
    }

    fn read_path(
        &self,
        path: &Json,
        inner: &dyn Fn(&Json) -> Result<Box<Type>, String>,
    ) -> Result<Type, String> {
        let (id, types) = (key(&path["id"]), Vec::from_iter(arguments(path, "type")));
        let argument = |index: usize| inner(types.get(index).copied().unwrap_or(&Json::Null));
        let (kind, declared) = variant(&self.document["index"][&id]["inner"]);
        let parameters = |kind: &'static str| {
            list(&declared["generics"]["params"])
                .iter()
                .filter(move |it| it["kind"].get(kind).is_some())
        };
        let mut lifetimes =
            Vec::from_iter(arguments(path, "lifetime").map(|it| text(it).to_owned()));
        if kind == "type_alias" && self.depth < DEEPEST {
            let given = |(index, it): (usize, &Json)| {
                let ty = types.get(index).copied().unwrap_or(&it["kind"]["type"]["default"]);
                (text(&it["name"]).to_owned(), inner(ty).map(|it| *it))
            };
            let names = parameters("type").enumerate().map(given).collect();
            let aliased =
                Reader { names, depth: self.depth + 1, ..self.clone() }.read(&declared["type"])?;
            // Its lifetimes are the alias's own, and may be any of the caller's.
            return Ok(with_lifetime(aliased, "'all"));
        }
        Ok(match self.definition(path) {
            (name @ ("String" | "Path" | "PathBuf" | "OsStr" | "OsString"), true) => {
                Type::Text(name.into())
            }
            ("Vec", true) => Type::List(Holder::Vec, argument(0)?),
            ("VecDeque" | "HashSet" | "BTreeSet" | "LinkedList", true) => {
                Type::List(Holder::Collection, argument(0)?)
            }
            ("HashMap" | "BTreeMap", true) => {
                Type::List(Holder::Map, Type::Tuple(vec![*argument(0)?, *argument(1)?]).into())
            }
            (name, true)
                if self.is_result
                    && let Some(item) = standard_item(
                        text(&self.document["paths"][&id]["path"][1]),
                        name,
                        argument(0),
                    ) =>
            {
                Type::Iterator(item.into())
            }
            ("Option", true) => Type::Option(argument(0)?),
            ("Result", _) if kind.is_empty() => Type::Result(argument(0)?),
            ("Ordering", true)
                if self.is_result && self.document["paths"][&id]["path"][1] == "cmp" =>
            {
                Type::Ordering
            }
            (holder @ ("Cow" | "Box"), true) => match *argument(0)? {
                Type::Text(name) => Type::Text(format!("{holder}<{name}>")),
                Type::List(Holder::Slice, element) if holder == "Box" || self.is_result => {
                    Type::List(
                        if holder == "Box" { Holder::Collection } else { Holder::Slice },
                        element,
                    )
                }
                target
                    if holder == "Box"
                        && !matches!(&target, Type::Object { key, .. } if key.starts_with("dyn ")) =>
                {
                    Type::Boxed(target.into())
                }
                _ => self.object(path, &id, lifetimes, inner)?,
            },
            (name, true) if let Some(primitive) = c_type(name) => Type::Primitive(primitive.into()),
            _ => {
                lifetimes.resize(lifetimes.len().max(parameters("lifetime").count()), "'_".into());
                self.object(path, &id, lifetimes, inner)?
            }
        })
    }

    fn object(
        &self,
        path: &Json,
        id: &str,
        mut lifetimes: Vec<String>,
        inner: &dyn Fn(&Json) -> Result<Box<Type>, String>,
    ) -> Result<Type, String> {
        let (mut key, mut name) = (id.to_owned(), self.name_of(path));
        for argument in list(&path["args"]["angle_bracketed"]["args"])
            .iter()
            .filter(|it| it.get("lifetime").is_none())
        {
            let ty = argument.get("type").map(inner).transpose()?;
            for part in ty.iter().flat_map(|it| it.parts()) {
                match part {
                    Type::Object { lifetimes: more, .. } => lifetimes.extend(more.iter().cloned()),
                    Type::Reference { lifetime, .. } => lifetimes.push(lifetime.clone()),
                    Type::Text(holder) if holder.starts_with("Cow") => lifetimes.push("'_".into()),
                    _ => {}
                }
            }
            // `Self` differs from one item to the next, so the type is part of the key, with the text that sets all else apart.
            let own =
                ty.map(|it| serde_json::to_string(&with_any_lifetime(*it)).unwrap_or_default());
            key += &format!("<{}{}>", own.unwrap_or_default(), without_names(argument));
            name = format!("{}<..>", self.name_of(path));
        }
        let path = self.paths.get(&key).cloned().unwrap_or_default();
        Ok(Type::Object { key, name, path, lifetimes })
    }

    /// For an argument, one of the types that have a trait of the crate's own. Scripts must be able to tell them apart.
    fn implementor(&self, path: &Json) -> Option<Type> {
        let index = &self.document["index"];
        let blocks = list(&index[key(&path["id"])]["inner"]["trait"]["implementations"])
            .iter()
            .map(|it| &index[key(it)]["inner"]["impl"]);
        let inner = Reader { depth: self.depth + 1, names: HashMap::new(), ..self.clone() };
        let mut types: Vec<Type> = Vec::new();
        for ty in blocks
            .filter(|it| !self.is_result && self.depth < DEEPEST && it["blanket_impl"].is_null())
            .filter_map(|it| inner.read(&it["for"]).ok())
        {
            let is_alike = |other: &Type| match (other.referent(), ty.referent()) {
                (Type::Text(_), Type::Text(_)) => true,
                (Type::List(_, a), Type::List(_, b)) => a == b,
                (a, b) => a == b,
            };
            let can_be_given = match &ty {
                Type::Text(holder) => holder == "String",
                Type::List(holder, _) => *holder == Holder::Vec,
                _ => {
                    !matches!(ty.referent(), Type::Object { path, .. } if path.is_empty())
                        && !matches!(ty.referent(), Type::List(Holder::Array, _))
                }
            };
            if can_be_given && !types.iter().any(is_alike) {
                types.push(with_any_lifetime(ty));
            }
        }
        self.choice.1.update(|most| most.max(types.len()));
        types.get(self.choice.0.checked_rem(types.len())?).cloned()
    }

    /// The type that stands in for one of which only these bounds are known.
    pub fn read_bounds(&self, bounds: &[Json]) -> Result<Type, String> {
        let inner = Reader { depth: self.depth + 1, ..self.clone() };
        let choose = |bound: &Json| {
            let path = &bound["trait_bound"]["trait"];
            let argument = || arguments(path, "type").next().map(|it| inner.read(it));
            let constraints = list(&path["args"]["angle_bracketed"]["constraints"]);
            let item = || {
                constraints
                    .iter()
                    .find(|it| it["name"] == "Item")
                    .map(|it| inner.read(&it["binding"]["equality"]["type"]))
            };
            Some(match (self.definition(path), self.is_result) {
                _ if self.depth >= DEEPEST => return None,
                (("Display" | "ToString", true), _) => {
                    Type::Text(if self.is_result { "Display" } else { "String" }.into())
                }
                (("Iterator" | "DoubleEndedIterator" | "ExactSizeIterator", true), true) => {
                    Type::Iterator(item()?.ok()?.into())
                }
                (("IntoIterator", true), false) => Type::List(Holder::Vec, item()?.ok()?.into()),
                (("AsRef" | "Borrow" | "Into", true), false) => match argument()?.ok()? {
                    Type::Text(_) => Type::Text("String".into()),
                    Type::List(_, element) => Type::List(Holder::Vec, element),
                    other => other,
                },
                _ => return self.implementor(path),
            })
        };
        bounds.iter().find_map(choose).ok_or_else(|| {
            let names = Vec::from_iter(
                bounds
                    .iter()
                    .map(|it| self.name_of(&it["trait_bound"]["trait"]))
                    .filter(|it| !it.is_empty()),
            );
            if names.is_empty() {
                "a generic type".into()
            } else {
                format!("a generic type that is {}", names.join(" + "))
            }
        })
    }
}

/// The ids and numbers in a type, which are the same wherever it is written.
fn without_names(value: &Json) -> String {
    match value {
        Json::Object(members) => members
            .iter()
            .filter(|it| !["path", "lifetime"].contains(&&**it.0))
            .map(|it| without_names(it.1))
            .collect(),
        Json::Array(items) => items.iter().map(without_names).collect(),
        Json::Null => String::new(),
        other => format!("{other},"),
    }
}

/// Gives it the lifetime `'*`, which may be any that has a name.
pub(super) fn with_any_lifetime(ty: Type) -> Type {
    with_lifetime(ty, "'*")
}

/// `'all` stands for every lifetime.
fn with_lifetime(ty: Type, new: &str) -> Type {
    let inner = |ty: Box<Type>| Box::new(with_lifetime(*ty, new));
    let any = |lifetime: String| if lifetime == "'static" { lifetime } else { new.into() };
    match ty {
        Type::Object { key, name, path, lifetimes } => {
            Type::Object { key, name, path, lifetimes: lifetimes.into_iter().map(any).collect() }
        }
        Type::Reference { lifetime, is_mutable, target } => {
            Type::Reference { lifetime: any(lifetime), is_mutable, target: inner(target) }
        }
        Type::List(holder, it) => Type::List(holder, inner(it)),
        Type::Option(it) => Type::Option(inner(it)),
        Type::Result(it) => Type::Result(inner(it)),
        Type::Boxed(it) => Type::Boxed(inner(it)),
        Type::Tuple(items) => {
            Type::Tuple(items.into_iter().map(|it| with_lifetime(it, new)).collect())
        }
        other => other,
    }
}

/// What one of the standard library's iterators gives, by its module, its name and its first argument.
fn standard_item(module: &str, name: &str, argument: Result<Box<Type>, String>) -> Option<Type> {
    let borrowed = |target| Type::Reference { lifetime: "'all".into(), is_mutable: false, target };
    Some(match (module, name) {
        ("str", "Chars") => Type::Primitive("char".into()),
        ("str", "Bytes") => Type::Primitive("u8".into()),
        ("str", _) if name == "Lines" || name.contains("Split") => {
            borrowed(Type::Text("str".into()).into())
        }
        ("slice", "Iter") => borrowed(argument.ok()?),
        ("vec", "IntoIter") => *argument.ok()?,
        _ => return None,
    })
}

fn c_type(name: &str) -> Option<&'static str> {
    const TYPES: [(&str, &str); 13] = [
        ("c_char", "i8"),
        ("c_schar", "i8"),
        ("c_uchar", "u8"),
        ("c_short", "i16"),
        ("c_ushort", "u16"),
        ("c_int", "i32"),
        ("c_uint", "u32"),
        ("c_long", "i64"),
        ("c_ulong", "u64"),
        ("c_longlong", "i64"),
        ("c_ulonglong", "u64"),
        ("c_float", "f32"),
        ("c_double", "f64"),
    ];
    TYPES.iter().find(|it| it.0 == name).map(|it| it.1)
}
