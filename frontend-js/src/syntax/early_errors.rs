//! The specification's early errors that the parser does not find and that need no scopes.

use super::forms::{is_simple, sets_prototype};
use super::pattern::{self, Mode};
use super::{Problem, StandIns};
use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;
use perigord_engine::Units;
use rustc_hash::FxHashMap;

type Check = Result<(), String>;

struct Checker<'a> {
    program: &'a Program<'a>,
    stand_ins: StandIns,
    ancestors: Vec<AstKind<'a>>,
    /// How many ancestors the outermost node of strict code has.
    strict_from: Option<usize>,
    problem: Option<Problem>,
}

pub(super) fn check<'a>(
    program: &'a Program<'a>,
    is_strict: bool,
    stand_ins: StandIns,
) -> Result<(), Problem> {
    let strict_from = is_strict.then_some(0);
    let mut checker =
        Checker { program, stand_ins, ancestors: Vec::new(), strict_from, problem: None };
    checker.visit_program(program);
    checker.problem.map_or(Ok(()), Err)
}

impl<'a> Visit<'a> for Checker<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        if matches!(node, AstKind::Class(_)) || strict_parameters(node).is_some() {
            self.strict_from.get_or_insert(self.ancestors.len());
        }
        if let Err(message) = self.check(node) {
            self.problem.get_or_insert((node.span(), message));
        }
        self.ancestors.push(node);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.ancestors.pop();
        self.strict_from.take_if(|depth| *depth == self.ancestors.len());
    }
}

fn refuse_if(is_wrong: bool, message: &str) -> Check {
    if is_wrong { Err(message.to_owned()) } else { Ok(()) }
}

/// The parameters of a function that says "use strict".
fn strict_parameters<'a>(node: AstKind<'a>) -> Option<&'a FormalParameters<'a>> {
    match node {
        AstKind::Function(it) if it.has_use_strict_directive() => Some(&it.params),
        AstKind::ArrowFunctionExpression(it) if it.has_use_strict_directive() => Some(&it.params),
        _ => None,
    }
}

/// Labels, loops and `await` do not reach across these.
fn is_boundary(node: &AstKind) -> bool {
    node.is_function_like() || matches!(node, AstKind::StaticBlock(_))
}

