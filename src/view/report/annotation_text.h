// The text table of functions that a tag keeps as cg.TAG.annot.txt.
#pragma once

#include "analysis/profile/report.h"
#include "base/output.h"

// Appends a text report of the costliest functions that together make up this share of the total.
// It changes which rows `report` lists, a table of all functions by their self cost.
struct error *annotation_write(struct report *report, double threshold_percent, struct output *out);
