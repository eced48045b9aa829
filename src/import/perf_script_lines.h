// The lines that `perf script` prints. Its -F option can leave out almost any field.
//
//     app  41/42 [003] 100.000001: 250000 cpu-clock:u:
//             1130 work+0x10 (/app)
//       work.c:12
#pragma once

#include "import/lines.h"

// A part of a line.
struct span {
	const char *at;
	size_t size;
};

struct script_frame {
	uint64_t address;
	struct span symbol, object; // each may be empty
	bool is_inlined;
	struct span file; // from the line that follows, if any
	uint32_t line;
};

struct script_line {
	enum {
		SCRIPT_COMMENT,
		SCRIPT_SAMPLE,
		SCRIPT_RECORD,
		SCRIPT_FRAME,
		SCRIPT_SOURCE,
		SCRIPT_STRAY
	} kind;
	// Of a sample, or of a record that --show-mmap-events and its like add.
	struct span command, event;
	uint32_t pid, tid;
	bool has_pid, has_time, has_frame; // without a pid, it is the same as the tid
	uint64_t time_ns, period, lost;
	// Also of a sample without a call chain. A source line sets the last three fields.
	struct script_frame frame;
};

struct script_line script_line_read(const struct lines *lines);

static inline bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && !memcmp(span.at, text, span.size);
}

static inline bool span_starts_with(struct span span, const char *text)
{
	return span.size >= strlen(text) && !memcmp(span.at, text, strlen(text));
}

static inline bool span_ends_with(struct span span, const char *text)
{
	return span.size >= strlen(text) &&
	       !memcmp(span.at + span.size - strlen(text), text, strlen(text));
}
