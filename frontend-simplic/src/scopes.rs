//! One namespace of nested scopes, in which a look-up costs the same at any depth.

use std::collections::HashMap;

pub struct Scopes<'a, T> {
    /// Each name's meanings with the depths of their scopes, innermost last.
    meanings: HashMap<&'a str, Vec<(usize, T)>>,
    /// The names that each open scope declares.
    open: Vec<Vec<&'a str>>,
}

impl<'a, T: Copy> Scopes<'a, T> {
    pub fn new() -> Self {
        Scopes { meanings: HashMap::new(), open: vec![Vec::new()] }
    }

    pub fn enter(&mut self) {
        self.open.push(Vec::new());
    }

    pub fn leave(&mut self) {
        for name in self.open.pop().unwrap_or_default() {
            self.meanings.get_mut(name).and_then(Vec::pop);
        }
    }

    /// Whether the name was still free in the innermost scope.
    pub fn declare(&mut self, name: &'a str, meaning: T) -> bool {
        let depth = self.open.len() - 1;
        let meanings = self.meanings.entry(name).or_default();
        let free = meanings.last().is_none_or(|&(at, _)| at != depth);
        meanings.push((depth, meaning));
        self.open[depth].push(name);
        free
    }

    pub fn find(&self, name: &str) -> Option<T> {
        self.meanings.get(name)?.last().map(|&(_, meaning)| meaning)
    }
}
