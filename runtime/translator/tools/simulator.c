#include "translator/tools/simulator.h"

static struct wire_site *site_of(struct simulator *simulator, const struct segment *segment,
				 const struct step *step)
{
	return &simulator->counts.sites[(segment->first_site + (step - segment->steps)) &
					simulator->id_mask];
}

// A thread's results must make sense without the process, which may be gone when sear reads them.
static __attribute__((noinline)) void describe_sites(struct simulator *simulator,
						     const struct segment *segment)
{
	uint32_t count = segment->step_count + (segment->branch != 0);
	for (const struct step *step = segment->steps; step < segment->steps + count; step++) {
		struct wire_site *site = site_of(simulator, segment, step);
		bool is_branch = step == segment->steps + segment->step_count;
		site->place = segment->place + (is_branch ? segment->branch_offset : step->offset);
		site->segment = segment->id;
		site->rounds = 1 + blocks[segment->block].earlier_rounds +
			       blocks[segment->block].later_rounds;
		site->is_irregular = !is_branch && step->kind >= REPEATED_ACCESS;
		site->kind = is_branch	      ? segment->branch
			     : step->is_fetch ? WIRE_FETCH
			     : step->writes   ? WIRE_WRITE
					      : WIRE_READ;
	}
	simulator->counts.site_count =
		MAX(simulator->counts.site_count, segment->first_site + count);
}

static inline void access_slowly(struct simulator *simulator, const struct segment *segment,
				 const struct step *step, uint64_t first, uint64_t last,
				 uint64_t time)
{
	struct wire_site *site = site_of(simulator, segment, step);
	if (step->kind == THREAD_ACCESS) {
		simulator->thread_pointer = simulator->thread_pointer ?: arch_thread_pointer();
		first += simulator->thread_pointer - THREAD_BIT;
		last = first + step->span;
		if (!step->bypasses_caches &&
		    cache_hits_at_once(&simulator->caches, first >> step->shift,
				       last >> step->shift, step->writes, time))
			return;
	}
	first = step->is_fetch ? (segment->address + step->offset) | FETCH_BIT : first;
	// An address that is about to fault may have any bits.
	if (!step->is_fetch && (first | last) >= FETCH_BIT)
		return;
	if (step->bypasses_caches)
		site->misses[simulator->caches.lower_count] +=
			(last - first + 1) * simulator->caches.weight;
	else if (simulator->counts_traffic)
		cache_count_traffic(&simulator->caches, first, last, step->writes, time, site);
	else
		cache_count_misses(&simulator->caches, first, last, step->writes, time, site);
}

// It works the address out again, so that the loop over the log need not keep it.
static __attribute__((noinline)) void access_again(struct simulator *simulator,
						   const uint64_t *record, const struct step *step,
						   uint64_t time)
{
	uint64_t first = record[step->word] + step->displacement;
	access_slowly(simulator, segment_of(*record), step, first, first + step->span, time);
}

static void take_access(struct simulator *simulator, const struct segment *segment,
			const struct step *step, uint64_t first, uint64_t span)
{
	uint64_t last = first + MIN(span, (1UL << step->shift) - 1);
	simulator->time += 2;
	if (step->bypasses_caches ||
	    !cache_hits_at_once(&simulator->caches, first >> step->shift, last >> step->shift,
				step->writes, simulator->time))
		access_slowly(simulator, segment, step, first, last, simulator->time);
}

