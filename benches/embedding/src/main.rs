//! Each crossing between Rust and a script, and a new context, beside `rquickjs` in one process.
//!
//! `cargo run --release -p perigord-bench-embedding [FILTER]`

mod ours;
mod peer;

use std::process::Command;
use std::time::{Duration, Instant};

use perigord_bench::{Estimate, Result, Summary, output_of, print_markdown};

const ROUNDS: usize = 15;
const ROUND_TIME: Duration = Duration::from_millis(40);
/// How many contexts are alive when their memory is measured.
const CONTEXTS: usize = 2000;
/// How many calls a script's loop makes.
const LOOP: i32 = 1000;

const PRODUCT: &str = "6 * 7";
const REDUCTION: &str = "[6, 7].reduce((a, b) => a * b)";

const SCRIPT: &str = "({
    empty() {},
    add: (a, b) => a + b,
    greet: (name) => 'hello, ' + name,
    reorder: (order) => ({ id: order.id + 1, item: order.item, price: order.price * 2, paid: !order.paid }),
    reverse: (list) => list.reverse(),
    mark(bytes) { bytes[0] = bytes[bytes.length - 1] + 1; return bytes },
    callFunction(add, count) { let sum = 0; for (let i = 0; i < count; i++) sum = add(sum, 1); return sum },
    callMethod(tally, count) { tally.total = 0; for (let i = 0; i < count; i++) tally.add(1); return tally.total },
})";

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
struct Order {
    id: u32,
    item: String,
    price: f64,
    paid: bool,
}

impl Order {
    fn sent() -> Order {
        Order { id: 7, item: "black truffle".into(), price: 1.25, paid: false }
    }

    fn check(&self) {
        assert!(self.id == 8 && self.item == "black truffle" && self.price == 2.5 && self.paid);
    }
}

#[derive(Clone, Copy)]
enum Crossing {
    Empty,
    Numbers,
    Text,
    Struct,
    List,
    Bytes,
    HostFunction,
    HostMethod,
    /// With what it evaluates.
    NewContext(&'static str),
}

const CROSSINGS: [(Crossing, &str); 10] = [
    (Crossing::Empty, "empty call"),
    (Crossing::Numbers, "two numbers in, one out"),
    (Crossing::Text, "a string in and out"),
    (Crossing::Struct, "a struct in and out"),
    (Crossing::List, "1,000 integers in and out"),
    (Crossing::Bytes, "a new 1 MB Uint8Array in and out"),
    (Crossing::HostFunction, "a script calls a closure"),
    (Crossing::HostMethod, "a script calls a method"),
    (Crossing::NewContext(PRODUCT), "a new context that multiplies"),
    (Crossing::NewContext(REDUCTION), "a new context that calls `reduce`"),
];

/// Is given the work to repeat.
type Clock<'a> = &'a mut dyn FnMut(&mut dyn FnMut());

/// Nanoseconds for each run of `work`, after as long a warm-up.
fn time(work: &mut dyn FnMut()) -> f64 {
    let mut run = || {
        let (start, mut count) = (Instant::now(), 0);
        for batch in (0..).map(|doublings| 1_u32 << doublings) {
            (0..batch).for_each(|_| work());
            count += batch;
            if start.elapsed() > ROUND_TIME {
                break;
            }
        }
        start.elapsed().as_secs_f64() * 1e9 / f64::from(count)
    };
    run();
    run()
}

fn sample(side: fn(Crossing, Clock), crossing: Crossing) -> f64 {
    let calls =
        if matches!(crossing, Crossing::HostFunction | Crossing::HostMethod) { LOOP } else { 1 };
    let mut nanoseconds = 0.0;
    side(crossing, &mut |work| nanoseconds = time(work) / f64::from(calls));
    nanoseconds
}

fn row(name: &str, rounds: &[[f64; 2]]) -> Vec<String> {
    let [ours, peer] = [0, 1].map(|at| Vec::from_iter(rounds.iter().map(|it| &it[at..=at])));
    let median = |side: &[&[f64]]| format!("{:.0}", Summary::of(&side.concat()).median());
    vec![name.into(), median(&ours), median(&peer), Estimate::ratio(&ours, &peer).to_string()]
}

fn in_child(task: &str) -> Result<f64> {
    Ok(output_of(Command::new(std::env::current_exe()?).args(["--child", task]))?.trim().parse()?)
}

/// One of two runs at once.
fn twice(work: impl Fn() -> f64 + Sync) -> f64 {
    std::thread::scope(|scope| {
        scope.spawn(&work);
        work()
    })
}

fn resident_kilobytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let size =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    size.and_then(|it| it.parse().ok()).expect("Linux reports it")
}

fn kilobytes_each<T>(make: impl Fn() -> T) -> f64 {
    let (_first, before) = (make(), resident_kilobytes());
    let _all = Vec::from_iter((0..CONTEXTS).map(|_| make()));
    (resident_kilobytes() - before) / CONTEXTS as f64
}

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    if let [flag, task] = &words[..]
        && flag == "--child"
    {
        let engine = perigord::Engine::new();
        let figure = match &**task {
            "ours" => kilobytes_each(|| ours::new_context(&engine, REDUCTION)),
            "peer" => kilobytes_each(|| peer::new_context(REDUCTION)),
            _ => sample(ours::run, Crossing::Empty),
        };
        println!("{figure}");
        return Ok(());
    }
    let is_wanted = |name: &str| words.first().is_none_or(|filter| name.contains(filter));
    let heading = |unit: &str, peer: &str| {
        [unit, "Perigord", peer, "ratio (95% interval)"].map(String::from).to_vec()
    };
    let mut rows = vec![heading("nanoseconds", "rquickjs")];
    for (crossing, name) in CROSSINGS.into_iter().filter(|it| is_wanted(it.1)) {
        let rounds = Vec::from_iter(
            (0..ROUNDS).map(|_| [ours::run, peer::run].map(|side| sample(side, crossing))),
        );
        rows.push(row(name, &rounds));
    }
    print_markdown(&rows);
    if is_wanted("memory") {
        let rounds = (0..3)
            .map(|_| Ok([in_child("ours")?, in_child("peer")?]))
            .collect::<Result<Vec<_>>>()?;
        print_markdown(&[
            heading("resident KB", "rquickjs"),
            row("a context that has called `reduce`", &rounds),
        ]);
    }
    if is_wanted("threads") {
        let round = |_| {
            [
                twice(|| sample(ours::run, Crossing::Empty)),
                twice(|| in_child("calls").expect("it runs")),
            ]
        };
        let rounds = Vec::from_iter((0..ROUNDS).map(round));
        print_markdown(&[
            heading("nanoseconds", "in two processes"),
            row("empty call on two threads", &rounds),
        ]);
    }
    Ok(())
}
