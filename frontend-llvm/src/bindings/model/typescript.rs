//! Writes a library's declarations for TypeScript.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::prelude::*;
use super::survey::{public_members, scope_of};

/// What every file of declarations starts with.
const PREAMBLE: &str = include_str!("preamble.d.ts");

/// The words that a parameter cannot be named.
const RESERVED: &str = "arguments await break case catch class const continue debugger default delete do else enum \
    eval export extends false finally for function if implements import in instanceof interface let new null package \
    private protected public return static super switch this throw true try typeof var void while with yield";

/// How deeply types are spelled out, since one may lead back to itself.
const DEEPEST: usize = 8;

/// A type of TypeScript's.
#[derive(Clone)]
pub(crate) enum Scripted {
    Word(&'static str),
    Literal(String),
    /// A native type, and whether a script gives it rather than gets it.
    Native(Ty, bool),
    Instance(Arc<Kind>),
    List(Box<Scripted>),
    Tuple(Vec<Scripted>),
    /// Its members may be left out.
    Object(Vec<(String, Scripted)>),
    Generic(&'static str, Vec<Scripted>),
    Function(Vec<Scripted>, Box<Scripted>),
    /// A union.
    Any(Vec<Scripted>),
}

impl Scripted {
    pub fn of(ty: &Ty, is_given: bool) -> Scripted {
        Scripted::Native(ty.clone(), is_given)
    }

    pub fn or_null(self) -> Scripted {
        Scripted::Any(vec![self, Scripted::Word("null")])
    }

    /// A function that has this plan. One that a script gives gets its arguments.
    pub fn function(plan: &Plan, is_given: bool) -> Scripted {
        let parameters = plan.arguments.iter().map(|it| Scripted::of(&it.ty, !is_given));
        Scripted::Function(parameters.collect(), Scripted::of(&plan.result, is_given).into())
    }

    fn by_shape(ty: &Ty, is_given: bool) -> Scripted {
        match ty.shape() {
            Shape::Void => Scripted::Word("void"),
            Shape::Scalar(Scalar::Bool) => Scripted::Word("boolean"),
            Shape::Scalar(Scalar::Int { .. }) if is_given => Scripted::Word("number | bigint"),
            Shape::Scalar(_) => Scripted::Word("number"),
            Shape::Text(_) => Scripted::Word("string"),
            Shape::List(element, _) if is_given => {
                Scripted::Generic("ArrayLike", vec![Scripted::of(&element, true)])
            }
            Shape::List(element, _) => Scripted::List(Scripted::of(&element, false).into()),
            Shape::Value(kind) | Shape::Pointer { object: Some(kind), .. } => {
                Scripted::Instance(kind)
            }
            _ => Scripted::Word("any"),
        }
    }
}

struct Writer<'a> {
    thread: &'a Thread,
    /// The name of each kind's interface, by the kind's own name.
    names: HashMap<String, String>,
    taken: HashSet<String>,
    /// The kinds that are named but not yet written, and whether their members are to be.
    waiting: Vec<Arc<Kind>>,
}

/// `Polyglot.evalFile` gives the library's type for any path that ends in `file`.
pub(super) fn declarations(thread: &Thread, library: &Arc<Kind>, file: &str) -> String {
    let taken = [
        "Pointer",
        "PolyglotOptions",
        "PolyglotFunctions",
        "Library",
        "Array",
        "ArrayLike",
        "ArrayBuffer",
        "Iterable",
        "Iterator",
        "Map",
        "Set",
        "Promise",
        "Record",
        "Symbol",
    ];
    let mut writer = Writer {
        thread,
        names: [(library.name.clone(), "Library".into())].into(),
        taken: taken.into_iter().map(Into::into).collect(),
        waiting: vec![library.clone()],
    };
    let mut interfaces = Vec::new();
    while let Some(kind) = writer.waiting.pop() {
        interfaces.push(writer.interface(&kind));
    }
    interfaces[1..].sort();
    let ending = file.replace('\\', "\\\\").replace('`', "\\`").replace('$', "\\$");
    let loading = format!(
        "evalFile(language: \"llvm\", path: `${{string}}{ending}`, options?: PolyglotOptions): Library;"
    );
    format!(
        "{PREAMBLE}\n{}\ndeclare global {{\n    interface PolyglotFunctions {{\n        {loading}\n    }}\n}}\n\n\
         declare const library: Library;\nexport default library;\n",
        interfaces.join("\n")
    )
}

impl Writer<'_> {
    fn name_of(&mut self, kind: &Arc<Kind>) -> String {
        if let Some(name) = self.names.get(&kind.name) {
            return name.clone();
        }
        let (role, path) = match kind.name.split_once(' ') {
            Some(("type" | "enum", path)) => ("Type", path),
            Some(("namespace", path)) => ("Namespace", path),
            _ => ("", &*kind.name),
        };
        let last = path
            .split('<')
            .next()
            .and_then(|it| it.rsplit([':', '.', ' ']).next())
            .unwrap_or_default();
        let mut stem = last.replace(|it: char| !it.is_alphanumeric(), "_") + role;
        if !is_identifier(&stem)
            || is_reserved(&stem)
            || [
                "any",
                "bigint",
                "boolean",
                "never",
                "number",
                "object",
                "string",
                "symbol",
                "undefined",
                "unknown",
            ]
            .contains(&&*stem)
        {
            stem.insert(0, '_');
        }
        let numbered = (1..).map(|it| if it == 1 { stem.clone() } else { format!("{stem}{it}") });
        let name =
            numbered.into_iter().find(|it| !self.taken.contains(it)).expect("there is no last");
        self.taken.insert(name.clone());
        self.names.insert(kind.name.clone(), name.clone());
        self.waiting.push(kind.clone());
        name
    }

