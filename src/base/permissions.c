#include "base/permissions.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define ACCESS_LIST "system.posix_acl_access"

static bool read_model(const char *model, struct stat *info)
{
	return stat(model, info) == 0 && S_ISREG(info->st_mode);
}

mode_t permissions_at_first(const char *model)
{
	struct stat info;
	return read_model(model, &info) ? S_IRUSR | S_IWUSR : DEFFILEMODE;
}

// With an access list, the group's bits of a mode are only the most that the list may grant. So
// without the list they would give the file's group rights that it never had.
static bool copy_access_list(const char *model, int fd)
{
	AUTO_FREE char *list = must_alloc(XATTR_SIZE_MAX);
	ssize_t size = getxattr(model, ACCESS_LIST, list, XATTR_SIZE_MAX);
	return size <= 0 || fsetxattr(fd, ACCESS_LIST, list, size, 0) == 0;
}

void permissions_copy(const char *model, mode_t most, int fd)
{
	struct stat info;
	if (!read_model(model, &info))
		return;
	// The new file may have inherited a default access list from its folder, which the model
	// does not have.
	fchmod(fd, S_IRUSR | S_IWUSR);
	fremovexattr(fd, ACCESS_LIST);
	bool has_group =
		fchown(fd, info.st_uid, info.st_gid) == 0 || fchown(fd, -1, info.st_gid) == 0;
	mode_t mode = info.st_mode & most & ACCESSPERMS;
	if (!has_group || !copy_access_list(model, fd))
		mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
	fchmod(fd, mode);
}
