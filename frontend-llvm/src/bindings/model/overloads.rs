//! Chooses among the functions that share a name: by count, then by type, then by label.

use std::sync::{Arc, OnceLock};

use perigord_engine::{Thread, Value, interop};

use super::{Address, Cost, Kind, Lazy, Outcome, Routine, Table, lazy, type_error, values};

pub(crate) type RustFunction = dyn Fn(&Thread, Address, &[Value]) -> Outcome<Value> + Send + Sync;

pub(crate) struct Candidate {
    pub title: String,
    /// One for each parameter in a language that has labels; empty where there is none.
    pub labels: Vec<String>,
    /// Among equally good candidates the lowest wins.
    pub rank: u8,
    /// Whether it is declared to change the value that is its receiver.
    pub mutates: bool,
    /// The routine, or why scripts cannot call it.
    pub routine: Lazy<Result<Routine, String>>,
}

impl Candidate {
    pub fn new(
        title: String,
        make: impl FnOnce(String) -> Result<Routine, String> + Send + 'static,
    ) -> Candidate {
        let same_title = title.clone();
        Candidate {
            title,
            labels: Vec::new(),
            rank: 0,
            mutates: false,
            routine: lazy(|| make(same_title)),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Overloads {
    pub candidates: Vec<&'static Candidate>,
    /// Called when no candidate fits: a constructor that the language implies, for instance.
    pub implied: Option<Arc<RustFunction>>,
    as_value: OnceLock<&'static Kind>,
}

/// A routine, with the arguments as it takes them.
pub(crate) struct Choice {
    pub routine: &'static Routine,
    /// Whether no other candidate takes as many arguments.
    pub is_alone: bool,
    pub cost: Option<Cost>,
}

impl Overloads {
    pub fn of(candidates: Vec<&'static Candidate>) -> Overloads {
        Overloads { candidates, ..Overloads::default() }
    }

    pub fn implied(
        body: impl Fn(&Thread, Address, &[Value]) -> Outcome<Value> + Send + Sync + 'static,
    ) -> Overloads {
        Overloads { implied: Some(Arc::new(body)), ..Overloads::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.candidates.is_empty() && self.implied.is_none()
    }

    /// The kind of these functions as a value.
    pub fn kind(&self, name: &str) -> &'static Kind {
        self.as_value.get_or_init(|| {
            let calls = self.clone();
            Kind::new(format!("function {name}"), move || Table { calls, ..Table::default() })
        })
    }

    fn callable(&self) -> impl Iterator<Item = (&'static Candidate, &'static Routine)> {
        self.candidates.iter().filter_map(|&it| Some((it, it.routine.as_ref().ok()?)))
    }

    /// The best candidates for arguments given in order; several if they tie.
    pub fn best(&self, thread: &Thread, arguments: &[Value]) -> Vec<Choice> {
        let counted: Vec<_> = self.callable().filter(|it| it.1.takes(arguments.len())).collect();
        let is_alone = counted.len() == 1;
        let scored = counted.iter().map(|it| (it.1.cost(thread, arguments), it.0.rank, it.1));
        let mut scored: Vec<_> = scored.filter(|it| is_alone || it.0.is_some()).collect();
        let least = scored.iter().map(|it| (it.0, it.1)).min();
        scored.retain(|it| Some((it.0, it.1)) == least);
        scored.into_iter().map(|(cost, _, routine)| Choice { routine, is_alone, cost }).collect()
    }

    pub fn call(&self, thread: &Thread, receiver: Address, arguments: &[Value]) -> Outcome<Value> {
        if let Some((routine, spread)) = self.by_labels(thread, arguments)? {
            return routine.call(thread, receiver, &spread.items());
        }
        let best = self.best(thread, arguments);
        match (&best[..], &self.implied) {
            ([] | [Choice { cost: None, .. }], Some(implied)) => {
                implied(thread, receiver, arguments)
            }
            // The conversion itself says best what is wrong with the only candidate's arguments.
            ([only], _) => only.routine.call(thread, receiver, arguments),
            ([], None) => {
                let given = arguments.iter().map(|&value| values::describe(thread, value));
                let given = given.collect::<Vec<_>>().join(", ");
                let mut message = format!("nothing takes ({given}). {}", self.listing());
                if self.callable().any(|it| it.1.plan.arguments.len() > arguments.len()) {
                    message += "\nBitcode has no default arguments, so give every one.";
                }
                Err(type_error(thread, message))
            }
            (tied, _) => {
                let titles: String =
                    tied.iter().map(|it| format!("\n  {}", it.routine.title)).collect();
                let advice = match self.candidates.iter().any(|it| !it.labels.is_empty()) {
                    true => "\nGive the labels, as in f({to: 1}) or object[\"f(to:)\"](1).",
                    false => "",
                };
                Err(type_error(thread, format!("the call is ambiguous between:{titles}{advice}")))
            }
        }
    }

    /// Takes a last argument such as `{to: 1}` for labelled arguments, unless it fits as it is.
    fn by_labels(
        &self,
        thread: &Thread,
        arguments: &[Value],
    ) -> Outcome<Option<(&'static Routine, values::ListHandle)>> {
        let Some((&labelled, before)) = arguments.split_last() else { return Ok(None) };
        if self.candidates.iter().all(|it| it.labels.is_empty())
            || !values::is_script_object(thread, labelled)
            || self.best(thread, arguments).iter().any(|it| it.cost.is_some())
        {
            return Ok(None);
        }
        let given = interop::members(thread, labelled)?;
        let mut fitting = Vec::new();
        for (candidate, routine) in self.callable() {
            let Some(labels) = candidate.labels.get(before.len()..) else { continue };
            if labels.len() == given.len() && given.iter().all(|it| labels.contains(it)) {
                fitting.push((routine, labels));
            }
        }
        let mut best: Option<(Option<Cost>, &'static Routine, values::ListHandle)> = None;
        for (routine, labels) in fitting {
            let spread = values::ListHandle::new(thread, before, &[]);
            for label in labels {
                spread.push(interop::read_member(thread, labelled, label)?);
            }
            let cost = routine.cost(thread, &spread.items());
            if best.as_ref().is_none_or(|it| cost.unwrap_or(Cost::MAX) < it.0.unwrap_or(Cost::MAX))
            {
                best = Some((cost, routine, spread));
            }
        }
        Ok(best.map(|(_, routine, spread)| (routine, spread)))
    }

    pub fn listing(&self) -> String {
        let line = |candidate: &&Candidate| match &*candidate.routine {
            Ok(_) => format!("\n  {}", candidate.title),
            Err(reason) => format!("\n  {}, which cannot be called: {reason}", candidate.title),
        };
        format!("The candidates are:{}", self.candidates.iter().map(line).collect::<String>())
    }
}
