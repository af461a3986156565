//! `Date.parse`: the standard's format, and what else node accepts.
//!
//! A text is read in the standard's format for as long as it keeps to it. From there on, each number
//! and word goes to the date, the time or the zone, by what is next to it and what has been read.

use crate::builtins::time::calendar::{MONTHS, clip, join};
use crate::builtins::time::zone::from_local;
use crate::objects::convert::is_space;
use std::ops::RangeInclusive;

pub(super) fn parse(text: &str) -> f64 {
    let rest = text.split('\0').next().unwrap_or_default();
    let mut parser = Parser { tokens: Tokens(rest), ..Parser::default() };
    let parsed = parser.standard().and_then(|next| parser.loose(next));
    parsed.and_then(|()| parser.time_value()).map_or(f64::NAN, clip)
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// Its first nine significant digits, and how long it is.
    Number(i64, usize),
    Month(i64),
    /// The hours that `AM` or `PM` adds.
    HalfDay(i64),
    /// Its offset in hours.
    Zone(i64),
    Z,
    T,
    Word,
    Space,
    Symbol(char),
    End,
}

#[derive(Clone, Copy, Default)]
struct Tokens<'a>(&'a str);

fn is_blank(character: char) -> bool {
    u16::try_from(character).is_ok_and(is_space)
}

fn keyword(word: &str) -> Token {
    let word = word.to_ascii_lowercase();
    match word.as_str() {
        "am" => Token::HalfDay(0),
        "pm" => Token::HalfDay(12),
        "t" => Token::T,
        "z" => Token::Z,
        "ut" | "utc" | "gmt" => Token::Zone(0),
        "edt" => Token::Zone(-4),
        "est" | "cdt" => Token::Zone(-5),
        "cst" | "mdt" => Token::Zone(-6),
        "mst" | "pdt" => Token::Zone(-7),
        "pst" => Token::Zone(-8),
        _ => (MONTHS.iter().zip(1..))
            .find(|(name, _)| word.starts_with(&name.to_lowercase()))
            .map_or(Token::Word, |(_, month)| Token::Month(month)),
    }
}

impl<'a> Tokens<'a> {
    fn run(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()));
        run
    }

    fn next(&mut self) -> Token {
        let is_letter = |c: char| c >= 'A' && !is_blank(c);
        match self.0.chars().next() {
            None => Token::End,
            Some('0'..='9') => {
                let digits = self.run(|c| c.is_ascii_digit());
                let significant = digits.trim_start_matches('0').bytes().take(9);
                Token::Number(
                    significant.fold(0, |n, it| n * 10 + i64::from(it - b'0')),
                    digits.len(),
                )
            }
            Some(first) if is_letter(first) => keyword(self.run(is_letter)),
            Some('(') => {
                let mut depth = 0;
                self.run(|c| {
                    depth += i32::from(c == '(') - i32::from(c == ')');
                    depth > 0
                });
                self.0 = self.0.get(1..).unwrap_or_default();
                Token::Symbol('(')
            }
            Some(first) => {
                self.0 = &self.0[first.len_utf8()..];
                if is_blank(first) { Token::Space } else { Token::Symbol(first) }
            }
        }
    }

    fn peek(mut self) -> Token {
        self.next()
    }

    /// Takes the next token if `read` makes something of it.
    fn take<T>(&mut self, read: impl FnOnce(Token) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| _ = self.next())
    }

    fn skip(&mut self, symbol: char) -> bool {
        self.take(|token| (token == Token::Symbol(symbol)).then_some(())).is_some()
    }

    fn fixed(&mut self, width: usize, range: RangeInclusive<i64>) -> Option<i64> {
        self.take(|token| match token {
            Token::Number(number, length) if length == width && range.contains(&number) => {
                Some(number)
            }
            _ => None,
        })
    }

    fn milliseconds(&mut self) -> Option<i64> {
        let Token::Number(number, length) = self.next() else { return None };
        Some(number * 1000 / 10i64.pow(length.min(9) as u32))
    }
}

fn sign(token: Token) -> Option<i64> {
    match token {
        Token::Symbol('+') => Some(1),
        Token::Symbol('-') => Some(-1),
        _ => None,
    }
}

/// The sign, the hours, and the minutes unless they are still to come.
type Offset = (i64, i64, Option<i64>);

#[derive(Default)]
struct Parser<'a> {
    tokens: Tokens<'a>,
    /// Up to three numbers. Their meaning is decided at the end.
    date: Vec<i64>,
    month: Option<i64>,
    is_standard: bool,
    /// From the hour to the millisecond.
    time: Vec<i64>,
    half_day: Option<i64>,
    offset: Option<Offset>,
}

fn hours_offset(hours: i64) -> Option<Offset> {
    Some((if hours < 0 { -1 } else { 1 }, hours.abs(), Some(0)))
}

