// The System V memory that sear shares with the translator in every counted process.
//
// It is huge and sparse: a header, a slot for each thread and one for each program image. The
// translator takes slots and fills them; sear reads them, also after a crash, and gives them back.
// Each maps only the slots that it uses: see slots.h.
// The counted program can scribble on all of it, so sear checks every index that it reads here.
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// These two come first in the translator's environment.
// "SEGMENT,PREDECESSOR,DESCRIPTOR": the slot of the thread that ran exec and the opened program,
// each plus one, or 0 for the first program.
#define WIRE_SETTINGS_VARIABLE "SEAR_TRANSLATOR"
#define WIRE_PROGRAM_VARIABLE "SEAR_PROGRAM"

#define WIRE_MEGABYTE (UINT64_C(1) << 20)

enum {
	WIRE_VERSION = 2,
	WIRE_MAX_THREADS = 16384,
	WIRE_MAX_IMAGES = 4096,
	WIRE_MAX_BANKS = 64,
	WIRE_MAX_MODULES = 65536,
	WIRE_MAX_MESSAGES = 32,
	WIRE_MAX_BLOCKS = 1 << 23,
	WIRE_MAX_MASKED = 1 << 18,
	WIRE_MAX_BLOCK_LENGTH = 31,
	WIRE_IMAGE_BYTES = 64 << 20,
	WIRE_PATH_SIZE = 4096,
	WIRE_TEXT_SIZE = 512,
	WIRE_NAME_SIZE = 16,
	WIRE_CPUID_LEAVES = 48,
	WIRE_CPUID_SUBLEAVES = 20,
	WIRE_COUNTER_PARTS = 3,
	WIRE_SEGMENT_EVENTS = 4096,
	WIRE_RING_EVENTS = 32 * WIRE_SEGMENT_EVENTS,
};

enum wire_cpu { WIRE_CPU_NATIVE, WIRE_CPU_V2, WIRE_CPU_V3, WIRE_CPU_V4 };

// Most blocks add to their own count and to the thread's instruction counter. The others, and every
// change of function, are events.
enum wire_event_kind {
	WIRE_RETURN, // stack: where the return address was
	WIRE_CALL,   // stack: where the return address is; subject: the block entered
	WIRE_JUMP,   // into another function. From block 0, it is a return to a function's start
	WIRE_UNWIND, // a jump that loaded the stack pointer
	WIRE_BLOCK,  // a block ran; the event has no instruction counter
	WIRE_REPEAT, // a `rep` instruction, with its iterations in place of the instruction counter
	WIRE_SIGNAL, // like a call, of the code that the handler returns to
	WIRE_NOTICE, // subject: an enum wire_notice
};

enum wire_notice {
	WIRE_UNDO, // the block did not run after all; `stack` is its length
	WIRE_SIGNAL_RETURN,
	WIRE_REGION_BEGIN, // the block's bytes have the region's name after the length
	WIRE_REGION_END,
	WIRE_MODULE,	 // stack: its index
	WIRE_NEW_THREAD, // stack: its slot
	WIRE_NEW_PROCESS,
};

struct wire_event {
	uint64_t counter_and_subject;
	// The block that it happened in, and its kind. With a length, the event counts that block.
	uint32_t site;
	uint32_t stack; // the low half of the stack pointer
};

#define WIRE_COUNTER_BITS 40
#define WIRE_COUNTER_MASK ((UINT64_C(1) << WIRE_COUNTER_BITS) - 1)

static inline uint32_t wire_site(enum wire_event_kind kind, uint32_t block, uint32_t length)
{
	return block * 256 + length * 8 + kind;
}

static inline enum wire_event_kind wire_site_kind(uint32_t site)
{
	return site & 7;
}

static inline uint32_t wire_site_length(uint32_t site)
{
	return site >> 3 & WIRE_MAX_BLOCK_LENGTH;
}

static inline uint32_t wire_site_block(uint32_t site)
{
	return site >> 8 & (WIRE_MAX_BLOCKS - 1);
}

static inline uint32_t wire_event_subject(const struct wire_event *event)
{
	return event->counter_and_subject >> WIRE_COUNTER_BITS & (WIRE_MAX_BLOCKS - 1);
}

struct wire_thread {
	uint64_t cursor; // the address of the next event; the ring is aligned to its size
	// The instruction counter is their sum. With one word, each block would wait for the last.
	uint64_t counter_parts[WIRE_COUNTER_PARTS];

	_Alignas(64) _Atomic uint64_t published; // events so far
	_Atomic uint32_t doorbell;		 // a futex, which sear waits on
	_Atomic uint32_t consumed;		 // a futex, which the thread waits on
	_Atomic uint32_t ended;			 // it will not touch this slot again
	uint32_t successor;			 // after an exec, the new slot plus one
	uint32_t image;
	_Atomic int32_t pid;
	int32_t tid;
	bool has_foreign_pid; // of another namespace than sear's
	char name[WIRE_NAME_SIZE];
	// Set during an exec of a program that cannot be counted, as the text to tell the user.
	char exec_failure[WIRE_TEXT_SIZE];
};

// The linker's stubs only forward a call.
enum wire_place { WIRE_ELSEWHERE, WIRE_IN_FUNCTION, WIRE_IN_STUB };

