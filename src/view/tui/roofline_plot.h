// A roofline on the screen, in Braille dots.
#pragma once

#include "analysis/roofline/roofline.h"
#include "view/tui/pane.h"

// The roofs are those for the threads and the precision of the chosen loop. Returns the rows taken:
// the whole area, or none if it is too small or no loop has a place under the roofs.
size_t roofline_plot_draw(const struct roofline *roofline, const struct loop_row *chosen,
			  struct area area);
