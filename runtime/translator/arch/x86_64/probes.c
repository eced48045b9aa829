// The operations that tools ask for: counters, and events in the ring.
#include "translator/arch/x86_64/emit.h"

_Static_assert(WIRE_SEGMENT_EVENTS * sizeof(struct wire_event) == 1 << 16,
	       "a cursor is at the end of a segment if its low 16 bits are 0");

enum { PREFETCH_DISTANCE = 512 };

// A hook has begun an event, whose address is in rcx.
static bool is_event_open;

static bool is_small(int32_t amount)
{
	return amount == (int8_t)amount;
}

static void emit_amount(struct code *code, int32_t amount)
{
	if (is_small(amount))
		EMIT(code, amount);
	else
		emit32(code, amount);
}

//	add qword gs:[offset], amount	; or inc
static void emit_addition(struct code *code, struct addition addition)
{
	enum { OP_ADD_LARGE = 0x81 };
	if (addition.amount == 1) {
		emit_thread_access(code, OP_INCREMENT, 0, addition.offset);
		return;
	}
	emit_thread_access(code, is_small(addition.amount) ? OP_ADD_SMALL : OP_ADD_LARGE, 0,
			   addition.offset);
	emit_amount(code, addition.amount);
}

//	mov reg, gs:[offset]
//	lea reg, [reg + amount]
//	mov gs:[offset], reg
static void emit_addition_through(struct code *code, enum reg reg, struct addition addition)
{
	emit_thread_access(code, OP_LOAD, reg, addition.offset);
	EMIT(code, 0x48 | (reg >> 3) * 5, 0x8d,
	     (is_small(addition.amount) ? 0x44 : 0x84) | (reg & 7) << 3, 0x20 | (reg & 7));
	emit_amount(code, addition.amount);
	emit_thread_access(code, OP_STORE, reg, addition.offset);
}

// Where the flags are live, the additions go through a dead register, or else:
//	mov gs:[spill_slot], rax
//	(the additions, through rax)
//	mov rax, gs:[spill_slot]
void arch_emit_add(const struct probe *at, const struct addition *additions, size_t count)
{
	bool spills = !at->flags_are_dead && at->dead_register == NO_REGISTER;
	if (spills)
		emit_thread_access(at->code, OP_STORE, RAX, IN_THREAD(spill_slot));
	for (size_t i = 0; i < count; i++) {
		if (at->flags_are_dead)
			emit_addition(at->code, additions[i]);
		else
			emit_addition_through(at->code, spills ? RAX : at->dead_register,
					      additions[i]);
	}
	if (spills)
		emit_thread_access(at->code, OP_LOAD, RAX, IN_THREAD(spill_slot));
}

//	mov dword gs:[offset], value
void arch_emit_store32(const struct probe *at, uint32_t offset, uint32_t value)
{
	emit_thread_store32(at->code, offset, value);
}

//	mov rdx, gs:[counter_parts]
//	add rdx, gs:[counter_parts + 8]	; for each further part
// or, where the flags are live:
//	mov rcx, gs:[counter_parts + 8]
//	lea rdx, [rdx + rcx]
static void emit_counter_sum(const struct probe *at, uint32_t parts)
{
	emit_thread_access(&hot, OP_LOAD, RDX, IN_THREAD(wire.counter_parts));
	for (uint32_t i = 1; i < parts; i++) {
		uint32_t offset = IN_THREAD(wire.counter_parts) + i * sizeof(uint64_t);
		if (at->flags_are_dead) {
			emit_thread_access(&hot, OP_ADD, RDX, offset);
		} else {
			emit_thread_access(&hot, OP_LOAD, RCX, offset);
			EMIT(&hot, 0x48, 0x8d, 0x14, 0x0a);
		}
	}
}

//	mov rcx, gs:[cursor]
//	mov [rcx], rdx
static void emit_event_start(void)
{
	if (is_event_open)
		refuse("two of the translator's tools write an event in one hook");
	is_event_open = true;
	emit_thread_access(&hot, OP_LOAD, RCX, IN_THREAD(wire.cursor));
	EMIT(&hot, 0x48, 0x89, 0x11);
}

//	mov dword [rcx + site], number
static void emit_site(uint32_t site)
{
	EMIT(&hot, 0xc7, 0x41, offsetof(struct wire_event, site));
	emit32(&hot, site);
}

//	mov [rcx + stack], esp
static void emit_stack(void)
{
	EMIT(&hot, 0x89, 0x61, offsetof(struct wire_event, stack));
}

