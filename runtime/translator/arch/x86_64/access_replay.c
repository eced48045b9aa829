// Writes and runs the code that replays records. It lies outside the cache, so to a signal it is
// part of the dispatcher. Each piece jumps to that of the next record, and gives up by returning.
//
//	rsi	the record		r9	the weight		r15	WIRE_DR
//	rdi	the state		r10	`pieces`		r12	WIRE_DW
//	r8	the counts		r11	the time		r13	WIRE_BC
//	rax, rcx and rdx are free	rbx	the history		r14	WIRE_BCM
#include "translator/engine/access_replay.h"

#include <sys/mman.h>

#include "translator/arch/x86_64/emit.h"

#define IN_STATE(field) offsetof(struct replay_state, field)
_Static_assert(IN_STATE(hints) <= INT8_MAX, "the fields up to there have short displacements");

enum { AREA_SIZE = 128 << 20, MAX_PIECE_SIZE = 96 * (MAX_LINE_TESTS + 2), OP_RETURN = 0xc3 };

static uint8_t *area; // it starts with a return
static struct code code;
static const uint8_t **pieces; // by segment
static const uint8_t *call_routines[2];
static const uint8_t *giving_up; // the return before the piece at hand

static enum reg register_of(enum wire_event event)
{
	return event == WIRE_DR	   ? R15
	       : event == WIRE_DW  ? R12
	       : event == WIRE_BC  ? R13
	       : event == WIRE_BCM ? R14
				   : RAX;
}

//	add rdx, r8
//	mov rax, [rdi + event]		; for each event, unless it is in a register
//	add [rdx + event], rax		; or sub
//	ret
static const uint8_t *emit_call_routine(uint8_t opcode)
{
	const uint8_t *start = code.at;
	EMIT(&code, 0x4c, OP_ADD_TO, 0xc2);
	for (enum wire_event event = 0; event < WIRE_EVENT_COUNT; event++) {
		enum reg reg = register_of(event);
		if (reg == RAX) {
			EMIT(&code, 0x48, OP_LOAD, 0x87);
			emit32(&code, IN_STATE(events) + event * sizeof(uint64_t));
		}
		EMIT(&code, 0x48 | reg >> 3 << 2, opcode, 0x42 | (reg & 7) << 3,
		     offsetof(struct wire_call_events, events) + event * sizeof(uint64_t));
	}
	EMIT(&code, OP_RETURN);
	return start;
}

void arch_start_replay(void)
{
	pieces = own_memory(WIRE_MAX_SEGMENTS * sizeof(*pieces));
	code.at = area = own_memory(AREA_SIZE);
	if (failed(system_call(SYS_mprotect, area, AREA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC)))
		refuse("the system forbids memory that is both written and run");
	system_call(SYS_madvise, area, AREA_SIZE, MADV_HUGEPAGE);
	EMIT(&code, OP_RETURN);
	call_routines[false] = emit_call_routine(OP_SUBTRACT_FROM);
	call_routines[true] = emit_call_routine(OP_ADD_TO);
}

static void emit_distance(const uint8_t *destination)
{
	emit32(&code, destination - (code.at + sizeof(uint32_t)));
}

static void emit_give_up(enum condition condition)
{
	ptrdiff_t distance = giving_up - (code.at + 2);
	if (distance >= INT8_MIN) {
		EMIT(&code, OP_SHORT_CONDITIONAL | condition, distance);
		return;
	}
	EMIT(&code, 0x0f, 0x80 | condition);
	emit_distance(giving_up);
}

//	add reg, number		; through rax, if it is wide
static void emit_add(enum reg reg, int64_t number)
{
	if (!fits_32_bits(number)) {
		emit_set_register(&code, RAX, number);
		EMIT(&code, 0x48 | reg >> 3, OP_ADD_TO, 0xc0 | (reg & 7));
	} else if (number != (int8_t)number) {
		EMIT(&code, 0x48 | reg >> 3, OP_WITH_LARGE, 0xc0 | (reg & 7));
		emit32(&code, number);
	} else if (number) {
		EMIT(&code, 0x48 | reg >> 3, OP_WITH_SMALL, 0xc0 | (reg & 7), number);
	}
}

