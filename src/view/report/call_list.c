#include "view/report/call_list.h"

#include <inttypes.h>

#include "analysis/kinds/trace_kind.h"
#include "analysis/profile/calls.h"
#include "base/text.h"
#include "export/paths.h"

// A call's duration is known only at its end, so all that are listed are held.
enum { MAX_CALLS = 4000000, MAX_INDENT = 30 };

struct listed_call {
	uint64_t start_ns, duration_ns;
	uint32_t stack, depth;
	uint32_t caller; // an index, plus one
	uint8_t end;
	bool is_resumed;
};

struct listed_thread {
	ARRAY(struct listed_call) calls;
	uint32_t innermost; // an index, plus one
};

struct call_list {
	const struct recording *rec;
	struct labels labels;
	struct listed_thread *threads;
	size_t room;
	uint64_t left_out;
};

static void add_event(void *context, const struct call_event *event)
{
	struct call_list *list = context;
	struct listed_thread *thread = &list->threads[event->thread];
	if (event->is_entry && !list->room) {
		list->left_out++;
	} else if (event->is_entry) {
		list->room--;
		thread->innermost =
			1 + array_push(&thread->calls,
				       (struct listed_call){ event->time_ns, 0, event->stack,
							     event->depth, thread->innermost, 0,
							     event->is_resumed });
	} else if (thread->innermost &&
		   thread->calls.items[thread->innermost - 1].depth == event->depth) {
		struct listed_call *call = &thread->calls.items[thread->innermost - 1];
		call->duration_ns = event->time_ns - call->start_ns;
		call->end = event->end;
		thread->innermost = call->caller;
	}
}

static const char *name_of(const struct call_list *list, const struct listed_call *call)
{
	return list->labels.list.items[list->labels.of_frame[call_frame(list->rec, call->stack)]]
		.name;
}

static void add_text_line(const struct call_list *list, const struct listed_call *call,
			  const struct terminal *terminal, struct buffer *out)
{
	static const char *const remarks[STACK_END_COUNT] = {
		[STEP_TAIL_CALL] = " (ends in a tail call)",
		[STEP_INFERRED_END] = " (end inferred)",
		[STEP_SUSPEND] = " (goes on)",
	};
	AUTO_BUFFER struct buffer duration = { 0 };
	text_add_duration(&duration, call->duration_ns);
	AUTO_FREE char *remark = string_format("%s%s", call->is_resumed ? " (began earlier)" : "",
					       remarks[call->end] ?: "");
	size_t line_start = out->count;
	buffer_format(out, "%10" PRIu64 ".%06" PRIu64, call->start_ns / 1000000,
		      call->start_ns % 1000000);
	buffer_repeat(out, ' ', 11 - MIN(11, text_width(buffer_text(&duration))));
	buffer_format(out, "%s  ", buffer_text(&duration));
	buffer_repeat(out, ' ', 2 * (call->depth % MAX_INDENT));
	if (call->depth >= MAX_INDENT)
		buffer_format(out, "[%u] ", call->depth);
	size_t used = text_width(buffer_text(out) + line_start) + strlen(remark);
	text_add_fitted(out, name_of(list, call),
			terminal->width ? MAX(terminal->width, used + 20) - used : SIZE_MAX);
	buffer_format(out, "%s%s%s\n", terminal->dim, remark, terminal->plain);
}

static const char *const end_names[STACK_END_COUNT] = { "return", "tail call", "inferred",
							"suspended" };

static void write_text(const struct call_list *list, const struct profile *profile,
		       struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	struct buffer *text = &out->pending;
	report_write_head(profile, &terminal, out);
	for (uint32_t row = 0; row < list->rec->threads.count; row++) {
		if (!list->threads[row].calls.count)
			continue;
		AUTO_FREE char *title = thread_title(list->rec, row);
		buffer_format(text, "\n%s%17s%11s  Calls of ", terminal.bold, "Start, ms",
			      "Duration");
		text_add_printable(text, title);
		buffer_format(text, "%s\n", terminal.plain);
		array_for_each (call, &list->threads[row].calls) {
			add_text_line(list, call, &terminal, text);
			output_spill(out);
		}
	}
	if (!list->left_out)
		return;
	buffer_add_text(text, terminal.dim);
	text_add_count(text, list->left_out);
	buffer_format(text,
		      " more; narrow them with --thread, --from or --focus, or raise --top%s\n",
		      terminal.plain);
}

static void write_json(const struct call_list *list, struct output *out)
{
	struct json_writer *json = &(struct json_writer){ &out->pending };
	json_open_object(json, NULL);
	json_put_text(json, "kind", recording_fact(list->rec, FACT_KIND));
	json_put_count(json, "left_out", list->left_out);
	json_open_array(json, "calls");
	for (uint32_t row = 0; row < list->rec->threads.count; row++) {
		const struct thread *thread = &list->rec->threads.items[row];
		array_for_each (call, &list->threads[row].calls) {
			json_break(json, 2);
			json_open_object(json, NULL);
			json_put_text(json, "name", name_of(list, call));
			json_put_count(json, "pid",
				       list->rec->processes.items[thread->process].pid);
			json_put_count(json, "tid", thread->tid);
			json_put_count(json, "depth", call->depth);
			json_put_count(json, "start_ns", call->start_ns);
			json_put_count(json, "duration_ns", call->duration_ns);
			json_put_text(json, "end", end_names[call->end] ?: "");
			json_put_bool(json, "resumed", call->is_resumed);
			json_close(json);
			output_spill(out);
		}
	}
	json_close(json);
	json_end(json);
}

static void write_csv(const struct call_list *list, struct output *out)
{
	struct buffer *text = &out->pending;
	buffer_add_text(text, "name,pid,tid,depth,start_ns,duration_ns,end,resumed\n");
	for (uint32_t row = 0; row < list->rec->threads.count; row++) {
		const struct thread *thread = &list->rec->threads.items[row];
		array_for_each (call, &list->threads[row].calls) {
			text_add_csv(text, name_of(list, call));
			buffer_format(text, ",%u,%u,%u,%" PRIu64 ",%" PRIu64 ",%s,%s\n",
				      list->rec->processes.items[thread->process].pid, thread->tid,
				      call->depth, call->start_ns, call->duration_ns,
				      end_names[call->end] ?: "",
				      call->is_resumed ? "true" : "false");
			output_spill(out);
		}
	}
}

struct error *call_list_write(const struct profile *profile, enum name_style names, size_t top,
			      enum report_format format, struct output *out)
{
	if (profile->kind->detail != DETAIL_CALLS)
		return error_advise(error_new("%s holds no single calls", profile->file->path),
				    "record them with: sear trace -- COMMAND");
	if ((!top || top > MAX_CALLS) && trace_call_count(profile) > MAX_CALLS)
		return error_advise(
			error_new("--calls lists at most 4,000,000 calls"),
			"narrow them with --top, --thread, --from and --to, or export Parquet");
	const struct recording *rec = profile->rec;
	struct call_list list = { rec,
				  .threads = must_zalloc(rec->threads.count, sizeof(*list.threads)),
				  .room = top ?: SIZE_MAX };
	labels_make(rec, BY_FUNCTION, names, &list.labels);
	struct error *err = calls_scan(profile->file, &profile->filter, add_event, &list);
	if (!err && format == FORMAT_TEXT)
		write_text(&list, profile, out);
	else if (!err)
		(format == FORMAT_JSON ? write_json : write_csv)(&list, out);
	for (size_t row = 0; row < rec->threads.count; row++)
		free(list.threads[row].calls.items);
	free(list.threads);
	labels_release(&list.labels);
	return err;
}
