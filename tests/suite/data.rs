//! Data between Rust and scripts: `serde`, typed arrays, classes, typed functions and errors.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use libtest_mimic::Trial;
use perigord::{Context, Error, ErrorKind, HostClass, Serde, TypedArray, TypedFunction, Value};
use serde::{Deserialize, Serialize};

use crate::support::{eager_engine, engine, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        serde_lays_data_out_as_serde_json_does,
        serde_reads_what_scripts_make,
        serde_says_where_data_is_wrong,
        serde_is_held_to_the_limits,
        typed_arrays_share_their_memory,
        large_arrays_that_are_kept_outlast_those_that_are_not,
        a_slice_keeps_guests_out,
        a_derived_class_has_its_public_members,
        a_class_is_borrowed_as_rust_would_have_it,
        host_errors_come_back_as_themselves,
        host_functions_are_functions,
    ]
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(f64),
    Line(i8, i8),
    Box { width: u16, label: Option<String> },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Count { of: u64 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Drawing {
    long_name: String,
    shapes: Vec<Shape>,
    layers: BTreeMap<u32, (bool, char)>,
    tagged: Tagged,
    nothing: (),
    #[serde(rename = "__proto__")]
    parent: Option<Box<Drawing>>,
    #[serde(rename = "7", default, skip_serializing_if = "Vec::is_empty")]
    extra: Vec<f32>,
}

fn drawing(parent: Option<Drawing>) -> Drawing {
    Drawing {
        long_name: "Périgord 🍄".into(),
        shapes: vec![
            Shape::Point,
            Shape::Circle(-0.5),
            Shape::Line(-128, 127),
            Shape::Box { width: 3, label: None },
        ],
        layers: [(1, (true, 'é')), (20, (false, '\n'))].into(),
        tagged: Tagged::Count { of: 1 << 40 },
        nothing: (),
        extra: if parent.is_some() { vec![0.5] } else { Vec::new() },
        parent: parent.map(Box::new),
    }
}

fn js(context: &Context, code: &str) -> Value {
    context.eval("js", code).unwrap()
}

fn serde_lays_data_out_as_serde_json_does() {
    let (context, data) = (engine().context(), drawing(Some(drawing(None))));
    // The second round has the shapes that the first has left.
    for _ in 0..2 {
        let value = context.serialize(&data).unwrap();
        let text: String = js(&context, "JSON.stringify").call((&value,)).unwrap().to().unwrap();
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&text).unwrap(),
            serde_json::to_value(&data).unwrap()
        );
        assert_eq!(value.deserialize::<Drawing>().unwrap(), data);
        context.collect_garbage();
    }
    let extremes = (i64::MIN, u64::MAX, i128::MIN, u128::MAX);
    assert_eq!(
        context.serialize(&extremes).unwrap().deserialize::<(i64, u64, i128, u128)>().unwrap(),
        extremes
    );
}

fn serde_reads_what_scripts_make() {
    let context = engine().context();
    let text = serde_json::to_string(&drawing(None)).unwrap();
    assert_eq!(
        js(&context, "JSON.parse").call((text,)).unwrap().deserialize::<Drawing>().unwrap(),
        drawing(None)
    );
    let map = js(&context, "new Map([[2, new Set(['a'])]])")
        .deserialize::<BTreeMap<u8, BTreeSet<String>>>();
    assert_eq!(map.unwrap(), [(2, ["a".to_owned()].into())].into());
    let any =
        js(&context, "({ get a() { return [1, 2.5, null] }, b: undefined, c: new Uint8Array(1) })");
    assert_eq!(
        any.deserialize::<serde_json::Value>().unwrap(),
        serde_json::json!({ "a": [1, 2.5, null], "c": [0] })
    );
}

fn serde_says_where_data_is_wrong() {
    let context = engine().context();
    let problem = |code: &str| {
        js(&context, code).deserialize::<BTreeMap<String, Vec<Shape>>>().unwrap_err().to_string()
    };
    assert!(
        problem("({ a: ['Point', { Line: [1, 300] }] })")
            .ends_with("expected i8, at .a[1].Line[1]")
    );
    assert!(problem("({ a: [{ Line: [1, 1.5] }] })").contains("floating point `1.5`"));
    assert!(problem("({ a: [{ Line: [1, 2, 3] }] })").contains("invalid length 3"));
    assert!(problem("({ a: [{ Circle: 2n ** 60n + 1n }] })").contains("expected f64"));
    assert!(problem("({ a: new Date() })").contains("type Date"));
    assert_eq!(problem("({ get a() { throw new RangeError('no') } })"), "RangeError: no");
    let cycle =
        js(&context, "const own = []; own.push(own); own").deserialize::<serde_json::Value>();
    assert!(cycle.unwrap_err().message().contains("contains itself"));
    let keys = context.serialize(&BTreeMap::from([((1, 2), 3)]));
    assert!(keys.unwrap_err().message().contains("key must be a string"));
}

