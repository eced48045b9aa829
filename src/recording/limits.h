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

// `bytes` is the size of the strings and tables, as they are stored or in memory.
struct error *limits_check_table_size(uint64_t bytes);
// Checks the numbers of rows. It is cheap enough to call after each chunk.
struct error *limits_check_rows(const struct recording *rec);
struct error *limits_check_depths(const struct recording *rec);
// Only for imported recordings: the strings of sear's own recordings may hold whole binaries, which
// are longer than any name may be.
struct error *limits_check_names(const struct recording *rec);
