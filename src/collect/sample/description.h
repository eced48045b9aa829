// The facts and notes that say how samples were taken, and how well.
#pragma once

#include "collect/sample/session.h"

void describe_sampling(struct sampler *sampler, const struct sampler_options *options);
// In place of that, where there are no perf events. `reason` says why.
void describe_polling(struct recording *rec, uint64_t rate, const char *reason);
// These go out with every flush, so that an unfinished recording is as honest as a whole one.
void describe_sampled_so_far(struct sampler *sampler, uint64_t now_ns);
void describe_sampling_end(struct sampler *sampler, uint64_t end_ns);
