// Other tools' files, known by their contents and turned into recordings.
#pragma once

#include "base/output.h"
#include "recording/reader.h"

struct import_source {
	const char *path;
	const char *bytes; // without gzip, and followed by a NUL
	size_t size;
	uint64_t mtime_ns;
};

// Fills `rec`, and writes it to `out` as a finished recording.
typedef struct error *import_function(const struct import_source *source, struct recording *rec,
				      struct output *out);

enum { IMPORT_HEAD_SIZE = 1 << 20 };

struct importer {
	const char *name;
	// It may be given only the first IMPORT_HEAD_SIZE bytes.
	bool (*recognizes)(const struct import_source *source);
	import_function *read;
};

// Reads `fd` to its end. Leaves *out NULL if no importer knows the contents.
struct error *import_file(int fd, const char *path, struct recording_file **out);

// The names of all formats, as a list in a sentence. The caller frees it.
char *import_list_formats(void);

// Adds up the files of one run of callgrind, as it writes them. It borrows `rec`, which may hold
// facts already. The sum can be written at any time, and then added to.
struct callgrind_sum;
struct callgrind_sum *callgrind_sum_new(struct recording *rec);
struct error *callgrind_sum_add(struct callgrind_sum *sum, const char *path);
struct error *callgrind_sum_write(struct callgrind_sum *sum, struct output *out);
void callgrind_sum_free(struct callgrind_sum *sum);
DEFINE_DROP(callgrind_sum)

// Gives every function the readable form of its symbol as its name.
void import_name_functions(struct recording *rec);

bool callgrind_recognizes(const struct import_source *source);
bool folded_recognizes(const struct import_source *source);
bool perf_recognizes(const struct import_source *source);
bool firefox_recognizes(const struct import_source *source);
bool pprof_recognizes(const struct import_source *source);
bool perf_script_recognizes(const struct import_source *source);
bool chrome_recognizes(const struct import_source *source);
bool gperftools_recognizes(const struct import_source *source);
import_function callgrind_read, folded_read, perf_read, firefox_read, pprof_read, perf_script_read,
	chrome_read, gperftools_read;
