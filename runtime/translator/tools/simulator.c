#include "translator/tools/simulator.h"

#include <sys/mman.h>

#include "translator/base/vm_areas.h"
#include "translator/tools/segment_replay.h"

void simulator_init(struct simulator *simulator, const struct simulation *settings)
{
	simulator->counts_traffic = settings->of_traffic;
	cache_model_init(&simulator->caches, settings);
	for (int event = 0; event < WIRE_EVENT_COUNT; event++)
		simulator->counts.events[event] = simulator->caches.state.events[event] = 1;
	simulator_weigh(simulator, 0);
}

void simulator_weigh(struct simulator *simulator, uint32_t weight)
{
	enum { MOST = 3, PREDICTS_TAKEN = 2 };
	struct replay_state *state = &simulator->caches.state;
	state->weight = weight;
	for (int i = 0; i < (int)COUNT_OF(state->predictions); i++) {
		int counter = i / 2, is_taken = i % 2;
		state->predictions[i] = (struct prediction){
			is_taken ? MIN(counter + 1, MOST) : MAX(counter - 1, 0),
			weight && is_taken != (counter >= PREDICTS_TAKEN),
		};
	}
}

// While nothing counts, that is the unused first.
static struct wire_site *site_at(struct simulator *simulator, uint32_t number)
{
	return &simulator->counts.sites[simulator->caches.state.weight ? number : 0];
}

static struct wire_site *site_of(struct simulator *simulator, const struct segment *segment,
				 const struct step *step)
{
	return site_at(simulator, segment->first_site + (step - segment->steps));
}

// A thread's results must make sense without the process, which may be gone when sear reads them.
static __attribute__((noinline)) void describe_sites(struct simulator *simulator,
						     const struct segment *segment)
{
	uint32_t count = segment->step_count + segment_branches(segment);
	for (const struct step *step = segment->steps; step < segment->steps + count; step++) {
		struct wire_site *site =
			&simulator->counts.sites[segment->first_site + (step - segment->steps)];
		bool is_branch = step == segment->steps + segment->step_count;
		site->place = segment->place + (is_branch ? segment->branch_offset : step->offset);
		site->segment = segment->id;
		site->rounds = 1 + blocks[segment->block].earlier_rounds +
			       blocks[segment->block].later_rounds;
		site->is_irregular = !is_branch && step->kind >= REPEATED_ACCESS;
		site->kind = !is_branch				   ? step_kind(step)
			     : segment->ending == ENDS_IN_INDIRECT ? WIRE_INDIRECT
								   : WIRE_CONDITIONAL;
		if (segment->stub_of)
			site->stub_of = segment->stub_of;
	}
	simulator->counts.site_count =
		MAX(simulator->counts.site_count, segment->first_site + count);
}

static inline void access_caches(struct simulator *simulator, uint32_t site,
				 enum wire_site_kind kind, uint64_t first, uint64_t span)
{
	struct cache_model *caches = &simulator->caches;
	bool is_code = kind == WIRE_FETCH, writes = kind == WIRE_WRITE && simulator->counts_traffic;
	uint32_t shift = caches->first[is_code ? CACHE_I1 : CACHE_D1].shift;
	uint64_t last = first + span, time = caches->state.time + 1;
	caches->state.time = time + 1;
	// An address that is about to fault may have any bits.
	if (cache_hits_at_once(caches, line_name(first >> shift, is_code),
			       line_name(last >> shift, is_code), writes, time) ||
	    (first | last) >> 63)
		return;
	if (simulator->counts_traffic)
		cache_count_traffic(caches, first, last, writes, time, site_at(simulator, site));
	else
		cache_count_misses(caches, first, last, kind, time, site_at(simulator, site));
}

static inline void take_access(struct simulator *simulator, const struct segment *segment,
			       const struct step *step, uint64_t first, uint64_t span)
{
	first &= POINTER_MASK;
	if (!step->bypasses_caches)
		access_caches(simulator, segment->first_site + (step - segment->steps),
			      step_kind(step), first, span);
	else if (!((first | (first + span)) >> 63))
		site_of(simulator, segment, step)->misses[simulator->caches.lower_count] +=
			(span + 1) * simulator->caches.state.weight;
}

