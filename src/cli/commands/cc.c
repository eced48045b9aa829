#include <errno.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "process/installed.h"
#include "workflow/clang.h"

static const struct flag flags[] = {
	{ "print-flags", 0, NULL, "print the flag that loads the plugin, and compile nothing" },
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	AUTO(clang_release) struct clang clang = { 0 };
	struct error *err = clang_find(&clang);
	if (err)
		return err;
	AUTO_FREE char *plugin_flag = string_format("-fpass-plugin=%s", clang.plugin);
	if (arguments->operand_count && text_equal(arguments->operands[0], "--print-flags")) {
		err = print_answer(plugin_flag);
		if (!err && isatty(STDOUT_FILENO))
			print_message("this is for %s; add -g to get lines", clang.path);
		return err;
	}
	AUTO_ARRAY ARRAY(char *) words = { 0 };
	// The user's own choice of debug information comes later, and so wins. DWARF 5 has
	// relocations that crash the RISC-V linker of Debian 12.
	char *first[] = { clang.path, "--start-no-unused-arguments", plugin_flag,
			  "-gline-tables-only", "-fdebug-default-version=4" };
	for (size_t i = 0; i < COUNT_OF(first); i++)
		array_push(&words, first[i]);
	AUTO_FREE char *headers = NULL;
	error_free(installed_include_folder(&headers));
	if (headers) {
		array_push(&words, "-idirafter");
		array_push(&words, headers);
	}
	array_push(&words, "--end-no-unused-arguments");
	for (char **word = arguments->operands; *word; word++) {
		if (text_equal(*word, "-flto") || text_starts_with(*word, "-flto="))
			print_message("leaving out %s, which vectorises after loops are counted",
				      *word);
		else
			array_push(&words, *word);
	}
	array_push(&words, NULL);
	execv(clang.path, words.items);
	*status = STATUS_CANNOT_EXECUTE;
	return error_os(errno, "cannot run %s", clang.path);
}

const struct command cc_command = {
	.name = "cc",
	.usage = "[--print-flags] CLANG-ARGUMENT...",
	.summary = "compile with Clang and the plugin that counts each loop's work",
	.details =
		"This is the newest Clang for which sear has a plugin, or $SEAR_CLANG. The\n"
		"program behaves as usual, and counts only under `sear roofline`. It can include\n"
		"<sear.h>.\n"
		"\n"
		"Examples:\n"
		"  sear cc -O3 -march=native solver.c -o solver\n"
		"  make CC='sear cc' CXX='sear cc --driver-mode=g++'\n",
	.flag_groups = { flags },
	.runs_program = true,
	.takes_foreign_flags = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
