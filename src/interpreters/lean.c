// Lean: its interpreted functions, and at the root of a stack the declaration and line at work.
#include "base/text.h"
#include "elf/symtab.h"
#include "interpreters/lean_calls.h"
#include "interpreters/lean_checks.h"

enum { ENOUGH_FAILURES = 20 };

struct lean_library {
	char *path;
	struct interpreted_modules *modules;
	struct lean_code code;
	struct lean_kernel kernel;
	GElf_Sym command_loop; // a function that is on the stack while a command is elaborated
	struct lean_files files;
	struct lean_calls *calls;
	// Samples with a declaration, and those inside a command that had a probe or none.
	uint64_t placed, probed, unprobed;
};

struct lean_findings {
	struct lean_contexts contexts;
	struct lean_checks checks; // only if there is no context
};

_Static_assert(sizeof(struct lean_findings) <= sizeof(struct findings), "findings are too small");

static void *open_library(struct binary *binary, struct interpreted_modules *modules)
{
	GElf_Sym command_loop;
	if (!binary_find_export(binary, "l_Lean_Elab_Command_elabCommandTopLevel", &command_loop))
		return NULL;
	struct lean_library *library = NEW(struct lean_library);
	*library = (struct lean_library){ string_copy(binary->path), modules,
					  .command_loop = command_loop,
					  .calls = lean_calls_new(binary, modules) };
	lean_code_read(binary, &library->code);
	lean_kernel_read(binary, &library->kernel);
	return library;
}

static void probe(const struct interpreted_process *process, const struct probed_thread *thread,
		  struct findings *out)
{
	const struct lean_library *library = process->library;
	struct lean_findings found = { 0 };
	lean_contexts_find(&library->code, process->bias, thread, &found.contexts);
	if (!found.contexts.count)
		lean_checks_find(&library->kernel, process->bias, thread, &found.checks);
	memcpy(out, &found, sizeof(found));
}

struct place {
	struct lean_file *file;
	const struct lean_command *command; // or NULL if there is no place
	uint32_t position;
	size_t depth;
};

static struct place place_of(struct lean_library *library,
			     const struct interpreted_process *process, const struct walk *walk,
			     const struct lean_context *context)
{
	struct place place = { .position = context->position,
			       .depth = lean_context_depth(context, walk) };
	// What Lean does at the end of the file belongs to no command.
	if (place.depth != SIZE_MAX && context->position < context->source_size)
		place.file = lean_file_of(&library->files, process, context);
	if (place.file)
		place.command = lean_outline_command_at(&place.file->outline, context->position);
	return place;
}

// The innermost frame decides the command. A register can carry an outer context through inner
// frames, but a part of some syntax never starts before the whole, so the last position is the
// best.
static struct place find_place(struct lean_library *library,
			       const struct interpreted_process *process, const struct walk *walk,
			       const struct lean_contexts *contexts)
{
	struct place places[MAX_LEAN_CONTEXTS];
	struct place best = { .depth = SIZE_MAX };
	for (size_t i = 0; i < contexts->count; i++) {
		places[i] = place_of(library, process, walk, &contexts->items[i]);
		if (places[i].command && places[i].depth < best.depth)
			best = places[i];
	}
	for (size_t i = 0; i < contexts->count; i++)
		if (places[i].command == best.command && places[i].position > best.position)
			best = places[i];
	return best;
}

static struct location frame_of(struct lean_library *library, struct place place)
{
	struct interpreted_module *module =
		interpreted_module(library->modules, DECLARATIONS_MODULE);
	const struct lean_outline *outline = &place.file->outline;
	const struct lean_command *command = place.command;
	uint32_t function = interpreted_function(&module->symbols,
						 intern_get(&outline->names, command->name).bytes,
						 place.file->path, command->line);
	// Work on the whole command counts for the line of its keyword, and not of its comment.
	uint32_t line = place.position == command->start
				? command->line
				: lean_outline_line_at(outline, place.position);
	return (struct location){ module->id, interpreted_line(&module->symbols, function, line) };
}

// The frame of the declaration that the kernel is checking, or one without a module. A generated
// lemma has the line of the definition that it is about, if that is in this file.
static struct location frame_of_check(struct lean_library *library,
				      const struct interpreted_process *process,
				      const struct walk *walk, const struct lean_checks *checks)
{
	// A program may also use the kernel without checking any file.
	struct lean_file *file = lean_latest_file(&library->files, process);
	AUTO(lean_parts_release) struct lean_parts parts = { 0 };
	if (!file || !checks->count ||
	    !lean_checks_name(&library->kernel, process, walk, checks, &parts))
		return (struct location){ 0 };
	struct lean_part_list written = lean_name_as_written(parts.list);
	AUTO_BUFFER struct buffer name = { 0 };
	lean_print(&name, &written);
	uint32_t line = lean_file_find_function(file, &parts.list);
	struct interpreted_module *module =
		interpreted_module(library->modules, DECLARATIONS_MODULE);
	uint32_t function = interpreted_function(&module->symbols, buffer_text(&name),
						 line ? file->path : NULL, line);
	return (struct location){ module->id, function };
}

static bool is_inside_command(const struct lean_library *library,
			      const struct interpreted_process *process, const struct walk *walk)
{
	array_for_each (frame, &walk->frames)
		if (frame->module == process->module &&
		    frame->address - library->command_loop.st_value < library->command_loop.st_size)
			return true;
	return false;
}

static bool rewrite(const struct interpreted_process *process,
		    const struct interpreted_sample *sample)
{
	struct lean_library *library = process->library;
	struct lean_findings found = { 0 };
	if (sample->findings)
		memcpy(&found, sample->findings, sizeof(found));
	struct place place = find_place(library, process, sample->walk, &found.contexts);
	struct location root =
		place.command ? frame_of(library, place)
			      : frame_of_check(library, process, sample->walk, &found.checks);
	if (!library->placed && is_inside_command(library, process, sample->walk))
		++*(sample->findings ? &library->probed : &library->unprobed);
	lean_calls_rewrite(library->calls, process, sample,
			   lean_latest_file(&library->files, process));
	if (!root.module)
		return false;
	array_push(&sample->walk->frames, root);
	library->placed++;
	return true;
}

static void close_library(void *context, struct recording *rec)
{
	struct lean_library *library = context;
	if (!library->placed && library->probed >= ENOUGH_FAILURES)
		recording_add_note(
			rec,
			"Stacks have no Lean declarations: the objects of %s are not laid out as sear expects.",
			library->path);
	else if (!library->placed && library->unprobed >= ENOUGH_FAILURES)
		recording_add_note(
			rec,
			"Stacks have no Lean declarations: sear could not read Lean's memory at the moment of a sample. That needs the right to debug it, and --stacks auto or exact.");
	const char *obstacle = lean_calls_obstacle(library->calls);
	if (obstacle)
		recording_add_note(rec, "Interpreted Lean functions have no names in %s: %s.",
				   library->path, obstacle);
	lean_calls_finish(library->calls);
	lean_files_release(&library->files);
	free(library->code.is_exported);
	free(library->path);
	free(library);
}

const struct interpreter lean_interpreter = { open_library, probe, rewrite, close_library };
