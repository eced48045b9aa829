// The frame that a signal handler finds on its stack, laid out as the kernel does. After the
// general registers comes a list of records, each with a magic number and its size.

#include <sys/mman.h>

#include "translator/arch/aarch64/cpu.h"
#include "translator/arch/risc/abi.h"
#include "translator/base/vm_areas.h"
#include "translator/linux/signal_stack.h"

enum { RECORDS_SIZE = 4096, NEON_SIZE = 16, VECTOR_COUNT = 32 };
#define CONDITION_FLAGS 0xf0000000U

enum {
	FLOATS_MAGIC = 0x46508001,
	SYNDROME_MAGIC = 0x45535201,
	VECTORS_MAGIC = 0x53564501,
	MORE_RECORDS_MAGIC = 0x45585401,
};

// One of zeros ends the list.
struct record {
	_Alignas(16) uint32_t magic;
	uint32_t size;
	union {
		uint64_t syndrome;
		uint16_t vector_length; // the registers follow, if they are live
		uint64_t extra;		// where the list goes on, as it is too long
	};
};

struct floats_record {
	struct record head;
	uint8_t registers[VECTOR_COUNT][NEON_SIZE];
};

struct extra_record {
	struct record head;
	uint32_t size;
};

struct signal_context {
	uint64_t flags, link;
	stack_t stack;
	uint64_t mask, room_for_mask[15];
	_Alignas(16) uint64_t fault_address;
	uint64_t registers[REGISTER_COUNT], pc, state;
	struct record records[RECORDS_SIZE / sizeof(struct record)];
};

struct frame {
	siginfo_t info;
	struct signal_context context;
};

void floats_save(struct floats_record *to);
void floats_restore(const struct floats_record *from);

uint64_t *context_pc(struct signal_context *context)
{
	return &context->pc;
}

uint64_t *context_mask(struct signal_context *context)
{
	return &context->mask;
}

uint64_t context_stack_pointer(const struct signal_context *context)
{
	return context->registers[STACK_POINTER];
}

const stack_t *context_signal_stack(const struct signal_context *context)
{
	return &context->stack;
}

static struct record *next_record(const struct record *record)
{
	return (struct record *)((uint64_t)record + record->size);
}

struct trap_state context_trap(const struct signal_context *context)
{
	const struct record *second = next_record(context->records);
	return (struct trap_state){ second->magic == SYNDROME_MAGIC ? second->syndrome : 0,
				    context->fault_address };
}

struct trap_state abi_fetch_trap(int number, int code, uint64_t address)
{
	// An instruction abort from user mode, at the last level of the page table.
	const uint64_t not_mapped = 0x82000007, not_permitted = 0x8200000f, misaligned = 0x8a000000;
	if (number != SIGSEGV)
		return (struct trap_state){ misaligned };
	return (struct trap_state){ code == SEGV_ACCERR ? not_permitted : not_mapped, address };
}

// Each predicate has a bit for each byte of a vector.
static size_t vector_state_size(void)
{
	enum { PREDICATE_COUNT = 17 };
	size_t size = VECTOR_COUNT * vector_length() + PREDICATE_COUNT * vector_length() / 8;
	return (size + sizeof(struct record) - 1) & -sizeof(struct record);
}

static size_t vectors_record_size(const struct thread *thread)
{
	return sizeof(struct record) + (thread->arch.has_vectors ? vector_state_size() : 0);
}

// If the record of the vectors does not fit, it starts after the end of the first list.
enum {
	BEFORE_VECTORS = sizeof(struct floats_record) + sizeof(struct extra_record) +
			 2 * sizeof(struct record)
};

// The last two words link the frame pointer to that of the interrupted code.
size_t signal_frame_size(const struct thread *thread)
{
	size_t records = BEFORE_VECTORS + vectors_record_size(thread) + sizeof(struct record);
	return offsetof(struct frame, context.records) + MAX(records, RECORDS_SIZE) +
	       sizeof(uint64_t[2]);
}

static struct record *add_record(struct record *at, uint32_t magic, uint32_t size)
{
	*at = (struct record){ magic, size };
	*next_record(at) = (struct record){ 0 };
	return at;
}

