#include "collect/trace/code.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/trace/allocators.h"
#include "elf/dwarf.h"
#include "symbols/resymbolize.h"

void code_note_unseen(struct traced_code *code, const char *note)
{
	recording_add_note(code->rec, "%s", note);
	if (code->traces_heap && !recording_fact(code->rec, FACT_UNSEEN_HEAP))
		recording_add_fact(code->rec, FACT_UNSEEN_HEAP, note);
}

static uint32_t module_of(struct traced_code *code, struct traced_file *file)
{
	if (file->module)
		return file->module;
	struct module module = { MODULE_MEMORY, recording_intern(code->rec, file->path) };
	file->module = array_push(&code->rec->modules, module);
	if (file->binary) {
		module_adopt_binary(code->rec, file->module, file->binary);
		binary_expand_dwarf_ahead(file->binary);
	}
	return file->module;
}

static uint32_t number_function(struct traced_code *code, struct traced_file *file,
				uint64_t address, struct verdict verdict)
{
	array_extend(&code->functions, 1);
	if (!function_filter_keeps(code->filter, verdict) || code->functions.count == TRACE_SKIPPED)
		return TRACE_SKIPPED;
	uint32_t *number = map_slot(&file->number_at, address);
	if (!*number)
		*number = array_push(&code->functions, (struct numbered_function){ file, address });
	return *number | (verdict.is_trigger ? TRACE_IS_TRIGGER : 0);
}

static void make_plan(struct traced_code *code, struct traced_file *file)
{
	struct traceable *traceable = &file->traceable;
	traceable_find(file->binary, traceable);
	if (traceable->unknown_sleds)
		recording_add_note(
			code->rec,
			"%zu sleds of %s are of an unknown form and are not traced. Use clang 11 or later.",
			traceable->unknown_sleds, file->path);
	if (!traceable_is_instrumented(traceable))
		return;
	file->knows_all_functions = traceable->calls_hooks;
	if (traceable->calls_hooks || function_filter_is_set(code->filter))
		traceable_judge(traceable, file->binary, code->filter, traceable->calls_hooks);
	// A stripped file that calls hooks has no list of its functions. It counts as one that is
	// kept, since nothing tells how many the filter leaves out.
	code->instrumented_functions += MAX(traceable->functions.count, 1);
	code->kept_functions +=
		traceable->functions.count ? traceable_kept(traceable, code->filter) : 1;

	AUTO_ARRAY ARRAY(struct trace_step) plan = { 0 };
	array_for_each (sled, &traceable->sleds) {
		const struct traceable_function *function =
			&traceable->functions.items[sled->function];
		uint32_t number = number_function(code, file, function->address, function->verdict);
		if (number != TRACE_SKIPPED)
			array_push(&plan, (struct trace_step){ sled->address,
							       trace_code(sled->kind, number) });
	}
	for (size_t i = 0; traceable->calls_hooks && i < traceable->functions.count; i++) {
		const struct traceable_function *function = &traceable->functions.items[i];
		uint32_t number = number_function(code, file, function->address, function->verdict);
		array_push(&plan, (struct trace_step){ function->address,
						       trace_code(TRACE_HOOK_ENTRY, number) });
	}
	if (!plan.count)
		return;
	file->plan_offset =
		shared_memory_add_plan(code->memory, plan.items, plan.count * sizeof(*plan.items));
	file->plan_steps = file->plan_offset ? plan.count : 0;
	if (!file->plan_offset)
		recording_add_note(code->rec, "%s is not traced, for lack of memory.", file->path);
}

