#include "pmu/choice.h"

#include <ctype.h>
#include <errno.h>

#include "base/nearest.h"
#include "base/text.h"
#include "pmu/pfm_events.h"
#include "pmu/sysfs_events.h"

enum { MAX_EVENTS = 256, MAX_NAME = 256, GENERIC_PMU_SHIFT = 32 };

static void set_code(struct event_choice *choice, size_t pmu, struct event_code code)
{
	choice->has_code[pmu] = true;
	choice->codes[pmu] = code;
}

static bool has_any_code(const struct event_choice *choice)
{
	return memchr(choice->has_code, true, sizeof(choice->has_code));
}

static const struct core_event *own_event(const struct core *core, const char *name)
{
	for (const struct core_event *event = core->events; event && event->name; event++)
		if (event_names_equal(name, event->name))
			return event;
	return NULL;
}

static size_t pmus_listing(const struct machine *machine, const char *name)
{
	size_t count = 0;
	for (size_t i = 0; i < machine->pmu_count; i++)
		count += sysfs_event_is_listed(machine, machine->pmus[i].name, name,
					       &(struct event_code){ 0 });
	return count;
}

// Counts are added up over the kinds of core, so all must count the same thing: the best event that
// most of them have. A generic event would not do, since Arm's drivers before Linux 6.6 cannot be
// told which kind of core it is for.
static const char *choose_arm_event(const struct machine *machine, struct event_choice *out)
{
	const struct standard_event *standard = out->standard;
	const struct arm_event *best = NULL;
	size_t most = 0;
	for (size_t i = 0; i < COUNT_OF(standard->on_arm) && standard->on_arm[i].name; i++) {
		size_t count = pmus_listing(machine, standard->on_arm[i].name);
		if (count > most) {
			most = count;
			best = &standard->on_arm[i];
		}
	}
	if (!best)
		return NULL;
	for (size_t i = 0; i < machine->pmu_count; i++)
		out->has_code[i] = sysfs_event_is_listed(machine, machine->pmus[i].name, best->name,
							 &out->codes[i]);
	return best->description ?: standard->description;
}

// Each of the choose_ functions below returns the event's description, or NULL if it does not know
// the name.
static const char *choose_standard(const struct machine *machine, struct event_choice *out)
{
	const struct standard_event *standard = out->standard;
	struct event_code generic = { standard->type, { standard->config } };
	if (standard->type == PERF_TYPE_SOFTWARE) {
		out->is_of_cores = false;
		set_code(out, 0, generic);
		return standard->description;
	}
	const char *description =
		machine->id.isa == ISA_ARM ? choose_arm_event(machine, out) : NULL;
	if (description)
		return description;
	description = standard->description;
	for (size_t i = 0; i < machine->pmu_count; i++) {
		const struct core_pmu *pmu = &machine->pmus[i];
		const struct core_event *own = own_event(pmu->core, standard->name);
		set_code(out, i, generic);
		if (own && own->config != CONFIG_GENERIC)
			out->codes[i] = (struct event_code){ pmu->type, { own->config } };
		else if (machine->pmu_count > 1)
			out->codes[i].config[0] |= (uint64_t)pmu->type << GENERIC_PMU_SHIFT;
		description = own ? own->description : description;
	}
	return description;
}

static const char *choose_raw(const struct machine *machine, const char *name,
			      struct event_choice *out)
{
	char *end;
	if (tolower((uint8_t)name[0]) != 'r' || !isxdigit((uint8_t)name[1]) ||
	    strlen(name) > strlen("r0x") + 16)
		return NULL;
	errno = 0;
	uint64_t config = strtoull(name + 1, &end, 16);
	if (*end || errno)
		return NULL;
	for (size_t i = 0; i < machine->pmu_count; i++)
		set_code(out, i, (struct event_code){ machine->pmus[i].type, { config } });
	return "A raw event of the CPU";
}

// Takes a name in perf's form SOURCE/TERMS/.
static const char *choose_qualified(const struct machine *machine, const char *name,
				    struct event_choice *out)
{
	AUTO_FREE char *source = string_copy(name);
	char *terms = strchr(source, '/');
	if (!terms || terms == source || source[0] == '.' || !terms[1] ||
	    !text_ends_with(source, "/"))
		return NULL;
	source[strlen(source) - 1] = '\0';
	*terms++ = '\0';
	size_t pmu = 0;
	while (pmu < machine->pmu_count && !text_equal(machine->pmus[pmu].name, source))
		pmu++;
	struct event_code code;
	if (!sysfs_event_encode(machine, source, terms, &code))
		return NULL;
	out->is_of_cores = pmu < machine->pmu_count;
	set_code(out, out->is_of_cores ? pmu : 0, code);
	return "An event as the kernel defines it";
}

static const char *choose_listed(const struct machine *machine, const char *name,
				 struct event_choice *out)
{
	const char *description = NULL;
	for (size_t i = 0; i < machine->pmu_count; i++) {
		const struct core_pmu *pmu = &machine->pmus[i];
		const struct core_event *own = own_event(pmu->core, name);
		struct event_code code = { pmu->type, { own ? own->config : 0 } };
		if (own || sysfs_event_is_listed(machine, pmu->name, name, &code)) {
			set_code(out, i, code);
			description = own ? own->description : "An event as the kernel defines it";
		}
	}
	return description;
}

static const char *choose_from_pfm(const struct machine *machine, const char *name,
				   struct event_choice *out)
{
	struct event_code code;
	const char *description;
	if (!pfm_event_encode(name, &code, &description))
		return NULL;
	// On a hybrid machine, libpfm4's code is right for only one kind of core.
	for (size_t i = 0; i < machine->pmu_count; i++)
		if (machine->pmu_count == 1 || machine->pmus[i].type == code.type)
			set_code(out, i, code);
	return has_any_code(out) || !machine->pmu_count ? description : NULL;
}