fn serde_is_held_to_the_limits() {
    let context = engine().context_builder().max_heap(2 << 20).build();
    for code in
        ["new Array(2 ** 32 - 1)", "let it = ['x']; for (let i = 0; i < 60; i++) it = [it, it]; it"]
    {
        assert_eq!(
            js(&context, code).deserialize::<serde_json::Value>().unwrap_err().kind(),
            ErrorKind::Limit
        );
    }
    assert_eq!(
        context.serialize(&vec!["x".repeat(1000); 5000]).unwrap_err().kind(),
        ErrorKind::Limit
    );
    assert_eq!(
        context.value(TypedArray(vec![0_u8; 3 << 20])).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

fn typed_arrays_share_their_memory() {
    let (context, samples) = (eager_engine().context(), vec![1.5_f32; 1000]);
    let (address, array) = (samples.as_ptr(), context.value(TypedArray(samples)).unwrap());
    let double = js(
        &context,
        "(it) => { for (let i = 0; i < it.length; i++) it[i] *= 2; return it.subarray(10) }",
    );
    let tail = double.call((&array,)).unwrap();
    assert_eq!(array.type_name().unwrap(), "Float32Array");
    drop(array);
    context.collect_garbage();
    assert_eq!(
        tail.with_slice(|it: &[f32]| (it.as_ptr(), it.len(), it[989])).unwrap(),
        (address.wrapping_add(10), 990, 3.0)
    );
    tail.with_slice_mut(|it: &mut [f32]| it[0] = -1.0).unwrap();
    assert_eq!(tail.element(0).unwrap().to::<f32>().unwrap(), -1.0);
    assert_eq!(tail.to::<Vec<f32>>().unwrap()[..2], [-1.0, 3.0]);
    assert!(tail.with_slice(|_: &[i32]| ()).unwrap_err().message().contains("typed array of i32"));
    assert_eq!(js(&context, "new Int8Array([-1])").to::<Vec<i64>>().unwrap(), [-1]);
    assert!(js(&context, "new Int8Array([-1])").to::<Vec<u8>>().is_err());
    assert_eq!(
        context.value(TypedArray(Vec::<u64>::new())).unwrap().to::<TypedArray<u64>>().unwrap().0,
        [0u64; 0]
    );
}

fn large_arrays_that_are_kept_outlast_those_that_are_not() {
    let context = engine().context();
    let array = |fill: u8| TypedArray(vec![fill; 1 << 19]);
    let keep = js(
        &context,
        "const kept = []; (a, b) => { if (a[0] % 8 == 0) kept.push(b.subarray(9)); return a }",
    );
    let held = Vec::from_iter((0..40).filter_map(|at| {
        Some(keep.call((array(at), array(at + 100))).unwrap()).filter(|_| at % 16 == 1)
    }));
    let firsts = held.iter().map(|it| it.with_slice(|it: &[u8]| it[0]).unwrap());
    assert_eq!(Vec::from_iter(firsts), [1, 17, 33]);
    assert_eq!(
        js(&context, "kept.map((it) => it.at(-1))").to::<Vec<u8>>().unwrap(),
        [100, 108, 116, 124, 132]
    );
}

fn a_slice_keeps_guests_out() {
    let context = engine().context();
    let array = js(
        &context,
        "globalThis.buffer = new ArrayBuffer(8, { maxByteLength: 1e6 }); new Uint8Array(buffer)",
    );
    let inner = array.with_slice_mut(|_: &mut [u8]| {
        (context.eval("js", "buffer.resize(1e6)"), array.with_slice(|_: &[u8]| ()))
    });
    assert!(matches!(inner, Ok((Err(_), Err(_)))));
    js(&context, "buffer.resize(3)");
    assert_eq!(array.with_slice(<[u8]>::len).unwrap(), 3);
}

#[derive(Debug, PartialEq)]
struct Overdrawn(i64);

impl std::fmt::Display for Overdrawn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} short", self.0)
    }
}

impl std::error::Error for Overdrawn {}

#[derive(HostClass)]
struct Account {
    pub owner_name: String,
    #[perigord(readonly, rename = "funds")]
    pub balance: i64,
    #[perigord(serde)]
    pub logo: Shape,
    pin: u16,
}

