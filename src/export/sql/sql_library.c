#include "export/sql/sql_library.h"

#include <dlfcn.h>
#include <stdbool.h>

struct error *sql_library_load(struct sql_library *out)
{
	void *library = dlopen("libsqlite3.so.0", RTLD_NOW | RTLD_LOCAL);
	bool complete = library;
#define LOAD(name) complete = complete && (out->name = dlsym(library, "sqlite3_" #name));
	SQL_FUNCTIONS(LOAD)
	if (complete)
		return NULL;
	return error_advise(error_new("cannot load SQLite: %s", dlerror()),
			    "install it (libsqlite3-0 on Debian)");
}