    fn spell(&mut self, ty: &Scripted, depth: usize) -> String {
        let mut all =
            |types: &[Scripted]| Vec::from_iter(types.iter().map(|it| self.spell(it, depth)));
        match ty {
            Scripted::Word(word) => (*word).into(),
            Scripted::Literal(text) => quoted(text),
            Scripted::Native(..) if depth >= DEEPEST => "any".into(),
            &Scripted::Native(ref ty, is_given) => {
                let own = ty.scripted(is_given).unwrap_or_else(|| Scripted::by_shape(ty, is_given));
                self.spell(&own, depth + if matches!(ty.shape(), Shape::Value(_)) { 3 } else { 1 })
            }
            Scripted::Instance(kind) => self.name_of(kind),
            Scripted::List(element) => format!("Array<{}>", self.spell(element, depth)),
            Scripted::Tuple(items) => format!("[{}]", all(items).join(", ")),
            Scripted::Generic(name, arguments) => format!("{name}<{}>", all(arguments).join(", ")),
            Scripted::Object(members) => {
                let member = |(name, ty): &(String, Scripted)| {
                    format!("{}?: {}", key(name), self.spell(ty, depth))
                };
                format!("{{ {} }}", Vec::from_iter(members.iter().map(member)).join("; "))
            }
            Scripted::Function(parameters, result) => {
                let named = all(parameters)
                    .into_iter()
                    .enumerate()
                    .map(|(index, it)| format!("a{index}: {it}"));
                format!("(({}) => {})", Vec::from_iter(named).join(", "), self.spell(result, depth))
            }
            Scripted::Any(types) => {
                let mut seen = HashSet::new();
                Vec::from_iter(all(types).into_iter().filter(|it| seen.insert(it.clone())))
                    .join(" | ")
            }
        }
    }

    /// Inherited members are written out, since TypeScript lets no member hide one of another type.
    fn interface(&mut self, kind: &Arc<Kind>) -> String {
        let (table, mut lines) = (&kind.table, Vec::new());
        lines.extend(self.signatures("", &table.calls, None));
        for prefix in ["new ", ""] {
            lines.extend(self.signatures(prefix, &table.constructors, table.pointers.as_ref()));
        }
        // The standard library's types have many members, and lead to many more types.
        let is_open =
            kind.name.starts_with("std::") && !table.bases.iter().any(|it| it.1 == Step::Pointee);
        for (name, member) in public_members(kind).filter(|_| !is_open) {
            lines.extend(self.member(&name, member));
        }
        let subscript = kind.inherited(|it| it.subscript.as_ref()).map(|it| it.0);
        if is_open
            || table.dynamic.is_some()
            || subscript.is_some_and(|it| *it.takes_names)
            || kind.name.starts_with("generic ")
        {
            lines.push("[key: string]: any;".into());
        } else if subscript.is_some() || table.neighbour.is_some() {
            lines.push("[index: number]: any;".into());
        }
        if table.more.is_some() {
            lines.push("[spelled: `${string}${\"<\" | \"(\" | \" \" | \"[\"}${string}` | `operator${string}`]: any;".into());
        }
        if kind.inherited(|it| it.iterate.as_ref()).is_some()
            || subscript.is_some_and(|it| it.size.is_some())
        {
            lines.push("[Symbol.iterator](): Iterator<any>;".into());
        }
        let mut text =
            format!("{}\nexport interface {} {{\n", comment(&kind.name), self.name_of(kind));
        lines.iter().for_each(|line| _ = writeln!(text, "    {line}"));
        text + "}\n"
    }

