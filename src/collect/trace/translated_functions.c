#include "collect/trace/translated_functions.h"

#include <inttypes.h>

#include "base/futex.h"

static code_place place_of(const struct translated_functions *functions, uint32_t number)
{
	return functions->modules.header->tracing.functions[number % WIRE_MAX_TRACED] - 1;
}

// The translator carries a verdict from a resolver to its choice as these marks.
enum { IS_CHOSEN = 1, IS_SKIPPED = 2, IS_TRIGGER = 4 };

static unsigned marks_of(struct verdict verdict)
{
	return verdict.is_chosen * IS_CHOSEN | verdict.is_skipped * IS_SKIPPED |
	       verdict.is_trigger * IS_TRIGGER;
}

struct judgement {
	unsigned own, of_choice; // marks
};

static struct judgement judge(struct translated_functions *functions, code_place place)
{
	uint32_t module = place_module(place);
	const struct code_file *file = translated_module(&functions->modules, module);
	uint64_t address = translated_location(&functions->modules, place).address;
	if (!file->binary) {
		struct verdict verdict = { 0 };
		AUTO_FREE char *name = string_format("%s+0x%" PRIx64, file->path, address);
		function_filter_judge(functions->filter, name, &verdict);
		return (struct judgement){ marks_of(verdict) };
	}
	array_extend(&functions->judged, (size_t)module + 1);
	struct traceable **judged = &functions->judged.items[module];
	if (!*judged)
		traceable_judge(*judged = NEW(struct traceable), file->binary, functions->filter,
				true);
	return (struct judgement){
		marks_of(traceable_verdict(*judged, file->binary, functions->filter, address)),
		marks_of(traceable_verdict_of_choice(*judged, functions->filter, address))
	};
}

static void answer(struct translated_functions *functions, uint32_t question)
{
	uint32_t number = question % WIRE_MAX_TRACED;
	_Atomic uint8_t *answer = &functions->modules.header->tracing.verdicts[number];
	// Code may have been translated by the first answer already.
	if (*answer)
		return;
	struct judgement judgement = judge(functions, place_of(functions, number));
	unsigned marks = judgement.own | question / WIRE_MAX_TRACED;
	struct verdict verdict = { marks & IS_CHOSEN, marks & IS_SKIPPED, marks & IS_TRIGGER };
	bool is_kept = function_filter_keeps(functions->filter, verdict);
	functions->left_out += !is_kept;
	*answer = (verdict.is_trigger ? WIRE_TRIGGER
		   : is_kept	      ? WIRE_TRACED
				      : WIRE_LEFT_OUT) +
		  judgement.of_choice * WIRE_VERDICTS;
}

void translated_functions_answer(struct translated_functions *functions)
{
	struct wire_tracing *tracing = &functions->modules.header->tracing;
	translated_modules_open(&functions->modules, functions->prepare_module, functions->context);
	for (_Atomic uint32_t *question = tracing->questions;
	     question < tracing->questions + WIRE_QUESTIONS; question++) {
		if (!*question)
			continue;
		answer(functions, *question);
		*question = 0;
		futex_wake_all(question);
	}
}

uint32_t translated_function_location(void *context, uint32_t number)
{
	struct translated_functions *functions = context;
	uint32_t *location = map_slot(&functions->locations, number + 1);
	if (!*location) {
		struct location found =
			translated_location(&functions->modules, place_of(functions, number));
		*location = array_push(&functions->modules.files.rec->locations, found);
	}
	return *location;
}

void translated_functions_search(struct translated_functions *functions,
				 struct trigger_search *search)
{
	array_for_each (file, &functions->modules.by_index)
		if (*file && (*file)->binary)
			trigger_search_in(search, (*file)->binary, NULL);
}

void translated_functions_finish(struct translated_functions *functions)
{
	array_for_each (judged, &functions->judged) {
		if (*judged)
			traceable_release(*judged);
		free(*judged);
	}
	free(functions->judged.items);
	map_release(&functions->locations);
	translated_modules_finish(&functions->modules);
}