impl Parser<'_> {
    /// Gives the first token that is not in the standard's format. No such token may follow a `T`.
    fn standard(&mut self) -> Option<Token> {
        let (first, tokens) = (self.tokens.peek(), &mut self.tokens);
        let year = match tokens.take(sign) {
            Some(sign) => {
                tokens.fixed(6, 0..=999_999).filter(|&it| it > 0 || sign > 0).map(|it| sign * it)
            }
            None => tokens.fixed(4, 0..=9999),
        };
        let Some(year) = year else {
            return Some(if sign(first).is_some() { first } else { tokens.next() });
        };
        self.date.push(year);
        for range in [1..=12, 1..=31] {
            if tokens.skip('-') {
                let Some(number) = tokens.fixed(2, range) else { return Some(tokens.next()) };
                self.date.push(number);
            }
        }
        match tokens.next() {
            Token::End => self.offset = hours_offset(0),
            Token::T => self.standard_time()?,
            other => return Some(other),
        }
        self.is_standard = true;
        Some(Token::End)
    }

    fn standard_time(&mut self) -> Option<()> {
        let tokens = &mut self.tokens;
        self.time.push(tokens.fixed(2, 0..=24).filter(|_| tokens.skip(':'))?);
        self.time.push(tokens.fixed(2, 0..=59)?);
        if tokens.skip(':') {
            self.time.push(tokens.fixed(2, 0..=59)?);
            if tokens.skip('.') {
                self.time.push(tokens.milliseconds()?);
            }
        }
        if let Some(sign) = tokens.take(sign) {
            let (hours, minutes) = match tokens.fixed(4, 0..=2359) {
                Some(both) => (both / 100, both % 100),
                None => (
                    tokens.fixed(2, 0..=23).filter(|_| tokens.skip(':'))?,
                    tokens.fixed(2, 0..=59)?,
                ),
            };
            self.offset = Some((sign, hours, Some((minutes < 60).then_some(minutes)?)));
        } else if tokens.take(|token| (token == Token::Z).then_some(())).is_some() {
            self.offset = hours_offset(0);
        }
        (tokens.peek() == Token::End).then_some(())
    }

    fn loose(&mut self, mut token: Token) -> Option<()> {
        let mut has_number = !self.date.is_empty();
        loop {
            let may_be_offset =
                matches!(self.offset, Some((_, 0, Some(0)))) || !self.time.is_empty();
            match token {
                Token::End => return Some(()),
                Token::Number(number, _) => {
                    has_number = true;
                    self.number(number)?;
                }
                Token::HalfDay(hours) if !self.time.is_empty() => self.half_day = Some(hours),
                Token::Month(month) => {
                    self.month = Some(month);
                    self.tokens.skip('-');
                }
                Token::Zone(hours) if has_number => self.offset = hours_offset(hours),
                Token::Z if has_number => self.offset = hours_offset(0),
                Token::Symbol('+' | '-') if may_be_offset => self.signed_offset(sign(token)?)?,
                Token::Symbol('+' | '-' | ')') if has_number => return None,
                Token::Symbol(_) | Token::Space => {}
                // Other words, such as a weekday, may only come first.
                _ if has_number || matches!(self.tokens.peek(), Token::Number(..)) => return None,
                _ => {}
            }
            token = self.tokens.next();
        }
    }

    fn number(&mut self, number: i64) -> Option<()> {
        let continues_time = matches!((self.time.len(), number), (1 | 2, ..60) | (3, ..1000));
        if self.tokens.skip(':') {
            if self.tokens.skip(':') {
                return self.time.is_empty().then(|| self.time = vec![number, 0]);
            }
            self.tokens.skip('.');
            return (self.time.len() < 4).then(|| self.time.push(number));
        } else if self.tokens.skip('.') && continues_time {
            self.time.extend([number, self.tokens.milliseconds()?]);
            self.time.resize(4, 0);
        } else if let Some((_, _, minutes @ None)) = self.offset.as_mut().filter(|_| number < 60) {
            *minutes = Some(number);
        } else if continues_time {
            self.time.push(number);
            self.time.resize(4, 0);
            let next = self.tokens.peek();
            return matches!(next, Token::End | Token::Space | Token::Z | Token::Symbol('+' | '-'))
                .then_some(());
        } else {
            self.tokens.skip('-');
            return (self.date.len() < 3).then(|| self.date.push(number));
        }
        Some(())
    }

    /// `h`, `hhmm`, or the hours of `hh:mm`.
    fn signed_offset(&mut self, sign: i64) -> Option<()> {
        let digits = self
            .tokens
            .take(|it| if let Token::Number(n, length) = it { Some((n, length)) } else { None });
        self.offset = Some(match digits.unwrap_or_default() {
            (hours, _) if self.tokens.peek() == Token::Symbol(':') => (sign, hours, None),
            (hours, 1 | 2) => (sign, hours, Some(0)),
            (both, 3 | 4) => (sign, both / 100, Some(both % 100)),
            _ => return None,
        });
        Some(())
    }

    fn time_value(&self) -> Option<f64> {
        let is_day = |number: i64| (1..=31).contains(&number);
        let first = *self.date.first()?;
        let [second, third] = [1, 2].map(|index| self.date.get(index).copied().unwrap_or(1));
        let (year, month, day) = match self.month {
            Some(month) if is_day(first) => (second, month, first),
            Some(month) => (first, month, second),
            None if is_day(first) && !self.is_standard => (third, first, second),
            None => (first, second, third),
        };
        let century = match year {
            0..50 if !self.is_standard => 2000,
            50..100 if !self.is_standard => 1900,
            _ => 0,
        };
        let [hour, minute, second, milli] =
            [0, 1, 2, 3].map(|at| self.time.get(at).copied().unwrap_or(0));
        let hour =
            self.half_day.map_or(Some(hour), |half| (hour <= 12).then_some(hour % 12 + half))?;
        let is_time = (hour < 24 && minute < 60 && second < 60 && milli < 1000)
            || [hour, minute, second, milli] == [24, 0, 0, 0];
        if !is_time || !(1..=12).contains(&month) || !is_day(day) {
            return None;
        }
        let time =
            join([century + year, month - 1, day, hour, minute, second, milli].map(|it| it as f64));
        Some(self.offset.map_or_else(
            || from_local(time),
            |(sign, hours, minutes)| {
                time - (sign * (hours * 60 + minutes.unwrap_or(0))) as f64 * 60_000.0
            },
        ))
    }
}
