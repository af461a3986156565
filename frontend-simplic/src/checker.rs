//! Resolves names and checks types, and reports every error that it finds.

use perigord_language::Diagnostic;

use crate::program::{
    Callee, Expression, Form, Function, FunctionId, Program, Statement, TOP_LEVEL, Variable,
    VariableId,
};
use crate::scopes::Scopes;
use crate::syntax::{self, Name, Operator, Span, Type};

/// The type of an expression; `None` if an error in it has been reported, so that none follows.
type Found = Option<Type>;

pub fn check(declarations: &[syntax::Statement<'_>]) -> Result<Program, Vec<Diagnostic>> {
    let mut checker = Checker {
        program: Program::default(),
        variables: Scopes::new(),
        functions: Scopes::new(),
        current: TOP_LEVEL,
        errors: Vec::new(),
    };
    checker.functions.declare("read", Callee::Read);
    checker.functions.declare("print", Callee::Print);
    checker.functions.enter();
    checker.add_function(Name { text: "<top level>", span: Span { start: 0, end: 0 } }, Type::Void);
    checker.top_level(declarations);
    checker.errors.sort_by_key(|error| error.span().start);
    if checker.errors.is_empty() { Ok(checker.program) } else { Err(checker.errors) }
}

struct Checker<'a> {
    program: Program,
    variables: Scopes<'a, VariableId>,
    functions: Scopes<'a, Callee>,
    current: FunctionId,
    errors: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn error(&mut self, span: Span, message: String) {
        self.errors.push(Diagnostic::new(span.range(), message));
    }

    /// Top-level functions can be called from anywhere in the file.
    fn top_level(&mut self, declarations: &[syntax::Statement<'a>]) {
        for function in declarations.iter().filter_map(as_function) {
            let id = self.add_signature(function);
            self.declare_function(function.name, id);
            if function.name.text == "main"
                && (function.result == Type::Bool || !function.parameters.is_empty())
            {
                self.error(function.name.span, "declare this as `int main()`".into());
            }
        }
        let (mut body, mut id) = (Vec::new(), TOP_LEVEL);
        for declaration in declarations {
            if let Some(function) = as_function(declaration) {
                id += 1;
                self.function(function, id);
            } else {
                self.statement(declaration, &mut body);
            }
        }
        self.program.functions[TOP_LEVEL].body = body;
    }

    /// A nested function is in scope from its definition on. So that neighbours can call each
    /// other, it is also in scope in those just before it, unless its name is taken there.
    fn nested_functions(&mut self, neighbours: &[syntax::Statement<'a>]) {
        let mut added = Vec::new();
        for function in neighbours.iter().filter_map(as_function) {
            let id = self.add_signature(function);
            let early = self.functions.find(function.name.text).is_none();
            if early {
                self.declare_function(function.name, id);
            }
            added.push((function, id, early));
        }
        for (function, id, early) in added {
            if !early {
                self.declare_function(function.name, id);
            }
            self.function(function, id);
        }
    }

    fn add_function(&mut self, name: Name<'a>, result: Type) -> FunctionId {
        self.program.functions.push(Function {
            name: name.text.to_owned(),
            parent: self.current,
            parameters: Vec::new(),
            result,
            body: Vec::new(),
            shared: Vec::new(),
            called: false,
            start: name.span.start,
            end: name.span.start,
        });
        self.program.functions.len() - 1
    }

    fn add_signature(&mut self, function: &syntax::Function<'a>) -> FunctionId {
        let id = self.add_function(function.name, function.result);
        for &(ty, name) in &function.parameters {
            let parameter = self.add_variable(name, ty, id);
            self.program.functions[id].parameters.push(parameter);
        }
        self.program.functions[id].end = function.end.start;
        id
    }

    fn add_variable(&mut self, name: Name<'a>, ty: Type, owner: FunctionId) -> VariableId {
        if ty == Type::Void {
            self.error(name.span, format!("`{}` cannot be void; use int or bool", name.text));
        }
        self.program.variables.push(Variable { name: name.text.into(), ty, owner, shared: None });
        self.program.variables.len() - 1
    }

    fn declare_function(&mut self, name: Name<'a>, id: FunctionId) {
        if !self.functions.declare(name.text, Callee::Defined(id)) {
            let message = format!("function `{}` is already defined in this scope", name.text);
            self.error(name.span, message);
        }
    }

    fn declare_variable(&mut self, name: Name<'a>, id: VariableId) {
        if !self.variables.declare(name.text, id) {
            let message = format!("variable `{}` is already declared in this scope", name.text);
            self.error(name.span, message);
        }
    }

    fn function(&mut self, function: &syntax::Function<'a>, id: FunctionId) {
        let outer = std::mem::replace(&mut self.current, id);
        self.scope(|checker| {
            for (index, &(_, name)) in function.parameters.iter().enumerate() {
                checker.declare_variable(name, checker.program.functions[id].parameters[index]);
            }
            let mut body = Vec::new();
            checker.statements(&function.body, &mut body);
            checker.program.functions[id].body = body;
        });
        self.current = outer;
    }

    fn scope(&mut self, inside: impl FnOnce(&mut Self)) {
        self.variables.enter();
        self.functions.enter();
        inside(self);
        self.variables.leave();
        self.functions.leave();
    }

    fn statements(&mut self, statements: &[syntax::Statement<'a>], out: &mut Vec<Statement>) {
        for run in statements.chunk_by(|a, b| as_function(a).and(as_function(b)).is_some()) {
            match run {
                [statement] => self.statement(statement, out),
                functions => self.nested_functions(functions),
            }
        }
    }

    fn branch(&mut self, statement: &syntax::Statement<'a>) -> Vec<Statement> {
        let mut body = Vec::new();
        self.scope(|checker| checker.statement(statement, &mut body));
        body
    }

    fn statement(&mut self, statement: &syntax::Statement<'a>, out: &mut Vec<Statement>) {
        match statement {
            syntax::Statement::Function(_) => {
                self.nested_functions(std::slice::from_ref(statement))
            }
            syntax::Statement::Variables(ty, variables) => {
                out.extend(
                    variables.iter().flat_map(|(name, value)| self.variable(*ty, *name, value)),
                );
            }
            syntax::Statement::Block(block) => {
                let mut body = Vec::new();
                self.scope(|checker| checker.statements(block, &mut body));
                out.push(Statement::Block(body));
            }
            syntax::Statement::If(arms, otherwise) => {
                let arms =
                    arms.iter().map(|(test, then)| (self.condition(test), self.branch(then)));
                let arms = arms.collect();
                let otherwise = otherwise.as_ref().map(|it| self.branch(it));
                out.push(Statement::If(arms, otherwise.unwrap_or_default()));
            }
            syntax::Statement::While(test, body) => {
                out.push(Statement::While(self.condition(test), self.branch(body)));
            }
            syntax::Statement::Return(span, value) => out.push(self.returning(*span, value)),
            syntax::Statement::Expression(it) => {
                out.push(Statement::Evaluate(self.expression(it).0))
            }
        }
    }

    /// The initial value is checked before the name is in scope, so it sees what the name shadows.
    fn variable(
        &mut self,
        ty: Type,
        name: Name<'a>,
        value: &Option<syntax::Expression<'a>>,
    ) -> [Statement; 2] {
        let position = name.span.start;
        let value = match value {
            Some(value) => {
                self.typed(value, usable(ty), || format!("the value of `{}`", name.text))
            }
            None => Expression { form: Form::Constant(0), position },
        };
        let id = self.add_variable(name, ty, self.current);
        self.declare_variable(name, id);
        let assign = Expression { form: Form::Assign(id, Box::new(value)), position };
        [Statement::Evaluate(assign), Statement::Declare(id)]
    }

    fn returning(&mut self, span: Span, value: &Option<syntax::Expression<'a>>) -> Statement {
        let Function { name, result, .. } = &self.program.functions[self.current];
        let (name, result) = (name.clone(), *result);
        if value.is_none() && result != Type::Void {
            self.error(span, format!("`{name}` must return a value of type {result}"));
        }
        let role = || format!("the result of `{name}`");
        Statement::Return(span.start, value.as_ref().map(|it| self.typed(it, Some(result), role)))
    }

    fn condition(&mut self, test: &syntax::Expression<'a>) -> Expression {
        self.typed(test, Some(Type::Bool), || "a condition".into())
    }

    fn typed(
        &mut self,
        expression: &syntax::Expression<'a>,
        wanted: Found,
        role: impl FnOnce() -> String,
    ) -> Expression {
        let (checked, found) = self.expression(expression);
        self.require(expression.span, found, wanted, role);
        checked
    }

    fn require(&mut self, span: Span, found: Found, wanted: Found, role: impl FnOnce() -> String) {
        if let (Some(found), Some(wanted)) = (found, wanted)
            && found != wanted
        {
            self.error(span, format!("{} must be {wanted}, but this is {found}", role()));
        }
    }

    fn expression(&mut self, expression: &syntax::Expression<'a>) -> (Expression, Found) {
        let position = expression.span.start;
        let with_zero = |operator, operand| {
            let zero = Expression { form: Form::Constant(0), position };
            Form::Chain(Box::new(zero), vec![(operator, position, operand)])
        };
        let (form, found) = match &expression.form {
            syntax::Form::Int(value) => (Form::Constant(*value), Some(Type::Int)),
            syntax::Form::Bool(value) => (Form::Constant((*value).into()), Some(Type::Bool)),
            syntax::Form::Variable(name) => {
                let (id, found) = self.resolve(*name);
                (Form::Variable(id), found)
            }
            syntax::Form::Assign(name, value) => {
                let (id, found) = self.resolve(*name);
                let value = self.typed(value, found, || format!("the value of `{}`", name.text));
                (Form::Assign(id, Box::new(value)), found)
            }
            syntax::Form::Negate(operand) => {
                let operand = self.typed(operand, Some(Type::Int), || "the operand of `-`".into());
                (with_zero(Operator::Subtract, operand), Some(Type::Int))
            }
            syntax::Form::Not(operand) => {
                let operand = self.typed(operand, Some(Type::Bool), || "the operand of `!`".into());
                (with_zero(Operator::Equal, operand), Some(Type::Bool))
            }
            syntax::Form::Chain(first, rest) => self.chain(first, rest),
            syntax::Form::Call(name, arguments) => self.call(*name, arguments),
        };
        (Expression { form, position }, found)
    }

    fn resolve(&mut self, name: Name<'a>) -> (VariableId, Found) {
        let Some(id) = self.variables.find(name.text) else {
            let hint = self.functions.find(name.text).map_or("", |_| "; to call it, add `()`");
            self.error(name.span, format!("no variable named `{}` is in scope{hint}", name.text));
            return (0, None);
        };
        let variable = &mut self.program.variables[id];
        if variable.owner != self.current && variable.shared.is_none() {
            variable.shared = Some(self.program.shared);
            self.program.shared += 1;
            self.program.functions[variable.owner].shared.push(id);
        }
        (id, usable(variable.ty))
    }

    fn chain(
        &mut self,
        first: &syntax::Expression<'a>,
        rest: &[(Operator, Span, syntax::Expression<'a>)],
    ) -> (Form, Found) {
        use Operator::{Add, And, Divide, Equal, Multiply, NotEqual, Or, Remainder, Subtract};
        let (checked, mut left) = self.expression(first);
        let mut left_span = first.span;
        let mut steps = Vec::with_capacity(rest.len());
        for (operator, at, right) in rest {
            let (operands, result, role) = match operator {
                Add | Subtract | Multiply | Divide | Remainder => {
                    (Some(Type::Int), Type::Int, "an operand of arithmetic")
                }
                And | Or => (Some(Type::Bool), Type::Bool, "an operand of `&&` or `||`"),
                Equal | NotEqual if left != Some(Type::Void) => {
                    (left, Type::Bool, "an operand of this comparison")
                }
                _ => (Some(Type::Int), Type::Bool, "an operand of this comparison"),
            };
            self.require(left_span, left, operands, || role.into());
            steps.push((*operator, at.start, self.typed(right, operands, || role.into())));
            (left, left_span) = (Some(result), left_span.to(right.span));
        }
        (Form::Chain(Box::new(checked), steps), left)
    }

    fn call(&mut self, name: Name<'a>, arguments: &[syntax::Expression<'a>]) -> (Form, Found) {
        let callee = self.functions.find(name.text);
        let (parameters, result) = match callee {
            Some(Callee::Read) => (vec![], Some(Type::Int)),
            Some(Callee::Print) => (vec![Type::Int], Some(Type::Void)),
            Some(Callee::Defined(id)) => {
                self.program.functions[id].called = true;
                let function = &self.program.functions[id];
                let types = function.parameters.iter().map(|&it| self.program.variables[it].ty);
                (types.collect(), Some(function.result))
            }
            None => (vec![], None),
        };
        let (wanted, given) = (parameters.len(), arguments.len());
        if callee.is_none() {
            self.error(name.span, format!("no function named `{}` is in scope", name.text));
        } else if wanted != given {
            let s = if wanted == 1 { "" } else { "s" };
            let message = format!("`{}` takes {wanted} argument{s}, not {given}", name.text);
            self.error(name.span, message);
        }
        let arguments = arguments.iter().enumerate().map(|(index, argument)| {
            let wanted = parameters.get(index).copied().and_then(usable);
            self.typed(argument, wanted, || format!("argument {} of `{}`", index + 1, name.text))
        });
        (Form::Call(callee.unwrap_or(Callee::Read), arguments.collect()), result)
    }
}

/// The type of a variable. A void one was reported where it was declared.
fn usable(ty: Type) -> Found {
    (ty != Type::Void).then_some(ty)
}

fn as_function<'s, 'a>(statement: &'s syntax::Statement<'a>) -> Option<&'s syntax::Function<'a>> {
    match statement {
        syntax::Statement::Function(function) => Some(function),
        _ => None,
    }
}
