// One sentence for each loop. It says "limited by" only of what takes most of the loop's time.
#include <math.h>

#include "analysis/profile/summary.h"
#include "analysis/roofline/roofline.h"
#include "base/text.h"

// A roof or a chain is a limit if it accounts for between these shares of the time. Neither is
// exact.
#define LEAST_LIMIT 0.6
#define MOST_LIMIT 1.5
// With fewer flops for each byte, arithmetic is too little of a loop for the vector width to
// matter.
#define LEAST_INTENSITY_FOR_ADVICE 0.01
#define LEAST_GAIN 1.5

enum { FEWEST_SAMPLES = 20 };
// A stride that is a multiple of this reaches at most an eighth of the sets of any cache.
enum { CONFLICTING_STRIDE = 512 };
// A stream of stores moves twice its bytes, as each line is fetched and written back.
enum { LEAST_WASTE = 3, LINE_BYTES = 64 };

static bool is_limit(double share)
{
	return share >= LEAST_LIMIT && share <= MOST_LIMIT;
}

static bool is_modelled(const struct loop_row *loop)
{
	return loop->values[LOOP_IS_MODELLED];
}

// "L2 bandwidth" or "AVX2 double arithmetic"
static void add_roof_name(const struct ceiling *roof, struct buffer *out)
{
	buffer_format(out, "%s %s", roof->name,
		      roof->is_memory	? "bandwidth"
		      : roof->is_single ? "single arithmetic"
					: "double arithmetic");
}

static void add_share_of_roof(const struct loop_row *loop, struct buffer *out)
{
	if (loop->roof_share < 0.01)
		buffer_add_text(out, "under 1% of ");
	else
		buffer_format(out, "at %.0f%% of ", 100 * loop->roof_share);
	add_roof_name(loop->roof, out);
}

// The share of the loop's time that its chains take at the clock that the scalar roof implies. A
// core starts two operations a cycle, which are fused if it has AVX2.
static double chain_share(const struct roofline *roofline, const struct loop_row *loop)
{
	double scalar_rate = 0, flops_per_cycle = 2;
	array_for_each (roof, &roofline->roofs) {
		if (!roof->is_memory && !roof->vector_bits && roof->threads == 1)
			scalar_rate = MAX(scalar_rate, roof->rate);
		flops_per_cycle = text_equal(roof->name, "AVX2") ? 4 : flops_per_cycle;
	}
	double cycles = (double)loop->values[LOOP_CPU_NS] * scalar_rate / flops_per_cycle;
	return cycles > 0 ? (double)loop->values[LOOP_CHAIN_CYCLES] / cycles : 0;
}

static void add_stride(const struct loop_row *loop, struct buffer *out)
{
	bool conflicts = loop->values[LOOP_STRIDE] % CONFLICTING_STRIDE == 0;
	buffer_add_text(out, conflicts ? "conflict misses: its stride of " : "a large stride of ");
	text_add_count(out, loop->values[LOOP_STRIDE]);
	buffer_add_text(
		out,
		conflicts ? " bytes reaches few sets of the caches; pad the rows, or swap the loops"
			  : " bytes uses little of each cache line; swap or tile the loops");
}

// What wider vectors could give before the loop meets a level's roof, or 0.
static double vector_gain(const struct roofline *roofline, const struct loop_row *loop)
{
	const struct ceiling *own, *best;
	loop_find_peaks(roofline, loop, &own, &best);
	if (!own || !best || !is_modelled(loop) || !loop_computes(loop) ||
	    loop->values[LOOP_INDEPENDENT_FLOPS] < loop->flops / 2 ||
	    (loop->bytes && loop_intensity(loop) < LEAST_INTENSITY_FOR_ADVICE))
		return 0;
	double gain = fmin(best->rate / own->rate, 1 / fmax(loop->level_share, 1e-9));
	return gain >= LEAST_GAIN ? gain : 0;
}

static void add_vector_advice(const struct loop_row *loop, double gain, struct buffer *out)
{
	buffer_format(out,
		      "%s: no chain of dependent operations was seen, and they allow up to %.*fx",
		      loop->vector_share < 0.5 ? "scalar code that could be vectors"
					       : "its vectors could be wider",
		      gain < 2.95, gain);
}

static bool chases_pointers(const struct loop_row *loop)
{
	return loop->values[LOOP_CHAIN_LOADS] &&
	       2 * loop->values[LOOP_CHAIN_LOADS] >= loop->values[LOOP_CHAIN_OPERATIONS];
}

static void add_chain(const struct loop_row *loop, double share, struct buffer *out)
{
	buffer_format(out, "a chain of dependent %s, modelled at %.0f%% of its time",
		      chases_pointers(loop) ? "loads" : "operations", 100 * share);
}

static void add_limiting_chain(const struct loop_row *loop, double share, struct buffer *out)
{
	buffer_add_text(out, "limited by ");
	add_chain(loop, fmin(share, 1), out);
	buffer_add_text(out, ": each iteration waits for the one before");
}

// The lowest level that moves several times the bytes that the loop asks for, or else L1.
static size_t wasteful_level(const struct loop_row *loop)
{
	size_t level = LEVEL_COUNT - 1;
	while (level > LEVEL_L1 &&
	       (!loop->bytes || loop->traffic[level] / LEAST_WASTE < loop->bytes))
		level--;
	return level;
}

// Whether the loop misses L1 often, and the loads of its chain are enough to be much of that. The
// chain's modelled cycles are those of hits, and say nothing then.
static bool chases_misses(const struct loop_row *loop)
{
	uint64_t traffic = loop->traffic[LEVEL_L2];
	return chases_pointers(loop) && traffic >= loop->bytes / 2 &&
	       loop->values[LOOP_CHAIN_LOADS] >= traffic / LINE_BYTES / 4;
}