static uint64_t address_of(const struct simulator *simulator, const struct step *step,
			   const uint64_t *record)
{
	return step->displacement + (record[step->word] & -(uint64_t)(step->word != 0)) +
	       (step->kind == THREAD_ACCESS ? simulator->caches.state.thread_pointer : 0);
}

// For those that the runs of their segment do not stand for.
static void count_accesses(struct simulator *simulator, const struct segment *segment,
			   const struct step *step, uint64_t count)
{
	if (simulator->counts_traffic || step->is_fetch)
		return;
	site_of(simulator, segment, step)->accesses += count;
	simulator->caches.state.events[step->writes ? WIRE_DW : WIRE_DR] += count;
}

static __attribute__((noinline)) void access_lanes(struct simulator *simulator,
						   const struct segment *segment,
						   const struct step *step, const uint64_t *record)
{
	struct lanes lanes = segment->lanes;
	uint64_t start = address_of(simulator, step, record);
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
		count_accesses(simulator, segment, step, 1);
		take_access(simulator, segment, step, start + offset,
			    MIN((last - lane + 1) * lanes.size, 1L << step->shift) - 1);
	}
}

static uint64_t lane_offset(const struct scalable_record *layout, const uint64_t *record,
			    uint64_t lane, uint64_t size)
{
	if (!layout->index_word)
		return lane * (layout->stride_word ? record[layout->stride_word] : size);
	uint64_t first_bit = 8 * lane << layout->index_width;
	uint64_t index = record[layout->index_word + first_bit / 64] >> first_bit % 64 &
			 UINT64_MAX >> (64 - (8 << layout->index_width));
	if (layout->has_narrow_indices)
		index = layout->has_signed_indices ? (uint64_t)(int32_t)index : (uint32_t)index;
	return index << layout->index_shift;
}

// A vector may be many lines long. Lanes that lie side by side are one access for each line.
static __attribute__((noinline)) void access_scalable(struct simulator *simulator,
						      const struct segment *segment,
						      const struct step *step,
						      const uint64_t *record)
{
	const struct scalable_record *layout = &segment->lanes.scalable;
	uint64_t count = record[LANE_COUNT_WORD], line_size = 1UL << step->shift;
	uint64_t size = layout->size_word ? record[layout->size_word] : layout->lane_size;
	uint64_t start = address_of(simulator, step, record), next_line = 0;
	start += layout->counts_vectors ? step->displacement * (count * size - 1) : 0;
	bool is_contiguous = !layout->stride_word && !layout->index_word;
	if (is_contiguous && !layout->mask_word && count) {
		size *= count;
		count = 1;
	}
	for (uint64_t lane = 0; lane < count; lane++) {
		uint64_t bit = lane << layout->mask_shift;
		if (layout->mask_word && !(record[layout->mask_word + bit / 64] >> bit % 64 & 1))
			continue;
		uint64_t first = start + lane_offset(layout, record, lane, size);
		if (!is_contiguous) {
			count_accesses(simulator, segment, step, 1);
			take_access(simulator, segment, step, first, MIN(size, line_size) - 1);
			continue;
		}
		for (next_line = MAX(next_line, first >> step->shift);
		     next_line <= (first + size - 1) >> step->shift; next_line++) {
			count_accesses(simulator, segment, step, 1);
			take_access(simulator, segment, step, next_line << step->shift, 0);
		}
	}
}

// A copy with a wild length faults, and must not be simulated for hours. Like any instruction that
// faults, it counts no access.
static bool is_wild(uint64_t start, uint64_t length)
{
	enum { PLAUSIBLE = 1 << 30 };
	return length > PLAUSIBLE && !program_may_access(start & POINTER_MASK, length, PROT_READ);
}

