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

#include "wire/call_trace.h"
#include "wire/simulation.h"

// These two come first in the translator's environment.
// "SEGMENT,PREDECESSOR,DESCRIPTOR": the slot of the thread that ran exec and the opened program,
// each plus one, or 0 for the first program.
#define WIRE_SETTINGS_VARIABLE "SEAR_TRANSLATOR"
#define WIRE_PROGRAM_VARIABLE "SEAR_PROGRAM"

#define WIRE_VDSO_NAME "[vdso]" // the path of its module

#define WIRE_MEGABYTE (UINT64_C(1) << 20)

enum {
	WIRE_VERSION = 2,
	WIRE_MAX_THREADS = 16384,
	WIRE_MAX_IMAGES = 4096,
	WIRE_MAX_BANKS = 64,
	WIRE_MAX_MODULES = 65536,
	WIRE_MAX_MESSAGES = 32,
	WIRE_MAX_BLOCKS = 1 << 23,
	WIRE_MAX_EDGES = 1 << 21,
	WIRE_MAX_MASKED = 1 << 18,
	WIRE_MAX_BLOCK_LENGTH = 31,
	WIRE_IMAGE_BYTES = 64 << 20,
	WIRE_PATH_SIZE = 4096,
	WIRE_TEXT_SIZE = 512,
	WIRE_NAME_SIZE = 16,
	WIRE_CPUID_LEAVES = 48,
	WIRE_CPUID_SUBLEAVES = 20,
	WIRE_MAX_REGION_ENTRIES = 1 << 16,
};

// Each architecture has three named levels. docs/counting.md lists them.
enum wire_cpu { WIRE_CPU_NATIVE, WIRE_CPU_OLD, WIRE_CPU_USUAL, WIRE_CPU_NEW };
#if defined(__x86_64__)
#define WIRE_CPU_NAMES "x86-64-v2", "x86-64-v3", "x86-64-v4"
#elif defined(__aarch64__)
#define WIRE_CPU_NAMES "armv8-a", "armv8.2-a", "armv9-a"
#else
#define WIRE_CPU_NAMES "rv64gc", "rva22u64", "rva23u64"
#endif
enum wire_contexts { WIRE_AUTOMATIC, WIRE_BY_FUNCTION, WIRE_BY_INSTRUCTION, WIRE_NO_CONTEXTS };

// An instruction: a module, and an offset in its file.
typedef uint64_t code_place;
enum { PLACE_OFFSET_BITS = 48 };

static inline uint64_t place_offset(code_place place)
{
	return place & ((UINT64_C(1) << PLACE_OFFSET_BITS) - 1);
}

static inline uint32_t place_module(code_place place)
{
	return place >> PLACE_OFFSET_BITS;
}

static inline code_place place_in(uint32_t module, uint64_t offset)
{
	return (code_place)(module % WIRE_MAX_MODULES) << PLACE_OFFSET_BITS | place_offset(offset);
}

enum wire_origin { WIRE_NEW_THREAD, WIRE_NEW_PROCESS, WIRE_EXEC };

// What a thread tells sear of its slot. After WIRE_ENDED it does not touch that again.
enum wire_news { WIRE_STARTED = 1, WIRE_ENDED = 2 };

// The start of a thread's slot. counts.h has the rest.
struct wire_thread {
	uint32_t maker; // the slot of the thread that made it or ran exec, plus one
	uint8_t origin;
	uint64_t start_ns, end_ns; // on the monotonic clock; the second is 0 if it was killed
	uint64_t final_counter;	   // the instruction counter, if it was not killed
	uint64_t waits_at;	   // the same during a system call, and otherwise 0
	uint64_t unmatched_returns;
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
	code_place start;	// code without a file has module 0
	uint32_t into_function; // bytes since the start of its function, if that is known
	uint32_t sizes;		// of its instructions, as an index into the image's bytes
	uint32_t prefix_of;	// if not 0, only `length` is its own, and the rest is that block's
	uint32_t iterations_at; // if it ends in a repeated instruction: which block count has them
	uint8_t length;
	uint8_t place;
	bool ends_in_branch;
	// If not 0, it is part of an inlined call, whose own block has an id that is lower by this.
	// Such a call has no frame, and its block is counted along with the part that returns.
	uint8_t inline_index;
	bool returns;
};

