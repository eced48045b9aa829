# A toolchain file for the package: this machine's compiler, with glibc 2.28 and the libraries in
# SEAR_SYSROOT, which scripts/fetch-portable makes.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SEAR_SYSROOT)
set(SEAR_PORTABLE ON)
set(CMAKE_SYSROOT ${SEAR_SYSROOT})

# The compiler would link this machine's C library, which lies beside its own files.
set(glibc ${SEAR_SYSROOT}/usr/lib64)
set(others ${SEAR_SYSROOT}/usr/local/lib)
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-B${glibc} -L${others} -Wl,-rpath-link,${SEAR_SYSROOT}/lib64:${others},--enable-new-dtags")
set(CMAKE_SHARED_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${SEAR_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${others}/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
