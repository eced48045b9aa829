// sear's side of the memory that it shares with the translators: see wire/translator.h.
#pragma once

#include "base/error.h"
#include "wire/translator.h"

// It goes away with the last process that has it attached. One thread makes both calls.
struct error *segment_create(int *id, struct wire_header **header);
void segment_detach(struct wire_header *header);
// Frees a slot's memory, and lets another thread or process take it.
void segment_release_thread(struct wire_header *header, uint32_t slot);
void segment_release_image(struct wire_header *header, uint32_t slot);
