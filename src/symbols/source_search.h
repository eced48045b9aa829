// Finds a source file for someone who reads it on this machine, even if it has moved or changed.
#pragma once

#include "recording/recording.h"

struct source_search {
	ARRAY(const char *) folders;
	ARRAY(const char *) mappings; // OLD=NEW, for the start of a path
};

// From worst to best.
enum source_state { SOURCE_MISSING, SOURCE_CHANGED, SOURCE_UNCHECKED, SOURCE_SAME };

struct source_text {
	enum source_state state;
	char *path; // where it was found
	struct buffer bytes;
	ARRAY(const char *) lines;
};

void source_text_load(const struct recording *rec, const struct source_search *search,
		      const char *path, struct source_text *out);
// Appends a line, counted from 1, with spaces for its tabs. Nothing if there is none.
void source_text_add_line(const struct source_text *source, uint32_t line, struct buffer *out);
void source_text_release(struct source_text *source);
void source_search_release(struct source_search *search);
