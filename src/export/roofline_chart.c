#include "export/roofline_chart.h"

#include <limits.h>
#include <math.h>

#include "analysis/profile/summary.h"
#include "base/text.h"

enum { WIDTH = 960, LEFT = 70, RIGHT = WIDTH - 170, TOP = 70, BOTTOM = 520, LEGEND = 585 };
enum { MOST_POINTS = 12, ENTRY_HEIGHT = 52, LINE_HEIGHT = 16, LINE_COLUMNS = 135, RADIUS = 9 };

// Okabe and Ito's colours, which stay apart under colour blindness.
static const char *const colours[] = {
	"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00", "#444"
};

struct point {
	const struct loop_row *loop, *old;
};

struct axis {
	double low, high; // powers of ten
};

struct chart {
	const struct roofline *roofline;
	struct buffer *out;
	bool is_plot_only;
	ARRAY(struct point) points;
	ARRAY(struct point) entries; // of the legend, which also lists loops that have no point
	// The roofs are those of the hottest loop.
	uint32_t threads;
	bool is_single;
	double peak, bandwidth; // the highest of each
	struct axis x, y;
};

static double x_of(const struct chart *chart, double intensity)
{
	return LEFT +
	       (RIGHT - LEFT) * (log10(intensity) - chart->x.low) / (chart->x.high - chart->x.low);
}

static double y_of(const struct chart *chart, double rate)
{
	return BOTTOM -
	       (BOTTOM - TOP) * (log10(rate) - chart->y.low) / (chart->y.high - chart->y.low);
}

// 0 for a roof that is not drawn.
static double rate_of(const struct chart *chart, const struct ceiling *roof)
{
	bool is_drawn =
		roof->threads == 1 && (roof->is_memory || roof->is_single == chart->is_single);
	return is_drawn ? ceiling_rate(chart->roofline, roof, chart->threads) : 0;
}

static void include(struct axis *axis, double value)
{
	if (value > 0) {
		axis->low = fmin(axis->low, log10(value / 2));
		axis->high = fmax(axis->high, log10(value * 2));
	}
}

// Where the loop lies by the traffic of a level, or 0. With next to none, it would lie far outside.
static double intensity_at(const struct loop_row *loop, enum level level)
{
	return loop->traffic[level] > loop->bytes / 1000
		       ? (double)loop->flops / (double)loop->traffic[level]
		       : 0;
}

static void include_loop(struct chart *chart, const struct loop_row *loop)
{
	if (loop_is_plotted(loop)) {
		include(&chart->x, loop_intensity(loop));
		include(&chart->y, loop->gflops);
		for (enum level level = LEVEL_L2; level < LEVEL_COUNT; level++)
			include(&chart->x, intensity_at(loop, level));
	}
}

static void choose_scales(struct chart *chart)
{
	chart->threads = chart->points.count ? chart->points.items[0].loop->threads : 1;
	chart->is_single = chart->points.count && chart->points.items[0].loop->is_single;
	chart->x = (struct axis){ -2, 1 };
	chart->y = (struct axis){ 0, 1 };
	array_for_each (roof, &chart->roofline->roofs) {
		double *most = roof->is_memory ? &chart->bandwidth : &chart->peak;
		*most = fmax(*most, rate_of(chart, roof));
	}
	include(&chart->y, chart->peak);
	array_for_each (point, &chart->points) {
		include_loop(chart, point->loop);
		include_loop(chart, point->old);
	}
	array_for_each (roof, &chart->roofline->roofs)
		if (roof->is_memory && rate_of(chart, roof) > 0) {
			include(&chart->x, chart->peak / rate_of(chart, roof));
			include(&chart->y, 2 * rate_of(chart, roof) * pow(10, chart->x.low));
		}
}

static void draw_line(const struct chart *chart, double x1, double y1, double x2, double y2,
		      const char *style)
{
	buffer_format(chart->out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n",
		      x1, y1, x2, y2, style);
}

