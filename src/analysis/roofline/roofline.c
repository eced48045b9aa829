#include "analysis/roofline/roofline.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

// Roofs have measurement error too, so a loop that is limited by a roof may seem to exceed it by up
// to this factor.
#define ROOF_SLACK 1.1

enum { MAX_DEPTH = 16 };

const char *const level_names[LEVEL_COUNT] = { "L1", "L2", "L3", "memory" };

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
	uint32_t *outer;		// by location: that of the loop around it, or 0
	ARRAY(struct loop_row) rows;	// a loop comes before its inner loops
	ARRAY(uint32_t) parents;	// by row: its id, or 0
};

static void add_nesting(void *context, const struct event_batch *batch)
{
	struct loading *loading = context;
	for (size_t i = 0; i < batch->count; i++)
		loading->outer[batch->columns[NESTING_LOCATION][i]] =
			batch->columns[NESTING_PARENT][i];
}

// Loops with one function, file and line are one row, if they lie in the same loop.
static uint32_t row_id(struct loading *loading, uint32_t id, int depth)
{
	const struct recording *rec = loading->out->profile->rec;
	const struct location *location = &rec->locations.items[id];
	const struct frame *frame =
		&rec->frames.items[id < rec->location_frames.count ? rec->location_frames.items[id]
								   : 0];
	uint32_t parent = loading->outer[id] && loading->outer[id] != id && depth < MAX_DEPTH
				  ? row_id(loading, loading->outer[id], depth + 1)
				  : 0;
	text_id name = rec->functions.items[frame->function].name;
	uint64_t identity[] = { name,
				location->module,
				frame->file,
				frame->line,
				frame->line ? 0 : location->address,
				parent };
	uint32_t row = intern_bytes(&loading->identities, identity, sizeof(identity));
	if (row <= loading->rows.count)
		return row;
	array_push(&loading->parents, parent);
	array_push(&loading->rows,
		   (struct loop_row){
			   recording_text(rec, name),
			   location->module ? recording_module_name(rec, location->module) : "",
			   recording_text(rec, frame->file), frame->line,
			   location->module ? location->address : 0,
			   recording_text(rec, rec->modules.items[location->module].path) });
	return row;
}

