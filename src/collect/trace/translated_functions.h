// The functions that the translator has numbered: where they are, and whether to trace them.
#pragma once

#include "collect/trace/trigger.h"
#include "collect/translator/modules.h"

struct translated_functions {
	struct translated_modules modules;
	const struct function_filter *filter;
	ARRAY(struct traceable *) judged; // by module, once one of its functions was asked about
	struct map locations;		  // by number
	uint64_t left_out;
	// As for translated_modules_open().
	void (*prepare_module)(void *context, uint32_t index);
	void *context;
};

// Opens new files, and answers the translators that wait for a verdict.
void translated_functions_answer(struct translated_functions *functions);
// A call tree's `locate`, with a struct translated_functions as its context.
uint32_t translated_function_location(void *context, uint32_t number);
void translated_functions_search(struct translated_functions *functions,
				 struct trigger_search *search);
// Names the recording's locations, and releases all.
void translated_functions_finish(struct translated_functions *functions);
