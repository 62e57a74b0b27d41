/* The peer of examples/pingpong, for an MPI library: same method, same output.
 * Rank 0 leads each series by sending its length, and a length of 0 ends a size. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TAG_DATA, TAG_LENGTH, MOST_SERIES = 200, PAGE = 4096 };

struct side {
	int rank, size;
	unsigned char *out, *in;
};

static unsigned char pattern(int rank, int i) { return (unsigned char)(i * 7 + rank); }

static void put(const struct side *s) { MPI_Send(s->out, s->size, MPI_BYTE, !s->rank, TAG_DATA, MPI_COMM_WORLD); }

static void get(const struct side *s) {
	MPI_Recv(s->in, s->size, MPI_BYTE, !s->rank, TAG_DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double lead_series(const struct side *s, long trips) {
	MPI_Send(&trips, 1, MPI_LONG, 1, TAG_LENGTH, MPI_COMM_WORLD);
	double began = MPI_Wtime();
	while (trips-- > 0) {
		put(s);
		get(s);
	}
	return MPI_Wtime() - began;
}

static void lead(const struct side *s) {
	long trips = 1;
	lead_series(s, 3);
	while (trips < 1 << 20 && lead_series(s, trips) < 7e-3)
		trips *= 2;

	double sorted[MOST_SERIES], until = MPI_Wtime() + 0.3;
	int count = 0;
	do {
		double microseconds = lead_series(s, trips) * 1e6 / (2.0 * trips);
		int at = count++;
		for (; at > 0 && sorted[at - 1] > microseconds; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = microseconds;
	} while (count < 3 || (count < MOST_SERIES && MPI_Wtime() < until));
	lead_series(s, 0);
	printf("%d %.3f %.1f\n", s->size, sorted[count / 2], s->size / sorted[count / 2]);
}

static void follow(const struct side *s) {
	long trips;
	do {
		MPI_Recv(&trips, 1, MPI_LONG, 0, TAG_LENGTH, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		for (long left = trips; left > 0; left--) {
			get(s);
			put(s);
		}
	} while (trips > 0);
}

static void require(int holds, const char *otherwise) {
	if (!holds) {
		fprintf(stderr, "%s\n", otherwise);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
}

int main(int argc, char **argv) {
	struct side s;
	int ranks;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	require(ranks == 2 && argc == 2, "needs two ranks and a list of sizes");
	for (char *word = strtok(argv[1], ","); word != NULL; word = strtok(NULL, ",")) {
		s.size = atoi(word);
		size_t room = ((size_t)s.size / PAGE + 1) * PAGE;
		s.out = aligned_alloc(PAGE, room);
		s.in = aligned_alloc(PAGE, room);
		require(s.size >= 0 && s.out != NULL && s.in != NULL, "cannot allocate that size");
		memset(s.in, 0, room);
		for (int i = 0; i < s.size; i++)
			s.out[i] = pattern(s.rank, i);
		(s.rank == 0 ? lead : follow)(&s);
		for (int i = 0; i < s.size; i++)
			require(s.in[i] == pattern(!s.rank, i), "the data arrived wrong");
		free(s.out);
		free(s.in);
	}
	return MPI_Finalize();
}
