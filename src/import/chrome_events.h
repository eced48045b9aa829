// Reads the events of Chrome's trace JSON, and turns those that last a while into slices of
// threads.
#pragma once

#include "import/import.h"

struct slice {
	int64_t start_ns, end_ns;
	uint32_t thread;
	text_id name, detail;
	uint32_t order; // in the file
	char phase;	// 'X', or until they are paired 'B' and 'E'
};

struct chrome_events {
	ARRAY(struct slice) slices;
	bool is_from_clang;
	// What is left out or mended.
	uint64_t asynchronous, malformed, unended, unbegun;
};

// Adds the processes and threads to the recording. The caller frees `out->slices`, also after a
// failure.
struct error *chrome_events_read(const struct import_source *source, struct recording *rec,
				 struct chrome_events *out);
