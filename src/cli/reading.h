// What the commands that read a recording have in common.
#pragma once

#include "analysis/profile.h"
#include "base/output.h"
#include "cli/arguments.h"

extern const struct flag filter_flags[];

void read_filter_flags(const struct arguments *arguments, struct filter *out, struct error **err);

// Opens the first operand, or else the newest recording here, and prints any warning about it.
struct error *open_operand(const struct arguments *arguments, struct recording_file **out);

// Opens --output, or else standard output, unless that would overwrite the recording itself.
struct error *open_output_flag(const struct arguments *arguments,
			       const struct recording_file *input, struct output **out);
