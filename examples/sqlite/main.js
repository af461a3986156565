// SQLite's own C interface, with no wrapper code.
// Usage: perigord run main.js PATH/TO/sqlite3.c
// The file is SQLite's amalgamation, or its bitcode built with -g. The first run compiles it.

const sqlite = Polyglot.evalFile("llvm", process.argv[2])
// Macros are not in debug info.
const [OK, UTF8, ROW] = [0, 1, 100]

// An array stands for a pointer that the callee writes through.
const out = [null]
sqlite.sqlite3_open(":memory:", out)
const [database] = out

function check(status) {
    if (status !== OK) throw new Error(sqlite.sqlite3_errmsg(database))
}

const price = (context, count, values) => {
    sqlite.sqlite3_result_double(context, 0.9 * sqlite.sqlite3_value_double(values[0]))
}
check(sqlite.sqlite3_create_function(database, "price", 1, UTF8, null, price, null, null))
check(sqlite.sqlite3_exec(database, `
    create table truffle(origin text, grams integer);
    insert into truffle values ('Sarlat', 40), ('Lalbenque', 70), ('Sarlat', 20)`, null, null, null))

const query = "select origin, price(sum(grams)) from truffle group by origin"
check(sqlite.sqlite3_prepare_v2(database, query, -1, out.fill(null), null))
const [statement] = out
while (sqlite.sqlite3_step(statement) === ROW) {
    console.log(sqlite.sqlite3_column_text(statement, 0).string, sqlite.sqlite3_column_double(statement, 1))
}
check(sqlite.sqlite3_finalize(statement))
check(sqlite.sqlite3_close(database))
