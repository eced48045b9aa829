// Samples a command where perf events are forbidden, through a runtime that is preloaded into each
// of its programs. runtime/sampler/start.c describes the method.
#pragma once

#include "collect/sample/shared/polling.h"

struct ticks;

struct error *ticks_new(uint64_t period_ns, struct ticks **out);
// `launch` with the runtime added. It borrows both.
struct launch ticks_launch(const struct ticks *ticks, const struct launch *launch);
// Returns when the subject or the duration is over. The child must have been started.
struct error *ticks_run(struct ticks *ticks, const struct polling *polling);
// Of samples that threads could not hand over.
uint64_t ticks_lost_periods(const struct ticks *ticks);
void ticks_free(struct ticks *ticks);
