// The memory that sear shares with the sampler's runtime, which samples where perf events are
// forbidden. All processes of a recording share one copy.
//
// A thread claims a free request, fills it, rings the doorbell, and waits until sear has answered.
// Its stack stands still meanwhile, and sear reads it from outside.
#pragma once

#include <stdint.h>

// The last two variables of a program that gets the runtime are LD_PRELOAD and this one, which
// holds the path of the shared memory. The runtime removes both before the program can see them.
#define SAMPLER_VARIABLE "SEAR_SAMPLER_MEMORY"
// With this variable set, the loader only lists the libraries of a program, and would list the
// runtime too.
#define SAMPLER_LISTING_VARIABLE "LD_TRACE_LOADED_OBJECTS"

enum {
	SAMPLER_WIRE_VERSION = 1,
	SAMPLER_REQUESTS = 512,
	SAMPLER_REGISTERS = 33,
	SAMPLER_PATH_SIZE = 1024,
};

// The states of a request. The comments say who sets each.
enum sampler_state {
	SAMPLER_FREE,
	SAMPLER_CLAIMED,   // the thread, from FREE
	SAMPLER_ASKED,	   // the thread
	SAMPLER_ANSWERED,  // sear, from ASKED; the thread then frees it
	SAMPLER_WITHDRAWN, // the thread, from ASKED, when it gives up; sear then frees it
};

enum sampler_request_kind {
	SAMPLER_SAMPLE,
	SAMPLER_LAUNCH, // can the runtime enter the program that is about to start?
};

struct sampler_request {
	uint32_t state; // a futex
	uint32_t kind;
	int32_t pid, tid; // as sear knows them
	union {
		struct {
			uint64_t periods;
			uint64_t registers[SAMPLER_REGISTERS]; // by DWARF number
		} sample;
		struct {
			uint64_t path; // an address in the process
			uint32_t can_enter;
			char first_library[128]; // that must be loaded before the runtime, or ""
		} launch;
	};
};

struct sampler_control {
	uint32_t version;
	uint32_t lifeline;	 // a robust futex: the kernel sets FUTEX_OWNER_DIED if sear dies
	uint32_t closed;	 // the recording is over
	uint32_t doorbell;	 // a futex, set to 1 by whoever asks
	uint32_t heartbeat;	 // grows while sear answers
	uint32_t stalled;	 // the heartbeat at which a thread last gave up
	uint32_t used_requests;	 // none beyond these was ever claimed
	uint32_t first_obstacle; // why the command itself gets no runtime, or 0
	uint64_t period_ns;
	uint64_t lost_periods;
	uint64_t proc_device; // tells sear's /proc from that of another PID namespace
	char runtime_path[SAMPLER_PATH_SIZE], memory_path[64];
	struct sampler_request requests[SAMPLER_REQUESTS];
};
