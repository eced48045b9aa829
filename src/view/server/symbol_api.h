// The Firefox Profiler's requests for source and assembly. Each takes a JSON body and appends a
// JSON answer, which on failure is {"error": "..."}.
#pragma once

#include "recording/recording.h"

void answer_source_request(const struct recording *rec, const struct buffer *body,
			   struct buffer *answer);
void answer_assembly_request(const struct recording *rec, const struct buffer *body,
			     struct buffer *answer);
// Replaces what `answer` holds.
void answer_with_error(const char *message, struct buffer *answer);
