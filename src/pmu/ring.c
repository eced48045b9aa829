#include "pmu/ring.h"

#include <errno.h>
#include <sys/mman.h>

int ring_map(struct ring *ring, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	void *mapping =
		mmap(NULL, page + MAX(size, page), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (mapping == MAP_FAILED)
		return errno;
	ring->control = mapping;
	ring->data = (const char *)mapping + ring->control->data_offset;
	ring->size = ring->control->data_size;
	return 0;
}

void ring_close(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, sysconf(_SC_PAGESIZE) + ring->size);
	fd_close(&ring->fd);
	free(ring->unwrapped.items);
	*ring = (struct ring){ .fd = -1 };
}

void ring_begin(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_end(struct ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

bool ring_next(struct ring *ring, struct perf_event_header *header, struct cursor *body)
{
	if (ring->tail >= ring->head)
		return false;
	size_t start = ring->tail & (ring->size - 1);
	const char *record = ring->data + start;
	memcpy(header, record, sizeof(*header));
	if (header->size < sizeof(*header)) {
		ring->tail = ring->head;
		return false;
	}
	if (start + header->size > ring->size) {
		ring->unwrapped.count = 0;
		buffer_add(&ring->unwrapped, record, ring->size - start);
		buffer_add(&ring->unwrapped, ring->data, start + header->size - ring->size);
		record = ring->unwrapped.items;
	}
	ring->tail += header->size;
	*body = cursor_over(record + sizeof(*header), header->size - sizeof(*header));
	return true;
}
