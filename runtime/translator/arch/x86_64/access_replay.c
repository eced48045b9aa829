// Writes and runs the code that replays records. It lies outside the cache, so to a signal it is
// part of the dispatcher. Each piece jumps to the next one, and piece 0 returns.
//
//	rsi	a recent record		r9	the weight		r15	WIRE_DR
//	rdi	the state		r10	`area`			r12	WIRE_DW
//	r8	its `pieces`		r11	the time		r13	WIRE_BC
//	rax, rcx and rdx are free	rbx	the history		r14	WIRE_BCM
#include "translator/engine/access_replay.h"

#include <sys/mman.h>

#include "translator/arch/x86_64/emit.h"

#define IN_STATE(field) offsetof(struct replay_state, field)
_Static_assert(IN_STATE(lines) <= INT8_MAX, "the fields up to there have short displacements");

// The area has three parts: for pieces, for their early exits, and for their ways to the handler.
enum { PART_SIZE = 64 << 20, MAX_PIECE_SIZE = MAX_PIECE_RECORDS * 96 * (MAX_LINE_TESTS + 2) };
enum { OP_RETURN = 0xc3, OP_CALL = 0xe8, OP_JUMP_NEAR = 0xe9 };

static uint8_t *area;
static struct code code, exits, rare;
static const uint8_t *call_routines[2], *handler_routine;

// What the piece at hand has yet to add to rsi and to the events in registers.
static struct pending {
	int32_t bytes, reads, writes, branches;
} pending;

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
//	jz 0			; which returns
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

// The address is in rdx, and the detail in ecx.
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
	code.at = area = own_memory(3UL * PART_SIZE);
	exits.at = area + PART_SIZE;
	rare.at = exits.at + PART_SIZE;
	if (failed(system_call(SYS_mprotect, area, 3UL * PART_SIZE,
			       PROT_READ | PROT_WRITE | PROT_EXEC)))
		refuse("the system forbids memory that is both written and run");
	system_call(SYS_madvise, area, HUGE_PAGE, MADV_HUGEPAGE);
	EMIT(&code, OP_RETURN);
	call_routines[false] = emit_call_routine(OP_SUBTRACT_FROM);
	call_routines[true] = emit_call_routine(OP_ADD_TO);
	handler_routine = emit_handler_routine(handler);
}

// To what is written next in another part.
static void emit_branch(enum condition condition, const struct code *part)
{
	EMIT(&code, 0x0f, 0x80 | condition);
	emit_distance(&code, part->at);
}

// To what the piece has next.
static void emit_way_back(void)
{
	EMIT(&rare, OP_JUMP_NEAR);
	emit_distance(&rare, code.at);
}

// The operand [base + offset], after its opcode.
static void emit_operand(struct code *to, uint8_t reg, enum reg base, int32_t offset)
{
	if (offset == (int8_t)offset) {
		EMIT(to, 0x40 | (reg & 7) << 3 | base, offset);
		return;
	}
	EMIT(to, 0x80 | (reg & 7) << 3 | base);
	emit32(to, offset);
}

//	op reg, [rdi + offset]
static void emit_on_state(struct code *to, uint8_t opcode, enum reg reg, int32_t offset)
{
	EMIT(to, 0x48 | reg >> 3 << 2, opcode);
	emit_operand(to, reg, RDI, offset);
}

//	add reg, number		; through rax, if it is wide
static void emit_add(struct code *to, enum reg reg, int64_t number)
{
	if (!fits_32_bits(number)) {
		emit_set_register(to, RAX, number);
		EMIT(to, 0x48 | reg >> 3, OP_ADD_TO, 0xc0 | (reg & 7));
	} else if (number != (int8_t)number) {
		EMIT(to, 0x48 | reg >> 3, OP_WITH_LARGE, 0xc0 | (reg & 7));
		emit32(to, number);
	} else if (number) {
		EMIT(to, 0x48 | reg >> 3, OP_WITH_SMALL, 0xc0 | (reg & 7), number);
	}
}

