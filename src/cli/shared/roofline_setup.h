// A roofline as the collector of a command.
#pragma once

#include "cli/shared/collecting.h"
#include "workflow/roofline.h"

extern const struct flag roofline_flags[];

bool wants_roofline(const struct arguments *arguments);
// Runs the command of `arguments` twice, and sets the status to exit with.
struct error *record_roofline(const struct arguments *arguments,
			      const struct sampler_options *sampler,
			      const struct collection *collection, int *status);
