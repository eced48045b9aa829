#include "analysis/diff/gate.h"

#include <math.h>

#include "analysis/profile/summary.h"
#include "base/text.h"

enum { MAX_WORD_WIDTH = 60, MAX_WORDS = 8 };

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

struct words {
	const char **items;
	size_t count, capacity;
};

static void add_words(struct buffer *out, const struct words *words, size_t start, size_t end)
{
	buffer_add_text(out, start == end ? "nothing" : "");
	for (size_t i = start; i < MIN(end, start + MAX_WORDS); i++) {
		AUTO_BUFFER struct buffer quoted = { 0 };
		text_add_shell_word(&quoted, words->items[i]);
		buffer_repeat(out, ' ', i > start);
		text_add_fitted(out, buffer_text(&quoted), MAX_WORD_WIDTH);
	}
	buffer_add_text(out, end > start + MAX_WORDS ? " …" : "");
}

static struct words words_of(const struct recording *rec)
{
	struct words words = { 0 };
	size_t position = 0;
	for (const char *word; (word = recording_next_fact(rec, FACT_ARGUMENT, &position));)
		array_push(&words, word);
	return words;
}

static char *joined_words(const struct recording *rec)
{
	AUTO_ARRAY struct words words = words_of(rec);
	struct buffer line = { 0 };
	array_for_each (word, &words)
		buffer_format(&line, "%s%s", word > words.items ? " " : "", *word);
	return buffer_take_text(&line);
}

// An imported command was one line, with or without quotes, and was split at every space.
static bool is_import_of_command(const struct recording *rec, const struct recording *other)
{
	AUTO_FREE char *line = joined_words(rec);
	AUTO_FREE char *plain = joined_words(other);
	AUTO_FREE char *quoted = summary_command(other);
	return recording_fact(rec, FACT_IMPORTED) &&
	       (text_equal(line, plain) || text_equal(line, quoted));
}

// Most formats of other tools hold no command, and the name of the file stands for it.
static bool knows_command(const struct recording *rec, const struct words *words)
{
	return words->count > 1 || (words->count && !recording_fact(rec, FACT_IMPORTED));
}

void gate_warn_of_commands(const struct profile *const profiles[SIDES],
			   struct string_list *warnings)
{
	const struct recording *recs[SIDES] = { profiles[OLD]->rec, profiles[NEW]->rec };
	AUTO_ARRAY struct words old = words_of(recs[OLD]);
	AUTO_ARRAY struct words new = words_of(recs[NEW]);
	if (!knows_command(recs[OLD], &old) || !knows_command(recs[NEW], &new) ||
	    is_import_of_command(recs[OLD], recs[NEW]) ||
	    is_import_of_command(recs[NEW], recs[OLD]))
		return;
	size_t shorter = MIN(old.count, new.count);
	// The words that both begin and end with are left out. So is a program that only lies in
	// another folder, as two builds do, unless nothing else differs.
	size_t start = text_equal(path_base_name(old.items[0]), path_base_name(new.items[0]));
	while (start && start < shorter && text_equal(old.items[start], new.items[start]))
		start++;
	if (start == old.count && start == new.count) {
		if (text_equal(old.items[0], new.items[0]))
			return;
		start = 0;
	}
	size_t shared_end = 0;
	while (start + shared_end < shorter && text_equal(old.items[old.count - 1 - shared_end],
							  new.items[new.count - 1 - shared_end]))
		shared_end++;
	struct buffer text = { 0 };
	buffer_add_text(
		&text,
		"The commands differ, so the two may not have done the same work: the old has ");
	add_words(&text, &old, start, old.count - shared_end);
	buffer_add_text(&text, " where the new has ");
	add_words(&text, &new, start, new.count - shared_end);
	buffer_add_char(&text, '.');
	array_push(warnings, buffer_take_text(&text));
}
