#include "cli/arguments.h"
#include "workflow/container.h"
#include "workflow/target.h"

static const struct flag flags[] = {
	{ "name", 0, "IMAGE", "what to call the image (default $SEAR_IMAGE or sear)",
	  "SEAR_IMAGE" },
	{ "platform", 0, "PLATFORM",
	  "such as linux/arm64 (default $SEAR_PLATFORM, or this machine's)", "SEAR_PLATFORM" },
	{ "base", 0, "IMAGE", "the image to start from (default debian:12)" },
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	struct container container = { flag_text(arguments, "name"),
				       flag_text(arguments, "platform"),
				       flag_text(arguments, "base") };
	AUTO(string_list_release) struct string_list words = { 0 };
	WORDS_ADD(&words, "image");
	return container_run(&container, &words, status);
}

const struct command image_command = {
	.name = "image",
	.usage = "[FLAGS]",
	.summary = "build a container image to count in",
	.details = "The image holds sear, gcc, clang, make, CMake and valgrind. podman or docker\n"
		   "builds it, and fetches the base image and the packages.\n"
		   "\n"
		   "Example:\n"
		   "  sear image --platform linux/arm64\n"
		   "  sear count --container sear --platform linux/arm64 -- ./app\n",
	.flag_groups = { flags },
	.runs_program = true,
	.run = run,
};
