#include "translator/counting.h"

#include "translator/links.h"

_Static_assert(WIRE_SEGMENT_EVENTS * sizeof(struct wire_event) == 1 << 16, "the end shows in cx");

enum { PREFETCH_DISTANCE = 512 };

static uint32_t clock_offset(uint32_t index)
{
	return IN_THREAD(wire.clocks) + index * sizeof(uint64_t);
}

static void emit_addition(struct code *code, uint32_t offset, uint8_t amount)
{
	emit_thread_access(code, amount == 1 ? OP_INCREMENT : OP_ADD_SMALL, 0, offset);
	if (amount != 1)
		EMIT(code, amount);
}

static void emit_addition_through(struct code *code, enum reg reg, uint32_t offset, uint8_t amount)
{
	emit_thread_access(code, OP_LOAD, reg, offset);
	EMIT(code, 0x48 | (reg >> 3) * 5, 0x8d, 0x44 | (reg & 7) << 3, 0x20 | (reg & 7),
	     amount); // lea
	emit_thread_access(code, OP_STORE, reg, offset);
}

void emit_counter(struct code *code, uint32_t block, bool may_change_flags, uint8_t free_register)
{
	uint32_t counter = WIRE_COUNTERS_OFFSET + block * sizeof(uint64_t);
	uint8_t runs = blocks[block].earlier_rounds + 1;
	if (may_change_flags) {
		emit_addition(code, counter, runs);
		emit_addition(code, clock_offset(blocks[block].clock), runs * block_weight(block));
		return;
	}
	enum reg reg = free_register == NO_REGISTER ? RAX : free_register;
	if (free_register == NO_REGISTER)
		emit_thread_access(code, OP_STORE, reg, IN_THREAD(spilled_other));
	emit_addition_through(code, reg, counter, runs);
	emit_addition_through(code, reg, clock_offset(blocks[block].clock),
			      runs * block_weight(block));
	if (free_register == NO_REGISTER)
		emit_thread_access(code, OP_LOAD, reg, IN_THREAD(spilled_other));
}

// Leaves the clock in rdx.
static void emit_clock_sum(bool may_change_flags)
{
	emit_thread_access(&hot, OP_LOAD, RDX, clock_offset(0));
	for (uint32_t i = 1; i < WIRE_CLOCKS && !shared->logs_every_block; i++) {
		if (may_change_flags) {
			emit_thread_access(&hot, OP_ADD, RDX, clock_offset(i));
		} else {
			emit_thread_access(&hot, OP_LOAD, RCX, clock_offset(i));
			EMIT(&hot, 0x48, 0x8d, 0x14, 0x0a); // lea rdx, [rdx + rcx]
		}
	}
}

// Starts an event with the value in rdx, and leaves its address in rcx.
static void emit_event_start(void)
{
	emit_thread_access(&hot, OP_LOAD, RCX, IN_THREAD(wire.cursor));
	EMIT(&hot, 0x48, 0x89, 0x11); // mov [rcx], rdx
}

static void emit_site(enum wire_event_kind kind, uint32_t block)
{
	EMIT(&hot, 0xc7, 0x41, offsetof(struct wire_event, site)); // mov dword [rcx + site], number
	emit32(&hot, wire_site(kind, block, blocks[block].length));
}

static void emit_stack(void)
{
	EMIT(&hot, 0x89, 0x61, offsetof(struct wire_event, stack)); // mov [rcx + stack], esp
}

static void emit_event_end(void)
{
	EMIT(&hot, 0x48, 0x8d, 0x49, sizeof(struct wire_event)); // lea rcx, [rcx + size]
	emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(wire.cursor));
}

// Jumps if cx is 0.
static void emit_segment_check(bool may_change_flags, uint32_t destination)
{
	if (may_change_flags) {
		EMIT(&hot, 0x66, 0x85, 0xc9); // test cx, cx
		emit_jump(&hot, IF_EQUAL, destination);
		return;
	}
	EMIT(&hot, 0x0f, 0xb7, 0xc9, 0xe3, 2, 0xeb, 0); // movzx ecx, cx; jrcxz over a short jmp
	uint8_t *after = hot.at;
	emit_jump(&hot, ALWAYS, destination);
	after[-1] = hot.at - after;
}

void emit_block_event(uint32_t block)
{
	emit_spill(&hot);
	emit_thread_access(&hot, OP_LOAD, RCX, IN_THREAD(wire.cursor));
	emit_site(WIRE_BLOCK, block);
	EMIT(&hot, 0x48, 0x8d, 0x51, sizeof(struct wire_event), 0x89,
	     0xd1); // lea rdx, [rcx + size]; mov ecx, edx
	emit_segment_check(blocks[block].ignores_flags,
			   emit_spilled_exit(&cold, EXIT_NO_ROOM, block));
	emit_thread_access(&hot, OP_STORE, RDX, IN_THREAD(wire.cursor));
	emit_unspill(&hot);
}

void emit_entry_event(uint32_t block)
{
	emit_clock_sum(blocks[block].ignores_flags);
	emit_event_start();
	// sear's core read the ring last, and has to give it up.
	EMIT(&hot, 0x0f, 0x0d, 0x89); // prefetchw [rcx + distance]
	emit32(&hot, PREFETCH_DISTANCE);
	// The subject covers the clock's top, and the site then covers the subject's.
	EMIT(&hot, 0xc7, 0x41, WIRE_CLOCK_BITS / 8);
	emit32(&hot, block);
	emit_thread_access32(&hot, OP_LOAD, RDX, IN_THREAD(site));
	EMIT(&hot, 0x89, 0x51, offsetof(struct wire_event, site)); // mov [rcx + site], edx
	emit_stack();
	emit_event_end();
	emit_segment_check(blocks[block].ignores_flags,
			   emit_spilled_exit(&cold, EXIT_ENTERED, block));
}

void emit_return(uint32_t block, uint16_t extra)
{
	emit_clock_sum(false);
	emit_event_start();
	emit_site(WIRE_RETURN, block);
	emit_stack();
	EMIT(&hot, 0x5a); // pop rdx, which may fault, and so comes before the event counts
	if (extra) {
		EMIT(&hot, 0x48, 0x8d, 0xa4, 0x24); // lea rsp, [rsp + extra]
		emit32(&hot, extra);
	}
	emit_event_end();
	EMIT(&hot, 0x0f, 0xb7, 0xc9, 0xe3, 0); // movzx ecx, cx; jrcxz
	uint8_t *after = hot.at;
	emit_table_jump(&hot, FROM_RETURN);
	after[-1] = hot.at - after;
	emit_jump(&hot, ALWAYS, table_miss(FROM_RETURN));
}

void emit_repeat_event(uint32_t block, bool has_narrow_count)
{
	emit_thread_access(&hot, OP_LOAD, RDX, IN_THREAD(rcx_before_repeat));
	EMIT(&hot, 0x48, 0xf7, 0xd1); // not rcx
	EMIT(&hot, has_narrow_count ? 0x40 : 0x48, 0x8d, 0x54, 0x0a,
	     0x01); // lea rdx, [rdx + rcx + 1]
	emit_event_start();
	emit_site(WIRE_REPEAT, block);
	emit_event_end();
	emit_segment_check(false, emit_spilled_exit(&cold, EXIT_REPEATED, block));
}