    fn member(&mut self, name: &str, member: &Member) -> Vec<String> {
        let (key, mut property) = (key(name), |ty: &Ty, is_writable: bool, key: &str| {
            let read = self.spell(&Scripted::of(ty, false), 0);
            match self.spell(&Scripted::of(ty, true), 0) {
                _ if !is_writable => vec![format!("readonly {key}: {read};")],
                given if given == read => vec![format!("{key}: {read};")],
                given => {
                    vec![format!("get {key}(): {read};"), format!("set {key}(value: {given});")]
                }
            }
        });
        let unavailable = |reason: &str| {
            vec![comment(&format!("@deprecated {reason}")), format!("readonly {key}: never;")]
        };
        match member {
            Member::Field(field) => property(&field.ty, field.is_writable, &key),
            Member::Property { get, set, .. } => match &*get.routine {
                Ok(getter) => property(&getter.plan.result, set.is_some(), &key),
                Err(reason) => unavailable(reason),
            },
            Member::Computed { set, .. } => {
                vec![format!("{}{key}: any;", if set.is_some() { "" } else { "readonly " })]
            }
            Member::Unavailable(reason) => unavailable(&format!("It {reason}")),
            Member::Methods(all) | Member::Functions(all) => match self.signatures(&key, all, None)
            {
                none if none.is_empty() => {
                    let reason = all.candidates.iter().find_map(|it| it.routine.as_ref().err());
                    unavailable(reason.map_or("", String::as_str))
                }
                signatures => signatures,
            },
            Member::Constant(get) => {
                let ty = match scope_of(self.thread, name, member) {
                    Ok(Some(kind)) => self.name_of(&kind),
                    Ok(None) => match quietly(self.thread, get(self.thread, Address::NULL)) {
                        Some(value) if value.is_number() => "number".into(),
                        Some(value) if values::is_text(value) => "string".into(),
                        _ => "any".into(),
                    },
                    Err(reason) => return unavailable(&reason),
                };
                vec![format!("readonly {key}: {ty};")]
            }
        }
    }

    fn signatures(&mut self, head: &str, all: &Overloads, made: Option<&Arc<Kind>>) -> Vec<String> {
        let mut lines = Vec::new();
        let mark =
            if all.on_demand.as_ref().is_some_and(|it| !it.covers_defaults()) { "?" } else { "" };
        for (candidate, routine) in all.callable() {
            let (mut parameters, mut names) = (Vec::new(), HashSet::new());
            for (index, argument) in routine.plan.arguments.iter().enumerate() {
                let stated = candidate.parameters.get(index).or(candidate.labels.get(index));
                let stated =
                    stated.filter(|it| is_identifier(it) && !is_reserved(it) && names.insert(*it));
                let name = stated.cloned().unwrap_or_else(|| format!("_{index}"));
                parameters.push((name, self.spell(&Scripted::of(&argument.ty, true), 0)));
            }
            let result = self.spell(&Scripted::of(&routine.plan.result, false), 0);
            let spelled = |all: &[(String, String)]| {
                Vec::from_iter(all.iter().map(|(name, ty)| format!("{name}: {ty}")))
            };
            let mut forms = vec![Vec::from_iter(
                parameters.iter().map(|(name, ty)| format!("{name}{mark}: {ty}")),
            )];
            match routine.rest {
                Rest::None => {}
                Rest::Gathered(index) => _ = forms[0].splice(index.., ["...rest: any[]".into()]),
                Rest::Appended(_) => forms[0].push("...rest: unknown[]".into()),
            }
            let first = candidate.labels.iter().rposition(String::is_empty).map_or(0, |it| it + 1);
            for first in (first..candidate.labels.len())
                .filter(|_| parameters.len() == candidate.labels.len())
            {
                let labelled = candidate.labels.iter().zip(&parameters).skip(first);
                let members = Vec::from_iter(
                    labelled.map(|(label, it)| format!("{}{mark}: {}", key(label), it.1)),
                );
                forms.push(
                    [
                        spelled(&parameters[..first]),
                        vec![format!("$labelled: {{ {} }}", members.join("; "))],
                    ]
                    .concat(),
                );
            }
            lines.push(comment(&candidate.title));
            lines
                .extend(forms.iter().map(|form| format!("{head}({}): {result};", form.join(", "))));
        }
        if all.is_open() {
            let result = match made {
                Some(kind) => self.name_of(kind),
                None if all.on_demand.as_ref().is_some_and(|it| it.is_async()) => {
                    "Promise<any>".into()
                }
                None => "any".into(),
            };
            lines.push(format!("{head}(...parameters: any[]): {result};"));
        }
        lines
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|it: char| it.is_alphabetic() || it == '_')
        && name.chars().all(|it| it.is_alphanumeric() || it == '_')
}

fn is_reserved(name: &str) -> bool {
    RESERVED.split_whitespace().any(|word| word == name)
}

fn key(name: &str) -> String {
    if is_identifier(name) && name != "new" { name.into() } else { quoted(name) }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn comment(text: &str) -> String {
    format!("/** {} */", text.replace("*/", "* /").replace('\n', " "))
}
