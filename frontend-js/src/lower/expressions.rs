//! Expressions and conditions.

use super::patterns::Target;
use super::references::Reference;
use super::{Expr, Lower, Naming, built};
use crate::objects::code::Node;
use crate::ops::arithmetic::{self, Arithmetic, Unary};
use crate::ops::compare::{self, Compare, Truth};
use crate::ops::element::Has;
use crate::ops::read::InstanceOf;
use crate::ops::{Machine, Objects, Reg, Val, numeric};
use crate::prelude::*;
use crate::syntax::scope::{self, ScopeKind};
use oxc_ast::ast::{self, BinaryOperator as Binary, Expression, LogicalOperator, UnaryOperator};
use oxc_span::GetSpan;
use perigord_engine::Label;

/// Whether the value of an expression is always true or false.
fn is_boolean(it: &Expression) -> bool {
    match it.without_parentheses() {
        Expression::BinaryExpression(it) => {
            it.operator.is_equality() || it.operator.is_compare() || it.operator.is_relational()
        }
        Expression::UnaryExpression(it) => it.operator == UnaryOperator::LogicalNot,
        other => matches!(other, Expression::BooleanLiteral(_)),
    }
}

impl Lower<'_> {
    pub fn expression(&mut self, it: Expr) -> Val {
        self.named_expression(it, Naming::Anonymous)
    }

    pub fn named_expression(&mut self, it: Expr, naming: Naming) -> Val {
        if !self.has_stack() {
            return self.undefined();
        } else if !self.b.names_frames() {
            return self.evaluate(it, naming);
        }
        let value = self.within(it.span(), |this| this.evaluate(it, naming));
        self.keep_at("@value", it.span(), value)
    }

    fn evaluate(&mut self, it: Expr, naming: Naming) -> Val {
        match it {
            Expression::BooleanLiteral(it) => self.value(it.value),
            Expression::NullLiteral(_) => self.value(Value::NULL),
            Expression::NumericLiteral(it) => self.value(it.value),
            Expression::StringLiteral(it) => self.value(self.string_literal(it)),
            Expression::BigIntLiteral(it) => self.value(super::literals::bigint(self.cx, it)),
            Expression::RegExpLiteral(it) => self.regexp(it),
            Expression::TemplateLiteral(it) => self.template(it),
            Expression::ArrayExpression(it) => self.array(it),
            Expression::ObjectExpression(it) => self.object(it),
            Expression::Identifier(it) => {
                let named = self.name(it.name.as_str(), it.span);
                self.read(named, false)
            }
            Expression::ThisExpression(it) => self.this(it.span),
            Expression::NewTarget(_) => self.hidden(scope::NEW_TARGET),
            Expression::ImportMeta(_) => {
                self.value((self.cx.host().import_meta)(self.cx, self.unit))
            }
            Expression::ParenthesizedExpression(it) => {
                self.named_expression(&it.expression, naming)
            }
            Expression::FunctionExpression(it) => self.function_expression(it, naming),
            Expression::ArrowFunctionExpression(it) => {
                self.closure(Node::Arrow(it), (it.span.start, ScopeKind::Arrow), it.span, naming)
            }
            Expression::ClassExpression(it) => self.class(it, naming),
            Expression::StaticMemberExpression(it) if self.is_bare_arguments(&it.object) => {
                self.argument_count()
            }
            Expression::ComputedMemberExpression(it) if self.is_bare_arguments(&it.object) => {
                let key = self.expression(&it.expression);
                self.argument_at(key)
            }
            Expression::CallExpression(it) => self.call(it),
            Expression::NewExpression(it) => self.new_expression(it),
            Expression::TaggedTemplateExpression(it) => self.tagged_template(it),
            Expression::ImportExpression(it) => self.dynamic_import(it),
            Expression::ChainExpression(it) => {
                self.optional_chain(Value::UNDEFINED, |this| this.chain_element(&it.expression))
            }
            Expression::UnaryExpression(it) => self.unary(it),
            Expression::UpdateExpression(it) => self.update(it),
            Expression::BinaryExpression(it) => self.binary(it),
            Expression::PrivateInExpression(it) => {
                let operands = [self.expression(&it.right), self.private_name(&it.left)];
                self.at(it.span);
                self.site(Has, &operands)
            }
            Expression::LogicalExpression(it) => {
                let left = self.expression(&it.left);
                let settles = self.settles(it.operator, left, is_boolean(&it.left));
                self.either(settles, |_| left, |this| this.expression(&it.right))
            }
            Expression::ConditionalExpression(it) => {
                let [yes, no] = self.blocks();
                self.branch(&it.test, yes, no);
                self.merge(
                    (yes, no),
                    |this| this.expression(&it.consequent),
                    |this| this.expression(&it.alternate),
                )
            }
            Expression::AssignmentExpression(it) => self.assignment(it),
            Expression::SequenceExpression(it) => {
                it.expressions.iter().fold(self.undefined(), |_, it| self.expression(it))
            }
            Expression::AwaitExpression(it) => {
                let value = self.expression(&it.argument);
                self.at(it.span);
                self.await_value(value)
            }
            Expression::YieldExpression(it) => self.yield_expression(it),
            _ => match it.as_member_expression() {
                Some(member) => {
                    let reference = self.member(member);
                    self.get_value(reference)
                }
                None => {
                    self.at(it.span());
                    self.throw_error(
                        ErrorKind::Syntax,
                        &format!("`{}` is not JavaScript", self.unit.text(it.span())),
                    );
                    self.undefined()
                }
            },
        }
    }

    pub fn truth(&mut self, value: Val) -> Reg<bool> {
        let truth = self.site(Truth, &[value]);
        self.is(truth, Value::TRUE)
    }

    /// Whether the left operand of a logical operator is its result.
    fn settles(&mut self, operator: LogicalOperator, left: Val, is_boolean: bool) -> Reg<bool> {
        let truth = match operator {
            LogicalOperator::Coalesce => self.is_nullish(left),
            _ if is_boolean => self.is(left, Value::TRUE),
            _ => self.truth(left),
        };
        if operator == LogicalOperator::Or { truth } else { self.b.not(truth) }
    }

    /// Goes one way or the other by the truth of an expression.
    pub fn branch(&mut self, it: Expr, yes: Label, no: Label) {
        match it.without_parentheses() {
            _ if !self.has_stack() => self.b.jump(no),
            Expression::UnaryExpression(it) if it.operator == UnaryOperator::LogicalNot => {
                self.branch(&it.argument, no, yes)
            }
            Expression::LogicalExpression(it) if it.operator != LogicalOperator::Coalesce => {
                let right = self.b.new_block();
                let (if_true, if_false) =
                    if it.operator == LogicalOperator::And { (right, no) } else { (yes, right) };
                self.branch(&it.left, if_true, if_false);
                self.b.switch_to(right);
                self.branch(&it.right, yes, no);
            }
            Expression::BinaryExpression(it) if it.operator.is_equality() => {
                let equal = self.equality(it);
                let (yes, no) = if matches!(it.operator, Binary::Equality | Binary::StrictEquality)
                {
                    (yes, no)
                } else {
                    (no, yes)
                };
                self.b.branch(equal, yes, no);
            }
            other => {
                let condition = self.condition(other);
                self.b.branch(condition, yes, no);
            }
        }
    }

    fn condition(&mut self, it: Expr) -> Reg<bool> {
        let value = self.expression(it);
        if is_boolean(it) { self.is(value, Value::TRUE) } else { self.truth(value) }
    }

    pub fn identical(&mut self, a: Val, b: Val) -> Reg<bool> {
        let result = self.site(Compare::<{ compare::IDENTICAL }>, &[a, b]);
        self.is(result, Value::TRUE)
    }

    /// The operand of `typeof`.
    fn typed_operand(&mut self, it: Expr) -> Val {
        match it.without_parentheses() {
            Expression::Identifier(id) => {
                let named = self.name(id.name.as_str(), id.span);
                self.read(named, true)
            }
            other => self.expression(other),
        }
    }

    /// `typeof operand == "name"`, without making the name.
    fn type_test(&mut self, typed: Expr, name: Expr) -> Option<Reg<bool>> {
        let (Expression::UnaryExpression(typed), Expression::StringLiteral(name)) = (typed, name)
        else {
            return None;
        };
        let value = (typed.operator == UnaryOperator::Typeof)
            .then(|| self.typed_operand(&typed.argument))?;
        Some(match name.value.as_str() {
            "undefined" => self.is(value, Value::UNDEFINED),
            "number" => self.b.is_number(value),
            "boolean" => self.b.is_bool(value),
            "string" => built(self.b.is_a::<Str>(value)),
            "symbol" => built(self.b.is_a::<Symbol>(value)),
            "bigint" => built(self.b.is_a::<BigInt>(value)),
            name @ ("object" | "function") => {
                built(compare::is_object_type(self.b, value, name == "function"))
            }
            _ => self.b.constant(false),
        })
    }

    /// Whether the operands are equal, whichever way the operator asks.
    fn equality(&mut self, it: &'static ast::BinaryExpression<'static>) -> Reg<bool> {
        if let Some(test) =
            self.type_test(&it.left, &it.right).or_else(|| self.type_test(&it.right, &it.left))
        {
            return test;
        }
        let (a, b) = (self.expression(&it.left), self.expression(&it.right));
        let is_among = |value: Val, constants: &[Value]| {
            constants.iter().any(|it| self.b.constant_of(value) == Some(it.to_bits()))
        };
        let nullish = [a, b].map(|value| is_among(value, &[Value::NULL, Value::UNDEFINED]));
        let has_singleton = nullish.contains(&true)
            || [a, b].iter().any(|&value| is_among(value, &[Value::TRUE, Value::FALSE]));
        self.at(it.span);
        match (matches!(it.operator, Binary::StrictEquality | Binary::StrictInequality), nullish) {
            (true, _) if has_singleton => self.b.eq(a, b),
            (true, _) => self.identical(a, b),
            (false, [true, _]) => self.is_nullish(b),
            (false, [_, true]) => self.is_nullish(a),
            (false, _) => {
                let result = self.site(Compare::<{ compare::EQUAL }>, &[a, b]);
                self.is(result, Value::TRUE)
            }
        }
    }

    fn binary(&mut self, it: &'static ast::BinaryExpression<'static>) -> Val {
        if it.operator.is_equality() {
            let equal = self.equality(it);
            let holds = if matches!(it.operator, Binary::Equality | Binary::StrictEquality) {
                equal
            } else {
                self.b.not(equal)
            };
            return self.b.box_bool(holds);
        }
        let (a, b) = (self.expression(&it.left), self.expression(&it.right));
        self.at(it.span);
        self.operate(it.operator, a, b)
    }

    pub fn operate(&mut self, operator: Binary, a: Val, b: Val) -> Val {
        macro_rules! sites {
            ($($operator:ident => $op:ident $code:path,)*) => {
                match operator {
                    $(Binary::$operator => self.site($op::<{ $code }>, &[a, b]),)*
                    Binary::In => self.site(Has, &[b, a]),
                    Binary::Instanceof => self.site(InstanceOf, &[a, b]),
                    _ => unreachable!("equality is lowered as a condition"),
                }
            };
        }
        sites! {
            Addition => Arithmetic numeric::ADD,
            Subtraction => Arithmetic numeric::SUB,
            Multiplication => Arithmetic numeric::MUL,
            Division => Arithmetic numeric::DIV,
            Remainder => Arithmetic numeric::REM,
            Exponential => Arithmetic numeric::POW,
            BitwiseAnd => Arithmetic numeric::AND,
            BitwiseOR => Arithmetic numeric::OR,
            BitwiseXOR => Arithmetic numeric::XOR,
            ShiftLeft => Arithmetic numeric::SHL,
            ShiftRight => Arithmetic numeric::SHR,
            ShiftRightZeroFill => Arithmetic numeric::USHR,
            LessThan => Compare compare::LESS,
            LessEqualThan => Compare compare::LESS_EQUAL,
            GreaterThan => Compare compare::GREATER,
            GreaterEqualThan => Compare compare::GREATER_EQUAL,
        }
    }

    fn unary(&mut self, it: &'static ast::UnaryExpression<'static>) -> Val {
        let value = match (it.operator, &it.argument) {
            (UnaryOperator::Delete, operand) => return self.delete(operand),
            (UnaryOperator::UnaryNegation, Expression::NumericLiteral(number)) => {
                return self.value(-number.value);
            }
            (UnaryOperator::LogicalNot, operand) => {
                let truth = self.condition(operand);
                let opposite = self.b.not(truth);
                return self.b.box_bool(opposite);
            }
            (UnaryOperator::Typeof, operand) => self.typed_operand(operand),
            (_, operand) => self.expression(operand),
        };
        self.at(it.span);
        match it.operator {
            UnaryOperator::UnaryPlus => self.site(Unary::<{ arithmetic::PLUS }>, &[value]),
            UnaryOperator::UnaryNegation => self.site(Unary::<{ arithmetic::NEGATE }>, &[value]),
            UnaryOperator::BitwiseNot => self.site(Unary::<{ arithmetic::COMPLEMENT }>, &[value]),
            UnaryOperator::Typeof => self.site(compare::TypeOf, &[value]),
            _ => self.undefined(),
        }
    }

    /// Evaluates an expression for its effects alone.
    pub fn discard(&mut self, it: Expr) {
        match it {
            Expression::UpdateExpression(it) => drop(self.step_by_one(it, true)),
            _ => drop(self.expression(it)),
        }
    }

    fn update(&mut self, it: &'static ast::UpdateExpression<'static>) -> Val {
        self.step_by_one(it, it.prefix)
    }

    fn step_by_one(&mut self, it: &'static ast::UpdateExpression<'static>, gives_new: bool) -> Val {
        let reference = self.reusable_reference(&it.argument);
        let mut old = self.get_value(reference);
        if !gives_new {
            old = self.site(Unary::<{ arithmetic::NUMERIC }>, &[old]);
        }
        let new = match it.operator {
            ast::UpdateOperator::Increment => self.site(Unary::<{ arithmetic::INCREMENT }>, &[old]),
            ast::UpdateOperator::Decrement => self.site(Unary::<{ arithmetic::DECREMENT }>, &[old]),
        };
        self.put_value(reference, new);
        if gives_new { new } else { old }
    }

    fn assignment(&mut self, it: &'static ast::AssignmentExpression<'static>) -> Val {
        let Some(target) = it.left.as_simple_assignment_target() else {
            let value = self.expression(&it.right);
            self.bind(Target::Assigned(&it.left), value);
            return value;
        };
        // `(name) = function () {}` gives no name.
        let naming = if target.span().start == it.span.start {
            self.naming_of(Target::Assigned(&it.left))
        } else {
            Naming::Anonymous
        };
        let assign = |this: &mut Self, reference: Reference| {
            let value = this.named_expression(&it.right, naming);
            this.put_value(reference, value);
            value
        };
        if it.operator.is_assign() {
            let reference = self.reference(target);
            return assign(self, reference);
        }
        let reference = self.reusable_reference(target);
        let old = self.get_value(reference);
        self.keep("@old", old);
        if let Some(operator) = it.operator.to_logical_operator() {
            let settles = self.settles(operator, old, false);
            return self.either(settles, |_| old, |this| assign(this, reference));
        }
        let right = self.expression(&it.right);
        self.at(it.span);
        let value = self.operate(
            it.operator.to_binary_operator().expect("the other operators are done"),
            old,
            right,
        );
        self.put_value(reference, value);
        value
    }
}