impl<'a> Checker<'a> {
    /// The nodes around this one in its function, innermost first.
    fn enclosing(&self) -> impl Iterator<Item = &AstKind<'a>> {
        self.ancestors.iter().rev().take_while(|node| !is_boundary(node))
    }

    fn is_in_static_block(&self) -> bool {
        let boundary = self.ancestors.iter().rfind(|node| is_boundary(node));
        matches!(boundary, Some(AstKind::StaticBlock(_)))
    }

    fn label(&self, name: &str) -> Option<&'a LabeledStatement<'a>> {
        self.enclosing()
            .filter_map(|node| node.as_labeled_statement())
            .find(|it| it.label.name == name)
    }

    fn check(&self, node: AstKind<'a>) -> Check {
        let (strict, parent) = (self.strict_from.is_some(), self.ancestors.last());
        match node {
            AstKind::BindingIdentifier(it) => self.binding(&it.name),
            AstKind::IdentifierReference(it) if strict && is_restricted(&it.name) => {
                refuse_if(parent.is_some_and(|parent| assigns_to(parent, it)), RESTRICTED)
            }
            AstKind::IdentifierReference(it) => self.identifier(&it.name),
            AstKind::LabelIdentifier(it) => self.identifier(&it.name),
            AstKind::NumericLiteral(it) if strict => {
                let text = it.span.source_text(self.program.source_text).as_bytes();
                refuse_if(
                    matches!(text, [b'0', b'0'..=b'9', ..]),
                    "Numbers with leading zeros are not allowed in strict mode",
                )
            }
            AstKind::StringLiteral(it) if strict => refuse_if(
                has_legacy_escape(it.span.source_text(self.program.source_text)),
                "Octal escape sequences, \\8 and \\9 are not allowed in strict mode",
            ),
            AstKind::RegExpLiteral(it) => {
                let source = self.stand_ins.decode(&it.regex.pattern.text);
                pattern::parse(Units::Utf16(&source), Mode::parse(&it.regex.flags.to_string())?)
                    .map(drop)
            }
            AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) => self.function(node),
            AstKind::Class(it) => {
                let is_default = matches!(parent, Some(AstKind::ExportDefaultDeclaration(_)));
                refuse_if(
                    it.is_declaration() && it.id.is_none() && !is_default,
                    "A class name is required",
                )?;
                class_members(it)
            }
            AstKind::ObjectExpression(it) => {
                let properties = it.properties.iter().filter_map(|it| it.as_property());
                let count = properties.filter(|it| sets_prototype(it)).count();
                refuse_if(
                    count > 1,
                    "Duplicate __proto__ fields are not allowed in object literals",
                )
            }
            AstKind::UnaryExpression(it) if it.operator == UnaryOperator::Delete => {
                let operand = it.argument.without_parentheses();
                refuse_if(
                    strict && operand.is_identifier_reference(),
                    "Delete of an unqualified identifier in strict mode",
                )?;
                let member = match operand {
                    Expression::ChainExpression(chain) => chain.expression.as_member_expression(),
                    _ => operand.as_member_expression(),
                };
                refuse_if(
                    matches!(member, Some(MemberExpression::PrivateFieldExpression(_))),
                    "Private fields can not be deleted",
                )
            }
            AstKind::NewExpression(it) => {
                refuse_if(it.callee.is_super(), "'super' keyword unexpected here")
            }
            AstKind::AwaitExpression(_) | AstKind::YieldExpression(_) => self.suspension(),
            AstKind::ForOfStatement(it) if it.r#await => self.suspension(),
            AstKind::VariableDeclaration(it) => {
                self.loop_variable(it).and_then(|()| self.using(it))
            }
            AstKind::WithStatement(_) => {
                refuse_if(strict, "Strict mode code may not include a with statement")
            }
            AstKind::LabeledStatement(it) if self.label(&it.label.name).is_some() => {
                Err(format!("Label '{}' has already been declared", it.label.name))
            }
            AstKind::BreakStatement(it) => self.jump(it.label.as_ref(), true),
            AstKind::ContinueStatement(it) => self.jump(it.label.as_ref(), false),
            _ if node.as_module_declaration_kind().is_some() => refuse_if(
                !self.program.source_type.is_module()
                    || !matches!(parent, Some(AstKind::Program(_))),
                "Cannot use an import or export statement outside the top level of a module",
            ),
            _ => Ok(()),
        }
    }

    fn identifier(&self, name: &str) -> Check {
        let is_reserved = match name {
            "await" => self.program.source_type.is_module() || self.is_in_static_block(),
            "implements" | "interface" | "let" | "package" | "private" | "protected" | "public"
            | "static" | "yield" => self.strict_from.is_some(),
            _ => false,
        };
        if is_reserved { Err(format!("The keyword '{name}' is reserved here")) } else { Ok(()) }
    }

    fn binding(&self, name: &str) -> Check {
        refuse_if(self.strict_from.is_some() && is_restricted(name), RESTRICTED)?;
        let declaration = || self.enclosing().find_map(|node| node.as_variable_declaration());
        let is_lexical_let = name == "let" && declaration().is_some_and(|it| it.kind.is_lexical());
        refuse_if(is_lexical_let, "let is disallowed as a lexically bound name")?;
        self.identifier(name)
    }

    fn function(&self, node: AstKind<'a>) -> Check {
        refuse_if(
            strict_parameters(node).is_some_and(|it| !is_simple(it)),
            "Illegal 'use strict' directive in function with non-simple parameter list",
        )?;
        if !node.as_function().is_some_and(Function::is_declaration) {
            return Ok(());
        }
        // Sloppy code may have one as the branch of an `if`, or with a label, but not both.
        let is_strict = self.strict_from.is_some_and(|depth| depth < self.ancestors.len());
        let labels = self.enclosing().take_while(|it| it.as_labeled_statement().is_some()).count();
        let is_misplaced = match self.enclosing().nth(labels) {
            Some(AstKind::IfStatement(_)) => is_strict || labels > 0,
            Some(owner)
                if owner.is_iteration_statement() || owner.as_with_statement().is_some() =>
            {
                true
            }
            _ => is_strict && labels > 0,
        };
        refuse_if(is_misplaced, "A function declared here must be inside a block")
    }

    fn suspension(&self) -> Check {
        let is_in_parameters =
            self.enclosing().any(|it| matches!(it, AstKind::FormalParameters(_)));
        refuse_if(
            is_in_parameters || self.is_in_static_block(),
            "await and yield are not allowed in parameters or in a static block",
        )
    }

    fn using(&self, it: &VariableDeclaration) -> Check {
        let is_misplaced = match self.ancestors.last() {
            Some(AstKind::Program(program)) => !program.source_type.is_module(),
            Some(AstKind::SwitchCase(_)) => true,
            _ => false,
        };
        refuse_if(
            it.kind.is_using() && is_misplaced,
            "A using declaration cannot be at the top level of a script, or directly in a case",
        )?;
        if it.kind.is_await() { self.suspension() } else { Ok(()) }
    }

    /// Only the plain `var` of a sloppy `for-in` may have an initialiser.
    fn loop_variable(&self, it: &VariableDeclaration) -> Check {
        let (left, is_lenient) = match self.ancestors.last() {
            Some(AstKind::ForInStatement(it)) => (&it.left, self.strict_from.is_none()),
            Some(AstKind::ForOfStatement(it)) => (&it.left, false),
            _ => return Ok(()),
        };
        let is_allowed = |declarator: &VariableDeclarator| {
            declarator.init.is_none()
                || (is_lenient && it.kind.is_var() && declarator.id.is_binding_identifier())
        };
        refuse_if(
            left.span() == it.span && !it.declarations.iter().all(is_allowed),
            "The variable of this loop may not have an initializer",
        )
    }

    fn jump(&self, label: Option<&LabelIdentifier>, is_break: bool) -> Check {
        let illegal =
            if is_break { "Illegal break statement" } else { "Illegal continue statement" };
        let Some(label) = label else {
            let is_target = |it: &AstKind| {
                it.is_iteration_statement() || (is_break && it.as_switch_statement().is_some())
            };
            return refuse_if(!self.enclosing().any(is_target), illegal);
        };
        let labelled =
            self.label(&label.name).ok_or_else(|| format!("Undefined label '{}'", label.name))?;
        let mut body = &labelled.body;
        while let Statement::LabeledStatement(inner) = body {
            body = &inner.body;
        }
        refuse_if(!is_break && !body.is_iteration_statement(), illegal)
    }
}