static void emit_pending_events(struct code *to)
{
	emit_add(to, register_of(WIRE_DR), pending.reads);
	emit_add(to, register_of(WIRE_DW), pending.writes);
	emit_add(to, register_of(WIRE_BC), pending.branches);
}

static void catch_up_with_record(void)
{
	emit_add(&code, RSI, pending.bytes);
	pending.bytes = 0;
}

//	mov rdx, [rsi + word]		; plus or only [rdi + thread_pointer]
//	add rdx, displacement
static void emit_address(struct code *to, struct replayed_access access)
{
	if (!access.word && !access.adds_thread_pointer) {
		emit_set_register(to, RDX, access.displacement);
		return;
	}
	if (access.word) {
		EMIT(to, 0x48, OP_LOAD);
		emit_operand(to, RDX, RSI, pending.bytes + access.word * (int)sizeof(uint64_t));
	}
	if (access.adds_thread_pointer)
		emit_on_state(to, access.word ? OP_ADD : OP_LOAD, RDX, IN_STATE(thread_pointer));
	emit_add(to, RDX, access.displacement);
}

//	mov ecx, detail
//	call handler_routine
static void emit_handler_call(uint32_t detail)
{
	EMIT(&rare, 0xb8 | RCX);
	emit32(&rare, detail);
	EMIT(&rare, OP_CALL);
	emit_distance(&rare, handler_routine);
}

//	movzx eax, word [rdi + its hint]
//	cmp qword [rdi + rax * 8 + lines], line	; through rdx, if it is wide
static void emit_find_fixed_line(int64_t line)
{
	EMIT(&code, 0x0f, 0xb7);
	emit_operand(&code, RAX, RDI, IN_STATE(hints) + (uint16_t)line * sizeof(uint16_t));
	if (fits_32_bits(line)) {
		EMIT(&code, 0x48, OP_WITH_LARGE, 0x7c, 0xc7, IN_STATE(lines));
		emit32(&code, line);
	} else {
		emit_set_register(&code, RDX, line);
		EMIT(&code, 0x48, OP_COMPARE, 0x54, 0xc7, IN_STATE(lines));
	}
}

//	(the address of the last byte)
//	lea eax, [rdx - span]		; rdx does for both if there is no span
//	shr eax, shift
//	shr rdx, shift
//	movzx eax, ax
//	movzx eax, word [rdi + rax * 2 + hints]
//	cmp rdx, [rdi + rax * 8 + lines]
static void emit_find_line(const struct line_test *test)
{
	int64_t last = (int64_t)((uint64_t)test->displacement + test->span);
	emit_address(&code,
		     (struct replayed_access){ last, test->word, test->adds_thread_pointer });
	if (test->span) {
		EMIT(&code, 0x8d);
		emit_operand(&code, RAX, RDX, -test->span);
		EMIT(&code, 0xc1, 0xe8, test->shift);
	}
	EMIT(&code, 0x48, 0xc1, 0xea, test->shift, 0x0f, 0xb7, test->span ? 0xc0 : 0xc2);
	EMIT(&code, 0x0f, 0xb7, 0x84, 0x47);
	emit32(&code, IN_STATE(hints));
	EMIT(&code, 0x48, OP_COMPARE, 0x54, 0xc7, IN_STATE(lines));
}

//	(find the line)
//	jne the handler
//	inc r11
//	mov [rdi + rax * 8 + used], r11
static void emit_line_test(const struct line_test *test)
{
	if (test->word || test->adds_thread_pointer)
		emit_find_line(test);
	else
		emit_find_fixed_line(test->displacement);
	emit_branch(IF_NOT_EQUAL, &rare);
	if (test->advances_time)
		EMIT(&code, 0x49, OP_INCREMENT, 0xc3);
	EMIT(&code, 0x4c, OP_STORE, 0x9c, 0xc7);
	emit32(&code, test->writes ? IN_STATE(used[true]) : IN_STATE(used[false]));
}

