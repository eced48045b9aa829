// Takes frames out of a loaded recording, for --hide and --no-inline.
#pragma once

#include "analysis/profile/profile.h"

// Every stack keeps its id, as the streams refer to it. One that ends in a hidden call becomes a
// copy of its caller's, so all views give its cost to that caller. Only the first call has an
// effect.
struct error *hide_frames(struct recording *rec, const struct filter *filter);
