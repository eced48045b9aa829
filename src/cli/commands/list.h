// The subjects of `sear list`, each in a file of its own.
#pragma once

#include "base/output.h"

// Appends to `out`, which the caller finishes.
typedef struct error *list_function(bool as_json, struct output *out);

list_function list_events, list_tags;
