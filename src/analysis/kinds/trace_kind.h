// Recordings of calls.
#pragma once

#include "analysis/profile/profile.h"

// How many calls pass the profile's filter.
uint64_t trace_call_count(const struct profile *profile);

// Adds the sentences on events that are missing.
void trace_note_loss(const struct recording *rec, struct string_list *out);
// Why a trace of allocations has none although the program may have made some, or NULL.
const char *trace_unseen_heap(const struct recording *rec);
// Adds a clause to stand after the heap's peak, if the recording has the figure.
void trace_add_resident_size(struct buffer *out, const struct recording *rec);
