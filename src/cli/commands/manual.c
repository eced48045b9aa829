// The manual page, in roff, from the table of commands.
#include <ctype.h>

#include "base/intern.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/help.h"
#include "export/export.h"

static const char head[] =
	".TH SEAR 1 \"\" \"sear " SEAR_VERSION "\" \"User Commands\"\n"
	".nr HY 0\n.nh\n.ad l\n"
	".SH NAME\n"
	"sear \\- " SEAR_PURPOSE "\n"
	".SH SYNOPSIS\n"
	".B sear\n.I COMMAND\n.RI [ FLAGS ]\n.br\n"
	".B sear\n.BR \\-\\-help \" | \" \\-\\-version \" | \" \\-\\-include\\-dir\n"
	".SH DESCRIPTION\n";

static const char description[] =
	"sear profiles C, C++, Rust and Lean programs. Some commands run a program and\n"
	"write a recording; the others read one, given as a file or as a tag.\n"
	"\n"
	"  sear record -- ./program\n"
	"  sear report\n"
	"\n"
	"Values may have units, in any letter case: 10k, 2M, 4kHz, 500ms, 1m30s, 0.5%.\n"
	"`sear --version` names the version, the commit and the format of recordings.\n"
	"`sear --include-dir` prints the folder of sear.h.\n";

struct entry {
	const char *label, *text;
};

static const struct entry statuses[] = {
	{ "0",
	  "Success. A command that runs a program exits with that program's status instead, or with 128+N if signal N ended it. If that was SIGINT, sear writes its result and then dies of SIGINT too." },
	{ "1", "`sear diff --fail-above` found a change above its limit." },
	{ "2", "A command that runs no program failed." },
	{ "125", "A command that runs a program failed itself." },
	{ "126, 127", "The program cannot be run, or was not found." },
};

// The environment variables that are not the default of a flag.
static const struct entry variables[] = {
	{ "SEAR_CLANG", "The compiler of `sear cc`." },
	{ "DEBUGINFOD_URLS", "Servers to ask for debug files." },
	{ "SEAR_DEBUGINFOD_TIME", "How long to wait for them." },
	{ "BROWSER", "The browser to start." },
	{ "NO_COLOR", "If set, nothing is coloured." },
	{ "COLUMNS", "The width of text, also in a pipe." },
	{ "XDG_CACHE_HOME",
	  "Where roofs, recovered names and decompressed debug data are kept, instead of ~/.cache." },
	{ "SEAR_CONTAINER_TOOL", "podman or docker, for counting in a container." },
	{ "SFTRACE_SETUP_THREAD_ONLY", "If set, as `sear trace --main-thread-only`." },
};

static const struct entry files[] = {
	{ "profile.sear",
	  "The default recording. The one that it replaces becomes profile.sear.old." },
	{ ".sear/", "The tagged runs of `sear count`." },
	{ "~/.cache/sear/",
	  "The measured roofs of this machine, and the names recovered for stripped Lean toolchains." },
	{ "PREFIX/share/doc/sear/", "The full manual, with one page for each job." },
};

// Unescaped, roff would turn these into typographic characters, which no shell understands.
static const char *escape_of(char c)
{
	static const char *const escapes[] = { ['-'] = "\\-",	['\\'] = "\\e",	 ['\''] = "\\(aq",
					       ['^'] = "\\(ha", ['~'] = "\\(ti", ['"'] = "\\(dq" };
	return (uint8_t)c < COUNT_OF(escapes) ? escapes[(uint8_t)c] : NULL;
}

// One line of text, with what stands between backticks in bold.
static void add_line(struct buffer *out, const char *text, bool *is_bold)
{
	buffer_add_text(out, *text == '.' ? "\\&" : "");
	while (*text && *text != '\n') {
		uint32_t code_point = 0;
		size_t length = utf8_decode(text, &code_point);
		if (*text == '`')
			buffer_add_text(out, (*is_bold = !*is_bold) ? "\\fB" : "\\fR");
		else if (length > 1)
			buffer_format(out, "\\[u%04X]", code_point);
		else if (escape_of(*text))
			buffer_add_text(out, escape_of(*text));
		else
			buffer_add_char(out, *text);
		text += length ?: 1;
	}
	buffer_add_char(out, '\n');
}

static void add_paragraphs(struct buffer *out, const char *text)
{
	bool is_literal = false;
	bool is_bold = false;
	while (*text) {
		if ((*text == ' ') != is_literal)
			buffer_add_text(out, (is_literal = !is_literal) ? ".EX\n" : ".EE\n");
		if (*text == '\n')
			buffer_add_text(out, ".PP\n");
		else
			add_line(out, text, &is_bold);
		text += strcspn(text, "\n");
		text += *text == '\n';
	}
	buffer_add_text(out, is_literal ? ".EE\n" : "");
}

static void add_entry(struct buffer *out, int indent, const char *label, const char *text)
{
	buffer_format(out, ".TP %d\n", indent);
	add_paragraphs(out, label);
	add_paragraphs(out, text);
}

