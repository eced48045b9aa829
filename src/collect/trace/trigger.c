#include "collect/trace/trigger.h"

#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/likeness.h"
#include "elf/function_names.h"

// The last part of a path is compared too, since that is what users type.
static size_t distance_to(const char *typed, const char *name)
{
	size_t allowed = 1 + strlen(typed) / 4;
	const char *last_part = strrchr(name, ':');
	last_part = last_part && !strchr(typed, ':') ? last_part + 1 : name;
	size_t distance = strlen(last_part) <= strlen(typed) + allowed
				  ? text_edit_distance(typed, last_part)
				  : SIZE_MAX;
	if (distance <= allowed)
		return distance;
	return strlen(typed) > 2 && strcasestr(name, typed) ? allowed + strlen(name) : SIZE_MAX;
}

static void consider(struct trigger_search *search, const char *symbol)
{
	AUTO_BUFFER struct buffer readable = { 0 };
	const char *name = demangle(&readable, symbol, true) ? buffer_text(&readable) : symbol;
	AUTO_FREE char *bare = string_copy_n(name, strcspn(name, "(@") ?: strlen(name));
	size_t distance = distance_to(search->name, bare);
	if (distance != SIZE_MAX)
		nearest_names_offer(&search->nearest, bare, distance);
}

struct searching {
	struct trigger_search *search;
	const struct traceable *traceable;
};

static void search_name(void *context, struct function_name name)
{
	struct trigger_search *search = ((struct searching *)context)->search;
	const struct traceable *traceable = ((struct searching *)context)->traceable;
	if (search->is_found)
		return;
	// Only the translator sees which variant of an indirect function the loader chooses.
	bool is_traceable = !traceable ||
			    (!name.is_indirect && (traceable->calls_hooks ||
						   map_get(&traceable->function_at, name.address)));
	if (symbol_is_called(name.symbol, search->name))
		*(is_traceable ? &search->is_found : &search->is_untraceable) = true;
	else if (is_traceable)
		consider(search, name.symbol);
}

void trigger_search_in(struct trigger_search *search, struct binary *binary,
		       const struct traceable *traceable)
{
	// A function without a symbol is named by its file and address.
	AUTO_FREE char *prefix = string_format("%s+0x", path_base_name(binary->path));
	search->is_found |= text_starts_with(search->name, prefix);
	function_names_visit(binary, search_name, &(struct searching){ search, traceable });
}

char *trigger_search_advice(const struct trigger_search *search)
{
	if (search->is_untraceable)
		return string_copy(
			"one has that name but is not instrumented, so use --engine translator");
	if (!search->nearest.best[0].name)
		return string_copy(
			"a function that is inlined or has no symbol cannot be a trigger");
	struct buffer out = { 0 };
	for (size_t i = 0; i < NEAREST_NAMES && search->nearest.best[i].name; i++) {
		buffer_add_text(&out, i ? ", " : "the nearest names are ");
		text_add_fitted(&out, search->nearest.best[i].name, 100);
	}
	return buffer_take_text(&out);
}

void trigger_search_release(struct trigger_search *search)
{
	nearest_names_release(&search->nearest);
}

void trigger_arm(struct flight_control *control, const struct tracer_options *options,
		 struct tick_clock clock)
{
	unsigned __int128 ticks =
		((unsigned __int128)options->slower_than_ns << 32) / MAX(clock.scale, 1);
	control->slower_than_ticks = MIN(ticks, UINT64_MAX);
}

void trigger_describe(struct recording *rec, const struct flight_control *control,
		      struct tick_clock clock, const struct trigger_search *search)
{
	if (!search->name)
		return;
	if (trigger_has_fired(control)) {
		recording_set_number(rec, FACT_TRIGGER_CALL_NS,
				     MAX(tick_clock_span_ns(clock, control->trigger_ticks - 1), 1));
		return;
	}
	AUTO_BUFFER struct buffer reason = { 0 };
	AUTO_FREE char *advice = trigger_search_advice(search);
	const char *where = recording_number(rec, FACT_MAIN_THREAD_ONLY) ? " on a main thread" : "";
	if (control->longest_ticks) {
		buffer_format(&reason, "the slowest call of %s%s took ", search->name, where);
		text_add_duration(&reason, tick_clock_span_ns(clock, control->longest_ticks - 1));
	} else if (search->is_found) {
		buffer_format(&reason, "no call of %s returned%s", search->name, where);
	} else {
		buffer_format(&reason, "no traced function is named '%s'; %s", search->name,
			      advice);
	}
	recording_add_note(rec, "The trigger never fired: %s. The last calls of the run are kept.",
			   buffer_text(&reason));
}
