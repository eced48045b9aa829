// The sampler as the collector of a command.
#pragma once

#include "cli/shared/collecting.h"
#include "collect/sample/sampler.h"

extern const struct flag sampling_flags[];

// The collection borrows *options.
struct error *use_sampler(const struct arguments *arguments, struct sampler_options *options,
			  struct collection *collection);