//	(the tests)
//	add [rdi + runs], r9
static void emit_accesses(const struct replay *replay)
{
	const struct line_test *end = replay->tests + replay->test_count;
	const struct replayed_access *access = replay->accesses;
	for (const struct line_test *test = replay->tests; test < end;) {
		int count = test->access_count;
		do
			emit_line_test(test);
		while (++test < end && !test->access_count);
		for (; count; count--, access++) {
			emit_address(&rare, *access);
			emit_handler_call(access->detail);
		}
		emit_way_back();
	}
	emit_on_state(&code, OP_ADD_TO, R9, replay->counts + offsetof(struct wire_segment, runs));
	pending.reads += replay->reads;
	pending.writes += replay->writes;
}

//	mov rdx, counts
//	call its routine
static void emit_call(const struct replay *replay)
{
	emit_pending_events(&code);
	pending = (struct pending){ pending.bytes };
	EMIT(&code, 0x48, OP_STORE_NUMBER, 0xc2);
	emit32(&code, replay->counts);
	EMIT(&code, OP_CALL);
	emit_distance(&code, call_routines[replay->ending == LEAVES_CALL]);
}

static int32_t mispredictions_of(const struct replay *replay)
{
	return replay->counts + (int32_t)offsetof(struct wire_segment, mispredictions);
}

//	mov eax, [rsi]
//	shr eax, TAG_ID_SHIFT
static void emit_next_id(struct code *to)
{
	EMIT(to, OP_LOAD, 0x06, 0xc1, 0xe8, TAG_ID_SHIFT);
}

//	(the next id)
//	mov rdx, addresses
//	mov rdx, [rdx + rax * 8]
//	test rdx, rdx
//	jz the handler
//	xor eax, eax
//	cmp rdx, [rdi + its target]
//	setne al
//	mov [rdi + its target], rdx
//	inc qword [rdi + WIRE_BI]
//	add [rdi + WIRE_BIM], rax
//	and eax, r9d
//	add [rdi + mispredictions], rax
static void emit_target_prediction(const struct replay *replay)
{
	int32_t target = IN_STATE(targets) + replay->predictor * sizeof(uint64_t);
	catch_up_with_record();
	emit_next_id(&code);
	emit_set_register(&code, RDX, (uint64_t)replay->addresses);
	EMIT(&code, 0x48, OP_LOAD, 0x14, 0xc2, 0x48, 0x85, 0xd2);
	emit_branch(IF_EQUAL, &rare);
	EMIT(&code, 0x31, 0xc0);
	emit_on_state(&code, OP_COMPARE, RDX, target);
	EMIT(&code, 0x0f, 0x95, 0xc0);
	emit_on_state(&code, OP_STORE, RDX, target);
	emit_on_state(&code, OP_INCREMENT, 0, IN_STATE(events[WIRE_BI]));
	emit_on_state(&code, OP_ADD_TO, RAX, IN_STATE(events[WIRE_BIM]));
	EMIT(&code, 0x44, 0x21, 0xc8);
	emit_on_state(&code, OP_ADD_TO, RAX, mispredictions_of(replay));
	emit_handler_call(replay->detail);
	emit_way_back();
}

// The operands al or eax, and [rdi + rbx + counters], after their opcode.
static void emit_counter(struct code *to, const struct replay *replay)
{
	EMIT(to, 0x84, 0x1f);
	emit32(to, IN_STATE(counters) + (replay->predictor << HISTORY_BITS));
}

//	mov [its counter], al
//	shr eax, 8
//	add [rdi + mispredictions], rax
//	add r14, rax
static void emit_take_prediction(struct code *to, const struct replay *replay)
{
	EMIT(to, 0x88);
	emit_counter(to, replay);
	EMIT(to, 0xc1, 0xe8, 8);
	emit_on_state(to, OP_ADD_TO, RAX, mispredictions_of(replay));
	EMIT(to, 0x49, OP_ADD_TO, 0xc6);
}