static void add_named_entry(struct buffer *out, int indent, const char *name, const char *text)
{
	AUTO_FREE char *label = string_format("`%s`", name);
	add_entry(out, indent, label, text);
}

static void add_flag(struct buffer *out, const struct flag *flag)
{
	AUTO_BUFFER struct buffer label = { 0 };
	if (flag->letter)
		buffer_format(&label, "`-%c`, ", flag->letter);
	buffer_format(&label, "`--%s`%s%s", flag->name, flag->value ? " " : "", flag->value ?: "");
	AUTO_FREE char *text = flag_description(flag);
	add_entry(out, 4, buffer_text(&label), text);
}

static const struct command *first_with_group(const struct flag *group)
{
	for (size_t i = 0; commands[i]; i++)
		for (size_t j = 0; j < MAX_FLAG_GROUPS; j++)
			if (commands[i]->flag_groups[j] == group)
				return commands[i];
	return NULL;
}

// A group that several commands share is explained once.
static void add_group(struct buffer *out, const struct command *command, const struct flag *group)
{
	const struct command *first = first_with_group(group);
	AUTO_BUFFER struct buffer names = { 0 };
	for (const struct flag *flag = group; flag->name; flag++) {
		if (first == command)
			add_flag(out, flag);
		else
			buffer_format(&names, "%s`--%s`", names.count ? ", " : "", flag->name);
	}
	if (!first || first == command)
		return;
	AUTO_FREE char *text = string_format("as for `sear %s`", first->name);
	AUTO_FREE char *paragraph = string_format("\n%s\n", buffer_text(&names));
	add_paragraphs(out, paragraph);
	buffer_add_text(out, ".RS 4\n");
	add_paragraphs(out, text);
	buffer_add_text(out, ".RE\n");
}

static void add_command(struct buffer *out, const struct command *command)
{
	buffer_format(out, ".SS sear %s\n", command->name);
	AUTO_FREE char *text =
		string_format("`sear %s` %s\n\n%c%s.\n%s", command->name, command->usage,
			      toupper(command->summary[0]), command->summary + 1, command->details);
	add_paragraphs(out, text);
	for (size_t i = 0; i < MAX_FLAG_GROUPS && command->flag_groups[i]; i++)
		add_group(out, command, command->flag_groups[i]);
}

static void add_section(struct buffer *out, const char *title, int indent,
			const struct entry *entries, size_t count)
{
	buffer_format(out, ".SH %s\n", title);
	for (size_t i = 0; i < count; i++)
		add_named_entry(out, indent, entries[i].label, entries[i].text);
}

static void add_flag_variables(struct buffer *out, int indent)
{
	struct intern_table seen = { 0 };
	for (size_t i = 0; commands[i]; i++) {
		const struct flag *flag;
		for (size_t j = 0; (flag = command_flag(commands[i], j)); j++) {
			size_t seen_before = intern_count(&seen);
			if (!flag->variable || intern_text(&seen, flag->variable) < seen_before)
				continue;
			AUTO_FREE char *text = string_format("The default of `sear %s --%s`.",
							     commands[i]->name, flag->name);
			add_named_entry(out, indent, flag->variable, text);
		}
	}
	intern_release(&seen);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)arguments;
	(void)status;
	enum { NAME_INDENT = 13, VARIABLE_INDENT = 24 };
	AUTO(output_drop) struct output *output = output_to_fd(STDOUT_FILENO, "standard output");
	struct buffer *out = &output->pending;
	buffer_add_text(out, head);
	add_paragraphs(out, description);
	buffer_add_text(out, ".PP\n.PD 0\n");
	for (size_t i = 0; commands[i]; i++)
		add_named_entry(out, NAME_INDENT, commands[i]->name, commands[i]->summary);
	buffer_add_text(out, ".PD\n.SH COMMANDS\n");
	for (size_t i = 0; commands[i]; i++)
		add_command(out, commands[i]);
	buffer_add_text(out, ".SH EXPORT FORMATS\n");
	for (const struct exporter *exporter = exporters; exporter->name; exporter++)
		add_named_entry(out, NAME_INDENT, exporter->name, exporter->summary);
	add_section(out, "EXIT STATUS", NAME_INDENT, statuses, COUNT_OF(statuses));
	add_section(out, "ENVIRONMENT", VARIABLE_INDENT, variables, COUNT_OF(variables));
	add_flag_variables(out, VARIABLE_INDENT);
	add_section(out, "FILES", VARIABLE_INDENT, files, COUNT_OF(files));
	buffer_add_text(out, ".SH SEE ALSO\n.BR perf (1),\n.BR valgrind (1)\n");
	return output_finish(output);
}

const struct command manual_command = {
	.name = "manual",
	.usage = "[FLAGS]",
	.summary = "print the manual page, in roff",
	.details = "An installed sear has it already, as `man sear`.\n"
		   "\n"
		   "Example:\n"
		   "  sear manual | man -l -\n",
	.run = run,
};
