#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>

void buffer_repeat(struct buffer *buffer, char c, size_t times)
{
	array_reserve(buffer, buffer->count + times);
	memset(buffer->items + buffer->count, c, times);
	buffer->count += times;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = string_vformat(format, arguments);
	va_end(arguments);
	buffer_add_text(buffer, text);
}

char *buffer_text(struct buffer *buffer)
{
	array_reserve(buffer, buffer->count + 1);
	buffer->items[buffer->count] = '\0';
	return buffer->items;
}

char *buffer_take_text(struct buffer *buffer)
{
	char *text = buffer_text(buffer);
	*buffer = (struct buffer){ 0 };
	return text;
}

int buffer_read_file(struct buffer *buffer, const char *path)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno;
	for (;;) {
		array_reserve(buffer, buffer->count + 4096);
		ssize_t got = TEMP_FAILURE_RETRY(
			read(fd, buffer->items + buffer->count, buffer->capacity - buffer->count));
		if (got <= 0)
			return got ? errno : 0;
		buffer->count += got;
	}
}
