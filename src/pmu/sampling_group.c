#include "pmu/sampling_group.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "pmu/counter.h"

#define SNAPSHOT_EVENTS \
	"cycles,instructions,llc_misses,llc_references,branch_misses,branches,page_faults"

enum { DEFAULT_RATE = 1000, UNKNOWN_EVENT_PERIOD = 100003, TRIAL_PERIOD = 50021 };

struct planner {
	const struct machine *machine;
	trial_function *try;
	struct sampling_group *group;
};

// A little off the round number, so as not to keep step with the program's own timers.
uint64_t sampling_period_ns(uint64_t rate)
{
	return (NS_PER_SECOND + 1300 * NS_PER_US) / rate;
}

// Tries the group so far with one more event. Every kind of core must pass.
static struct trial_result try_with(const struct planner *planner, const struct event_choice *added,
				    uint64_t period)
{
	const struct machine *machine = planner->machine;
	if (!event_covers_all_cores(machine, added))
		return (struct trial_result){ ENOENT };
	struct trial_result all = { .ran = true, .interrupted = true };
	for (size_t i = 0; i < MAX(machine->pmu_count, 1) && !all.os_code; i++) {
		struct trial trial = { machine->pmu_count ? &machine->pmus[i] : NULL,
				       .modes = planner->group->modes, .period = period };
		array_for_each (event, &planner->group->events)
			trial.codes[trial.count++] = *event_code_on(event, i);
		trial.codes[trial.count++] = *event_code_on(added, i);
		struct trial_result one = planner->try(&trial);
		all = (struct trial_result){ one.os_code, all.ran && one.ran,
					     all.interrupted && one.interrupted,
					     MAX(all.per_second, one.per_second) };
	}
	return all;
}

static bool is_in_group(const struct sampling_group *group, const struct event_choice *choice)
{
	array_for_each (event, &group->events)
		if (event_names_equal(event->name, choice->name))
			return true;
	return false;
}

static void add_copy(struct sampling_group *group, const struct event_choice *choice)
{
	struct event_choice copy = *choice;
	copy.name = string_copy(choice->name);
	copy.description = string_copy(choice->description);
	array_push(&group->events, copy);
}

// NULL if the event can join the group.
static const char *obstacle_to(const struct planner *planner, const struct event_choice *choice)
{
	const struct sampling_group *group = planner->group;
	if (group->events.count == MAX_GROUP_EVENTS)
		return "a sample holds at most twelve events";
	if (group->modes == MODES_USER && choice->standard && choice->standard->needs_kernel_mode)
		return counter_obstacle(planner->machine, choice, MODES_ALL, EACCES);
	struct trial_result result = try_with(planner, choice, 0);
	if (!result.os_code && result.ran)
		return NULL;
	struct planner alone = { planner->machine, planner->try,
				 &(struct sampling_group){ .modes = group->modes } };
	result = try_with(&alone, choice, 0);
	if (result.os_code)
		return counter_obstacle(planner->machine, choice, group->modes, result.os_code);
	return result.ran ? "the CPU has no counter left for it"
			  : "the kernel accepts it, but never runs it";
}

static const struct core *core_without_interrupts(const struct machine *machine)
{
	for (size_t i = 0; i < machine->pmu_count; i++)
		if (machine->pmus[i].core->cannot_interrupt)
			return machine->pmus[i].core;
	return NULL;
}

// Makes the event the group's leader if it can take samples. That it opens proves little, so an
// event that a busy loop is sure to cause must really interrupt that loop.
static bool try_as_leader(struct planner *planner, const struct event_choice *choice,
			  uint64_t period_at_default_rate, uint64_t rate)
{
	struct sampling_group *group = planner->group;
	bool follows_time = !period_at_default_rate;
	bool is_certain = choice->is_of_cores && group->modes != MODES_KERNEL &&
			  (follows_time || event_is(choice, "instructions"));
	struct trial_result result = try_with(planner, choice, TRIAL_PERIOD);
	if (result.os_code || !result.ran || (is_certain && !result.interrupted))
		return false;
	if (!follows_time)
		group->period = period_at_default_rate * DEFAULT_RATE / rate;
	else if (!choice->is_of_cores)
		group->period = sampling_period_ns(rate);
	else if (is_certain)
		group->period = try_with(planner, choice, 0).per_second / rate | 1;
	else
		group->period = UNKNOWN_EVENT_PERIOD;
	group->period = MAX(group->period, 1);
	group->follows_time = follows_time && group->modes != MODES_KERNEL;
	add_copy(group, choice);
	return true;
}

static bool try_named_leader(struct planner *planner, const char *name, uint64_t rate)
{
	struct event_choice choice;
	if (!event_choose(planner->machine, name, &choice))
		return false;
	bool leads = try_as_leader(planner, &choice, 0, rate);
	event_choice_release(&choice);
	return leads;
}

static bool try_core_leader(struct planner *planner, const struct core *core, uint64_t rate)
{
	struct sampling_group *group = planner->group;
	enum cpu_modes modes = group->modes;
	if (!core || !core->user_mode_leader || modes == MODES_KERNEL)
		return false;
	group->modes = MODES_USER;
	if (!try_named_leader(planner, core->user_mode_leader, rate)) {
		group->modes = modes;
		return false;
	}
	array_push(
		&group->notes,
		string_format(
			"The %s's cycle and instruction counters cannot interrupt, so %s takes the samples. Only user mode is sampled.",
			core->name, core->user_mode_leader));
	return true;
}

