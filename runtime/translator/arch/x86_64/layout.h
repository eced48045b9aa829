// Where everything lies. All addresses are fixed, so counts repeat even where the kernel insists on
// randomizing. The program's code lies within 2 GB of the code cache, which keeps its copies short.
//
// AMD's first-level cache tells lines apart by a hash of bits 12 to 27 of their address, and two
// lines with one hash keep evicting each other. Round addresses all have the same one, which can
// double a program's time, so the busy end of each area has an odd address of its own.
//
// Sanitizers keep most of the address space for their shadow memory. What AddressSanitizer,
// MemorySanitizer and ThreadSanitizer all leave to a program is the lowest 2 GB, and the 1.5 TB
// from 0x550000000000 on. All of a program of ordinary size lies there, and so does the translator.
#pragma once

#define PAGE_SIZE 4096UL

// Below any executable, and low enough for an absolute operand.
#define TABLES_START 0x80000UL
#define TABLES_END 0x200000UL
// Code, handed out from the top down.
#define LOW_AREA_START TABLES_END
#define LOW_AREA_END 0x3ff28000UL
#define NEAR_CACHE_START 0x40000000UL
#define CACHE_SIZE 0x3fe00000UL
#define HOT_CACHE_SIZE 0x2c000000UL

#define BREAK_START 0x550000046000UL
// Other mappings, handed out from the top down. Only huge ones come to lie below the heap.
#define HIGH_AREA_START 0x200000000000UL
#define HIGH_AREA_END 0x556ffff84000UL
#define STACK_START 0x557000000000UL
#define STACK_END 0x558000000000UL

// The rest is the translator's, and lies above the stack because programs read /proc/self/maps up
// to there. The linker is told OWN_START too.
#define OWN_START 0x558000000000UL
#define OWN_HEAP_START 0x558100000000UL
#define FAR_CACHE_START 0x55bf00000000UL // for executables whose data leaves no room below
// The shared memory: its header, the anchors of its banks, and the slots that this process uses.
#define SHARED_START 0x55c000000000UL
#define ANCHORS_START 0x55c080000000UL
#define IMAGE_START 0x55c100000000UL
#define THREADS_START 0x55c200000000UL
// Only the slots of thousands of threads reach beyond it.
#define OWN_END 0x568000000000UL

// Offsets in struct thread, which GS points to.
#define THREAD_REGISTERS 0x280
#define THREAD_FLAGS 0x300
#define THREAD_SELF 0x308
#define THREAD_OWN_STACK 0x310
#define THREAD_RESUME_AT 0x318
#define THREAD_EXIT 0x320
#define THREAD_PENDING 0x324
#define THREAD_NOW 0x328
#define THREAD_TOP 0x330
#define THREAD_STOPPED_AT 0x338
#define THREAD_IS_STEPPING 0x340

#define TRAP_FLAG 0x100
#define DIRECTION_FLAG 0x400
#define ALIGNMENT_FLAG 0x40000

// No system call returns this. It says that a signal came first, and the call was not made.
#define RESULT_RESTART (-4096)
