use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const LIMIT: u8 = 200;
static DROPPED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub y: f64,
    pub x: f64,
}

pub struct Line {
    pub start: Point,
    pub name: String,
}

#[derive(Debug)]
pub enum Shape {
    Empty,
    Circle(f64),
    Square { corner: Point, side: u32 },
}

pub fn area(shape: &Shape) -> f64 {
    match shape {
        Shape::Empty => 0.0,
        Shape::Circle(radius) => 3.0 * radius * radius,
        Shape::Square { side, .. } => f64::from(side * side),
    }
}

#[derive(Default)]
pub struct Words(Vec<String>);

pub struct Word<'a> {
    pub text: &'a str,
}

impl Words {
    pub fn new() -> Words {
        Words::default()
    }

    pub fn add(&mut self, word: impl Into<String>) -> &mut Self {
        self.0.push(word.into());
        self
    }

    pub fn first(&self) -> Option<Word<'_>> {
        self.0.first().map(|text| Word { text })
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn append(&mut self, other: &Words) {
        self.0.extend_from_slice(&other.0);
    }

    pub fn into_count(self) -> usize {
        self.0.len()
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        DROPPED.fetch_add(1, Relaxed);
    }
}

pub fn dropped() -> usize {
    DROPPED.load(Relaxed)
}

pub mod text {
    pub fn parse(text: &str) -> Result<i32, std::num::ParseIntError> {
        text.parse()
    }

    pub fn last_word(text: &str) -> Option<super::Word<'_>> {
        text.split_whitespace().last().map(|text| super::Word { text })
    }

    pub fn split(text: &str, at: char, most: Option<usize>) -> Vec<String> {
        text.splitn(most.unwrap_or(usize::MAX), at).map(String::from).collect()
    }
}

pub use text::parse as number;

pub fn sum(values: &[f64]) -> f64 {
    values.iter().sum()
}

pub fn double(values: &mut [i32]) {
    values.iter_mut().for_each(|value| *value *= 2);
}

pub fn reversed(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().rev().copied().collect()
}

pub fn inverted(map: BTreeMap<String, u8>) -> Vec<(u8, String, bool)> {
    map.into_iter().map(|(key, value)| (value, key, value > 1)).collect()
}

pub fn square(number: u64) -> u128 {
    u128::from(number) * u128::from(number)
}

pub fn item(index: usize) -> u8 {
    [1, 2][index]
}

pub fn identity<T>(value: T) -> T {
    value
}

pub fn lines(text: &str) -> std::str::Lines<'_> {
    text.lines()
}

pub fn record(text: &mut String, lengths: &mut Vec<usize>, calls: &mut u8) -> Result<(), String> {
    text.push('é');
    lengths.push(text.len());
    *calls = calls.checked_add(1).ok_or("too many")?;
    Ok(())
}
