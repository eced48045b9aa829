// The tables of the database, and what fills them with a profile's rows.
#pragma once

#include "analysis/profile/label_costs.h"
#include "analysis/profile/selection.h"
#include "analysis/profile/tree.h"
#include "export/sql/sql_library.h"

// SQLite cannot hand out a larger database as one file.
enum { PAGE_BYTES = 4096, MAX_PAGES = 500000 };

struct filling {
	const struct profile *profile;
	const struct recording *rec;
	const struct sql_library *sql;
	enum name_style name_style;
	struct labels labels;
	struct string_list names; // by label, printable
	struct label_cost *costs; // these three are made when first needed
	struct tree tree;
	uint32_t *node_of_stack;
	bool *is_layer; // by function, while allocations are filled in
	struct selection selection;
	uint32_t wanted, filled; // a bit for each table
	sqlite3_stmt *insert;
	int column;
	int status; // of the first insertion that failed
};

struct sql_table {
	const char *name, *comment, *columns;
	struct error *(*fill)(struct filling *f);
};

extern const struct sql_table sql_tables[]; // ends with a zeroed one

struct error *table_too_large(const char *table);
