// Writes and runs the code that replays records. It lies outside the cache, so to a signal it is
// part of the dispatcher. Each piece jumps to that of the next record, and piece 0 returns.
//
//	rsi	the record		r9	the weight		r15	WIRE_DR
//	rdi	the state		r10	`area`			r12	WIRE_DW
//	r8	its `pieces`		r11	the time		r13	WIRE_BC
//	rax, rcx and rdx are free	rbx	the history		r14	WIRE_BCM
#include "translator/engine/access_replay.h"

#include <sys/mman.h>

#include "translator/arch/x86_64/emit.h"

#define IN_STATE(field) offsetof(struct replay_state, field)
_Static_assert(IN_STATE(hints) <= INT8_MAX, "the fields up to there have short displacements");

// Pieces fill the first half of the area, and their ways to the handler the second.
enum { HALF_SIZE = 96 << 20, MAX_PIECE_SIZE = 96 * (MAX_LINE_TESTS + 2) };
enum { OP_RETURN = 0xc3, OP_CALL = 0xe8, OP_JUMP_NEAR = 0xe9 };

static uint8_t *area;
static struct code code, rare;
static const uint8_t *call_routines[2], *handler_routine;

static void emit_distance(struct code *from, const uint8_t *destination)
{
	emit32(from, destination - (from->at + sizeof(uint32_t)));
}

static enum reg register_of(enum wire_event event)
{
	return event == WIRE_DR	   ? R15
	       : event == WIRE_DW  ? R12
	       : event == WIRE_BC  ? R13
	       : event == WIRE_BCM ? R14
				   : RAX;
}

