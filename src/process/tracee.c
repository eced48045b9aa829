#include "process/tracee.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/buffer.h"
#include "base/thread.h"
#include "process/proc.h"

// The kernel's own result for "restart the call, unless a handler runs".
enum { ERESTARTNOHAND = 514 };

static long request(const struct tracee *tracee, enum __ptrace_request what, uintptr_t address,
		    uintptr_t data)
{
	return ptrace(what, tracee->tid, (void *)address, (void *)data);
}

int tracee_seize(const struct tracee *tracee)
{
	// Without PTRACE_O_TRACESYSGOOD, a stop at a system call would become a SIGTRAP if we died
	// during it.
	int options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
	return request(tracee, PTRACE_SEIZE, 0, options) == 0 ? 0 : errno;
}

// Runs on a thread of its own. The end of that thread detaches the tracee without stopping it.
static void *try_seizing(void *tracee)
{
	return (void *)(intptr_t)tracee_seize(tracee);
}

int tracee_try(pid_t tid)
{
	pthread_t thread;
	struct tracee tracee = { .tid = tid };
	void *result = (void *)(intptr_t)thread_start(&thread, try_seizing, &tracee);
	if (!result)
		pthread_join(thread, &result);
	return (int)(intptr_t)result;
}

bool tracee_is_at_call(const struct tracee *tracee)
{
	return tracee->signal.si_signo == SIGTRAP && tracee->signal.si_code == (SIGTRAP | 0x80);
}

static enum tracee_event wait_among(struct tracee *tracee, idtype_t type, id_t id, bool block)
{
	// WNOWAIT leaves a stop unread, so that its signal is still delivered if we die now, and
	// leaves an exit for the real parent.
	siginfo_t info = { 0 };
	int options = WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD | (block ? 0 : WNOHANG);
	if (waitid(type, id, &info, options) != 0)
		return errno == EINTR ? TRACEE_RUNS : TRACEE_GONE;
	if (!info.si_pid)
		return TRACEE_RUNS;
	if (info.si_code != CLD_TRAPPED)
		return TRACEE_GONE;
	tracee->tid = info.si_pid;
	switch (info.si_status >> 8) {
	case PTRACE_EVENT_EXEC:
		// After a change of id the kernel refuses requests until the stop has been read.
		waitid(P_PID, tracee->tid, &info, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
		return TRACEE_EXEC;
	case PTRACE_EVENT_STOP:
		return (info.si_status & 0xff) == SIGTRAP ? TRACEE_CONTINUED : TRACEE_JOB_STOP;
	default:
		return request(tracee, PTRACE_GETSIGINFO, 0, (uintptr_t)&tracee->signal) == 0
			       ? TRACEE_SIGNAL
			       : TRACEE_GONE;
	}
}

// This waits for any id, because an exec can change the thread's.
enum tracee_event tracee_wait(struct tracee *tracee, bool block)
{
	return wait_among(tracee, P_ALL, 0, block);
}

enum tracee_event tracee_poll(struct tracee *tracee)
{
	return wait_among(tracee, P_PID, tracee->tid, false);
}

// False also for a 32-bit thread, whose register set is shorter.
static bool transfer_words(const struct tracee *tracee, enum __ptrace_request direction,
			   void *words)
{
	size_t size = tracee->arch->ptrace_words * sizeof(uint64_t);
	struct iovec vector = { words, size };
	return request(tracee, direction, NT_PRSTATUS, (uintptr_t)&vector) == 0 &&
	       vector.iov_len == size;
}

bool tracee_read_words(const struct tracee *tracee, uint64_t *words)
{
	return transfer_words(tracee, PTRACE_GETREGSET, words);
}

bool tracee_write_words(const struct tracee *tracee, uint64_t *words)
{
	return transfer_words(tracee, PTRACE_SETREGSET, words);
}

bool tracee_registers(const struct tracee *tracee, struct registers *out)
{
	uint64_t words[ARCH_MAX_PTRACE_WORDS];
	if (!transfer_words(tracee, PTRACE_GETREGSET, words))
		return false;
	arch_registers_from_ptrace(tracee->arch, words, out);
	return true;
}

// The kernel drops an ignored signal at once, unless the thread is traced: then it wakes the
// thread, and calls such as epoll_wait fail with EINTR. This turns that into a restart. If the
// signal has a handler after all, the kernel turns it back.
static void undo_interruption(const struct tracee *tracee)
{
	const struct syscall_convention *call = &tracee->arch->syscall;
	uint64_t words[ARCH_MAX_PTRACE_WORDS];
	if (call->tracer_can_restart && transfer_words(tracee, PTRACE_GETREGSET, words) &&
	    (int64_t)words[call->entered_word] >= 0 &&
	    (int64_t)words[call->result_word] == -EINTR) {
		words[call->result_word] = -ERESTARTNOHAND;
		transfer_words(tracee, PTRACE_SETREGSET, words);
	}
}

void tracee_resume(const struct tracee *tracee)
{
	// A signal of ours may arrive a moment late, when the thread has entered a call.
	undo_interruption(tracee);
	request(tracee, PTRACE_CONT, 0, 0);
}

static void go_on(const struct tracee *tracee, enum tracee_event event, enum __ptrace_request how)
{
	int number = event == TRACEE_SIGNAL ? tracee->signal.si_signo : 0;
	// Job control interrupts those calls in an untraced thread too.
	if (event != TRACEE_JOB_STOP && number != SIGSTOP && number != SIGTSTP &&
	    number != SIGTTIN && number != SIGTTOU)
		undo_interruption(tracee);
	request(tracee, how, 0, number);
}

void tracee_pass(const struct tracee *tracee, enum tracee_event event)
{
	go_on(tracee, event, PTRACE_CONT);
}

void tracee_detach(const struct tracee *tracee, enum tracee_event event)
{
	go_on(tracee, event, PTRACE_DETACH);
}

static uint64_t auxiliary_value(pid_t pid, uint64_t type)
{
	AUTO_FREE char *path = string_format("/proc/%d/auxv", pid);
	AUTO_BUFFER struct buffer vector = { 0 };
	buffer_read_file(&vector, path);
	for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= vector.count; at += sizeof(Elf64_auxv_t)) {
		Elf64_auxv_t entry;
		memcpy(&entry, vector.items + at, sizeof(entry));
		if (entry.a_type == type)
			return entry.a_un.a_val;
	}
	return 0;
}

