// The runtime's connection to sear, through their shared memory. All of this may run inside a sled.
#pragma once

#include "common/system.h"
#include "signals.h"
#include "wire/tracer.h"

// NULL if this process is not traced.
extern struct trace_control *control;

extern struct trace_geometry geometry;

bool channel_open(const char *path);
bool channel_is_open(void);
// Closes the channel for this process. Afterwards the runtime must make no system call.
void channel_leave(void);
bool channel_was_left(void);
// Whether a program that this process starts could open the channel. It cannot as another user, in
// another user namespace or with another /proc.
bool channel_is_in_reach(void);
// Both map a part of the shared file, or return NULL. A ring stays mapped, for later threads.
char *channel_map_ring(uint32_t slot);
void *channel_map_plan(uint64_t offset, size_t size);
void channel_ring_doorbell(enum trace_work work);
// Sleeps a while if the futex holds this value. Returns false once sear has gone.
bool channel_wait(uint32_t *futex, uint32_t value);

// Block signals around these two. Once sear has gone, mailbox_claim() returns NULL and
// mailbox_ask() returns false.
struct trace_mailbox *mailbox_claim(enum trace_request_kind request, uint32_t process);
// Sends the request, waits for the answer, and gives the mailbox back.
bool mailbox_ask(struct trace_mailbox *mailbox, uint64_t answer[2]);
