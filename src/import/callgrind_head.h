// The lines at the head of a callgrind file that say how it was made.
#pragma once

#include "base/buffer.h"
#include "import/lines.h"
#include "recording/recording.h"

// Set `rec`, and zero the rest.
struct callgrind_head {
	struct recording *rec;
	text_id creator, program;
	bool has_command;
	bool exceeds_cachegrind; // whose format is a subset, and names no creator
	struct buffer caches;	 // as the fact `modelled_caches` has them
};

// Reads the line if it gives the creator, the command or a description, and otherwise returns
// false.
bool callgrind_head_take(struct callgrind_head *head, struct lines *lines);
// Makes the events the recording's metrics, with names[first] as the first.
void callgrind_head_add_metrics(struct callgrind_head *head, char *const *names, size_t count,
				size_t first);
bool callgrind_head_is_from(const struct callgrind_head *head, const char *creator);
// Names the engine, and releases the head.
void callgrind_head_finish(struct callgrind_head *head);
