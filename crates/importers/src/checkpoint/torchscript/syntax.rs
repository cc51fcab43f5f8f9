//! The part of Python in which torch prints a module's code: one statement a line, and no operators.

use episcope_policy::{PolicyError, Result, refusal};

/// Of brackets, and of blocks.
const DEEPEST: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Expression {
    Int(i64),
    Float(f64),
    Text(String),
    Name(String),
    Attribute(Box<Self>, String),
    /// An argument's keyword may be empty.
    Call(Box<Self>, Vec<(String, Self)>),
    Index(Box<Self>, Box<Self>),
    /// Also a tuple.
    List(Vec<Self>),
    Dict(Vec<(Self, Self)>),
}

#[derive(Debug, PartialEq)]
pub enum Statement {
    Evaluate(Expression),
    Assign(Expression, Expression),
    Return(Expression),
    If(Expression, Vec<Self>, Vec<Self>),
    For(Expression, Expression, Vec<Self>),
    /// It matters only if it is reached.
    Unread(String),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub annotation: Option<Expression>,
    pub default: Option<Expression>,
}

#[derive(Debug)]
pub struct Definition {
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The line that starts so, and those that are indented below it.
pub fn section<'a, 'b>(lines: &'b [&'a str], start: &str) -> Option<&'b [&'a str]> {
    let first = lines.iter().position(|line| line.starts_with(start))?;
    Some(&lines[first..=first + below(&lines[first..])])
}

fn below(lines: &[&str]) -> usize {
    lines[1..].iter().take_while(|line| indent(line) > indent(lines[0])).count()
}

fn unreadable(text: &str) -> PolicyError {
    refusal!("its code cannot be read at '{:.60}'", text.trim())
}

/// `lines` start with a `def`, whose parameters may take several of them.
pub fn definition(lines: &[&str]) -> Result<Definition> {
    let end =
        lines.iter().position(|line| line.ends_with(':')).ok_or_else(|| refusal!("its code is cut short"))?;
    let signature = lines[..=end].concat();
    let mut cursor = Cursor { rest: signature.split_once('(').map_or("", |(_, rest)| rest) };
    let mut parameters = Vec::new();
    while !cursor.takes(")") {
        let name = cursor.name().ok_or_else(|| unreadable(cursor.rest))?.into();
        let mut after = |mark: &str| {
            cursor.takes(mark).then(|| cursor.expression(0).ok_or_else(|| unreadable(cursor.rest)))
        };
        parameters.push(Parameter {
            name,
            annotation: after(":").transpose()?,
            default: after("=").transpose()?,
        });
        cursor.takes(",");
    }
    Ok(Definition { parameters, body: block(&lines[end + 1..], 0)? })
}

fn block(mut lines: &[&str], depth: usize) -> Result<Vec<Statement>> {
    if depth > DEEPEST {
        return Err(refusal!("the nesting of its code exceeds the limit of {DEEPEST} levels"));
    }
    let mut statements = Vec::new();
    while let Some(line) = lines.first().map(|line| line.trim()) {
        let inner;
        (inner, lines) = lines[1..].split_at(below(lines));
        let inner = block(inner, depth + 1)?;
        match (line, statements.last_mut()) {
            ("pass", _) => {}
            ("else:", Some(Statement::If(_, _, otherwise))) => *otherwise = inner,
            // Only `no_grad` gets this far: any other manager fails as it is made.
            _ if line.starts_with("with ") => statements.extend(inner),
            _ => statements
                .push(statement(line, inner).unwrap_or_else(|| Statement::Unread(format!("{line:.60}")))),
        }
    }
    Ok(statements)
}

fn statement(line: &str, inner: Vec<Statement>) -> Option<Statement> {
    let mut cursor = Cursor { rest: line };
    let statement = if cursor.takes("return ") {
        Statement::Return(cursor.series()?)
    } else if cursor.takes("if ") {
        Statement::If(cursor.expression(0)?, inner, Vec::new())
    } else if cursor.takes("for ") {
        let target = cursor.series()?;
        cursor.takes("in ").then_some(())?;
        Statement::For(target, cursor.expression(0)?, inner)
    } else {
        let first = cursor.series()?;
        if cursor.takes(":") {
            cursor.expression(0)?;
        }
        if cursor.takes("=") {
            Statement::Assign(first, cursor.series()?)
        } else {
            Statement::Evaluate(first)
        }
    };
    ["", ":"].contains(&cursor.rest.trim()).then_some(statement)
}

struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn takes(&mut self, mark: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, mut is_part: impl FnMut(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let taken;
        (taken, self.rest) = text.split_at(text.find(|letter| !is_part(letter)).unwrap_or(text.len()));
        taken
    }

    fn name(&mut self) -> Option<&'a str> {
        Some(self.take_while(|letter| letter.is_alphanumeric() || letter == '_'))
            .filter(|name| !name.is_empty())
    }

    /// One expression, or a tuple without brackets.
    fn series(&mut self) -> Option<Expression> {
        let first = self.expression(0)?;
        if !self.takes(",") {
            return Some(first);
        }
        let mut items = vec![first];
        while !self.rest.trim().is_empty() && !self.rest.trim_start().starts_with('=') {
            items.push(self.expression(0)?);
            if !self.takes(",") {
                break;
            }
        }
        Some(Expression::List(items))
    }

    /// Up to the closing bracket, each with its keyword; and whether any comma was met.
    fn items(&mut self, close: &str, depth: usize) -> Option<(Vec<(String, Expression)>, bool)> {
        let (mut items, mut has_comma) = (Vec::new(), false);
        while !self.takes(close) {
            items.push(match self.expression(depth + 1)? {
                Expression::Name(keyword) if self.takes("=") => (keyword, self.expression(depth + 1)?),
                item => (String::new(), item),
            });
            if self.takes(",") {
                has_comma = true;
            } else if !self.rest.starts_with(close) {
                return None;
            }
        }
        Some((items, has_comma))
    }

    /// A lone item in round or square brackets is itself.
    fn bracketed(&mut self, close: &str, depth: usize) -> Option<Expression> {
        let (mut items, has_comma) = self.items(close, depth)?;
        match items.len() {
            1 if !has_comma => items.pop().map(|(_, item)| item),
            _ => Some(Expression::List(items.into_iter().map(|(_, item)| item).collect())),
        }
    }

    fn expression(&mut self, mut depth: usize) -> Option<Expression> {
        let mut expression = self.atom(Some(depth).filter(|depth| *depth <= DEEPEST)?)?;
        while depth <= DEEPEST {
            expression = if self.takes(".") {
                Expression::Attribute(expression.into(), self.name()?.into())
            } else if self.takes("(") {
                Expression::Call(expression.into(), self.items(")", depth)?.0)
            } else if self.takes("[") {
                Expression::Index(expression.into(), self.bracketed("]", depth)?.into())
            } else {
                return Some(expression);
            };
            depth += 1;
        }
        None
    }

    fn atom(&mut self, depth: usize) -> Option<Expression> {
        if self.takes("(") {
            self.bracketed(")", depth)
        } else if self.takes("[") {
            Some(Expression::List(self.items("]", depth)?.0.into_iter().map(|(_, item)| item).collect()))
        } else if self.takes("{") {
            let mut entries = Vec::new();
            while !self.takes("}") {
                let key = self.expression(depth + 1)?;
                self.takes(":").then_some(())?;
                entries.push((key, self.expression(depth + 1)?));
                self.takes(",");
            }
            Some(Expression::Dict(entries))
        } else if self.takes("\"") {
            let mut is_escaped = false;
            let text = self.take_while(|letter| {
                let was_escaped = is_escaped;
                is_escaped = letter == '\\' && !was_escaped;
                was_escaped || letter != '"'
            });
            self.takes("\"").then(|| Expression::Text(text.into()))
        } else if self.rest.starts_with(|letter: char| letter.is_ascii_digit() || letter == '-') {
            let number = self.take_while(|letter| letter.is_ascii_alphanumeric() || ".+-".contains(letter));
            number.parse().map(Expression::Int).ok().or_else(|| number.parse().map(Expression::Float).ok())
        } else {
            Some(Expression::Name(self.name()?.into()))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn deep_code_is_not_read() {
        for line in ["(".repeat(100_000), format!("x{}", ".y".repeat(100_000))] {
            assert_eq!(statement(&line, Vec::new()), None);
        }
        let lines: Vec<_> = (0..100).map(|depth| format!("{}if x:", " ".repeat(depth))).collect();
        let why = block(&lines.iter().map(String::as_str).collect::<Vec<_>>(), 0).unwrap_err();
        assert!(why.to_string().contains("32 levels"));
    }

    proptest! {
        #![proptest_config(Config { cases: 1_000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_line_gives_at_most_one_statement(line in r#"(if |for |in |return |x|é|-1|2\.|[ .,:=()\[\]{}"\\]){0,24}"#) {
            let read = definition(&["def f(x):", &format!("  {line}")]).unwrap();
            prop_assert!(read.body.len() <= 1);
        }
    }
}