// Cuts off :u or :k, or the same letter after a closing slash.
static enum cpu_modes take_modes(char *name)
{
	size_t length = strlen(name);
	int letter = length > 2 ? tolower((uint8_t)name[length - 1]) : 0;
	if ((letter != 'u' && letter != 'k') || !strchr(":/", name[length - 2]))
		return MODES_ALL;
	name[length - 1 - (name[length - 2] == ':')] = '\0';
	return letter == 'u' ? MODES_USER : MODES_KERNEL;
}

bool event_choose(const struct machine *machine, const char *name, struct event_choice *out)
{
	static const char *const endings[] = {
		[MODES_ALL] = "", [MODES_USER] = ":u", [MODES_KERNEL] = ":k"
	};
	AUTO_FREE char *bare = string_copy(name);
	*out = (struct event_choice){ .modes = take_modes(bare), .is_of_cores = true };
	out->standard = standard_event_named(bare);
	const char *description = out->standard ? choose_standard(machine, out)
						: choose_raw(machine, bare, out) ?: choose_qualified(machine, bare, out)
						?: choose_listed(machine, bare, out) ?: choose_from_pfm(machine, bare, out);
	if (!description)
		return false;
	for (size_t i = 0; out->is_of_cores && i < machine->pmu_count; i++)
		out->codes[i].excludes_guests = machine->pmus[i].core->cannot_count_guests;
	out->name = string_format("%s%s", out->standard ? out->standard->name : bare,
				  endings[out->modes]);
	out->description = string_copy(description);
	return true;
}

void event_choice_release(struct event_choice *choice)
{
	free(choice->name);
	free(choice->description);
}

void event_names_visit(const struct machine *machine, enum event_origin origin,
		       event_name_visitor *visit, void *context)
{
	if (origin == FROM_SYSFS)
		sysfs_events_visit(machine, visit, context);
	if (origin == FROM_PFM)
		pfm_events_visit(visit, context);
	for (const struct standard_event *event = standard_events;
	     origin == FROM_STANDARD && event->name; event++)
		visit(context, event->name, NULL);
	for (size_t i = 0; origin == FROM_CORE_TABLE && i < machine->pmu_count; i++)
		for (const struct core_event *event = machine->pmus[i].core->events;
		     event && event->name; event++)
			visit(context, event->name, NULL);
}

struct nearest {
	const char *typed;
	struct nearest_names names;
};

static void consider(void *context, const char *name, const char *description)
{
	(void)description;
	struct nearest *nearest = context;
	const struct standard_event *standard = standard_event_named(name);
	size_t distance = text_edit_distance(nearest->typed, name);
	if (standard && standard->alias)
		distance = MIN(distance, text_edit_distance(nearest->typed, standard->alias));
	size_t allowed = 1 + strlen(nearest->typed) / 4;
	if (distance > allowed && (strlen(nearest->typed) < 3 || !strcasestr(name, nearest->typed)))
		return;
	nearest_names_offer(&nearest->names, standard ? standard->name : name, distance);
}

static struct error *no_such_event(const struct machine *machine, const char *name)
{
	AUTO_FREE char *bare = string_copy(name);
	take_modes(bare);
	struct nearest nearest = { bare };
	for (int origin = 0; origin < EVENT_ORIGIN_COUNT; origin++)
		event_names_visit(machine, origin, consider, &nearest);
	AUTO_BUFFER struct buffer names = { 0 };
	for (size_t i = 0; i < NEAREST_NAMES && nearest.names.best[i].name; i++)
		buffer_format(&names, "%s%s", i ? " or " : "did you mean ",
			      nearest.names.best[i].name);
	nearest_names_release(&nearest.names);
	return error_advise(error_new("there is no event '%s'", name), "%s%s: sear list",
			    buffer_text(&names), names.count ? "? See" : "see");
}

// Commas between slashes belong to the event.
static size_t length_of_first(const char *list)
{
	size_t length = 0;
	for (bool inside = false; list[length] && (inside || list[length] != ','); length++)
		inside ^= list[length] == '/';
	return length;
}

struct error *events_choose(const struct machine *machine, const char *list,
			    struct event_choices *out)
{
	static const char blank[] = ", \t\r\n";
	size_t count_before = out->count;
	while (*(list += strspn(list, blank))) {
		size_t length = length_of_first(list);
		while (strchr(blank, list[length - 1]))
			length--;
		if (length > MAX_NAME || out->count == MAX_EVENTS)
			return error_new(
				"sear takes at most %d events, with names of at most %d bytes",
				MAX_EVENTS, MAX_NAME);
		AUTO_FREE char *name = string_copy_n(list, length);
		struct event_choice choice;
		if (!event_choose(machine, name, &choice))
			return no_such_event(machine, name);
		array_push(out, choice);
		list += length;
	}
	if (out->count == count_before)
		return error_advise(error_new("the list of events is empty"), "see: sear list");
	return NULL;
}

void event_choices_release(struct event_choices *choices)
{
	array_for_each (choice, choices)
		event_choice_release(choice);
	free(choices->items);
}

const struct event_code *event_code_on(const struct event_choice *choice, size_t pmu)
{
	size_t place = choice->is_of_cores ? pmu : 0;
	return choice->has_code[place] ? &choice->codes[place] : NULL;
}

bool event_covers_all_cores(const struct machine *machine, const struct event_choice *choice)
{
	for (size_t i = 0; i < MAX(machine->pmu_count, 1); i++)
		if (!event_code_on(choice, i))
			return false;
	return true;
}

bool event_is(const struct event_choice *choice, const char *standard_name)
{
	return choice->standard && text_equal(choice->standard->name, standard_name);
}
