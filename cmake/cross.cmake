# A toolchain file: Debian's cross compiler for SEAR_TARGET (aarch64 or riscv64), with the libraries
# in SEAR_SYSROOT, which scripts/fetch-target makes.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SEAR_TARGET SEAR_SYSROOT)
set(triple ${SEAR_TARGET}-linux-gnu)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${SEAR_TARGET})
set(CMAKE_SYSROOT ${SEAR_SYSROOT})
set(CMAKE_LIBRARY_ARCHITECTURE ${triple})
set(CMAKE_C_COMPILER ${triple}-gcc)

# The compiler would look at its own C library before the sysroot's, which may be newer.
set(libraries ${SEAR_SYSROOT}/usr/lib/${triple})
set(CMAKE_C_FLAGS_INIT
    "-isystem ${SEAR_SYSROOT}/usr/include/${triple} -isystem ${SEAR_SYSROOT}/usr/include -B${libraries}")
set(CMAKE_ASM_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${libraries})
set(CMAKE_SHARED_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${SEAR_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${SEAR_SYSROOT}/usr/share/pkgconfig)
