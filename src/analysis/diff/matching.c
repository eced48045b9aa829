// Functions are matched by their stable names. The module is compared too only if one recording has
// the name in several modules, and the source file only if one module has the name in several
// files.
#include "analysis/diff/matching.h"

#include "analysis/diff/stable_name.h"
#include "base/text.h"

// Ids in the matching's names.
struct identity {
	uint32_t name, module, file;
};

struct matcher {
	const struct recording *const *recs;
	struct matching *out;
	struct identity *identities[SIDES]; // by label
	struct map needs_module, needs_file;
	bool one_lacks_builds;
	struct map has_name[SIDES]; // only then, and only for addresses
};

static bool has_build(const struct recording *rec, const char *build_id)
{
	array_for_each (module, &rec->modules)
		if (text_equal(recording_text(rec, module->build_id), build_id))
			return true;
	return false;
}

static bool knows_builds(const struct recording *rec)
{
	array_for_each (module, &rec->modules)
		if (module->build_id)
			return true;
	return false;
}

// Such as perl+0x49000. In an export, this name is all that is left of code without a symbol.
static bool is_named_by_address(const char *name)
{
	const char *plus = strrchr(name, '+');
	return plus && text_starts_with(plus, "+0x") && plus[3] &&
	       !plus[3 + strspn(plus + 3, "0123456789abcdef")];
}

// Code without a symbol is known by its address, which another build does not keep. If only one
// side knows its builds, an address counts as kept if both have a function there.
static bool has_moved(const struct matcher *m, enum side side, const struct label *label)
{
	if (!label->function)
		return false;
	if (m->one_lacks_builds)
		return is_named_by_address(label->name) &&
		       !map_get(&m->has_name[!side], intern_text(&m->out->names, label->name));
	const struct recording *rec = m->recs[side];
	const struct function *function = &rec->functions.items[label->function];
	const char *build_id = recording_text(rec, rec->modules.items[function->module].build_id);
	return !function->symbol && *build_id && !has_build(m->recs[!side], build_id);
}

static bool is_program(const struct recording *rec, const char *module)
{
	return text_equal(path_base_name(recording_first_fact(rec, FACT_ARGUMENT) ?: ""), module);
}

static void identify(struct matcher *m, enum side side)
{
	const struct recording *rec = m->recs[side];
	const struct labels *labels = &m->out->labels[side];
	struct intern_table *names = &m->out->names;
	AUTO_BUFFER struct buffer text = { 0 };
	m->identities[side] = must_zalloc(labels->list.count, sizeof(struct identity));
	for (size_t id = 0; id < labels->list.count; id++) {
		const struct label *label = &labels->list.items[id];
		struct identity *identity = &m->identities[side][id];
		identity->name =
			intern_text(names, has_moved(m, side, label)
						   ? "[code without symbols]"
						   : stable_function_name(label->name, &text));
		identity->module =
			is_program(rec, label->module)
				? 0
				: intern_text(names, stable_module_name(label->module, &text));
		identity->file = intern_text(names, path_base_name(label->file));
	}
}

static void find_ambiguous(struct matcher *m, enum side side)
{
	// Both map a name to an id plus one, so that 0 means "not seen yet".
	AUTO(map_release) struct map first_module = { 0 };
	AUTO(map_release) struct map first_file = { 0 };
	for (size_t id = 0; id < m->out->labels[side].list.count; id++) {
		const struct identity *identity = &m->identities[side][id];
		uint32_t *module = map_slot(&first_module, identity->name);
		*module = *module ?: identity->module + 1;
		if (*module != identity->module + 1)
			*map_slot(&m->needs_module, identity->name) = true;
		if (!identity->file)
			continue;
		uint32_t *file = map_slot(&first_file, map_pair(identity->name, identity->module));
		*file = *file ?: identity->file + 1;
		if (*file != identity->file + 1)
			*map_slot(&m->needs_file, identity->name) = true;
	}
}

static void relabel(struct matcher *m, enum side side, struct intern_table *keys,
		    struct labels *shared)
{
	struct labels *labels = &m->out->labels[side];
	AUTO_FREE uint32_t *new_id = must_zalloc(labels->list.count, sizeof(uint32_t));
	for (size_t id = 0; id < labels->list.count; id++) {
		struct identity key = m->identities[side][id];
		key.module = map_get(&m->needs_module, key.name) ? key.module : 0;
		key.file = map_get(&m->needs_file, key.name) ? key.file : 0;
		new_id[id] = intern_bytes(keys, &key, sizeof(key)) - 1;
		if (new_id[id] < shared->list.count)
			continue;
		struct label label = labels->list.items[id];
		label.name = intern_get(&m->out->names, key.name).bytes;
		label.function = side == NEW ? label.function : 0;
		array_push(&shared->list, label);
	}
	for (size_t frame = 0; frame < m->recs[side]->frames.count; frame++)
		labels->of_frame[frame] = new_id[labels->of_frame[frame]];
}

void matching_make(const struct recording *const recs[SIDES], enum name_style names,
		   struct matching *out)
{
	*out = (struct matching){ 0 };
	struct matcher m = { recs, out };
	m.one_lacks_builds = knows_builds(recs[OLD]) != knows_builds(recs[NEW]);
	for (enum side side = OLD; side < SIDES; side++) {
		labels_make(recs[side], BY_FUNCTION, names, &out->labels[side]);
		array_for_each (label, &out->labels[side].list)
			if (m.one_lacks_builds && is_named_by_address(label->name))
				*map_slot(&m.has_name[side],
					  intern_text(&out->names, label->name)) = true;
	}
	for (enum side side = OLD; side < SIDES; side++) {
		identify(&m, side);
		find_ambiguous(&m, side);
	}
	AUTO(intern_release) struct intern_table keys = { 0 };
	AUTO(labels_release) struct labels shared = { 0 };
	relabel(&m, NEW, &keys, &shared);
	relabel(&m, OLD, &keys, &shared);
	for (enum side side = OLD; side < SIDES; side++) {
		out->labels[side].list.count = 0;
		array_for_each (label, &shared.list)
			array_push(&out->labels[side].list, *label);
		free(m.identities[side]);
		map_release(&m.has_name[side]);
	}
	map_release(&m.needs_module);
	map_release(&m.needs_file);
}

void matching_release(struct matching *matching)
{
	labels_release(&matching->labels[OLD]);
	labels_release(&matching->labels[NEW]);
	intern_release(&matching->names);
}
