// The facts and notes that say how samples were taken, and how well.
#pragma once

#include "collect/sample/session.h"

void describe_sampling(struct sampler *sampler);
// In place of that, where there are no perf events. `reason` says why.
void describe_stand_in(struct sampler *sampler, const char *reason);
// These go out with every flush, so that an unfinished recording is as honest as a whole one.
void describe_sampled_so_far(struct sampler *sampler, uint64_t now_ns);
void describe_events_end(struct sampler *sampler);
