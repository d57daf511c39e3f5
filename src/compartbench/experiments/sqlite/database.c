#include "libdatabase.h"

#include <sqlite3.h>

static const char FILL[] =
    "CREATE TABLE digit(d INTEGER PRIMARY KEY);"
    "INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);"
    "CREATE TABLE item(id INTEGER PRIMARY KEY, owner INTEGER, price INTEGER, name TEXT);"
    "INSERT INTO item SELECT n, n * 7919 % 1000, n * 104729 % 997, printf('%x-%100d', n * 40503, n)"
    "  FROM (SELECT a.d * 1000 + b.d * 100 + c.d * 10 + e.d AS n"
    "        FROM digit a, digit b, digit c, digit e);"
    "CREATE INDEX by_owner ON item(owner);";

/* It is rolled back, so that each one does the same work. It is short, so that a sample has
 * enough of them to be cut into turns. */
static const char TRANSACTION[] =
    "BEGIN;"
    "INSERT INTO item SELECT id + 10000, price, owner, upper(name) FROM item WHERE id < 30;"
    "UPDATE item SET price = price + 1 WHERE owner BETWEEN 100 AND 102;"
    "DELETE FROM item WHERE owner BETWEEN 500 AND 501;"
    "SELECT count(*), sum(b.price) FROM item a JOIN item b ON b.owner = a.price WHERE a.id < 15;"
    "SELECT price % 10, count(*), max(name) FROM item WHERE id >= 9960 GROUP BY 1 ORDER BY 1;"
    "SELECT id, name FROM item WHERE id < 120 AND name LIKE '%a%' ORDER BY name, id LIMIT 10;"
    "SELECT count(*), sum(price) FROM item WHERE owner BETWEEN 99 AND 103;"
    "ROLLBACK;";

static sqlite3 *database;

static int add_row(void *sum, int columns, char **values, char **names) {
    uint64_t *hash = sum;
    (void)names;
    for (int column = 0; column < columns; column++)
        for (const char *letter = values[column]; letter && *letter; letter++)
            *hash = *hash * 31 + (unsigned char)*letter;
    return 0;
}

/* A hash of all the rows that the statements give, or zero if one fails. */
static uint64_t execute(const char *statements) {
    uint64_t hash = 1;
    return sqlite3_exec(database, statements, add_row, &hash, NULL) == SQLITE_OK ? hash : 0;
}

uint64_t database_fill(void) {
    return sqlite3_open(":memory:", &database) == SQLITE_OK ? execute(FILL) : 0;
}

uint64_t database_transact(void) {
    return execute(TRANSACTION);
}
