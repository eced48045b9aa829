#include "base/error.h"

#include <string.h>

#define FORMAT_ARGUMENTS(format)                                  \
	({                                                        \
		va_list arguments_;                               \
		va_start(arguments_, format);                     \
		char *text_ = string_vformat(format, arguments_); \
		va_end(arguments_);                               \
		text_;                                            \
	})

struct error *error_new(const char *format, ...)
{
	struct error *err = NEW(struct error);
	err->message = FORMAT_ARGUMENTS(format);
	return err;
}

struct error *error_os(int os_code, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	struct error *err = error_new("%s: %s", context, strerror(os_code));
	err->os_code = os_code;
	return err;
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *cause = err->message;
	err->message = string_format("%s: %s", context, cause);
	return err;
}

struct error *error_advise(struct error *err, const char *format, ...)
{
	free(err->advice);
	err->advice = FORMAT_ARGUMENTS(format);
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->advice);
	free(err);
}
