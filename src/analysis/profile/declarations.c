#include "analysis/profile/declarations.h"

#include "base/text.h"

const char *const lean_phase_names[PHASE_COUNT] = {
	[PHASE_OTHER] = "[no declaration]",    [PHASE_START] = "[start-up]",
	[PHASE_IMPORTS] = "[imports]",	       [PHASE_PARSING] = "[parsing]",
	[PHASE_LEMMAS] = "[generated lemmas]", [PHASE_OUTPUT] = "[output files]",
	[PHASE_EXIT] = PROCESS_EXIT_NAME,      [PHASE_UNSAMPLED] = UNSAMPLED_NAME,
};

static uint32_t declarations_module(const struct recording *rec)
{
	for (uint32_t id = 1; id < rec->modules.count; id++)
		if (recording_module_is(rec, id, DECLARATIONS_MODULE))
			return id;
	return 0;
}

bool recording_has_declarations(const struct recording *rec)
{
	return declarations_module(rec);
}

// For each stack, the location of its declaration, or 0.
static uint32_t *find_declarations(const struct recording *rec, const struct stack_node *nodes)
{
	uint32_t *of_stack = must_zalloc(rec->stacks.count, sizeof(*of_stack));
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		struct stack_node node = nodes[id];
		bool is_declaration =
			node.parent < STACK_END_COUNT &&
			recording_module_is(rec, rec->locations.items[node.location].module,
					    DECLARATIONS_MODULE);
		of_stack[id] = is_declaration ? node.location : of_stack[node.parent];
	}
	return of_stack;
}

static enum lean_phase phase_of_symbol(const char *symbol)
{
	static const struct {
		const char *prefix;
		enum lean_phase phase;
	} starts[] = {
		{ "_dl_start", PHASE_START },
		// Programs in C also have functions named initialize_….
		{ "initialize_Init", PHASE_START },
		{ "initialize_Std", PHASE_START },
		{ "initialize_Lean", PHASE_START },
		{ "initialize_Lake", PHASE_START },
		{ "runtime_initialize_", PHASE_START },
		{ "meta_initialize_", PHASE_START },
		{ "lean_initialize", PHASE_START },
		{ "l_Lean_Parser_parseHeader", PHASE_IMPORTS },
		{ "l_Lean_Elab_processHeader", PHASE_IMPORTS },
		{ "l_Lean_importModules", PHASE_IMPORTS },
		{ "l_Lean_finalizeImport", PHASE_IMPORTS },
		{ "l_Lean_Parser_parseCommand", PHASE_PARSING },
		{ "l___private_Lean_Environment_0__Lean_Environment_replayConsts", PHASE_LEMMAS },
		{ "l_Lean_Environment_replayConsts", PHASE_LEMMAS },
		{ "l_Lean_writeModule", PHASE_OUTPUT },
		{ "l_Lean_IR_emitC", PHASE_OUTPUT },
		{ "l_Lean_Compiler_LCNF_emitC", PHASE_OUTPUT },
		{ "l_Lean_Server_findModuleRefs", PHASE_OUTPUT },
		{ "l_Lean_Server_ModuleRefs_toLspModuleRefs", PHASE_OUTPUT },
		{ "l_Lean_Server_instToJsonIlean", PHASE_OUTPUT },
		{ "l___private_Lean_Elab_Frontend_0__Lean_Elab_collectCommandLints", PHASE_OUTPUT },
		{ "l_Lean_Linter_recordLints", PHASE_OUTPUT },
		{ PROCESS_EXIT_NAME, PHASE_EXIT },
		{ UNSAMPLED_NAME, PHASE_UNSAMPLED },
	};
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (text_starts_with(symbol, starts[i].prefix))
			return starts[i].phase;
	return PHASE_OTHER;
}

// Any program may write JSON or a file. It is Lean's output only if the front end itself does.
static bool writes_for_front_end(const struct recording *rec, uint32_t caller, uint32_t callee)
{
	const char *symbol = recording_text(rec, rec->functions.items[callee].symbol);
	return text_starts_with(recording_text(rec, rec->functions.items[caller].symbol),
				"l_Lean_Elab_runFrontend") &&
	       (strstr(symbol, "Lean_Json_compress") ||
		text_starts_with(symbol, "l_IO_FS_writeFile"));
}

