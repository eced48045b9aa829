#include "collect/trace/requests.h"

#include <errno.h>
#include <signal.h>

#include "base/futex.h"
#include "collect/trace/events.h"
#include "collect/trace/lifetimes.h"
#include "collect/trace/lost_blocks.h"
#include "collect/trace/preflight.h"

static void unload(struct session *session, uint32_t process, uint64_t start)
{
	// Read the rings first: stacks that are still there may lead into the unloaded object.
	events_read_process(session, process);
	session->unloads++;
	struct loaded_objects *objects = &session->processes.items[process].objects;
	for (size_t i = objects->count; i--;)
		if (objects->items[i].start == start)
			objects->items[i] = objects->items[--objects->count];
}

static void note_untraced(struct session *session, const char *name, const char *reason)
{
	enum { MAX_NAMED = 5 };
	if (session->untraced_programs.count > MAX_NAMED)
		return;
	*map_slot(&session->untraced_programs, recording_intern(session->rec, name)) = true;
	AUTO_FREE char *note = session->untraced_programs.count > MAX_NAMED
				       ? string_copy("Further programs are not traced either.")
				       : string_format("%s is not traced: it %s.", name, reason);
	code_note_unseen(&session->code, note);
}

static void answer_about_process(struct session *session, struct trace_mailbox *request)
{
	struct traced_process *process = &session->processes.items[request->process];
	struct traced_file *file;
	switch (request->kind) {
	case TRACE_ASK_THREAD:
		request->answer[0] = lifetimes_add_thread(session, request, request->owner);
		break;
	case TRACE_ASK_LOAD:
		file = code_load(&session->code, request);
		array_push(&process->objects,
			   (struct loaded_object){ request->address, request->end, request->bias,
						   file });
		request->answer[0] = file->plan_offset;
		request->answer[1] = file->plan_steps | file->detour_count << 32;
		break;
	case TRACE_ASK_DETOURS:
		request->answer[0] = code_detours(&process->objects, request->address);
		break;
	case TRACE_ASK_LEAKS:
		heap_log_note_resident_size(&session->heap, request->pid);
		lost_blocks_find(session, request);
		break;
	case TRACE_ASK_UNLOAD:
		unload(session, request->process, request->address);
		break;
	case TRACE_ASK_FUNCTION:
		request->answer[0] =
			code_number_function(&session->code, &process->objects, request->address);
		break;
	case TRACE_ASK_CALLER:
		request->answer[0] = code_caller_rule(&process->objects, request->address).bits;
		break;
	case TRACE_ASK_EXIT:
		process->exit_ns = tick_clock_ns(session->clock, request->address);
		lifetimes_read_names(session, request->process, 0);
		break;
	case TRACE_ASK_LEAVE:
		process->runs_on = true;
		note_untraced(
			session, request->text,
			"set a seccomp filter that might kill it for the tracer's system calls. What "
			"it did from then on is missing");
		break;
	case TRACE_ASK_NAMES:
		// In a PID namespace of its own, the process knows its threads by other ids than
		// sear does. Then all names are read.
		lifetimes_read_names(
			session, request->process,
			request->address >> 32 == request->owner ? (uint32_t)request->address : 0);
		break;
	default:
		break;
	}
}

// Returns whether the program's loader would complain of the runtime.
static bool check_launch(struct session *session, const struct trace_mailbox *request)
{
	const char *name = request->text;
	if (!*name)
		return false;
	AUTO_FREE char *path = *name == '/' ? string_copy(name)
					    : string_format("/proc/%d/cwd/%s", request->pid, name);
	struct obstacle obstacle = find_obstacle(path);
	const char *reason =
		request->address == TRACE_LAUNCH_USUAL ? obstacle.reason
		: request->address == TRACE_LAUNCH_OUT_OF_REACH
			? "cannot reach sear, as another user, in another user namespace or with another /proc. Run sear there"
			: "was started without LD_PRELOAD or " TRACE_VARIABLE;
	if (reason)
		note_untraced(session, name, reason);
	return obstacle.foreign_machine &&
	       !(obstacle.foreign_machine == EM_386 && session->preload_suits_i386);
}

static void answer(struct session *session, struct trace_mailbox *mailbox)
{
	struct trace_mailbox request = *mailbox;
	request.text[sizeof(request.text) - 1] = '\0';
	request.answer[0] = request.answer[1] = 0;
	array_extend(&session->processes, 1);
	if (request.process >= session->processes.count)
		request.process = 0;
	if (request.kind == TRACE_ASK_PROCESS)
		request.answer[0] = lifetimes_add_process(session, &request);
	else if (request.kind == TRACE_ASK_LAUNCH)
		request.answer[0] = check_launch(session, &request);
	else if (request.process && !session->processes.items[request.process].has_ended)
		answer_about_process(session, &request);
	memcpy(mailbox->answer, request.answer, sizeof(request.answer));
	SHARED_STORE(&mailbox->state, TRACE_ANSWERED);
	futex_wake_all(&mailbox->state);
}

void requests_answer(struct session *session)
{
	struct trace_mailbox *mailboxes = session->memory->control->mailboxes;
	for (size_t i = 0; i < TRACE_MAILBOXES; i++)
		if (SHARED_LOAD(&mailboxes[i].state) == TRACE_ASKED)
			answer(session, &mailboxes[i]);
}

void requests_tend(struct session *session)
{
	struct trace_mailbox *mailboxes = session->memory->control->mailboxes;
	for (size_t i = 0; i < TRACE_MAILBOXES; i++) {
		uint32_t owner = SHARED_LOAD(&mailboxes[i].owner);
		if ((pid_t)owner <= 0 || kill((pid_t)owner, 0) == 0 || errno != ESRCH ||
		    SHARED_LOAD(&mailboxes[i].owner) != owner)
			continue;
		SHARED_STORE(&mailboxes[i].state, TRACE_IDLE);
		SHARED_STORE(&mailboxes[i].owner, 0);
		shared_memory_wake_queue(session->memory);
	}
}
