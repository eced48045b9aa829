#include "translator/cache.h"

#include <sys/mman.h>

#include "translator/regions.h"

uint8_t *cache;
struct code hot, cold;
static uint32_t leaving, leaving_spilled;

void cache_create(bool is_far)
{
	uint64_t start = is_far ? FAR_CACHE_START : NEAR_CACHE_START;
	if (system_call(SYS_mmap, start, CACHE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1) != (long)start)
		refuse("the system forbids memory that is both written and run");
	if (!is_far)
		regions_add((struct region){ start, start + CACHE_SIZE, .is_reserved = true });
	system_call(SYS_madvise, start, HOT_CACHE_SIZE, MADV_HUGEPAGE);
	cache = (uint8_t *)start;
	// An offset of 0 stands for none.
	hot.at = cache + 1;
	cold.at = cache + HOT_CACHE_SIZE;

	enum { OP_JUMP = 0xff, JUMP_DIGIT = 4 };
	leaving_spilled = code_offset(&cold);
	emit_unspill(&cold);
	leaving = code_offset(&cold);
	emit_thread_access32(&cold, OP_JUMP, (enum reg)JUMP_DIGIT, IN_THREAD(leave_cache));
}

bool cache_is_used_up(void)
{
	// Undoing every link takes an exit for each, among the cold code.
	enum { HOT_MARGIN = 4 << 20, COLD_MARGIN = 64 << 20 };
	return code_offset(&hot) > HOT_CACHE_SIZE - HOT_MARGIN ||
	       code_offset(&cold) > CACHE_SIZE - COLD_MARGIN;
}

void cache_check_room(void)
{
	enum { MARGIN = 64 << 10 };
	if (code_offset(&hot) > HOT_CACHE_SIZE - MARGIN || code_offset(&cold) > CACHE_SIZE - MARGIN)
		refuse("its translated code outgrew %lu MB", HOT_CACHE_SIZE >> 20);
}

void emit_spill(struct code *code)
{
	emit_thread_access(code, OP_STORE, RCX, IN_THREAD(spilled_rcx));
	emit_thread_access(code, OP_STORE, RDX, IN_THREAD(spilled_rdx));
}

void emit_unspill(struct code *code)
{
	emit_thread_access(code, OP_LOAD, RCX, IN_THREAD(spilled_rcx));
	emit_thread_access(code, OP_LOAD, RDX, IN_THREAD(spilled_rdx));
}

void cache_redirect(uint32_t field, uint32_t destination)
{
	__asm__ volatile("movl %1, %0"
			 : "=m"(*(uint8_t(*)[4])(cache + field))
			 : "r"(destination - (field + 4))
			 : "memory");
}

uint32_t emit_jump(struct code *code, enum condition condition, uint32_t destination)
{
	// An idle prefix moves the displacement into one fetch window. A no-op would keep the jump
	// from fusing with its comparison.
	enum { WINDOW = 16, IDLE_PREFIX = 0x2e };
	while ((code_offset(code) + (condition == ALWAYS ? 1 : 2)) % WINDOW >
	       WINDOW - sizeof(uint32_t))
		EMIT(code, IDLE_PREFIX);
	if (condition == ALWAYS)
		EMIT(code, 0xe9);
	else
		EMIT(code, 0x0f, 0x80 | condition);
	uint32_t field = code_offset(code);
	emit32(code, destination - (field + 4));
	return field;
}

uint8_t *emit_skip_if_equal(enum reg reg, uint64_t address)
{
	if (fits_32_bits(address)) {
		EMIT(&hot, 0x48, 0x8d, 0x88 | reg); // lea rcx, [reg - address]
		emit32(&hot, -address);
	} else {
		emit_set_register(&hot, RCX, -address);
		EMIT(&hot, 0x48, 0x8d, 0x0c, reg << 3 | RCX); // lea rcx, [rcx + reg]
	}
	EMIT(&hot, 0xe3, 0); // jrcxz
	return hot.at;
}

static uint32_t emit_leaving(struct code *code, uint32_t exit, uint32_t way_out)
{
	uint32_t start = code_offset(code);
	emit_thread_store32(code, IN_THREAD(exit), exit);
	emit_jump(code, ALWAYS, way_out);
	return start;
}

uint32_t emit_exit(struct code *code, enum exit_kind kind, uint32_t number)
{
	return emit_leaving(code, number << EXIT_KIND_BITS | kind, leaving);
}

uint32_t emit_spilled_exit(struct code *code, enum exit_kind kind, uint32_t number)
{
	return emit_leaving(code, number << EXIT_KIND_BITS | kind, leaving_spilled);
}
