// The formats that say more about a trace than its stacks.
#pragma once

#include "export/export.h"

export_function firefox_write_calls, parquet_write_calls, perfetto_write_calls,
	speedscope_write_calls;
