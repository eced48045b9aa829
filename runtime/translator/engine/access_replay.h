// Straight-line code, called a piece, that takes the records of one segment through the simulation.
// It handles the usual: a line that is where it was last time, a conditional branch, an indirect
// one that goes where it went, and a call. For anything else it calls the simulator.
//
// This is only for speed. An architecture may have no pieces: then arch_add_replay() returns 0,
// arch_replay() returns its `record`, and the simulator interprets all.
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
	uint64_t weight;	 // how many runs a record stands for; 0 while nothing counts
	uint64_t thread_pointer; // or 0 if it is not known
	// By a counter, doubled, plus one if its branch is taken. None is wrong while nothing
	// counts.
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
	uint32_t pieces[WIRE_MAX_SEGMENTS]; // by segment. Each is 0 until the thread has met it
};

// Passes if the hint for its first byte leads to the line of its last, and notes the time there.
struct line_test {
	int64_t displacement; // that is added to the word. Without one, it is the line itself
	uint8_t word;	      // of the record, or 0
	uint8_t span, shift;  // its size less one, and that of the size of a line
	bool adds_thread_pointer;
	bool advances_time; // by one, before it is noted
	bool writes;
	// If it fails, the handler gets this. The test after it may have 0, and is then part of it:
	// either's failure calls the handler once, in place of both.
	uint64_t detail;
};

enum replay_ending {
	ENDS_PLAINLY,
	// The branch is taken unless the low byte of the next tag is `next_byte`. That updates the
	// counter, the history, the segment's mispredictions, WIRE_BC and WIRE_BCM.
	ENDS_IN_CONDITIONAL,
	// Adds to WIRE_BI if the next tag is the one in `target_tags`, and otherwise calls the
	// handler.
	ENDS_IN_INDIRECT,
	// Unless the weight is 0, a struct wire_call_events loses or gains all events so far.
	ENTERS_CALL,
	LEAVES_CALL,
};

enum { MAX_LINE_TESTS = 10 * WIRE_MAX_BLOCK_LENGTH };

struct replay {
	int test_count;
	struct line_test tests[MAX_LINE_TESTS];
	// From the state: the call's struct, or else a struct wire_segment, whose runs gain the
	// weight.
	int32_t counts;
	uint8_t reads, writes; // for WIRE_DR and WIRE_DW
	uint8_t word_count;    // of the record
	enum replay_ending ending;
	uint16_t predictor; // the first index of `counters`, or that of `target_tags`
	uint8_t next_byte;
	uint64_t detail; // for the handler, of an indirect branch
};

// Of the state, it may use the time. It may not use the history, WIRE_DR, WIRE_DW, WIRE_BC or
// WIRE_BCM, so those can stay in registers.
typedef void replay_handler(struct replay_state *state, const uint64_t *record, uint64_t detail);

void arch_start_replay(replay_handler *handler);
// Returns a number for `pieces`, or 0 if there is no room. It needs the translator's lock.
uint32_t arch_add_replay(const struct replay *replay);
// Replays records from this one on, and returns the first that has no piece.
const uint64_t *arch_replay(struct replay_state *state, const uint64_t *record);
