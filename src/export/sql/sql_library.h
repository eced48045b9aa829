// SQLite, loaded on first use so that other commands start sooner.
#pragma once

#include <sqlite3.h>

#include "base/error.h"

// clang-format off
#define SQL_FUNCTIONS(X) \
	X(open) X(close) X(exec) X(errmsg) X(prepare_v2) \
	X(step) X(reset) X(finalize) X(bind_int64) X(bind_double) \
	X(bind_text) X(bind_null) X(column_count) X(column_name) X(column_type) \
	X(column_text) X(serialize) X(set_authorizer) X(free)
// clang-format on

struct sql_library {
#define DECLARE(name) __typeof__(sqlite3_##name) *(name);
	SQL_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct error *sql_library_load(struct sql_library *out);
