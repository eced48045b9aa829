// A compiler computes all lanes of a conditional statement, and then stores or picks only some. The
// source asked for those, and the plugin counts the same.
#pragma once

#include "collect/loops/executed_code.h"

// Gives such arithmetic the mask of the instruction that drops its other lanes.
void kept_lanes_find(struct executed_code *code);
