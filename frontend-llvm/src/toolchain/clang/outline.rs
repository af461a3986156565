//! The public names that a library's own files declare, from clang's syntax tree.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::OnceLock;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::preprocessed::Preprocessed;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub entries: Vec<Entry>,
    /// The entries of each scope, by name.
    #[serde(skip)]
    index: OnceLock<HashMap<String, BTreeMap<String, Vec<usize>>>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    /// A [`scope_key`]. A constructor's name is empty.
    pub scope: String,
    pub name: String,
    pub what: What,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum What {
    Function(Function),
    /// A function that only the compiler can describe: a template, or one that `using` brings in.
    Generic {
        is_static: bool,
        ty: String,
    },
    Variable,
    Enumerator,
    Type,
    TypeTemplate,
    Namespace {
        is_inline: bool,
    },
    /// A macro that has no parameters, and may be an expression.
    Macro,
    FunctionMacro,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Function {
    /// As it is written in its scope.
    pub ty: String,
    /// Empty in a template.
    pub symbol: String,
    pub parameters: Vec<String>,
    /// How many of those have no default.
    pub required: usize,
}

/// A qualified name without its templates' arguments.
pub(crate) fn scope_key(path: &str) -> String {
    let mut depth = 0;
    let is_outside = |&character: &char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0 && character != '>'
    };
    path.chars().filter(is_outside).collect()
}

impl Outline {
    /// From what `-ast-dump=json` prints for the preprocessed text.
    pub(super) fn read(tree: &[u8], text: &Preprocessed) -> Result<Outline, String> {
        let root = Reading { text, is_instance_wanted: true }
            .deserialize(&mut serde_json::Deserializer::from_slice(tree));
        let mut outline = Outline::default();
        outline.add_members(
            "",
            &root.map_err(|error| format!("cannot read clang's syntax tree: {error}"))?,
        );
        for (name, rest) in &text.macros {
            let is_balanced = rest.matches('(').count() == rest.matches(')').count();
            if rest.starts_with('(') {
                outline.add("", name, What::FunctionMacro);
            } else if is_balanced
                && !rest.trim().is_empty()
                && rest.trim() != name
                && (rest.trim().starts_with(['"', '\'']) || !rest.contains(['{', '}', ';']))
            {
                outline.add("", name, What::Macro);
            }
        }
        Ok(outline)
    }

    /// The entries of a scope, by name.
    pub fn scope(&self, path: &str) -> Option<&BTreeMap<String, Vec<usize>>> {
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<String, BTreeMap<String, Vec<usize>>>::new();
            for (at, Entry { scope, name, .. }) in self.entries.iter().enumerate() {
                index.entry(scope.clone()).or_default().entry(name.clone()).or_default().push(at);
            }
            index
        });
        index.get(&scope_key(path))
    }

    pub fn find(&self, path: &str, name: &str) -> impl Iterator<Item = &What> {
        self.scope(path)
            .and_then(|it| it.get(name))
            .into_iter()
            .flatten()
            .map(|&at| &self.entries[at].what)
    }

    fn add(&mut self, scope: &str, name: &str, what: What) {
        self.entries.push(Entry { scope: scope.into(), name: name.into(), what });
    }

    fn add_members(&mut self, scope: &str, owner: &Node) {
        let mut is_public = owner.tag != "class";
        for node in &owner.inner {
            match &*node.kind {
                "AccessSpecDecl" => is_public = node.access == "public",
                "FriendDecl" => node
                    .inner
                    .iter()
                    .filter(|it| it.name == "operator<<")
                    .for_each(|it| self.add_node("", it)),
                _ if is_public && node.is_own && !node.is_left_out && !node.is_elsewhere => {
                    self.add_node(scope, node)
                }
                _ => {}
            }
        }
    }

    fn add_node(&mut self, scope: &str, node: &Node) {
        let name = &*node.name;
        let inside = || match (scope, name) {
            (_, "" | "__cxx11") => scope.into(),
            ("", _) => name.into(),
            _ => format!("{scope}::{name}"),
        };
        let function_name = |node: &Node| if node.kind == "CXXConstructorDecl" { "" } else { name };
        let what = match &*node.kind {
            "LinkageSpecDecl" => return self.add_members(scope, node),
            "NamespaceDecl" => {
                self.add_members(&inside(), node);
                What::Namespace { is_inline: node.is_inline }
            }
            // C has no scope for a struct.
            "RecordDecl" => {
                node.inner
                    .iter()
                    .filter(|it| it.kind != "FieldDecl")
                    .for_each(|it| self.add_node(scope, it));
                What::Type
            }
            "CXXRecordDecl" => {
                self.add_members(&inside(), node);
                What::Type
            }
            "ClassTemplateDecl" => {
                node.inner
                    .iter()
                    .filter(|it| it.kind == "CXXRecordDecl")
                    .for_each(|it| self.add_members(&inside(), it));
                What::TypeTemplate
            }
            "ClassTemplatePartialSpecializationDecl" | "ClassTemplateSpecializationDecl" => {
                return self.add_members(&inside(), node);
            }
            "EnumDecl" => {
                for enumerator in
                    node.inner.iter().filter(|it| name.is_empty() && it.kind == "EnumConstantDecl")
                {
                    self.add(scope, &enumerator.name, What::Enumerator);
                }
                What::Type
            }
            "TypedefDecl" | "TypeAliasDecl" => What::Type,
            "TypeAliasTemplateDecl" | "VarTemplateDecl" | "NamespaceAliasDecl" => {
                What::TypeTemplate
            }
            "VarDecl" => What::Variable,
            "UsingDecl" | "UnresolvedUsingValueDecl" => {
                let own = name.rsplit("::").next().unwrap_or_default();
                let is_constructor = scope.rsplit("::").next() == Some(own);
                return self.add(
                    scope,
                    if is_constructor { "" } else { own },
                    What::Generic { is_static: false, ty: String::new() },
                );
            }
            "FunctionTemplateDecl" => {
                let Some(function) =
                    node.inner.iter().find(|it| it.is_function() && !it.is_left_out)
                else {
                    return;
                };
                return self.add(
                    scope,
                    function_name(function),
                    What::Generic { is_static: function.is_static, ty: function.ty.clone() },
                );
            }
            _ if node.is_function() => {
                let parameters = || node.inner.iter().filter(|it| it.kind == "ParmVarDecl");
                let function = Function {
                    ty: node.ty.clone(),
                    symbol: node.symbol.clone(),
                    parameters: parameters().map(|it| it.name.clone()).collect(),
                    required: parameters().filter(|it| !it.has_value).count(),
                };
                let is_same = |it: &Entry| matches!(&it.what, What::Function(earlier) if earlier.symbol == node.symbol && it.scope == scope);
                if !node.is_repeated || !self.entries.iter().rev().any(is_same) {
                    self.add(scope, function_name(node), What::Function(function));
                }
                return;
            }
            _ => return,
        };
        if !name.is_empty() {
            self.add(scope, name, what);
        }
    }
}

