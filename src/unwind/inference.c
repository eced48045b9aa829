#include "unwind/inference.h"

#include "process/proc.h"
#include "unwind/frame_layout.h"

enum {
	LONGEST_CALL = 8,
	PAGE = 4096,
	// Of code without a file. A JIT compiler may put other code in the same place.
	READ_SIZE = 512,
	USES_OF_ONE_READ = 64,
};

struct inference *inference_new(const struct arch *arch, const struct binary *binary)
{
	if (!arch || !arch->decode_effect)
		return NULL;
	struct inference *inference = NEW(struct inference);
	*inference = (struct inference){ arch, binary };
	return inference;
}

void inference_free(struct inference *inference)
{
	if (!inference)
		return;
	free(inference->starts.sorted.items);
	map_release(&inference->by_address[false]);
	map_release(&inference->by_address[true]);
	free(inference->places.items);
	free(inference);
}

static struct code_bytes segment_at(const struct binary *binary, uint64_t address)
{
	const GElf_Phdr *segment = binary_segment_at(binary, address);
	if (!segment)
		return (struct code_bytes){ 0 };
	struct cursor code = binary_code_at(binary, segment->p_vaddr);
	return (struct code_bytes){ segment->p_vaddr, code.at, cursor_left(&code) };
}

static bool follows_call(const struct arch *arch, struct code_bytes code, uint64_t address)
{
	uint64_t size = address - code.address;
	return size && size <= code.size && arch->ends_with_call(code.bytes, size);
}

static const struct function_starts *find_starts(void *context)
{
	struct inference *inference = context;
	if (!inference->has_starts)
		function_starts_find(inference->binary, &inference->starts);
	inference->has_starts = true;
	return &inference->starts;
}

static void read_from_file(struct inference *inference, struct layout_query query,
			   struct inferred_place *out)
{
	query.code = segment_at(inference->binary, query.address - query.after_call);
	query.find_starts = find_starts;
	query.context = inference;
	*out = (struct inferred_place){ frame_layout_find(&query), UINT32_MAX };
}

// If the process has ended, the earlier answer stays.
static void read_from_process(pid_t tid, struct layout_query query, struct inferred_place *out)
{
	uint8_t bytes[READ_SIZE];
	query.code = (struct code_bytes){ query.address - LONGEST_CALL, bytes };
	query.code.size = tid ? process_read(tid, query.code.address, bytes, sizeof(bytes)) : 0;
	if (tid && !query.code.size && query.address % PAGE < LONGEST_CALL) {
		query.code.address = query.address - query.address % PAGE;
		query.code.size = process_read(tid, query.code.address, bytes, sizeof(bytes));
	}
	if (query.code.size > LONGEST_CALL) {
		out->rule = frame_layout_find(&query);
		out->follows_no_call = !follows_call(query.arch, query.code, query.address);
	}
	out->uses_left = USES_OF_ONE_READ;
}

static const struct inferred_place *place_at(struct inference *inference, pid_t tid,
					     uint64_t address, bool after_call)
{
	uint32_t *index = map_slot(&inference->by_address[after_call], address);
	if (!*index)
		*index = array_push(&inference->places, (struct inferred_place){ 0 }) + 1;
	struct inferred_place *place = &inference->places.items[*index - 1];
	struct layout_query query = { inference->arch, .address = address, after_call };
	if (place->uses_left)
		place->uses_left--;
	else if (inference->binary)
		read_from_file(inference, query, place);
	else
		read_from_process(tid, query, place);
	return place;
}

const struct rule *inference_find(struct inference *inference, pid_t tid, uint64_t address,
				  bool after_call)
{
	return &place_at(inference, tid, address, after_call)->rule;
}

bool inference_may_return_to(struct inference *inference, pid_t tid, uint64_t address)
{
	if (!inference->binary)
		return !place_at(inference, tid, address, true)->follows_no_call;
	return follows_call(inference->arch, segment_at(inference->binary, address - 1), address);
}
