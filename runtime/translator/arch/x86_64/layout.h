// Where everything lies. All addresses are fixed, so counts repeat even where the kernel insists on
// randomizing. The program's code lies within 2 GB of the code cache, which keeps its copies short.
//
// AMD's first-level cache tells lines apart by a hash of bits 12 to 27 of their address, and two
// lines with one hash keep evicting each other. Round addresses all have the same one, which can
// double a program's time, so the busy end of each area has an odd address of its own.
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

#define BREAK_START 0x180000046000UL
// Other mappings, handed out from the top down.
#define HIGH_AREA_START 0x200000000000UL
#define HIGH_AREA_END 0x4feffff84000UL
#define STACK_START 0x4ff000000000UL
#define STACK_END 0x500000000000UL

// The rest is the translator's, and lies above the stack because programs read /proc/self/maps up
// to there. The linker is told OWN_START too.
#define OWN_START 0x510000000000UL
#define OWN_HEAP_START 0x511000000000UL
#define FAR_CACHE_START 0x51f000000000UL // for executables whose data leaves no room below
#define SHARED_START 0x520000000000UL
#define OWN_END 0x550000000000UL

// Offsets in struct thread, which GS points to.
#define THREAD_REGISTERS 0x280
#define THREAD_FLAGS 0x300
#define THREAD_SELF 0x308
#define THREAD_OWN_STACK 0x310
#define THREAD_RESUME_AT 0x318
#define THREAD_EXIT 0x320
#define THREAD_PENDING 0x324

#define TRAP_FLAG 0x100
#define DIRECTION_FLAG 0x400
#define ALIGNMENT_FLAG 0x40000

// No system call returns this. It says that a signal came first, and the call was not made.
#define RESULT_RESTART (-4096)
