#include <fcntl.h>

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/mistakes.h"
#include "cli/version.h"
#include "process/child.h"
#include "process/installed.h"
#include "process/signals.h"

// A file of ours must not take the number of a closed standard stream. A program that we start
// still finds that stream closed.
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

static struct error *run_command(const struct command *command, char **words, int *status)
{
	AUTO(arguments_release) struct arguments arguments = { 0 };
	struct error *err = arguments_parse(command, words, &arguments);
	if (!err)
		err = flag_text(&arguments, "help") ? print_command_help(command)
						    : command->run(&arguments, status);
	if (err && !*status && command->runs_program)
		*status = STATUS_OWN_FAILURE;
	return err;
}

static struct error *print_include_folder(void)
{
	AUTO_FREE char *folder = NULL;
	return installed_include_folder(&folder) ?: print_answer(folder);
}

static bool asks_for_help(const char *word)
{
	return text_equal(word, "help") || text_equal(word, "--help") || text_equal(word, "-h");
}

static struct error *dispatch(char **words, int *status)
{
	if (!words[0]) {
		*status = STATUS_READER_ERROR;
		return print_overview(STDERR_FILENO);
	}
	if (text_equal(words[0], "--version") || text_equal(words[0], "-V"))
		return print_version();
	if (text_equal(words[0], "--include-dir"))
		return print_include_folder();
	bool wants_help = asks_for_help(words[0]);
	if (wants_help && (!words[1] || asks_for_help(words[1])))
		return print_overview(STDOUT_FILENO);
	const struct command *command = command_named(words[wants_help]);
	if (!command)
		return no_such_command(words[wants_help]);
	return wants_help ? print_command_help(command) : run_command(command, words + 1, status);
}

int main(int argc, char **argv)
{
	reserve_standard_descriptors();
	signals_end_init_too();
	int status = 0;
	AUTO(error_drop) struct error *err = dispatch(argv + (argc > 0), &status);
	if (err)
		print_error(err);
	signals_die_if_interrupted();
	return err && !status ? STATUS_READER_ERROR : status;
}
