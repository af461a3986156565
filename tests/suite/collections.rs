//! Rust's collections in scripts, and scripts' collections in Rust.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use libtest_mimic::Trial;

use crate::support::{self, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![a_vector_is_an_array, maps_and_sets_convert, hidden_contents_are_refused]
}

/// Each expression gives the same for the Rust value as for its literal.
fn a_vector_is_an_array() {
    let context = support::engine().context();
    let literal = "({rows: [[1, 2], [3]]})";
    for expression in [
        "it",
        "Array.isArray(it.rows)",
        "it.rows.concat(it.rows[0], 4)",
        "[0].concat(it.rows)",
        "it.rows.flat()",
        "it.rows.flatMap(row => row)",
        "structuredClone(it)",
        "Object.prototype.toString.call(it.rows)",
        "[it.rows.pop(), it.rows.length]",
        "[it.rows.shift(), it.rows]",
        "[it.rows[0].splice(0, 1), it.rows]",
        "(it.rows.length = 0, it)",
    ] {
        let function = context.eval("js", &format!("it => JSON.stringify({expression})")).unwrap();
        let own = BTreeMap::from([("rows", vec![vec![1, 2], vec![3]])]);
        let expected = function.call((context.eval("js", literal).unwrap(),)).unwrap();
        let actual = function.call((own,)).unwrap();
        assert_eq!(
            actual.to::<String>().unwrap(),
            expected.to::<String>().unwrap(),
            "{expression}"
        );
    }
    let hole =
        context.eval("js", "list => delete list[0] && !(0 in list)").unwrap().call((vec![1, 2],));
    assert!(hole.unwrap().to::<bool>().unwrap());
}

fn maps_and_sets_convert() {
    let context = support::engine().context();
    let map = context.eval("js", "new Map([['a', new Set([2, 1])], ['b', [3]]])").unwrap();
    let expected = HashMap::from([("a".to_owned(), vec![2, 1]), ("b".to_owned(), vec![3])]);
    assert_eq!(map.to::<HashMap<String, Vec<i32>>>().unwrap(), expected);
    assert_eq!(map.to::<BTreeMap<String, BTreeSet<i32>>>().unwrap()["a"], [1, 2].into());
    let set = HashSet::from([1, 2]);
    assert_eq!(context.value(set.clone()).unwrap().to::<HashSet<i32>>().unwrap(), set);
}

fn hidden_contents_are_refused() {
    let context = support::engine().context();
    for (code, found) in [
        ("new Set(['a'])", "type Set"),
        ("new WeakMap()", "type WeakMap"),
        ("new Date()", "type Date"),
        ("Promise.resolve({a: 1})", "type Promise"),
        ("[1, 2]", "type Array"),
        ("new Map([[1, 2]])", "expected a string, found 1"),
    ] {
        let error = context.eval("js", code).unwrap().to::<HashMap<String, i32>>().unwrap_err();
        assert!(error.message().contains(found), "{code}: {error}");
    }
}
