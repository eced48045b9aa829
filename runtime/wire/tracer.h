// The memory that sear shares with the tracer runtime: one file that holds the control block, a
// ring of events for each thread, and then the plans that say what to patch.
//
// Nothing in it needs a closing step, so whatever a program wrote is there after it was killed.
#pragma once

#include "wire/flight.h"

#define TRACE_VARIABLE "SEAR_TRACE_MEMORY" // the path of the file
// AddressSanitizer would refuse to start behind another library.
#define TRACE_ASAN_OPTIONS "verify_asan_link_order=0"
// Each sanitizer that has its own allocator defines this.
#define TRACE_SANITIZER_SYMBOL "__interceptor_malloc"

enum {
	TRACE_WIRE_VERSION = 6,
	TRACE_MAX_THREADS = 8192, // alive at once
	TRACE_MAILBOXES = 32,
	TRACE_MAX_FRAMES = 256, // of an allocation's stack
	TRACE_PLAN_ALIGNMENT = 1 << 16,
	TRACE_RING_SIZE = 4 << 20, // unless the flight recorder has its own
	TRACE_CONTROL_SIZE = 4 << 20,
	// In plans and answers, the number of a trigger has this bit. Events lack it.
	TRACE_IS_TRIGGER = 1 << (31 - TRACE_NUMBER_SHIFT),
	TRACE_SKIPPED = TRACE_IS_TRIGGER - 1, // the number of a function left out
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
	_Alignas(64) struct flight_control flight;
	struct trace_mailbox mailboxes[TRACE_MAILBOXES];
	struct trace_slot slots[TRACE_MAX_THREADS];
};

// The room of one thread in the file: its ring, and then perhaps a struct flight_log.
struct trace_geometry {
	uint64_t ring_size, slot_size;
};

static inline struct trace_geometry trace_geometry_for(uint64_t flight_ring_size)
{
	uint64_t log_size =
		(sizeof(struct flight_log) / TRACE_PLAN_ALIGNMENT + 1) * TRACE_PLAN_ALIGNMENT;
	return flight_ring_size
		       ? (struct trace_geometry){ flight_ring_size, flight_ring_size + log_size }
		       : (struct trace_geometry){ TRACE_RING_SIZE, TRACE_RING_SIZE };
}

static inline uint64_t trace_ring_offset(struct trace_geometry geometry, uint32_t slot)
{
	_Static_assert(sizeof(struct trace_control) <= TRACE_CONTROL_SIZE, "it must fit");
	return TRACE_CONTROL_SIZE + slot * geometry.slot_size;
}
