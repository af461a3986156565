//! Chooses among the functions that share a name: by count, then by type, then by label.

use std::sync::OnceLock;

use super::prelude::*;

type RustFunction = dyn Fn(Call) -> Outcome + Send + Sync;

/// Makes a routine from its title, or says why scripts cannot call it.
pub(crate) trait Planner:
    FnOnce(String) -> Result<Routine, String> + Send + 'static
{
}

impl<F: FnOnce(String) -> Result<Routine, String> + Send + 'static> Planner for F {}

pub(crate) struct Candidate {
    pub title: String,
    /// A name that sets it apart from its overloads, such as `move(to:)` or `scale(double)`.
    pub full_name: String,
    /// One for each parameter in a language that has labels; empty where there is none.
    pub labels: Vec<String>,
    /// The names of its parameters, where they are known.
    pub parameters: Vec<String>,
    /// Among equally good candidates the lowest wins.
    pub rank: u8,
    /// Whether it is declared to change the value that is its receiver.
    pub mutates: bool,
    /// The routine, or why scripts cannot call it.
    pub routine: Lazy<Result<Arc<Routine>, String>>,
}

impl Candidate {
    pub fn new(title: String, full_name: String, make: impl Planner) -> Candidate {
        let same_title = title.clone();
        let routine = lazy(|| make(same_title).map(Arc::new));
        let (labels, parameters) = Default::default();
        Candidate { title, full_name, labels, parameters, rank: 0, mutates: false, routine }
    }

