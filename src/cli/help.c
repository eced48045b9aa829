#include "cli/help.h"

#include "base/output.h"
#include "cli/arguments.h"
#include "export/export.h"
#include "view/terminal.h"

enum { HELP_WIDTH = 80, NAME_WIDTH = 12, FLAG_WIDTH = 27 };

static void add_entry(struct output *out, const char *label, size_t label_width, const char *text)
{
	struct terminal terminal = terminal_of(out->fd);
	terminal.width = terminal.width ? MIN(terminal.width, (size_t)HELP_WIDTH) : HELP_WIDTH;
	AUTO_FREE char *indented = string_format("  %s", label);
	terminal_add_paragraph(&terminal, &out->pending, terminal.bold, indented, label_width,
			       text);
}

struct error *print_overview(const struct command *const *commands, int fd)
{
	AUTO(output_drop) struct output *out = output_to_fd(fd, "the help");
	buffer_add_text(&out->pending, "sear shows where the time of a native program goes.\n\n"
				       "Usage: sear COMMAND [FLAGS]\n\nCommands:\n");
	for (; *commands; commands++)
		add_entry(out, (*commands)->name, NAME_WIDTH, (*commands)->summary);
	buffer_add_text(&out->pending,
			"\nStart with:\n  sear record -- ./program\n  sear report\n\n"
			"`sear COMMAND --help` explains one command.\n");
	return output_finish(out);
}

static void add_flags(struct output *out, const struct flag *flag)
{
	for (; flag && flag->name; flag++) {
		char short_form[] = { '-', flag->letter, ',', '\0' };
		AUTO_FREE char *label = string_format("%3s --%s %s", flag->letter ? short_form : "",
						      flag->name, flag->value ?: "");
		add_entry(out, label, FLAG_WIDTH, flag->help);
	}
}

struct error *print_command_help(const struct command *command)
{
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "the help");
	buffer_format(&out->pending, "sear %s: %s\n\nUsage: sear %s %s\n\n%s\nFlags:\n",
		      command->name, command->summary, command->name, command->usage,
		      command->details);
	for (size_t i = 0; i < MAX_FLAG_GROUPS; i++)
		add_flags(out, command->flag_groups[i]);
	add_flags(out, common_flags);
	if (command == &export_command) {
		buffer_add_text(&out->pending, "\nFormats:\n");
		for (const struct exporter *exporter = exporters; exporter->name; exporter++)
			add_entry(out, exporter->name, NAME_WIDTH + 2, exporter->summary);
	}
	return output_finish(out);
}