static void access_lanes(struct simulator *simulator, const struct segment *segment,
			 const struct step *step, const uint64_t *record)
{
	struct lanes lanes = segment->lanes;
	uint64_t start = record[step->word] + step->displacement;
	uint64_t mask = record[MASK_WORD] & UINT64_MAX >> (64 - lanes.count), packed = 0;
	for (uint64_t rest = lanes.are_packed ? mask : 0; rest; rest &= rest - 1)
		packed = packed * 2 + 1;
	mask = packed ?: mask;
	for (; mask; mask = lanes.are_one_access ? 0 : mask & (mask - 1)) {
		int64_t lane = __builtin_ctzl(mask), offset = lane * lanes.size;
		int64_t last = lanes.are_one_access ? 63 - __builtin_clzl(mask) : lane;
		if (step->kind == GATHERED_ACCESS) {
			const char *index =
				(const char *)(record + FIRST_INDEX_WORD) + lane * lanes.index_size;
			int32_t narrow;
			memcpy(&narrow, index, sizeof(narrow));
			offset = (int64_t)((lanes.index_size == sizeof(narrow)
						    ? (uint64_t)narrow
						    : record[FIRST_INDEX_WORD + lane]) *
					   lanes.scale);
		}
		site_of(simulator, segment, step)->accesses++;
		take_access(simulator, segment, step, start + offset,
			    (last - lane + 1) * lanes.size - 1);
	}
}

static __attribute__((noinline)) void take_any_steps(struct simulator *simulator,
						     const uint64_t *record, int completed)
{
	const struct segment *segment = segment_of(*record);
	uint64_t *repeated_at = simulator->repeated_at;
	for (const struct step *step = segment->steps;
	     step < segment->steps + segment->step_count && step->instruction < completed; step++) {
		uint64_t address = record[step->word] + step->displacement;
		if (step->kind == REPEATED_ACCESS) {
			simulator->repeated = segment;
			*repeated_at++ = address;
		} else if (step->kind > REPEATED_ACCESS) {
			access_lanes(simulator, segment, step, record);
		} else {
			take_access(simulator, segment, step, address, step->span);
		}
	}
}

// Two-bit counters, chosen by the latest outcomes and the branch's address; and for an indirect
// branch, its last target. Returns 1 if the prediction was wrong.
static inline size_t mispredicts(struct simulator *simulator, const struct segment *segment,
				 size_t *history, uint64_t target)
{
	static const uint8_t next_counter[] = { 0, 1, 0, 2, 1, 3, 2, 3 };
	if (__builtin_expect(segment->branch == WIRE_INDIRECT, false)) {
		uint64_t *last = &simulator->targets[(segment->address + segment->branch_offset) %
						     TARGET_COUNT];
		uint64_t predicted = *last;
		*last = target;
		return predicted != target;
	}
	size_t is_taken = target != segment->next;
	uint8_t *counter =
		&simulator->counters[(size_t)segment->branch_bits << HISTORY_BITS] + *history;
	size_t before = *counter % 4;
	*counter = next_counter[before * 2 + is_taken];
	*history = (*history * 2 + is_taken) % (1 << HISTORY_BITS);
	return before / 2 ^ is_taken;
}

void simulate_arrival(struct simulator *simulator, uint64_t address)
{
	if (simulator->branch)
		simulator->branch_counts->mispredictions +=
			mispredicts(simulator, simulator->branch, &simulator->history, address);
	simulator->branch = NULL;
}