PRINTF_LIKE(5)
static void draw_text(const struct chart *chart, double x, double y, const char *style,
		      const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = string_vformat(format, arguments);
	va_end(arguments);
	AUTO_BUFFER struct buffer fitted = { 0 };
	text_add_fitted(&fitted, text, LINE_COLUMNS);
	buffer_format(chart->out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, style);
	text_add_xml(chart->out, buffer_text(&fitted));
	buffer_add_text(chart->out, "</text>\n");
}

static void draw_axis(const struct chart *chart, const struct axis *axis)
{
	for (int power = (int)floor(axis->low); power <= axis->high; power++) {
		for (int step = 1; step < 10; step++) {
			double value = step * pow(10, power);
			if (log10(value) < axis->low || log10(value) > axis->high)
				continue;
			const char *style = step == 1 ? "stroke=\"#ccc\"" : "stroke=\"#f0f0f0\"";
			double x = x_of(chart, value);
			double y = y_of(chart, value);
			if (axis == &chart->x)
				draw_line(chart, x, TOP, x, BOTTOM, style);
			else
				draw_line(chart, LEFT, y, RIGHT, y, style);
			if (step == 1 && axis == &chart->x)
				draw_text(chart, x, BOTTOM + 18, "text-anchor=\"middle\"", "%g",
					  value);
			else if (step == 1)
				draw_text(chart, LEFT - 8, y + 4, "text-anchor=\"end\"", "%g",
					  value);
		}
	}
}

static void draw_frame(const struct chart *chart)
{
	const struct recording *rec = chart->roofline->profile->rec;
	AUTO_FREE char *command = summary_command(rec);
	AUTO_BUFFER struct buffer title = { 0 };
	text_add_fitted(&title, command, 75);
	draw_text(chart, LEFT, 28, "font-size=\"17\" font-weight=\"bold\"", "Roofline of %s",
		  buffer_text(&title));
	draw_text(chart, LEFT, 50, "fill=\"#555\"",
		  "Measured roofs of %s for %u thread%s in %s precision",
		  recording_fact(rec, FACT_CPU) ?: "this machine", chart->threads,
		  chart->threads == 1 ? "" : "s", chart->is_single ? "single" : "double");
	draw_axis(chart, &chart->x);
	draw_axis(chart, &chart->y);
	buffer_format(
		chart->out,
		"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#888\"/>\n",
		LEFT, TOP, RIGHT - LEFT, BOTTOM - TOP);
	draw_text(chart, (LEFT + RIGHT) / 2.0, BOTTOM + 40, "text-anchor=\"middle\"",
		  "Arithmetic intensity: flops for each byte that the core asks for%s (FLOP/B)",
		  recording_fact(rec, FACT_MODELLED_CACHES) ? ", or that a level moves" : "");
	draw_text(chart, -(TOP + BOTTOM) / 2.0, 22,
		  "text-anchor=\"middle\" transform=\"rotate(-90)\"", "GFLOP/s");
}

static void draw_roofs(const struct chart *chart)
{
	const char *style = "stroke=\"#333\" stroke-width=\"1.5\"";
	double least = pow(10, chart->x.low);
	double last_y = INFINITY;
	double last_slope_y = -INFINITY;
	double offset = 0;
	array_for_each (roof, &chart->roofline->roofs) {
		double rate = rate_of(chart, roof);
		if (rate <= 0 || chart->peak <= 0 || chart->bandwidth <= 0)
			continue;
		if (!roof->is_memory) {
			double y = y_of(chart, rate);
			draw_line(chart, x_of(chart, fmax(least, rate / chart->bandwidth)), y,
				  RIGHT, y, style);
			last_y = fmin(y + 4, last_y - LINE_HEIGHT);
			draw_text(chart, RIGHT + 8, last_y, "", "%s %.*f GFLOP/s", roof->name,
				  rate < 10, rate);
			continue;
		}
		double y = y_of(chart, rate * least);
		double end_x = x_of(chart, chart->peak / rate);
		double end_y = y_of(chart, chart->peak);
		draw_line(chart, LEFT, y, end_x, end_y, style);
		// The label of a roof that lies close to the one before moves along its line, and
		// to the side that is free.
		bool is_close = fabs(y - last_slope_y) < 20;
		double label_y = is_close && y > last_slope_y ? y + 14 : y - 4;
		offset = is_close ? offset + 115 : 12;
		last_slope_y = y;
		AUTO_FREE char *turn = string_format(
			"transform=\"rotate(%.1f %d %.1f)\" paint-order=\"stroke\" stroke=\"#fff\" stroke-width=\"3\"",
			atan2(end_y - y, end_x - LEFT) * 180 / M_PI, LEFT, y);
		draw_text(chart, LEFT + offset, label_y, turn, "%s %.*f GB/s", roof->name,
			  rate < 10, rate);
	}
}

