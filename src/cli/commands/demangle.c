#include "demangle/demangle.h"

#include <errno.h>

#include "base/output.h"
#include "cli/arguments.h"

enum { READ_SIZE = 64 * 1024 };

// Answers each read at once, so that it works at a prompt and as another program's helper.
static struct error *filter_input(struct output *out)
{
	AUTO_BUFFER struct buffer input = { 0 };
	for (bool ended = false; !ended;) {
		array_reserve(&input, input.count + READ_SIZE);
		ssize_t got = TEMP_FAILURE_RETRY(
			read(STDIN_FILENO, input.items + input.count, READ_SIZE));
		if (got < 0)
			return error_os(errno, "cannot read standard input");
		ended = got == 0;
		input.count += got;
		size_t unfinished = ended ? 0 : demangle_unfinished_size(input.items, input.count);
		size_t ready = input.count - unfinished;
		demangle_text(&out->pending, input.items, ready);
		memmove(input.items, input.items + ready, unfinished);
		input.count = unfinished;
		struct error *err = output_flush(out);
		if (err)
			return err;
	}
	return NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
	for (char **word = arguments->operands; *word; word++) {
		demangle_text(&out->pending, *word, strlen(*word));
		buffer_add_char(&out->pending, '\n');
	}
	return arguments->operand_count ? output_finish(out) : filter_input(out);
}

const struct command demangle_command = {
	.name = "demangle",
	.usage = "[SYMBOL...]",
	.summary = "make C++, Rust and Lean symbols readable",
	.details = "Without arguments, it copies standard input and replaces the symbols in it.\n"
		   "\n"
		   "Examples:\n"
		   "  sear demangle l_List_map___redArg _ZNSt6vectorIiSaIiEE5clearEv\n"
		   "  nm program | sear demangle\n",
	.max_operands = SIZE_MAX,
	.run = run,
};
