#include "translator/tools/traced_functions.h"

#include <time.h>

#include "translator/engine/modules.h"

enum { MAX_CHOICES = 4096 };

// Of this process. The list only grows, so it can be read without the lock.
static struct choice {
	code_place entry;
	uint8_t marks;
} choices[MAX_CHOICES];
static _Atomic uint32_t choice_count;

static uint32_t marks_from_resolvers(code_place entry)
{
	uint32_t marks = 0;
	for (uint32_t i = 0; i < choice_count; i++)
		marks |= choices[i].entry == entry ? choices[i].marks : 0;
	return marks;
}

void traced_function_note_choice(uint64_t address, uint8_t marks)
{
	translator_lock();
	const struct vm_area *area = vm_area_at(address);
	code_place entry = area ? code_place_of(area, address) : 0;
	bool is_new = area && marks & ~marks_from_resolvers(entry);
	if (is_new && choice_count == MAX_CHOICES) {
		report_gap("its filters name over %lu indirect functions", (uint64_t)MAX_CHOICES);
	} else if (is_new) {
		choices[choice_count] = (struct choice){ entry, marks };
		choice_count++;
	}
	translator_unlock();
}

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
static uint8_t ask(uint32_t number, code_place entry)
{
	const struct timespec patience = { .tv_nsec = NS_PER_SECOND / 10 };
	struct wire_tracing *tracing = &shared->tracing;
	_Atomic uint32_t *question = &tracing->questions[number % WIRE_QUESTIONS];
	while (!tracing->verdicts[number] && !wire_is_abandoned(shared)) {
		uint32_t asked = 0;
		uint32_t own = number + marks_from_resolvers(entry) * WIRE_MAX_TRACED;
		if (atomic_compare_exchange_strong(question, &asked, own))
			shared_ring_doorbell();
		system_call(SYS_futex, question, FUTEX_WAIT, asked ?: own, &patience);
	}
	return tracing->verdicts[number];
}

struct traced_function traced_function_at(code_place entry)
{
	uint32_t number = number_of(entry);
	uint8_t answer =
		number && shared->tracing.asks_of_functions ? ask(number, entry) : WIRE_TRACED;
	enum wire_verdict verdict = answer % WIRE_VERDICTS;
	return (struct traced_function){ verdict >= WIRE_TRACED ? number : 0,
					 verdict == WIRE_TRIGGER, answer / WIRE_VERDICTS };
}