static const char *colour_of(const struct point *point)
{
	return loop_is_plotted(point->loop) ? colours[point->loop->place % COUNT_OF(colours)]
					    : "#767676";
}

static double badge_width(const struct point *point)
{
	return 2 * RADIUS + 4.5 * (double)(strlen(point->loop->number) - 1);
}

static void draw_badge(const struct chart *chart, const struct point *point, double x, double y)
{
	buffer_format(
		chart->out,
		"<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" rx=\"%d\" fill=\"%s\" stroke=\"#fff\"/>\n",
		x - badge_width(point) / 2, y - RADIUS, badge_width(point), 2 * RADIUS, RADIUS,
		colour_of(point));
	draw_text(chart, x, y + 4, "text-anchor=\"middle\" fill=\"#fff\" font-size=\"11\"", "%s",
		  point->loop->number);
}

// A square, a diamond or a triangle, for the levels below L1.
static void draw_marker(const struct chart *chart, enum level level, double x, double y,
			const char *colour, bool is_filled)
{
	static const char *const shapes[LEVEL_COUNT] = { [LEVEL_L2] = "m-4-4h8v8h-8z",
							 [LEVEL_L3] = "m0-6l6 6-6 6-6-6z",
							 [LEVEL_MEMORY] = "m0-7l7 12h-14z" };
	buffer_format(
		chart->out,
		"<path d=\"M%.1f %.1f%s\" stroke=\"%s\" fill=\"%s\"><title>%s</title></path>\n", x,
		y, shapes[level], colour, is_filled ? colour : "none", level_names[level]);
}

static void draw_levels(const struct chart *chart, const struct point *point)
{
	const struct loop_row *loop = point->loop;
	const char *colour = colour_of(point);
	AUTO_FREE char *style = string_format("stroke=\"%s\" stroke-dasharray=\"2 3\"", colour);
	double y = y_of(chart, loop->gflops);
	buffer_format(chart->out, "<g data-loop=\"%s\">\n", loop->number);
	for (enum level level = LEVEL_MEMORY; level >= LEVEL_L2; level--) {
		if (intensity_at(loop, level) <= 0)
			continue;
		double x = x_of(chart, intensity_at(loop, level));
		draw_line(chart, x_of(chart, loop_intensity(loop)), y, x, y, style);
		draw_marker(chart, level, x, y, colour,
			    loop->level && text_equal(loop->level->name, level_names[level]));
	}
	buffer_add_text(chart->out, "</g>\n");
}

static void draw_key(const struct chart *chart)
{
	double x = RIGHT + 16, y = BOTTOM - 6 * LINE_HEIGHT;
	draw_text(chart, x - 8, y, "fill=\"#555\"", "By modelled traffic:");
	draw_text(chart, x - 8, y += LINE_HEIGHT, "", "number: L1");
	for (enum level level = LEVEL_L2; level < LEVEL_COUNT; level++) {
		draw_marker(chart, level, x, (y += LINE_HEIGHT) - 4, "#333", false);
		draw_text(chart, x + 14, y, "", "%s", level_names[level]);
	}
	draw_text(chart, x - 8, y + LINE_HEIGHT, "fill=\"#555\"", "filled: the slowest level");
}

