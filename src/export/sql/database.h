// A profile as tables of SQLite, in memory.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/profile.h"
#include "export/sql/sql_library.h"

struct database {
	struct sql_library sql;
	sqlite3 *handle;
	struct filling *filling;
};

// The tables start empty. It borrows the profile. Release *out even if the call fails.
struct error *database_make(const struct profile *profile, enum name_style names,
			    struct database *out);
// Fills the tables that the statements prepared so far use, if they are still empty.
struct error *database_fill_wanted(struct database *database);
// Whether any statement so far has read the call tree.
bool database_used_tree(const struct database *database);
void database_release(struct database *database);

// Appends the definitions of the tables, with their comments.
void database_add_schema(struct buffer *out);
