// Where everything lies on AArch64 and RISC-V. All addresses are fixed, so counts repeat even where
// the kernel insists on randomizing. They fit the smallest address space of either, 256 GB, and are
// whole numbers of the largest page, 64 KB.
//
// Under `ulimit -s unlimited`, the kernel puts its vdso and other mappings from a lower address up:
// 0x2000000000 on AArch64 with 39 bits, and 0x2aaaaab000 on RISC-V. Gaps are left at both.
#pragma once

#define PAGE_SIZE page_size

// Code, handed out from the top down. Two instructions make any address below 2 GB.
#define LOW_AREA_START 0x10000UL
#define LOW_AREA_END 0x7f000000UL

#define BREAK_START 0x800000000UL
// Other mappings, handed out from the top down. The kernel places those that find no room here.
#define HIGH_AREA_START 0x100000000UL
#define HIGH_AREA_END 0x1f00000000UL
#define STACK_START 0x1f00000000UL
#define STACK_END 0x2000000000UL

// The rest is the translator's. The linker is told OWN_START too.
#define OWN_START 0x2100000000UL
#define OWN_HEAP_START 0x2180000000UL
// The cache need not be near the program. The constants and tables that its code reads follow it.
#define FAR_CACHE_START 0x2800000000UL
#define NEAR_CACHE_START FAR_CACHE_START
#define LITERALS_START (FAR_CACHE_START + CACHE_SIZE)
#define TABLES_START (LITERALS_START + LITERALS_SIZE)
#define TABLES_END (TABLES_START + 0x180000)
// The shared memory: its header, the anchors of its banks, and the slots that this process uses.
#define SHARED_START 0x2900000000UL
#define ANCHORS_START 0x2980000000UL
#define IMAGE_START 0x29c0000000UL
#define OWN_END 0x2a00000000UL
// The place of each thread's slot is reserved when it is first needed.
#define THREADS_START 0x2c00000000UL

// Offsets in struct thread.
#define THREAD_REGISTERS 0x280
#define THREAD_FLAGS 0x380
#define THREAD_OWN_STACK 0x390
#define THREAD_RESUME_AT 0x398
#define THREAD_PENDING 0x3a4
#define THREAD_NOW 0x3a8
#define THREAD_TOP 0x3b0
#define THREAD_STOPPED_AT 0x3b8
#define THREAD_IS_STEPPING 0x3c0
// What the scratch registers held when the thread left the cache.
#define THREAD_ADDRESS 0x400
#define THREAD_VALUE 0x408
#define THREAD_TARGET 0x410

// No system call returns this. It says that a signal came first, and the call was not made.
#define RESULT_RESTART (-4096)
