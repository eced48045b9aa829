// Follows the threads of a translated run from their start to their end, and gives them and their
// processes rows in the recording. One thread of sear's makes all calls.
#pragma once

#include "collect/translator/code_image.h"
#include "recording/writer.h"

struct translated_process {
	uint32_t row, parent_row, users;
	uint32_t partial_row; // in a partial file, if the collector keeps one
	text_id files;
	uint64_t start_ns;
	uint64_t checked_ns, alive_ns; // by clock_now_ns()
	bool is_gone, survives;
};

struct translated_thread {
	struct wire_thread *wire;
	struct code_image *image;
	struct translated_process *process;
	uint32_t row; // 0 until translated_thread_row()
	bool has_ended;
	void *state; // the collector's: `state_size` bytes, which start as zeros
};

// The collector sets all fields up to `context`.
struct translated_threads {
	struct wire_header *header;
	struct recording *rec;
	struct writer *writer;
	uint64_t start_ns;
	size_t state_size;
	// Called once for each thread, before its slot is given back. One that could not be made
	// has no pid.
	void (*finish)(void *context, struct translated_thread *thread);
	void *context;

	ARRAY(struct translated_thread *) by_slot; // NULL for a slot that is not followed
	uint32_t survivors;			   // processes that ran on after the last news
};

// Adopts new threads, and finishes those that have ended. With a `check_ns`, which is the present
// time, it also looks for processes that were killed.
void translated_threads_take_news(struct translated_threads *threads, uint64_t check_ns);
// Finishes all, whether they have ended or not, and releases the table.
void translated_threads_finish(struct translated_threads *threads);

// Makes the thread's row, or brings it up to date. The thread must have its pid.
uint32_t translated_thread_row(struct translated_threads *threads,
			       struct translated_thread *thread);
text_id wire_thread_name(struct recording *rec, const struct wire_thread *wire);
