// Chooses which of a thread's full logs a roofline simulates. All of them would take 10 to 40 times
// as long as the program, and a loop does much the same from one millisecond to the next.
//
// After the first few thousand, logs are skipped until some code has run too long unseen. Then a
// burst warms the caches, and goes on to count. sear scales each instruction's traffic to its runs.
#pragma once

#include "translator/tools/cache_model.h"

enum burst_phase { SIMULATES_ALL, SKIPS, WARMS, MEASURES };

// It starts as zeros.
struct bursts {
	enum burst_phase phase;
	uint32_t logs, length; // of this phase: so far, and in all if that is known
	uint32_t weight;
	uint64_t fills_at_start, fills_at_window; // of the last level
	bool was_streaming;
	// By the segment that a log starts with: the logs that no burst stands for yet.
	struct {
		int32_t owed : 31;
		bool was_measured : 1;
	} segments[WIRE_MAX_SEGMENTS];
};

enum { SKIPPED = -1 };
// Writing a log takes longer than the program does. So while the phase is SKIPS, so many are left
// out after each one.
enum { UNWRITTEN_LOGS = 7 };
// Returns how many logs this one stands for, which is 0 while the caches warm up; or SKIPPED.
int bursts_weigh(struct bursts *bursts, struct cache_model *caches, uint32_t first_segment);
