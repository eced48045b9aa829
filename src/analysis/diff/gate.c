#include "analysis/diff/gate.h"

#include <math.h>

#include "base/text.h"

enum { MAX_WORD_WIDTH = 60 };

bool gate_fails(double old, double change, double noise, double limit_percent)
{
	// A change of exactly the limit passes, however the product is rounded.
	double allowed = old * limit_percent / 100;
	bool is_above = change > allowed + fabs(allowed) * 1e-15;
	return limit_percent < 0 ? is_above || -change <= noise : is_above && change > noise;
}

char *gate_verdict(const char *subject, bool has_failed, double limit_percent)
{
	if (limit_percent < 0)
		return string_format(has_failed ? "failed: %s shows no fall of %g%% or more"
						: "passed: %s fell by %g%% or more",
				     subject, -limit_percent);
	return string_format(has_failed ? "failed: %s rose by more than %g%%"
					: "passed: %s shows no rise of more than %g%%",
			     subject, limit_percent);
}

static void add_word(struct buffer *out, const char *word)
{
	AUTO_BUFFER struct buffer quoted = { 0 };
	if (word)
		text_add_shell_word(&quoted, word);
	text_add_fitted(out, word ? buffer_text(&quoted) : "nothing", MAX_WORD_WIDTH);
}

// Most formats of other tools hold no command, and the name of the file stands for it.
static bool knows_command(const struct recording *rec)
{
	size_t position = 0;
	return recording_next_fact(rec, FACT_ARGUMENT, &position) &&
	       (!recording_fact(rec, FACT_IMPORTED) ||
		recording_next_fact(rec, FACT_ARGUMENT, &position));
}

void gate_warn_of_commands(const struct profile *const profiles[SIDES],
			   struct string_list *warnings)
{
	if (!knows_command(profiles[OLD]->rec) || !knows_command(profiles[NEW]->rec))
		return;
	// The first argument that differs says more than the programs, which are often two builds.
	const char *found[SIDES] = { 0 };
	size_t positions[SIDES] = { 0 };
	for (size_t index = 0;; index++) {
		const char *old =
			recording_next_fact(profiles[OLD]->rec, FACT_ARGUMENT, &positions[OLD]);
		const char *new =
			recording_next_fact(profiles[NEW]->rec, FACT_ARGUMENT, &positions[NEW]);
		if (!old && !new)
			break;
		if (new != NULL && old != NULL &&text_equal(old, new))
			continue;
		found[OLD] = old;
		found[NEW] = new;
		if (index)
			break;
	}
	if (!found[OLD] && !found[NEW])
		return;
	struct buffer text = { 0 };
	buffer_add_text(&text, "The commands differ, so the two may not have done the same work: ");
	add_word(&text, found[OLD]);
	buffer_add_text(&text, ", then ");
	add_word(&text, found[NEW]);
	buffer_add_char(&text, '.');
	array_push(warnings, buffer_take_text(&text));
}
