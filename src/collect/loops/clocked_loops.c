// Follows what a call of a clock gives through the straight code after it. The loop ends by the
// clock if that decides a branch which the loop was left by.
#include "collect/loops/clocked_loops.h"

#include "base/text.h"

// Without the underscores and the GI_ that glibc's own names start with.
static const char *plain_name(const struct executed_code *code, uint32_t instruction)
{
	const struct recording *rec = code->rec;
	uint32_t function = code->instructions.items[instruction].function;
	const char *symbol = recording_text(rec, rec->functions.items[function].symbol);
	symbol += strspn(symbol, "_");
	symbol += text_starts_with(symbol, "GI_") ? strlen("GI_") : 0;
	return symbol + strspn(symbol, "_");
}

bool clocked_loops_have_timer(const struct executed_code *code)
{
	static const char *const names[] = { "alarm",		"setitimer", "timer_settime",
					     "timerfd_settime", "nanosleep", "clock_nanosleep" };
	array_for_each (call, &code->calls)
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (text_starts_with(plain_name(code, call->callee), names[i]))
				return true;
	return false;
}

#define NOTABLE_SHARE 0.05

// How a function gives the time: as its result, or through one of its arguments.
enum clock_use { NO_CLOCK, RETURNS_TIME, FILLS_IN_FIRST, FILLS_IN_SECOND };
enum { MAX_DISTANCE = 64, MAX_WRAPPERS = 4, MAX_WRAPPER_COST = 2000 };

static enum clock_use use_by_name(const char *symbol)
{
	if (text_starts_with(symbol, "clock_gettime") || text_equal(symbol, "getrusage"))
		return FILLS_IN_SECOND;
	if (text_starts_with(symbol, "gettimeofday"))
		return FILLS_IN_FIRST;
	return text_equal(symbol, "time") || text_equal(symbol, "time_syscall") ? RETURNS_TIME
										: NO_CLOCK;
}

// A function that calls a clock and does little else is one too, like clock() or omp_get_wtime().
static uint8_t *find_clocks(const struct executed_code *code)
{
	const struct recording *rec = code->rec;
	const struct executed *items = code->instructions.items;
	uint8_t *uses = must_zalloc(rec->functions.count, sizeof(*uses));
	AUTO_FREE bool *does_more = must_zalloc(rec->functions.count, sizeof(*does_more));
	array_for_each (call, &code->calls) {
		uint32_t callee = items[call->callee].function;
		uses[callee] = use_by_name(plain_name(code, call->callee));
		does_more[callee] |=
			call->calls > 1 && call->inclusive / call->calls > MAX_WRAPPER_COST;
	}
	for (int depth = 0; depth < MAX_WRAPPERS; depth++)
		array_for_each (call, &code->calls) {
			uint32_t caller = items[call->site].function;
			if (call->site && uses[items[call->callee].function] && !does_more[caller])
				uses[caller] = uses[caller] ?: RETURNS_TIME;
		}
	return uses;
}

// Operands in memory, each by its base register and its displacement.
struct operands {
	uint64_t *items;
	size_t count, capacity;
};

struct taint {
	register_set registers;
	bool flags;
	struct operands memory;
};

static uint64_t key_of(uint8_t base, int64_t displacement)
{
	return (uint64_t)displacement << 8 | base;
}

static uint64_t *find_operand(const struct taint *taint, const struct operand *operand)
{
	array_for_each (key, &taint->memory)
		if (operand->index == NO_REGISTER && *key == key_of(operand->base, operand->number))
			return key;
	return NULL;
}

static bool is_tainted(const struct taint *taint, const struct operand *operand)
{
	if (operand->kind == OPERAND_MEMORY)
		return find_operand(taint, operand);
	return (taint->registers >> operand->base | taint->registers >> operand->index) & 1;
}

// Goes back from the call to where the pointer in this register was made.
static void taint_structure(const struct executed_code *code, uint32_t site, uint8_t pointer,
			    struct taint *taint)
{
	const struct executed *items = code->instructions.items;
	struct data_flow flow;
	const struct operand *operands = flow.steps[0].operands, *source = &operands[1];
	for (uint32_t id = site - 1; id && items[id].function == items[site].function; id--) {
		if (!executed_data_flow(code->isa, &items[id], &flow) || flow.count != 1 ||
		    flow.steps[0].result != RESULT_COPY || operands[0].kind != OPERAND_REGISTER ||
		    operands[0].base != pointer)
			continue;
		bool is_copy = source->kind == OPERAND_REGISTER;
		if (!is_copy && source->kind != OPERAND_ADDRESS)
			return;
		pointer = source->base;
		array_push(&taint->memory, key_of(pointer, source->number));
		array_push(&taint->memory, key_of(pointer, source->number + 8));
		if (!is_copy || pointer == code->isa->stack_pointer)
			return;
	}
}

static bool uses_time(const struct taint *taint, const struct step *step)
{
	bool is_time = false;
	for (const struct operand *operand = step->operands;
	     operand < step->operands + step->operand_count; operand++)
		is_time |= operand->is_read && !operand->is_hidden && is_tainted(taint, operand);
	return (is_time && step->result != RESULT_EXCLUSIVE_OR) ||
	       (step->tests_flags && taint->flags);
}

