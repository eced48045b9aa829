// database SQL: runs it on a database in memory. It is linked with SQLite's one source file.
#include <stddef.h>

struct sqlite3;
int sqlite3_open(const char *path, struct sqlite3 **database);
int sqlite3_exec(struct sqlite3 *database, const char *sql, void *callback, void *argument,
		 char **message);

int main(int count, char **words)
{
	struct sqlite3 *database;
	return count != 2 || sqlite3_open(":memory:", &database) ||
	       sqlite3_exec(database, words[1], NULL, NULL, NULL);
}