// The process holds the file open during its request, so /proc leads even to a file that has no
// name.
static int open_loaded_file(const struct trace_mailbox *request)
{
	if (request->fd < 0)
		return -1;
	AUTO_FREE char *held = string_format("/proc/%d/fd/%d", request->pid, request->fd);
	int fd = open(held, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 ? fd : open(request->text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_what_was_loaded(const struct binary *binary, const struct trace_mailbox *request)
{
	array_for_each (segment, &binary->segments)
		if (segment->p_type == PT_DYNAMIC)
			return request->bias + segment->p_vaddr == request->dynamic;
	return !request->dynamic;
}

static void plan_detours(struct traced_code *code, struct traced_file *file)
{
	AUTO(allocator_release) struct allocator allocator;
	allocator_find(file->binary, false, &allocator);
	AUTO_ARRAY ARRAY(struct detour) detours = { 0 };
	const char *missed = allocator.unknown;
	array_for_each (entry, &allocator.entries) {
		// tcmalloc brings its own mmap(), which no wrapper sees where it is linked in.
		if (entry->signature.role != ROLE_BLOCKS && !code->memory->control->traces_mappings)
			continue;
		struct detour detour;
		if (allocator_plan_detour(file->binary, entry, &detour))
			array_push(&detours, detour);
		else
			missed = missed ?: entry->name;
	}
	if (detours.count) {
		file->detour_count = detours.count;
		file->detour_offset = shared_memory_add_plan(
			code->memory, detours.items, detours.count * sizeof(*detours.items));
	}
	AUTO_FREE char *note = allocator_explain(&allocator, file->path, missed);
	if (note)
		code_note_unseen(code, note);
}

// Owns `fd`.
static void read_file(struct traced_code *code, struct traced_file *file, int fd,
		      const struct trace_mailbox *request)
{
	AUTO(error_drop) struct error *err = NULL;
	if (fd >= 0)
		err = binary_adopt_fd(fd, file->path, &file->binary);
	else if (!text_starts_with(file->path, "linux-vdso"))
		err = error_new("it cannot be read");
	if (file->binary && !is_what_was_loaded(file->binary, request)) {
		binary_free(take(&file->binary));
		err = error_new("it was replaced as soon as it was loaded");
	}
	if (err)
		recording_add_note(code->rec, "%s is not traced: %s.",
				   *file->path ? file->path : "A program", err->message);
	if (!file->binary)
		return;
	make_plan(code, file);
	if (code->traces_heap)
		plan_detours(code, file);
}

struct traced_file *code_load(struct traced_code *code, const struct trace_mailbox *request)
{
	AUTO(fd_close) int fd = open_loaded_file(request);
	struct stat info;
	uint32_t id;
	if (fd >= 0 && fstat(fd, &info) == 0) {
		uint64_t key[] = { info.st_dev, info.st_ino, info.st_size,
				   timespec_to_ns(info.st_mtim) };
		id = intern_bytes(&code->identities, key, sizeof(key));
	} else {
		id = intern_text(&code->identities, request->text);
	}
	array_extend(&code->files, (size_t)id + 1);
	if (!code->files.items[id]) {
		struct traced_file *file = code->files.items[id] = NEW(struct traced_file);
		file->path = string_copy(request->text);
		read_file(code, file, fd_take(&fd), request);
	}
	return code->files.items[id];
}

static const struct loaded_object *object_at(const struct loaded_objects *objects, uint64_t address)
{
	array_for_each (object, objects)
		if (address >= object->start && address < object->end)
			return object;
	return NULL;
}

uint64_t code_detours(const struct loaded_objects *objects, uint64_t address)
{
	const struct loaded_object *object = object_at(objects, address);
	return object ? object->file->detour_offset : 0;
}

uint32_t code_number_function(struct traced_code *code, const struct loaded_objects *objects,
			      uint64_t address)
{
	const struct loaded_object *object = object_at(objects, address);
	if (!object || !object->file->binary)
		return TRACE_SKIPPED;
	struct traced_file *file = object->file;
	address -= object->bias;
	// An inlined function may have its address in a library that is not instrumented.
	if (function_filter_is_set(code->filter) && !file->knows_all_functions)
		traceable_judge(&file->traceable, file->binary, code->filter, true);
	file->knows_all_functions = true;
	return number_function(
		code, file, address,
		traceable_verdict(&file->traceable, file->binary, code->filter, address));
}

static union trace_rule simplify(const struct arch *arch, const struct rule *rule)
{
	enum { WORD = sizeof(uint64_t) };
	const union trace_rule other = { .kind = TRACE_RULE_OTHER };
	if (rule->kind == RULE_ROOT || rule->kind == RULE_NONE)
		return (union trace_rule){ .kind = rule->kind == RULE_ROOT ? TRACE_RULE_ROOT
									   : TRACE_RULE_NONE };
	bool from_sp = rule->cfa_register == arch->dwarf_sp;
	if (rule->kind != RULE_FLAT || rule->is_signal_frame || rule->return_offset != -WORD ||
	    (!from_sp && rule->cfa_register != arch->dwarf_fp))
		return other;
	int fp_offset = 0;
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved_registers[i] == arch->dwarf_fp)
			fp_offset = rule->saved_offsets[i];
	union trace_rule simple = { { from_sp ? TRACE_RULE_FROM_SP : TRACE_RULE_FROM_FP,
				      -fp_offset / WORD, rule->cfa_offset / WORD } };
	return simple.fp_words * WORD == -fp_offset && simple.cfa_words * WORD == rule->cfa_offset
		       ? simple
		       : other;
}

// Go calls C on another stack, and its .debug_frame does not describe that switch. The runtime
// reads whatever a rule points to, so it must get no rule for Go code.
static bool is_go_code(const struct traced_file *file, uint64_t address)
{
	struct section section;
	if (!binary_find_section(file->binary, ".go.buildinfo", &section))
		return false;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	return !file->rules->eh_frame ||
	       dwarf_cfi_addrframe(file->rules->eh_frame, address, &frame) != 0;
}

union trace_rule code_caller_rule(const struct loaded_objects *objects, uint64_t address)
{
	const struct loaded_object *object = object_at(objects, address);
	struct traced_file *file = object ? object->file : NULL;
	if (!file || !file->binary || !file->binary->arch)
		return (union trace_rule){ .kind = TRACE_RULE_OTHER };
	file->rules = file->rules ?: rule_table_new(file->binary);
	if (is_go_code(file, address - object->bias))
		return (union trace_rule){ .kind = TRACE_RULE_NONE };
	return simplify(file->binary->arch, rule_table_find(file->rules, address - object->bias));
}

uint32_t code_function_location(void *context, uint32_t number)
{
	struct traced_code *code = context;
	struct numbered_function *function = &code->functions.items[number];
	if (!function->location)
		function->location = array_push(
			&code->rec->locations,
			(struct location){ module_of(code, function->file), function->address });
	return function->location;
}

struct location code_locate(struct traced_code *code, const struct loaded_objects *objects,
			    uint64_t address)
{
	const struct loaded_object *object = object_at(objects, address);
	if (!object)
		return (struct location){ 0, address };
	return (struct location){ module_of(code, object->file), address - object->bias };
}

void code_search_trigger(struct traced_code *code, struct trigger_search *search)
{
	array_for_each (file, &code->files)
		if (*file && (*file)->binary)
			trigger_search_in(search, (*file)->binary, &(*file)->traceable);
}

struct binary **code_finish(struct traced_code *code)
{
	struct binary **binaries = must_zalloc(code->rec->modules.count, sizeof(struct binary *));
	array_for_each (entry, &code->files) {
		struct traced_file *file = *entry;
		if (!file)
			continue;
		rule_table_free(file->rules);
		if (file->module)
			binaries[file->module] = file->binary;
		else
			binary_free(file->binary);
		traceable_release(&file->traceable);
		map_release(&file->number_at);
		free(file->path);
		free(file);
	}
	free(code->files.items);
	free(code->functions.items);
	intern_release(&code->identities);
	return binaries;
}
