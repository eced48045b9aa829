// Runs a command as after `ulimit -s unlimited`.
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc > 1 && !setrlimit(RLIMIT_STACK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }))
		execvp(argv[1], argv + 1);
	return 1;
}
