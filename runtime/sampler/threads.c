#include "threads.h"

#include <sys/resource.h>

#include "channel.h"
#include "real.h"
#include "sandbox.h"
#include "signal_stack.h"
#include "tick.h"

enum {
	MAX_THREADS = 8192,
	GUARD_SIZE = 64 << 10, // the largest size of a page
	// The kernel's MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_VIRT): this thread's time in user mode.
	USER_TIME_CLOCK = -3,
};

// A thread that ends leaves its slot and its stack to the next one.
struct slot {
	char *stack;
	int timer;	    // its id plus one, or 0
	uint32_t next_free; // an index plus one, or 0
	void *(*run)(void *);
	void *argument;
};

static struct slot slots[MAX_THREADS];
static uint32_t used_slots;
// The first free slot's index plus one. The high half counts changes, so that a thread cannot
// mistake the list for unchanged when others have taken that slot and given it back.
static uint64_t free_slots;
static __thread struct slot *own;

static pthread_key_t end_key;
static bool has_end_key;

static uint64_t next_list(uint64_t list, uint32_t first)
{
	return ((list >> 32) + 1) << 32 | first;
}

static void slot_free(struct slot *slot)
{
	uint64_t list = LOAD(&free_slots);
	do
		STORE(&slot->next_free, (uint32_t)list);
	while (!__atomic_compare_exchange_n(&free_slots, &list, next_list(list, slot - slots + 1),
					    false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
}

static uint64_t limit_of(int resource)
{
	struct rlimit limit = { RLIM_INFINITY };
	system_call(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

// Our stacks and timers count against the program's limits, so they take only a small part of each.
static bool has_room_for_slot(uint64_t index)
{
	enum { PARTS = 64 };
	uint64_t size = index * (GUARD_SIZE + SIGNAL_STACK_SIZE);
	return index < MAX_THREADS && index <= limit_of(RLIMIT_SIGPENDING) / 8 &&
	       size <= limit_of(RLIMIT_AS) / PARTS && size <= limit_of(RLIMIT_DATA) / PARTS;
}

static struct slot *slot_claim(void)
{
	for (uint64_t list = LOAD(&free_slots); (uint32_t)list;) {
		struct slot *slot = &slots[(uint32_t)list - 1];
		if (__atomic_compare_exchange_n(&free_slots, &list,
						next_list(list, LOAD(&slot->next_free)), false,
						__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			return slot;
	}
	uint32_t index = has_room_for_slot(LOAD(&used_slots)) ? ADD(&used_slots, 1) : MAX_THREADS;
	char *mapping =
		index < MAX_THREADS ? system_allocate(GUARD_SIZE + SIGNAL_STACK_SIZE) : NULL;
	if (!mapping)
		return NULL;
	system_call(SYS_mprotect, mapping, GUARD_SIZE, PROT_NONE);
	slots[index].stack = mapping + GUARD_SIZE;
	return &slots[index];
}

static void delete_timer(struct slot *slot)
{
	int timer = __atomic_exchange_n(&slot->timer, 0, __ATOMIC_SEQ_CST);
	if (timer)
		system_call(SYS_timer_delete, timer - 1);
}

static struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / 1000000000), (long)(ns % 1000000000) };
}

void thread_start_timer(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL };
	event._sigev_un._tid = (pid_t)system_call(SYS_gettid);
	int timer = 0;
	if (!own || own->timer ||
	    system_call(SYS_timer_create, USER_TIME_CLOCK, &event, &timer) != 0)
		return;
	tick_restart_clock();
	// The first period is cut at random, so that a short thread has its fair chance of a
	// sample.
	uint64_t chance = event._sigev_un._tid * UINT64_C(0x9e3779b97f4a7c15) >> 32;
	struct itimerspec times = { to_timespec(control->period_ns),
				    to_timespec(1 + (chance * control->period_ns >> 32)) };
	system_call(SYS_timer_settime, timer, 0, &times, NULL);
	__atomic_store_n(&own->timer, timer + 1, __ATOMIC_SEQ_CST);
	if (!channel_is_open())
		delete_timer(own);
}

void thread_stop_timer(void)
{
	if (own)
		delete_timer(own);
}

static void begin_sampling(void)
{
	if (signal_stack_begin(own->stack))
		thread_start_timer();
}

static void end_thread(void *unused)
{
	(void)unused;
	if (!own || sandbox_is_entered())
		return;
	delete_timer(own);
	if (!signal_stack_end())
		return;
	slot_free(own);
	own = NULL;
}

// Not inlined, so that its callers have no locals and can end in a tail call.
__attribute__((noinline)) static void begin_thread(struct slot *slot)
{
	own = slot;
	pthread_setspecific(end_key, slot);
	if (channel_is_open())
		begin_sampling();
}

static void *run_thread(void *context)
{
	struct slot *slot = context;
	begin_thread(slot);
	return slot->run(slot->argument);
}

static int run_c11_thread(void *context)
{
	struct slot *slot = context;
	begin_thread(slot);
	return ((thrd_start_t)(void *)slot->run)(slot->argument);
}

static void make_end_key(void)
{
	has_end_key = pthread_key_create(&end_key, end_thread) == 0;
}

static struct slot *prepare_thread(void *run, void *argument)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (!channel_is_open())
		return NULL;
	pthread_once(&once, make_end_key);
	struct slot *slot = has_end_key ? slot_claim() : NULL;
	if (slot) {
		slot->run = run;
		slot->argument = argument;
	}
	return slot;
}

static int finish_creation(struct slot *slot, int failure)
{
	if (failure)
		slot_free(slot);
	return failure;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*run)(void *), void *argument)
{
	struct slot *slot = prepare_thread(run, argument);
	return slot ? finish_creation(slot,
				      real()->pthread_create(thread, attributes, run_thread, slot))
		    : real()->pthread_create(thread, attributes, run, argument);
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t run, void *argument)
{
	struct slot *slot = prepare_thread(run, argument);
	return slot ? finish_creation(slot, real()->thrd_create(thread, run_c11_thread, slot))
		    : real()->thrd_create(thread, run, argument);
}

// The first call installs the C library's own handler for our signal.
EXPORTED int pthread_cancel(pthread_t thread)
{
	int failure = real()->pthread_cancel(thread);
	if (channel_is_open())
		tick_take_signal();
	return failure;
}

void thread_begin_first(void)
{
	own = own ?: slot_claim();
	if (own)
		begin_sampling();
}

bool thread_has_timer(void)
{
	return own && LOAD(&own->timer);
}

static uint32_t slot_count(void)
{
	uint32_t count = LOAD(&used_slots);
	return count < MAX_THREADS ? count : MAX_THREADS;
}

void threads_forget_parent(void)
{
	for (uint32_t i = slot_count(); i--;)
		slots[i].timer = 0;
}

void threads_stop_timers(void)
{
	channel_close();
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	// A child that no fork handler has told of its start knows only its parent's timers.
	for (uint32_t i = slot_count(); i--;)
		if (LOAD(&slots[i].timer) && channel_is_own_process())
			delete_timer(&slots[i]);
}
