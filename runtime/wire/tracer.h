// The memory that sear shares with the tracer runtime: one file that holds the control block, a
// ring of events for each thread, and then the plans that say what to patch.
//
// Nothing in it needs a closing step, so whatever a program wrote is there after it was killed.
#pragma once

#define TRACE_RING_SHIFT 22
#define TRACE_RING_SIZE (1 << TRACE_RING_SHIFT)
#define TRACE_LAP_MASK 3
#define TRACE_SP_SHIFT 3 // events give stack pointers in words

#ifndef __ASSEMBLER__
#include <stdint.h>

#define TRACE_VARIABLE "SEAR_TRACE_MEMORY" // the path of the file
// AddressSanitizer would refuse to start behind another library.
#define TRACE_ASAN_OPTIONS "verify_asan_link_order=0"
// Each sanitizer that has its own allocator defines this.
#define TRACE_SANITIZER_SYMBOL "__interceptor_malloc"

enum {
	TRACE_WIRE_VERSION = 5,
	TRACE_MAX_THREADS = 8192, // alive at once
	TRACE_MAILBOXES = 32,
	TRACE_MAX_FRAMES = 256, // of an allocation's stack
	TRACE_KIND_SHIFT = 2,
	TRACE_NUMBER_SHIFT = 6,
	TRACE_SKIPPED = (1 << (32 - TRACE_NUMBER_SHIFT)) - 1, // the number of a function left out
	TRACE_PLAN_ALIGNMENT = 1 << 16,
};

enum trace_kind {
	// In these events, the number is that of a function.
	TRACE_ENTRY,
	TRACE_EXIT,
	TRACE_TAIL_EXIT,
	TRACE_HOOK_ENTRY,
	TRACE_HOOK_EXIT,
	TRACE_HOOK_TAIL_EXIT, // the function has given up its frame already
	// In these events, the number counts the TRACE_DATA events that follow. Most comments say
	// what those hold.
	TRACE_GAP,     // events were dropped here
	TRACE_JUMP,    // the thread is about to go on at `sp`
	TRACE_FORK,    // a token
	TRACE_SUSPEND, // a token
	TRACE_RESUME,  // a token
	TRACE_STACK,   // its start and size; `sp` is an enum trace_stack_kind
	// Address, size, and the new return addresses from the innermost. `sp` is a union
	// trace_stack.
	TRACE_ALLOCATE,
	TRACE_RELEASE, // address, and for a mapping its size
	TRACE_DATA,
};

// A fixed or growing stack is the one that the thread started on. Only the first thread's can grow,
// if the program raises its limit.
enum trace_stack_kind { TRACE_SIGNAL_STACK, TRACE_FIXED_STACK, TRACE_GROWING_STACK };

enum trace_stack_end { TRACE_STACK_WHOLE, TRACE_STACK_BROKEN, TRACE_STACK_TOO_DEEP };

// An allocation's stack begins with the outer `kept` frames of the thread's previous one.
union trace_stack {
	struct {
		uint32_t end : 8;    // an enum trace_stack_end
		uint32_t serial : 8; // counts the thread's stacks from 1, so that a lost one shows
		uint32_t kept : 16;
	};
	uint32_t bits;
};

// Set in the address of a block that a program reports itself, which may lie inside another.
#define TRACE_CUSTOM_BLOCK (UINT64_C(1) << 63)
// Set in the address of an anonymous mapping.
#define TRACE_MAPPING (UINT64_C(1) << 62)
// Also set if it comes from mremap(). It counts only if what the thread has just unmapped did.
#define TRACE_REMAPPED (UINT64_C(1) << 61)

// A thread claims a position, a byte count that starts at TRACE_RING_SIZE and only grows, and then
// fills the event there, `code` last. The code holds the lap, the low bits of how often the ring
// has wrapped, which tells a new event from an old one.
struct trace_event {
	uint64_t ticks; // or the value of TRACE_DATA
	uint32_t sp;	// the low bits of the stack pointer, counted in words
	uint32_t code;	// number, kind, lap
};

static inline uint32_t trace_code(enum trace_kind kind, uint32_t number)
{
	return number << TRACE_NUMBER_SHIFT | kind << TRACE_KIND_SHIFT;
}

static inline enum trace_kind trace_kind_of(uint32_t code)
{
	return code % (1 << TRACE_NUMBER_SHIFT) >> TRACE_KIND_SHIFT;
}

static inline uint32_t trace_lap(uint64_t position)
{
	return position >> TRACE_RING_SHIFT & TRACE_LAP_MASK;
}

static inline struct trace_event *trace_event_at(char *ring, uint64_t position)
{
	return (struct trace_event *)(ring + position % TRACE_RING_SIZE);
}

struct trace_slot {
	uint64_t tail;	  // sear has read all before this
	uint64_t head;	  // the thread has claimed at least all before this
	uint32_t waiting; // a futex: the thread waits for room
	uint32_t thread;  // sear's number for the owner; 0 once sear takes that thread for ended
};

