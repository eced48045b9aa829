// A thread that empties the rings and hands their records on as messages in the order of time.
// It never parses a file, so a slow symbol table or disk costs no sample.
#pragma once

#include "collect/sample/perf/events.h"
#include "collect/sample/shared/message.h"

struct inbox;

struct message_list {
	struct message **items;
	size_t count, capacity;
};

// Borrows `events`. A readable `alarm_fd`, which may be -1, ends one wait of inbox_take().
struct error *inbox_start(struct events *events, int alarm_fd, struct inbox **out);

// Takes back the messages that `batch` held, and refills it, waiting up to `timeout_ns` for any.
// Returns false once the inbox is closed and has handed on everything.
bool inbox_take(struct inbox *inbox, uint64_t timeout_ns, struct message_list *batch);

// Owns the message. Any thread may post, and then waits while the inbox is full.
// An `urgent` message does not wait for the next round.
void inbox_post(struct inbox *inbox, struct message *message, bool urgent);

// Asks for one last round.
void inbox_close(struct inbox *inbox);
// Only after inbox_take() has returned false.
void inbox_free(struct inbox *inbox);
