// The report of counter totals, as text, JSON or CSV.
#pragma once

#include "view/report/report_formats.h"

// The table of a `stat` recording.
own_report stat_report_write;
