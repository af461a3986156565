//! A service that runs its tenants' scripts under limits, on several threads.
//!
//! `cargo run --release --example service [REQUESTS]` makes up that many requests, checks each answer, and
//! prints its memory as it goes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use perigord::{Builtins, Context, Engine, ErrorKind, Modules, Result, Serde};
use serde::{Deserialize, Serialize};

const THREADS: usize = 4;
const FUEL: u64 = 200_000;

#[derive(Serialize)]
struct Request {
    id: u64,
    prices: Vec<u32>,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Response {
    total: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tenant {
    Honest,
    /// It keeps all that it is given, until it is over its limit.
    Hoarding,
    Looping,
    Prying,
    /// It gets a new context for each request.
    Isolated,
}

impl Tenant {
    fn of(id: u64) -> Tenant {
        match id % 1000 {
            0 => Tenant::Looping,
            1 => Tenant::Prying,
            2..100 => Tenant::Isolated,
            100..300 => Tenant::Hoarding,
            _ => Tenant::Honest,
        }
    }

    fn script(self) -> String {
        let mischief = match self {
            Tenant::Honest | Tenant::Isolated => "",
            Tenant::Hoarding => "(globalThis.kept ??= []).push(request, new Uint8Array(1000))",
            Tenant::Looping => "for (;;);",
            Tenant::Prying => "await import('/etc/passwd')",
        };
        format!(
            "import {{ withTax }} from 'shop';
            export async function handle(request) {{
                {mischief};
                return {{ total: request.prices.reduce((sum, price) => sum + withTax(price), 0) }};
            }}"
        )
    }
}

/// One thread's contexts. Each stays warm until its tenant breaks a limit.
struct Worker<'a> {
    engine: &'a Engine,
    modules: &'a Modules,
    tenants: HashMap<Tenant, (Context, perigord::Value)>,
}

impl Worker<'_> {
    fn serve(&mut self, tenant: Tenant, request: &Request) -> Result<Response> {
        let (context, handler) =
            self.tenants.remove(&tenant).map_or_else(|| self.admit(tenant), Ok)?;
        context.set_fuel(FUEL)?;
        let deadline = Instant::now() + Duration::from_secs(5);
        let response = context
            .with_deadline(deadline, || handler.call((Serde(request),))?.wait()?.deserialize());
        if tenant != Tenant::Isolated
            && !response.as_ref().is_err_and(|it| it.kind() == ErrorKind::Limit)
        {
            self.tenants.insert(tenant, (context, handler));
        }
        response
    }

    fn admit(&self, tenant: Tenant) -> Result<(Context, perigord::Value)> {
        let context = (self.engine.context_builder())
            .builtins(Builtins::Language)
            .without_eval()
            .module_loader(self.modules.clone())
            .fuel(FUEL)
            .max_heap(2 << 20)
            .timeout(Duration::from_secs(5))
            .build();
        let handler = context.eval("js", &tenant.script())?.get("handle")?;
        Ok((context, handler))
    }
}

fn resident_size() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("?").trim().into()
}

fn main() {
    run(std::env::args().nth(1).map_or(1_000_000, |it| it.parse().expect("a number of requests")));
}

#[test]
fn each_tenant_gets_its_answer_or_is_stopped() {
    run(20_000);
}

fn run(count: u64) {
    let (engine, next, stopped, start) =
        (Engine::new(), AtomicU64::new(1), AtomicU64::new(0), Instant::now());
    let modules = Modules::default().with_exports("shop", |context| {
        context.object([("withTax", context.function(|price: u32| price + price / 5))])
    });
    let work = || {
        let mut worker = Worker { engine: &engine, modules: &modules, tenants: HashMap::new() };
        for id in
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&id| id <= count)
        {
            let (tenant, request) =
                (Tenant::of(id), Request { id, prices: vec![5 * (id % 100) as u32, 10] });
            match (tenant, worker.serve(tenant, &request).map_err(|error| (error.kind(), error))) {
                (Tenant::Looping | Tenant::Hoarding, Err((ErrorKind::Limit, _)))
                | (Tenant::Prying, Err((ErrorKind::Denied, _))) => {
                    stopped.fetch_add(1, Relaxed);
                }
                (_, response) => {
                    assert_eq!(response.unwrap(), Response { total: 6 * (id % 100) as u32 + 12 })
                }
            }
            if id.is_multiple_of((count / 10).max(1)) {
                println!(
                    "{id:>8} requests, {:>5} stopped, {} resident",
                    stopped.load(Relaxed),
                    resident_size()
                );
            }
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(work)));
    println!("{:.0} requests a second", count as f64 / start.elapsed().as_secs_f64());
}
