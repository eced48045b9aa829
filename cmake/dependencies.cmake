# Finds the libraries that sear needs. It reports all that are missing or too old at once, each with
# its package on Debian, Fedora and Arch.
set(missing "")
macro(lack what debian fedora arch)
  string(APPEND missing "\n  ${what}: install ${debian} (Debian), ${fedora} (Fedora) or ${arch} (Arch)")
endmacro()

# need_module(NAME OLDEST_VERSION PACKAGES...)
macro(need_module name version)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${name}>=${version})
  if(${name}_FOUND)
    list(APPEND libraries PkgConfig::${name})
  else()
    lack("${name} ${version} or later" ${ARGN})
  endif()
endmacro()

# need_header(VARIABLE HEADER SUBFOLDER PACKAGES...)
macro(need_header variable header subfolder)
  find_path(${variable} ${header} PATH_SUFFIXES ${subfolder})
  if(NOT ${variable})
    lack(${header} ${ARGN})
  endif()
endmacro()

# need_library(VARIABLE NAME PACKAGES...)
macro(need_library variable name)
  find_library(${variable} ${name})
  if(NOT ${variable})
    lack(lib${name} ${ARGN})
  endif()
endmacro()

# need_code(WHAT SOURCE PACKAGES...), for a version that only a header can tell. A failure is not
# cached, so that the next run sees what was installed since.
include(CheckCSourceCompiles)
function(need_code what source)
  string(MAKE_C_IDENTIFIER "HAS ${what}" found)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  check_c_source_compiles("${source}" ${found})
  if(NOT ${found})
    unset(${found} CACHE)
    lack("${what} or later" ${ARGN})
    set(missing "${missing}" PARENT_SCOPE)
  endif()
endfunction()

set(libraries "")
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  need_module(libdw 0.188 libdw-dev elfutils-devel libelf)
  need_module(libelf 0.188 libelf-dev elfutils-libelf-devel libelf)
  need_module(libzstd 1.4.0 libzstd-dev libzstd-devel zstd)
  need_module(liblzma 5.0 liblzma-dev xz-devel xz)
  need_module(libxxhash 0.8.0 libxxhash-dev xxhash-devel xxhash)
  need_module(zlib 1.2.9 zlib1g-dev zlib-devel zlib)
  need_module(jansson 2.14 libjansson-dev jansson-devel jansson)
else()
  lack(pkg-config pkg-config pkgconf-pkg-config pkgconf)
endif()
need_library(DEFLATE deflate libdeflate-dev libdeflate-devel libdeflate)
need_library(IBERTY iberty libiberty-dev binutils-devel binutils)
# Red Hat keeps this header outside the subfolder.
need_header(DEMANGLE_HEADERS demangle.h libiberty libiberty-dev binutils-devel binutils)

# Only their headers: each is loaded by the commands that need it.
need_header(HTTP_HEADERS microhttpd.h "" libmicrohttpd-dev libmicrohttpd-devel libmicrohttpd)
need_header(PFM_HEADERS perfmon/pfmlib.h "" libpfm4-dev libpfm-devel libpfm)
need_header(SQL_HEADERS sqlite3.h "" libsqlite3-dev sqlite-devel sqlite)
need_header(CURSES_HEADERS curses.h ncursesw libncurses-dev ncurses-devel ncurses)

need_code("glibc 2.28" "#include <features.h>
  _Static_assert(__GLIBC_PREREQ(2, 28), \"\");" libc6-dev glibc-devel glibc)
need_code("the headers of Linux 6.1" "#include <linux/version.h>
  _Static_assert(LINUX_VERSION_CODE >= KERNEL_VERSION(6, 1, 0), \"\");"
  linux-libc-dev kernel-headers linux-api-headers)
if(HTTP_HEADERS)
  set(CMAKE_REQUIRED_INCLUDES ${HTTP_HEADERS})
  need_code("libmicrohttpd 0.9.71" "#include <microhttpd.h>
    enum MHD_Result result;" libmicrohttpd-dev libmicrohttpd-devel libmicrohttpd)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(packages libzydis-dev zydis-devel zydis)
  need_library(ZYDIS Zydis ${packages})
  need_header(ZYDIS_HEADERS Zydis/Zydis.h "" ${packages})
  if(ZYDIS_HEADERS)
    find_path(ZYCORE_HEADERS Zycore/Types.h HINTS ${ZYDIS_HEADERS} REQUIRED)
    set(CMAKE_REQUIRED_INCLUDES ${ZYDIS_HEADERS} ${ZYCORE_HEADERS})
    need_code("Zydis 4.0" "#include <Zydis/Zydis.h>
      void *decode = ZydisDecoderDecodeFull;" ${packages})
    include_directories(SYSTEM ${ZYDIS_HEADERS} ${ZYCORE_HEADERS})
  endif()
endif()
unset(CMAKE_REQUIRED_INCLUDES)

if(missing)
  message(FATAL_ERROR "sear needs these, which are missing or too old:${missing}")
endif()

# The translator maps the file of Zydis that sear itself uses, so a static one becomes a shared one.
set(zydis ${ZYDIS})
if(ZYDIS MATCHES "\\.a$")
  get_filename_component(folder ${ZYDIS} DIRECTORY)
  find_library(ZYCORE Zycore HINTS ${folder} REQUIRED)
  set(whole_zydis -Wl,--whole-archive ${ZYDIS} -Wl,--no-whole-archive ${ZYCORE})
  # -Bsymbolic lets code that was compiled for a position-independent executable into a library.
  set(options -Wl,-Bsymbolic,--hash-style=gnu,-z,text)
  file(CONFIGURE OUTPUT zydis.c CONTENT "// The library has no code of its own.\n")
  add_library(sear-zydis SHARED ${PROJECT_BINARY_DIR}/zydis.c)
  target_link_libraries(sear-zydis PRIVATE ${options} ${whole_zydis})
  install(TARGETS sear-zydis LIBRARY DESTINATION lib/sear/bundled)
  set_target_properties(sear-zydis PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bundled)
  set(zydis sear-zydis)
endif()