//	mov eax, [rdi + its hint]
//	cmp qword [rdi + rax], line	; through rdx, if it is wide
static void emit_find_fixed_line(int64_t line)
{
	EMIT(&code, OP_LOAD, 0x87);
	emit32(&code, IN_STATE(hints) + (uint16_t)line * sizeof(uint32_t));
	if (fits_32_bits(line)) {
		EMIT(&code, 0x48, OP_WITH_LARGE, 0x3c, 0x07);
		emit32(&code, line);
	} else {
		emit_set_register(&code, RDX, line);
		EMIT(&code, 0x48, OP_COMPARE, 0x14, 0x07);
	}
}

//	mov rdx, [rsi + word]		; plus or only [rdi + thread_pointer]
//	add rdx, displacement + span
//	lea eax, [rdx - span]		; rdx does for both if there is no span
//	shr eax, shift
//	shr rdx, shift
//	movzx eax, ax
//	mov eax, [rdi + rax * 4 + hints]
//	cmp rdx, [rdi + rax]
static void emit_find_line(const struct line_test *test)
{
	if (test->word)
		EMIT(&code, 0x48, OP_LOAD, 0x56, test->word * sizeof(uint64_t));
	if (test->adds_thread_pointer)
		EMIT(&code, 0x48, test->word ? OP_ADD : OP_LOAD, 0x57, IN_STATE(thread_pointer));
	emit_add(RDX, (int64_t)((uint64_t)test->displacement + test->span));
	if (test->span > INT8_MAX) {
		EMIT(&code, 0x8d, 0x82);
		emit32(&code, -test->span);
	} else if (test->span) {
		EMIT(&code, 0x8d, 0x42, -test->span);
	}
	if (test->span)
		EMIT(&code, 0xc1, 0xe8, test->shift);
	EMIT(&code, 0x48, 0xc1, 0xea, test->shift, 0x0f, 0xb7, test->span ? 0xc0 : 0xc2);
	EMIT(&code, OP_LOAD, 0x44, 0x87, IN_STATE(hints), 0x48, OP_COMPARE, 0x14, 0x07);
}

//	(find the line)
//	jne giving_up
//	inc r11
//	mov [rdi + rax + used], r11
static void emit_line_test(const struct line_test *test)
{
	if (test->word || test->adds_thread_pointer)
		emit_find_line(test);
	else
		emit_find_fixed_line(test->displacement);
	emit_give_up(IF_NOT_EQUAL);
	if (test->advances_time)
		EMIT(&code, 0x49, OP_INCREMENT, 0xc3);
	EMIT(&code, 0x4c, OP_STORE, 0x5c, 0x07,
	     offsetof(struct cached_line, used) + test->writes * sizeof(uint64_t));
}

//	mov eax, [rsi + size]
//	cmp eax, [rdi + its target's tag]
//	jne giving_up
static void emit_target_test(const struct replay *replay)
{
	EMIT(&code, OP_LOAD, 0x46, replay->word_count * sizeof(uint64_t), OP_COMPARE, 0x87);
	emit32(&code, IN_STATE(target_tags) + replay->predictor * sizeof(uint32_t));
	emit_give_up(IF_NOT_EQUAL);
}

//	mov edx, counts
//	and edx, [rdi + count_mask]
//	cmp qword [r8 + rdx], 0
//	je giving_up
//	add [r8 + rdx], r9
static void emit_run(uint32_t counts)
{
	EMIT(&code, 0xba);
	emit32(&code, counts);
	EMIT(&code, 0x23, 0x57, IN_STATE(count_mask), 0x49, OP_WITH_SMALL, 0x3c, 0x10, 0);
	emit_give_up(IF_EQUAL);
	EMIT(&code, 0x4d, OP_ADD_TO, 0x0c, 0x10);
}

//	xor ecx, ecx
//	cmp byte [rsi], next_byte
//	setne cl
//	movzx eax, byte [rdi + rbx + counters]
//	lea eax, [rcx + rax * 2]
//	movzx eax, word [rdi + rax * 2 + predictions]
//	mov [rdi + rbx + counters], al
//	shr eax, 8
//	add [r8 + rdx + mispredictions], rax
//	add r14, rax
//	inc r13
//	lea ebx, [rcx + rbx * 2]
//	and ebx, 127
static void emit_prediction(const struct replay *replay)
{
	uint32_t counters = IN_STATE(counters) + (replay->predictor << HISTORY_BITS);
	EMIT(&code, 0x31, 0xc9, 0x80, 0x3e, replay->next_byte, 0x0f, 0x95, 0xc1);
	EMIT(&code, 0x0f, 0xb6, 0x84, 0x1f);
	emit32(&code, counters);
	EMIT(&code, 0x8d, 0x04, 0x41, 0x0f, 0xb7, 0x44, 0x47, IN_STATE(predictions));
	EMIT(&code, 0x88, 0x84, 0x1f);
	emit32(&code, counters);
	EMIT(&code, 0xc1, 0xe8, 8);
	EMIT(&code, 0x49, OP_ADD_TO, 0x44, 0x10, offsetof(struct wire_segment, mispredictions));
	EMIT(&code, 0x49, OP_ADD_TO, 0xc6, 0x49, OP_INCREMENT, 0xc5);
	EMIT(&code, 0x8d, 0x1c, 0x59, OP_WITH_SMALL, 0xe3, (1 << HISTORY_BITS) - 1);
}

