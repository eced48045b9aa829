#include "translator/engine/edge_code.h"

#include <sys/mman.h>

#include "translator/engine/arch.h"
#include "translator/engine/body.h"
#include "translator/engine/flag_liveness.h"
#include "translator/engine/links.h"
#include "translator/engine/shadow_stack.h"
#include "translator/engine/translate.h"

// The stub that the edge at hand leads through.
static struct basic_block stub;

static bool is_tail(const struct edge *edge)
{
	return !block_ends_in_call(edge->site);
}

static uint32_t call_of(uint32_t id, enum wire_nesting nesting)
{
	return id | nesting << WIRE_NESTING_SHIFT | (edges[id].is_call ? WIRE_IS_CALL : 0) |
	       (is_tail(&edges[id]) ? WIRE_IS_TAIL : 0) | (edges[id].via ? WIRE_PASSED_STUB : 0);
}

static struct probe probe_without_flags(uint32_t block)
{
	struct probe at = probe_in(&hot, block, NULL);
	at.flags_are_dead = true;
	return at;
}

// Returns the cell that the stub takes its target from. It is 0 unless a copy of the stub needs no
// PC map, which is when nothing but that load could fault. The copy makes no jump for a tool to
// see.
static uint64_t read_stub(uint32_t block)
{
	stub.range = (struct code_range){ 0 };
	if (tools.watch_jumps || basic_block_decode(blocks[block].address, &stub) != DECODED ||
	    stub.is_volatile || last_instruction(&stub)->shape.kind != INDIRECT_JUMP)
		return 0;
	uint64_t cell = arch_stub_cell(&stub);
	bool is_readable = vm_areas_accessible_size(cell, sizeof(cell), PROT_READ) == sizeof(cell);
	return is_readable ? cell : 0;
}

// Returns the link to the callee, which is yet to be connected.
static uint32_t emit_entry(uint32_t id, enum wire_nesting nesting)
{
	struct edge *edge = &edges[id];
	struct probe at = probe_without_flags(edges[edge->via].callee);
	if (nesting == WIRE_OUTERMOST)
		arch_emit_store32(&at, function_state(edge->function), edge->original);
	else if (nesting == WIRE_RECURSIVE)
		arch_emit_store32(&at, edge_state(edge->original), true);
	if (edge->via) {
		arch_emit_advance(&hot, stub.length);
		CALL_HOOKS(block, &at);
		for (int i = 0; tools.watch_instructions && i < stub.length; i++) {
			at.instruction = &stub.instructions[i];
			at.decoded = &stub;
			emit_instruction_probes(&at);
		}
		at.instruction = NULL;
	}
	uint32_t chain =
		is_tail(edge) ? chain_bit(function_of(edge->site)) | chain_bit(edge->function) : 0;
	edge->pad_fields[nesting] = arch_emit_push_frame(call_of(id, nesting), chain, common_pad);
	at.block = edge->callee;
	CALL_HOOKS(entry, &at, call_of(id, nesting));
	if (edge->holds_flags)
		arch_emit_release_flags(false);
	if (edge->via)
		arch_emit_stub(&stub, blocks[edge->callee].address);
	return emit_open_link(blocks[edge->callee].address);
}

struct request {
	uint32_t link;
	uint32_t via;
	uint64_t cell;
	uint32_t edge; // that has code now
};

static uint32_t emit_edge(uint32_t id, struct request *request)
{
	struct edge *edge = &edges[id];
	if (edge->is_watched)
		return 0;
	request->edge = id;
	if (edge->code)
		return 0;
	edge->link = request->link;
	// The edge dies with its callee's block, and so may trust that in any code.
	edge->holds_flags = !blocks[edge->callee].kills_flags &&
			    !ignores_flags(blocks[edge->callee].address,
					   is_tail(edge) ? 0 : block_end(edge->site));
	edge->exit = arch_emit_exit(&cold, EXIT_EDGE, id);
	edge->code = code_offset(&hot);
	if (edge->holds_flags)
		arch_emit_hold_flags();
	if (edge->via)
		arch_emit_jump_unless_cell(request->cell, blocks[edge->callee].address, edge->exit);
	edge->recursion_field =
		arch_emit_jump_if(function_state(edge->function), false, 0, edge->exit);
	return emit_entry(id, WIRE_OUTERMOST);
}

static uint32_t emit_way_through_stub(uint32_t callee, void *context)
{
	struct request *request = context;
	return blocks[callee].starts_function
		       ? emit_edge(edge_through(request->via, callee), request)
		       : 0;
}

// A jump out of a stub changes the frame of the stub, and a jump to code outside of all functions
// changes none.
static uint32_t emit_way_in(uint32_t callee, void *context)
{
	struct request *request = context;
	uint32_t site = links[request->link].site;
	uint32_t id = edge_between(site, callee);
	links[request->link].edge = id;
	if ((is_tail(&edges[id]) && blocks[site].place == WIRE_IN_STUB) ||
	    blocks[site].calls_scheduler)
		return 0;
	if (is_tail(&edges[id]) && blocks[callee].place == WIRE_ELSEWHERE)
		return request->link;
	if (edge_leads_to_stub(id) && (request->cell = read_stub(callee))) {
		request->via = id;
		return 0;
	}
	return emit_edge(id, request);
}

