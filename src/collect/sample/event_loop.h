// Samples with perf events: hands each message of the inbox to those who need it.
#pragma once

#include "collect/sample/session.h"

// Takes a session whose events are open. Returns when the subject or the duration is over.
struct error *event_loop_run(struct sampler *sampler);
