// Straight-line code that takes one record of the access log through the simulation, if nothing
// but the usual happens: every line is found where it was last time, and an indirect branch goes
// where it went. Otherwise it gives up, and the simulator interprets the whole record.
//
// This is only for speed. An architecture may give up on all: then the first two functions do
// nothing, and arch_replay() returns its `record`.
#pragma once

#include "translator/engine/access_log.h"
#include "wire/simulation.h"

// Callgrind's.
enum { HISTORY_BITS = 7, ADDRESS_BITS = 7, TARGET_COUNT = 512 };

// A record's tag has the id of its segment, and below that a byte that tells where that starts.
enum { TAG_ID_SHIFT = 8 };

// A hit only notes its time, so nothing moves until a miss looks for the oldest line of its set.
struct cached_line {
	uint64_t line;
	uint64_t used[2]; // when it was last read, and written. It is dirty if the last is not 0
};

// What changes with each record of a thread.
struct replay_state {
	struct cached_line nothing;
	uint64_t time, history;
	uint64_t weight;	 // how many runs a record stands for
	uint64_t thread_pointer; // or 0 if it is not known
	uint32_t count_mask;	 // for offsets in struct wire_simulated; 0 while nothing counts
	// By a counter, doubled, plus one if its branch is taken.
	struct prediction {
		uint8_t next_counter, is_wrong;
	} predictions[8];
	// By the low bits of a line: the offset in this struct of the place where it was last seen.
	// That lies in the line's own set, so it cannot hold the next line.
	uint32_t hints[1 << 16];
	uint64_t events[WIRE_EVENT_COUNT];
	uint8_t counters[1 << ADDRESS_BITS][1 << HISTORY_BITS];
	uint32_t target_tags[TARGET_COUNT]; // of the record after an indirect branch, or 0
	_Alignas(64) struct cached_line lines[2 * WIRE_MAX_FIRST_LEVEL_LINES];
};

// Gives up unless the hint for its first byte leads to the line of its last. Notes the time there.
struct line_test {
	int64_t displacement; // that is added to the word. Without one, it is the line itself
	uint8_t word;	      // of the record, or 0
	uint8_t span, shift;  // its size less one, and that of the size of a line
	bool adds_thread_pointer;
	bool advances_time; // by one, before it is noted
	bool writes;
};

enum replay_ending {
	ENDS_PLAINLY,
	// The branch is taken unless the low byte of the next tag is `next_byte`. That updates the
	// counter, the history, the segment's mispredictions, WIRE_BC and WIRE_BCM.
	ENDS_IN_CONDITIONAL,
	// Gives up unless the next tag is the one in `target_tags`. Adds to WIRE_BI.
	ENDS_IN_INDIRECT,
	// The counts are a struct wire_call_events, which loses or gains all events so far.
	ENTERS_CALL,
	LEAVES_CALL,
};

enum { MAX_LINE_TESTS = 6 * WIRE_MAX_BLOCK_LENGTH };

// Once it gives up, it must have changed nothing but times.
struct replay {
	int test_count;
	struct line_test tests[MAX_LINE_TESTS];
	// The offset of its counts, whose first word gains the weight. It gives up if that is 0.
	uint32_t counts;
	uint8_t reads, writes; // for WIRE_DR and WIRE_DW
	uint8_t word_count;    // of the record
	enum replay_ending ending;
	uint16_t predictor; // the first index of `counters`, or that of `target_tags`
	uint8_t next_byte;
};

void arch_start_replay(void);
// For the records of this segment. Without a `replay` they give up. It needs the translator's lock.
void arch_add_replay(uint32_t id, const struct replay *replay);
// Replays records from this one on, and returns the first that it gives up.
const uint64_t *arch_replay(struct replay_state *state, struct wire_simulated *counts,
			    const uint64_t *record);
