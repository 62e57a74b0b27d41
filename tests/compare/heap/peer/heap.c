/* The peer of the benchmarks in tests/heap, for an OpenSHMEM library: same method, same output. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MIB = 1 << 20, TURNS = 201 };

static char *target, *from, *to;
static long *counter, plain_counter;

static void put(int n) {
	while (n-- > 0)
		shmem_putmem(target, from, MIB, 1);
	shmem_quiet();
}

static void copy(int n) {
	while (n-- > 0) {
		memcpy(to, from, MIB);
		__asm__ volatile("" ::: "memory"); /* or the compiler keeps only the last */
	}
}

static void add(int n) {
	while (n-- > 0)
		shmem_long_atomic_fetch_add(counter, 1, 1);
}

static void plain_add(int n) {
	while (n-- > 0)
		__atomic_fetch_add(&plain_counter, 1, __ATOMIC_SEQ_CST);
}

static double nanoseconds(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
	double x = *(const double *)a, y = *(const double *)b;
	return (x > y) - (x < y);
}

static void in_turns(const char *name, int burst, void (*remote)(int), void (*plain)(int)) {
	double times[2][TURNS];
	for (int turn = 0; turn < TURNS; turn++)
		for (int side = 0; side < 2; side++) {
			double began = nanoseconds();
			(side == 0 ? remote : plain)(burst);
			times[side][turn] = (nanoseconds() - began) / burst;
		}
	for (int side = 0; side < 2; side++)
		qsort(times[side], TURNS, sizeof(double), ascending);
	printf("Benchmark%s %d %.3f ns/op %.3f plain-ns/op\n", name, TURNS, times[0][TURNS / 2], times[1][TURNS / 2]);
}

int main(void) {
	shmem_init();
	target = shmem_calloc(MIB, 1);
	counter = shmem_calloc(1, sizeof *counter);
	from = aligned_alloc(4096, MIB);
	to = aligned_alloc(4096, MIB);
	if (shmem_n_pes() != 2 || !target || !counter || !from || !to)
		shmem_global_exit(1);
	memset(from, 1, MIB);
	if (shmem_my_pe() == 0) {
		in_turns("Put", 20, put, copy);
		in_turns("Add", 10000, add, plain_add);
		shmem_getmem(from, target, MIB, 1);
		if (memcmp(from, to, MIB) == 0 && shmem_long_g(counter, 1) == plain_counter)
			puts("PASS");
		/* Open MPI 4.1 crashes as it ends. */
		fflush(stdout);
	}
	shmem_barrier_all();
	shmem_finalize();
	return 0;
}
