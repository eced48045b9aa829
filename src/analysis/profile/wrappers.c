#include "analysis/profile/wrappers.h"

#include "base/text.h"
#include "demangle/lean.h"

// The label of a Lean function, also where names are left mangled.
static const char *readable(const char *name, struct buffer *scratch)
{
	scratch->count = 0;
	return lean_name(scratch, name) ? buffer_text(scratch) : name;
}

static bool is_apply(const char *name)
{
	return text_starts_with(name, "<apply/") || text_equal(name, "lean_apply_n") ||
	       text_equal(name, "lean_apply_m");
}

// The name without this flag at the head of its list of flags, or NULL if it is not there.
static char *without_flag(const char *name, const char *flag)
{
	const char *list = strstr(name, " [");
	if (!list || !text_starts_with(list + 2, flag))
		return NULL;
	const char *rest = list + 2 + strlen(flag);
	if (*rest == ']')
		return string_format("%.*s%s", (int)(list - name), name, rest + 1);
	return text_starts_with(rest, ", ")
		       ? string_format("%.*s%s", (int)(list + 2 - name), name, rest + 2)
		       : NULL;
}

struct search {
	struct wrappers *wrappers;
	const uint32_t *label_of; // by frame
	bool *is_boxed;		  // by label
	uint32_t *family; // by label: the same for a function, its wrapper and its reduced copy
};

static void note_call(struct search *search, uint32_t caller_frame, uint32_t callee_frame)
{
	uint32_t caller = search->label_of[caller_frame];
	uint32_t callee = search->label_of[callee_frame];
	if (search->is_boxed[caller] && !search->is_boxed[callee] &&
	    search->family[caller] == search->family[callee])
		search->wrappers->is_left_out[caller] = true;
}

static void start(struct wrappers *wrappers, size_t count)
{
	if (wrappers->is_left_out)
		return;
	wrappers->is_left_out = must_zalloc(count, sizeof(bool));
	array_extend(&wrappers->plain_names, count);
}

void wrappers_find(const struct profile *profile, const struct labels *labels,
		   struct wrappers *wrappers)
{
	const struct recording *rec = profile->rec;
	size_t count = labels->list.count;
	if (profile->filter.shows_wrappers || profile->lacks_callers || !labels->of_frame)
		return;
	AUTO_FREE bool *is_boxed = must_zalloc(count, sizeof(*is_boxed));
	AUTO_FREE uint32_t *family = must_zalloc(count, sizeof(*family));
	AUTO(intern_release) struct intern_table families = { 0 };
	AUTO_BUFFER struct buffer scratch = { 0 };
	for (size_t id = LABEL_FIRST_ORDINARY; id < count; id++) {
		const char *name = readable(labels->list.items[id].name, &scratch);
		AUTO_FREE char *unboxed = without_flag(name, "boxed");
		AUTO_FREE char *whole = without_flag(unboxed ?: name, "arity↓");
		family[id] = intern_text(&families, whole ?: unboxed ?: name);
		is_boxed[id] = unboxed;
		if (!unboxed && !is_apply(name))
			continue;
		start(wrappers, count);
		wrappers->is_left_out[id] |= !unboxed;
		if (name == labels->list.items[id].name && !wrappers->plain_names.items[id])
			wrappers->plain_names.items[id] = take(&unboxed);
	}
	if (!wrappers->is_left_out)
		return;
	struct search search = { wrappers, labels->of_frame, is_boxed, family };
	for (uint32_t id = 1; id < rec->frames.count; id++)
		note_call(&search, rec->frames.items[id].inlined_into, id);
	array_for_each (node, &rec->stacks)
		note_call(&search,
			  rec->location_frames.items[rec->stacks.items[node->parent].location],
			  outermost_frame(rec, node->location));
}

void wrappers_release(struct wrappers *wrappers)
{
	free(wrappers->is_left_out);
	string_list_release(&wrappers->plain_names);
}