//	test r9d, r9d
//	jz 0
//	add rdx, rdi
//	mov rax, [rdi + event]		; for each event, unless it is in a register
//	add [rdx + event], rax		; or sub
//	ret
static const uint8_t *emit_call_routine(uint8_t opcode)
{
	const uint8_t *start = code.at;
	EMIT(&code, 0x45, 0x85, 0xc9, 0x0f, 0x80 | IF_EQUAL);
	emit_distance(&code, area);
	EMIT(&code, 0x48, OP_ADD_TO, 0xfa);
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

// The detail is in rdx.
//	mov [rdi + time], r11
//	(push rsi, rdi, r8, r9 and r10)
//	mov rax, handler
//	call rax
//	(pop them)
//	mov r11, [rdi + time]
//	ret
static const uint8_t *emit_handler_routine(replay_handler *handler)
{
	const uint8_t *start = code.at;
	EMIT(&code, 0x4c, OP_STORE, 0x5f, IN_STATE(time));
	EMIT(&code, 0x56, 0x57, 0x41, 0x50, 0x41, 0x51, 0x41, 0x52);
	emit_set_register(&code, RAX, (uint64_t)handler);
	EMIT(&code, 0xff, 0xd0, 0x41, 0x5a, 0x41, 0x59, 0x41, 0x58, 0x5f, 0x5e);
	EMIT(&code, 0x4c, OP_LOAD, 0x5f, IN_STATE(time), OP_RETURN);
	return start;
}

void arch_start_replay(replay_handler *handler)
{
	code.at = area = own_memory(2UL * HALF_SIZE);
	rare.at = area + HALF_SIZE;
	if (failed(system_call(SYS_mprotect, area, 2UL * HALF_SIZE,
			       PROT_READ | PROT_WRITE | PROT_EXEC)))
		refuse("the system forbids memory that is both written and run");
	system_call(SYS_madvise, area, HUGE_PAGE, MADV_HUGEPAGE);
	EMIT(&code, OP_RETURN);
	call_routines[false] = emit_call_routine(OP_SUBTRACT_FROM);
	call_routines[true] = emit_call_routine(OP_ADD_TO);
	handler_routine = emit_handler_routine(handler);
}

// To the way to the handler that is written next.
static void emit_jump_if_failed(void)
{
	EMIT(&code, 0x0f, 0x80 | IF_NOT_EQUAL);
	emit_distance(&code, rare.at);
}

//	mov rdx, detail
//	call handler_routine
//	jmp what the piece has next
static void emit_way_to_handler(uint64_t detail)
{
	emit_set_register(&rare, RDX, detail);
	EMIT(&rare, OP_CALL);
	emit_distance(&rare, handler_routine);
	EMIT(&rare, OP_JUMP_NEAR);
	emit_distance(&rare, code.at);
}

// The operand [rsi + word], after its opcode.
static void emit_word_operand(enum reg reg, uint8_t word)
{
	uint32_t offset = word * sizeof(uint64_t);
	if (offset <= INT8_MAX) {
		EMIT(&code, 0x40 | reg << 3 | RSI, offset);
		return;
	}
	EMIT(&code, 0x80 | reg << 3 | RSI);
	emit32(&code, offset);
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
	if (test->word) {
		EMIT(&code, 0x48, OP_LOAD);
		emit_word_operand(RDX, test->word);
	}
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
//	jne the handler
//	inc r11
//	mov [rdi + rax + used], r11
static void emit_line_test(const struct line_test *test)
{
	if (test->word || test->adds_thread_pointer)
		emit_find_line(test);
	else
		emit_find_fixed_line(test->displacement);
	emit_jump_if_failed();
	if (test->advances_time)
		EMIT(&code, 0x49, OP_INCREMENT, 0xc3);
	EMIT(&code, 0x4c, OP_STORE, 0x5c, 0x07,
	     offsetof(struct cached_line, used) + test->writes * sizeof(uint64_t));
}

//	mov eax, [rsi + size]
//	cmp eax, [rdi + its target's tag]
//	jne the handler
//	inc qword [rdi + WIRE_BI]
static void emit_target_test(const struct replay *replay)
{
	EMIT(&code, OP_LOAD);
	emit_word_operand(RAX, replay->word_count);
	EMIT(&code, OP_COMPARE, 0x87);
	emit32(&code, IN_STATE(target_tags) + replay->predictor * sizeof(uint32_t));
	emit_jump_if_failed();
	EMIT(&code, 0x48, OP_INCREMENT, 0x87);
	emit32(&code, IN_STATE(events[WIRE_BI]));
	emit_way_to_handler(replay->detail);
}

//	xor ecx, ecx
//	cmp byte [rsi], next_byte
//	setne cl
//	movzx eax, byte [rdi + rbx + counters]
//	lea eax, [rcx + rax * 2]
//	movzx eax, word [rdi + rax * 2 + predictions]
//	mov [rdi + rbx + counters], al
//	shr eax, 8
//	add [rdi + mispredictions], rax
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
	EMIT(&code, 0x48, OP_ADD_TO, 0x87);
	emit32(&code, replay->counts + offsetof(struct wire_segment, mispredictions));
	EMIT(&code, 0x49, OP_ADD_TO, 0xc6, 0x49, OP_INCREMENT, 0xc5);
	EMIT(&code, 0x8d, 0x1c, 0x59, OP_WITH_SMALL, 0xe3, (1 << HISTORY_BITS) - 1);
}

// Each way out of a conditional branch has its own jump, as the CPU predicts those best that have
// one target.
//	mov eax, [rsi]
//	shr eax, TAG_ID_SHIFT
//	mov eax, [r8 + rax * 4]
//	add rax, r10
//	test ecx, ecx		; after a conditional branch
//	jnz +2
//	jmp rax
//	jmp rax
static void emit_next(bool has_two_ways)
{
	EMIT(&code, OP_LOAD, 0x06, 0xc1, 0xe8, TAG_ID_SHIFT);
	EMIT(&code, 0x41, OP_LOAD, 0x04, 0x80, 0x4c, OP_ADD_TO, 0xd0);
	if (has_two_ways)
		EMIT(&code, 0x85, 0xc9, OP_SHORT_CONDITIONAL | IF_NOT_EQUAL, 2, OP_JUMP, 0xe0);
	EMIT(&code, OP_JUMP, 0xe0);
}

//	mov rdx, counts
//	call its routine
static void emit_call(const struct replay *replay)
{
	EMIT(&code, 0x48, OP_STORE_NUMBER, 0xc2);
	emit32(&code, replay->counts);
	EMIT(&code, OP_CALL);
	emit_distance(&code, call_routines[replay->ending == LEAVES_CALL]);
}

//	(the tests)
//	add [rdi + runs], r9
//	add r15, reads
//	add r12, writes
static void emit_accesses(const struct replay *replay)
{
	const struct line_test *end = replay->tests + replay->test_count;
	for (const struct line_test *test = replay->tests; test < end;) {
		uint64_t detail = test->detail;
		do
			emit_line_test(test);
		while (++test < end && !test->detail);
		emit_way_to_handler(detail);
	}
	EMIT(&code, 0x4c, OP_ADD_TO, 0x8f);
	emit32(&code, replay->counts + offsetof(struct wire_segment, runs));
	emit_add(register_of(WIRE_DR), replay->reads);
	emit_add(register_of(WIRE_DW), replay->writes);
}

// The ways to the handler are always the shorter half.
uint32_t arch_add_replay(const struct replay *replay)
{
	uint32_t piece = code.at - area;
	if (piece > HALF_SIZE - MAX_PIECE_SIZE)
		return 0;
	if (replay->ending >= ENTERS_CALL)
		emit_call(replay);
	else
		emit_accesses(replay);
	if (replay->ending == ENDS_IN_INDIRECT)
		emit_target_test(replay);
	emit_add(RSI, replay->word_count * (int64_t)sizeof(uint64_t));
	if (replay->ending == ENDS_IN_CONDITIONAL)
		emit_prediction(replay);
	emit_next(replay->ending == ENDS_IN_CONDITIONAL);
	return piece;
}

const uint64_t *arch_replay(struct replay_state *state, const uint64_t *record)
{
	const uint8_t *piece = area + state->pieces[(uint32_t)*record >> TAG_ID_SHIFT];
	if (piece == area)
		return record;
	register const uint32_t *r8 __asm__("r8") = state->pieces;
	register uint64_t r9 __asm__("r9") = state->weight;
	register const uint8_t *r10 __asm__("r10") = area;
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
