#include "analysis/roofline/roofline.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

// Roofs have measurement error too, so a loop that is limited by a roof may seem to exceed it by up
// to this factor.
#define ROOF_SLACK 1.1
// With fewer flops for each byte, arithmetic is too little of a loop for the vector width to
// matter.
#define LEAST_INTENSITY_FOR_ADVICE 0.01

enum { FEWEST_SAMPLES = 20 };

static void read_roof(const char *fact, struct roofline *out)
{
	enum { KIND, NAME, BITS, THREADS, CAPACITY, RATE, FIELD_COUNT };
	AUTO_FREE char *copy = string_copy(fact);
	char *fields[FIELD_COUNT];
	char *rest = copy;
	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (!(fields[i] = strsep(&rest, " ")))
			return;
	struct ceiling roof = { .is_memory = text_equal(fields[KIND], "bandwidth"),
				.is_single = text_equal(fields[KIND], "single"),
				.vector_bits = strtoul(fields[BITS], NULL, 10),
				.threads = strtoul(fields[THREADS], NULL, 10),
				.capacity = strtoull(fields[CAPACITY], NULL, 10),
				.rate = (double)strtoull(fields[RATE], NULL, 10) / 1e9 };
	snprintf(roof.name, sizeof(roof.name), "%s", fields[NAME]);
	if (roof.rate > 0 && roof.threads)
		array_push(&out->roofs, roof);
}

struct loading {
	struct roofline *out;
	size_t column_count;
	struct intern_table identities; // the id of each is its row plus one
};

// Loops with one function, file and line are one row.
static struct loop_row *row_at(struct loading *loading, uint32_t id)
{
	const struct recording *rec = loading->out->profile->rec;
	const struct location *location = &rec->locations.items[id];
	const struct frame *frame =
		&rec->frames.items[id < rec->location_frames.count ? rec->location_frames.items[id]
								   : 0];
	text_id name = rec->functions.items[frame->function].name;
	uint64_t identity[] = { name, location->module, frame->file, frame->line,
				frame->line ? 0 : location->address };
	uint32_t row = intern_bytes(&loading->identities, identity, sizeof(identity)) - 1;
	if (row == loading->out->loops.count)
		array_push(
			&loading->out->loops,
			(struct loop_row){
				recording_text(rec, name),
				location->module ? recording_module_name(rec, location->module)
						 : "",
				recording_text(rec, frame->file), frame->line,
				location->module ? location->address : 0,
				recording_text(rec, rec->modules.items[location->module].path) });
	return &loading->out->loops.items[row];
}

static void add_totals(void *context, const struct event_batch *batch)
{
	struct loading *loading = context;
	for (size_t i = 0; i < batch->count; i++) {
		struct loop_row *row = row_at(loading, batch->columns[LOOP_LOCATION][i]);
		row->values[LOOP_ENTRIES] += batch->columns[LOOP_ENTRY_COUNT][i];
		row->values[LOOP_TRIPS] += batch->columns[LOOP_TRIP_COUNT][i];
		for (size_t column = LOOP_FIRST_METRIC; column < loading->column_count; column++)
			row->metrics[column - LOOP_FIRST_METRIC] += batch->columns[column][i];
	}
}

static void add_work(void *context, const struct event_batch *batch)
{
	struct loading *loading = context;
	for (size_t i = 0; i < batch->count; i++) {
		const char *name =
			recording_text(loading->out->profile->rec, batch->columns[WORK_NAME][i]);
		struct loop_row *row = row_at(loading, batch->columns[WORK_LOCATION][i]);
		for (size_t kind = 0; kind < LOOP_VALUE_KINDS; kind++)
			if (text_equal(name, loop_value_names[kind]))
				row->values[kind] += batch->columns[WORK_VALUE][i];
	}
}

double ceiling_rate(const struct roofline *roofline, const struct ceiling *roof, uint32_t threads)
{
	double rate = roof->rate * threads;
	array_for_each (all, &roofline->roofs)
		if (threads > 1 && all->threads > 1 && all->is_memory == roof->is_memory &&
		    all->is_single == roof->is_single && text_equal(all->name, roof->name))
			rate = threads >= all->threads ? all->rate : MIN(rate, all->rate);
	// A busy machine can make all threads seem slower than one.
	return MAX(rate, roof->rate);
}

