#include "interpreters/lean_files.h"

#include <limits.h>

#include "base/text.h"
#include "interpreters/lean_objects.h"

enum { MAX_SOURCE_SIZE = 256 << 20 };

static char *absolute_path(pid_t pid, const char *name)
{
	char folder[PATH_MAX];
	AUTO_FREE char *link = string_format("/proc/%d/cwd", pid);
	// A name such as <stdin> is no path.
	ssize_t length = strchr("/<", *name) ? -1 : readlink(link, folder, sizeof(folder));
	AUTO_FREE char *path = length < 0 ? string_copy(name)
					  : string_format("%.*s/%s", (int)length, folder, name);
	char *real = *path == '/' ? realpath(path, NULL) : NULL;
	return real ?: take(&path);
}

static struct lean_file *read_file(pid_t pid, const struct lean_context *context)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	if (!lean_read_string(pid, context->file_name, PATH_MAX, &name) ||
	    !lean_read_string(pid, context->source, MAX_SOURCE_SIZE, &text) ||
	    text.count != context->source_size)
		return NULL;
	struct lean_file *file = NEW(struct lean_file);
	file->path = absolute_path(pid, buffer_text(&name));
	lean_outline_make(buffer_text(&text), context->source_size, &file->outline);
	array_for_each (command, &file->outline.commands)
		if (command->is_named)
			*map_slot(&file->line_by_name, command->name) = command->line;
	return file;
}

struct lean_file *lean_file_of(struct lean_files *files, const struct interpreted_process *process,
			       const struct lean_context *context)
{
	uint64_t key[] = { process->row, context->file_name, context->source,
			   context->source_size };
	uint32_t id = intern_bytes(&files->keys, key, sizeof(key));
	array_extend(&files->list, (size_t)id + 1);
	struct lean_file **file = &files->list.items[id];
	if (!*file)
		*file = read_file(process->pid, context);
	if (*file)
		*map_slot(&files->latest, process->row) = id;
	return *file;
}

struct lean_file *lean_latest_file(const struct lean_files *files,
				   const struct interpreted_process *process)
{
	uint32_t id = map_get(&files->latest, process->row);
	return id ? files->list.items[id] : NULL;
}

struct lean_part_list lean_name_as_written(struct lean_part_list name)
{
	for (bool is_private = name.count && lean_part_is(name.items, "_private");
	     is_private && name.count; name.items++, name.count--)
		is_private = !name.items->is_number;
	return name;
}

// Such as `_lam_0`. A macro or tactic rule is `_aux_…`, and a declaration of its own.
static bool is_added_by_compiler(const struct lean_part *part)
{
	return lean_part_starts_with(part, "_") && !lean_part_starts_with(part, "_aux_");
}

// What is made from a declaration has more parts at the end of its name. But so has any member of
// its namespace, such as an instance whose name is not in the text.
static uint32_t find_longest_prefix(struct lean_file *file, struct lean_part_list name)
{
	name = lean_name_as_written(name);
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t whole = name.count; name.count; name.count--) {
		text.count = 0;
		lean_print(&text, &name);
		uint32_t id = intern_bytes(&file->outline.names, text.items, text.count);
		if (name.count < whole && map_get(&file->outline.is_namespace, id) &&
		    !is_added_by_compiler(&name.items[name.count]))
			return 0;
		uint32_t line = map_get(&file->line_by_name, id);
		if (line)
			return line;
	}
	return 0;
}

// A specialized copy is named `function._at_.place`, and may be of a function from elsewhere.
uint32_t lean_file_find_function(struct lean_file *file, const struct lean_part_list *name)
{
	uint32_t line = 0;
	for (size_t start = 0, end = 0; !line && end <= name->count; end++) {
		if (end < name->count && !lean_part_is(&name->items[end], "_at_"))
			continue;
		line = find_longest_prefix(
			file, (struct lean_part_list){ name->items + start, end - start });
		start = end + 1;
	}
	return line;
}

void lean_files_release(struct lean_files *files)
{
	array_for_each (entry, &files->list) {
		struct lean_file *file = *entry;
		if (!file)
			continue;
		free(file->path);
		lean_outline_release(&file->outline);
		map_release(&file->line_by_name);
		free(file);
	}
	free(files->list.items);
	intern_release(&files->keys);
	map_release(&files->latest);
}
