// What every collector says about a run, in the same words.
#pragma once

#include "base/clock.h"
#include "process/child.h"
#include "recording/recording.h"

// How often a collector writes what it has, so that little is lost if sear is killed.
#define FLUSH_INTERVAL_NS (500 * NS_PER_MS)
// The first flush comes soon, so that a killed sear leaves no empty file, but not so soon as to
// delay a tiny program.
#define FIRST_FLUSH_NS (20 * NS_PER_MS)

void describe_start(struct recording *rec);
// Call these two while the files and counters of the run are still open. describe_exit() calls
// describe_shortage(), and its child may be NULL or still running.
void describe_shortage(struct recording *rec);
void describe_exit(struct recording *rec, const struct child *child);
// Notes that `count` processes outlived the command. Does nothing unless there is a child and it
// has ended.
void describe_survivors(struct recording *rec, const struct child *child, size_t count);
// Marks a count as incomplete. The reason goes on after "The count is incomplete: ".
PRINTF_LIKE(2) void describe_gap(struct recording *rec, const char *format, ...);
