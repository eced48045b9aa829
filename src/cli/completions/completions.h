// The shells' completion scripts, from the table of commands. Each shell has a file of its own.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

// What can be offered for a flag's value or an operand.
enum offer {
	OFFER_NOTHING,
	OFFER_CHOICES,
	OFFER_FILES,
	OFFER_FOLDERS,
	OFFER_PIDS,
	OFFER_RECORDINGS,
	OFFER_COMMAND,
	OFFER_COUNT
};

enum offer offer_for_value(const struct flag *flag);
enum offer offer_for_operands(const struct command *command);
// Appends the choices, with spaces between them. They hold nothing that a shell would have to
// quote.
void add_choices(struct buffer *out, const struct choices *choices);

typedef void completion_writer(struct buffer *out);

completion_writer bash_write_completions, zsh_write_completions, fish_write_completions;