static struct loop_row *row_at(struct loading *loading, uint32_t location)
{
	uint32_t id = row_id(loading, location, 0);
	return &loading->rows.items[id - 1];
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
		uint64_t value = batch->columns[WORK_VALUE][i];
		for (size_t kind = 0; kind < LOOP_VALUE_KINDS; kind++)
			if (text_equal(name, loop_value_names[kind]))
				row->values[kind] = kind < LOOP_STRIDE
							    ? row->values[kind] + value
							    : MAX(row->values[kind], value);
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

void loop_find_peaks(const struct roofline *roofline, const struct loop_row *loop,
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

// Returns the nanoseconds that the traffic of that level takes at its roof.
static double find_level(const struct roofline *roofline, struct loop_row *loop)
{
	double longest_ns = 0;
	loop->traffic[LEVEL_L1] = loop->bytes;
	for (enum level level = LEVEL_L2; level < LEVEL_COUNT; level++)
		loop->traffic[level] = loop->values[LOOP_L2_BYTES + level - LEVEL_L2];
	array_for_each (roof, &roofline->roofs)
		for (enum level level = 0; level < LEVEL_COUNT; level++) {
			double ns = (double)loop->traffic[level] /
				    ceiling_rate(roofline, roof, MAX(loop->threads, 1));
			if (roof->threads == 1 && text_equal(roof->name, level_names[level]) &&
			    ns > longest_ns) {
				longest_ns = ns;
				loop->level = roof;
			}
		}
	return longest_ns;
}

// Its level, or the arithmetic of its own width if that takes longer.
static void find_roof(const struct roofline *roofline, struct loop_row *loop)
{
	const struct ceiling *own, *best;
	loop_find_peaks(roofline, loop, &own, &best);
	double share = own ? loop->gflops / ceiling_rate(roofline, own, loop->threads) : 0;
	// Vectors of mixed widths can pass the roof of their mean width.
	if (share > ROOF_SLACK && best) {
		own = best;
		share = loop->gflops / ceiling_rate(roofline, best, loop->threads);
	}
	loop->roof = share > loop->level_share ? own : loop->level;
	loop->roof_share = fmax(share, loop->level_share);
}

// Without a cache model: the nearest roof that can hold the loop back. That is arithmetic of its
// own width or wider, or a level of memory unless the whole program fits into a nearer one.
static void find_nearest_roof(const struct roofline *roofline, struct loop_row *loop)
{
	const struct ceiling *own;
	const struct ceiling *best;
	loop_find_peaks(roofline, loop, &own, &best);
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

// Samples are lost in stretches, which may all have been in this loop. Other time without samples,
// such as the ends of threads, is scattered over the run. Returns 0 for what matters little, or
// less than chance does.
static double missed_samples(const struct profile *profile, double samples)
{
	const double tolerated_share = 0.1;
	double lost = (double)recording_number(profile->rec, FACT_LOST);
	double unsampled = (double)recording_number(profile->rec, FACT_UNSAMPLED);
	double sampled = fmax((double)profile->unfiltered_total - unsampled, 1);
	double missed = lost + fmax(unsampled - lost, 0) * samples / sampled;
	return missed > fmax(tolerated_share * samples, sqrt(samples)) ? missed : 0;
}

static void derive(const struct roofline *roofline, struct loop_row *loop)
{
	const uint64_t *values = loop->values;
	uint64_t singles = values[LOOP_SCALAR_SINGLE] + values[LOOP_VECTOR_SINGLE];
	loop->flops = singles + values[LOOP_SCALAR_DOUBLE] + values[LOOP_VECTOR_DOUBLE];
	loop->bytes = values[LOOP_BYTES_LOADED] + values[LOOP_BYTES_STORED];
	loop->values[LOOP_IS_MODELLED] &= values[LOOP_UNMODELLED_BYTES] <= loop->bytes / 2;
	loop->is_single = singles > loop->flops / 2;
	if (loop->flops)
		loop->vector_share =
			(double)(values[LOOP_VECTOR_SINGLE] + values[LOOP_VECTOR_DOUBLE]) /
			(double)loop->flops;
	double ns = (double)values[LOOP_ELAPSED_NS], samples = (double)loop->metrics[0];
	loop->missed_samples = missed_samples(roofline->profile, samples);
	if (values[LOOP_ELAPSED_NS] && loop->metrics[0]) {
		loop->seconds = ns / 1e9;
		loop->error = fmax(1 / sqrt(samples), loop->missed_samples / samples);
		loop->threads =
			(uint32_t)fmin(fmax(1, round((double)values[LOOP_CPU_NS] / ns)), 1e6);
	}
	double level_ns = values[LOOP_IS_MODELLED] ? find_level(roofline, loop) : 0;
	// A stride matters if much of what it moves into L1 comes in such steps, and that is more
	// than it asks for. Write-backs do not count for the latter, as a dense stream has those
	// too.
	uint64_t moved = loop->traffic[LEVEL_L2] ?: loop->traffic[LEVEL_MEMORY];
	if (values[LOOP_STRIDED_BYTES] < moved / 4 ||
	    values[LOOP_STRIDED_BYTES] <= loop->bytes + loop->bytes / 8)
		loop->values[LOOP_STRIDE] = 0;
	loop->has_rates = loop->threads && loop->missed_samples == 0 &&
			  !recording_number(roofline->profile->rec, FACT_UNEQUAL_PASSES);
	if (!loop->has_rates)
		return;
	loop->level_share = level_ns / ns;
	loop->gflops = (double)loop->flops / ns;
	loop->gbytes = (double)loop->bytes / ns;
	(values[LOOP_IS_MODELLED] ? find_roof : find_nearest_roof)(roofline, loop);
}

static int by_weight(const void *left, const void *right)
{
	const struct loop_row *a = left;
	const struct loop_row *b = right;
	return COMPARE(b->seconds, a->seconds) ?: COMPARE(b->flops, a->flops) ?: COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name) ?: COMPARE(a->line, b->line) ?: COMPARE(a->address, b->address);
}

static void list_loops(struct roofline *roofline, struct loop_row *loops, size_t count,
		       const struct loop_row *parent)
{
	if (count)
		qsort(loops, count, sizeof(*loops), by_weight);
	for (struct loop_row *loop = loops; count && loop < loops + count; loop++) {
		AUTO_FREE char *number = string_format("%s%s%td", parent ? parent->number : "",
						       parent ? "." : "", loop - loops + 1);
		snprintf(loop->number, sizeof(loop->number), "%s", number);
		loop->depth = parent ? parent->depth + 1 : 0;
		loop->is_main_part = parent && loop_main_part(parent) == loop;
		loop->place = roofline->standing_out;
		roofline->standing_out += loop_stands_out(roofline, loop);
		array_push(&roofline->all, loop);
		list_loops(roofline, loop->inner.items, loop->inner.count, loop);
	}
}

struct error *roofline_load(const struct profile *profile, struct roofline *out)
{
	*out = (struct roofline){ profile };
	size_t position = 0;
	for (const char *fact; (fact = recording_next_fact(profile->rec, FACT_ROOF, &position));)
		read_roof(fact, out);
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	struct loading loading = { out, stream_columns(profile->rec, STREAM_LOOPS, columns) };
	AUTO_FREE uint32_t *outer = loading.outer =
		must_zalloc(profile->rec->locations.count, sizeof(*outer));
	struct error *err = recording_file_scan(profile->file, STREAM_NESTING, add_nesting, &loading) ?:
		recording_file_scan(profile->file, STREAM_LOOPS, add_totals, &loading)
			?: recording_file_scan(profile->file, STREAM_WORK, add_work, &loading);
	intern_release(&loading.identities);
	for (size_t row = loading.rows.count; row--;) {
		derive(out, &loading.rows.items[row]);
		uint32_t parent = loading.parents.items[row];
		if (parent)
			array_push(&loading.rows.items[parent - 1].inner, loading.rows.items[row]);
		else
			array_push(&out->loops, loading.rows.items[row]);
	}
	free(loading.rows.items);
	free(loading.parents.items);
	list_loops(out, out->loops.items, out->loops.count, NULL);
	return err;
}

void roofline_release(struct roofline *roofline)
{
	for (size_t i = roofline->all.count; i--;)
		free(roofline->all.items[i]->inner.items);
	free(roofline->all.items);
	free(roofline->loops.items);
	free(roofline->roofs.items);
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

bool loop_stands_out(const struct roofline *roofline, const struct loop_row *loop)
{
	enum { NOTABLE_PERCENT = 5 };
	return !loop->depth ||
	       (!loop->is_main_part && loop_reaches(roofline, loop, NOTABLE_PERCENT));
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
