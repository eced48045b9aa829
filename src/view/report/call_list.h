// The single calls of a trace, nested, in the order in which they began.
#pragma once

#include "view/report/report_formats.h"

// Lists at most `top` calls, or with 0 all.
struct error *call_list_write(const struct profile *profile, enum name_style names, size_t top,
			      enum report_format format, struct output *out);
