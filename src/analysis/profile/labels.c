#include "analysis/profile/labels.h"

#include "analysis/profile/categories.h"
#include "analysis/profile/declarations.h"
#include "base/text.h"
#include "demangle/demangle.h"

const char *const grouping_names[GROUPING_COUNT] = { "function", "line",       "module",
						     "thread",	 "process",    "instruction",
						     "category", "declaration" };

struct function_group {
	uint32_t first; // the function that stands for the group
	const char *name;
};

// Static C functions that share only a name stay apart: their files differ. A mangled name needs no
// file, unless it folds into a plain name of its own file, as a lambda of main() does. So those
// with plain names are grouped first.
static void fold_functions(const struct recording *rec, struct function_group *groups,
			   struct labels *labels)
{
	AUTO(intern_release) struct intern_table keys = { 0 };
	AUTO(map_release) struct map first_with_key = { 0 };
	AUTO_BUFFER struct buffer folded = { 0 };
	for (int is_mangled = 0; is_mangled <= 1; is_mangled++) {
		for (uint32_t id = 1; id < rec->functions.count; id++) {
			const struct function *function = &rec->functions.items[id];
			if ((function->symbol != function->name) != is_mangled ||
			    recording_module_is(rec, function->module, DECLARATIONS_MODULE))
				continue;
			folded.count = 0;
			fold_name(&folded, recording_text(rec, function->symbol), groups[id].name);
			uint32_t name = intern_text(&labels->folded_names, buffer_text(&folded));
			uint32_t key[] = {
				intern_text(&keys, recording_module_name(rec, function->module)),
				name,
				intern_text(&keys,
					    path_base_name(recording_text(rec, function->file)))
			};
			if (is_mangled &&
			    !map_get(&first_with_key, intern_bytes(&keys, key, sizeof(key))))
				key[2] = intern_text(&keys, "");
			uint32_t *first =
				map_slot(&first_with_key, intern_bytes(&keys, key, sizeof(key)));
			*first = *first ?: id;
			groups[id] = (struct function_group){
				*first, intern_get(&labels->folded_names, name).bytes
			};
		}
	}
}

static struct function_group *group_functions(const struct recording *rec, enum name_style names,
					      struct labels *labels)
{
	struct function_group *groups = must_zalloc(rec->functions.count, sizeof(*groups));
	for (uint32_t id = 0; id < rec->functions.count; id++) {
		const struct function *function = &rec->functions.items[id];
		groups[id] = (struct function_group){ id, id ? recording_text(rec, function->name)
							     : "[unknown]" };
		if (names == NAMES_RAW && function->symbol)
			groups[id].name = recording_text(rec, function->symbol);
	}
	if (names == NAMES_FOLDED)
		fold_functions(rec, groups, labels);
	return groups;
}

static void label_frames(const struct recording *rec, enum grouping grouping, enum name_style names,
			 struct labels *out)
{
	AUTO_FREE struct function_group *groups = group_functions(rec, names, out);
	AUTO(intern_release) struct intern_table keys = { 0 };
	out->of_frame = must_zalloc(rec->frames.count, sizeof(uint32_t));
	for (size_t id = 1; id < rec->frames.count; id++) {
		const struct frame *frame = &rec->frames.items[id];
		const struct function_group *group = &groups[frame->function];
		const struct function *function = &rec->functions.items[group->first];
		const char *module = recording_module_name(rec, function->module);
		struct label label = { group->name, module, recording_text(rec, function->file),
				       function->line, group->first };
		uint32_t key[3] = { group->first };
		if (grouping == BY_LINE) {
			label.file = recording_text(rec, key[1] = frame->file);
			label.line = key[2] = frame->line;
		} else if (grouping == BY_MODULE) {
			key[0] = function->module;
			label = (struct label){
				module, module, recording_text(rec, rec->modules.items[key[0]].path)
			};
		}
		out->of_frame[id] =
			LABEL_FIRST_ORDINARY - 1 + intern_bytes(&keys, key, sizeof(key));
		if (out->of_frame[id] == out->list.count)
			array_push(&out->list, label);
	}
}

