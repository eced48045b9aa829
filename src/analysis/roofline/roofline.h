// The loops of a roofline recording, each placed under the roofs of its machine.
#pragma once

#include "analysis/profile/profile.h"
#include "recording/loop_values.h"

struct ceiling {
	char name[16]; // as "AVX2" or "L2"
	bool is_memory, is_single;
	uint32_t vector_bits; // 0 for scalar code and for memory
	uint32_t threads;
	uint64_t capacity; // of a cache, or 0
	double rate;	   // GFLOP/s or GB/s
};

enum level { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_MEMORY, LEVEL_COUNT };
extern const char *const level_names[LEVEL_COUNT];

// Its strings last as long as the recording, and "" means none.
struct loop_row {
	const char *name, *module, *file;
	uint32_t line;
	uint64_t address; // of a loop that has a module
	const char *module_path;
	uint64_t values[LOOP_VALUE_KINDS];
	uint64_t metrics[CHUNK_MAX_COLUMNS]; // as the recording lists them; samples come first
	uint64_t flops, bytes;
	bool is_single;	     // most of its flops are in single precision
	double vector_share; // of its flops
	uint32_t depth;	     // 0 for an outermost loop
	bool is_main_part;   // of the loop around it
	uint32_t place;	     // among the rows that stand out, for its colour
	char number[32];     // as "2.1"
	// Its counts and its time include these, which are in the same order as all loops.
	ARRAY(struct loop_row) inner;

	// These are 0 unless values[LOOP_IS_MODELLED] is set.
	uint64_t traffic[LEVEL_COUNT];
	const struct ceiling *level; // whose traffic takes longest, or NULL

	double missed_samples; // how many more it may have had, if they are too many to give it a
			       // rate

	// These are 0 for a loop without samples.
	double seconds;
	double error; // the relative standard error of `seconds`, or the share that may be missing
	uint32_t threads; // running in the loop at once, on average
	bool has_rates;	  // all that follow are also 0 if rates are withheld
	double gflops, gbytes, level_share;
	const struct ceiling *roof; // for one thread, or NULL; see ceiling_rate()
	double roof_share;
};

struct roofline {
	const struct profile *profile;
	ARRAY(struct loop_row) loops;	    // the outermost: by time, and then by flops and bytes
	ARRAY(const struct loop_row *) all; // each of those, followed by its inner loops
	uint32_t standing_out;		    // how many of those do
	ARRAY(struct ceiling) roofs;
};

// Release *out even if the call fails. The filter of the profile does not apply.
struct error *roofline_load(const struct profile *profile, struct roofline *out);
void roofline_release(struct roofline *roofline);

// The rate of a single-thread roof, scaled to this many threads.
double ceiling_rate(const struct roofline *roofline, const struct ceiling *roof, uint32_t threads);

static inline double loop_intensity(const struct loop_row *loop)
{
	return loop->bytes ? (double)loop->flops / (double)loop->bytes : 0;
}

// Whether the loop does real floating-point work: at least one flop for every 1,000 bytes.
static inline bool loop_computes(const struct loop_row *loop)
{
	return loop->flops && loop->flops >= loop->bytes / 1000;
}

// The peaks for one thread in the loop's precision: that of its own vectors, and the highest.
void loop_find_peaks(const struct roofline *roofline, const struct loop_row *loop,
		     const struct ceiling **own, const struct ceiling **best);

// The inner loop that has nine tenths of its samples and of its flops, and so speaks for it; or
// NULL.
static inline const struct loop_row *loop_main_part(const struct loop_row *loop)
{
	const struct loop_row *part = loop->inner.items;
	return part && part->metrics[0] >= loop->metrics[0] - loop->metrics[0] / 10 &&
			       part->flops >= loop->flops - loop->flops / 10
		       ? part
		       : NULL;
}

// Whether the loop has at least this share of the samples, or passes loop_computes() and has this
// share of the flops.
bool loop_reaches(const struct roofline *roofline, const struct loop_row *loop, double percent);
// Whether it gets a point: it is outermost, or a notable part of that and not nearly all of it.
bool loop_stands_out(const struct roofline *roofline, const struct loop_row *loop);
// "solver.c:12", or else "libblas.so+0x1a30", or else nothing.
void loop_add_place(const struct loop_row *loop, struct buffer *out);
// Says what limits the loop, and what its counts leave out. The caller owns the sentence.
char *loop_verdict(const struct roofline *roofline, const struct loop_row *loop);

// Three significant digits, without an exponent, or "<0.001".
void add_figure(struct buffer *out, double value);

// Whether it has a place on a chart of rate over intensity. `loop` may be NULL.
static inline bool loop_is_plotted(const struct loop_row *loop)
{
	return loop && loop->gflops > 0 && loop->bytes && loop_computes(loop);
}
