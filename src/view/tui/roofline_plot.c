#include "view/tui/roofline_plot.h"

#include <math.h>

#include "base/text.h"

enum { LEFT = 8, LEGEND_COLUMNS = 22, LEAST_ROWS = 7, LEAST_COLUMNS = 60 };
enum { DOTS_ACROSS = 2, DOTS_DOWN = 4, NUMBERED_LOOPS = 9 };

struct axis {
	double low, high; // powers of ten
	size_t dots;
};

struct plot {
	const struct roofline *roofline;
	const struct loop_row *chosen;
	double peak, bandwidth; // the highest of each
	size_t top, rows, columns;
	struct axis x, y;
};

// 0 for a roof that is not drawn.
static double rate_of(const struct plot *plot, const struct ceiling *roof)
{
	if (roof->threads != 1 || (!roof->is_memory && roof->is_single != plot->chosen->is_single))
		return 0;
	return ceiling_rate(plot->roofline, roof, MAX(plot->chosen->threads, 1));
}

static void include(struct axis *axis, double value)
{
	if (value > 0 && isfinite(value)) {
		axis->low = fmin(axis->low, log10(value) - 0.1);
		axis->high = fmax(axis->high, log10(value) + 0.1);
	}
}

// Says whether any loop has a place.
static bool choose_scales(struct plot *plot)
{
	plot->x = (struct axis){ -1.5, 0.5, plot->columns * DOTS_ACROSS };
	plot->y = (struct axis){ 0, 1, plot->rows * DOTS_DOWN };
	array_for_each (roof, &plot->roofline->roofs) {
		double *most = roof->is_memory ? &plot->bandwidth : &plot->peak;
		*most = fmax(*most, rate_of(plot, roof));
	}
	include(&plot->y, plot->peak);
	array_for_each (roof, &plot->roofline->roofs)
		if (roof->is_memory && rate_of(plot, roof) > 0)
			include(&plot->x, plot->peak / rate_of(plot, roof));
	bool has_points = false;
	array_for_each (each, &plot->roofline->all) {
		const struct loop_row *loop = *each;
		if (!loop_is_plotted(loop) || (loop->depth && loop != plot->chosen))
			continue;
		include(&plot->x, loop_intensity(loop));
		include(&plot->y, loop->gflops);
		has_points = true;
	}
	return has_points;
}

static size_t dot_of(const struct axis *axis, double power)
{
	double share = (power - axis->low) / (axis->high - axis->low);
	return (size_t)lround(fmin(fmax(share, 0), 1) * (double)(axis->dots - 1));
}

static size_t row_of(const struct plot *plot, double power)
{
	return plot->top + plot->rows - 1 - dot_of(&plot->y, power) / DOTS_DOWN;
}

static size_t column_of(const struct plot *plot, double power)
{
	return LEFT + dot_of(&plot->x, power) / DOTS_ACROSS;
}

static void draw_axes(const struct plot *plot)
{
	size_t bottom = plot->top + plot->rows;
	for (size_t row = plot->top; row < bottom; row++)
		screen_put(row, LEFT - 1, 1, STYLE_DIM, "│");
	for (size_t column = LEFT - 1; column < LEFT + plot->columns; column++)
		screen_put(bottom, column, 1, STYLE_DIM, column < LEFT ? "└" : "─");
	screen_put(plot->top - 1, 0, SIZE_MAX, STYLE_DIM, "GFLOP/s");
	screen_put(bottom, LEFT + plot->columns + 1, SIZE_MAX, STYLE_DIM, "FLOP/B");
	for (int power = (int)ceil(plot->y.low); power <= plot->y.high; power++) {
		AUTO_FREE char *tick = string_format("%g ┤", pow(10, power));
		screen_put_right(row_of(plot, power), 0, LEFT, STYLE_DIM, tick);
	}
	for (int power = (int)ceil(plot->x.low); power <= plot->x.high; power++) {
		AUTO_FREE char *tick = string_format("┴%g", pow(10, power));
		screen_put(bottom, column_of(plot, power), SIZE_MAX, STYLE_DIM, tick);
	}
}

static enum style style_of(const struct plot *plot, const struct ceiling *roof)
{
	return roof == plot->chosen->roof ? STYLE_HOT : STYLE_DIM;
}