static void write_records(const struct thread *thread, struct record *at)
{
	floats_save(
		(struct floats_record *)add_record(at, FLOATS_MAGIC, sizeof(struct floats_record)));
	at = next_record(at);
	if (thread->caught.trap.syndrome) {
		add_record(at, SYNDROME_MAGIC, sizeof(*at))->syndrome =
			thread->caught.trap.syndrome;
		at = next_record(at);
	}
	if (!cpu_has_vectors())
		return;
	size_t size = vectors_record_size(thread);
	if (BEFORE_VECTORS + size > RECORDS_SIZE) {
		struct extra_record *extra = (struct extra_record *)at;
		at = next_record(add_record(at, MORE_RECORDS_MAGIC, sizeof(*extra))) + 1;
		*extra = (struct extra_record){ extra->head, size + sizeof(*at) };
		extra->head.extra = (uint64_t)at;
	}
	add_record(at, VECTORS_MAGIC, size)->vector_length = vector_length();
	memcpy(at + 1, thread->arch.vectors, size - sizeof(*at));
}

void signal_frame_write(const struct thread *thread, uint64_t address)
{
	struct frame *frame = (struct frame *)address;
	struct signal_context *context = &frame->context;
	frame->info = thread->caught.info;
	memset(context, 0, offsetof(struct signal_context, records));
	context->stack = signal_stack_describe(thread);
	context->mask = thread->caught.mask;
	context->fault_address = thread->caught.trap.fault_address;
	memcpy(context->registers, thread->registers, sizeof(context->registers));
	context->pc = thread->pc;
	context->state = thread->flags;
	write_records(thread, context->records);
}

void signal_frame_enter(struct thread *thread, uint64_t address)
{
	const struct signal_context *context = &((struct frame *)address)->context;
	uint64_t link = address + signal_frame_size(thread) - sizeof(uint64_t[2]);
	memcpy((void *)link, &context->registers[FRAME_POINTER], sizeof(uint64_t[2]));
	thread->registers[FRAME_POINTER] = link;
}

// Returns NULL if the list is damaged, or lacks it.
static const struct record *find_record(const struct record *at, uint32_t magic)
{
	while (program_may_access((uint64_t)at, sizeof(*at), PROT_READ) &&
	       at->size >= sizeof(*at) && at->size % sizeof(*at) == 0 &&
	       program_may_access((uint64_t)at, at->size, PROT_READ)) {
		if (at->magic == magic)
			return at;
		at = next_record(at) + (at->magic == MORE_RECORDS_MAGIC);
	}
	return NULL;
}

// The low part of each vector comes from the record of the floats, which a handler may have
// changed.
static bool read_records(struct thread *thread, const struct record *first)
{
	const struct floats_record *floats = (const void *)find_record(first, FLOATS_MAGIC);
	const struct record *vectors = cpu_has_vectors() ? find_record(first, VECTORS_MAGIC) : NULL;
	bool has_vectors = vectors && vectors->size > sizeof(*vectors);
	if (!floats || floats->head.size != sizeof(*floats) ||
	    (vectors && vectors->vector_length != vector_length()) ||
	    (has_vectors && vectors->size - sizeof(*vectors) < vector_state_size()))
		return false;
	floats_restore(floats);
	thread->arch.has_vectors = has_vectors;
	if (has_vectors)
		memcpy(thread->arch.vectors, vectors + 1, vector_state_size());
	for (size_t i = 0; has_vectors && i < VECTOR_COUNT; i++)
		memcpy(thread->arch.vectors + i * vector_length(), floats->registers[i], NEON_SIZE);
	return true;
}

bool signal_frame_pop(struct thread *thread, uint64_t *mask)
{
	uint64_t address = thread->registers[STACK_POINTER];
	if (address % _Alignof(struct frame) ||
	    !program_may_access(address, sizeof(struct frame), PROT_READ))
		return false;
	const struct signal_context *context = &((struct frame *)address)->context;
	if (!read_records(thread, context->records))
		return false;
	memcpy(thread->registers, context->registers, sizeof(thread->registers));
	thread->pc = context->pc & TARGET_MASK;
	thread->flags = context->state & CONDITION_FLAGS;
	thread->arch.exclusive_address = 0;
	signal_stack_change(thread, context->stack);
	*mask = context->mask;
	return true;
}