/// What is needed of a node of the tree.
#[derive(Default)]
struct Node {
    kind: String,
    name: String,
    ty: String,
    symbol: String,
    tag: String,
    access: String,
    is_own: bool,
    /// Whether it is implicit or deleted.
    is_left_out: bool,
    /// Whether it is the definition of another scope's member.
    is_elsewhere: bool,
    is_repeated: bool,
    is_inline: bool,
    is_static: bool,
    has_value: bool,
    inner: Vec<Node>,
}

impl Node {
    fn is_function(&self) -> bool {
        [
            "FunctionDecl",
            "CXXMethodDecl",
            "CXXConstructorDecl",
            "CXXDestructorDecl",
            "CXXConversionDecl",
        ]
        .contains(&&*self.kind)
    }
}

/// Reads a node, but not what is inside statements, instances of templates and other libraries'
/// declarations. Those are nearly all of the tree, and nest without bound.
#[derive(Clone, Copy)]
struct Reading<'a> {
    text: &'a Preprocessed,
    is_instance_wanted: bool,
}

struct Children<'a>(Reading<'a>);

impl<'de> DeserializeSeed<'de> for Reading<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Reading<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a node")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        #[derive(Deserialize)]
        struct Place {
            offset: Option<usize>,
        }
        #[derive(Deserialize)]
        struct Type {
            #[serde(rename = "qualType")]
            text: String,
        }
        let mut node = Node::default();
        while let Some(key) = map.next_key::<&str>()? {
            let is_open = match &*node.kind {
                "TranslationUnitDecl" | "LinkageSpecDecl" => true,
                "ClassTemplateSpecializationDecl" if !self.is_instance_wanted => false,
                kind => node.is_own && kind.ends_with("Decl"),
            };
            match key {
                "kind" => node.kind = map.next_value()?,
                "loc" => {
                    node.is_own =
                        map.next_value::<Place>()?.offset.is_some_and(|it| self.text.is_own(it))
                            || node.kind == "LinkageSpecDecl"
                }
                "name" if is_open => node.name = map.next_value()?,
                "type" if is_open => node.ty = map.next_value::<Type>()?.text,
                "mangledName" if is_open => node.symbol = map.next_value()?,
                "tagUsed" if is_open => node.tag = map.next_value()?,
                "access" if is_open => node.access = map.next_value()?,
                "storageClass" => node.is_static = map.next_value::<&str>()? == "static",
                "inner" if is_open => {
                    let is_instance_wanted = node.kind != "ClassTemplateDecl";
                    node.inner =
                        map.next_value_seed(Children(Reading { is_instance_wanted, ..self }))?;
                }
                _ => {
                    map.next_value::<IgnoredAny>()?;
                    node.is_left_out |= matches!(key, "isImplicit" | "explicitlyDeleted");
                    node.is_elsewhere |= key == "parentDeclContextId";
                    node.is_repeated |= key == "previousDecl";
                    node.is_inline |= key == "isInline";
                    node.has_value |= key == "init";
                }
            }
        }
        Ok(node)
    }
}

impl<'de> DeserializeSeed<'de> for Children<'_> {
    type Value = Vec<Node>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Vec<Node>, D::Error> {
        from.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Children<'_> {
    type Value = Vec<Node>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of nodes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Node>, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(self.0).transpose()).collect()
    }
}
