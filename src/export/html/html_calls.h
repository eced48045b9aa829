// The longest calls of a trace, for the page's timeline of calls; see web/page/calls.js.
#pragma once

#include "export/html/html_events.h"
#include "export/html/html_page.h"

struct error *page_add_calls(const struct page *page, const struct page_events *events,
			     const struct page_data *data);
