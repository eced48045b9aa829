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

void shared_attach(uint64_t segment_id);
// Whether a program that this process starts now could.
bool shared_can_attach_again(void);

// Takes a free slot from `used`, and returns its index. If there is none, it waits a while, and
// then returns NO_SLOT.
#define NO_SLOT UINT32_MAX
#define TOO_MANY_AT_ONCE "too many threads or processes ran at once"
uint32_t shared_take_slot(_Atomic bool *used, uint32_t count);
// The index of a file among the modules. *is_new says whether sear has yet to hear of it.
uint32_t shared_module(int fd, const struct stat *identity, bool *is_new);

// Messages for the user. A remark is about a count that is still right.
__attribute__((format(printf, 1, 2))) void remark(const char *format, ...);
// Says why a part of the run is not counted.
__attribute__((format(printf, 1, 2))) void report_gap(const char *format, ...);
// Ends the process, as it cannot be counted. The text is the reason, and speaks of the program as
// "it".
__attribute__((format(printf, 1, 2))) _Noreturn void refuse(const char *format, ...);
