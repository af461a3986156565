//! `Intl`, the host's locale and zone, and what of them is refused.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, ROOT, file, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        numbers_are_formatted_as_in_node,
        dates_are_formatted_as_in_node,
        plural_forms_are_those_of_node,
        strings_are_ordered_as_in_node,
        ideographs_are_ordered_as_in_node,
        the_environment_gives_the_locale_and_the_zone,
        what_is_not_implemented_is_named,
        services_survive_constant_collection,
    ]
}

const COMMON: &str = "en en-GB en-IN en-DE de de-CH fr fr-CA es es-MX it pt pt-PT nl sv fi pl cs hu \
    ro ru tr el he ar-EG fa hi bn th ja ko zh zh-TW vi sw";

/// Each line is node's, or a refusal. `PERIGORD_FULL_SIZE` asks for every locale.
fn compare_matrix(service: &str, count: usize) {
    let table = std::fs::read_to_string(format!("{ROOT}/intl/data/locales.tsv")).unwrap();
    let is_full = std::env::var_os("PERIGORD_FULL_SIZE").is_some();
    let locales: Vec<_> = match is_full {
        true => table.lines().filter_map(|line| line.split('\t').next()).collect(),
        false => COMMON.split(' ').collect(),
    };
    let arguments = [&format!("{ROOT}/tests/programs/intl/matrix.js"), service, &count.to_string()];
    let [expected, found] = [|| Command::new("node"), || perigord(["--interp"])].map(|command| {
        // In batches, so that no run meets the time limit of a test's process.
        let run = |batch| Outcome::of(command().args(arguments).args(batch)).succeeded().stdout;
        locales.chunks(20).map(run).collect::<String>()
    });
    let pairs = expected.lines().zip(found.lines());
    let answered: Vec<_> = pairs.filter(|(_, found)| !found.ends_with(" refused")).collect();
    let differing: Vec<_> = answered.iter().filter(|(expected, found)| expected != found).collect();
    assert!(differing.is_empty(), "{} differ: {:#?}", differing.len(), &differing[..1]);
    let (answered, all) = (answered.len(), locales.len() * count);
    assert!(answered * 100 > all * if is_full { 60 } else { 80 }, "only {answered} of {all}");
}

fn numbers_are_formatted_as_in_node() {
    compare_matrix("NumberFormat", 20);
}

fn dates_are_formatted_as_in_node() {
    compare_matrix("DateTimeFormat", 30);
}

fn plural_forms_are_those_of_node() {
    compare_matrix("PluralRules", 4);
}

fn strings_are_ordered_as_in_node() {
    compare_matrix("Collator", 4);
}

fn ideographs_are_ordered_as_in_node() {
    let path = format!("{ROOT}/tests/programs/intl/ideographs.js");
    let [expected, found] = [Command::new("node"), perigord(["--interp"])]
        .map(|mut it| Outcome::of(it.arg(&path)).succeeded().stdout);
    expected.lines().zip(found.lines()).for_each(|(expected, found)| assert_eq!(found, expected));
    assert_eq!(found.len(), expected.len());
}

fn the_environment_gives_the_locale_and_the_zone() {
    let script = "
        const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
        console.log(locale, timeZone, 1234.5.toLocaleString(), 'i'.toLocaleUpperCase(), 'z'.localeCompare('ä'));
        for (const time of [1704164645678, 1720094400000, -1e12, 4e12])
            console.log(String(new Date(time)), new Date(time).toLocaleString(undefined, { timeZoneName: 'short' }));
        console.log(String(new Date(1247e9)));";
    let path = file("environment.js", script);
    for variables in [
        "LANG=C.UTF-8 TZ=UTC",
        "LANG=POSIX TZ=America/New_York",
        "LANG=de_DE.UTF-8 TZ=:Europe/Dublin",
        "LANG=de_DE LC_MESSAGES=sv_SE TZ=Asia/Kolkata",
        "LC_MESSAGES=sv_SE LC_ALL=tr_TR.UTF-8 TZ=Australia/Sydney",
        "LANG=en_GB LC_NUMERIC=fr_FR TZ=Etc/GMT+3",
        "LANG=zh_TW TZ=GMT",
        "LANG=en_US TZ=Europe/Moscow",
        "LANG=fr_FR TZ=Asia/Karachi",
    ] {
        let [expected, found] =
            [Command::new("node"), perigord(["--interp"])].map(|mut command| {
                command.env_remove("LC_ALL").env_remove("LC_MESSAGES");
                command.envs(variables.split(' ').filter_map(|it| it.split_once('=')));
                Outcome::of(command.arg(&path)).succeeded().stdout
            });
        assert_eq!(found, expected, "{variables}");
    }
}

fn what_is_not_implemented_is_named() {
    let cases = [
        ("(1).toLocaleString('en', { style: 'unit', unit: 'byte' })", "style unit"),
        ("(1).toLocaleString('en-u-nu-arab')", "numberingSystem arab in en-u-nu-arab"),
        ("(1).toLocaleString('agq')", "the locale agq"),
        ("new Intl.NumberFormat().formatRange(1, 2)", "formatRange"),
        ("new Date(0).toLocaleString('ja-u-ca-japanese')", "calendar japanese"),
        ("new Date(0).toLocaleString('th')", "calendar buddhist, the default in th,"),
        (
            "new Date(0).toLocaleString('en', { timeZoneName: 'longGeneric' })",
            "timeZoneName longGeneric",
        ),
        (
            "Intl.DateTimeFormat('en', { minute: 'numeric', dayPeriod: 'long' })",
            "the combination of dayPeriod, minute",
        ),
        ("'a'.localeCompare('b', 'de', { usage: 'search' })", "usage search"),
        ("new Intl.PluralRules('en', { roundingMode: 'floor' })", "roundingMode in PluralRules"),
    ];
    for (script, what) in cases {
        let message = format!("RangeError: Intl: {what} is not implemented");
        Outcome::of(&mut perigord([file("refused.js", script)])).says(1, &[&message]);
    }
}

fn services_survive_constant_collection() {
    let path = format!("{ROOT}/tests/programs/js/locales.js");
    let expected = Outcome::of(Command::new("node").arg(&path)).succeeded();
    let found = Outcome::of(&mut perigord(["--interp", "--gc-stress", &path])).succeeded();
    assert_eq!(found.stdout, expected.stdout);
}
