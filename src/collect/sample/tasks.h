// Follows processes and threads through fork, exec and exit, and keeps their rows in the recording.
#pragma once

#include "collect/sample/message.h"
#include "recording/writer.h"
#include "unwind/address_space.h"

struct live_process {
	struct address_space space;
	uint32_t thread_count;
	bool is_starting; // between an exec and the new program's first instruction
};

// Start with all zero but the first four.
struct tasks {
	struct recording *rec;
	struct writer *writer;
	struct code_files *files;
	uint64_t start_ns;
	ARRAY(struct live_process) processes; // by row
	struct map process_by_pid, thread_by_tid;
};

// Takes a message of the kinds from MESSAGE_MAPPING to MESSAGE_EXIT.
void tasks_apply(struct tasks *tasks, struct message *message);
// The row of the message's thread. One whose fork was lost is made up.
uint32_t tasks_thread(struct tasks *tasks, const struct message *message);
// Valid until the next of the calls above.
struct live_process *tasks_process_of(struct tasks *tasks, uint32_t thread);
uint64_t tasks_elapsed_ns(const struct tasks *tasks, const struct message *message);
void tasks_release(struct tasks *tasks);
