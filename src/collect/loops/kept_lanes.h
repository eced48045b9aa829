// For a conditional statement, vector code computes all lanes and then stores or picks only some.
// Only the kept lanes count, since the source asked for no others. The plugin counts the same way.
#pragma once

#include "collect/loops/executed_code.h"

// Gives such arithmetic the mask of the instruction that drops its other lanes.
void kept_lanes_find(struct executed_code *code);
