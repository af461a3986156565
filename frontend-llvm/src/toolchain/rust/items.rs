//! Reads a crate's public items from rustdoc's JSON.

use std::cell::Cell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use serde_json::Value as Json;

use super::api::{Api, Declared, Function, Member, Role, Target, Type};
use super::types::{Reader, key, list, text, variant, with_any_lifetime};

/// A name, with its type or why scripts cannot use that.
type Field = (String, Result<Type, String>);

/// The standard traits whose methods are offered, with their paths.
const TRAITS: [(&str, &str); 6] = [
    ("clone", "Clone"),
    ("default", "Default"),
    ("str", "FromStr"),
    ("cmp", "PartialEq PartialOrd Ord"),
    ("convert", "From TryFrom"),
    (
        "ops",
        "Add Sub Mul Div Rem Neg Not BitAnd BitOr BitXor Shl Shr Index AddAssign SubAssign MulAssign DivAssign",
    ),
];

const MOST_OVERLOADS: usize = 16;

struct Items<'a> {
    document: &'a Json,
    paths: HashMap<String, String>,
    api: Api,
    choices: Cell<usize>,
}

pub(super) fn read(document: &Json) -> Result<Api, String> {
    if variant(&document["index"][key(&document["root"])]["inner"]).0 != "module" {
        return Err(format!(
            "rustdoc's JSON has the version {}, whose form is not known",
            document["format_version"]
        ));
    }
    let mut items =
        Items { document, paths: HashMap::new(), api: Api::default(), choices: Cell::new(0) };
    let named = items.public_names();
    for (module, name, id) in &named {
        let path = if module.is_empty() { name.clone() } else { format!("{module}::{name}") };
        let escaped = String::from_iter(path.split("::").map(|it| format!("::r#{it}")));
        items.paths.entry(id.clone()).or_insert(format!("library{escaped}"));
    }
    let mut done = HashMap::new();
    for (module, name, id) in named {
        for target in items.targets(&name, &id, &mut done) {
            items.api.members.push(Member { module: module.clone(), name: name.clone(), target });
        }
    }
    Ok(items.api)
}

impl<'a> Items<'a> {
    fn item(&self, id: &str) -> (&'a Json, &'a str, &'a Json) {
        let item = &self.document["index"][id];
        let (kind, inner) = variant(&item["inner"]);
        (item, kind, inner)
    }

    /// Each name with its module and its item, those with the shortest paths first.
    fn public_names(&self) -> Vec<(String, String, String)> {
        let root = key(&self.document["root"]);
        let (mut named, mut seen, mut entered) =
            (Vec::new(), HashSet::new(), HashSet::from([root.clone()]));
        let mut left = VecDeque::from([(String::new(), root)]);
        while let Some((module, id)) = left.pop_front() {
            let (_, _, inner) = self.item(&id);
            for id in list(inner.get("items").unwrap_or(&inner["variants"])).iter().map(key) {
                let (item, kind, inner) = self.item(&id);
                let (name, id) = match kind {
                    "use" if inner["is_glob"] == true => {
                        if seen.insert((module.clone(), "*".to_owned(), key(&inner["id"]))) {
                            left.push_front((module.clone(), key(&inner["id"])));
                        }
                        continue;
                    }
                    "use" => (text(&inner["name"]), key(&inner["id"])),
                    "impl" | "extern_crate" | "" => continue,
                    _ => (text(&item["name"]), id),
                };
                if name == "_" || !seen.insert((module.clone(), name.into(), id.clone())) {
                    continue;
                } else if self.item(&id).1 == "module" && entered.insert(id.clone()) {
                    left.push_back((
                        if module.is_empty() { name.into() } else { format!("{module}::{name}") },
                        id.clone(),
                    ));
                }
                named.push((module.clone(), name.into(), id));
            }
        }
        named
    }

