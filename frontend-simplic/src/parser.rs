//! Tokens to syntax, by recursive descent. It stops at the first error.

use perigord_language::Diagnostic;

use crate::lexer::{self, Kind, Token};
use crate::syntax::{Expression, Form, Function, Name, Operator, Span, Statement, Type};

/// How deeply blocks, functions and expressions may nest. Every later pass recurses as deeply.
const MAX_NESTING: usize = 2000;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The functions and global variables of a program.
pub fn parse(text: &str) -> Result<Vec<Statement<'_>>> {
    let mut parser = Parser { tokens: lexer::tokens(text)?, next: 0, depth: 0 };
    let mut declarations = Vec::new();
    while parser.peek().kind != Kind::End {
        if !parser.eat(";") {
            let ty = parser.ty().ok_or_else(|| parser.expected("`int`, `bool` or `void`"))?;
            declarations.push(parser.declaration(ty)?);
        }
    }
    Ok(declarations)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn previous(&self) -> Span {
        self.tokens[self.next - 1].span
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek().text == symbol;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end of the file".to_owned(),
            _ => format!("`{}`", token.text),
        };
        Diagnostic::new(token.span.range(), format!("expected {what}, found {found}"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} deep; split it up");
            return Err(Diagnostic::new(self.peek().span.range(), message));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn ty(&mut self) -> Option<Type> {
        let types = [("int", Type::Int), ("bool", Type::Bool), ("void", Type::Void)];
        types.into_iter().find(|(keyword, _)| self.eat(keyword)).map(|(_, ty)| ty)
    }

    fn name(&mut self) -> Result<Name<'a>> {
        let Token { kind: Kind::Name, text, span } = self.peek() else {
            return Err(self.expected("a name"));
        };
        self.next += 1;
        Ok(Name { text, span })
    }

    /// Items with commas between them, and the closing parenthesis.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn declaration(&mut self, ty: Type) -> Result<Statement<'a>> {
        let mut name = self.name()?;
        if self.eat("(") {
            return self.function(ty, name).map(Statement::Function);
        }
        let mut variables = Vec::new();
        loop {
            variables.push((name, self.eat("=").then(|| self.expression()).transpose()?));
            if !self.eat(",") {
                self.expect(";")?;
                return Ok(Statement::Variables(ty, variables));
            }
            name = self.name()?;
        }
    }

    fn function(&mut self, result: Type, name: Name<'a>) -> Result<Function<'a>> {
        if self.peek().text == "void" && self.tokens[self.next + 1].text == ")" {
            self.next += 1;
        }
        let parameters = self.list(|parser| {
            let ty = parser.ty().ok_or_else(|| parser.expected("a parameter's type"))?;
            Ok((ty, parser.name()?))
        })?;
        if !self.eat("{") {
            return Err(self.expected("the function's body (SimpliC needs no prototypes)"));
        }
        let body = self.rest_of_block()?;
        Ok(Function { result, name, parameters, body, end: self.previous() })
    }

    fn rest_of_block(&mut self) -> Result<Vec<Statement<'a>>> {
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return Err(self.expected("`}`"));
            }
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        self.nested(|parser| {
            if let Some(ty) = parser.ty() {
                parser.declaration(ty)
            } else if parser.eat("{") {
                parser.rest_of_block().map(Statement::Block)
            } else if parser.eat(";") {
                Ok(Statement::Block(Vec::new()))
            } else if parser.eat("if") {
                parser.rest_of_if()
            } else if parser.eat("while") {
                Ok(Statement::While(parser.condition()?, Box::new(parser.statement()?)))
            } else if parser.eat("return") {
                let span = parser.previous();
                let value = (parser.peek().text != ";").then(|| parser.expression()).transpose()?;
                parser.expect(";").map(|()| Statement::Return(span, value))
            } else {
                let expression = parser.expression()?;
                parser.expect(";").map(|()| Statement::Expression(expression))
            }
        })
    }

    fn rest_of_if(&mut self) -> Result<Statement<'a>> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.condition()?, self.statement()?));
            if !self.eat("else") {
                return Ok(Statement::If(arms, None));
            }
            if !self.eat("if") {
                return Ok(Statement::If(arms, Some(Box::new(self.statement()?))));
            }
        }
    }

    fn condition(&mut self) -> Result<Expression<'a>> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn expression(&mut self) -> Result<Expression<'a>> {
        let left = self.binary(0)?;
        if !self.eat("=") {
            return Ok(left);
        }
        let Form::Variable(name) = left.form else {
            return Err(Diagnostic::new(left.span.range(), "only a variable can be assigned to"));
        };
        let value = self.nested(Self::expression)?;
        Ok(Expression { span: left.span.to(value.span), form: Form::Assign(name, Box::new(value)) })
    }

    /// An expression whose operators all bind more tightly than `weakest`.
    fn binary(&mut self, weakest: u8) -> Result<Expression<'a>> {
        let first = self.unary()?;
        let mut rest = Vec::new();
        while let Some((operator, strength)) = operator(self.peek().text)
            && strength > weakest
        {
            self.next += 1;
            rest.push((operator, self.previous(), self.binary(strength)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let span = first.span.to(self.previous());
        Ok(Expression { span, form: Form::Chain(Box::new(first), rest) })
    }

    fn unary(&mut self) -> Result<Expression<'a>> {
        let token = self.peek();
        let form = if token.kind == Kind::Number {
            Form::Int(self.number(1)?)
        } else if token.kind == Kind::Name {
            let name = self.name()?;
            if self.eat("(") {
                Form::Call(name, self.nested(|parser| parser.list(Self::expression))?)
            } else {
                Form::Variable(name)
            }
        } else if self.eat("true") || self.eat("false") {
            Form::Bool(token.text == "true")
        } else if self.eat("-") {
            match self.peek().kind {
                Kind::Number => Form::Int(self.number(-1)?),
                _ => Form::Negate(Box::new(self.nested(Self::unary)?)),
            }
        } else if self.eat("!") {
            Form::Not(Box::new(self.nested(Self::unary)?))
        } else if self.eat("(") {
            let inner = self.nested(Self::expression)?;
            self.expect(")")?;
            inner.form
        } else {
            return Err(self.expected("an expression"));
        };
        Ok(Expression { form, span: token.span.to(self.previous()) })
    }

    /// The sign is part of the literal, or the least `int` could not be written.
    fn number(&mut self, sign: i64) -> Result<i32> {
        let Token { text, span, .. } = self.peek();
        self.next += 1;
        let magnitude = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(digits) => i64::from_str_radix(digits, 16),
            None if text.starts_with('0') => i64::from_str_radix(text, 8),
            None => text.parse(),
        };
        magnitude.ok().and_then(|magnitude| i32::try_from(sign * magnitude).ok()).ok_or_else(|| {
            let message = format!("`{text}` is not an int from {} to {}", i32::MIN, i32::MAX);
            Diagnostic::new(span.range(), message)
        })
    }
}

/// A binary operator, and how tightly it binds.
fn operator(symbol: &str) -> Option<(Operator, u8)> {
    Some(match symbol {
        "||" => (Operator::Or, 1),
        "&&" => (Operator::And, 2),
        "==" => (Operator::Equal, 3),
        "!=" => (Operator::NotEqual, 3),
        "<" => (Operator::Less, 4),
        "<=" => (Operator::LessOrEqual, 4),
        ">" => (Operator::Greater, 4),
        ">=" => (Operator::GreaterOrEqual, 4),
        "+" => (Operator::Add, 5),
        "-" => (Operator::Subtract, 5),
        "*" => (Operator::Multiply, 6),
        "/" => (Operator::Divide, 6),
        "%" => (Operator::Remainder, 6),
        _ => return None,
    })
}