// Each way out of a conditional branch has its own jump, as the CPU predicts those best that have
// one target.
//	mov eax, [rsi]
//	shr eax, TAG_ID_SHIFT
//	test ecx, ecx		; after a conditional branch
//	jnz +4
//	jmp [r10 + rax * 8]
//	jmp [r10 + rax * 8]
static void emit_next(bool has_two_ways)
{
	EMIT(&code, OP_LOAD, 0x06, 0xc1, 0xe8, TAG_ID_SHIFT);
	if (has_two_ways)
		EMIT(&code, 0x85, 0xc9, OP_SHORT_CONDITIONAL | IF_NOT_EQUAL, 4, 0x41, OP_JUMP, 0x24,
		     0xc2);
	EMIT(&code, 0x41, OP_JUMP, 0x24, 0xc2);
}

void arch_add_replay(uint32_t id, const struct replay *replay)
{
	pieces[id] = area;
	if (!replay || code.at - area > AREA_SIZE - MAX_PIECE_SIZE)
		return;
	giving_up = code.at;
	EMIT(&code, OP_RETURN);
	pieces[id] = code.at;
	for (int i = 0; i < replay->test_count; i++)
		emit_line_test(&replay->tests[i]);
	if (replay->ending == ENDS_IN_INDIRECT)
		emit_target_test(replay);
	emit_run(replay->counts);
	emit_add(register_of(WIRE_DR), replay->reads);
	emit_add(register_of(WIRE_DW), replay->writes);
	emit_add(RSI, replay->word_count * (int64_t)sizeof(uint64_t));
	if (replay->ending == ENDS_IN_CONDITIONAL) {
		emit_prediction(replay);
	} else if (replay->ending == ENDS_IN_INDIRECT) {
		EMIT(&code, 0x48, OP_INCREMENT, 0x87); // inc qword [rdi + WIRE_BI]
		emit32(&code, IN_STATE(events[WIRE_BI]));
	} else if (replay->ending != ENDS_PLAINLY) {
		EMIT(&code, 0xe8); // call
		emit_distance(call_routines[replay->ending == LEAVES_CALL]);
	}
	emit_next(replay->ending == ENDS_IN_CONDITIONAL);
}

const uint64_t *arch_replay(struct replay_state *state, struct wire_simulated *counts,
			    const uint64_t *record)
{
	const uint8_t *piece = pieces[(uint32_t)*record >> TAG_ID_SHIFT];
	register struct wire_simulated *r8 __asm__("r8") = counts;
	register uint64_t r9 __asm__("r9") = state->weight;
	register const uint8_t **r10 __asm__("r10") = pieces;
	register uint64_t r11 __asm__("r11") = state->time;
	register uint64_t r12 __asm__("r12") = state->events[WIRE_DW];
	register uint64_t r13 __asm__("r13") = state->events[WIRE_BC];
	register uint64_t r14 __asm__("r14") = state->events[WIRE_BCM];
	register uint64_t r15 __asm__("r15") = state->events[WIRE_DR];
	// The compiler may keep data in the 128 bytes below the stack pointer.
	__asm__ volatile("lea -128(%%rsp), %%rsp\n\t"
			 "call *%%rax\n\t"
			 "lea 128(%%rsp), %%rsp"
			 : "+a"(piece), "+S"(record), "+b"(state->history), "+r"(r11), "+r"(r12),
			   "+r"(r13), "+r"(r14), "+r"(r15)
			 : "D"(state), "r"(r8), "r"(r9), "r"(r10)
			 : "rcx", "rdx", "cc", "memory");
	state->time = r11;
	state->events[WIRE_DW] = r12;
	state->events[WIRE_BC] = r13;
	state->events[WIRE_BCM] = r14;
	state->events[WIRE_DR] = r15;
	return record;
}
