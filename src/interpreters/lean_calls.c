#include "interpreters/lean_calls.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "base/text.h"
#include "base/thread.h"
#include "elf/symtab.h"
#include "elf/toolchain_names.h"
#include "interpreters/lean_imports.h"
#include "interpreters/lean_objects.h"

// `IR.Decl.fdecl`
enum { DECLARATION_NAME, DECLARATION_PARAMETERS, DECLARATION_BODY = 3, DECLARATION_FIELDS = 5 };
enum { BODY_OFFSET = sizeof(struct lean_header) + DECLARATION_BODY * sizeof(uint64_t) };

enum {
	MAX_SLOTS = 256,
	ENOUGH_VOTES = 32,
	// So near its start, a function may not have stored its argument yet.
	PROLOGUE_SIZE = 64,
	ENOUGH_FAILURES = 20,
};

enum frame_kind { FRAME_OTHER, FRAME_HELPER, FRAME_BODY };

struct interpreter_code {
	uint64_t start, size;
	enum frame_kind kind;
};

// What was last read at one address of one process.
struct known_declaration {
	uint32_t process, function; // 0 if it was no declaration
	uint64_t name_hash, sample;
	bool is_permanent;
};

// A function that ran before sear knew which file its process checks.
struct early_function {
	uint32_t process, function;
};

struct lean_calls {
	struct interpreted_modules *modules;
	struct binary *binary; // the finder's own
	pthread_t finder;
	bool is_finding, has_body;
	atomic_bool is_ready;
	ARRAY(struct interpreter_code) code; // sorted

	// For each slot of a frame, how often it held the only declaration that fitted.
	uint32_t votes[MAX_SLOTS];
	size_t best_slot;
	struct map known_at; // an index into `known`, plus one
	ARRAY(struct known_declaration) known;
	ARRAY(struct early_function) early;
	uint32_t latest_early; // new functions have higher addresses
	uint64_t sample_count, named_frames, failed_frames;
	struct lean_parts name;
	struct lean_imports imports;
};

static void add_code(void *context, uint64_t start, uint64_t size, const char *symbol)
{
	struct lean_calls *calls = context;
	if (!size || !text_starts_with(symbol, "_Z") ||
	    !(strstr(symbol, "4lean2ir") || text_starts_with(symbol, "_ZN4lean5curry")))
		return;
	bool is_body = text_starts_with(symbol, "_ZN4lean2ir11interpreter9eval_bodyE");
	array_push(&calls->code,
		   (struct interpreter_code){ start, size, is_body ? FRAME_BODY : FRAME_HELPER });
	calls->has_body |= is_body;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct interpreter_code *)left)->start,
		       ((const struct interpreter_code *)right)->start);
}

static void *find_code(void *context)
{
	struct lean_calls *calls = context;
	for (struct symbol_walk walk = symbol_walk_init(calls->binary); symbol_walk_next(&walk);)
		if (walk.table.header.sh_type == SHT_SYMTAB &&
		    GELF_ST_TYPE(walk.symbol.st_info) == STT_FUNC)
			add_code(calls, walk.symbol.st_value, walk.symbol.st_size,
				 symbol_walk_name(&walk));
	if (!calls->has_body)
		toolchain_runtime_names_visit(calls->binary, add_code, calls);
	array_sort(&calls->code, by_start);
	binary_free(take(&calls->binary));
	calls->is_ready = true;
	return NULL;
}

struct lean_calls *lean_calls_new(const struct binary *binary, struct interpreted_modules *modules)
{
	struct lean_calls *calls = NEW(struct lean_calls);
	calls->modules = modules;
	int fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
	if (fd >= 0)
		error_free(binary_adopt_fd(fd, binary->path, &calls->binary));
	if (!calls->binary)
		return calls;
	calls->binary->root = binary->root;
	calls->is_finding = thread_start(&calls->finder, find_code, calls) == 0;
	if (!calls->is_finding)
		find_code(calls);
	return calls;
}

static void await_code(struct lean_calls *calls)
{
	if (calls->is_finding)
		pthread_join(calls->finder, NULL);
	calls->is_finding = false;
}

static const struct interpreter_code *code_at(const struct lean_calls *calls, uint64_t address)
{
	const struct interpreter_code *code = calls->code.items;
	size_t low = count_while(i, calls->code.count, code[i].start <= address);
	return low && address - code[low - 1].start < code[low - 1].size ? &code[low - 1] : NULL;
}

struct rewriting {
	struct lean_calls *calls;
	const struct interpreted_process *process;
	const struct interpreted_sample *sample;
	struct lean_file *file;
};

