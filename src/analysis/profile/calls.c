#include "analysis/profile/calls.h"

#include "analysis/profile/call_walk.h"
#include "analysis/profile/selection.h"

struct selected_thread {
	enum { BEFORE_RANGE, IN_RANGE, AFTER_RANGE } place;
	uint32_t depth; // of the calls that were passed on
};

struct selected_calls {
	const struct recording *rec;
	struct call_walk walk;
	struct selection selection;
	struct selected_thread *threads;
	call_visitor *visit;
	void *context;
};

static void pass_on(struct selected_calls *calls, struct call_event event)
{
	if ((calls->selection.stacks && !calls->selection.stacks[event.stack]) ||
	    is_hidden_call(calls->rec, event.stack))
		return;
	struct selected_thread *thread = &calls->threads[event.thread];
	event.depth = event.is_entry ? thread->depth++ : --thread->depth;
	event.is_resumed |= event.start_ns < calls->selection.from_ns;
	event.start_ns = MAX(event.start_ns, calls->selection.from_ns);
	calls->visit(calls->context, &event);
}

static void cross_boundary(struct selected_calls *calls, const struct walked_thread *thread,
			   uint32_t row, bool enters)
{
	uint64_t time_ns = enters ? calls->selection.from_ns : calls->selection.to_ns;
	for (size_t i = 0; i < thread->open.count; i++) {
		const struct walked_call *call =
			&thread->open.items[enters ? i : thread->open.count - 1 - i];
		pass_on(calls, (struct call_event){ time_ns, call->start_ns, row, call->stack, 0,
						    enters, call->is_resumed, STEP_SUSPEND });
	}
	calls->threads[row].place = enters ? IN_RANGE : AFTER_RANGE;
}

static inline void select_event(void *context, const struct walked_thread *walked,
				const struct call_event *event)
{
	struct selected_calls *calls = context;
	const struct selection *selection = &calls->selection;
	const struct selected_thread *thread = &calls->threads[event->thread];
	if (event->time_ns < selection->from_ns ||
	    (selection->threads && !selection->threads[event->thread]))
		return;
	if (thread->place == BEFORE_RANGE)
		cross_boundary(calls, walked, event->thread, true);
	if (thread->place == IN_RANGE && event->time_ns >= selection->to_ns)
		cross_boundary(calls, walked, event->thread, false);
	if (thread->place == IN_RANGE)
		pass_on(calls, *event);
}

static void take_batch(void *context, const struct event_batch *batch)
{
	call_walk_batch(&((struct selected_calls *)context)->walk, batch, select_event, context);
}

struct error *calls_scan(const struct recording_file *file, const struct filter *filter,
			 call_visitor *visit, void *context)
{
	AUTO_FREE struct selected_thread *threads =
		must_zalloc(file->rec->threads.count, sizeof(*threads));
	struct selected_calls calls = { file->rec, .threads = threads, .visit = visit,
					.context = context };
	struct error *err = selection_make(file->rec, filter, &calls.selection);
	if (!err)
		err = call_walk_run(file, &calls.walk, take_batch, select_event, &calls);
	selection_release(&calls.selection);
	return err;
}