// Nearly all of a simulation's time is spent here, so it is compiled for each common case. A
// `shift` of 0 stands for that of each step.
static inline __attribute__((always_inline)) void simulate_with(struct simulator *simulator,
								const uint64_t *record,
								const uint64_t *end,
								bool has_branches, unsigned shift)
{
	if (record == end)
		return;
	const struct segment *segment = segment_of(*record);
	simulate_arrival(simulator, segment->address);
	uint64_t time = simulator->time;
	size_t history = simulator->history;
	for (;;) {
		struct wire_segment *counts =
			&simulator->counts.segments[segment->id & simulator->id_mask];
		if (__builtin_expect(!counts->runs, false))
			describe_sites(simulator, segment);
		counts->runs += has_branches && shift ? 1 : simulator->caches.weight;
		const uint64_t *following = next_record(record);
		__builtin_prefetch(segment_of(*following)->steps);
		const struct step *step = segment->steps, *last_step = step + segment->step_count;
		if (__builtin_expect(segment->is_unusual, false)) {
			simulator->time = time;
			take_any_steps(simulator, record, WIRE_MAX_BLOCK_LENGTH);
			time = simulator->time;
			step = last_step;
		}
		for (; step < last_step; step++) {
			uint64_t first = record[step->word] + step->displacement;
			time += 2;
			if (!cache_hits_at_once(&simulator->caches, first >> (shift ?: step->shift),
						(first + step->span) >> (shift ?: step->shift),
						step->writes, time))
				access_again(simulator, record, step, time);
		}
		record = following;
		if (__builtin_expect(record >= end, false)) {
			simulator->branch = segment->branch ? segment : NULL;
			simulator->branch_counts = counts;
			break;
		}
		const struct segment *next = segment_of(*record);
		if (has_branches && segment->branch)
			counts->mispredictions +=
				mispredicts(simulator, segment, &history, next->address);
		segment = next;
	}
	simulator->time = time;
	simulator->history = history;
}

void simulate_records(struct simulator *simulator, const uint64_t *record, const uint64_t *end)
{
	enum { USUAL_SHIFT = 6 };
	const struct first_level *first = simulator->caches.first;
	if (simulator->counts_traffic && first[CACHE_D1].shift == USUAL_SHIFT)
		simulate_with(simulator, record, end, false, USUAL_SHIFT);
	else if (first[CACHE_I1].shift == USUAL_SHIFT && first[CACHE_D1].shift == USUAL_SHIFT)
		simulate_with(simulator, record, end, true, USUAL_SHIFT);
	else
		simulate_with(simulator, record, end, true, 0);
}

void simulate_part(struct simulator *simulator, const uint64_t *record, int completed)
{
	const struct segment *segment = segment_of(*record);
	simulate_arrival(simulator, segment->address);
	describe_sites(simulator, segment);
	// The iterations of a repeated instruction count even if it has not completed.
	bool repeats = segment->step_count &&
		       segment->steps[segment->step_count - 1].kind == REPEATED_ACCESS;
	take_any_steps(simulator, record, completed + repeats);
	for (const struct step *step = segment->steps; step < segment->steps + segment->step_count;
	     step++)
		site_of(simulator, segment, step)->accesses +=
			step->instruction < completed && step->kind < REPEATED_ACCESS;
}

// How many iterations stay in the line that the first is in, or 1.
static uint64_t iterations_in_line(const struct step *step, uint64_t address, bool go_backwards)
{
	uint64_t line_size = 1UL << step->shift, offset = address % line_size,
		 size = step->span + 1;
	if (offset + size > line_size)
		return 1;
	return go_backwards ? offset / size + 1 : (line_size - offset) / size;
}

// Further iterations in the same lines change nothing, unless those two evict each other.
void simulate_iterations(struct simulator *simulator, uint64_t count, bool go_backwards)
{
	const struct segment *segment = simulator->repeated;
	simulator->repeated = NULL;
	if (!segment)
		return;
	const struct step *steps = segment->steps + segment->steps[0].is_fetch;
	ptrdiff_t step_count = segment->steps + segment->step_count - steps;
	uint64_t *addresses = simulator->repeated_at;
	for (int i = 0; i < step_count; i++)
		site_of(simulator, segment, &steps[i])->accesses += count;
	while (count) {
		uint64_t alike = simulator->caches.first[CACHE_D1].ways > 1 ? count : 1;
		for (int i = 0; i < step_count; i++) {
			take_access(simulator, segment, &steps[i], addresses[i], steps[i].span);
			uint64_t in_line =
				iterations_in_line(&steps[i], addresses[i], go_backwards);
			alike = MIN(alike, in_line);
		}
		for (int i = 0; i < step_count; i++)
			addresses[i] += (go_backwards ? -alike : alike) * (steps[i].span + 1);
		count -= alike;
	}
}
