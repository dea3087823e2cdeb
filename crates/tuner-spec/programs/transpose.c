/* Transposes a matrix in tiles, prints how long that took, and writes the result to a file. */
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef TILE
#define TILE 1
#endif

static void transpose(const float *x, float *y, size_t n) {
    for (size_t top = 0; top < n; top += TILE)
        for (size_t left = 0; left < n; left += TILE)
            for (size_t row = top; row < top + TILE && row < n; row++)
                for (size_t column = left; column < left + TILE && column < n; column++)
                    y[column * n + row] = x[row * n + column];
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: transpose N OUTPUT\n");
        return 2;
    }
    size_t n = strtoul(argv[1], NULL, 10);
    float *x = malloc(n * n * sizeof *x), *y = malloc(n * n * sizeof *y);
    if (!x || !y) {
        perror("malloc");
        return 1;
    }
    /* Writing to y now keeps its page faults out of the time. */
    for (size_t i = 0; i < n * n; i++) {
        x[i] = 1 + i % 1009;
        y[i] = -1;
    }

    double start = milliseconds();
    transpose(x, y, n);
    printf("took %.6f ms\n", milliseconds() - start);

    FILE *file = fopen(argv[2], "wb");
    if (!file || fwrite(y, sizeof *y, n * n, file) != n * n || fclose(file) != 0) {
        perror(argv[2]);
        return 1;
    }
    return 0;
}
