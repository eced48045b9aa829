// The facts that both engines record of how a trace was made.
#pragma once

#include "collect/trace/tick_clock.h"
#include "collect/trace/tracer.h"

void describe_trace_method(struct recording *rec, const struct tracer_options *options);
// `cost_ticks` are those of TRACE_COST_CALLS calls.
void describe_call_cost(struct recording *rec, struct tick_clock clock, uint64_t cost_ticks);
