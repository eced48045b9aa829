#include "analysis/profile/lean_advice.h"

#include "analysis/profile/categories.h"
#include "analysis/profile/summary.h"
#include "base/text.h"
#include "demangle/lean.h"

enum { LEAST_PERCENT = 5, MAX_NOTES = 3, MAX_CALLERS = 8 };

enum role {
	ROLE_NONE,
	ROLE_COPIES_ARRAY, // only ever a shared one
	ROLE_COPIES_STRING,
	ROLE_COPIES_OR_GROWS, // a shared array, unless its caller has the next role
	ROLE_GROWS,
	ROLE_CAUSE, // code that its reader can change
};

// What is known of the frames from a stack's root to some frame.
struct path {
	uint32_t cause; // a function
	uint8_t role;	// of the last frame, or of the copy that it is part of
};

static enum role role_of_runtime(const char *symbol)
{
	if (text_equal(symbol, SHARED_STRING_COPY))
		return ROLE_COPIES_STRING;
	if (text_equal(symbol, SHARED_ARRAY_COPY))
		return ROLE_COPIES_ARRAY;
	if (!text_starts_with(symbol, "lean_"))
		return ROLE_NONE;
	if (text_equal(symbol, "lean_copy_expand_array_nonlinear") ||
	    text_equal(symbol, "lean_copy_byte_array") ||
	    text_equal(symbol, "lean_copy_float_array"))
		return ROLE_COPIES_ARRAY;
	// Those three end in a jump to these two, and so are missing from sampled stacks.
	if (text_equal(symbol, "lean_copy_expand_array") || text_equal(symbol, "lean_copy_sarray"))
		return ROLE_COPIES_OR_GROWS;
	return lean_grows_array(symbol) ? ROLE_GROWS : ROLE_NONE;
}

static bool is_hot(const struct profile *profile, uint64_t cost)
{
	return cost && (double)cost * 100 >= (double)profile->total * LEAST_PERCENT;
}

static bool is_copy(struct path path)
{
	return path.role == ROLE_COPIES_ARRAY || path.role == ROLE_COPIES_STRING;
}

static struct path enter(struct path path, uint32_t function, enum role role)
{
	if (is_copy(path))
		return path;
	if (role == ROLE_COPIES_OR_GROWS)
		role = path.role == ROLE_GROWS ? ROLE_GROWS : ROLE_COPIES_ARRAY;
	return (struct path){ role == ROLE_CAUSE ? function : path.cause, role };
}

static struct path path_along(const struct recording *rec, const struct edge *edge,
			      const uint8_t *roles)
{
	const uint32_t *location_frames = rec->hiding.location_frames ?: rec->location_frames.items;
	uint32_t innermost = rec->frames.items[location_frames[edge->site]].function;
	return enter((struct path){ 0, roles[innermost] }, 0,
		     roles[outermost_function(rec, edge->callee)]);
}

// The cost of the copies that each function calls for, in the order of sum_copies().
static uint64_t *sum_direct_copies(const struct profile *profile, const uint8_t *roles)
{
	const struct recording *rec = profile->rec;
	uint64_t *direct = must_zalloc(2 * rec->functions.count, sizeof(*direct));
	array_for_each (edge, &profile->edges) {
		struct path path = path_along(rec, edge, roles);
		uint32_t holder = is_copy(path) ? outermost_function(rec, edge->site) : 0;
		if (is_copy(path) && roles[holder] != ROLE_COPIES_ARRAY)
			direct[2 * (size_t)holder + (path.role == ROLE_COPIES_STRING)] +=
				edge->outermost;
	}
	return direct;
}

// This saves sorting all functions into categories, which is slow.
static bool are_copies_cold(const struct profile *profile, const uint8_t *roles)
{
	if (!profile->totals_by_edges)
		return false;
	AUTO_FREE uint64_t *direct = sum_direct_copies(profile, roles);
	for (size_t i = 0; i < 2 * profile->rec->functions.count; i++)
		if (is_hot(profile, direct[i]))
			return false;
	return true;
}

// NULL if there is no copying to speak of.
static uint8_t *find_roles(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint8_t *roles = must_zalloc(rec->functions.count, 1);
	bool any_copies = false;
	for (size_t id = 1; id < rec->functions.count; id++) {
		roles[id] = role_of_runtime(recording_text(rec, rec->functions.items[id].symbol));
		any_copies |= roles[id] && roles[id] != ROLE_GROWS;
	}
	if (!any_copies || are_copies_cold(profile, roles))
		return NULL;
	AUTO_FREE uint8_t *categories = categorize_functions(rec);
	for (size_t id = 1; id < rec->functions.count; id++) {
		// A package's copy of a library function has the package's lambdas in it.
		bool is_in_package = text_starts_with(
			recording_text(rec, rec->functions.items[id].symbol), "lp_");
		bool is_interpreted = recording_module_is(rec, rec->functions.items[id].module,
							  LEAN_INTERPRETED_MODULE);
		if (!roles[id] &&
		    (is_in_package || is_interpreted || categories[id] == CATEGORY_OWN ||
		     categories[id] == CATEGORY_LEAN_ELABORATOR))
			roles[id] = ROLE_CAUSE;
	}
	return take(&roles);
}