// The peaks for one thread in the loop's precision: that of its own vectors, and the highest.
static void find_peaks(const struct roofline *roofline, const struct loop_row *loop,
		       const struct ceiling **own, const struct ceiling **best)
{
	double vector_flops = loop->vector_share * (double)loop->flops;
	double bits = loop->vector_share < 0.5 ? 0
		      : loop->values[LOOP_VECTOR_BITS]
			      ? (double)loop->values[LOOP_VECTOR_BITS] / vector_flops
			      : INFINITY;
	*own = *best = NULL;
	array_for_each (roof, &roofline->roofs) {
		if (roof->is_memory || roof->threads > 1 || roof->is_single != loop->is_single)
			continue;
		if (!*own || (*own)->vector_bits < bits * 0.9)
			*own = roof;
		if (!*best || roof->rate > (*best)->rate)
			*best = roof;
	}
}

// The nearest roof that can hold the loop back: arithmetic of its own width or wider, or a level
// of memory unless the whole program fits into a nearer one.
static void find_roof(const struct roofline *roofline, struct loop_row *loop)
{
	const struct ceiling *own;
	const struct ceiling *best;
	find_peaks(roofline, loop, &own, &best);
	uint64_t peak_memory = recording_number(roofline->profile->rec, FACT_PEAK_MEMORY);
	bool fits_nearer = false;
	array_for_each (roof, &roofline->roofs) {
		bool applies = roof->is_memory
				       ? !fits_nearer
				       : own && roof >= own && roof->is_single == own->is_single;
		if (!applies || roof->threads > 1)
			continue;
		fits_nearer |= peak_memory && peak_memory <= roof->capacity / 2;
		double share = (roof->is_memory ? loop->gbytes : loop->gflops) /
			       ceiling_rate(roofline, roof, loop->threads);
		bool is_nearer =
			loop->roof_share > ROOF_SLACK
				? share < loop->roof_share
				: share > loop->roof_share && (share <= ROOF_SLACK || !loop->roof);
		if (share > 0 && is_nearer) {
			loop->roof = roof;
			loop->roof_share = share;
		}
	}
}

static void derive(const struct roofline *roofline, struct loop_row *loop)
{
	const uint64_t *values = loop->values;
	uint64_t singles = values[LOOP_SCALAR_SINGLE] + values[LOOP_VECTOR_SINGLE];
	loop->flops = singles + values[LOOP_SCALAR_DOUBLE] + values[LOOP_VECTOR_DOUBLE];
	loop->bytes = values[LOOP_BYTES_LOADED] + values[LOOP_BYTES_STORED];
	loop->is_single = singles > loop->flops / 2;
	if (loop->flops)
		loop->vector_share =
			(double)(values[LOOP_VECTOR_SINGLE] + values[LOOP_VECTOR_DOUBLE]) /
			(double)loop->flops;
	if (!values[LOOP_ELAPSED_NS] || !loop->metrics[0])
		return;
	double ns = (double)values[LOOP_ELAPSED_NS];
	loop->seconds = ns / 1e9;
	loop->error = 1 / sqrt((double)loop->metrics[0]);
	loop->threads = (uint32_t)fmin(fmax(1, round((double)values[LOOP_CPU_NS] / ns)), 1e6);
	loop->gflops = (double)loop->flops / ns;
	loop->gbytes = (double)loop->bytes / ns;
	find_roof(roofline, loop);
}

static int by_weight(const void *left, const void *right)
{
	const struct loop_row *a = left;
	const struct loop_row *b = right;
	return COMPARE(b->seconds, a->seconds) ?: COMPARE(b->flops, a->flops) ?: COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name) ?: COMPARE(a->line, b->line);
}

struct error *roofline_load(const struct profile *profile, struct roofline *out)
{
	*out = (struct roofline){ profile };
	size_t position = 0;
	for (const char *fact; (fact = recording_next_fact(profile->rec, FACT_ROOF, &position));)
		read_roof(fact, out);
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	struct loading loading = { out, stream_columns(profile->rec, STREAM_LOOPS, columns) };
	struct error *err =
		recording_file_scan(profile->file, STREAM_LOOPS, add_totals, &loading)
			?: recording_file_scan(profile->file, STREAM_WORK, add_work, &loading);
	intern_release(&loading.identities);
	array_for_each (loop, &out->loops)
		derive(out, loop);
	array_sort(&out->loops, by_weight);
	return err;
}

void roofline_release(struct roofline *roofline)
{
	free(roofline->loops.items);
	free(roofline->roofs.items);
}

