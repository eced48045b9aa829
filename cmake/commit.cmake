# Run at each build, with SOURCE and BINARY set: notes the commit for `sear --version`. An archive
# made by git and the source that is installed carry theirs in cmake/commit.txt.
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} rev-parse --short=12 HEAD
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND git -C ${SOURCE} --no-optional-locks status --porcelain --untracked-files=no
                  OUTPUT_VARIABLE changes ERROR_QUIET)
  if(changes)
    string(APPEND commit "-modified")
  endif()
else()
  file(STRINGS ${SOURCE}/cmake/commit.txt commit LIMIT_COUNT 1)
  if(commit MATCHES "^[0-9a-f]+$")
    string(SUBSTRING ${commit} 0 12 commit)
  endif()
endif()
if(NOT commit MATCHES "^[0-9a-f]+(-modified)?$")
  set(commit unknown)
endif()

# These are written only when they change.
file(CONFIGURE OUTPUT ${BINARY}/commit.txt CONTENT "${commit}\n")
file(CONFIGURE OUTPUT ${BINARY}/commit.h CONTENT "#define SEAR_COMMIT \"${commit}\"\n")