static void draw_point(const struct chart *chart, const struct point *point)
{
	const struct loop_row *loop = point->loop;
	double x = x_of(chart, loop_intensity(loop));
	double y = y_of(chart, loop->gflops);
	AUTO_FREE char *stroke = string_format("stroke=\"%s\"", colour_of(point));
	buffer_format(chart->out, "<g data-loop=\"%s\">\n", loop->number);
	if (loop_is_plotted(point->old)) {
		double old_x = x_of(chart, loop_intensity(point->old));
		double old_y = y_of(chart, point->old->gflops);
		draw_line(chart, old_x, old_y, x, y, stroke);
		buffer_format(chart->out,
			      "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"5\" fill=\"#fff\" %s/>\n", old_x,
			      old_y, stroke);
	}
	draw_line(chart, x, y_of(chart, loop->gflops * (1 + loop->error)), x,
		  y_of(chart, loop->gflops / (1 + loop->error)), stroke);
	// A badge that would hide a hotter loop's stands beside its point.
	double shift = 0;
	for (const struct point *other = chart->points.items; other < point; other++)
		if (hypot(x_of(chart, loop_intensity(other->loop)) - x,
			  y_of(chart, other->loop->gflops) - y) < 1.5 * RADIUS)
			shift += badge_width(other) + 2;
	draw_line(chart, x, y, x + shift, y, stroke);
	draw_badge(chart, point, x + shift, y);
	buffer_add_text(chart->out, "</g>\n");
}

static void draw_entry(const struct chart *chart, const struct point *point, double y)
{
	const struct loop_row *loop = point->loop;
	AUTO_BUFFER struct buffer line = { 0 };
	text_add_fitted(&line, loop->name, 50);
	buffer_add_char(&line, ' ');
	loop_add_place(loop, &line);
	buffer_add_text(&line, " · ");
	summary_add_time(&line, loop->values[LOOP_ELAPSED_NS]);
	buffer_add_text(&line, " · ");
	if (loop_is_plotted(loop) && loop_is_plotted(point->old)) {
		add_figure(&line, point->old->gflops);
		buffer_add_text(&line, " → ");
	}
	if (loop_is_plotted(loop)) {
		add_figure(&line, loop->gflops);
		buffer_add_text(&line, " GFLOP/s · ");
		add_figure(&line, loop_intensity(loop));
		buffer_format(&line, " FLOP/B · %s", loop->is_single ? "single" : "double");
	} else {
		buffer_add_text(&line, "not in the chart");
	}
	AUTO_FREE char *verdict = loop_verdict(chart->roofline, loop);
	draw_badge(chart, point, LEFT + 2 * RADIUS - badge_width(point) / 2, y + 2);
	draw_text(chart, LEFT + 26, y, "", "%s", buffer_text(&line));
	const char *style = "fill=\"#555\" font-size=\"12\"";
	const char *gap =
		strlen(verdict) > LINE_COLUMNS ? memrchr(verdict, ' ', LINE_COLUMNS) : NULL;
	draw_text(chart, LEFT + 26, y + LINE_HEIGHT, style, "%.*s",
		  gap ? (int)(gap - verdict) : INT_MAX, verdict);
	if (gap)
		draw_text(chart, LEFT + 26, y + 2 * LINE_HEIGHT, style, "%s", gap + 1);
}