    fn reader(&self) -> Reader<'_> {
        Reader {
            document: self.document,
            paths: &self.paths,
            names: HashMap::new(),
            is_result: false,
            depth: 0,
            choice: (0, &self.choices),
        }
    }

    /// `done` has the indices of the functions of each item that has any.
    fn targets(
        &mut self,
        name: &str,
        id: &str,
        done: &mut HashMap<String, Range<usize>>,
    ) -> Vec<Target> {
        let ((_, kind, inner), path) = (self.item(id), self.paths[id].clone());
        let title = path.replace("r#", "").replacen("library::", "", 1);
        let functions = match kind {
            _ if done.contains_key(id) => Vec::new(),
            "function" => self.overloads(self.reader(), (name, title), &path, inner),
            "constant" => vec![self.constant(self.reader(), (name, title), path, inner)],
            "static" => {
                vec![self.constant(self.reader(), (name, title), format!("&{path}"), inner)]
            }
            _ => return vec![self.other_target(id, title)],
        };
        let first = self.api.functions.len();
        self.api.functions.extend(functions);
        done.entry(id.into())
            .or_insert(first..self.api.functions.len())
            .clone()
            .map(Target::Function)
            .collect()
    }

    fn other_target(&mut self, id: &str, title: String) -> Target {
        let (_, kind, inner) = self.item(id);
        let is_generic = list(&inner["generics"]["params"])
            .iter()
            .any(|it| it["kind"].get("lifetime").is_none());
        Target::Unavailable(match kind {
            "module" => return Target::Module(title),
            "struct" | "enum" | "type_alias" if is_generic => {
                "is generic, so only Rust can name a type of it".into()
            }
            "struct" | "enum" | "trait" => {
                if self.api.types.iter().all(|it| it.key != id) {
                    self.add_type(id, title);
                }
                return Target::Type(id.into());
            }
            "type_alias" => match self.reader().read(&inner["type"]) {
                Ok(Type::Object { key, path, .. }) if !path.is_empty() => return Target::Type(key),
                _ => "names a type that is not the crate's own".into(),
            },
            "macro" | "proc_macro" => "is a macro, which only Rust can expand".into(),
            "variant" => "is a variant: take it from its enum".into(),
            "" => "is another crate's. Load that crate".into(),
            other => format!("is a {other}, which scripts have no form of"),
        })
    }

    /// One for each type that has the crate's own trait, if a parameter may be any of those.
    fn overloads(
        &self,
        reader: Reader,
        (name, title): (&str, String),
        callee: &str,
        inner: &Json,
    ) -> Vec<Function> {
        let choices = Cell::new(1);
        let function = |index| {
            self.function(
                Reader { choice: (index, &choices), ..reader.clone() },
                (name, title.clone()),
                callee,
                inner,
            )
        };
        (0..).take_while(|&index| index < choices.get().min(MOST_OVERLOADS)).map(function).collect()
    }

    fn constant(
        &self,
        reader: Reader,
        (name, title): (&str, String),
        expression: String,
        inner: &Json,
    ) -> Function {
        let result = Reader { is_result: true, ..reader }.read(&inner["type"]).map(|ty| {
            match expression.starts_with('&') {
                true => Type::Reference {
                    lifetime: "'static".into(),
                    is_mutable: false,
                    target: ty.into(),
                },
                false => ty,
            }
        });
        function(name, title, Role::Constant, Ok(Vec::new()), result, expression)
    }

    /// A generic parameter has the type that its bounds suggest, if any.
    fn function(
        &self,
        mut reader: Reader,
        (name, title): (&str, String),
        callee: &str,
        inner: &Json,
    ) -> Function {
        let (generics, inputs) = (&inner["generics"], list(&inner["sig"]["inputs"]));
        let generic =
            list(&generics["params"]).iter().filter(|it| it["kind"].get("type").is_some());
        // One's bounds may name a later one.
        for parameter in generic.clone().chain(generic) {
            let predicates =
                list(&generics["where_predicates"]).iter().map(|it| &it["bound_predicate"]);
            let later = predicates
                .filter(|it| it["type"]["generic"] == parameter["name"])
                .flat_map(|it| list(&it["bounds"]));
            let bounds = Vec::from_iter(
                list(&parameter["kind"]["type"]["bounds"]).iter().chain(later).cloned(),
            );
            reader.names.insert(text(&parameter["name"]).into(), reader.read_bounds(&bounds));
        }
        let parameters =
            inputs.iter().map(|it| Ok((text(&it[0]).to_owned(), reader.read(&it[1])?))).collect();
        let result = match inner["header"]["is_async"] == true {
            true => Err("a future, which needs an executor".into()),
            false => Reader { is_result: true, ..reader }.read(&inner["sig"]["output"]),
        };
        let role = if inputs.first().is_some_and(|it| it[0] == "self") {
            Role::Method
        } else {
            Role::Function
        };
        let arguments =
            Vec::from_iter((0..inputs.len()).map(|index| format!("v{index}"))).join(", ");
        function(name, title, role, parameters, result, format!("{callee}({arguments})"))
    }

    fn add_type(&mut self, id: &str, title: String) {
        let (_, kind, inner) = self.item(id);
        let lifetimes =
            list(&inner["generics"]["params"]).iter().map(|_| "'*".to_owned()).collect();
        let name = title.rsplit("::").next().unwrap_or_default().to_owned();
        let this = Type::Object { key: id.into(), name, path: self.paths[id].clone(), lifetimes };
        let (mut functions, mut variants) = (Vec::new(), Vec::new());
        match kind {
            "struct" => functions.extend(self.fields(&this, &title, &inner["kind"])),
            "enum" => variants = self.variants(&this, &title, inner, &mut functions),
            _ => {}
        }
        let mut blocks = Vec::from_iter(
            list(inner.get("impls").unwrap_or(&inner["implementations"]))
                .iter()
                .map(|it| self.item(&key(it)).2),
        );
        blocks.retain(|it| {
            it["blanket_impl"].is_null()
                && it["is_synthetic"] == false
                && it["is_negative"] == false
        });
        blocks.sort_by_key(|it| !it["trait"].is_null());
        let mut inherent = HashSet::new();
        for block in blocks
            .into_iter()
            .filter(|it| kind == "trait" || key(&it["for"]["resolved_path"]["id"]) == id)
        {
            for mut function in self.block(block, &title) {
                if block["trait"].is_null() {
                    inherent.insert(function.name.clone());
                } else if inherent.contains(&function.name) && function.role != Role::Next {
                    continue;
                }
                if kind == "trait" {
                    function.role = if function.role == Role::Constant {
                        Role::Constant
                    } else {
                        Role::Function
                    };
                }
                functions.push(function);
            }
        }
        let first = self.api.functions.len();
        self.api.functions.extend(functions);
        self.api.types.push(Declared {
            key: id.into(),
            name: title,
            functions: (first..self.api.functions.len()).collect(),
            variants,
        });
    }

    /// The functions and constants of an `impl` block.
    fn block(&self, block: &Json, title: &str) -> Vec<Function> {
        let (mut reader, implemented) = (self.reader(), &block["trait"]);
        let this = reader.read(&block["for"]);
        let (name, own) = (reader.name_of(implemented), self.paths.get(&key(&implemented["id"])));
        let standard = TRAITS
            .iter()
            .find(|it| it.1.split(' ').any(|known| known == name))
            .filter(|_| reader.is_standard(implemented));
        let is_iterator = name == "Iterator" && reader.is_standard(implemented);
        let spelled = if let Ok(Type::Object { path, .. }) = &this {
            Some(path.clone()).filter(|it| !it.is_empty())
        } else {
            None
        };
        let holes = Vec::from_iter(
            list(&implemented["args"]["angle_bracketed"]["args"])
                .iter()
                .filter(|it| it.get("type").is_some())
                .map(|_| "_"),
        )
        .join(", ");
        let owner =
            match (own.cloned().or(standard.map(|it| format!("std::{}::{name}", it.0))), spelled) {
                (_, Some(path)) if implemented.is_null() || is_iterator => format!("<{path}>"),
                (Some(implemented), path) => {
                    format!("<{} as {implemented}<{holes}>>", path.as_deref().unwrap_or("_"))
                }
                _ => return Vec::new(),
            };
        let is_generic = list(&block["generics"]["params"])
            .iter()
            .any(|it| it["kind"].get("lifetime").is_none());
        if is_generic && !implemented.is_null() && (own.is_none() || this.is_err()) {
            return Vec::new();
        }
        reader.names.insert("Self".into(), this.map(with_any_lifetime));
        let provided = |id: &&Json| {
            own.is_some()
                && list(&block["provided_trait_methods"]).contains(&self.item(&key(id)).0["name"])
        };
        let ids = list(&block["items"])
            .iter()
            .chain(list(&self.item(&key(&implemented["id"])).2["items"]).iter().filter(provided));
        let items = Vec::from_iter(ids.map(|it| self.item(&key(it))));
        for (item, _, inner) in items.iter().filter(|it| it.1 == "assoc_type") {
            let ty = Reader { is_result: true, ..reader.clone() }.read(&inner["type"]);
            reader.names.insert(format!("Self::{}", text(&item["name"])), ty);
        }
        let (mut functions, mut seen) = (Vec::new(), HashSet::new());
        for (item, kind, inner) in items {
            let name = text(&item["name"]);
            let (names, callee) =
                ((name, format!("{title}::{name}")), format!("{owner}::r#{name}"));
            functions.extend(match kind {
                _ if !seen.insert(name) || is_iterator && name != "next" => Vec::new(),
                "function" if is_iterator => vec![Function {
                    role: Role::Next,
                    ..self.function(reader.clone(), names, "Iterator::next", inner)
                }],
                "function" => self.overloads(reader.clone(), names, &callee, inner),
                "assoc_const" => vec![self.constant(reader.clone(), names, callee, inner)],
                _ => Vec::new(),
            });
        }
        functions
    }

    /// The name and the type of each public field of a struct or a variant, and whether there are no others.
    fn field_types(&self, this: &Type, kind: &Json, is_result: bool) -> (Vec<Field>, bool) {
        let (_, fields) = variant(kind);
        let ids = list(fields.get("fields").unwrap_or(fields));
        let reader = Reader {
            is_result,
            names: [("Self".into(), Ok(this.clone()))].into(),
            ..self.reader()
        };
        let typed = |id: &Json| {
            let (item, _, ty) = self.item(&key(id));
            (text(&item["name"]).to_owned(), reader.read(ty).map(with_any_lifetime))
        };
        let is_whole = fields["has_stripped_fields"] != true && !ids.contains(&Json::Null);
        (ids.iter().filter(|it| !it.is_null()).map(typed).collect(), is_whole)
    }

    fn literal(
        &self,
        this: &Type,
        (name, title): (&str, String),
        path: &str,
        kind: &Json,
    ) -> Option<Function> {
        let (fields, is_whole) = self.field_types(this, kind, false);
        let members = String::from_iter(
            fields
                .iter()
                .enumerate()
                .map(|(index, it)| format!("{}: v{index}, ", field_name(&it.0))),
        );
        let parameters = fields.into_iter().map(|(name, ty)| Ok((name, ty?))).collect();
        is_whole.then(|| {
            function(
                name,
                title,
                Role::Literal,
                parameters,
                Ok(this.clone()),
                format!("{path} {{ {members}}}"),
            )
        })
    }

    fn fields(&self, this: &Type, title: &str, kind: &Json) -> Vec<Function> {
        let Type::Object { path, .. } = this else { return Vec::new() };
        let mut functions = Vec::from_iter(self.literal(this, ("", title.into()), path, kind));
        for ((name, read), (_, given)) in self
            .field_types(this, kind, true)
            .0
            .into_iter()
            .zip(self.field_types(this, kind, false).0)
        {
            let (title, place) = (format!("{title}.{name}"), format!("v0.{}", field_name(&name)));
            let getter = Ok(vec![("self".into(), reference(this, false))]);
            functions.push(function(
                &name,
                title.clone(),
                Role::Getter,
                getter,
                read.map(|it| reference(&it, false)),
                format!("&{place}"),
            ));
            let setter =
                given.map(|it| vec![("self".into(), reference(this, true)), (name.clone(), it)]);
            functions.push(function(
                &name,
                title,
                Role::Setter,
                setter,
                Ok(Type::Unit),
                format!("{place} = v1"),
            ));
        }
        functions
    }

    fn variants(
        &self,
        this: &Type,
        title: &str,
        inner: &Json,
        functions: &mut Vec<Function>,
    ) -> Vec<(String, bool)> {
        let Type::Object { path, .. } = this else { return Vec::new() };
        let (mut variants, mut arms) = (Vec::new(), String::new());
        let receiver = || Ok(vec![("self".into(), reference(this, false))]);
        for (index, id) in list(&inner["variants"]).iter().enumerate() {
            let (item, _, inner) = self.item(&key(id));
            let name = text(&item["name"]);
            let (own, title) = (format!("{path}::r#{name}"), format!("{title}::{name}"));
            functions.extend(self.literal(this, (name, title.clone()), &own, &inner["kind"]));
            arms += &format!("{own} {{ .. }} => {index}, ");
            let (fields, _) = self.field_types(this, &inner["kind"], true);
            variants.push((name.to_owned(), fields.is_empty()));
            let pattern = String::from_iter(
                fields
                    .iter()
                    .enumerate()
                    .map(|(index, it)| format!("{}: f{index}, ", field_name(&it.0))),
            );
            let values =
                Vec::from_iter((0..fields.len()).map(|index| format!("f{index}"))).join(", ");
            let types: Result<Vec<_>, _> = fields
                .iter()
                .map(|it| it.1.as_ref().map(|ty| reference(ty, false)).map_err(Clone::clone))
                .collect();
            let result =
                types.map(|mut it| if it.len() == 1 { it.remove(0) } else { Type::Tuple(it) });
            let expression = format!(
                "match v0 {{ {own} {{ {pattern}.. }} => ({values}), _ => unreachable!() }}"
            );
            if !fields.is_empty() {
                let labels = Vec::from_iter(fields.iter().map(|it| &*it.0)).join(" ");
                functions.push(function(
                    &labels,
                    title,
                    Role::Payload(index),
                    receiver(),
                    result,
                    expression,
                ));
            }
        }
        let expression = format!("match *v0 {{ {arms}_ => -1i32 }}");
        functions.push(function(
            "case",
            format!("{title}.case"),
            Role::Tag,
            receiver(),
            Ok(Type::Primitive("i32".into())),
            expression,
        ));
        variants
    }
}

fn field_name(name: &str) -> String {
    if name.starts_with(|it: char| it.is_ascii_digit()) { name.into() } else { format!("r#{name}") }
}

fn reference(target: &Type, is_mutable: bool) -> Type {
    Type::Reference { lifetime: "'_".into(), is_mutable, target: target.clone().into() }
}

fn function(
    name: &str,
    title: String,
    role: Role,
    parameters: Result<Vec<(String, Type)>, String>,
    result: Result<Type, String>,
    expression: String,
) -> Function {
    let problem = (parameters.as_ref().err().map(|it| format!("it takes {it}")))
        .or(result.as_ref().err().map(|it| format!("it gives {it}")));
    let problem = problem
        .map(|it| format!("{it}, which scripts have no form of. Wrap it in a function of Rust's"));
    let (parameters, result) = (parameters.unwrap_or_default(), result.unwrap_or(Type::Unit));
    Function {
        name: name.into(),
        title,
        role,
        parameters: parameters
            .into_iter()
            .map(|(name, ty)| (name, ty.into_parameter(&result)))
            .collect(),
        result,
        problem,
        expression,
    }
}
