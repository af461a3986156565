//! What the standard built-ins refuse, and that their work grows no faster than the job.

use libtest_mimic::Trial;

use crate::support::{Outcome, file, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![what_cannot_be_honoured_is_refused, a_long_queue_is_not_moved_at_each_step]
}

fn what_cannot_be_honoured_is_refused() {
    let cases = [
        ("(function f() { return f.arguments; })()", "no 'arguments' property"),
        (
            "function f() { return f.caller; } for (const n of [1, 2]) (() => f(n))();",
            "Cannot tell which closure",
        ),
    ];
    for (script, words) in cases {
        Outcome::of(&mut perigord([file("unsupported.js", script)])).says(1, &["TypeError", words]);
    }
}

/// Moving the elements at each step would copy 8 terabytes, so this would never finish.
fn a_long_queue_is_not_moved_at_each_step() {
    let script = "
        const queue = new Array(2 ** 23).fill(1);
        let sum = 0;
        for (let i = 0; i < 80000; i++) {
            sum += queue[0] + queue.shift();
            i % 2 ? queue.push(3) : queue.unshift(2);
        }
        print(sum, queue.length);";
    let expected = format!("{} {}\n", 40_000 * (2 + 4), 1 << 23);
    assert_eq!(Outcome::of(&mut perigord([file("queue.js", script)])).succeeded().stdout, expected);
}