static struct interpreted_module *module_of(const struct lean_calls *calls)
{
	return interpreted_module(calls->modules, LEAN_INTERPRETED_MODULE);
}

static uint32_t add_early_function(const struct rewriting *r, const char *symbol)
{
	struct lean_calls *calls = r->calls;
	uint32_t row = r->process->row;
	uint32_t function = interpreted_function_of(&module_of(calls)->symbols, symbol, row);
	if (function > calls->latest_early) {
		array_push(&calls->early, (struct early_function){ row, function });
		calls->latest_early = function;
	}
	return function;
}

// Without this, such a function would have one row with a source and one without.
static void place_early_functions(const struct rewriting *r)
{
	struct lean_calls *calls = r->calls;
	size_t kept = 0;
	array_for_each (early, &calls->early) {
		if (early->process != r->process->row) {
			calls->early.items[kept++] = *early;
			continue;
		}
		struct interpreted_symbols *symbols = &module_of(calls)->symbols;
		const char *encoded = interpreted_symbol(symbols, early->function) + strlen("l_");
		lean_decode(encoded, strlen(encoded), &calls->name);
		interpreted_function_move(symbols, early->function, r->file->path,
					  lean_file_find_function(r->file, &calls->name.list));
	}
	calls->early.count = kept;
}

static uint32_t read_function(const struct rewriting *r, uint64_t address,
			      const struct lean_object *declaration)
{
	struct lean_parts *parts = &r->calls->name;
	if (!lean_read_name(r->process->pid, declaration->fields[DECLARATION_NAME], parts))
		return 0;
	AUTO_BUFFER struct buffer symbol = { 0 };
	buffer_add_text(&symbol, "l_");
	lean_encode(&symbol, &parts->list);
	bool is_imported = !declaration->header.references;
	if (!is_imported && !r->file)
		return add_early_function(r, buffer_text(&symbol));
	struct lean_file *file = is_imported ? NULL : r->file;
	uint32_t function = interpreted_function(
		&module_of(r->calls)->symbols, buffer_text(&symbol), file ? file->path : NULL,
		file ? lean_file_find_function(file, &parts->list) : 0);
	if (is_imported)
		lean_imports_add(&r->calls->imports, r->process, address, buffer_text(&symbol),
				 function);
	return function;
}

static void read_declaration(const struct rewriting *r, uint64_t address,
			     struct known_declaration *known)
{
	pid_t pid = r->process->pid;
	struct lean_object declaration;
	struct lean_object parameters;
	// The last samples of a process are unwound after its end.
	if (!lean_read(pid, address, DECLARATION_FIELDS, &declaration))
		return;
	uint64_t name = declaration.fields[DECLARATION_NAME];
	uint64_t hash = lean_is(declaration.header, 0, DECLARATION_FIELDS)
				? lean_read_name_hash(pid, name)
				: 0;
	if (hash && hash == known->name_hash)
		return;
	bool fits = hash &&
		    lean_read(pid, declaration.fields[DECLARATION_PARAMETERS], 1, &parameters) &&
		    parameters.header.tag == LEAN_TAG_ARRAY;
	known->function = fits ? read_function(r, address, &declaration) : 0;
	known->is_permanent = known->function && !declaration.header.references;
	// It is read again once its file is known.
	known->name_hash = known->function && r->file ? hash : 0;
}

// The declarations of the current file can be freed, so each sample reads them again.
static uint32_t function_declared_at(const struct rewriting *r, uint64_t address)
{
	struct lean_calls *calls = r->calls;
	uint32_t row = r->process->row;
	uint32_t *index = map_slot(&calls->known_at, address ^ (uint64_t)row << 48);
	if (!*index)
		*index = array_push(&calls->known, (struct known_declaration){ row }) + 1;
	struct known_declaration *known = &calls->known.items[*index - 1];
	if (known->process != row)
		*known = (struct known_declaration){ row };
	if (!known->is_permanent && known->sample != calls->sample_count)
		read_declaration(r, address, known);
	known->sample = calls->sample_count;
	return known->function;
}

// The registers of a frame, and then its words from the outer end.
struct slots {
	uint64_t words[MAX_SLOTS];
	size_t count;
};

static void read_slots(const struct interpreted_sample *sample, size_t frame, struct slots *out)
{
	const uint64_t *registers = frame_registers_at(sample->walk, frame);
	out->count = sample->walk->registers->stride;
	memcpy(out->words, registers, out->count * sizeof(uint64_t));
	for (uint64_t at = *frame_registers_at(sample->walk, frame + 1) - sizeof(uint64_t);
	     at >= *registers && out->count < MAX_SLOTS &&
	     stack_memory_read(sample->stack, at, &out->words[out->count]);
	     at -= sizeof(uint64_t))
		out->count++;
}

