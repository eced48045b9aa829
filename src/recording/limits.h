// How large a recording may be; docs/limits.md lists these. No collector comes near them.
#pragma once

#include "base/error.h"
#include "recording/recording.h"

enum {
	LIMIT_STACK_DEPTH = 2000000,
	LIMIT_INLINE_DEPTH = 4096,
	LIMIT_THREADS = 4000000,
	LIMIT_NAME_MIB = 1,
	LIMIT_TABLES_GIB = 2,
};

// Each fails with a message that the caller puts the file's name in front of.

// Strings and tables take `bytes`, as they are stored or in memory.
struct error *limits_check_table_size(uint64_t bytes);
// The numbers of rows. It is cheap enough to follow each chunk.
struct error *limits_check_rows(const struct recording *rec);
struct error *limits_check_depths(const struct recording *rec);
// For a recording that was imported. One of sear's own holds whole binaries among its strings.
struct error *limits_check_names(const struct recording *rec);
