// What costs are added up by: each frame of a recording gets a label, and frames share labels.
#pragma once

#include "recording/recording.h"

enum grouping { BY_FUNCTION, BY_LINE, BY_MODULE, BY_THREAD, GROUPING_COUNT };

extern const char *const grouping_names[GROUPING_COUNT];

enum name_style {
	NAMES_READABLE,
	NAMES_FOLDED, // the specializations, lambdas and instances of one source function share a
		      // label
	NAMES_RAW,
};

// Strings last as long as the labels and the recording; "" means none.
struct label {
	const char *name, *module, *file;
	uint32_t line;
	uint32_t function; // that stands for it, by function or line
	uint32_t thread;   // its row, for a thread's label
};

// Label 0 is for stacks with no frame. The next two head the stacks that are not whole.
enum { LABEL_INFERRED = 1, LABEL_CUT, LABEL_FIRST_ORDINARY };

static inline uint32_t label_of_stack_end(uint32_t end)
{
	return end == STACK_INFERRED ? LABEL_INFERRED : LABEL_CUT;
}

struct labels {
	ARRAY(struct label) list;
	uint32_t *of_frame; // NULL with BY_THREAD, where the threads' labels follow in their order
	struct intern_table folded_names;
};

void labels_make(const struct recording *rec, enum grouping grouping, enum name_style names,
		 struct labels *out);
// Gives all frames with one name one label, for formats that know a function by its name alone.
void labels_merge_equal_names(const struct recording *rec, struct labels *labels);
void labels_release(struct labels *labels);
