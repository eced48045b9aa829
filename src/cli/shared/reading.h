// What the commands that read a recording have in common.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/profile.h"
#include "base/output.h"
#include "cli/shared/flags.h"
#include "export/export.h"

extern const struct flag filter_flags[];

void read_filter_flags(const struct arguments *arguments, struct filter *out, struct error **err);

enum name_style read_name_style(const struct arguments *arguments);

// Prints any warning about the file.
struct error *open_recording(const char *path, struct recording_file **out);
// The same for the first operand, or else for the newest recording here.
struct error *open_operand(const struct arguments *arguments, struct recording_file **out);

// For output that has no head to say so: warns if its costs are estimates, or if the filters missed
// inlined code.
void warn_of_estimates(const struct profile *profile, bool uses_tree);

// `role` says what the input is, such as "the recording".
struct error *refuse_to_overwrite(const char *input, const char *role, const char *output);
// Keeps binary data off the screen. Without an exporter, the data is a recording.
struct error *refuse_terminal(const struct exporter *exporter, const struct output *out);
// Opens --output, or else standard output, unless that would overwrite the recording itself.
struct error *open_output_flag(const struct arguments *arguments,
			       const struct recording_file *input, struct output **out);
// For totals of counters, which have no functions to choose from.
struct error *refuse_flags_for_stacks(const struct arguments *arguments, const char *path);
