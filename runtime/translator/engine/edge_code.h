// Writes the code that makes a call along one edge, and the pads that its returns come to.
// docs/translator.md shows both. The translator's lock must be held.
#pragma once

#include "translator/engine/edges.h"

// Translates the target of a link that has a site, and sets the link's edge. It connects the link,
// unless the dispatcher has to see each branch along it.
void edge_code_connect(uint32_t link);

// Whether the edge's code has to leave the cache for a call that is recursive. It needs no lock.
bool edge_lacks_recursive_code(uint32_t edge);
void edge_code_add_recursive(uint32_t id);

// Whether code pushes frames like this one, and has no pad for them. It needs no lock.
bool frame_lacks_pad(const struct wire_frame *frame);
void edge_code_add_pad(const struct wire_frame *frame);
