// A thread's tree of calling contexts, and where in it the shadow stack stands.
#pragma once

#include "translator/engine/thread.h"

// For a tool's `start`.
void context_trees_start(void);

static inline struct wire_context *context_at(struct thread *thread, uint32_t id)
{
	return &slot_of(thread)->contexts[id];
}

// Adds it if it is new.
uint32_t context_child(struct thread *thread, uint32_t parent, uint32_t key, uint32_t edge);
// The context that a call along this edge has.
uint32_t context_of_call(struct thread *thread, uint32_t parent, uint32_t edge);
// Frames above this one have lost their contexts, as they are popped or new.
void context_forget_above(struct thread *thread, const struct wire_frame *kept);
// Finds the frames that have kept theirs, though code in the cache has popped and pushed others.
void context_check_depth(struct thread *thread);
// Gives the next frame its context, and returns that frame. It may first drop the cheapest
// contexts, which changes all ids but those in the frames.
struct wire_frame *context_descend(struct thread *thread);
// The same may happen here. Afterwards there is room for a few more.
void context_make_room(struct thread *thread);

// The last frame that has its context.
static inline struct wire_frame *context_last_frame(struct thread *thread)
{
	return &slot_of(thread)->frames[slot_of(thread)->tree.depth];
}