static struct error *choose_leader(struct planner *planner, const struct event_choice *wanted,
				   bool is_required, uint64_t rate)
{
	const char *obstacle = obstacle_to(planner, wanted);
	if (obstacle && is_required)
		return error_advise(error_new("cannot sample %s: %s", wanted->name, obstacle),
				    "for the events that work here, see: sear list");
	const struct core *quirky =
		wanted->is_of_cores ? core_without_interrupts(planner->machine) : NULL;
	uint64_t period = wanted->standard ? wanted->standard->period : UNKNOWN_EVENT_PERIOD;
	if (!obstacle && !quirky && try_as_leader(planner, wanted, period, rate))
		return NULL;
	if (try_core_leader(planner, quirky, rate))
		return NULL;
	if (!try_named_leader(planner, "cpu_clock", rate))
		return error_new("the kernel refuses to sample, even by a timer");
	if (!obstacle)
		array_push(
			&planner->group->notes,
			string_format(
				"The counter of %s cannot interrupt here, so a timer takes the samples, and the counters are read with each.",
				wanted->name));
	return NULL;
}

// All events of a group count in the same CPU modes.
static struct error *choose_modes(struct planner *planner, const struct event_choices *wanted)
{
	struct sampling_group *group = planner->group;
	array_for_each (event, wanted) {
		if (event->modes != MODES_ALL && group->modes != MODES_ALL &&
		    event->modes != group->modes)
			return error_advise(
				error_new("one recording cannot sample both :u and :k events"),
				"leave out the endings, or record twice");
		if (event->modes != MODES_ALL) {
			group->modes = event->modes;
			*strrchr(event->name, ':') = '\0';
		}
	}
	struct trial timer = { .codes = { { PERF_TYPE_SOFTWARE, { PERF_COUNT_SW_CPU_CLOCK } } },
			       .count = 1,
			       .modes = group->modes };
	int os_code = planner->try(&timer).os_code;
	if (os_code && group->modes == MODES_ALL) {
		timer.modes = group->modes = MODES_USER;
		os_code = planner->try(&timer).os_code;
	}
	return os_code ? error_new("cannot sample: %s",
				   counter_obstacle(planner->machine, &(struct event_choice){ 0 },
						    group->modes, os_code))
		       : NULL;
}

// Adds one note for each series of events that were left out for the same reason.
static void note_left_out(struct sampling_group *group, struct buffer *names, const char *obstacle)
{
	if (names->count)
		array_push(&group->notes,
			   string_format("Not counted (%s): %s.", buffer_text(names), obstacle));
	names->count = 0;
}

static struct error *add_members(struct planner *planner, const struct event_choices *wanted,
				 size_t required_count)
{
	AUTO_BUFFER struct buffer left_out = { 0 };
	const char *shared_obstacle = NULL;
	for (size_t i = 0; i < wanted->count; i++) {
		const struct event_choice *event = &wanted->items[i];
		if (is_in_group(planner->group, event))
			continue;
		const char *obstacle = obstacle_to(planner, event);
		if (!obstacle) {
			add_copy(planner->group, event);
			continue;
		}
		if (i < required_count)
			return error_advise(
				error_new("cannot sample %s: %s", event->name, obstacle),
				"for the events that work here, see: sear list");
		if (obstacle != shared_obstacle)
			note_left_out(planner->group, &left_out, shared_obstacle);
		shared_obstacle = obstacle;
		buffer_format(&left_out, "%s%s", left_out.count ? ", " : "", event->name);
	}
	note_left_out(planner->group, &left_out, shared_obstacle);
	return NULL;
}

struct error *sampling_group_choose(const struct machine *machine,
				    const struct sampling_request *request, trial_function *try,
				    struct sampling_group *out)
{
	*out = (struct sampling_group){ 0 };
	struct planner planner = { machine, try, out };
	AUTO(event_choices_release) struct event_choices wanted = { 0 };
	struct error *err = request->events || !request->snapshot
				    ? events_choose(machine, request->events ?: "", &wanted)
				    : NULL;
	size_t required_count = wanted.count;
	if (!err && request->snapshot)
		err = events_choose(machine, SNAPSHOT_EVENTS, &wanted);
	if (!err)
		err = choose_modes(&planner, &wanted);
	if (err)
		return err;
	// A snapshot is led by its cycles, whatever is added to it.
	const struct event_choice *leader = &wanted.items[request->snapshot ? required_count : 0];
	err = choose_leader(&planner, leader, !request->snapshot, request->rate);
	if (err)
		return err;
	if (request->period && !text_equal(out->events.items[0].name, leader->name))
		return error_advise(
			error_new("--period cannot be kept, since %s cannot take the samples here",
				  leader->name),
			"use --rate");
	out->rate = request->rate;
	if (request->period && out->follows_time)
		out->rate = MAX(request->rate * out->period / request->period, 1);
	out->period = request->period ?: out->period;
	return add_members(&planner, &wanted, required_count);
}

void sampling_group_release(struct sampling_group *group)
{
	event_choices_release(&group->events);
	string_list_release(&group->notes);
}