//	lea rcx, [rcx + 16]
//	mov gs:[cursor], rcx
bool emit_event_end(void)
{
	if (!is_event_open)
		return false;
	is_event_open = false;
	EMIT(&hot, 0x48, 0x8d, 0x49, sizeof(struct wire_event));
	emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(wire.cursor));
	return true;
}

//		test cx, cx
//		jz destination
// or, where the flags are live:
//		movzx ecx, cx
//		jrcxz full
//		jmp short over
//	full:	jmp destination
//	over:
static void emit_segment_check(bool flags_are_dead, uint32_t destination)
{
	if (flags_are_dead) {
		EMIT(&hot, 0x66, 0x85, 0xc9);
		arch_emit_jump(&hot, IF_EQUAL, destination);
		return;
	}
	EMIT(&hot, 0x0f, 0xb7, 0xc9, 0xe3, 2, 0xeb, 0);
	uint8_t *skip = hot.at;
	arch_emit_jump(&hot, ALWAYS, destination);
	arch_end_skip(skip);
}

void arch_emit_finish_event(const struct probe *at, enum exit_kind kind)
{
	if (emit_event_end())
		emit_segment_check(at->flags_are_dead,
				   arch_emit_spilled_exit(&cold, kind, at->block));
}

//	(spill rcx and rdx)
//	mov rcx, gs:[cursor]
//	mov dword [rcx + site], number
//	lea rdx, [rcx + 16]
//	mov ecx, edx
//	(exit if that is the end of a segment)
//	mov gs:[cursor], rdx
//	(unspill)
void arch_emit_block_event(const struct probe *at, uint32_t site)
{
	arch_emit_spill(&hot);
	emit_thread_access(&hot, OP_LOAD, RCX, IN_THREAD(wire.cursor));
	emit_site(site);
	EMIT(&hot, 0x48, 0x8d, 0x51, sizeof(struct wire_event), 0x89, 0xd1);
	emit_segment_check(blocks[at->block].ignores_flags,
			   arch_emit_spilled_exit(&cold, EXIT_NO_ROOM, at->block));
	emit_thread_access(&hot, OP_STORE, RDX, IN_THREAD(wire.cursor));
	arch_emit_unspill(&hot);
}

//	(sum the instruction counter into rdx)
//	mov rcx, gs:[cursor]
//	mov [rcx], rdx
//	prefetchw [rcx + 512]		; sear's core read the ring last, and has to give it up
//	mov dword [rcx + 5], block
//	mov edx, gs:[branch_tag]
//	mov [rcx + site], edx
//	mov [rcx + stack], esp
// The fields overlap to fit 16 bytes, so they are stored in this order: each one overwrites the
// unused high bytes of the last.
void arch_emit_entry_event(const struct probe *at, uint32_t parts)
{
	emit_counter_sum(at, parts);
	emit_event_start();
	EMIT(&hot, 0x0f, 0x0d, 0x89);
	emit32(&hot, PREFETCH_DISTANCE);
	EMIT(&hot, 0xc7, 0x41, WIRE_COUNTER_BITS / 8);
	emit32(&hot, at->block);
	emit_thread_access32(&hot, OP_LOAD, RDX, IN_THREAD(branch_tag));
	EMIT(&hot, 0x89, 0x51, offsetof(struct wire_event, site));
	emit_stack();
}

//	(sum the instruction counter into rdx)
//	mov rcx, gs:[cursor]
//	mov [rcx], rdx
//	mov dword [rcx + site], number
//	mov [rcx + stack], esp
void arch_emit_return_event(const struct probe *at, uint32_t site, uint32_t parts)
{
	emit_counter_sum(at, parts);
	emit_event_start();
	emit_site(site);
	emit_stack();
}

//	mov rdx, gs:[count_before_repeat]
//	not rcx
//	lea rdx, [rdx + rcx + 1]	; the iterations, without a change of flags
//	mov rcx, gs:[cursor]
//	mov [rcx], rdx
//	mov dword [rcx + site], number
void arch_emit_repeat_event(const struct probe *at, uint32_t site)
{
	bool has_narrow_count = at->instruction->shape.encoding.has_narrow_addresses;
	emit_thread_access(&hot, OP_LOAD, RDX, IN_THREAD(count_before_repeat));
	EMIT(&hot, 0x48, 0xf7, 0xd1);
	EMIT(&hot, has_narrow_count ? 0x40 : 0x48, 0x8d, 0x54, 0x0a, 0x01);
	emit_event_start();
	emit_site(site);
}
