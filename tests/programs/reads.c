// reads HOW SIZE: reads that many bytes of its input and no more, and adds them to the file `seen`
// as a line. Before each read it waits as HOW says.
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

static void wait_for_input(const char *how, int events)
{
	fd_set set;
	FD_ZERO(&set);
	FD_SET(STDIN_FILENO, &set);
	if (strcmp(how, "poll") == 0)
		poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, -1);
	if (strcmp(how, "select") == 0)
		select(1, &set, NULL, NULL, NULL);
	if (strcmp(how, "epoll") == 0)
		epoll_wait(events, &(struct epoll_event){ 0 }, 1, -1);
}

int main(int count, char **words)
{
	static char bytes[1 << 22];
	FILE *seen = fopen("seen", "a");
	if (count < 3 || !seen)
		return 2;
	int events = epoll_create1(0);
	epoll_ctl(events, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){ .events = EPOLLIN });
	if (strcmp(words[1], "nonblocking") == 0)
		fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
	size_t wanted = strtoul(words[2], NULL, 10);
	size_t done = 0;
	for (ssize_t size = 1; size && done < wanted; done += size > 0 ? size : 0) {
		wait_for_input(words[1], events);
		if ((size = read(STDIN_FILENO, bytes + done, wanted - done)) < 0)
			usleep(1000);
	}
	// Time for a greedy sear to take more, in a wait for something else than the input.
	poll(NULL, 0, 50);
	fprintf(seen, "%.*s\n", (int)done, bytes);
	return fclose(seen);
}