// Until the loader has bound a stub, its cell leads to another stub, and the link stays as it is.
void edge_code_connect(uint32_t link)
{
	struct request request = { link };
	if (!translate_after(links[link].target, emit_way_in, &request))
		links[link].edge = edge_between(links[link].site, 0);
	if (request.via)
		translate_after(*(const volatile uint64_t *)request.cell, emit_way_through_stub,
				&request);
	const struct edge *edge = &edges[request.edge];
	if (request.edge)
		link_connect_to_code(link, edge->code, edge->callee);
	if (edge->via)
		link_connect_to_code(link, edge->code, edges[edge->via].callee);
}

// For a tail call back into its chain, as from a function's cold part or in a threaded interpreter.
static uint32_t emit_cycle(uint32_t id)
{
	const struct edge *edge = &edges[id];
	uint32_t start = code_offset(&hot);
	arch_emit_jump_if_due(edge->exit);
	arch_emit_close_cycle(id, edge->exit);
	struct probe at = probe_without_flags(edge->callee);
	if (edge->is_call)
		CALL_HOOKS(reentry, &at, id);
	if (edge->holds_flags)
		arch_emit_release_flags(false);
	link_connect(emit_open_link(blocks[edge->callee].address), edge->callee);
	return start;
}

bool edge_lacks_recursive_code(uint32_t edge)
{
	return edges[edge].code && !edges[edge].pad_fields[WIRE_RECURSIVE];
}

void edge_code_add_recursive(uint32_t id)
{
	struct edge *edge = &edges[id];
	uint32_t stub_block = edges[edge->via].callee;
	if (!edge_lacks_recursive_code(id) || !blocks[edge->callee].is_valid ||
	    (edge->via && (!blocks[stub_block].is_valid || !read_stub(stub_block))))
		return;
	cache_check_room();
	uint32_t start = code_offset(&hot);
	arch_emit_jump_if_deepest(edge->exit);
	uint32_t is_in_chain = 0;
	if (is_tail(edge) && function_of(edge->site) == edge->function)
		is_in_chain = arch_emit_jump(&hot, ALWAYS, 0);
	else if (is_tail(edge))
		is_in_chain = arch_emit_jump_if_in_chain(chain_bit(edge->function));
	uint32_t is_outermost =
		arch_emit_jump_if(function_state(edge->function), true, edge->original, 0);
	uint32_t is_open = arch_emit_jump_if(edge_state(edge->original), false, 0, 0);
	link_connect(emit_entry(id, WIRE_RECURSIVE), edge->callee);
	arch_redirect(is_outermost, code_offset(&hot));
	arch_redirect(is_open, code_offset(&hot));
	link_connect(emit_entry(id, WIRE_ALONG_EDGE), edge->callee);
	if (is_in_chain)
		arch_redirect(is_in_chain, edge->via ? edge->exit : emit_cycle(id));
	arch_redirect(edge->recursion_field, start);
}

static void emit_exit(uint32_t call)
{
	const struct edge *edge = &edges[wire_call_edge(call)];
	struct probe at = probe_without_flags(edge->callee);
	CALL_HOOKS(exit, &at, call);
	if (wire_call_nesting(call) == WIRE_OUTERMOST)
		arch_emit_store32(&at, function_state(edge->function), 0);
	else if (wire_call_nesting(call) == WIRE_RECURSIVE)
		arch_emit_store32(&at, edge_state(edge->original), false);
	else
		arch_emit_strike_frame();
}

bool frame_lacks_pad(const struct wire_frame *frame)
{
	const struct edge *edge = frame_edge(frame);
	enum wire_nesting nesting = wire_call_nesting(frame->call);
	return edge->pad_fields[nesting] && !(edge->has_pads >> nesting & 1);
}

struct pad {
	uint32_t call, code;
};

// Returns the link to what follows the call, if it is no tail call.
static uint32_t emit_pad(uint32_t block, void *context)
{
	struct pad *pad = context;
	pad->code = code_offset(&hot);
	if (block)
		arch_emit_take_return_address(blocks[block].address, common_pad);
	emit_exit(pad->call);
	arch_emit_pop_frame(!block);
	if (!block)
		return 0;
	arch_emit_release_flags(ignores_flags(blocks[block].address, 0));
	return emit_open_link(blocks[block].address);
}

// A return to the start of a function enters that, which only the dispatcher does.
static uint32_t emit_pad_unless_entry(uint32_t block, void *context)
{
	return blocks[block].starts_function ? 0 : emit_pad(block, context);
}

void edge_code_add_pad(const struct wire_frame *frame)
{
	if (!frame_lacks_pad(frame))
		return;
	uint32_t id = wire_call_edge(frame->call);
	enum wire_nesting nesting = wire_call_nesting(frame->call);
	struct pad pad = { call_of(id, nesting) };
	cache_check_room();
	if (is_tail(&edges[id]))
		emit_pad(0, &pad);
	else
		translate_after(block_end(edges[id].site), emit_pad_unless_entry, &pad);
	edges[id].has_pads |= 1 << nesting;
	if (pad.code)
		arch_set_pad(edges[id].pad_fields[nesting], pad.code);
}
