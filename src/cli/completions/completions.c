#include "cli/completions/completions.h"

#include "base/output.h"
#include "base/text.h"
#include "cli/arguments.h"

static const char *const shells[] = { "bash", "zsh", "fish" };
static completion_writer *const writers[COUNT_OF(shells)] = { bash_write_completions,
							      zsh_write_completions,
							      fish_write_completions };

enum offer offer_for_value(const struct flag *flag)
{
	if (choice_at(&flag->choices, 0))
		return OFFER_CHOICES;
	if (text_equal(flag->value, "FILE"))
		return OFFER_FILES;
	if (text_equal(flag->value, "DIR"))
		return OFFER_FOLDERS;
	return text_starts_with(flag->value, "PID") ? OFFER_PIDS : OFFER_NOTHING;
}

enum offer offer_for_operands(const struct command *command)
{
	if (choice_at(&command->operand_choices, 0))
		return OFFER_CHOICES;
	if (command->operands_are_a_command)
		return OFFER_COMMAND;
	if (command->reads_recordings)
		return OFFER_RECORDINGS;
	return command->max_operands ? OFFER_FILES : OFFER_NOTHING;
}

void add_choices(struct buffer *out, const struct choices *choices)
{
	const char *choice;
	for (size_t i = 0; (choice = choice_at(choices, i)); i++)
		buffer_format(out, "%s%s", i ? " " : "", choice);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	if (!arguments->operand_count)
		return error_advise(error_new("there is no shell to complete for"),
				    "write: sear completions %s", arguments->command->usage);
	struct error *err = NULL;
	unsigned shell = 0;
	operand_choice(arguments, &shell, &err);
	if (err)
		return err;
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
	writers[shell](&out->pending);
	return output_finish(out);
}

const struct command completions_command = {
	.name = "completions",
	.usage = "bash|zsh|fish",
	.summary = "print the script that lets a shell complete sear's words",
	.details = "`make install` and the package put these where the shells look for them.\n"
		   "\n"
		   "Examples:\n"
		   "  source <(sear completions bash)\n"
		   "  source <(sear completions zsh)      # after compinit\n"
		   "  sear completions fish | source\n",
	.max_operands = 1,
	.operand_choices = { NAMES_IN(shells) },
	.run = run,
};
