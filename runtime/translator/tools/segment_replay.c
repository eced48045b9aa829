#include "translator/tools/segment_replay.h"

#include "translator/engine/arch.h"
#include "translator/tools/simulator.h"

enum { ROOM_FOR_PIECES = 4 << 20 };
static uint32_t *pieces, used_words = 1;

// Of the record at hand.
static struct replay replay;
static int access_count;
// By cache: whether the present time has been noted there. Two lines of one set need two times.
static bool has_noted[2];
// Lines of code that the piece at hand has left the newest of their sets, or 0.
static uint64_t fetched[64];

void pieces_start(replay_handler *handler)
{
	pieces = own_memory(ROOM_FOR_PIECES * sizeof(*pieces));
	arch_start_replay(handler);
}

// Returns their number.
static uint8_t add_accesses(const struct segment *segment, const struct step *first,
			    const struct step *end)
{
	for (const struct step *step = first; step < end; step++) {
		union failure failure = { { step_kind(step), step->span,
					    segment->first_site + (step - segment->steps) } };
		replay.accesses[access_count++] =
			(struct replayed_access){ (int64_t)step->displacement, step->word,
						  step->kind == THREAD_ACCESS, failure.detail };
	}
	return end - first;
}

// One without accesses is for the next line, which is in another set.
static void add_test(struct line_test test, bool is_fetch, uint8_t accesses)
{
	test.access_count = accesses;
	test.advances_time = has_noted[is_fetch] && accesses;
	if (test.advances_time)
		has_noted[!is_fetch] = false;
	has_noted[is_fetch] = true;
	replay.tests[replay.test_count++] = test;
}

// Only traffic depends on which lines are dirty.
static bool dirties(const struct step *step)
{
	return step->writes && shared->simulation.of_traffic;
}

static bool has_fixed_address(const struct step *step)
{
	return !step->word && step->kind == PLAIN_ACCESS;
}

// Notes a fetch from this line. To fetch the newest line of a set changes nothing. Sets that share
// a place in `fetched` only cost a test.
static bool is_fetched_again(uint64_t line)
{
	uint32_t places = MIN(shared->simulation.caches[CACHE_I1].sets, COUNT_OF(fetched));
	bool is_newest = fetched[line % places] == line_name(line, true);
	fetched[line % places] = line_name(line, true);
	return is_newest;
}

static void test_fixed_lines(const struct segment *segment, const struct step *step)
{
	uint64_t first = step->displacement >> step->shift;
	uint64_t last = (step->displacement + step->span) >> step->shift;
	bool changes_nothing = step->is_fetch;
	for (uint64_t line = first; step->is_fetch && line <= last; line++)
		changes_nothing &= is_fetched_again(line);
	if (changes_nothing)
		return;
	struct line_test test = { (int64_t)line_name(first, step->is_fetch),
				  .writes = dirties(step) };
	add_test(test, step->is_fetch, add_accesses(segment, step, step + 1));
	test.displacement = (int64_t)line_name(last, step->is_fetch);
	if (last != first)
		add_test(test, step->is_fetch, 0);
}

// Operands that follow each other and lie within a line's size, as those of several pushes do,
// touch the lines of their lowest and highest byte and no other. Those are not in one set, so their
// order does not matter. Returns the step after them.
static const struct step *test_neighbours(const struct segment *segment, const struct step *first)
{
	int64_t line_size = 1L << first->shift, lowest = 0, highest = first->span;
	const struct step *step = first + 1;
	for (; step < segment->steps + segment->step_count && !step->is_fetch; step++) {
		int64_t from = (int64_t)(step->displacement - first->displacement);
		if (step->word != first->word || step->kind != first->kind ||
		    dirties(step) != dirties(first) || from < highest - line_size + 1 ||
		    from > lowest + line_size - 1 - step->span)
			break;
		lowest = MIN(lowest, from);
		highest = MAX(highest, from + step->span);
	}
	struct line_test test = { (int64_t)(first->displacement + lowest),
				  first->word,
				  first->span,
				  first->shift,
				  first->kind == THREAD_ACCESS,
				  .writes = dirties(first) };
	// One operand seldom lies across two lines, so one test will do for it.
	bool is_one_operand = highest - lowest == first->span;
	test.span = is_one_operand ? first->span : 0;
	add_test(test, false, add_accesses(segment, first, step));
	test.displacement = (int64_t)(first->displacement + highest);
	if (!is_one_operand)
		add_test(test, false, 0);
	return step;
}

static int32_t counts_of(const struct segment *segment)
{
	size_t offset = segment->ending >= ENTERS_CALL
				? offsetof(struct simulator, counts.calls) +
					  segment->call_id * sizeof(struct wire_call_events)
				: offsetof(struct simulator, counts.segments) +
					  segment->id * sizeof(struct wire_segment);
	return (int32_t)(offset - offsetof(struct simulator, caches.state));
}

static void plan_replay(const struct segment *segment)
{
	replay.test_count = access_count = 0;
	const struct step *end = segment->steps + segment->step_count;
	for (const struct step *step = segment->steps; step < end;) {
		if (has_fixed_address(step))
			test_fixed_lines(segment, step++);
		else
			step = test_neighbours(segment, step);
	}
	replay.counts = counts_of(segment);
	replay.addresses = segment_addresses;
	replay.detail = (union failure){ { FAILED_BRANCH, .number = segment->id } }.detail;
	replay.reads = segment->reads;
	replay.writes = segment->writes;
	replay.word_count = segment->word_count;
	replay.ending = segment->ending;
	replay.predictor = segment_predictor(segment);
	replay.next_byte = segment_tag(0, segment->next);
}

// It ends at the start of another, since less code is worth more than fewer jumps.
static bool ends_before(const struct piece *piece, const struct segment *next)
{
	return !next->can_be_replayed || piece->length == MAX_PIECE_RECORDS || next->piece ||
	       next->id == piece->segments[0];
}

// Returns its index in `pieces`, or 0 if there is no room.
static uint32_t add_piece(const uint64_t *record)
{
	struct piece *piece = (struct piece *)&pieces[used_words];
	if (&piece->segments[MAX_PIECE_RECORDS] > pieces + ROOM_FOR_PIECES)
		return 0;
	has_noted[false] = has_noted[true] = true;
	memset(fetched, 0, sizeof(fetched));
	piece->length = 0;
	do {
		const struct segment *segment = segment_of(record);
		record += segment->word_count;
		replay.starts_piece = !piece->length;
		piece->segments[piece->length++] = segment->id;
		replay.ends_piece = ends_before(piece, segment_of(record));
		replay.next_tag = *record;
		plan_replay(segment);
		uint32_t code = arch_add_replay(&replay);
		if (replay.starts_piece)
			piece->code = code;
		if (!piece->code)
			return 0;
	} while (!replay.ends_piece);
	used_words = &piece->segments[piece->length] - pieces;
	return (uint32_t *)piece - pieces;
}

const struct piece *piece_for(const uint64_t *record)
{
	struct segment *segment = segments[segment_of(record)->id];
	if (!segment->can_be_replayed)
		return NULL;
	translator_lock();
	uint32_t index = segment->piece = segment->piece ?: add_piece(record);
	translator_unlock();
	return index ? (const struct piece *)&pieces[index] : NULL;
}