static void label_instructions(const struct recording *rec, enum name_style names,
			       struct labels *out)
{
	AUTO_FREE struct function_group *groups = group_functions(rec, names, out);
	for (uint32_t id = 0; id < rec->locations.count; id++) {
		const struct frame *frame = &rec->frames.items[rec->location_frames.items[id]];
		array_push(
			&out->list,
			(struct label){ groups[frame->function].name,
					recording_module_name(rec, rec->locations.items[id].module),
					recording_text(rec, frame->file), frame->line,
					frame->function, id });
	}
}

static void label_tasks(const struct recording *rec, bool by_thread, struct labels *out)
{
	for (uint32_t id = 0; id < (by_thread ? rec->threads.count : rec->processes.count); id++) {
		text_id process =
			rec->processes.items[by_thread ? rec->threads.items[id].process : id].name;
		text_id name = by_thread ? rec->threads.items[id].name : process;
		array_push(&out->list,
			   (struct label){ name ? recording_text(rec, name) : "[unknown]",
					   by_thread ? recording_text(rec, process) : "", "",
					   .row = id });
	}
}

// These stand for no code, so each has a label of its own, after those of the categories.
static const char *const stand_in_modules[] = { UNSAMPLED_NAME, OFF_CPU_MODULE, OTHER_CALLS_NAME };

static void label_categories(struct labels *out)
{
	for (size_t i = 0; i < CATEGORY_COUNT; i++)
		array_push(&out->list, (struct label){ category_names[i], "", "" });
	for (size_t i = 0; i < COUNT_OF(stand_in_modules); i++)
		array_push(&out->list, (struct label){ stand_in_modules[i], "", "" });
}

uint32_t label_of_category(const struct recording *rec, uint32_t stack, unsigned category)
{
	if (stack < STACK_END_COUNT)
		return 0;
	uint32_t module = rec->locations.items[rec->stacks.items[stack].location].module;
	for (uint32_t i = 0; i < COUNT_OF(stand_in_modules); i++)
		if (recording_module_is(rec, module, stand_in_modules[i]))
			return LABEL_FIRST_ORDINARY + CATEGORY_COUNT + i;
	return LABEL_FIRST_ORDINARY + category;
}

void labels_make(const struct recording *rec, enum grouping grouping, enum name_style names,
		 struct labels *out)
{
	*out = (struct labels){ .grouping = grouping };
	array_push(&out->list, (struct label){ "[unknown]", "", "" });
	array_push(&out->list, (struct label){ "[inferred stack]", "", "" });
	array_push(&out->list, (struct label){ "[cut stack]", "", "" });
	if (grouping == BY_THREAD || grouping == BY_PROCESS)
		label_tasks(rec, grouping == BY_THREAD, out);
	else if (grouping == BY_INSTRUCTION)
		label_instructions(rec, names, out);
	else if (grouping == BY_CATEGORY)
		label_categories(out);
	else
		label_frames(rec, grouping, names, out);
	for (size_t i = 0; grouping == BY_DECLARATION && i < PHASE_COUNT; i++)
		array_push(&out->list, (struct label){ lean_phase_names[i], "", "" });
}

void labels_merge_equal_names(const struct recording *rec, struct labels *labels)
{
	AUTO(intern_release) struct intern_table names = { 0 };
	AUTO(map_release) struct map first_label = { 0 };
	for (size_t frame = 1; frame < rec->frames.count; frame++) {
		uint32_t *label = &labels->of_frame[frame];
		uint32_t *first = map_slot(&first_label,
					   intern_text(&names, labels->list.items[*label].name));
		if (!*first)
			*first = *label;
		*label = *first;
	}
}

void labels_mark_without_calls(struct labels *labels)
{
	for (size_t id = LABEL_FIRST_ORDINARY; id < labels->list.count; id++) {
		struct label *label = &labels->list.items[id];
		AUTO_FREE char *name = string_format("%s" WITHOUT_CALLS, label->name);
		label->name =
			intern_get(&labels->marked_names, intern_text(&labels->marked_names, name))
				.bytes;
	}
}

void labels_release(struct labels *labels)
{
	intern_release(&labels->marked_names);
	free(labels->list.items);
	free(labels->of_frame);
	intern_release(&labels->folded_names);
}
