// This process's side of the memory that it shares with sear.
#pragma once

#include <sys/stat.h>

#include "translator/base/system.h"
#include "wire/translator.h"

#define shared ((struct wire_header *)SHARED_START)

enum { STATUS_OWN_FAILURE = 125 };

// The file that this process runs, as /proc/self/exe would give it.
extern char program_path[WIRE_PATH_SIZE];
extern uint64_t shared_segment_id;

// Returns false if the memory is gone, as it is once sear and all other users have left it.
#define OUT_OF_REACH "the translator cannot reach the memory that it shares with sear"
bool shared_attach(uint64_t segment_id);
// Returns false if there is no room for that.
bool shared_reach_slots(void);
// Whether a program that this process starts now could attach.
bool shared_can_attach_again(void);

// These take a free slot, and return its index. If there is none, they wait a while, and then
// return NO_SLOT.
#define NO_SLOT UINT32_MAX
#define TOO_MANY_AT_ONCE "too many threads or processes ran at once, for sear or for ulimit -v"
#define OUT_OF_MEMORY "the translator ran out of memory or of address space (ulimit -v)"
uint32_t shared_take_thread(void);
uint32_t shared_take_image(void);
// Maps a slot instead of what lies at `place`, or anywhere if that is NULL. Returns NULL if there
// is no room. Once the program runs, these need the lock.
struct wire_thread *shared_map_thread(uint32_t slot, void *place);
// A process maps one image at a time.
struct wire_image *shared_map_image(uint32_t slot);
// Tells sear of a slot that is set up, or gives it to sear for good.
void shared_start_thread(struct wire_thread *thread, uint32_t slot);
void shared_end_thread(struct wire_thread *thread, uint32_t slot);
// Wakes sear.
void shared_ring_doorbell(void);
// Until sear has opened it, and has listed the functions in it that --region names.
void shared_wait_for_module(uint32_t index, uint32_t most_seconds);
// The index of a file among the modules. *is_new says whether sear has yet to hear of it.
uint32_t shared_module(int fd, const struct stat *identity, bool *is_new);

static inline const char *shared_unmeasured(void)
{
	return shared->tracing.is_on ? "untraced" : "uncounted";
}

// Messages for the user. A remark is about a count that is still right.
__attribute__((format(printf, 1, 2))) void remark(const char *format, ...);
// Says why a part of the run is not counted.
__attribute__((format(printf, 1, 2))) void report_gap(const char *format, ...);
// Ends the process, as it cannot be counted. The text is the reason, and speaks of the program as
// "it".
__attribute__((format(printf, 1, 2))) _Noreturn void refuse(const char *format, ...);
