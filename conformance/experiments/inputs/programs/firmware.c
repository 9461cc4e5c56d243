/* Prints 4 and a sine. Each needs data that the start-up code copies from its load address. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int numbers[] = {5, 3, 9, 1};
__thread int three = 3;
volatile double angle = 1;

static int compare(const void *one, const void *other) { return *(const int *)one - *(const int *)other; }

int main(void) {
    int *sum = malloc(sizeof *sum);
    qsort(numbers, 4, sizeof *numbers, compare);
    *sum = numbers[0] + three;
    printf("%d %f\n", *sum, sin(angle));
    exit(0);
}
