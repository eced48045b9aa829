// For rooflines: the lanes that each masked instruction leaves out.
#pragma once

#include "translator/source.h"

// Goes right before an instruction of the source, and writes nothing if that has no mask.
void emit_idle_lane_count(const struct source *source, int index);