// Returns the cost of copies at twice the id of their cause: first of arrays, then of strings.
static uint64_t *sum_copies(const struct profile *profile, const uint8_t *roles)
{
	const struct recording *rec = profile->rec;
	const struct stack_node *stacks = rec->hiding.stacks ?: rec->stacks.items;
	const uint32_t *location_frames = rec->hiding.location_frames ?: rec->location_frames.items;
	uint64_t *costs = must_zalloc(2 * rec->functions.count, sizeof(*costs));
	AUTO_FREE struct path *paths = must_zalloc(rec->stacks.count, sizeof(*paths));
	AUTO_ARRAY ARRAY(uint32_t) chain = { 0 };
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		for (uint32_t frame = location_frames[stacks[id].location]; frame;
		     frame = rec->frames.items[frame].inlined_into)
			array_push(&chain, rec->frames.items[frame].function);
		struct path path = paths[stacks[id].parent];
		for (; chain.count; chain.count--)
			path = enter(path, chain.items[chain.count - 1],
				     roles[chain.items[chain.count - 1]]);
		paths[id] = path;
		if (is_copy(path) && path.cause)
			costs[2 * (size_t)path.cause + (path.role == ROLE_COPIES_STRING)] +=
				profile->stack_costs[id];
	}
	return costs;
}

// Moves up from a function to its main caller, and takes off the cost what the other callers may
// have caused.
static uint32_t blame_caller(const struct profile *profile, uint32_t function, uint64_t *cost)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint64_t *by_caller = must_zalloc(rec->functions.count, sizeof(*by_caller));
	uint64_t all = 0;
	uint32_t most = 0;
	array_for_each (edge, &profile->edges) {
		if (outermost_function(rec, edge->callee) != function)
			continue;
		uint32_t caller = outermost_function(rec, edge->site);
		all += edge->outermost;
		by_caller[caller] += edge->outermost;
		most = by_caller[caller] > by_caller[most] ? caller : most;
	}
	*cost -= MIN(*cost, all - by_caller[most]);
	return most;
}

// The same as sum_copies(), for a count that has calls in place of whole stacks. Its costs are
// lower bounds.
static uint64_t *sum_copies_by_edges(const struct profile *profile, const uint8_t *roles)
{
	const struct recording *rec = profile->rec;
	size_t count = 2 * rec->functions.count;
	AUTO_FREE uint64_t *direct = sum_direct_copies(profile, roles);
	uint64_t *costs = must_zalloc(count, sizeof(*costs));
	for (size_t i = 0; i < count; i++) {
		uint32_t cause = i / 2;
		for (size_t step = 0;
		     step < MAX_CALLERS && is_hot(profile, direct[i]) && roles[cause] != ROLE_CAUSE;
		     step++)
			cause = blame_caller(profile, cause, &direct[i]);
		if (roles[cause] == ROLE_CAUSE)
			costs[2 * (size_t)cause + i % 2] += direct[i];
	}
	return costs;
}

static char *describe(const struct profile *profile, const struct function *cause, bool is_string,
		      uint64_t cost)
{
	const struct recording *rec = profile->rec;
	struct buffer out = { 0 };
	buffer_format(&out, "%s%s of the %s went to copying a shared %s in %s",
		      profile->totals_by_edges ? "At least " : "",
		      percent_of(cost, profile->total).text,
		      profile->kind->cost_is_ns ? "time" : profile->kind->units,
		      is_string ? "string" : "array", recording_text(rec, cause->name));
	if (cause->line)
		buffer_format(&out, ", at %s:%u", path_base_name(recording_text(rec, cause->file)),
			      cause->line);
	buffer_add_text(&out, ". Lean changes one in place only if nothing else refers to it; "
			      "dbgTraceIfShared shows where something does.");
	return buffer_take_text(&out);
}

void lean_advice_add_notes(const struct profile *profile, struct string_list *out)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint8_t *roles = find_roles(profile);
	if (!roles)
		return;
	AUTO_FREE uint64_t *costs =
		(profile->totals_by_edges ? sum_copies_by_edges : sum_copies)(profile, roles);
	for (size_t notes = 0; notes < MAX_NOTES; notes++) {
		size_t worst = 0;
		for (size_t i = 0; i < 2 * rec->functions.count; i++)
			worst = costs[i] > costs[worst] ? i : worst;
		if (!is_hot(profile, costs[worst]))
			return;
		array_push(out, describe(profile, &rec->functions.items[worst / 2], worst % 2,
					 costs[worst]));
		costs[worst] = 0;
	}
}
