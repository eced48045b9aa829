#include "workflow/tags.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/common/partial_file.h"

#define OLD_ENDING ".old"
#define RECORDING_ENDING ".sear"

enum { MAX_TAG_LENGTH = 200, MAX_TAGS_IN_ADVICE = 20 };

static bool is_one_word(const char *tag)
{
	if (!*tag || *tag == '.' || *tag == '-' || strpbrk(tag, "/ "))
		return false;
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, tag);
	return text_equal(buffer_text(&printable), tag);
}

struct error *tag_check(const char *tag)
{
	if (strlen(tag) > MAX_TAG_LENGTH)
		return error_advise(error_new("the tag is too long"), "use at most %d bytes",
				    MAX_TAG_LENGTH);
	if (!is_one_word(tag))
		return error_advise(
			error_new("'%s' cannot be a tag", tag),
			"give one word without a slash that starts with no dot or dash; -o takes a path");
	static const char *const reserved[] = { OLD_ENDING, FAILED_ENDING, PARTIAL_ENDING,
						RECORDING_ENDING };
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		if (text_ends_with_any_case(tag, reserved[i]))
			return error_advise(error_new("a tag cannot end in %s", reserved[i]),
					    "sear adds that ending itself; -o takes a file name");
	return NULL;
}

// The ending that follows a recording's own: .old, .partial, or "" for a name with neither.
static const char *outer_ending(const char *name)
{
	if (text_ends_with(name, OLD_ENDING))
		return OLD_ENDING;
	return text_ends_with(name, PARTIAL_ENDING) ? PARTIAL_ENDING : "";
}

char *tag_path(const char *tag)
{
	const char *ending = outer_ending(tag);
	return string_format(TAG_FOLDER "/%.*s" RECORDING_ENDING "%s",
			     (int)(strlen(tag) - strlen(ending)), tag, ending);
}

bool tag_failed_since(const char *tag)
{
	AUTO_FREE char *kept = tag_path(tag);
	AUTO_FREE char *failed =
		string_format(TAG_FOLDER "/%s" FAILED_ENDING RECORDING_ENDING, tag);
	struct stat before, after;
	return is_one_word(tag) && stat(kept, &before) == 0 && stat(failed, &after) == 0 &&
	       timespec_to_ns(after.st_mtim) > timespec_to_ns(before.st_mtim);
}

struct error *tags_make_folder(void)
{
	if (mkdir(TAG_FOLDER, 0777) == 0 ||
	    (errno == EEXIST && access(TAG_FOLDER "/", W_OK | X_OK) == 0))
		return NULL;
	return error_advise(error_os(errno, "cannot keep tags in " TAG_FOLDER "/"),
			    "work in a folder that you can write to, or name a file with -o");
}

struct dated_tag {
	char *name;
	uint64_t written_ns;
};

static int by_time_then_name(const void *left, const void *right)
{
	const struct dated_tag *a = left;
	const struct dated_tag *b = right;
	return COMPARE(a->written_ns, b->written_ns) ?: strcmp(a->name, b->name);
}

void tags_list(struct string_list *out)
{
	DIR *folder = opendir(TAG_FOLDER);
	if (!folder)
		return;
	AUTO_ARRAY ARRAY(struct dated_tag) tags = { 0 };
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct stat info;
		const char *file = entry->d_name;
		if (!is_one_word(file) || !text_ends_with(file, RECORDING_ENDING) ||
		    fstatat(dirfd(folder), file, &info, 0) != 0 || !S_ISREG(info.st_mode))
			continue;
		char *name = string_copy_n(file, strlen(file) - strlen(RECORDING_ENDING));
		array_push(&tags, (struct dated_tag){ name, timespec_to_ns(info.st_mtim) });
	}
	closedir(folder);
	array_sort(&tags, by_time_then_name);
	array_for_each (tag, &tags)
		array_push(out, tag->name);
}

static struct error *unknown_tag(const char *name)
{
	AUTO(string_list_release) struct string_list tags = { 0 };
	tags_list(&tags);
	struct error *err = error_new("there is no file or tag '%s'", name);
	if (!tags.count && strchr(name, '.'))
		return error_advise(err,
				    "check the spelling, and that you are in the right folder");
	if (!tags.count)
		return error_advise(
			err,
			"this folder has no tags; make one with: sear count --tag %s -- COMMAND",
			name);
	AUTO_BUFFER struct buffer list = { 0 };
	for (size_t i = 0; i < MIN(tags.count, (size_t)MAX_TAGS_IN_ADVICE); i++)
		buffer_format(&list, "%s%s", i ? ", " : "", tags.items[tags.count - 1 - i]);
	return error_advise(err, "the tags are: %s%s", buffer_text(&list),
			    tags.count > MAX_TAGS_IN_ADVICE ? ", and more in: sear list tags" : "");
}

struct error *tag_or_file_path(const char *name, char **path)
{
	bool may_be_tag = is_one_word(name) && !text_ends_with_any_case(name, RECORDING_ENDING) &&
			  !text_ends_with(name, RECORDING_ENDING OLD_ENDING) &&
			  !text_ends_with(name, RECORDING_ENDING PARTIAL_ENDING);
	AUTO_FREE char *tagged = may_be_tag ? tag_path(name) : NULL;
	struct stat info;
	if (tagged && stat(tagged, &info) == 0)
		*path = take(&tagged);
	else if (tagged && lstat(name, &info) != 0 && errno == ENOENT)
		return unknown_tag(name);
	else
		*path = string_copy(name);
	return NULL;
}
