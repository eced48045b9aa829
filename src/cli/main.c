#include <fcntl.h>

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "process/child.h"
#include "recording/chunk.h"

static const struct command *const commands[] = {
	&record_command,   &count_command,    &trace_command,
	&stat_command,	   &roofline_command, &lake_command,
	&cargo_command,	   &report_command,   &show_command,
	&annotate_command, &query_command,    &diff_command,
	&total_command,	   &memory_command,   &open_command,
	&export_command,   &import_command,   &convert_command,
	&merge_command,	   &list_command,     &filter_command,
	&image_command,	   &demangle_command, &cc_command,
	&roofs_command,	   &doctor_command,   NULL,
};

static void print_line(const char *prefix, const char *text)
{
	AUTO_BUFFER struct buffer line = { 0 };
	text_add_printable(&line, text);
	fprintf(stderr, "%s%s\n", prefix, buffer_text(&line));
}

static void print_formatted(const char *prefix, const char *format, va_list arguments)
{
	AUTO_FREE char *text = string_vformat(format, arguments);
	print_line(prefix, text);
}

void print_plain(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted("", format, arguments);
	va_end(arguments);
}

void print_message(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted("sear: ", format, arguments);
	va_end(arguments);
}

void print_error(const struct error *err)
{
	print_line("sear: ", err->message);
	if (err->advice)
		print_line("      ", err->advice);
}

// A file of ours must not take the number of a closed standard stream. A program that we start
// still finds that stream closed.
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

static const struct command *find_command(const char *name)
{
	const struct command *const *command = commands;
	while (*command && !text_equal((*command)->name, name))
		command++;
	return *command;
}

static struct error *no_such_command(const char *name)
{
	const char *suggestion = NULL;
	for (const struct command *const *command = commands; *command; command++)
		consider_suggestion(name, (*command)->name, &suggestion);
	struct error *err = error_new("there is no command '%s'", name);
	if (suggestion)
		return error_advise(err, "did you mean: sear %s", suggestion);
	if (strchr(name, '/'))
		return error_advise(err, "to profile that program: sear record -- %s", name);
	return error_advise(err, "see: sear --help");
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

static struct error *dispatch(char **words, int *status)
{
	if (!words[0]) {
		*status = STATUS_READER_ERROR;
		return print_overview(commands, STDERR_FILENO);
	}
	if (text_equal(words[0], "--version") || text_equal(words[0], "-V")) {
		printf("sear %s (recording format %d)\n", SEAR_VERSION, FORMAT_VERSION);
		return NULL;
	}
	bool wants_help = text_equal(words[0], "help") || text_equal(words[0], "--help") ||
			  text_equal(words[0], "-h");
	if (wants_help && !words[1])
		return print_overview(commands, STDOUT_FILENO);
	const struct command *command = find_command(words[wants_help]);
	if (!command)
		return no_such_command(words[wants_help]);
	return wants_help ? print_command_help(command) : run_command(command, words + 1, status);
}

int main(int argc, char **argv)
{
	reserve_standard_descriptors();
	int status = 0;
	AUTO(error_drop) struct error *err = dispatch(argv + (argc > 0), &status);
	if (!err)
		return status;
	print_error(err);
	return status ? status : STATUS_READER_ERROR;
}
