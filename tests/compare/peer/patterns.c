/* The peer of tests/compare/patterns, for an MPI library: same steps, same method, same output.
 * Each argument is PATTERN:BYTES. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALL MPI_COMM_WORLD
#define LEAST_SECONDS 0.03
enum { LEAST_STEPS = 16, LARGEST = 1 << 20, LARGEST_STREAMED = 64 << 10, IN_FLIGHT = 64, PAGE = 4096 };
enum { TAG_DATA, TAG_ANSWER };

struct rank {
	int me, count, root;
	char *out, *in;
};

typedef void pattern(struct rank *r, int bytes);

static void ping_pong(struct rank *r, int bytes) {
	for (int sender = 0; sender < 2 && r->me < 2; sender++) {
		if (r->me == sender)
			MPI_Send(r->out, bytes, MPI_BYTE, !r->me, TAG_DATA, ALL);
		else
			MPI_Recv(r->in, bytes, MPI_BYTE, !r->me, TAG_DATA, ALL, MPI_STATUS_IGNORE);
	}
}

static void stream(struct rank *r, int bytes) {
	MPI_Request requests[IN_FLIGHT];
	if (r->me == 0) {
		for (int i = 0; i < IN_FLIGHT; i++)
			MPI_Isend(r->out, bytes, MPI_BYTE, 1, TAG_DATA, ALL, &requests[i]);
		MPI_Waitall(IN_FLIGHT, requests, MPI_STATUSES_IGNORE);
		MPI_Recv(NULL, 0, MPI_BYTE, 1, TAG_ANSWER, ALL, MPI_STATUS_IGNORE);
	} else if (r->me == 1) {
		for (int i = 0; i < IN_FLIGHT; i++)
			MPI_Irecv(&r->in[i * bytes], bytes, MPI_BYTE, 0, TAG_DATA, ALL, &requests[i]);
		MPI_Waitall(IN_FLIGHT, requests, MPI_STATUSES_IGNORE);
		MPI_Send(NULL, 0, MPI_BYTE, 0, TAG_ANSWER, ALL);
	}
}

static void halo(struct rank *r, int bytes) {
	int next = (r->me + 1) % r->count, previous = (r->me + r->count - 1) % r->count;
	MPI_Sendrecv(r->out, bytes, MPI_BYTE, next, TAG_DATA, r->in, bytes, MPI_BYTE, previous, TAG_DATA, ALL, MPI_STATUS_IGNORE);
}

static void barrier(struct rank *r, int bytes) { MPI_Barrier(ALL); }

static void broadcast(struct rank *r, int bytes) {
	r->root = (r->root + 1) % r->count;
	MPI_Bcast(r->out, bytes, MPI_BYTE, r->root, ALL);
}

static void all_reduce(struct rank *r, int bytes) {
	MPI_Allreduce(r->out, r->in, bytes / sizeof(double), MPI_DOUBLE, MPI_SUM, ALL);
}

static void all_gather(struct rank *r, int bytes) { MPI_Allgather(r->out, bytes, MPI_BYTE, r->in, bytes, MPI_BYTE, ALL); }

static void all_to_all(struct rank *r, int bytes) { MPI_Alltoall(r->out, bytes, MPI_BYTE, r->in, bytes, MPI_BYTE, ALL); }

static pattern *find(const char *row) {
	static const struct {
		const char *prefix;
		pattern *step;
	} patterns[] = {
		{"pingpong:", ping_pong},  {"stream:", stream},        {"halo:", halo},            {"barrier:", barrier},
		{"broadcast:", broadcast}, {"allreduce:", all_reduce}, {"allgather:", all_gather}, {"alltoall:", all_to_all},
	};
	for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
		if (strncmp(row, patterns[i].prefix, strlen(patterns[i].prefix)) == 0)
			return patterns[i].step;
	fprintf(stderr, "cannot time %s\n", row);
	exit(1);
}

static double seconds_per_step(struct rank *r, pattern *step, int bytes) {
	long steps = 0;
	double slowest;
	do {
		steps = steps ? 2 * steps : 1;
		MPI_Barrier(ALL);
		double began = MPI_Wtime();
		for (long left = steps; left > 0; left--)
			step(r, bytes);
		double mine = MPI_Wtime() - began;
		MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, ALL);
	} while (steps < LEAST_STEPS || slowest < LEAST_SECONDS);
	return slowest / steps;
}

static char *ones(size_t bytes) {
	double *values = aligned_alloc(PAGE, bytes);
	for (size_t i = 0; i < bytes / sizeof *values; i++)
		values[i] = 1;
	return (char *)values;
}

int main(int argc, char **argv) {
	struct rank r = {0};
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(ALL, &r.me);
	MPI_Comm_size(ALL, &r.count);
	size_t bytes = (size_t)r.count * LARGEST;
	if (bytes < IN_FLIGHT * LARGEST_STREAMED)
		bytes = IN_FLIGHT * LARGEST_STREAMED;
	r.out = ones(bytes);
	r.in = ones(bytes);
	for (char **row = argv + 1; *row != NULL; row++) {
		pattern *step = find(*row);
		double seconds = seconds_per_step(&r, step, atoi(strchr(*row, ':') + 1));
		if (r.me == 0)
			printf("%s %.4f\n", *row, seconds * 1e6);
	}
	return MPI_Finalize();
}
