//! A list of payments.

#[derive(Default)]
pub struct Ledger {
    entries: Vec<(String, i64)>,
}

impl Ledger {
    pub fn new() -> Ledger {
        Ledger::default()
    }

    pub fn record(&mut self, line: &str) -> Result<i64, String> {
        let (name, cents) = line.split_once(' ').ok_or("a line is a name and an amount")?;
        self.entries.push((name.into(), cents.parse().map_err(|_| format!("{cents} is no amount"))?));
        Ok(self.entries.iter().map(|entry| entry.1).sum())
    }

    pub fn largest(&self) -> Option<&str> {
        self.entries.iter().max_by_key(|entry| entry.1).map(|entry| entry.0.as_str())
    }
}