// What the picture would hide: time that has no point, and points under the wrong roofs.
static void note_gaps(const struct chart *chart, struct string_list *notes)
{
	double all = 0;
	double missing = 0;
	array_for_each (loop, &chart->roofline->loops) {
		all += loop->seconds;
		missing += loop_is_plotted(loop) ? 0 : loop->seconds;
	}
	if (chart->points.count && missing > 0.05 * all)
		array_push(notes,
			   string_format("Not drawn: loops with few or no counted flops or "
					 "bytes, which take %.0f%% of the time of all loops.",
					 100 * missing / all));
	AUTO_BUFFER struct buffer others = { 0 };
	array_for_each (point, &chart->points)
		if (point->loop->is_single != chart->is_single ||
		    point->loop->threads != chart->threads)
			buffer_format(&others, "%s%s", *buffer_text(&others) ? ", " : "",
				      point->loop->number);
	if (*buffer_text(&others))
		array_push(
			notes,
			string_format(
				"The roofs drawn here do not apply to these loops, which use another precision or number of threads: %s.",
				buffer_text(&others)));
}

static void draw(struct chart *chart, bool is_diff)
{
	AUTO(string_list_release) struct string_list notes = { 0 };
	if (is_diff)
		array_push(&notes, string_copy("A hollow point shows where the loop was before."));
	if (!chart->points.count)
		array_push(&notes,
			   string_copy("No loop has enough flops, bytes and time to be drawn."));
	choose_scales(chart);
	note_gaps(chart, &notes);
	if (!chart->is_plot_only)
		summary_notes(chart->roofline->profile, &notes);
	size_t notes_y = LEGEND + ENTRY_HEIGHT * chart->entries.count;
	size_t height = notes_y + LINE_HEIGHT * (notes.count + 1);
	buffer_format(
		chart->out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\" "
		"font-family=\"sans-serif\" font-size=\"13\" role=\"img\">\n<title>Roofline</title>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height);
	draw_frame(chart);
	draw_roofs(chart);
	array_for_each (point, &chart->points)
		draw_levels(chart, point);
	if (recording_fact(chart->roofline->profile->rec, FACT_MODELLED_CACHES))
		draw_key(chart);
	for (size_t i = chart->points.count; i--;)
		draw_point(chart, &chart->points.items[i]);
	for (size_t i = 0; i < chart->entries.count; i++)
		draw_entry(chart, &chart->entries.items[i], (double)(LEGEND + ENTRY_HEIGHT * i));
	for (size_t i = 0; i < notes.count; i++)
		draw_text(chart, LEFT, (double)(notes_y + LINE_HEIGHT * i),
			  "fill=\"#8a4b00\" font-size=\"12\"", "%s", notes.items[i]);
	buffer_add_text(chart->out, "</svg>\n");
	free(chart->points.items);
	free(chart->entries.items);
}

static void add_point(struct chart *chart, const struct loop_row *loop, const struct loop_row *old)
{
	if (!loop || !loop_reaches(chart->roofline, loop, 0.5) ||
	    (loop_is_plotted(loop) ? chart->points.count : chart->entries.count) >= MOST_POINTS)
		return;
	struct point point = { loop, old };
	if (loop_is_plotted(loop))
		array_push(&chart->points, point);
	if (!chart->is_plot_only && (loop_is_plotted(loop) || loop->threads))
		array_push(&chart->entries, point);
}

static void draw_loops(struct chart chart)
{
	array_for_each (loop, &chart.roofline->all)
		if (loop_stands_out(chart.roofline, *loop))
			add_point(&chart, *loop, NULL);
	draw(&chart, false);
}

static void add_chart_with_list(const struct roofline *roofline, struct buffer *out)
{
	draw_loops((struct chart){ roofline, out });
}

void roofline_add_plot(const struct roofline *roofline, struct buffer *out)
{
	draw_loops((struct chart){ roofline, out, .is_plot_only = true });
}

void roofline_add_diff_chart(const struct roofline_diff *diff, struct buffer *out)
{
	struct chart chart = { &diff->sides[NEW], out };
	array_for_each (pair, &diff->pairs)
		add_point(&chart, pair->loops[NEW], pair->loops[OLD]);
	draw(&chart, true);
}

struct error *roofline_chart_write(struct export_job *job)
{
	AUTO(roofline_release) struct roofline roofline;
	struct error *err = roofline_load(job->profile, &roofline);
	if (!err)
		add_chart_with_list(&roofline, &job->out->pending);
	return err;
}
