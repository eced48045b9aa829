#include "pmu/pfm_events.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define PFM_FUNCTIONS(X)         \
	X(initialize)            \
	X(get_os_event_encoding) \
	X(get_pmu_info) X(get_event_info) X(get_event_attr_info) X(get_event_next)

static struct {
#define DECLARE(name) __typeof__(pfm_##name) *(name);
	PFM_FUNCTIONS(DECLARE)
	bool tried, works;
} pfm;

static bool load(void)
{
	if (pfm.tried)
		return pfm.works;
	pfm.tried = true;
	void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
	bool complete = library;
#define LOAD(name) complete = complete && (pfm.name = dlsym(library, "pfm_" #name));
	PFM_FUNCTIONS(LOAD)
	pfm.works = complete && pfm.initialize() == PFM_SUCCESS;
	return pfm.works;
}

static bool read_core_pmu(pfm_pmu_t id, pfm_pmu_info_t *out)
{
	*out = (pfm_pmu_info_t){ .size = sizeof(*out) };
	return pfm.get_pmu_info(id, out) == PFM_SUCCESS && out->is_present &&
	       out->type == PFM_PMU_TYPE_CORE;
}

static bool read_event(int index, pfm_event_info_t *out)
{
	*out = (pfm_event_info_t){ .size = sizeof(*out) };
	return pfm.get_event_info(index, PFM_OS_NONE, out) == PFM_SUCCESS;
}

static bool read_mask(int event, int index, pfm_event_attr_info_t *out)
{
	*out = (pfm_event_attr_info_t){ .size = sizeof(*out) };
	return pfm.get_event_attr_info(event, index, PFM_OS_NONE, out) == PFM_SUCCESS &&
	       out->type == PFM_ATTR_UMASK;
}

bool pfm_event_encode(const char *name, struct event_code *out, const char **description)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes) };
	pfm_perf_encode_arg_t request = { .attr = &attributes, .size = sizeof(request) };
	pfm_event_info_t event;
	pfm_pmu_info_t pmu;
	if (!load() ||
	    pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
		    PFM_SUCCESS ||
	    !read_event(request.idx, &event) || !read_core_pmu(event.pmu, &pmu))
		return false;
	// A modifier in libpfm4's own syntax may have chosen a CPU mode. An event_code cannot hold
	// that choice, so refuse the name.
	if (attributes.exclude_user || attributes.exclude_kernel)
		return false;
	*out = (struct event_code){ attributes.type,
				    { attributes.config, attributes.config1, attributes.config2 } };
	*description = event.desc;
	const char *mask_name = strrchr(name, ':') ?: strrchr(name, '.');
	pfm_event_attr_info_t mask;
	for (int i = 0; mask_name && i < event.nattrs; i++)
		if (read_mask(request.idx, i, &mask) && strcasecmp(mask.name, mask_name + 1) == 0)
			*description = mask.desc;
	return true;
}

static void visit_event(int index, event_name_visitor *visit, void *context)
{
	pfm_event_info_t event;
	if (!read_event(index, &event))
		return;
	bool has_masks = false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask;
		if (!read_mask(index, i, &mask))
			continue;
		AUTO_FREE char *name = string_format("%s:%s", event.name, mask.name);
		visit(context, name, mask.desc);
		has_masks = true;
	}
	if (!has_masks)
		visit(context, event.name, event.desc);
}

void pfm_events_visit(event_name_visitor *visit, void *context)
{
	// The library that is loaded may know more PMUs than the header that sear was built with.
	enum { MORE_THAN_ALL_PMUS = 4 * PFM_PMU_MAX };
	for (int id = PFM_PMU_NONE; load() && id < MORE_THAN_ALL_PMUS; id++) {
		pfm_pmu_info_t pmu;
		if (!read_core_pmu(id, &pmu))
			continue;
		for (int index = pmu.first_event; index != -1; index = pfm.get_event_next(index))
			visit_event(index, visit, context);
	}
}
