#include "translator/tools/traced_functions.h"

#include <time.h>

// Neighbours get near numbers, so that few pages of the table are touched. Returns 0 if it is full.
static uint32_t number_of(code_place entry)
{
	enum { USUAL_ALIGNMENT = 16, REGION_SHIFT = 16, MAX_USED = WIRE_MAX_TRACED / 4 * 3 };
	struct wire_tracing *tracing = &shared->tracing;
	uint64_t first = scramble(entry >> REGION_SHIFT) + entry / USUAL_ALIGNMENT;
	uint64_t step = scramble(entry) | 1;
	for (uint64_t i = 0; i < WIRE_MAX_TRACED; i++) {
		uint32_t number = (first + i * step) % WIRE_MAX_TRACED;
		uint64_t key = tracing->functions[number];
		if (!number)
			continue;
		if (!key && tracing->function_count >= MAX_USED)
			break;
		if (!key &&
		    atomic_compare_exchange_strong(&tracing->functions[number], &key, entry + 1)) {
			tracing->function_count++;
			return number;
		}
		if (key == entry + 1)
			return number;
	}
	report_gap("it ran over %lu functions, and the later ones count as their callers",
		   (uint64_t)MAX_USED);
	return 0;
}

// Only sear can read names.
static enum wire_verdict ask(uint32_t number)
{
	const struct timespec patience = { .tv_nsec = NS_PER_SECOND / 10 };
	struct wire_tracing *tracing = &shared->tracing;
	_Atomic uint32_t *question = &tracing->questions[number % WIRE_QUESTIONS];
	while (!tracing->verdicts[number] && !wire_is_abandoned(shared)) {
		uint32_t asked = 0;
		if (atomic_compare_exchange_strong(question, &asked, number))
			shared_ring_doorbell();
		system_call(SYS_futex, question, FUTEX_WAIT, asked ?: number, &patience);
	}
	return tracing->verdicts[number];
}

struct traced_function traced_function_at(code_place entry)
{
	uint32_t number = number_of(entry);
	enum wire_verdict verdict =
		number && shared->tracing.asks_of_functions ? ask(number) : WIRE_TRACED;
	return (struct traced_function){ verdict >= WIRE_TRACED ? number : 0,
					 verdict == WIRE_TRIGGER };
}
