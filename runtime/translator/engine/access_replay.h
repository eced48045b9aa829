// Straight-line code, called a piece, that takes a common sequence of records through the
// simulation. It goes on with another piece at its end, or as soon as the log has another record
// than it expects. It handles the usual: a line that is where it was last time, a branch, and a
// call. For anything else it calls the simulator.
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

// A place is a way of a set of either first level. Place 0 holds no line. The few more at the end
// keep the arrays from lying whole pages apart, which a CPU takes for a dependence.
enum { PLACE_COUNT = 2 * WIRE_MAX_FIRST_LEVEL_LINES + 136, FIRST_PLACE = 8 };

// What changes with each record of a thread.
struct replay_state {
	uint64_t time, history;
	uint64_t weight;	 // how many runs a record stands for; 0 while nothing counts
	uint64_t thread_pointer; // or 0 if it is not known
	// By a counter, doubled, plus one if its branch is taken. None is wrong while nothing
	// counts.
	struct prediction {
		uint8_t next_counter, is_wrong;
	} predictions[8];
	// By place. A hit only notes its time, so nothing moves until a miss looks for the oldest
	// line of its set.
	_Alignas(64) uint64_t lines[PLACE_COUNT];
	// When it was last read, and written. It is dirty if the last is not 0.
	uint64_t used[2][PLACE_COUNT];
	// By the low bits of a line: the place where it was last seen. That lies in the line's own
	// set, so it cannot hold the next line.
	uint16_t hints[1 << 16];
	uint64_t events[WIRE_EVENT_COUNT];
	uint8_t counters[1 << ADDRESS_BITS][1 << HISTORY_BITS];
	uint64_t targets[TARGET_COUNT];	    // of indirect branches
	uint32_t pieces[WIRE_MAX_SEGMENTS]; // by the segment that each starts with, or 0
};

// Its address is `displacement`, plus any word of the record, plus perhaps the thread pointer.
struct replayed_access {
	int64_t displacement;
	uint8_t word; // or 0
	bool adds_thread_pointer;
	uint32_t detail; // for the handler
};

// Passes if the hint for its first byte leads to the line of its last, and notes the time there.
struct line_test {
	int64_t displacement; // that is added to the word. Without one, it is the line itself
	uint8_t word;	      // of the record, or 0
	uint8_t span, shift;  // its size less one, and that of the size of a line
	bool adds_thread_pointer;
	bool advances_time; // by one, before it is noted
	bool writes;
	// If it fails, the handler gets the next so many `accesses`. The test after it may have 0,
	// and is then part of it: either's failure calls the handler, in place of both.
	uint8_t access_count;
};

enum replay_ending {
	ENDS_PLAINLY,
	// The branch is taken unless the low byte of the next tag is `next_byte`. That updates the
	// counter, the history, the segment's mispredictions, WIRE_BC and WIRE_BCM.
	ENDS_IN_CONDITIONAL,
	// Its target is the address of the next record's segment. That updates `targets`, the
	// segment's mispredictions, WIRE_BI and WIRE_BIM. If there is none, it calls the handler.
	ENDS_IN_INDIRECT,
	// Unless the weight is 0, a struct wire_call_events loses or gains all events so far.
	ENTERS_CALL,
	LEAVES_CALL,
};

enum { MAX_LINE_TESTS = 10 * WIRE_MAX_BLOCK_LENGTH, MAX_PIECE_RECORDS = 16 };

// What a piece does for one record.
struct replay {
	bool starts_piece, ends_piece;
	uint32_t next_tag; // that it expects
	int test_count;
	struct line_test tests[MAX_LINE_TESTS];
	struct replayed_access accesses[MAX_LINE_TESTS];
	// From the state: the call's struct, or else a struct wire_segment, whose runs gain the
	// weight.
	int32_t counts;
	uint8_t reads, writes; // for WIRE_DR and WIRE_DW
	uint8_t word_count;    // of the record
	enum replay_ending ending;
	uint16_t predictor; // the first index of `counters`, or that of `targets`
	uint8_t next_byte;
	// For an indirect branch.
	const uint64_t *addresses; // by segment, or 0
	uint32_t detail;	   // for the handler
};

// Of the state, it may use the time. It may not use the history, WIRE_DR, WIRE_DW, WIRE_BC or
// WIRE_BCM, so those can stay in registers. It gets the `address` of an access, or the `next`
// record after a branch.
typedef void replay_handler(struct replay_state *state, const uint64_t *next, uint64_t address,
			    uint32_t detail);

void arch_start_replay(replay_handler *handler);
// Adds a record to a piece. For the first, it returns a number for `pieces`, or 0 if there is no
// room for a whole one. It needs the translator's lock.
uint32_t arch_add_replay(const struct replay *replay);
// Replays records from this one on, and returns the first that has no piece.
const uint64_t *arch_replay(struct replay_state *state, const uint64_t *record);
