// Named recordings of the current folder. The tag T is the file .sear/T.sear; T.old is the one that
// it replaced, T.failed a run that was not allowed to replace it, and T.partial an unfinished one.
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"

#define TAG_FOLDER ".sear"
#define DEFAULT_TAG "head"
#define FAILED_ENDING ".failed"

// Whether a new recording may take this tag. One that passes names no path outside the folder.
struct error *tag_check(const char *tag);
// Where its recording is or would be, owned by the caller.
char *tag_path(const char *tag);
// Whether the last run for this tag went to TAG.failed instead.
bool tag_failed_since(const char *tag);
struct error *tags_make_folder(void);

// All tags, oldest first, without the .old ones.
void tags_list(struct string_list *out);

// Turns what a user typed into a path, owned by the caller. A tag goes before a file of the same
// name, which ./NAME reaches. Fails, listing the tags, only on a bare word that is neither.
struct error *tag_or_file_path(const char *name, char **path);
