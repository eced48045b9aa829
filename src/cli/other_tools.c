#include "cli/other_tools.h"

#include "base/text.h"

static const char always_stacks[] = "leave it out: every sample has its stack";
static const char bare_input[] = "give the file without a flag";

static const struct {
	const char *command, *word, *advice;
} words[] = {
	{ "", "load", "did you mean: sear open" },
	{ "", "replay", "did you mean: sear report --calls" },
	{ "", "graph", "did you mean: sear report --tree" },
	{ "", "tui", "did you mean: sear show" },
	{ "", "dump", "did you mean: sear export" },
	{ "", "script", "did you mean: sear export -f folded" },
	{ "", "flamegraph", "did you mean: sear export -o flames.svg" },
	{ "record", "g", always_stacks },
	{ "record", "call-graph", always_stacks },
	{ "record", "F", "did you mean --rate?" },
	{ "record", "freq", "did you mean --rate?" },
	{ "record", "c", "did you mean --period?" },
	{ "stat", "r", "did you mean --repeat?" },
	{ "report", "i", bare_input },
	{ "report", "input", bare_input },
	{ "report", "stdio", "leave it out: a report is always text" },
	{ "report", "children", "did you mean --sort total?" },
	{ "report", "no-children", "leave it out: rows are sorted by their own cost" },
	{ "annotate", "i", bare_input },
	{ "import", "i", bare_input },
	{ "count", "callgrind-out-file", "did you mean --tag?" },
	{ "count", "toggle-collect", "did you mean --region?" },
	{ "trace", "t", "did you mean --min-duration?" },
	{ "trace", "F", "did you mean --only, or afterwards: sear report --focus" },
	{ "trace", "N", "did you mean --skip, or afterwards: sear report --ignore" },
};

const char *advice_for_other_tools_word(const char *command, const char *word)
{
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (text_equal(words[i].command, command) && text_equal(words[i].word, word))
			return words[i].advice;
	return NULL;
}