#[perigord::methods]
impl Account {
    pub fn new(owner_name: &str, balance: Option<i64>) -> Self {
        Account {
            owner_name: owner_name.into(),
            balance: balance.unwrap_or(0),
            logo: Shape::Point,
            pin: 1234,
        }
    }

    pub fn sum(amounts: &[i64]) -> i64 {
        amounts.iter().sum()
    }

    pub fn pay(&mut self, to: &mut Account, amount: i64) -> Result<i64, Overdrawn> {
        if amount > self.balance {
            return Err(Overdrawn(amount - self.balance));
        }
        (self.balance, to.balance) = (self.balance - amount, to.balance + amount);
        Ok(self.balance)
    }

    pub fn audit(&mut self, context: &Context, auditor: &Value) -> perigord::Result<Value> {
        auditor.call((context.array([self.balance])?,))
    }

    #[perigord(skip)]
    pub fn pin(&self) -> u16 {
        self.pin
    }
}

#[derive(Clone, Debug, PartialEq, HostClass)]
struct Plain {
    pub size: u8,
}

fn bank() -> Context {
    let context = eager_engine().context();
    context.globals("js").unwrap().set("Account", context.class::<Account>()).unwrap();
    js(&context, "const [ada, bob] = [new Account('Ada', 500), new Account('Bob')]");
    context
}

fn a_derived_class_has_its_public_members() {
    let context = bank();
    let script = "for (let i = 0; i < 100; i++) ada.pay(bob, 2); bob.ownerName += '!'; bob.logo = { Circle: 2 };
        [ada.funds, bob.funds, Account.sum([1, 2]), ada instanceof Account, {} instanceof Account, ada.pin, Object.keys(ada)].join()";
    assert_eq!(
        js(&context, script).to::<String>().unwrap(),
        "300,200,3,true,false,,ownerName,funds,logo,pay,audit"
    );
    let bob = js(&context, "bob").to::<Rc<RefCell<Account>>>().unwrap();
    assert_eq!(
        (&*bob.borrow().owner_name, &bob.borrow().logo, bob.borrow().pin()),
        ("Bob!", &Shape::Circle(2.0), 1234)
    );
    for (code, problem) in [
        ("ada.funds = 1", "read-only"),
        ("ada.pay(1, 1)", "argument 1: expected Account"),
        ("new Account(1)", "expected a string"),
    ] {
        assert!(context.eval("js", code).unwrap_err().message().contains(problem), "{code}");
    }
    // One site sees both types.
    let size = js(&context, "(it) => it.size");
    for _ in 0..20 {
        assert_eq!(size.call((Plain { size: 4 },)).unwrap().to::<u8>().unwrap(), 4);
        assert!(size.call((bob.clone(),)).unwrap().is_null());
    }
    assert_eq!(context.value(Plain { size: 9 }).unwrap().to::<Plain>().unwrap(), Plain { size: 9 });
}

fn a_class_is_borrowed_as_rust_would_have_it() {
    let context = bank();
    for code in ["ada.pay(ada, 1)", "ada.audit(() => ada.funds)"] {
        assert!(context.eval("js", code).unwrap_err().message().contains("Account is in use"));
    }
    assert_eq!(js(&context, "ada.audit(([funds]) => funds + bob.funds)").to::<i64>().unwrap(), 500);
}

fn host_errors_come_back_as_themselves() {
    let context = bank();
    for code in [
        "bob.pay(ada, 7)",
        "try { bob.pay(ada, 7) } catch (error) { throw error }",
        "(async () => bob.pay(ada, 7))()",
    ] {
        assert_eq!(
            context.eval("js", code).unwrap_err().downcast_ref(),
            Some(&Overdrawn(7)),
            "{code}"
        );
    }
    let seen = js(
        &context,
        "try { bob.pay(ada, 7) } catch (error) { `${error instanceof Error} ${error.message}` }",
    );
    assert_eq!(seen.to::<String>().unwrap(), "true 7 short");
    let fail = context.function(|| Err::<(), _>(Error::wrap(Overdrawn(1))));
    let replaced = js(&context, "(fail) => { try { fail() } catch { throw new Error('other') } }")
        .call((fail,));
    assert_eq!(replaced.unwrap_err().downcast_ref::<Overdrawn>(), None);
}

fn host_functions_are_functions() {
    let context = eager_engine().context();
    let swap = context.function(|Serde((a, b)): Serde<(u8, String)>| Serde((b, a)));
    let run: TypedFunction<(Value,), String> =
        js(&context, "(swap) => JSON.stringify(swap.bind(null, [1, 'a'])())").to().unwrap();
    assert_eq!(run.call((swap,)).unwrap(), r#"["a",1]"#);
    assert!(js(&context, "1").to::<TypedFunction<(), ()>>().is_err());
}