// The source and the destination take turns, with one access for each line.
static __attribute__((noinline)) void access_bulk(struct simulator *simulator,
						  const struct segment *segment,
						  const struct step *write, const uint64_t *record)
{
	const struct step *first =
		write - (write > segment->steps && write[-1].kind == BULK_ACCESS);
	uint64_t length = record[LENGTH_WORD], line_size = 1UL << write->shift;
	for (const struct step *step = first; step <= write; step++)
		if (is_wild(address_of(simulator, step, record), length))
			return;
	for (uint64_t done = 0; length && done < length + line_size; done += line_size) {
		for (const struct step *step = first; step <= write; step++) {
			uint64_t start = address_of(simulator, step, record);
			if (done >= start % line_size + length)
				continue;
			count_accesses(simulator, segment, step, 1);
			take_access(simulator, segment, step, start + done, 0);
		}
	}
}

static inline void take_steps(struct simulator *simulator, const struct segment *segment,
			      const uint64_t *record, int completed)
{
	uint64_t *repeated_at = simulator->repeated_at;
	for (const struct step *step = segment->steps, *end = step + segment->step_count;
	     step < end && step->instruction < completed; step++) {
		uint64_t address = address_of(simulator, step, record);
		if (step->kind < REPEATED_ACCESS) {
			take_access(simulator, segment, step, address, step->span);
		} else if (step->kind == REPEATED_ACCESS) {
			simulator->repeated = segment;
			*repeated_at++ = address;
		} else if (step->kind == SCALABLE_ACCESS) {
			access_scalable(simulator, segment, step, record);
		} else if (step->kind == BULK_ACCESS) {
			if (step->writes)
				access_bulk(simulator, segment, step, record);
		} else if (step->kind == UNSEEN_ACCESS) {
			report_gap(
				"%s accesses memory with an instruction that the simulation does not know",
				program_path);
		} else {
			access_lanes(simulator, segment, step, record);
		}
	}
}

// Two-bit counters, chosen by the latest outcomes and the branch's address.
static bool mispredicts_conditional(struct replay_state *state, const struct segment *segment,
				    bool is_taken)
{
	uint8_t *counter = &state->counters[segment_predictor(segment)][state->history];
	struct prediction prediction = state->predictions[*counter % 4 * 2 + is_taken];
	*counter = prediction.next_counter;
	state->history = (state->history * 2 + is_taken) % (1 << HISTORY_BITS);
	state->events[WIRE_BC]++;
	state->events[WIRE_BCM] += prediction.is_wrong;
	return prediction.is_wrong;
}

// It is predicted to go where it went last.
static bool mispredicts_indirect(struct replay_state *state, const struct segment *segment,
				 uint64_t target)
{
	uint64_t *predicted = &state->targets[segment_predictor(segment)];
	bool is_wrong = *predicted != target;
	*predicted = target;
	state->events[WIRE_BI]++;
	state->events[WIRE_BIM] += is_wrong;
	return is_wrong && state->weight;
}

// A branch has led to the next record that has an address.
static bool mispredicts(struct simulator *simulator, const struct segment *segment,
			const uint64_t *next)
{
	struct replay_state *state = &simulator->caches.state;
	while (segment_of(next)->ending == LEAVES_CALL)
		next++;
	uint64_t target = segment_of(next)->address ?: simulator->arrival;
	return segment->ending == ENDS_IN_INDIRECT
		       ? mispredicts_indirect(state, segment, target)
		       : mispredicts_conditional(state, segment, target != segment->next);
}

static void describe_call(struct simulator *simulator, uint32_t id, uint32_t call)
{
	simulator->counts.calls[id].call = without_flags(call);
	simulator->counts.call_count = MAX(simulator->counts.call_count, id + 1);
}

void simulate_call(struct simulator *simulator, uint32_t id, uint32_t call, bool leaves)
{
	const uint64_t *so_far = simulator->caches.state.events;
	struct wire_call_events *counts = &simulator->counts.calls[id];
	describe_call(simulator, id, call);
	for (int event = 0; simulator->caches.state.weight && event < WIRE_EVENT_COUNT; event++)
		counts->events[event] += (int64_t)(leaves ? so_far[event] : -so_far[event]);
}