const RESTRICTED: &str = "Unexpected eval or arguments in strict mode";

fn is_restricted(name: &str) -> bool {
    matches!(name, "eval" | "arguments")
}

/// Whether a name that is directly in `parent` is assigned to there.
fn assigns_to(parent: &AstKind, name: &IdentifierReference) -> bool {
    let target = match parent {
        AstKind::AssignmentExpression(it) => it.left.span(),
        AstKind::AssignmentTargetWithDefault(it) => it.binding.span(),
        AstKind::AssignmentTargetPropertyIdentifier(it) => it.binding.span,
        AstKind::AssignmentTargetPropertyProperty(it) => it.binding.span(),
        AstKind::ForInStatement(it) => it.left.span(),
        AstKind::ForOfStatement(it) => it.left.span(),
        AstKind::UpdateExpression(_)
        | AstKind::ArrayAssignmentTarget(_)
        | AstKind::AssignmentTargetRest(_) => name.span,
        _ => return false,
    };
    target == name.span
}

fn has_legacy_escape(literal: &str) -> bool {
    let mut rest = literal;
    while let Some((_, escape)) = rest.split_once('\\') {
        if matches!(escape.as_bytes(), [b'1'..=b'9', ..] | [b'0', b'0'..=b'9', ..]) {
            return true;
        }
        rest = escape.strip_prefix('\\').unwrap_or(escape);
    }
    false
}

/// A private name may be repeated only by a getter and a setter that are both static, or neither.
fn class_members(class: &Class) -> Check {
    use MethodDefinitionKind::{Constructor, Get, Set};
    let members = &class.body.body;
    let constructors = members.iter().filter(|it| it.method_definition_kind() == Some(Constructor));
    refuse_if(constructors.count() > 1, "A class may only have one constructor")?;
    let mut seen = FxHashMap::default();
    for member in members {
        let Some(PropertyKey::PrivateIdentifier(name)) = member.property_key() else { continue };
        let (kind, is_static) = (member.method_definition_kind(), member.r#static());
        match seen.insert(name.name.as_str(), (kind, is_static)) {
            None => {}
            Some((earlier, was_static))
                if was_static == is_static
                    && matches!(
                        (earlier, kind),
                        (Some(Get), Some(Set)) | (Some(Set), Some(Get))
                    ) =>
            {
                seen.insert(name.name.as_str(), (None, is_static));
            }
            Some(_) => {
                return Err(format!("Identifier '#{}' has already been declared", name.name));
            }
        }
    }
    Ok(())
}
