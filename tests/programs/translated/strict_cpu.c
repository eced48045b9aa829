// Linked into a translator for AArch64 or RISC-V with --wrap, this holds it to what real CPUs
// demand and QEMU forgives. It models an instruction cache that sees only what is flushed.
#include "translator/arch/risc/emit.h"
#include "translator/engine/dispatch.h"

uint64_t __real_dispatch(struct thread *thread);
void __real_asm_begin_flush(const uint8_t *start, const uint8_t *end);
void __real_asm_end_flush(void);
bool __real_arch_emit_step(struct code *code, uint64_t address);
void __real_abi_discard_prefetched_code(void);
uint32_t __real_indirect_add_target(const struct thread *thread, uint32_t table, bool leaves);
void __real_arch_set_pad(uint32_t field, uint32_t pad);

static uint32_t *fetched;
static const uint8_t *discarded_at;
static struct {
	const uint32_t *start, *end;
} ranges[2];
static int range_count;
static bool is_step;

static uint32_t *fetched_at(const void *address)
{
	fetched = fetched ?: own_memory(CACHE_SIZE);
	return fetched + ((const uint8_t *)address - cache) / WORD_SIZE;
}

// Arm: B and NOP may be changed while they run. RISC-V: any aligned word, and this takes JAL and
// AUIPC.
static bool may_change(uint32_t word)
{
#ifdef __aarch64__
	return word >> 26 == 5 || word == 0xd503201f;
#else
	return word % 128 == 0x6f || word % 128 == 0x17;
#endif
}

static void check_patch(const uint32_t *at)
{
	struct instruction jump;
	arch_decode((uint64_t)at, WORD_SIZE, &jump);
	const uint32_t *target = (const uint32_t *)arch_branch_target(&jump);
	remark("Live code was patched.");
	if (!may_change(*at) || !may_change(*fetched_at(at)))
		report_gap("%lx was patched into %lx", (uint64_t)*fetched_at(at), (uint64_t)*at);
	if (jump.shape.kind == JUMP && *fetched_at(target) != *target)
		report_gap("a jump led to code that was not flushed");
}

void __wrap_asm_begin_flush(const uint8_t *start, const uint8_t *end)
{
	ranges[range_count].start = (const uint32_t *)start;
	ranges[range_count++].end = (const uint32_t *)end;
	__real_asm_begin_flush(start, end);
}

void __wrap_asm_end_flush(void)
{
	while (range_count) {
		range_count--;
		for (const uint32_t *at = ranges[range_count].start; at < ranges[range_count].end;
		     at++) {
			if (!is_step && *fetched_at(at) && *fetched_at(at) != *at)
				check_patch(at);
			*fetched_at(at) = *at;
		}
	}
	__real_asm_end_flush();
}

// Arm lets another core run what it has prefetched, if it comes by an address that it has loaded.
void __wrap_abi_discard_prefetched_code(void)
{
	__real_abi_discard_prefetched_code();
	discarded_at = hot.at;
}

uint32_t __wrap_indirect_add_target(const struct thread *thread, uint32_t table, bool leaves)
{
	const uint8_t *before = hot.at;
	uint32_t link = __real_indirect_add_target(thread, table, leaves);
	if (hot.at != before && hot.at != discarded_at)
		report_gap("a table led to code that a core may have prefetched");
	return link;
}

void __wrap_arch_set_pad(uint32_t field, uint32_t pad)
{
	__real_arch_set_pad(field, pad);
	if (hot.at != discarded_at)
		report_gap("a pad may have been prefetched");
}

// Only its own thread runs a step.
bool __wrap_arch_emit_step(struct code *code, uint64_t address)
{
	remark("A step was taken.");
	is_step = true;
	bool result = __real_arch_emit_step(code, address);
	is_step = false;
	return result;
}

static void check_flushed(const uint8_t *start, const uint8_t *end)
{
	const uint32_t *seen = fetched_at(start);
	for (const uint32_t *at = (const uint32_t *)start; at < (const uint32_t *)end; at++)
		if (*at != *seen++)
			report_gap("code ran while some was not flushed");
}

uint64_t __wrap_dispatch(struct thread *thread)
{
	uint64_t next = __real_dispatch(thread);
	check_flushed(cache, hot.at);
	check_flushed(cache + HOT_CACHE_SIZE, cold.at);
	return next;
}
