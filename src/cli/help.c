#include "cli/help.h"

#include "base/output.h"
#include "export/export.h"
#include "view/report/terminal.h"

enum { HELP_WIDTH = 80, NAME_WIDTH = 15, FLAG_WIDTH = 27 };

static void add_entry(struct output *out, const char *label, size_t label_width, const char *text)
{
	struct terminal terminal = terminal_of(out->fd);
	terminal.width = terminal.width ? MIN(terminal.width, (size_t)HELP_WIDTH) : HELP_WIDTH;
	AUTO_FREE char *indented = string_format("  %s", label);
	terminal_add_paragraph(&terminal, &out->pending, terminal.bold, indented, label_width,
			       text);
}

struct error *print_overview(int fd)
{
	AUTO(output_drop) struct output *out = output_to_fd(fd, "the help");
	buffer_add_text(&out->pending, "sear " SEAR_PURPOSE ".\n\n"
				       "Usage: sear COMMAND [FLAGS]\n\nCommands:\n");
	for (size_t i = 0; commands[i]; i++)
		add_entry(out, commands[i]->name, NAME_WIDTH, commands[i]->summary);
	buffer_add_text(
		&out->pending,
		"\nStart with:\n  sear record -- ./program\n  sear report\n\n"
		"`sear COMMAND --help` explains one command. `sear --version` names this build,\n"
		"and `sear --include-dir` prints the folder of sear.h.\n");
	return output_finish(out);
}

char *flag_description(const struct flag *flag)
{
	return flag->alias ? string_format("%s (also spelt --%s)", flag->help, flag->alias)
			   : string_copy(flag->help);
}

static void add_flag(struct output *out, const struct flag *flag)
{
	char short_form[] = { '-', flag->letter, ',', '\0' };
	AUTO_FREE char *label = string_format("%3s --%s %s", flag->letter ? short_form : "",
					      flag->name, flag->value ?: "");
	AUTO_FREE char *description = flag_description(flag);
	add_entry(out, label, FLAG_WIDTH, description);
}

struct error *print_command_help(const struct command *command)
{
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "the help");
	buffer_format(&out->pending, "sear %s: %s\n\nUsage: sear %s %s\n\n%s\nFlags:\n",
		      command->name, command->summary, command->name, command->usage,
		      command->details);
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++)
		add_flag(out, flag);
	if (command->lists_export_formats) {
		buffer_add_text(&out->pending, "\nFormats:\n");
		for (const struct exporter *exporter = exporters; exporter->name; exporter++)
			add_entry(out, exporter->name, NAME_WIDTH, exporter->summary);
	}
	return output_finish(out);
}