static uint32_t function_of_body(const struct rewriting *r, uint64_t body,
				 const struct slots *caller)
{
	uint64_t declaration = body - BODY_OFFSET;
	for (size_t i = 0; lean_is_pointer(declaration) && i < caller->count; i++)
		if (caller->words[i] == declaration)
			return function_declared_at(r, declaration);
	return 0;
}

// The function that this frame of `eval_body` runs, or 0 unless that is certain.
static uint32_t function_of_frame(const struct rewriting *r, size_t frame)
{
	struct lean_calls *calls = r->calls;
	struct slots own;
	struct slots caller;
	read_slots(r->sample, frame, &own);
	read_slots(r->sample, frame + 1, &caller);
	if (calls->votes[calls->best_slot] >= ENOUGH_VOTES)
		return calls->best_slot < own.count
			       ? function_of_body(r, own.words[calls->best_slot], &caller)
			       : 0;
	// Words that earlier calls have left behind can fit too.
	uint32_t functions[MAX_SLOTS];
	uint32_t only = 0;
	for (size_t i = 0; i < own.count; i++) {
		functions[i] = function_of_body(r, own.words[i], &caller);
		if (functions[i] && only && functions[i] != only)
			return 0;
		only = functions[i] ?: only;
	}
	// A slot that lacks the right function even once is not the argument's.
	for (size_t i = 0; only && i < MAX_SLOTS; i++)
		calls->votes[i] = i < own.count && functions[i] ? calls->votes[i] + 1 : 0;
	for (size_t i = 0; only && i < own.count; i++)
		if (calls->votes[i] > calls->votes[calls->best_slot])
			calls->best_slot = i;
	return only;
}

static const struct interpreter_code *code_of_frame(const struct rewriting *r, size_t frame)
{
	const struct walk *walk = r->sample->walk;
	return frame < walk->frames.count && walk->frames.items[frame].module == r->process->module
		       ? code_at(r->calls, walk->frames.items[frame].address)
		       : NULL;
}

// A helper's frame goes with the next body outside it. The outermost ones, through which a closure
// enters the interpreter, go with the body that they call.
void lean_calls_rewrite(struct lean_calls *calls, const struct interpreted_process *process,
			const struct interpreted_sample *sample, struct lean_file *file)
{
	// While Lean starts and imports, samples should not pile up for the sake of a few frames.
	if (!file && !calls->is_ready)
		return;
	await_code(calls);
	calls->sample_count++;
	struct rewriting r = { calls, process, sample, file };
	if (file)
		place_early_functions(&r);
	struct location *frames = sample->walk->frames.items;
	size_t count = sample->walk->frames.count;
	size_t kept = 0;
	size_t helpers = 0; // the last so many of the frames kept
	bool follows_function = false;
	for (size_t i = 0; i <= count; i++) {
		const struct interpreter_code *code = code_of_frame(&r, i);
		if (!code) {
			kept -= follows_function ? helpers : 0;
			helpers = 0;
			follows_function = false;
		}
		if (i == count)
			break;
		struct location frame = frames[i];
		if (code && code->kind == FRAME_BODY) {
			bool can_tell = i + 2 < count &&
					(i || frame.address - code->start >= PROLOGUE_SIZE);
			uint32_t function = can_tell ? function_of_frame(&r, i) : 0;
			calls->named_frames += function != 0;
			calls->failed_frames += can_tell && !function;
			if (function) {
				kept -= helpers;
				frame = (struct location){ module_of(calls)->id, function };
			}
			helpers = 0;
			follows_function = function;
		} else if (code) {
			helpers++;
		}
		frames[kept++] = frame;
	}
	sample->walk->frames.count = kept;
}

const char *lean_calls_obstacle(struct lean_calls *calls)
{
	await_code(calls);
	if (!calls->has_body)
		return "it has no symbols for its interpreter, and no libleancpp.a beside it gives any";
	return !calls->named_frames && calls->failed_frames >= ENOUGH_FAILURES
		       ? "its interpreter's data could not be read, or is not laid out as sear expects"
		       : NULL;
}

void lean_calls_finish(struct lean_calls *calls)
{
	await_code(calls);
	if (calls->imports.functions.count)
		lean_imports_find_lines(&calls->imports, &module_of(calls)->symbols);
	lean_imports_release(&calls->imports);
	free(calls->code.items);
	map_release(&calls->known_at);
	free(calls->known.items);
	free(calls->early.items);
	lean_parts_release(&calls->name);
	free(calls);
}