// Latency has no roof, but the model shows where the loop may be waiting.
static void add_unexplained(const struct loop_row *loop, double chain, struct buffer *out)
{
	buffer_add_text(out, "no roof explains this: ");
	if (loop->roof) {
		add_share_of_roof(loop, out);
		if (loop->roof_share <= 1)
			buffer_add_text(out, ", its nearest");
		else if (loop->roof->is_memory &&
			 !text_equal(loop->roof->name, level_names[LEVEL_L1]))
			buffer_add_text(out, ", so the real caches may keep more than the model");
	} else {
		buffer_add_text(out, "it has neither flops nor bytes");
	}
	size_t level = wasteful_level(loop);
	if (level != LEVEL_L1 && loop->roof_share <= 1)
		buffer_format(
			out,
			"; its modelled cache misses move %.0fx the bytes that it asks for from %s",
			(double)loop->traffic[level] / (double)loop->bytes, level_names[level]);
	if (chases_misses(loop)) {
		buffer_add_text(out, "; a chain of dependent loads waits for each of its misses");
	} else if (chain > 0.1) {
		buffer_add_text(out, "; it has ");
		add_chain(loop, chain, out);
	}
}

static void add_unmodelled(const struct loop_row *loop, struct buffer *out)
{
	if (loop->roof->is_memory) {
		buffer_add_text(out, "its limit is unknown, as no cache model ran for it");
		return;
	}
	add_share_of_roof(loop, out);
	buffer_add_text(out, "; no cache model ran for it");
}

static void add_limit(const struct roofline *roofline, const struct loop_row *loop,
		      struct buffer *out)
{
	double chain = chain_share(roofline, loop), gain = vector_gain(roofline, loop);
	bool meets_roof =
		is_limit(loop->roof_share) && (is_modelled(loop) || !loop->roof->is_memory);
	if (is_limit(chain) && (!meets_roof || chain > loop->roof_share)) {
		add_limiting_chain(loop, chain, out);
		if (loop->values[LOOP_STRIDE]) {
			buffer_add_text(out, "; also ");
			add_stride(loop, out);
		}
	} else if (meets_roof) {
		buffer_add_text(out, "limited by ");
		add_roof_name(loop->roof, out);
		buffer_format(out, ", at %.0f%% of it", 100 * loop->roof_share);
		if (loop->roof->is_memory && loop->values[LOOP_STRIDE]) {
			buffer_add_text(out, "; ");
			add_stride(loop, out);
		} else if (!loop->roof->is_memory && gain > 0) {
			buffer_add_text(out, "; ");
			add_vector_advice(loop, gain, out);
		}
	} else if (!is_modelled(loop)) {
		add_unmodelled(loop, out);
	} else if (loop->values[LOOP_STRIDE]) {
		add_stride(loop, out);
		buffer_add_text(out, "; ");
		add_share_of_roof(loop, out);
	} else if (gain > 0 && loop->roof_share < LEAST_LIMIT && wasteful_level(loop) == LEVEL_L1) {
		add_vector_advice(loop, gain, out);
		buffer_add_text(out, "; ");
		add_share_of_roof(loop, out);
	} else {
		add_unexplained(loop, chain, out);
	}
	if (loop->threads > 1)
		buffer_format(out, " (%u threads)", loop->threads);
}

static void add_caveat(uint64_t count, const char *one, const char *many, struct buffer *out)
{
	if (!count)
		return;
	buffer_add_text(out, "; ");
	summary_add_counted(out, count, one, many);
}

char *loop_verdict(const struct roofline *roofline, const struct loop_row *loop)
{
	struct buffer out = { 0 };
	const struct loop_row *judged = loop;
	while (loop_main_part(judged))
		judged = loop_main_part(judged);
	if (recording_number(roofline->profile->rec, FACT_UNEQUAL_PASSES))
		buffer_add_text(&out, "no rate, as the two passes did different work");
	else if (judged->missed_samples > 0 &&
		 (judged->threads || judged->missed_samples >= FEWEST_SAMPLES))
		buffer_add_text(&out, "no rate, as part of its time may have gone unsampled");
	else if (judged->metrics[0] < FEWEST_SAMPLES)
		buffer_add_text(&out, "too few samples to tell its limit");
	else if (judged->roof)
		add_limit(roofline, judged, &out);
	else if (is_limit(chain_share(roofline, judged)))
		add_limiting_chain(judged, chain_share(roofline, judged), &out);
	else if (roofline->roofs.count)
		add_unexplained(judged, chain_share(roofline, judged), &out);
	else
		buffer_add_text(&out, "no roof applies");
	const uint64_t *values = loop->values;
	if (!loop_computes(loop))
		buffer_format(&out, "; %s floating-point work%s", loop->flops ? "hardly any" : "no",
			      values[LOOP_UNSEEN_CALLS] || values[LOOP_UNSEEN_OPERATIONS]
				      ? " was seen"
				      : "");
	add_caveat(values[LOOP_UNSEEN_CALLS], "call went into code that was not counted",
		   "calls went into code that was not counted", &out);
	add_caveat(values[LOOP_UNSEEN_OPERATIONS], "operation of unknown work was not counted",
		   "operations of unknown work were not counted", &out);
	if (values[LOOP_UNREAD_MASKS])
		buffer_add_text(&out,
				"; counts are upper bounds, with every masked lane taken as on");
	return buffer_take_text(&out);
}
