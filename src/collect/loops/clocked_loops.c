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

#ifdef __x86_64__
#include "collect/loops/decoded.h"

#define NOTABLE_SHARE 0.05

// How a function gives the time: as its result, or through one of its arguments.
enum clock_use { NO_CLOCK, RETURNS_TIME, FILLS_IN_FIRST, FILLS_IN_SECOND };
// Sets of registers: rdi, rsi and xmm0; rbx, rbp and r12 to r15; and rax, rdx and xmm0.
enum { ARGUMENTS = 0x100c0, KEPT_BY_CALLS = 0xf028, RESULTS = 0x10005 };
enum { MAX_STEPS = 64, MAX_WRAPPERS = 4, MAX_WRAPPER_COST = 2000 };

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
	uint64_t registers; // by register_index()
	bool flags;
	struct operands memory;
};

static uint64_t key_of(ZydisRegister base, int64_t displacement)
{
	return (uint64_t)displacement << 16 | base;
}

static uint64_t *find_operand(const struct taint *taint, const ZydisDecodedOperand *operand)
{
	array_for_each (key, &taint->memory)
		if (!operand->mem.index &&
		    *key == key_of(operand->mem.base, operand->mem.disp.value))
			return key;
	return NULL;
}

static bool is_tainted(const struct taint *taint, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return taint->registers >> register_index(operand->reg.value) & 1;
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return false;
	if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
		return find_operand(taint, operand);
	return (taint->registers >> register_index(operand->mem.base) |
		taint->registers >> register_index(operand->mem.index)) &
	       1;
}

// Goes back from the call to where the pointer in this register was made.
static void taint_structure(const struct executed_code *code, uint32_t site, ZydisRegister pointer,
			    struct taint *taint)
{
	const struct executed *items = code->instructions.items;
	struct decoded decoded;
	const ZydisDecodedOperand *source = &decoded.operands[1];
	for (uint32_t id = site - 1; id && items[id].function == items[site].function; id--) {
		if (!executed_decode(&items[id], &decoded) ||
		    (decoded.instruction.mnemonic != ZYDIS_MNEMONIC_MOV &&
		     decoded.instruction.mnemonic != ZYDIS_MNEMONIC_LEA) ||
		    decoded.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    decoded.operands[0].reg.value != pointer)
			continue;
		bool is_copy = source->type == ZYDIS_OPERAND_TYPE_REGISTER;
		if (!is_copy && decoded.instruction.mnemonic != ZYDIS_MNEMONIC_LEA)
			return;
		pointer = is_copy ? source->reg.value : source->mem.base;
		int64_t start = is_copy ? 0 : source->mem.disp.value;
		array_push(&taint->memory, key_of(pointer, start));
		array_push(&taint->memory, key_of(pointer, start + 8));
		if (!is_copy || pointer == ZYDIS_REGISTER_RSP)
			return;
	}
}

static void follow(struct taint *taint, const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	const ZydisDecodedOperand *end = operands + decoded->instruction.operand_count_visible;
	bool is_time = false;
	for (const ZydisDecodedOperand *operand = operands; operand < end; operand++)
		is_time |= operand->actions != ZYDIS_OPERAND_ACTION_WRITE &&
			   is_tainted(taint, operand);
	is_time &= !strstr(ZydisMnemonicGetString(decoded->instruction.mnemonic), "xor");
	if (decoded->instruction.cpu_flags && decoded->instruction.cpu_flags->tested)
		is_time |= taint->flags;
	if (decoded->instruction.cpu_flags && decoded->instruction.cpu_flags->modified)
		taint->flags = is_time;
	if (end == operands || !(operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return;
	if (operands->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		uint64_t *known = find_operand(taint, operands);
		if (known)
			*known = taint->memory.items[--taint->memory.count];
		// What lies on the stack stays where it is. Other bases move on.
		ZydisRegister base = operands->mem.base;
		if (is_time && !operands->mem.index &&
		    (base == ZYDIS_REGISTER_RSP || base == ZYDIS_REGISTER_RBP))
			array_push(&taint->memory, key_of(base, operands->mem.disp.value));
	} else if (register_index(operands->reg.value) != NO_REGISTER) {
		int index = register_index(operands->reg.value);
		taint->registers = (taint->registers & ~(UINT64_C(1) << index)) | (uint64_t)is_time
											  << index;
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
	struct decoded decoded;
	for (int step = 0; step < MAX_STEPS && id && executed_decode(&items[id], &decoded);
	     step++) {
		const struct executed *at = &items[id];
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
			if (at->work.flow == FLOW_BRANCH && taint->flags && leaves)
				return true;
		} else if (at->work.flow == FLOW_CALL) {
			// A helper such as difftime() passes the time on.
			bool gets_time = taint->registers & ARGUMENTS;
			taint->registers &= KEPT_BY_CALLS;
			taint->registers |= gets_time ? RESULTS : 0;
			taint->flags = false;
		} else if (at->work.flow == FLOW_NEXT) {
			follow(taint, &decoded);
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

static bool ends_by_clock(const struct executed_code *code, const struct counted_loops *counted,
			  uint32_t site, enum clock_use use)
{
	const struct executed *at = &code->instructions.items[site];
	if (!at->loop || !use)
		return false;
	struct taint taint = { use == RETURNS_TIME ? RESULTS : 0 };
	if (use != RETURNS_TIME)
		taint_structure(code, site,
				use == FILLS_IN_FIRST ? ZYDIS_REGISTER_RDI : ZYDIS_REGISTER_RSI,
				&taint);
	bool decides = decides_exit(code, counted,
				    executed_code_find(code, site, at->address + at->work.size),
				    at->loop, &taint);
	free(taint.memory.items);
	return decides && share_of(code, counted, at->loop) >= NOTABLE_SHARE;
}

static bool reads_time_stamp(const struct executed *at)
{
	return at->work.size <= 3 &&
	       (memcmp(at->bytes, "\x0f\x31", 2) == 0 || memcmp(at->bytes, "\x0f\x01\xf9", 3) == 0);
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
		if (reads_time_stamp(&items[id]) && ends_by_clock(code, counted, id, RETURNS_TIME))
			found = id;
	const struct recording *rec = code->rec;
	return found ? string_copy(recording_text(rec,
						  rec->functions.items[items[found].function].name))
		     : NULL;
}
#else
char *clocked_loops_find(const struct executed_code *code, const struct counted_loops *counted)
{
	(void)code;
	(void)counted;
	return NULL;
}
#endif
