// The files that a translated run has loaded code from.
#pragma once

#include "unwind/code_files.h"
#include "wire/translator.h"

struct translated_modules {
	struct wire_header *header;
	struct code_files files;
	ARRAY(struct code_file *) by_index; // as the shared memory numbers them
	uint32_t opened;		    // up to the first that has yet to be announced
};

// Opens the files that were announced since the last call. `prepare` may be NULL. It sees each
// before the translator hears that it is open.
void translated_modules_open(struct translated_modules *modules,
			     void (*prepare)(void *context, uint32_t index), void *context);
const struct code_file *translated_module(struct translated_modules *modules, uint32_t index);
struct location translated_location(struct translated_modules *modules, code_place place);
// Names the recording's locations, and lets go of the files.
void translated_modules_finish(struct translated_modules *modules);