// The way from the end of a block into a function. Several may have the same site and callee.
struct wire_edge {
	code_place callee;
	uint32_t site; // a block, or 0 for the system
	// If not 0, the way leads through a linker's stub, and this is the edge to that.
	uint32_t via;
	uint8_t stub_length;
	bool is_call;	   // it leads to the function's start, or its site is a call
	bool site_is_call; // such a block has no probe, and its edges count it
};

// The code of one address space. Block 0 and edge 0 are empty.
struct wire_image {
	// Earlier ones are in the image that this one was forked from.
	uint32_t first_block, first_edge;
	_Atomic uint32_t block_count, edge_count;
	struct wire_block blocks[WIRE_MAX_BLOCKS];
	struct wire_edge edges[WIRE_MAX_EDGES];
	uint8_t bytes[WIRE_IMAGE_BYTES];
};

struct wire_module {
	uint64_t device, inode, size, mtime_ns;
	_Atomic bool is_ready;
	// A file without a name, such as a memfd, stays open in this thread until sear has opened
	// it.
	_Atomic bool is_announced, is_opened;
	_Atomic uint32_t holder_tid, holder_fd;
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
	bool hermetic, keeps_vdso;
	// These choose the tools, and how they work.
	uint8_t contexts; // an enum wire_contexts
	bool has_region, counts_idle_lanes, inlines_calls;
	struct simulation simulation;
	char region[WIRE_TEXT_SIZE];
	char zydis_path[WIRE_PATH_SIZE];
	_Atomic bool is_ending; // the command is over, and slots are no longer given back
	// The id of a thread of sear's while it follows the run. It is a robust futex, so the
	// kernel clears it when sear dies, which no test of a pid can tell of a zombie or across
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
	_Atomic int64_t room; // in sear's address space, for further slots
	// Words, as RISC-V has no atomic changes to bytes.
	_Atomic uint32_t thread_used[WIRE_MAX_THREADS], image_used[WIRE_MAX_IMAGES];
	_Atomic uint32_t thread_news[WIRE_MAX_THREADS];
	_Atomic uint32_t doorbell; // a futex: there is news, or a module
	_Atomic uint32_t region_entry_count;
	struct wire_region_entry {
		code_place place;
		bool is_resolver; // of an indirect function (ifunc): it returns the region's
				  // address
	} region_entries[WIRE_MAX_REGION_ENTRIES];
	struct wire_message messages[WIRE_MAX_MESSAGES];
	struct wire_module modules[WIRE_MAX_MODULES]; // from 1
	_Atomic uint32_t masked_count;
	code_place masked[WIRE_MAX_MASKED]; // instructions whose idle lanes each thread adds up
	char module_paths[WIRE_MAX_MODULES][WIRE_PATH_SIZE];
	struct wire_tracing tracing;
	struct wire_heap_tracing heap;
};

// It keeps a thread's hottest words from colliding with the stack's in the CPU's cache: see
// translator/arch/x86_64/layout.h. It is a whole number of pages.
#ifdef __x86_64__
#define WIRE_THREAD_SKEW 0xb5000
#else
#define WIRE_THREAD_SKEW 0xb0000
#endif
#define WIRE_THREAD_SIZE (288 * WIRE_MEGABYTE)
#define WIRE_IMAGE_SIZE (384 * WIRE_MEGABYTE)

_Static_assert(sizeof(struct wire_image) <= WIRE_IMAGE_SIZE, "an image must fit");

static inline void wire_free_thread(struct wire_header *header, uint32_t slot)
{
	header->thread_used[slot] = false;
	header->room += WIRE_THREAD_SIZE;
}

static inline void wire_free_image(struct wire_header *header, uint32_t slot)
{
	header->image_used[slot] = false;
	header->room += WIRE_IMAGE_SIZE;
}

// Whether nobody reads slots or gives them back any more.
static inline bool wire_is_abandoned(const struct wire_header *header)
{
	return !(header->reader & FUTEX_TID_MASK);
}
