// A profile as tables of SQLite, in memory.
#pragma once

#include "analysis/labels.h"
#include "analysis/profile.h"
#include "export/sql_library.h"

struct database {
	struct sql_library sql;
	sqlite3 *handle;
};

// Every table exists, but with `statements` only those that they name are filled. Release *out
// either way.
struct error *database_make(const struct profile *profile, enum name_style names,
			    const char *statements, struct database *out);
void database_release(struct database *database);

// Appends the definitions of the tables, with their comments.
void database_add_schema(struct buffer *out);
