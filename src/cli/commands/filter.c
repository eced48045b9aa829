#include "base/output.h"
#include "base/text.h"
#include "cli/shared/reading.h"
#include "cli/shared/trace_setup.h"
#include "collect/trace/traceable.h"
#include "demangle/demangle.h"

static const struct flag flags[] = {
	{ "path", 'p', "FILE", "the program or library" },
	{ "only", 'r', "REGEX",
	  "list only the functions whose raw or readable name matches; may be repeated",
	  .alias = "regex" },
	{ "filter", 'f', "FILE",
	  "list only the functions that this file names, alone or as nm prints them",
	  .alias = "list" },
	SKIP_FLAG,
	OUTPUT_FLAG,
	{ 0 },
};

static void write_list(const struct binary *binary, const struct traceable *traceable,
		       const struct function_filter *filter, struct output *out)
{
	struct buffer *text = &out->pending;
	AUTO_BUFFER struct buffer name = { 0 };
	buffer_add_text(text, "# Functions to trace, for: sear trace -f FILE\n");
	array_for_each (function, &traceable->functions) {
		if (!function_filter_keeps(filter, function->verdict))
			continue;
		AUTO_FREE char *nameless = nameless_function(binary, function->address);
		text_add_printable(text, function->symbol ?: nameless);
		name.count = 0;
		if (function->symbol && demangle(&name, function->symbol, false)) {
			buffer_add_text(text, "  # ");
			text_add_printable(text, buffer_text(&name));
		}
		buffer_add_char(text, '\n');
		output_spill(out);
	}
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	const char *path = flag_text(arguments, "path");
	if (!path)
		return error_advise(error_new("there is no binary to list"), "name one with -p");
	AUTO(function_filter_release) struct function_filter filter = { 0 };
	struct error *err = read_function_filter(arguments, &filter);
	if (err)
		return err;
	AUTO(binary_drop) struct binary *binary = NULL;
	if ((err = binary_open(path, &binary)))
		return error_wrap(err, "cannot read %s", path);
	AUTO(traceable_release) struct traceable traceable;
	traceable_find(binary, &traceable);
	bool is_instrumented = traceable_is_instrumented(&traceable);
	traceable_judge(&traceable, binary, &filter, traceable.calls_hooks || !is_instrumented);
	if (!is_instrumented && !traceable.functions.count)
		return error_advise(error_new("%s has no instrumented code", path),
				    TRANSLATOR_ADVICE INSTRUMENTING_FLAGS);
	if (!is_instrumented)
		print_message(
			"%s has no instrumented code, so this list is for sear trace --engine translator",
			path);
	size_t kept = traceable_kept(&traceable, &filter);
	if (!kept)
		return error_advise(error_new("none of the %zu functions of %s matches",
					      traceable.functions.count, path),
				    "list them all with: sear filter -p %s", path);
	AUTO(output_drop) struct output *out = NULL;
	const char *out_path = flag_text(arguments, "output") ?: "-";
	if ((err = refuse_to_overwrite(path, "the binary", out_path)) ||
	    (err = output_open(out_path, &out)))
		return err;
	write_list(binary, &traceable, &filter, out);
	err = output_finish(out);
	if (!err)
		print_message("%zu of %zu functions matched", kept, traceable.functions.count);
	return err;
}

const struct command filter_command = {
	.name = "filter",
	.usage = "-p BINARY [-r REGEX] [-f FILE] [-o FILTER]",
	.summary = "write a list of functions for sear trace -f",
	.details =
		"The list is plain text with one name for each line, which you can edit. It has\n"
		"the functions that -r or -f choose, or with neither all.\n"
		"\n"
		"Example:\n"
		"  sear filter -p libaddon.so -r '^addon::' -o addon.filter\n",
	.flag_groups = { flags },
	.run = run,
};
