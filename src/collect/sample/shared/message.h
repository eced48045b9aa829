// What the kernel and sear's other threads tell the sampler, cut loose from the rings.
#pragma once

#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "base/cursor.h"
#include "collect/sample/shared/counter_deltas.h"
#include "process/proc.h"
#include "unwind/stack_memory.h"
#include "unwind/tasks.h"

enum message_kind {
	MESSAGE_SAMPLE,	     // bytes: kernel addresses, then the stack
	MESSAGE_OUTER_STACK, // bytes: what lies beyond the window of a sample
	MESSAGE_MAPPING,     // bytes: the path
	MESSAGE_NAME,	     // bytes: the thread's name
	MESSAGE_EXEC,	     // bytes: the program's name, then any result of arguments_copy()
	MESSAGE_FORK,	     // of a process or a thread
	MESSAGE_EXIT,
	MESSAGE_BLOCKED, // these three come only if waits are followed, or copiers run
	MESSAGE_PREEMPTED,
	MESSAGE_SWITCH_IN,
	MESSAGE_LOST_SAMPLES,
	MESSAGE_LOST_TASK_RECORDS,
	MESSAGE_THROTTLED,
	MESSAGE_STOPPER_ENDED,
};

struct message {
	enum message_kind kind;
	pid_t pid, tid;
	uint64_t time_ns;
	struct message *next;	 // while it passes from one thread to another
	struct stopper *stopper; // that sent it, or NULL
	uint32_t periods;	 // of the thread's CPU time since that stopper's previous message
	union {
		struct {
			struct registers registers;
			bool has_registers, in_kernel;
			bool thread_is_stopped; // and waits for stopper_learn()
			uint32_t kernel_depth;
			uint32_t ring;
			uint32_t skipped; // other samples that this one stands for
			uint64_t period;  // of the event that took it, if the layout has that
			struct counter_values totals;
			const struct findings *findings; // of a stopper's probe, or NULL
		} sample;
		struct {
			uint64_t sample_ns;
			const struct findings *findings; // among the bytes, or NULL
			struct stack_piece pieces[MAX_STACK_PIECES - 1];
			bool goes_on[MAX_STACK_PIECES -
				     1]; // its copy did not meet the end of the memory
		} outer;
		struct {
			uint64_t start, end, file_offset;
			int fd; // owned by the message, or -1
			struct stat identity;
			const char *root;
		} mapping;
		struct {
			pid_t pid, tid;
		} parent;
		struct {
			uint64_t count;
			uint32_t ring;
		} lost;
	};
	size_t size;
	_Alignas(uint64_t) char bytes[];
};

// All zero but these and the bytes. Release it with free().
struct message *message_new(enum message_kind kind, uint64_t time_ns, size_t size);

// The mapped file is opened at once, before it can disappear.
struct message *message_of_mapping(struct task_moment at, struct mapped_range range);

// Takes the file of a MESSAGE_MAPPING.
struct code_file *tasks_add_file(struct tasks *tasks, struct message *message);
// Takes a message of the kinds from MESSAGE_MAPPING to MESSAGE_EXIT.
void tasks_apply(struct tasks *tasks, struct message *message);
// The row of the message's thread.
uint32_t tasks_thread(struct tasks *tasks, const struct message *message);

#define MESSAGE_ID_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define MESSAGE_SAMPLE_FIELDS (MESSAGE_ID_FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct record_layout {
	const struct arch *arch;
	bool has_kernel_stack; // samples have PERF_SAMPLE_CALLCHAIN too
	bool has_period;       // and PERF_SAMPLE_PERIOD
	bool is_task_ring;
	uint32_t ring;
	size_t value_count;    // of PERF_SAMPLE_READ, which is absent if that is 0
	bool values_have_loss; // each is followed by PERF_FORMAT_LOST
};

// The fields of a PERF_RECORD_SAMPLE. Its pointers lead into the record.
struct sample_record {
	struct task_moment at;
	uint64_t period;
	struct counter_values totals;
	uint64_t kernel_depth;
	const void *kernel_stack;
	bool has_registers;
	struct registers registers;
	struct stack_piece window;
};

// False if the record is damaged.
bool sample_record_parse(const struct record_layout *layout, struct cursor body,
			 struct sample_record *out);

struct message *message_of_sample(const struct sample_record *record, uint16_t misc, uint32_t ring);
// Takes any other record. NULL if it is of no interest.
struct message *message_from_record(const struct record_layout *layout,
				    const struct perf_event_header *header, struct cursor body);