static void follow(const struct isa *isa, struct taint *taint, const struct step *step)
{
	const struct operand *result = step->operands;
	bool is_time = uses_time(taint, step);
	if (step->sets_flags)
		taint->flags = is_time;
	if (!step->operand_count || !result->is_written || result->is_hidden)
		return;
	if (result->kind == OPERAND_MEMORY) {
		uint64_t *known = find_operand(taint, result);
		if (known)
			*known = taint->memory.items[--taint->memory.count];
		// What lies on the stack stays where it is. Other bases move on.
		if (is_time && result->index == NO_REGISTER &&
		    (result->base == isa->stack_pointer || result->base == isa->frame_pointer))
			array_push(&taint->memory, key_of(result->base, result->number));
	} else if (result->base != NO_REGISTER) {
		taint->registers &= ~REGISTERS_FROM(result->base, 1);
		taint->registers |= is_time ? REGISTERS_FROM(result->base, 1) : 0;
	}
}

static bool is_inside(const struct counted_loops *counted, uint32_t loop, uint32_t outer)
{
	while (loop && loop != outer)
		loop = counted->loops.items[loop - 1].parent;
	return loop;
}

// `id` is the instruction after the one that read the clock.
static bool decides_exit(const struct executed_code *code, const struct counted_loops *counted,
			 uint32_t id, uint32_t loop, struct taint *taint)
{
	const struct executed *items = code->instructions.items;
	const struct isa *isa = code->isa;
	struct data_flow flow;
	for (int distance = 0; distance < MAX_DISTANCE && id; distance++) {
		const struct executed *at = &items[id];
		executed_data_flow(isa, at, &flow);
		uint32_t next = executed_code_find(code, id, at->address + at->work.size);
		if (at->work.flow == FLOW_BRANCH || at->work.flow == FLOW_JUMP) {
			uint32_t target = executed_code_find(code, id, at->work.target);
			uint32_t other = at->work.flow == FLOW_JUMP ? 0 : next;
			if (items[target].runs > items[other].runs ||
			    !is_inside(counted, items[other].loop, loop)) {
				next = target;
			} else {
				other = target;
			}
			bool leaves = (other && !is_inside(counted, items[other].loop, loop)) ||
				      (next && !is_inside(counted, items[next].loop, loop));
			if (at->work.flow == FLOW_BRANCH && leaves && uses_time(taint, flow.steps))
				return true;
		} else if (at->work.flow == FLOW_CALL) {
			// A helper such as difftime() passes the time on.
			bool gets_time = taint->registers & isa->arguments;
			taint->registers &= isa->kept_by_calls;
			taint->registers |= gets_time ? isa->results : 0;
			taint->flags = false;
		} else if (at->work.flow == FLOW_NEXT) {
			for (int i = 0; i < flow.count; i++)
				follow(isa, taint, &flow.steps[i]);
		} else {
			break;
		}
		id = next;
	}
	return false;
}

static double share_of(const struct executed_code *code, const struct counted_loops *counted,
		       uint32_t loop)
{
	const struct executed *items = code->instructions.items;
	double all = 0, inside = 0;
	array_for_each (at, &code->instructions) {
		all += (double)at->runs;
		inside += is_inside(counted, at->loop, loop) ? (double)at->runs : 0;
	}
	array_for_each (call, &code->calls)
		inside += is_inside(counted, items[call->site].loop, loop) ? (double)call->inclusive
									   : 0;
	return inside / all;
}

static register_set registers_written(const struct isa *isa, const struct executed *at)
{
	struct data_flow flow;
	register_set written = 0;
	if (!executed_data_flow(isa, at, &flow))
		return 0;
	for (int i = 0; i < flow.steps[0].operand_count; i++) {
		const struct operand *operand = &flow.steps[0].operands[i];
		if (operand->is_written && operand->base != NO_REGISTER)
			written |= REGISTERS_FROM(operand->base, 1);
	}
	return written;
}

static bool ends_by_clock(const struct executed_code *code, const struct counted_loops *counted,
			  uint32_t site, enum clock_use use)
{
	const struct executed *at = &code->instructions.items[site];
	if (!at->loop || !use)
		return false;
	const struct isa *isa = code->isa;
	struct taint taint = { 0 };
	if (at->work.reads_clock)
		taint.registers = registers_written(isa, at);
	else if (use == RETURNS_TIME)
		taint.registers = isa->results;
	else
		taint_structure(code, site,
				use == FILLS_IN_FIRST ? isa->first_argument : isa->second_argument,
				&taint);
	bool decides = decides_exit(code, counted,
				    executed_code_find(code, site, at->address + at->work.size),
				    at->loop, &taint);
	free(taint.memory.items);
	return decides && share_of(code, counted, at->loop) >= NOTABLE_SHARE;
}

char *clocked_loops_find(const struct executed_code *code, const struct counted_loops *counted)
{
	const struct executed *items = code->instructions.items;
	AUTO_FREE uint8_t *uses = find_clocks(code);
	uint32_t found = 0;
	array_for_each (call, &code->calls)
		if (!found &&
		    ends_by_clock(code, counted, call->site, uses[items[call->callee].function]))
			found = call->site;
	for (uint32_t id = 1; !found && id < code->instructions.count; id++)
		if (items[id].work.reads_clock && ends_by_clock(code, counted, id, RETURNS_TIME))
			found = id;
	const struct recording *rec = code->rec;
	return found ? string_copy(recording_text(rec,
						  rec->functions.items[items[found].function].name))
		     : NULL;
}