// `cells` holds the dots so far, since roofs share cells.
static void draw_roof(const struct plot *plot, const struct ceiling *roof, uint8_t *cells)
{
	static const uint8_t bits[DOTS_ACROSS][DOTS_DOWN] = { { 0x40, 0x04, 0x02, 0x01 },
							      { 0x80, 0x20, 0x10, 0x08 } };
	double rate = rate_of(plot, roof);
	double step = (plot->x.high - plot->x.low) / (double)(plot->x.dots - 1);
	for (size_t x = 0; rate > 0 && x < plot->x.dots; x++) {
		double intensity = pow(10, plot->x.low + step * (double)x);
		double gflops = roof->is_memory ? rate * intensity : rate;
		double limit = roof->is_memory ? plot->peak : plot->bandwidth * intensity;
		if (gflops > limit || log10(gflops) < plot->y.low)
			continue;
		size_t y = dot_of(&plot->y, log10(gflops));
		uint8_t *cell = &cells[y / DOTS_DOWN * plot->columns + x / DOTS_ACROSS];
		*cell |= bits[x % DOTS_ACROSS][y % DOTS_DOWN];
		AUTO_FREE char *dots =
			string_format("\xe2%c%c", 0xa0 | *cell >> 6, 0x80 | (*cell & 0x3f));
		screen_put(row_of(plot, log10(gflops)), LEFT + x / DOTS_ACROSS, 1,
			   style_of(plot, roof), dots);
	}
}

static int by_height(const void *left, const void *right)
{
	const struct ceiling *a = *(const struct ceiling *const *)left;
	const struct ceiling *b = *(const struct ceiling *const *)right;
	return COMPARE(a->is_memory, b->is_memory) ?: COMPARE(b->rate, a->rate);
}

// A flat roof has its name at its end, if that row is free. The slopes follow, highest first.
static void draw_legend(const struct plot *plot)
{
	AUTO_ARRAY ARRAY(const struct ceiling *) roofs = { 0 };
	array_for_each (roof, &plot->roofline->roofs)
		if (rate_of(plot, roof) > 0)
			array_push(&roofs, roof);
	array_sort(&roofs, by_height);
	size_t row = plot->top;
	for (size_t i = 0; i < roofs.count && row < plot->top + plot->rows; i++) {
		const struct ceiling *roof = roofs.items[i];
		if (!roof->is_memory)
			row = MAX(row, row_of(plot, log10(rate_of(plot, roof))));
		AUTO_BUFFER struct buffer text = { 0 };
		buffer_format(&text, "%s%s ", roof->is_memory ? "╱ " : "", roof->name);
		add_figure(&text, rate_of(plot, roof));
		buffer_add_text(&text, roof->is_memory ? " GB/s" : " GFLOP/s");
		screen_put(row++, LEFT + plot->columns + 1, LEGEND_COLUMNS - 1,
			   style_of(plot, roof), buffer_text(&text));
	}
}

static void draw_point(const struct plot *plot, const struct loop_row *loop)
{
	if (!loop_is_plotted(loop))
		return;
	ptrdiff_t number = loop->depth ? PTRDIFF_MAX : loop - plot->roofline->loops.items + 1;
	const char digit[] = { (char)('0' + number % 10), '\0' };
	screen_put(row_of(plot, log10(loop->gflops)), column_of(plot, log10(loop_intensity(loop))),
		   1, loop == plot->chosen ? STYLE_CHOSEN : STYLE_BOLD,
		   number <= NUMBERED_LOOPS ? digit : "*");
}

size_t roofline_plot_draw(const struct roofline *roofline, const struct loop_row *chosen,
			  struct area area)
{
	if (area.height < LEAST_ROWS || screen_columns() < LEAST_COLUMNS)
		return 0;
	struct plot plot = { roofline, chosen, .top = area.top + 1, .rows = area.height - 2,
			     .columns = screen_columns() - LEFT - LEGEND_COLUMNS };
	if (!choose_scales(&plot))
		return 0;
	draw_axes(&plot);
	AUTO_FREE uint8_t *cells = must_zalloc(plot.rows, plot.columns);
	array_for_each (roof, &roofline->roofs)
		draw_roof(&plot, roof, cells);
	draw_legend(&plot);
	// Draw the chosen roof, the hottest loops and the chosen loop last, so that nothing covers
	// them.
	if (chosen->roof)
		draw_roof(&plot, chosen->roof, cells);
	for (size_t i = roofline->loops.count; i--;)
		draw_point(&plot, &roofline->loops.items[i]);
	draw_point(&plot, chosen);
	return area.height;
}
