#include "translator/tools/segment_replay.h"

#include "translator/engine/arch.h"
#include "translator/tools/simulator.h"

static struct replay replay;
// By cache: whether the present time has been noted there. Two lines of one set need two times.
static bool has_noted[2];

static uint64_t detail_of(const struct segment *segment, const struct step *first,
			  const struct step *end)
{
	union failure failure = { { (const char *)segment - (const char *)segments[LAST_SEGMENT],
				    first - segment->steps, end - segment->steps } };
	return failure.detail;
}

// One without a detail is for the next line, which is in another set.
static void add_test(struct line_test test, bool is_fetch, uint64_t detail)
{
	test.detail = detail;
	test.advances_time = has_noted[is_fetch] && detail;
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

static void test_fixed_lines(const struct segment *segment, const struct step *step)
{
	uint64_t first = step->displacement >> step->shift;
	uint64_t last = (step->displacement + step->span) >> step->shift;
	struct line_test test = { (int64_t)line_name(first, step->is_fetch),
				  .writes = dirties(step) };
	add_test(test, step->is_fetch, detail_of(segment, step, step + 1));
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
	add_test(test, false, detail_of(segment, first, step));
	test.displacement = (int64_t)(first->displacement + highest);
	if (!is_one_operand)
		add_test(test, false, 0);
	return step;
}

// A taken branch is followed by its target, or by exits from calls. The other way may be followed
// by those only if it leaves the function.
static bool tags_show_outcome(const struct segment *segment, const struct basic_block *decoded)
{
	uint64_t target = arch_branch_target(last_instruction(decoded));
	return is_in_range(decoded, segment->next) &&
	       (target == segment->next || segment_tag(0, target) != segment_tag(0, segment->next));
}

static bool can_be_replayed(const struct segment *segment, const struct basic_block *decoded)
{
	for (int i = 0; i < segment->step_count; i++)
		if (segment->steps[i].kind >= REPEATED_ACCESS || segment->steps[i].bypasses_caches)
			return false;
	return segment->id != LAST_SEGMENT &&
	       (segment->ending != ENDS_IN_CONDITIONAL || tags_show_outcome(segment, decoded));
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

uint32_t segment_add_replay(const struct segment *segment, const struct basic_block *decoded)
{
	if (!can_be_replayed(segment, decoded))
		return 0;
	replay.test_count = 0;
	has_noted[false] = has_noted[true] = true;
	const struct step *end = segment->steps + segment->step_count;
	for (const struct step *step = segment->steps; step < end;) {
		if (has_fixed_address(step))
			test_fixed_lines(segment, step++);
		else
			step = test_neighbours(segment, step);
	}
	replay.counts = counts_of(segment);
	replay.detail = detail_of(segment, end, end);
	replay.reads = segment->reads;
	replay.writes = segment->writes;
	replay.word_count = segment->word_count;
	replay.ending = segment->ending;
	replay.predictor = segment_predictor(segment);
	replay.next_byte = segment_tag(0, segment->next);
	return arch_add_replay(&replay);
}
