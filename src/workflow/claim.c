// A claim is a lock on one byte of the folder, chosen by the name. A folder takes only shared
// locks, so each run takes its own first and then looks for another.
#include "workflow/claim.h"

#include <fcntl.h>
#include <xxhash.h>

#include "base/text.h"

enum { ATTEMPTS = 5, LONGEST_PAUSE_US = 20000 };

// True also where locks do not work.
static bool try_claim(int folder, off_t byte)
{
	struct flock own = { .l_type = F_RDLCK, .l_start = byte, .l_len = 1 };
	struct flock other = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
	if (fcntl(folder, F_OFD_SETLK, &own) != 0 || fcntl(folder, F_OFD_GETLK, &other) != 0 ||
	    other.l_type == F_UNLCK)
		return true;
	own.l_type = F_UNLCK;
	fcntl(folder, F_OFD_SETLK, &own);
	return false;
}

struct error *claim_output(const struct output *out, int *fd)
{
	if (!out || !out->is_regular)
		return NULL;
	const char *name = path_base_name(out->path);
	AUTO_FREE char *folder = string_format("%.*s.", (int)(name - out->path), out->path);
	*fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	unsigned seed = getpid();
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (try_claim(*fd, (off_t)(XXH3_64bits(name, strlen(name)) >> 2)))
			return NULL;
		// Two that start at once see each other, and both step back.
		usleep(rand_r(&seed) % LONGEST_PAUSE_US);
	}
	return error_advise(
		error_new("cannot write %s: another sear is recording to it", out->path),
		"wait for it, or choose another name");
}
