// Asks sear, through the shared memory. All of it is safe in a signal handler and after vfork.
#pragma once

#include "common/system.h"
#include "wire/sampler.h"

extern struct sampler_control *control;

bool channel_open(const char *path);
// For a forked child. Returns whether the channel is open.
bool channel_adopt_process(void);
// For this process and its later children. No system call is made for sampling after it.
void channel_close(void);
// False if it is closed, or if sear has finished or died.
bool channel_is_open(void);
// Whether the caller is the process that has the channel, and not a child that borrows its memory.
bool channel_is_own_process(void);

// NULL if none is free, or if sear has answered nobody for a while.
struct sampler_request *request_claim(enum sampler_request_kind kind);
// If this returns true, read the answer and then free the request. Otherwise it is gone.
bool request_ask(struct sampler_request *request);
void request_free(struct sampler_request *request);

// What follows "NAME=" in an entry of the environment, or NULL.
static inline const char *value_of(const char *variable, const char *name)
{
	while (*name && *variable == *name)
		variable++, name++;
	return !*name && *variable == '=' ? variable + 1 : NULL;
}
