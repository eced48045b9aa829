// Rooflines. Their stacks are the samples of the timing pass.
#include "analysis/profile/missing_names.h"
#include "analysis/profile/summary.h"
#include "analysis/roofline/roofline.h"
#include "base/clock.h"
#include "base/text.h"

extern const struct kind sample_kind;

static struct error *scan(const struct recording_file *file, cost_sink *sink, void *context)
{
	return sample_kind.scan(file, sink, context);
}

static struct error *complete(struct profile *profile, const struct selection *selection)
{
	return sample_kind.complete(profile, selection);
}

static uint64_t samples_in_loops(const struct roofline *roofline)
{
	uint64_t samples = 0;
	array_for_each (loop, &roofline->loops)
		samples += loop->metrics[0];
	return samples;
}

static void describe(const struct profile *profile, struct summary *out)
{
	sample_kind.describe(profile, out);
	const char *engine = recording_fact(profile->rec, FACT_ENGINE);
	AUTO(roofline_release) struct roofline roofline;
	error_free(roofline_load(profile, &roofline));
	if (!engine || !roofline.loops.count)
		return;
	struct buffer text = { 0 };
	summary_add_counted(&text, roofline.loops.count, "loop", "loops");
	if (profile->unfiltered_total)
		buffer_format(
			&text, " with %s of the samples",
			percent_of(samples_in_loops(&roofline), profile->unfiltered_total).text);
	buffer_format(
		&text,
		", by the %s in a second run. Bytes are those that the core asks for, from whichever cache or memory",
		engine);
	summary_add(out, "Counted", buffer_take_text(&text));
	const char *caches = recording_fact(profile->rec, FACT_MODELLED_CACHES);
	if (caches)
		summary_add(
			out, "Model",
			string_format(
				"the traffic of each level is modelled from bursts of accesses, not measured: %s",
				caches));
}

static bool outruns_machine(const struct roofline *roofline, const struct loop_row *loop)
{
	double flops = 0;
	double bytes = 0;
	array_for_each (roof, &roofline->roofs) {
		double *most = roof->is_memory ? &bytes : &flops;
		if (roof->threads == 1)
			*most = MAX(*most, roof->rate * loop->threads * (1.5 + 3 * loop->error));
	}
	return flops > 0 && bytes > 0 && loop->error < 0.25 &&
	       (loop->gflops > flops || loop->gbytes > bytes);
}

// Page faults and system calls take time and do no counted work.
static void note_kernel_time(const struct recording *rec, struct string_list *out)
{
	uint64_t kernel_ns = recording_number(rec, FACT_KERNEL_NS);
	double share = (double)kernel_ns /
		       MAX(1, (double)kernel_ns + (double)recording_number(rec, FACT_USER_NS));
	if (kernel_ns < 50 * NS_PER_MS || share < 0.1)
		return;
	array_push(out,
		   string_format("The kernel took %.0f%% of the CPU time, as for page faults "
				 "and system calls. %s",
				 100 * share,
				 recording_number(rec, FACT_KERNEL_SAMPLED)
					 ? "Loops' times include it, which lowers their rates."
					 : "Loops' times leave it out, which raises their rates."));
}

static void add_notes(const struct profile *profile, struct string_list *out)
{
	sample_kind.add_notes(profile, out);
	AUTO(roofline_release) struct roofline roofline;
	error_free(roofline_load(profile, &roofline));
	const char *engine = recording_fact(profile->rec, FACT_ENGINE);
	if (!engine || !recording_fact(profile->rec, FACT_COUNTING_STATUS))
		return;
	note_kernel_time(profile->rec, out);
	bool by_plugin = text_equal(engine, "plugin");
	const struct loop_row *lacks_line = NULL;
	const struct loop_row *too_fast = NULL;
	bool has_flops = false;
	bool has_unseen_calls = false;
	bool misses_samples = false;
	array_for_each (loop, &roofline.loops) {
		has_flops |= loop->flops > 0;
		if (!loop_reaches(&roofline, loop, 5))
			continue;
		lacks_line = lacks_line ?: loop->line ? NULL : loop;
		too_fast = too_fast ?: outruns_machine(&roofline, loop) ? loop : NULL;
		has_unseen_calls |= loop->values[LOOP_UNSEEN_CALLS] > 0;
		misses_samples |= loop->missed_samples > 0;
	}
	if (misses_samples)
		array_push(
			out,
			string_copy(
				"Part of the first pass has no samples. Rates are withheld where that could make them too high."));
	if (!roofline.loops.count)
		array_push(
			out,
			string_copy("No loops were found: none ran in the code that was counted."));
	else if (!has_flops)
		array_push(out, string_copy("No loops with floating-point work were found."));
	if (lacks_line)
		array_push(out,
			   string_format("%s has no debug information, so %s. %s", lacks_line->name,
					 by_plugin ? "all its loops are one row, without a line"
						   : "its loops go by their addresses",
					 missing_lines_remedy(lacks_line->module_path)));
	if (too_fast)
		array_push(
			out,
			string_format(
				"%s seems faster than this machine can be, so the two passes may have done different work.",
				too_fast->name));
	if (by_plugin &&
	    (has_unseen_calls || 2 * samples_in_loops(&roofline) + 10 < profile->unfiltered_total))
		array_push(
			out,
			string_copy(
				"The plugin counts only code that `sear cc` built. --engine translator counts libraries too."));
}

const struct kind roofline_kind = {
	.name = "roofline",
	.title = "Samples",
	.unit = "sample",
	.units = "samples",
	.detail = DETAIL_LOOPS,
	.has_stacks = true,
	.has_time = true,
	.scan = scan,
	.complete = complete,
	.describe = describe,
	.add_notes = add_notes,
};