// A run of instructions that is entered at its first and left after its last. Blocks may overlap.
struct wire_block {
	uint64_t address;	// in a module, the offset in its file
	uint32_t module;	// 0 for code without a file
	uint32_t into_function; // bytes since the start of its function, if that is known
	uint32_t sizes;		// of its instructions, as an index into the image's bytes
	uint32_t prefix_of;	// if not 0, only `length` is its own, and the rest is that block's
	uint8_t length;
	uint8_t place;
	bool ends_in_branch;
	// If not 0, it is part of an inlined call, whose own block has an id that is lower by this.
	// Such a call writes no event, and its block is counted along with the part that returns.
	uint8_t inline_index;
	bool returns;
};

// The code of one address space. Block 0 is empty.
struct wire_image {
	uint32_t first_block; // earlier ones are in the image that this one was forked from
	_Atomic uint32_t block_count;
	struct wire_block blocks[WIRE_MAX_BLOCKS];
	uint8_t bytes[WIRE_IMAGE_BYTES];
};

struct wire_module {
	uint64_t device, inode, size, mtime_ns;
	_Atomic bool is_ready;
	// A file without a name, such as a memfd, stays open in this thread until sear has opened
	// it.
	_Atomic bool is_opened;
	_Atomic uint32_t holder_tid, holder_fd;
};

// An instruction whose idle lanes each thread adds up.
struct wire_masked {
	uint64_t offset;
	uint32_t module;
};

struct wire_message {
	bool is_failure; // part of the run is not counted
	char text[WIRE_TEXT_SIZE];
};

struct wire_cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct wire_known_cpuid {
	struct wire_cpuid answer;
	_Atomic bool is_known;
};

struct wire_header {
	uint32_t version;
	int32_t recorder_pid;
	uint32_t bank_count, groups_per_bank;
	int32_t banks[WIRE_MAX_BANKS]; // the ids of their segments
	uint8_t cpu;
	bool hermetic;
	// These choose the tools, and how they work.
	bool logs_every_block, counts_idle_lanes, inlines_calls;
	char zydis_path[WIRE_PATH_SIZE];
	_Atomic bool is_ending; // the command is over, and slots are no longer given back
	// The id of a thread of sear's while events are read. It is a robust futex, so the kernel
	// clears it when sear dies, which no test of a pid can tell of a zombie or across
	// namespaces.
	_Atomic uint32_t reader;

	_Atomic bool has_detached; // a process went on natively in mid-run
	// Why the first program did not start: an errno, or -1 with the first message.
	int32_t start_error;
	_Atomic bool drew_random, read_clocks; // without --hermetic
	_Atomic uint64_t hermetic_ns, random_words;
	struct wire_known_cpuid cpuid[2][WIRE_CPUID_LEAVES]
				     [WIRE_CPUID_SUBLEAVES]; // basic and extended
	_Atomic uint32_t message_count, module_count;
	_Atomic bool thread_used[WIRE_MAX_THREADS], image_used[WIRE_MAX_IMAGES];
	struct wire_message messages[WIRE_MAX_MESSAGES];
	struct wire_module modules[WIRE_MAX_MODULES]; // from 1
	_Atomic uint32_t masked_count;
	struct wire_masked masked[WIRE_MAX_MASKED];
	char module_paths[WIRE_MAX_MODULES][WIRE_PATH_SIZE];
};

// It keeps a thread's hottest words from colliding with the stack's in the CPU's cache: see
// translator/arch/x86_64/layout.h.
#define WIRE_THREAD_SKEW 0xb5000
#define WIRE_THREAD_SIZE (72 * WIRE_MEGABYTE)
#define WIRE_IMAGE_SIZE (384 * WIRE_MEGABYTE)

// Within a thread's slot. The translator keeps its own state before the ring.
#define WIRE_RING_OFFSET (4 * WIRE_MEGABYTE - WIRE_THREAD_SKEW)
#define WIRE_RING_SIZE (WIRE_RING_EVENTS * sizeof(struct wire_event))
#define WIRE_BLOCK_COUNTS_OFFSET (WIRE_RING_OFFSET + WIRE_RING_SIZE)
#define WIRE_IDLE_LANES_OFFSET (WIRE_BLOCK_COUNTS_OFFSET + WIRE_MAX_BLOCKS * sizeof(uint64_t))
// The rest is for what tools keep to themselves.
#define WIRE_TOOLS_OFFSET (WIRE_IDLE_LANES_OFFSET + WIRE_MAX_MASKED * sizeof(uint64_t))

_Static_assert(sizeof(struct wire_image) <= WIRE_IMAGE_SIZE, "an image must fit");
_Static_assert(WIRE_TOOLS_OFFSET < WIRE_THREAD_SIZE, "the counters must fit");

// Whether nobody reads events or gives slots back any more.
static inline bool wire_is_abandoned(const struct wire_header *header)
{
	return !(header->reader & FUTEX_TID_MASK);
}

static inline struct wire_event *wire_ring(struct wire_thread *thread)
{
	return (struct wire_event *)((char *)thread + WIRE_RING_OFFSET);
}

// By block.
static inline uint64_t *wire_block_counts(struct wire_thread *thread)
{
	return (uint64_t *)((char *)thread + WIRE_BLOCK_COUNTS_OFFSET);
}

// All events so far, published or not.
static inline uint64_t wire_events_written(struct wire_thread *thread)
{
	uint64_t published = thread->published;
	uint64_t index = *(volatile uint64_t *)&thread->cursor / sizeof(struct wire_event);
	return published + (index - published) % WIRE_RING_EVENTS;
}

static inline uint64_t wire_instruction_counter(const struct wire_thread *thread)
{
	uint64_t sum = 0;
	for (int i = 0; i < WIRE_COUNTER_PARTS; i++)
		sum += thread->counter_parts[i];
	return sum;
}
