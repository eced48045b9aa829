#include "analysis/kinds/heap_profile.h"

#include "analysis/kinds/heap_layers.h"

struct error *heap_profile_load(const struct recording_file *file, const struct heap *heap,
				enum heap_measure measure, enum heap_unit unit,
				struct heap_profile *out)
{
	struct recording *rec = file->rec;
	*out = (struct heap_profile){
		*file,	    *heap, NULL, rec->facts.count, rec->stacks.count, rec->locations.count,
		rec->hiding
	};
	// The heap has chosen its blocks, and the frames are hidden already.
	struct filter filter = { .shows_wrappers = heap->filter.shows_wrappers };
	rec->hiding = (struct hiding){ 0 };
	memset(&out->heap.sites, 0, sizeof(out->heap.sites));
	array_for_each (site, &heap->sites)
		array_push(&out->heap.sites, *site);
	if (!file->heap && !filter.shows_wrappers)
		heap_skip_layers(&out->heap, rec);
	out->heap.unit = unit;
	heap_become_recording(&out->heap, measure, &out->file);
	struct error *err = profile_load(&out->file, &filter, &out->profile);
	// The recording may still name blocks as its unit, from the measure that it was shown as.
	if (!err && unit == HEAP_BYTES)
		out->profile->kind = kind_of(rec);
	return err;
}

void heap_profile_release(struct heap_profile *shown)
{
	struct recording *rec = shown->file.rec;
	if (!rec)
		return;
	profile_free(shown->profile);
	free(shown->heap.sites.items);
	rec->facts.count = shown->facts;
	rec->stacks.count = shown->stacks;
	rec->locations.count = rec->location_frames.count = shown->locations;
	rec->hiding = shown->hiding;
}

bool heap_is_all_of(const struct profile *profile)
{
	return !profile->unfiltered_total && !profile->file->heap &&
	       recording_number(profile->rec, FACT_HEAP_TRACED);
}

struct error *heap_stand_in_load(const struct profile *profile, struct heap_stand_in *out)
{
	out->profile = profile;
	if (!heap_is_all_of(profile))
		return NULL;
	struct error *err =
		heap_load(profile->file, &(struct heap_query){ profile->filter }, &out->heap)
			?: heap_profile_load(profile->file, &out->heap, MEASURE_PEAK, HEAP_BYTES,
					     &out->peak);
	if (!err)
		out->profile = out->peak.profile;
	return err;
}

void heap_stand_in_release(struct heap_stand_in *stand_in)
{
	heap_profile_release(&stand_in->peak);
	heap_release(&stand_in->heap);
}
