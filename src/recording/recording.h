// The model that collectors fill and views read; docs/format.md describes its file.
//
// Rows refer to each other by index. Row 0 of every table is zeroed and means "none", so every
// index of a loaded recording is safe to follow. Fields of type text_id index `strings`.
// Event streams stay in the file: see reader.h.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "recording/facts.h"

typedef uint32_t text_id;

// A row of metadata, as the file spells it. facts.h lists the keys.
struct fact {
	text_id key, value;
};

// One of the recordings that were merged into this one.
struct origin {
	text_id host;
	text_id labels; // KEY=VALUE, with a line feed after each
	uint64_t start_unix_ns;
};

// One program image: an exec starts a new row with the same pid. Times count from the start of the
// recording, and an `end_ns` of 0 means that the end was not seen.
struct process {
	uint32_t pid, parent;
	text_id name;
	uint64_t start_ns, end_ns;
	uint32_t origin; // in a merged recording; otherwise the facts say where it ran
	text_id files;	 // those of its arguments that name files, each with a NUL
};

struct thread {
	uint32_t tid, process;
	text_id name;
	uint64_t start_ns, end_ns;
};

enum module_kind {
	MODULE_MEMORY,	   // code with no file; addresses are those of the process
	MODULE_ELF,	   // addresses are the file's own virtual addresses
	MODULE_UNREADABLE, // a file that could not be used; addresses are file offsets
	MODULE_KERNEL,
};

// Modules that hold no code are known by their paths. This one holds the innermost frame of the
// stacks of time that was not sampled on a CPU. Its addresses are values of enum wait_kind.
#define OFF_CPU_MODULE "[off-cpu]"
// This module stands for the calling contexts of a count that were not kept.
#define OTHER_CALLS_NAME "[other calls]"
// This module stands for CPU time without samples, as do a function, a thread and a process of this
// name.
#define UNSAMPLED_NAME "[not sampled]"
// This module stands for the kernel's work at the end of a process, after its timer has stopped.
#define PROCESS_EXIT_NAME "[process exit]"
// The functions of the first of these are the commands of Lean files, and head the stacks that work
// on them. Those of the second are what Lean's interpreter runs.
#define DECLARATIONS_MODULE "[lean declarations]"
#define LEAN_INTERPRETED_MODULE "[lean interpreter]"

enum wait_kind { WAIT_NONE, WAIT_BLOCKED, WAIT_FOR_CPU, WAIT_IN_KERNEL, WAIT_KIND_COUNT };
extern const char *const wait_kind_names[WAIT_KIND_COUNT];

struct module {
	uint32_t kind;
	text_id path;
	text_id build_id; // lower-case hex; for the kernel, the id of the boot
	text_id image;	  // the whole ELF file, if it exists only in memory
	uint64_t size, mtime_ns;
};

// An instruction. In a caller it is the return address less one, which lies inside the call.
struct location {
	uint32_t module;
	uint64_t address;
};

// The first rows of the stack table are roots that say how the stacks under them ended.
enum stack_end {
	STACK_COMPLETE,
	STACK_INFERRED, // reached the root, but some step had no unwind data behind it
	STACK_CUT_WINDOW,
	STACK_CUT_NO_UNWIND_DATA,
	STACK_CUT_TOO_DEEP,
	STACK_CUT_NO_CALLERS, // an instruction that was counted without its context
	STACK_CUT_TOO_MANY,
	STACK_END_COUNT = 8, // the spare ones are further reasons for a cut
};

// A stack is the index of its innermost node. Parents come before their children.
struct stack_node {
	uint32_t parent, location;
};

struct function {
	uint32_t module;
	text_id symbol, name; // as in the binary, and readable
	text_id file;
	uint32_t line;
	uint64_t address, size; // 0 if it exists only inlined
};

// A line of a function. `inlined_into` is the frame of the call site, and comes earlier.
struct frame {
	uint32_t function;
	text_id file;
	uint32_t line, inlined_into;
};