// For each stack, the phase of its outermost frame that has one.
static uint8_t *find_phases(const struct recording *rec)
{
	AUTO_FREE uint8_t *of_function = must_zalloc(rec->functions.count, 1);
	for (size_t id = 1; id < rec->functions.count; id++)
		of_function[id] =
			phase_of_symbol(recording_text(rec, rec->functions.items[id].symbol));
	// Hiding a frame does not change what Lean was doing.
	const struct stack_node *nodes = rec->hiding.stacks ?: rec->stacks.items;
	const uint32_t *location_frames = rec->hiding.location_frames ?: rec->location_frames.items;
	uint8_t *of_stack = must_zalloc(rec->stacks.count, 1);
	AUTO_FREE uint32_t *functions = must_zalloc(rec->stacks.count, sizeof(*functions));
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		const struct frame *frame = &rec->frames.items[location_frames[nodes[id].location]];
		while (frame->inlined_into)
			frame = &rec->frames.items[frame->inlined_into];
		functions[id] = frame->function;
		of_stack[id] = of_stack[nodes[id].parent] ?: of_function[frame->function];
		if (!of_stack[id] &&
		    writes_for_front_end(rec, functions[nodes[id].parent], functions[id]))
			of_stack[id] = PHASE_OUTPUT;
	}
	return of_stack;
}

uint8_t *lean_phases_find(const struct recording *rec)
{
	if (!recording_has_declarations(rec))
		return NULL;
	AUTO_FREE uint32_t *declarations =
		find_declarations(rec, rec->hiding.stacks ?: rec->stacks.items);
	uint8_t *phases = find_phases(rec);
	for (size_t id = 0; id < rec->stacks.count; id++)
		phases[id] = declarations[id] ? PHASE_NONE : phases[id];
	return phases;
}

// Of the others, one is a mixture, and two are frames already.
static bool heads_stacks(enum lean_phase phase)
{
	return phase >= PHASE_START && phase <= PHASE_OUTPUT;
}

static uint32_t frame_of_phase(const struct recording *rec, enum lean_phase phase)
{
	uint32_t module = heads_stacks(phase) ? declarations_module(rec) : 0;
	for (uint32_t id = rec->frames.count; module && id-- > 1;) {
		const struct function *function =
			&rec->functions.items[rec->frames.items[id].function];
		if (function->module == module &&
		    text_equal(recording_text(rec, function->name), lean_phase_names[phase]))
			return id;
	}
	return 0;
}

void lean_phases_add_frames(struct recording *rec)
{
	uint32_t module = declarations_module(rec);
	if (!module || frame_of_phase(rec, PHASE_START))
		return;
	for (enum lean_phase phase = PHASE_START; heads_stacks(phase); phase++) {
		text_id name = recording_intern(rec, lean_phase_names[phase]);
		uint32_t function =
			array_push(&rec->functions, (struct function){ module, name, name });
		array_push(&rec->frames, (struct frame){ function });
	}
}

uint32_t *lean_phase_frames_find(const struct recording *rec)
{
	AUTO_FREE uint8_t *phases = lean_phases_find(rec);
	if (!phases)
		return NULL;
	uint32_t of_phase[PHASE_NONE + 1] = { 0 };
	for (enum lean_phase phase = 0; phase < PHASE_COUNT; phase++)
		of_phase[phase] = frame_of_phase(rec, phase);
	uint32_t *of_stack = must_zalloc(rec->stacks.count, sizeof(*of_stack));
	for (size_t id = 0; id < rec->stacks.count; id++)
		of_stack[id] = of_phase[phases[id]];
	return of_stack;
}

void lean_phases_add_totals(const struct profile *profile, const struct labels *labels,
			    struct label_cost *costs)
{
	AUTO_FREE uint32_t *frames = lean_phase_frames_find(profile->rec);
	for (size_t id = 0; frames && id < profile->rec->stacks.count; id++)
		if (frames[id])
			costs[labels->of_frame[frames[id]]].total += profile->stack_costs[id];
}

void declaration_costs_add(const struct profile *profile, const struct labels *labels,
			   struct label_cost *costs)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint32_t *declarations = find_declarations(rec, rec->stacks.items);
	AUTO_FREE uint8_t *phases = find_phases(rec);
	for (size_t id = 0; id < rec->stacks.count; id++) {
		struct label_cost *cost =
			&costs[declarations[id] ? label_of_location(rec, labels, declarations[id])
						: labels->list.count - PHASE_COUNT + phases[id]];
		cost->total = cost->self += profile->stack_costs[id];
	}
}

void declaration_lines_take_self(const struct profile *profile, const struct labels *labels,
				 struct label_cost *costs)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint32_t *declarations = find_declarations(rec, rec->stacks.items);
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		if (!declarations[id])
			continue;
		uint64_t cost = profile->stack_costs[id];
		costs[label_of_location(rec, labels, rec->stacks.items[id].location)].self -= cost;
		costs[label_of_location(rec, labels, declarations[id])].self += cost;
	}
}