// "L2 bandwidth" or "AVX2 double arithmetic"
static void ceiling_add_name(const struct ceiling *roof, struct buffer *out)
{
	buffer_format(out, "%s %s", roof->name,
		      roof->is_memory	? "bandwidth"
		      : roof->is_single ? "single arithmetic"
					: "double arithmetic");
}

bool loop_reaches(const struct roofline *roofline, const struct loop_row *loop, double percent)
{
	if (100 * (double)loop->metrics[0] >=
		    percent * (double)roofline->profile->unfiltered_total &&
	    (loop->metrics[0] || percent <= 0))
		return true;
	if (!loop_computes(loop))
		return false;
	double flops = 0;
	for (size_t i = 0; i < roofline->loops.count; i++)
		flops += (double)roofline->loops.items[i].flops;
	return 100 * (double)loop->flops >= percent * flops;
}

void loop_add_place(const struct loop_row *loop, struct buffer *out)
{
	if (loop->line)
		buffer_format(out, "%s:%u", path_base_name(loop->file), loop->line);
	else if (*loop->module)
		buffer_format(out, "%s+0x%" PRIx64, loop->module, loop->address);
}

void add_figure(struct buffer *out, double value)
{
	if (value > 0 && value < 0.001) {
		buffer_add_text(out, "<0.001");
		return;
	}
	int decimals = value > 0 ? 2 - (int)floor(log10(value * 1.0005)) : 0;
	buffer_format(out, "%.*f", MAX(0, decimals), value);
}

static void add_limit(const struct loop_row *loop, struct buffer *out)
{
	bool is_limit = loop->roof_share >= 0.7 && loop->roof_share <= ROOF_SLACK;
	if (is_limit)
		buffer_add_text(out, "limited by ");
	else if (loop->roof_share < 0.01)
		buffer_add_text(out, "under 1% of ");
	else
		buffer_format(out, "at %.0f%% of ", 100 * loop->roof_share);
	ceiling_add_name(loop->roof, out);
	if (is_limit)
		buffer_format(out, ", at %.0f%% of it%s", 100 * loop->roof_share,
			      loop->roof->is_memory ? ", if that is where its data lie" : "");
	else
		buffer_add_text(out, loop->roof_share < 1 ? ", the nearest roof above it"
							  : ", and so above every roof");
	if (loop->threads > 1)
		buffer_format(out, " (%u threads)", loop->threads);
}

static void add_width(const struct roofline *roofline, const struct loop_row *loop,
		      struct buffer *out)
{
	const struct ceiling *own;
	const struct ceiling *best;
	find_peaks(roofline, loop, &own, &best);
	if (!loop_computes(loop)) {
		bool saw_all =
			!loop->values[LOOP_UNSEEN_CALLS] && !loop->values[LOOP_UNSEEN_OPERATIONS];
		buffer_format(out, "; %s floating-point work%s", loop->flops ? "hardly any" : "no",
			      saw_all ? "" : " was seen");
	} else if (own && best && best->rate >= 1.5 * own->rate &&
		   (!loop->bytes || loop_intensity(loop) >= LEAST_INTENSITY_FOR_ADVICE)) {
		if (own->vector_bits)
			buffer_format(out, "; %u-bit vectors", own->vector_bits);
		else
			buffer_add_text(out,
					loop->vector_share < 0.05 ? "; scalar" : "; mostly scalar");
		buffer_format(out, "; this CPU's vectors allow %.0fx", best->rate / own->rate);
	}
}

static void add_caveat(uint64_t count, const char *what, struct buffer *out)
{
	if (!count)
		return;
	buffer_format(out, "; %s: ", what);
	text_add_count(out, count);
}

char *loop_verdict(const struct roofline *roofline, const struct loop_row *loop)
{
	struct buffer out = { 0 };
	if (loop->metrics[0] < FEWEST_SAMPLES)
		buffer_add_text(&out, "too few samples to tell its limit");
	else if (loop->roof)
		add_limit(loop, &out);
	else
		buffer_add_text(&out, "no roof applies");
	add_width(roofline, loop, &out);
	add_caveat(loop->values[LOOP_UNSEEN_CALLS], "calls whose work is unseen", &out);
	add_caveat(loop->values[LOOP_UNSEEN_OPERATIONS], "unseen operations", &out);
	if (loop->values[LOOP_UNREAD_MASKS])
		buffer_add_text(&out,
				"; counts are upper bounds, with every masked lane taken as on");
	return buffer_take_text(&out);
}
