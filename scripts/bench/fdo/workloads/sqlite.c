/* Runs a file of SQL on a database in memory, and prints the rows. */
#include "file.h"

#include <sqlite3.h>

static int print_row(void *unused, int count, char **values, char **names)
{
	(void)unused, (void)names;
	for (int i = 0; i < count; i++)
		puts(values[i] ? values[i] : "null");
	return 0;
}

int main(int argc, char **argv)
{
	sqlite3 *database;
	size_t size;

	if (sqlite3_open(":memory:", &database) ||
	    sqlite3_exec(database, read_file(argv[argc - 1], &size), print_row, NULL, NULL)) {
		fprintf(stderr, "%s\n", sqlite3_errmsg(database));
		return EXIT_FAILURE;
	}
	return sqlite3_close(database);
}