// What a source file held when the recording was made.
struct source_file {
	text_id path;
	uint64_t digest;
};

// What is kept when a view hides frames. All zero unless one does.
struct hiding {
	// As they were, for the filters that choose stacks.
	struct stack_node *stacks;
	uint32_t *location_frames;
	bool *is_call_hidden; // by stack
	bool drops_calls;     // as opposed to inlined functions only
};

struct recording {
	struct intern_table strings;
	ARRAY(struct fact) facts;
	ARRAY(struct origin) origins;
	ARRAY(struct process) processes;
	ARRAY(struct thread) threads;
	ARRAY(struct module) modules;
	ARRAY(struct location) locations;
	ARRAY(struct stack_node) stacks;
	ARRAY(struct function) functions;
	ARRAY(struct frame) frames;
	// The innermost frame of each location. Locations past its end are not symbolized yet.
	ARRAY(uint32_t) location_frames;
	ARRAY(struct source_file) source_files;
	bool is_prepared; // whether its kind's prepare() has run
	struct hiding hiding;
};

struct recording *recording_new(void);
void recording_free(struct recording *rec);
DEFINE_DROP(recording)

// Borrowed until recording_free().
static inline const char *recording_text(const struct recording *rec, text_id id)
{
	return intern_get(&rec->strings, id).bytes;
}

static inline text_id recording_intern(struct recording *rec, const char *text)
{
	return intern_text(&rec->strings, text);
}

void recording_add_fact(struct recording *rec, enum fact_key key, const char *value);
void recording_set_number(struct recording *rec, enum fact_key key, uint64_t value);
// Adds a sentence that every report shows, unless it is there already.
PRINTF_LIKE(2) void recording_add_note(struct recording *rec, const char *format, ...);
// Adds a row of another recording, whether or not its key is known.
void recording_copy_fact(struct recording *rec, const struct recording *from,
			 const struct fact *fact);

// The last value of `key`, or NULL.
const char *recording_fact(const struct recording *rec, enum fact_key key);
// 0 if there is none.
uint64_t recording_number(const struct recording *rec, enum fact_key key);
// Walks a list: start with *position = 0, and stop at NULL.
const char *recording_next_fact(const struct recording *rec, enum fact_key key, size_t *position);
const char *recording_first_fact(const struct recording *rec, enum fact_key key);

// For keys of TYPE_BY_NAME.
void recording_set_fact_about(struct recording *rec, enum fact_key key, const char *name,
			      const char *value);
const char *recording_fact_about(const struct recording *rec, enum fact_key key, const char *name);

// Returns the name in a value of the form `COUNT NAME`.
const char *fact_split_count(const char *value, uint64_t *count);
// Walks the regions that a program marked, and returns their names.
const char *recording_next_region(const struct recording *rec, size_t *position, uint64_t *count);

// The frame of the function that holds a symbolized location, as opposed to the functions inlined
// there.
static inline uint32_t outermost_frame(const struct recording *rec, uint32_t location)
{
	uint32_t frame = rec->location_frames.items[location];
	while (rec->frames.items[frame].inlined_into)
		frame = rec->frames.items[frame].inlined_into;
	return frame;
}

static inline uint32_t outermost_function(const struct recording *rec, uint32_t location)
{
	return rec->frames.items[outermost_frame(rec, location)].function;
}

static inline bool is_hidden_call(const struct recording *rec, uint32_t stack)
{
	return rec->hiding.drops_calls && rec->hiding.is_call_hidden[stack];
}

// Where and when a process ran, from its origin or else from the facts. It may add strings.
struct origin recording_origin(struct recording *rec, uint32_t process);

// Takes the next label off a copy of an origin's list, which it cuts into pieces.
bool origin_next_label(char **rest, char **key, char **value);

// Whether it is the module of that path, such as OFF_CPU_MODULE.
bool recording_module_is(const struct recording *rec, uint32_t module, const char *path);
// The file name without its folder, or a label in brackets.
const char *recording_module_name(const struct recording *rec, uint32_t module);