// For either outcome.
//	xor ecx, ecx
//	cmp byte [rsi], next_byte
//	setne cl
//	movzx eax, byte [its counter]
//	lea eax, [rcx + rax * 2]
//	movzx eax, word [rdi + rax * 2 + predictions]
//	(take the prediction)
//	lea ebx, [rcx + rbx * 2]
//	and ebx, 127
static void emit_any_prediction(struct code *to, const struct replay *replay)
{
	EMIT(to, 0x31, 0xc9, 0x80, 0x3e, replay->next_byte, 0x0f, 0x95, 0xc1, 0x0f, 0xb6);
	emit_counter(to, replay);
	EMIT(to, 0x8d, 0x04, 0x41, 0x0f, 0xb7, 0x44, 0x47, IN_STATE(predictions));
	emit_take_prediction(to, replay);
	EMIT(to, 0x8d, 0x1c, 0x59, OP_WITH_SMALL, 0xe3, (1 << HISTORY_BITS) - 1);
}

// For the outcome that leads to `next_tag`.
//	movzx eax, byte [its counter]
//	movzx eax, word [rdi + rax * 4 + predictions of the outcome]
//	(take the prediction)
//	lea ebx, [rbx + rbx + 1]	; or add ebx, ebx
//	and ebx, 127
static void emit_expected_prediction(const struct replay *replay)
{
	bool is_taken = (uint8_t)replay->next_tag != replay->next_byte;
	EMIT(&code, 0x0f, 0xb6);
	emit_counter(&code, replay);
	EMIT(&code, 0x0f, 0xb7, 0x44, 0x87,
	     IN_STATE(predictions) + is_taken * sizeof(struct prediction));
	emit_take_prediction(&code, replay);
	if (is_taken)
		EMIT(&code, 0x8d, 0x5c, 0x1b, 1);
	else
		EMIT(&code, OP_ADD_TO, 0xdb);
	EMIT(&code, OP_WITH_SMALL, 0xe3, (1 << HISTORY_BITS) - 1);
}

static void emit_pending(struct code *to)
{
	emit_add(to, RSI, pending.bytes);
	emit_pending_events(to);
}

// Each exit has its own jump, as the CPU predicts those best that have one target.
//	(the next id)
//	mov eax, [r8 + rax * 4]
//	add rax, r10
//	jmp rax
static void emit_next_piece(struct code *to)
{
	emit_next_id(to);
	EMIT(to, 0x41, OP_LOAD, 0x04, 0x80, 0x4c, OP_ADD_TO, 0xd0, OP_JUMP, 0xe0);
}

//	cmp dword [rsi + size], next_tag
//	jne exit
// and among the exits:
//	(what is pending)
//	(the prediction of a conditional branch)
//	(the next piece)
static void emit_guard(const struct replay *replay)
{
	EMIT(&code, OP_WITH_LARGE);
	emit_operand(&code, COMPARE_DIGIT, RSI, pending.bytes);
	emit32(&code, replay->next_tag);
	emit_branch(IF_NOT_EQUAL, &exits);
	emit_pending(&exits);
	if (replay->ending == ENDS_IN_CONDITIONAL)
		emit_any_prediction(&exits, replay);
	emit_next_piece(&exits);
}

static bool has_room(void)
{
	ptrdiff_t most = MAX(code.at - area, exits.at - area - PART_SIZE);
	return MAX(most, rare.at - area - 2L * PART_SIZE) <= PART_SIZE - MAX_PIECE_SIZE;
}

uint32_t arch_add_replay(const struct replay *replay)
{
	uint32_t piece = code.at - area;
	int32_t size = replay->word_count * (int32_t)sizeof(uint64_t);
	if (replay->starts_piece && !has_room())
		return 0;
	if (replay->starts_piece)
		pending = (struct pending){ 0 };
	if (pending.bytes + size > INT8_MAX) // to keep displacements short
		catch_up_with_record();
	if (replay->ending >= ENTERS_CALL)
		emit_call(replay);
	else
		emit_accesses(replay);
	pending.bytes += size;
	pending.branches += replay->ending == ENDS_IN_CONDITIONAL;
	if (replay->ending == ENDS_IN_INDIRECT)
		emit_target_prediction(replay);
	if (!replay->ends_piece || replay->ending == ENDS_IN_CONDITIONAL)
		emit_guard(replay);
	if (replay->ending == ENDS_IN_CONDITIONAL)
		emit_expected_prediction(replay);
	if (replay->ends_piece) {
		emit_pending(&code);
		emit_next_piece(&code);
	}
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
