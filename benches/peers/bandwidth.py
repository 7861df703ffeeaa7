"""Prints how many gigabytes a second one thread reads from a matrix far larger than any cache."""

import timeit

import numpy as np

SIDE = 8192


def main() -> None:
    matrix, vector = np.ones((SIDE, SIDE)), np.ones(SIDE)
    # Several streams at once read faster on some processors, and one alone on others.
    readers = (lambda: matrix @ vector, matrix.max)
    seconds = min(min(timeit.repeat(reader, number=1, repeat=10)) for reader in readers)
    print(matrix.nbytes / seconds / 1e9)


if __name__ == "__main__":
    main()