enum trace_request_kind {
	TRACE_ASK_PROCESS, // `process` is the one that was forked, or 0; answers a process
	TRACE_ASK_THREAD,  // `address` is a fork's token, or 0; answers a slot plus one, or 0
	// Answers the offset of a plan, and the number of its steps with that of the object's
	// detours in the high half.
	TRACE_ASK_LOAD,
	TRACE_ASK_UNLOAD,   // `address` is the start of the object's code
	TRACE_ASK_FUNCTION, // answers the number of the function at `address`
	TRACE_ASK_CALLER,   // answers a union trace_rule for the code at `address`
	TRACE_ASK_NAMES,   // `address` holds the ids, as the process knows them, of the thread that
			   // asks and, in the low half, of the one that has a new name
	TRACE_ASK_EXIT,	   // `address` is the time
	TRACE_ASK_LEAVE,   // the process is about to set a seccomp filter, and goes on untraced
	TRACE_ASK_LAUNCH,  // `text` is about to run; `address` is an enum trace_launch; answers
			   // whether its loader would complain of the runtime
	TRACE_ASK_DETOURS, // answers the offset of those of the object whose code is at `address`
	TRACE_ASK_LEAKS,   // `text` is a struct exit_roots
};

enum trace_launch { TRACE_LAUNCH_USUAL, TRACE_LAUNCH_WITHOUT_VARIABLES, TRACE_LAUNCH_OUT_OF_REACH };

// How to find the caller from an address of x86-64 code, if that is simple.
union trace_rule {
	struct {
		uint32_t kind : 3;
		uint32_t fp_words : 7; // how far below the frame address rbp is saved, or 0
		// How far the frame address lies above rsp or rbp, as `kind` says.
		uint32_t cfa_words : 22;
	};
	uint32_t bits;
};

enum {
	TRACE_RULE_OTHER = 1,
	TRACE_RULE_NONE,
	TRACE_RULE_ROOT,
	TRACE_RULE_FROM_SP,
	TRACE_RULE_FROM_FP
};

enum trace_mailbox_state { TRACE_IDLE, TRACE_ASKED, TRACE_ANSWERED };

// Process and thread ids are those of sear's PID namespace. A thread that cannot learn them sends
// this value.
enum { TRACE_UNKNOWN_ID = -1 };

struct trace_mailbox {
	uint32_t owner; // a thread id, or 0
	uint32_t state; // a futex
	uint32_t kind, process;
	int32_t pid, fd;
	uint64_t address, end, bias, dynamic; // of a loaded object's code and its dynamic section
	uint64_t answer[2];
	char text[4096]; // a name or a path
};

// A sled to patch, or with TRACE_HOOK_ENTRY the number of a function that calls the hooks.
struct trace_step {
	uint64_t address; // a virtual address of the ELF file, without the load bias
	uint32_t code;
};

enum trace_work { TRACE_WORK_REQUEST = 1, TRACE_WORK_EVENTS = 2 };

struct trace_control {
	uint32_t version;
	int32_t recorder_pid;
	uint32_t lifeline; // a robust futex, which the kernel marks if sear dies; 0 in an emulator
	uint32_t drops_events, main_thread_only;
	uint32_t traces_mappings;
	uint32_t closed;
	uint32_t doorbell;	// a futex: the kinds of work that wait for sear
	uint32_t mailbox_turns; // a futex that grows whenever a mailbox becomes free
	uint32_t mailbox_waiters;
	uint64_t dropped_events, events_without_ring, waited_ticks;
	uint64_t sled_cost, hook_cost; // ticks for TRACE_COST_CALLS calls
	uint64_t unpatched_sleds, unpatched_allocators;
	uint32_t protect_error; // why code could not be made writable
	uint32_t misses_libraries;
	uint32_t misses_bindings; // some library may bypass the wrappers and call the C library
	struct trace_mailbox mailboxes[TRACE_MAILBOXES];
	struct trace_slot slots[TRACE_MAX_THREADS];
};

enum { TRACE_COST_CALLS = 256 };

static inline uint64_t trace_ring_offset(uint32_t slot)
{
	_Static_assert(sizeof(struct trace_control) <= TRACE_RING_SIZE, "it takes one ring's room");
	return ((uint64_t)slot + 1) * TRACE_RING_SIZE;
}

static inline uint64_t trace_ticks(void)
{
	uint64_t ticks;
#if defined(__x86_64__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#else
	__asm__ volatile("rdtime %0" : "=r"(ticks));
#endif
	return ticks;
}

// Like trace_ticks(), but waits for earlier instructions to finish, so that the times of different
// threads can be ordered.
static inline uint64_t trace_ordered_ticks(void)
{
#if defined(__x86_64__)
	__asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
	__asm__ volatile("isb" ::: "memory");
#else
	__asm__ volatile("fence" ::: "memory");
#endif
	return trace_ticks();
}
#endif
