// SQLite as one module. It runs each of its arguments in a database in memory.
#include "sqlite3.c"

static int print_row(void *unused, int count, char **values, char **names) {
    for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
    return 0;
}

int main(int argc, char **argv) {
    sqlite3 *database;
    sqlite3_open(":memory:", &database);
    for (int i = 1; i < argc; i++)
        if (sqlite3_exec(database, argv[i], print_row, 0, 0)) puts(sqlite3_errmsg(database));
    return sqlite3_close(database);
}