// The piece may have noted the time for one of two lines. Doing that again changes nothing.
void simulate_failure(struct replay_state *state, const uint64_t *next, uint64_t address,
		      uint32_t detail)
{
	struct simulator *simulator =
		(struct simulator *)((char *)state - offsetof(struct simulator, caches.state));
	union failure failure = { .detail = detail };
	if (failure.kind == FAILED_BRANCH)
		simulator->counts.segments[failure.number].mispredictions +=
			mispredicts(simulator, segments[failure.number], next);
	else
		access_caches(simulator, failure.number, failure.kind, address, failure.span);
}

// A piece only counts, so all that it may count for is described first.
static __attribute__((noinline)) void adopt_piece(struct simulator *simulator,
						  const uint64_t *record)
{
	const struct piece *piece = piece_for(record);
	if (!piece)
		return;
	for (uint32_t i = 0; i < piece->length; i++) {
		const struct segment *segment = segments[piece->segments[i]];
		if (segment->ending >= ENTERS_CALL)
			describe_call(simulator, segment->call_id, segment->call);
		else if (!simulator->counts.segments[segment->id].runs)
			describe_sites(simulator, segment);
	}
	simulator->caches.state.pieces[segment_of(record)->id] = piece->code;
}

// For a record that no piece takes. Returns the next one.
static const uint64_t *interpret(struct simulator *simulator, const uint64_t *record)
{
	enum { HOT = 64 };
	struct replay_state *state = &simulator->caches.state;
	const struct segment *segment = segment_of(record);
	const uint64_t *next = record + segment->word_count;
	uint8_t *times = &simulator->interpreted[segment->id];
	if (*times < HOT && ++*times == HOT)
		adopt_piece(simulator, record);
	if (segment->ending >= ENTERS_CALL) {
		simulate_call(simulator, segment->call_id, segment->call,
			      segment->ending == LEAVES_CALL);
		return next;
	}
	struct wire_segment *counts = &simulator->counts.segments[segment->id];
	if (!counts->runs)
		describe_sites(simulator, segment);
	counts->runs += state->weight;
	state->events[WIRE_DR] += segment->reads;
	state->events[WIRE_DW] += segment->writes;
	take_steps(simulator, segment, record, WIRE_MAX_BLOCK_LENGTH);
	if (segment_branches(segment))
		counts->mispredictions += mispredicts(simulator, segment, next);
	return next;
}

// With the thread's events, sear ends the calls that are still open.
static void publish_events(struct simulator *simulator)
{
	cache_update_sites(&simulator->caches);
	for (int event = 0; event < WIRE_EVENT_COUNT; event++)
		simulator->counts.events[event] = simulator->caches.state.events[event];
}

// Only a thread that has written a record is sure to be running with its own.
static void find_thread_pointer(struct replay_state *state)
{
	state->thread_pointer = state->thread_pointer ?: arch_thread_pointer();
}

void simulate_records(struct simulator *simulator, const uint64_t *record, uint64_t *end,
		      uint64_t arrival)
{
	struct replay_state *state = &simulator->caches.state;
	if (record == end)
		return;
	find_thread_pointer(state);
	simulator->arrival = arrival;
	uint64_t kept = *end;
	*end = segment_tag(LAST_SEGMENT, arrival);
	while ((record = arch_replay(state, record)) < end)
		record = interpret(simulator, record);
	*end = kept;
	publish_events(simulator);
}

void simulate_part(struct simulator *simulator, const uint64_t *record, int completed)
{
	const struct segment *segment = segment_of(record);
	find_thread_pointer(&simulator->caches.state);
	describe_sites(simulator, segment);
	// The iterations of a repeated instruction count even if it has not completed.
	bool repeats = segment->step_count &&
		       segment->steps[segment->step_count - 1].kind == REPEATED_ACCESS;
	take_steps(simulator, segment, record, completed + repeats);
	for (const struct step *step = segment->steps; step < segment->steps + segment->step_count;
	     step++)
		count_accesses(simulator, segment, step,
			       step->instruction < completed && step->kind < REPEATED_ACCESS);
	publish_events(simulator);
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
		count_accesses(simulator, segment, &steps[i], count);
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
	publish_events(simulator);
}