    /// Calls one that has no overloads, with as many arguments as it takes.
    pub fn call(&self, call: Call) -> Outcome {
        match &*self.routine {
            Ok(routine) => routine.call(call),
            Err(reason) => refuse!(call.thread, "{} cannot be used: {reason}", self.title),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Overloads {
    pub candidates: Vec<Arc<Candidate>>,
    /// Called when no candidate fits: a constructor that the language implies, for instance.
    pub(super) implied: Option<Arc<RustFunction>>,
    pub on_demand: Option<Arc<dyn OnDemand>>,
    as_value: OnceLock<Arc<Kind>>,
}

/// A candidate for some arguments.
pub(crate) struct Choice<'a> {
    pub candidate: &'a Candidate,
    pub routine: &'a Arc<Routine>,
    /// Whether no other candidate takes as many arguments.
    pub is_alone: bool,
    pub cost: Option<Cost>,
}

impl Overloads {
    /// The one way to call a function pointer or a closure.
    pub fn only(title: String, make: impl Planner) -> Overloads {
        let candidates = vec![Arc::new(Candidate::new(title, String::new(), make))];
        Overloads { candidates, ..Overloads::default() }
    }

    /// The constructor that takes a record's fields in order, or one object with them.
    pub fn memberwise(
        ty: Ty,
        names: Vec<String>,
        store: impl Fn(&mut Scope, Value, Address) -> Outcome<()> + Send + Sync + 'static,
    ) -> Overloads {
        Overloads::implied(move |Call { thread, arguments, .. }| {
            let is_whole =
                |it| values::is_script_object(thread, it) || ty.cost(thread, it).is_some();
            let labels: Vec<_> = names.iter().take(arguments.len()).map(String::as_str).collect();
            ty.make(thread, |scope, at| match *arguments {
                [whole] if is_whole(whole) => ty.store(scope, whole, at),
                _ if arguments.len() > names.len() => {
                    refuse!(thread, "{} takes ({})", ty.name(), names.join(", "))
                }
                _ => store(scope, ListHandle::new(thread, arguments, &labels).value(), at),
            })
        })
    }

    pub fn implied(body: impl Fn(Call) -> Outcome + Send + Sync + 'static) -> Overloads {
        Overloads { implied: Some(Arc::new(body)), ..Overloads::default() }
    }

    pub fn compiled_by(compiler: Arc<dyn OnDemand>) -> Overloads {
        Overloads { on_demand: Some(compiler), ..Overloads::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.candidates.is_empty() && self.implied.is_none() && self.on_demand.is_none()
    }

    /// Whether it may take calls that no [callable](Self::callable) candidate describes, defaults aside.
    pub(super) fn is_open(&self) -> bool {
        let has_failure =
            || self.candidates.is_empty() || self.callable().count() < self.candidates.len();
        self.implied.is_some()
            || self
                .on_demand
                .as_ref()
                .is_some_and(|it| it.is_generic() || it.replaces_failures() && has_failure())
    }

    /// The kind of these functions as a value.
    pub(super) fn kind(&self, name: &str) -> Arc<Kind> {
        let make = || {
            let calls = self.clone();
            Kind::new(format!("function {name}"), move || Table { calls, ..Table::default() })
        };
        self.as_value.get_or_init(make).clone()
    }

    pub fn callable(&self) -> impl Iterator<Item = (&Candidate, &Arc<Routine>)> {
        self.candidates.iter().filter_map(|it| Some((&**it, it.routine.as_ref().ok()?)))
    }

    /// The best candidates for arguments given in order; several if they tie.
    pub(super) fn best(&self, thread: &Thread, arguments: &[Value]) -> Vec<Choice<'_>> {
        let counted = || self.callable().filter(|it| it.1.takes(arguments.len()));
        let is_alone = counted().count() == 1;
        let scored = counted().map(|(candidate, routine)| Choice {
            candidate,
            routine,
            is_alone,
            cost: routine.cost(thread, arguments),
        });
        let mut scored: Vec<_> = scored.filter(|it| is_alone || it.cost.is_some()).collect();
        let least = scored.iter().map(|it| (it.cost, it.candidate.rank)).min();
        scored.retain(|it| Some((it.cost, it.candidate.rank)) == least);
        scored
    }

    /// The candidates that would take the same arguments as other types, if their further parameters
    /// had defaults, each with those types. Bitcode does not say whether they have.
    pub(super) fn rivals(
        &self,
        choice: &Choice,
        count: usize,
    ) -> impl Iterator<Item = (&Candidate, Vec<&Ty>)> {
        let are_known = self.on_demand.as_ref().is_some_and(|it| it.covers_defaults());
        let longer =
            self.callable().filter(move |it| !are_known && it.1.plan.arguments.len() > count);
        longer.filter_map(move |(rival, routine)| {
            let mut parameters = routine.plan.arguments.iter().enumerate();
            let next = |index| {
                parameters.find(|it| rival.labels.get(it.0) == choice.candidate.labels.get(index))
            };
            let types: Vec<_> =
                (0..count).map(next).map(|it| Some(&it?.1.ty)).collect::<Option<_>>()?;
            let mut pairs = types.iter().zip(&choice.routine.plan.arguments);
            pairs.any(|(ty, own)| ty.name() != own.ty.name()).then_some((rival, types))
        })
    }

    /// A [rival](Self::rivals) that fits better than the choice.
    fn better_rival(
        &self,
        thread: &Thread,
        choice: &Choice,
        arguments: &[Value],
    ) -> Option<&Candidate> {
        let is_better = |(_, types): &(_, Vec<&Ty>)| {
            let costs = types.iter().zip(arguments).map(|(ty, &value)| ty.cost(thread, value));
            costs.sum::<Option<Cost>>().zip(choice.cost).is_some_and(|(rival, own)| rival < own)
        };
        self.rivals(choice, arguments.len()).find(is_better).map(|it| it.0)
    }

    /// Whether the compiler is to be asked, given the [best](Self::best) candidates.
    pub(super) fn needs_compiler(
        &self,
        thread: &Thread,
        best: &[Choice],
        arguments: &[Value],
    ) -> bool {
        self.on_demand.as_ref().is_some_and(|compiler| match best {
            [only @ Choice { cost: Some(_), .. }] => {
                compiler.may_overrule(only) || self.better_rival(thread, only, arguments).is_some()
            }
            _ => self.implied.is_none(),
        })
    }

    pub fn call(&self, call: Call) -> Outcome {
        match self.resolve(call)? {
            Some(prepared) => prepared.call(call),
            None => self.implied.as_ref().expect("only that is no routine")(call),
        }
    }

    /// The routine for a call, or `None` for the implied function.
    pub(super) fn resolve(&self, call: Call) -> Outcome<Option<Prepared>> {
        let thread = call.thread;
        let (best, spread) = match self.by_labels(call)? {
            Some((choice, spread)) => (vec![choice], Some(spread)),
            None => (self.best(thread, call.arguments), None),
        };
        let items = spread.as_ref().map(ListHandle::items);
        let arguments = items.as_deref().unwrap_or(call.arguments);
        let mut complaint = String::new();
        if let Some(compiler) = &self.on_demand
            && self.needs_compiler(thread, &best, arguments)
        {
            match compiler.prepare(self, call, false)? {
                Ok(prepared) => return Ok(Some(prepared)),
                Err(reason) => complaint = format!("\n{reason}"),
            }
        }
        let message = match &best[..] {
            [] | [Choice { cost: None, .. }] if self.implied.is_some() => return Ok(None),
            [only] if let Some(rival) = self.better_rival(thread, only, arguments) => {
                let Candidate { title, full_name, .. } = only.candidate;
                format!(
                    "the call may mean {title}, or {} with default arguments, which bitcode does not record. \
                     Give every argument, or name the former, as in object[\"{full_name}\"](...)",
                    rival.title
                )
            }
            // The conversion itself says best what is wrong with the only candidate's arguments.
            [only] if only.cost.is_some() || !self.is_open() => {
                let routine = only.routine.clone();
                return Ok(Some(Prepared { routine, arguments: spread, is_general: false }));
            }
            [] | [_] => self.nothing_takes(thread, arguments),
            tied => {
                let titles: String =
                    tied.iter().map(|it| format!("\n  {}", it.routine.title)).collect();
                let advice = match self.candidates.iter().any(|it| !it.labels.is_empty()) {
                    true => "\nGive the labels, as in f({to: 1}) or object[\"f(to:)\"](1).",
                    false => "",
                };
                format!("the call is ambiguous between:{titles}{advice}")
            }
        };
        Err(type_error(thread, message + &complaint))
    }

    fn nothing_takes(&self, thread: &Thread, arguments: &[Value]) -> String {
        let given = Vec::from_iter(arguments.iter().map(|&it| values::describe(thread, it)));
        let mut message = format!("nothing takes ({}).", given.join(", "));
        if !self.candidates.is_empty() {
            message += &format!(" {}", self.listing());
        }
        if self.on_demand.is_none()
            && self.callable().any(|it| it.1.plan.arguments.len() > arguments.len())
        {
            message += "\nBitcode has no default arguments, so give every one, or load the library by its source or header.";
        }
        message
    }

    /// Takes a last argument such as `{to: 1}` for labelled arguments, unless it fits as it is.
    fn by_labels(&self, call: Call) -> Outcome<Option<(Choice<'_>, ListHandle)>> {
        let Call { thread, arguments, .. } = call;
        let Some((&labelled, before)) = arguments.split_last() else { return Ok(None) };
        if self.candidates.iter().all(|it| it.labels.is_empty())
            || !values::is_script_object(thread, labelled)
            || self.best(thread, arguments).iter().any(|it| it.cost.is_some())
        {
            return Ok(None);
        }
        let given = interop::members(thread, labelled)?;
        let mut best: Option<(Choice, ListHandle)> = None;
        for (candidate, routine) in self.callable() {
            let Some(labels) = candidate.labels.get(before.len()..) else { continue };
            if labels.len() != given.len() || !given.iter().all(|it| labels.contains(it)) {
                continue;
            }
            let spread = ListHandle::new(thread, before, &[]);
            for label in labels {
                spread.push(interop::read_member(thread, labelled, label)?);
            }
            let cost = routine.cost(thread, &spread.items());
            let rank = |cost: Option<Cost>| cost.unwrap_or(Cost::MAX);
            if best.as_ref().is_none_or(|it| rank(cost) < rank(it.0.cost)) {
                best = Some((Choice { candidate, routine, is_alone: false, cost }, spread));
            }
        }
        Ok(best)
    }

    fn listing(&self) -> String {
        let line = |candidate: &Arc<Candidate>| match &*candidate.routine {
            Ok(_) => format!("\n  {}", candidate.title),
            Err(reason) => format!("\n  {}, which cannot be called: {reason}", candidate.title),
        };
        format!("The candidates are:{}", self.candidates.iter().map(line).collect::<String>())
    }
}
