// The code that writes an event of a trace.
#include "translator/arch/x86_64/emit.h"

#define IN_WRITER(field) (offset + offsetof(struct wire_event_writer, field))

// sear's core has last read the ring's cache lines, so they are fetched for writing ahead of time.
enum { PREFETCH_DISTANCE = 1024 };

//		mov gs:[spill], rax
//		mov gs:[outer], rdx
//		rdtsc
//		shl rdx, 32
//		or rax, rdx
//		sub rax, gs:[lag]
//		mov rdx, gs:[cursor]
//		mov [rdx + ticks], rax
//		imul eax, r10d, -1
//		mov [rdx + sp], eax
//		mov dword [rdx + code], code
//		prefetchw [rdx + distance]
//		add rdx, 16
//		mov gs:[cursor], rdx
//		cmp rdx, gs:[limit]
//		mov rax, gs:[spill]
//		mov rdx, gs:[outer]
//		jae the callback, among the cold code
void arch_emit_event(const struct probe *at, uint32_t offset, uint32_t code,
		     tool_callback *at_limit)
{
	emit_thread_access(&hot, OP_STORE, RAX, SPILL_SLOT);
	emit_thread_access(&hot, OP_STORE, RDX, OUTER_SLOT);
	EMIT(&hot, 0x0f, 0x31, 0x48, 0xc1, 0xe2, 32, 0x48, 0x09, 0xd0);
	emit_thread_access(&hot, OP_SUBTRACT, RAX, IN_WRITER(lag));
	emit_thread_access(&hot, OP_LOAD, RDX, IN_WRITER(cursor));
	EMIT(&hot, 0x48, OP_STORE, 0x02, 0x41, 0x6b, 0xc2, 0xff);
	EMIT(&hot, OP_STORE, 0x42, offsetof(struct trace_event, sp));
	EMIT(&hot, OP_STORE_NUMBER, 0x42, offsetof(struct trace_event, code));
	emit32(&hot, code);
	EMIT(&hot, 0x0f, 0x0d, 0x8a);
	emit32(&hot, PREFETCH_DISTANCE);
	EMIT(&hot, 0x48, OP_WITH_SMALL, 0xc2, sizeof(struct trace_event));
	emit_thread_access(&hot, OP_STORE, RDX, IN_WRITER(cursor));
	emit_thread_access(&hot, OP_COMPARE, RDX, IN_WRITER(limit));
	emit_thread_access(&hot, OP_LOAD, RAX, SPILL_SLOT);
	emit_thread_access(&hot, OP_LOAD, RDX, OUTER_SLOT);
	emit_fixed_jump(&hot, IF_NOT_BELOW, code_offset(&cold));
	struct probe rare = probe_in(&cold, at->block, NULL);
	tool_emit_callback(&rare, at_limit);
	emit_fixed_jump(&cold, ALWAYS, code_offset(&hot));
}
