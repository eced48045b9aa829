#include "export/filter_summary.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

bool filter_chooses(const struct filter *filter)
{
	return filter->threads || filter->processes || filter->from_ns || filter->to_ns ||
	       filter->focus || filter->ignore;
}

static void add_time(struct buffer *out, const char *flag, uint64_t ns)
{
	if (ns % NS_PER_MS)
		buffer_format(out, " %s %" PRIu64 "ns", flag, ns);
	else if (ns)
		buffer_format(out, " %s %" PRIu64 "ms", flag, (uint64_t)(ns / NS_PER_MS));
}

void summary_add_filter(const struct filter *filter, struct summary *summary)
{
	const char *const flags[][2] = {
		{ "--thread", filter->threads }, { "--process", filter->processes },
		{ "--focus", filter->focus },	 { "--ignore", filter->ignore },
		{ "--hide", filter->hide },
	};
	AUTO_BUFFER struct buffer text = { 0 };
	add_time(&text, "--from", filter->from_ns);
	add_time(&text, "--to", filter->to_ns);
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		if (!flags[i][1])
			continue;
		buffer_format(&text, " %s ", flags[i][0]);
		text_add_shell_word(&text, flags[i][1]);
	}
	buffer_add_text(&text, filter->hides_inlined ? " --no-inline" : "");
	if (!text.count)
		return;
	// It goes before the notes, where a head that is cut short still has it.
	summary_add(summary, "Filter", string_copy(buffer_text(&text) + 1));
	for (struct summary_line *at = &summary->items[summary->count - 1];
	     at > summary->items && at[-1].is_note; at--) {
		struct summary_line note = at[-1];
		at[-1] = *at;
		*at = note;
	}
}
