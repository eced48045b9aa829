// What costs are added up by: each frame of a recording gets a label, and frames share labels.
#pragma once

#include "recording/recording.h"

enum grouping {
	BY_FUNCTION,
	BY_LINE,
	BY_MODULE,
	BY_THREAD,
	BY_PROCESS,
	BY_INSTRUCTION,
	BY_CATEGORY,
	BY_DECLARATION,
	GROUPING_COUNT
};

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
	uint32_t function; // a representative function, when grouping by function or line
	uint32_t row;	   // of the thread, process or location that it stands for
};

// Label 0 is for stacks with no frame. The next two head the stacks that are not whole.
enum { LABEL_INFERRED = 1, LABEL_CUT, LABEL_FIRST_ORDINARY };

// A stack that was recorded without callers on purpose is not shown as a cut stack.
static inline bool stack_end_has_label(uint32_t end)
{
	return end != STACK_COMPLETE && end != STACK_CUT_NO_CALLERS;
}

static inline uint32_t label_of_stack_end(uint32_t end)
{
	return end == STACK_INFERRED ? LABEL_INFERRED : LABEL_CUT;
}

struct labels {
	ARRAY(struct label) list;
	enum grouping grouping;
	// The label of each frame. NULL when grouping by thread, process or instruction, where the
	// labels follow the rows of that table, or by category.
	uint32_t *of_frame;
	struct intern_table folded_names;
	struct intern_table marked_names;
};

// The label of a location's innermost frame or, when grouping by instruction, of the location
// itself.
static inline uint32_t label_of_location(const struct recording *rec, const struct labels *labels,
					 uint32_t location)
{
	return labels->of_frame ? labels->of_frame[rec->location_frames.items[location]]
				: LABEL_FIRST_ORDINARY + location;
}

// When grouping by category: the label of a stack, given the category of its innermost call.
uint32_t label_of_category(const struct recording *rec, uint32_t stack, unsigned category);

void labels_make(const struct recording *rec, enum grouping grouping, enum name_style names,
		 struct labels *out);
// Gives all frames with one name one label, for formats that know a function by its name alone.
void labels_merge_equal_names(const struct recording *rec, struct labels *labels);
// A flame graph or another tool takes the cost of a frame for its total. If a recording has no
// stacks, every name there says that it is not.
#define WITHOUT_CALLS " [without calls]"
void labels_mark_without_calls(struct labels *labels);

void labels_release(struct labels *labels);