// The address of a path in the new program's memory that leads to `program`, or 0.
static uint64_t path_for_exec(const struct tracee *tracee, const struct stat *program, uint64_t sp)
{
	// Prefer the path that the program was started by, since that keeps its process name. For a
	// script it is the script's path, and cannot be used.
	uint64_t address = auxiliary_value(tracee->tid, AT_EXECFN);
	char name[4096] = { 0 };
	process_read(tracee->tid, address, name, sizeof(name) - 1);
	AUTO_FREE char *path =
		string_format("/proc/%d/%s/%s", tracee->tid, name[0] == '/' ? "root" : "cwd", name);
	struct stat info;
	if (!strstr(name, "/fd/") && stat(path, &info) == 0 && info.st_dev == program->st_dev &&
	    info.st_ino == program->st_ino)
		return address;

	static const union {
		char text[16];
		uint64_t words[2];
	} self = { "/proc/self/exe" };
	address = sp - sizeof(self);
	for (size_t i = 0; i < COUNT_OF(self.words); i++)
		if (request(tracee, PTRACE_POKEDATA, address + i * sizeof(uint64_t),
			    self.words[i]) != 0)
			return 0;
	return address;
}

static bool exec_again(struct tracee *tracee, const struct stat *program)
{
	// Let the first exec return before setting registers, since its result would overwrite one.
	uint64_t words[ARCH_MAX_PTRACE_WORDS];
	siginfo_t info;
	if (request(tracee, PTRACE_SYSCALL, 0, 0) != 0 ||
	    TEMP_FAILURE_RETRY(waitid(P_PID, tracee->tid, &info,
				      WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD)) != 0 ||
	    !transfer_words(tracee, PTRACE_GETREGSET, words))
		return false;
	const struct arch *arch = tracee->arch;
	uint64_t pc = words[arch->registers[arch->dwarf_pc].ptrace_word];
	uint64_t sp = words[arch->registers[arch->dwarf_sp].ptrace_word];
	uint64_t argument_count;
	uint64_t path = path_for_exec(tracee, program, sp);
	if (!path || !process_read(tracee->tid, sp, &argument_count, sizeof(argument_count)) ||
	    request(tracee, PTRACE_POKETEXT, pc, arch->syscall.instruction) != 0)
		return false;
	words[arch->syscall.number_word] = arch->syscall.execve_number;
	words[arch->syscall.argument_words[0]] = path;
	words[arch->syscall.argument_words[1]] = sp + sizeof(uint64_t);
	words[arch->syscall.argument_words[2]] = sp + (argument_count + 2) * sizeof(uint64_t);
	return transfer_words(tracee, PTRACE_SETREGSET, words);
}

bool tracee_restore_privileges(struct tracee *tracee)
{
	AUTO_FREE char *path = string_format("/proc/%d/exe", tracee->tid);
	struct stat program;
	bool restored = true;
	if (stat(path, &program) != 0)
		restored = errno != EACCES;
	else if ((program.st_mode & (S_ISUID | S_ISGID)) ||
		 getxattr(path, "security.capability", NULL, 0) > 0)
		restored = geteuid() == 0 || exec_again(tracee, &program);
	request(tracee, PTRACE_DETACH, 0, 0);
	return restored;
}
