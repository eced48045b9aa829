// What every view must say about a profile besides its rows.
#pragma once

#include "analysis/profile/profile.h"

// The command line as a shell would read it, owned by the caller.
char *summary_command(const struct recording *rec);
// Everything that makes the numbers less than the whole truth, with its remedy.
void summary_notes(const struct profile *profile, struct string_list *out);

// Suggests --hermetic if the program of either count needed it, or else is NULL. The caller owns
// it.
char *summary_hermetic_advice(const struct recording *one, const struct recording *other);

#define NO_STACKS_CAVEAT \
	"This recording has no stacks, so each function stands alone, without the cost of its calls."

// What a tree or a flame graph of this profile cannot show, or NULL.
const char *summary_tree_caveat(const struct profile *profile);

struct summary_line {
	const char *label;
	char *text;
	bool is_note;
};

// The command, the run, the method, the stacks' shares, and then the notes.
struct summary {
	struct summary_line *items;
	size_t count, capacity;
};

void summary_make(const struct profile *profile, struct summary *out);
void summary_add_tree_caveat(const struct profile *profile, struct summary *summary);
void summary_release(struct summary *summary);

// For a kind's describe(). It owns `text`; NULL adds no line. A label has at most 8 characters.
void summary_add(struct summary *summary, const char *label, char *text);
void summary_add_time(struct buffer *out, uint64_t ns);
void summary_add_counted(struct buffer *out, uint64_t count, const char *one, const char *many);

// What to say of a count's tree that was made from samples, or NULL.
char *summary_tree_error(const struct profile *profile);
// The same as a note on the costs of a view, which come from the tree or else from tables.
char *summary_estimate_note(const struct profile *profile, bool uses_tree);

// Whether such costs are of a count's further metric, whose calling contexts were not counted.
bool summary_estimates_callers(const struct profile *profile, bool uses_tree);
// What those views say then.
const char *summary_callers_caveat(const struct profile *profile);

// A share as "12.5%". It is never rounded to 0% or 100% unless it is exactly that.
struct percent_text {
	char text[16];
};

struct percent_text percent_of(uint64_t part, uint64_t whole);
// The same, or for an upper bound "≤12.5%", rounded up. Neither takes more than six columns.
struct percent_text bounded_percent_of(uint64_t part, uint64_t whole, bool is_bound);
